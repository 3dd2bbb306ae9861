package fleet

import (
	"context"
	"time"

	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
)

// A Status is what a host's state remembers of its passes.
type Status struct {
	Format int    `json:"format"`
	Host   string `json:"host"`
	// Revision, Manifest and Outcome are those of the last pass that could apply.
	Revision
	Manifest string    `json:"manifest"`
	Outcome  Outcome   `json:"outcome"`
	Error    string    `json:"error,omitempty"`
	At       time.Time `json:"at,omitzero"`
	// Drift is the resources that the last look found to differ from their manifest, or added by hand.
	Drift     []string  `json:"drift"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
	// Unseen is Offline or Failed if the last look was.
	Unseen Outcome `json:"unseen,omitempty"`
	// Held is the manifest that was rolled back or failed its checks, and Suspects the resources that it changed.
	Held     string   `json:"held,omitempty"`
	Suspects []string `json:"suspects,omitempty"`
	// Warnings are about the token of the last look, as it stands now.
	Warnings []string `json:"warnings,omitempty"`
	// Seal is always empty.
	Seal string `json:"seal,omitempty"`
}

// Statuses asks no router.
func (f *Fleet) Statuses(ctx context.Context, hosts []*Host) ([]*Status, error) {
	all, errs := make([]*Status, len(hosts)), make([]error, len(hosts))
	rollout.Each(len(hosts), func(i int) { all[i], errs[i] = f.statusOf(ctx, hosts[i].Name) })
	for _, err := range errs {
		if err != nil {
			return all, err
		}
	}
	return all, nil
}

func (f *Fleet) statusOf(ctx context.Context, host string) (*Status, error) {
	opened, err := f.OpenState(ctx, host)
	if err != nil {
		return nil, err
	}
	s, err := rollout.ReadStatus(ctx, opened, host)
	if err != nil {
		return nil, err
	}
	var warnings []string
	if warning := s.Token.WarningAt(time.Now()); warning != "" {
		warnings = []string{warning}
	}
	return &Status{
		Format: s.Format, Host: s.Host, Revision: Revision{s.Commit, s.Dirty}, Manifest: s.Manifest,
		Outcome: Outcome(s.Outcome), Error: s.Error, At: s.At, Held: s.Held, Suspects: s.Suspects,
		Drift: s.Drift, CheckedAt: s.CheckedAt, Unseen: Outcome(s.Unseen), Warnings: warnings,
	}, nil
}
