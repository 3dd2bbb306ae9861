package rollout

import (
	"context"
	"time"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/state"
)

// An Item is one host of an inventory. Unless it is Online, the facts are those that its state remembers.
type Item struct {
	Result
	Model   string `json:"model"`
	Release string `json:"release"`
	// Uptime is in seconds.
	Uptime   int64     `json:"uptime"`
	Daemon   string    `json:"daemon"`
	LastSeen time.Time `json:"last_seen,omitzero"`
}

// Inventory asks each router what it is, and lets its state remember that.
func (f *Fleet) Inventory(ctx context.Context, hosts []*model.Host) ([]Item, error) {
	passes, err := f.visit(ctx, hosts, func(_ int, p *Pass, _ *Router, now *transact.State) error {
		p.Status.Facts, p.Status.FactsAt = now.Facts, state.Now()
		if err := p.Status.saveUnlessChanged(ctx, p.state); err != nil {
			p.warn("its status was not saved: %v", err)
		}
		return nil
	})
	items := make([]Item, len(passes))
	for i, p := range passes {
		items[i].Result = p.result()
		if s := p.Status; s != nil {
			items[i] = Item{p.result(), s.Facts.Model, s.Facts.Release, s.Facts.Uptime, s.Facts.Daemon, s.lastSeen()}
		}
	}
	return items, err
}

func (s *Status) lastSeen() time.Time {
	if s.CheckedAt.After(s.FactsAt) {
		return s.CheckedAt
	}
	return s.FactsAt
}
