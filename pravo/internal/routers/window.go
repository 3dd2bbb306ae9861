package routers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/checks"
	"github.com/uapi/uapi/pravo/state"
	"github.com/uapi/uapi/uapi/client"
)

// A window is an engine.Window.
type window struct {
	run    *client.Run
	guard  *guard
	notify func(string)
	// covers has the scopes of what it guards beside uci.
	covers []string
}

// Covers implements engine.Coverer. It is true even of a package's removal, as Standing finds what became of each.
func (w *window) Covers(c *engine.Change) bool {
	return targetsOf(c) != nil || slices.Contains(w.covers, others[c.Type].scope)
}

func (w *window) othersAmong(changes []*engine.Change) (names []string) {
	for _, c := range changes {
		if kind := others[c.Type]; slices.Contains(w.covers, kind.scope) {
			names = append(names, kind.name)
		}
	}
	return sortedSet(names)
}

func (w *window) Token() string { return w.run.Token() }

func (w *window) Within(ctx context.Context) (context.Context, func()) { return w.run.Within(ctx) }

func (w *window) Prove(ctx context.Context) (cty.Value, error) {
	err := w.run.Prove(ctx)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Section != "" {
		err = fmt.Errorf("%w\nThe section at fault is %s. "+
			"If you have another way in, set force and ack_endpoint or ack_via in $guard", err, refusal.Section)
	}
	if unhealthy, ok := errors.AsType[*client.UnhealthyError](err); ok {
		down := strings.Join(unhealthy.Names(), " and ")
		err = fmt.Errorf("%w\nIf that is what you meant, add %s to allow_down", err, down)
	}
	return w.guard.configAfter(), err
}

func (g *guard) checks() checks.Runner {
	return checks.Runner{Dir: g.Dir, Env: g.Env, Commands: g.Checks}
}

func (g *guard) findChecks() error {
	if err := g.checks().Find(); err != nil {
		return fmt.Errorf("$guard.checks: %w", err)
	}
	return nil
}

func (g *guard) Check(ctx context.Context, notify func(string)) error {
	return g.checks().Run(ctx, notify)
}

func (w *window) Keep(ctx context.Context) (state.Outcome, error) {
	o := w.run.Ack(ctx)
	return w.conclude(o), errors.Join(o.Why, o.Unknown)
}

func (w *window) Undo(ctx context.Context, why error) (state.Outcome, error) {
	o := w.run.Rollback(ctx, why)
	return w.conclude(o), o.Unknown
}

func (w *window) conclude(o client.Outcome) state.Outcome {
	switch o.Window.Phase {
	case client.Committed:
		w.notify("acked: the changes are kept")
	case client.RolledBack:
		w.notify("rolled back (cause: " + o.Window.Cause + ")")
	case client.RolledBackReloadFailed:
		w.notify("the files are back, but a reload failed; check the router: " + o.Window.Error)
	default:
	}
	if len(o.Window.Removing) > 0 {
		w.notify("the router is still trying to remove " + strings.Join(o.Window.Removing, ", "))
	}
	return outcomeOf(o.Window)
}
