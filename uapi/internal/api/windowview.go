package api

import (
	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/uapi/internal/health"
)

// A window never holds a configured value, but for the names and addresses of what is down.
type window struct {
	Token    string             `json:"token"`
	Phase    applyconfirm.Phase `json:"phase"`
	Cause    applyconfirm.Cause `json:"cause,omitempty"`
	Packages []string           `json:"packages"`
	// Covers lists the kinds of other thing that it guards, and Touched what it holds of those.
	Covers    []string          `json:"covers,omitempty"`
	Touched   []string          `json:"touched,omitempty"`
	Undoes    string            `json:"undoes,omitempty"`
	Timeout   int               `json:"timeout"`
	Deadline  int64             `json:"deadline"`
	Remaining int               `json:"remaining"`
	Reload    applyconfirm.Mode `json:"reload"`
	Reason    string            `json:"reason"`
	ArmedBy   *string           `json:"armed_by"`
	ArmedAt   int64             `json:"armed_at"`
	// PendingReloads and Settling are what stands between now and an ack.
	PendingReloads []string `json:"pending_reloads"`
	Settling       int      `json:"settling"`
	// Unproven says why no ack would count on the connection that asks.
	Unproven string `json:"unproven,omitempty"`
	// Health is given for a live window with no pending reloads. Before those have
	// run, the services are not meant to match the files.
	Health    *health.Report `json:"health,omitempty"`
	Warnings  []string       `json:"warnings,omitempty"`
	ClosedAt  int64          `json:"closed_at,omitempty"`
	ClosedBy  string         `json:"closed_by,omitempty"`
	Discarded []string       `json:"discarded,omitempty"`
	Error     string         `json:"error,omitempty"`
	// Removing lists the packages that are still to be removed.
	Removing []string `json:"removing,omitempty"`
}

func (s *Server) viewOf(w *applyconfirm.Window) window {
	now := s.clock()
	v := window{
		Token:          w.Token,
		Phase:          w.Phase,
		Cause:          w.Cause,
		Packages:       w.Packages(),
		Covers:         w.Covers,
		Touched:        w.Touched.Names(),
		Undoes:         w.Undoes,
		Removing:       w.Removing,
		Timeout:        w.Timeout,
		Deadline:       w.Deadline.Wall,
		Remaining:      w.Remaining(now),
		Reload:         w.Mode,
		Reason:         w.Reason,
		ArmedAt:        w.ArmedAt.Wall,
		PendingReloads: w.Owed.Names(),
		ClosedAt:       w.ClosedAt.Wall,
		ClosedBy:       w.ClosedBy,
		Discarded:      w.Discarded,
		Error:          w.Error,
	}
	if w.Owner != "" {
		v.ArmedBy = &w.Owner
	}
	if w.NoCheckpoint != "" {
		v.Warnings = []string{"this change cannot be undone, as it has no checkpoint: " + w.NoCheckpoint}
	}
	if !w.Live(now) {
		return v
	}
	v.PendingReloads = s.windows.Unloaded(w).Names()
	v.Warnings = append(s.windows.Gaps(w), s.checker().LoginWarnings(w)...)
	v.Settling = seconds(max(0, w.SettledAt-now.Uptime))
	if len(v.PendingReloads) == 0 {
		v.PendingReloads = s.checker().Remedy(w).Names()
	}
	if len(v.PendingReloads) > 0 {
		return v
	}
	if v.Settling == 0 && s.checker().Settling(w) {
		v.Settling = 1 // nobody knows for how long
	}
	v.Health = new(s.checker().Check(w))
	return v
}

func (s *Server) checker() health.Checker {
	return health.Checker{Root: s.root, Clock: s.clock, Windows: s.windows.Store, Config: s.configs.Read}
}
