package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
)

// ReadKept returns what the router of a manifest's host holds, for writing it down. So it refuses one whose
// configuration may yet be rolled back.
func (f *Fleet) ReadKept(ctx context.Context, m *resolve.Manifest) (*transact.State, error) {
	b := f.Bindings[m.Host.Name]
	if b == nil {
		return nil, fmt.Errorf("host %s is unbound; give it a binding with --bindings", m.Host.Name)
	}
	router, err := f.Connect(b)
	if err != nil {
		return nil, err
	}
	defer router.Close()
	now, _, err := router.Read(ctx, plan.QueryFor(m, b.Secrets), "")
	if err == nil && now.Window != nil {
		return nil, errors.New("a confirm window is open, and may yet be rolled back; try again once it is closed")
	}
	return now, err
}
