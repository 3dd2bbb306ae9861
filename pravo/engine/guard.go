package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/state"
)

// A Guard can undo an apply's changes to one provider instance, and does so by itself
// unless it is told in time to keep them.
//
//	Open -> (changes) -> Prove -> (read again) -> Check -> Keep, or at any step Undo
type Guard interface {
	// Preview sets Unguarded, Last and Grace on the changes, and describes what it will guard.
	Preview(ctx context.Context, changes []*Change) (Preview, error)
	// Open comes before the first write. The transaction names the window until its token is known.
	Open(ctx context.Context, txn string, changes []*Change, notify func(message string)) (Window, error)
	// Check runs the operator's own checks.
	Check(ctx context.Context, notify func(message string)) error
	// Settle ends a window that another process has left. The token may be empty.
	Settle(ctx context.Context, txn, token string) (state.Outcome, error)
}

// A Window is an open guard.
type Window interface {
	Token() string
	// Within ends a context when the window is lost.
	Within(ctx context.Context) (context.Context, func())
	// Prove makes the changes take effect. It returns the provider's configuration from then on.
	Prove(ctx context.Context) (cty.Value, error)
	// Keep and Undo return "" with the reason if they could not learn the outcome.
	Keep(ctx context.Context) (state.Outcome, error)
	Undo(ctx context.Context, why error) (state.Outcome, error)
}

// ErrNoWindow from Open means that none of the changes can be guarded after all, and that they may go on without.
var ErrNoWindow = errors.New("no window can be opened")

// A Coverer is a Window that may guard more or less than the plan expected.
type Coverer interface {
	// Covers reports whether an Undo may reverse the change.
	Covers(c *Change) bool
}

// A Surveyor is a Guard whose Undo may leave some changes in place, and that can tell which afterwards.
type Surveyor interface {
	// Standing returns the addresses that are not as their prior records say. A record is nil if there is none.
	Standing(ctx context.Context, prior, now map[string]*state.Record) ([]string, error)
}

