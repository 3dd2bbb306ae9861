package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/uapi/uapi/pravo/internal/fleet/importer"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
)

// ReadKept returns what the router of a manifest's host holds, for writing it down. So it refuses one whose
// configuration may yet be rolled back.
func (f *Fleet) ReadKept(ctx context.Context, m *resolve.Manifest) (importer.Source, error) {
	b := f.Bindings[m.Host.Name]
	if b == nil {
		return importer.Source{}, fmt.Errorf("host %s is unbound; give it a binding with --bindings", m.Host.Name)
	}
	b, err := f.withSecretsOf(ctx, m, b)
	if err != nil {
		return importer.Source{}, err
	}
	router, err := f.Connect(b)
	if err != nil {
		return importer.Source{}, err
	}
	defer router.Close()
	now, _, err := router.Read(ctx, plan.QueryFor(m, b.Secrets), "")
	if err == nil && now.Window != nil {
		err = errors.New("a confirm window is open, and may yet be rolled back; try again once it is closed")
	}
	return importer.Source{Manifest: m, Router: now, Secrets: b.Secrets}, err
}