// A Preview is what a guard says of a plan.
type Preview struct {
	Provider   string   `json:"provider"`
	Packages   []string `json:"packages"`
	Services   []string `json:"services"`
	NotGuarded []string `json:"not_guarded"`
	// Covers names the kinds of thing that are guarded beside the packages.
	Covers []string `json:"covers,omitempty"`
	// Verdict is safe, lockout, moved or unknown, or empty if there is nothing to judge.
	Verdict string `json:"verdict,omitempty"`
	Section string `json:"section,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

func (e *Engine) guardOf(i *Instance) (Guard, error) {
	config, _ := e.processOf(i).settings()
	g, err := i.Guard(config)
	if err != nil {
		return nil, fmt.Errorf("the guard of provider %s: %w", i.Key, err)
	}
	return g, nil
}

// windowsFor groups the changes to real objects by the instances that have a guard.
func windowsFor(changes []*Change) map[*Instance]*window {
	windows := map[*Instance]*window{}
	for _, c := range changes {
		if c.Mode != Managed || !c.Action.Acts() && c.Deposed == 0 || c.task.Instance.Guard == nil {
			continue
		}
		i := c.task.Instance
		if windows[i] == nil {
			windows[i] = &window{instance: i}
		}
		windows[i].changes = append(windows[i].changes, c)
	}
	return windows
}

func sortedWindows(windows map[*Instance]*window) []*window {
	byKey := func(a, b *window) int { return strings.Compare(a.instance.Key, b.instance.Key) }
	return slices.SortedFunc(maps.Values(windows), byKey)
}

func (p *planner) previewGuards(plan *Plan) error {
	for _, w := range sortedWindows(windowsFor(plan.Changes)) {
		g, err := p.guardOf(w.instance)
		if err != nil {
			return err
		}
		preview, err := g.Preview(p.calls, w.changes)
		if err != nil {
			return err
		}
		preview.Provider, preview.NotGuarded = w.instance.Key, []string{}
		for _, c := range w.changes {
			if c.Unguarded {
				preview.NotGuarded = append(preview.NotGuarded, c.Addr)
			}
		}
		plan.Guards = append(plan.Guards, preview)
	}
	return nil
}

// settledRecords returns the records, once the windows of runs that have died are settled.
func (e *Engine) settledRecords(ctx context.Context) (map[string]*state.Record, error) {
	records, err := e.State.Records(ctx)
	if err != nil {
		return nil, err
	}
	left, err := e.State.Windows(ctx)
	if err != nil || len(left) == 0 {
		return records, err
	}
	locks, err := e.State.Locks(ctx)
	if err != nil {
		return nil, err
	}
	for _, w := range left {
		heldOpen := func(l *state.Lock) bool { return l.Addr == state.WindowLock(w.ProviderKey) && !l.Stale() }
		if slices.ContainsFunc(locks, heldOpen) {
			e.warn(w.ProviderKey, "another apply has a window open, so its records may yet be rolled back")
			continue
		}
		if err := e.settle(ctx, w, records); err != nil {
			return nil, err
		}
	}
	return e.State.Records(ctx)
}

func (e *Engine) settle(ctx context.Context, left *state.Window, records map[string]*state.Record) error {
	return CloseWindow(ctx, e.State, e.Origin, left, func() (state.Outcome, error) {
		outcome, err := e.askOutcome(ctx, left, records)
		if err != nil {
			return "", fmt.Errorf("apply %s left a window on provider %s, and its outcome is not known: %w\n"+
				`Try again when it answers. If it never will, run "pravo state give-up %[2]s"`,
				left.Txn, left.ProviderKey, err)
		}
		return outcome, nil
	})
}

// askOutcome has the guard of a window that was left end it.
func (e *Engine) askOutcome(
	ctx context.Context, left *state.Window, records map[string]*state.Record,
) (state.Outcome, error) {
	w := e.newWalk(ctx)
	defer w.close()
	i, err := e.instanceFor(left.Provider, left.ProviderKey, left.ProviderAddr)
	if err != nil {
		return "", err
	}
	if i.Guard == nil || i.Task == nil {
		return "", errors.New("its provider or its guard is no longer declared")
	}
	if err := w.prepare(ctx, records, i); err != nil {
		return "", err
	}
	g, err := e.guardOf(i)
	if err != nil {
		return "", err
	}
	outcome, err := g.Settle(ctx, left.Txn, left.Token)
	if err != nil {
		return "", err
	}
	message := fmt.Sprintf("apply %s did not end; its guarded changes were %s", left.Txn, outcome)
	if outcome == state.RolledBack {
		standing, err := e.spareStanding(ctx, g, left)
		if err != nil {
			return "", err
		}
		message += stillInPlace(standing)
	}
	e.report(Event{Kind: "guard", Phase: "done", Addr: i.Key, Message: message})
	return outcome, nil
}

// spareStanding takes what a rollback has left in place out of its window, so that those records are not put back.
func (e *Engine) spareStanding(ctx context.Context, g Guard, w *state.Window) ([]string, error) {
	surveyor, ok := g.(Surveyor)
	if !ok {
		return nil, nil
	}
	now, err := e.State.Records(ctx)
	if err != nil {
		return nil, err
	}
	standing, err := surveyor.Standing(ctx, w.Prior, now)
	if err != nil {
		return nil, err
	}
	for _, addr := range standing {
		delete(w.Prior, addr)
		// Only a part of the change may stand, so the next plan must read it.
		if r := now[addr]; r != nil {
			r.RefreshedAt = time.Time{}
			err = errors.Join(err, e.State.Save(ctx, r))
		}
	}
	return standing, err
}

func stillInPlace(addrs []string) string {
	if len(addrs) == 0 {
		return ""
	}
	return "; not guarded, and still in place: " + strings.Join(addrs, ", ")
}

// CloseWindow learns the outcome of a window that was left, under its locks, and makes the records follow it.
func CloseWindow(
	ctx context.Context, s *state.State, origin state.Origin, left *state.Window, learn func() (state.Outcome, error),
) error {
	txn := origin.Begin("edit")
	addrs := append(slices.Collect(maps.Keys(left.Prior)), state.WindowLock(left.ProviderKey))
	return s.Edit(ctx, txn, addrs, func() error {
		// Its own apply, or another process, may have closed it meanwhile.
		now, err := s.Windows(ctx)
		same := func(w *state.Window) bool { return w.Txn == left.Txn && w.ProviderKey == left.ProviderKey }
		if !slices.ContainsFunc(now, same) {
			return err
		}
		outcome, err := learn()
		if err != nil {
			return err
		}
		txn.Summary = fmt.Sprintf("settled %s: %s", left.Txn, outcome)
		return s.CloseWindow(context.WithoutCancel(ctx), txn, left, outcome)
	})
}
