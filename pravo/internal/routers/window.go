package routers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/state"
	"github.com/uapi/uapi/uapi/client"
)

// checkWait ends a check that hangs, which would keep the window renewed.
const checkWait = 5 * time.Minute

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
			"If you have another way in, set force and ack_endpoint in $guard", err, refusal.Section)
	}
	if unhealthy, ok := errors.AsType[*client.UnhealthyError](err); ok {
		down := strings.Join(unhealthy.Names(), " and ")
		err = fmt.Errorf("%w\nIf that is what you meant, add %s to allow_down", err, down)
	}
	config := w.guard.config.AsValueMap()
	if w.guard.AckEndpoint != "" {
		config["endpoint"] = cty.StringVal(w.guard.AckEndpoint)
	}
	return cty.ObjectVal(config), err
}

func (g *guard) program(check []string) string {
	if strings.Contains(check[0], "/") && !filepath.IsAbs(check[0]) {
		return filepath.Join(g.Dir, check[0])
	}
	return check[0]
}

// findChecks refuses, before anything is armed, a check that could never pass.
func (g *guard) findChecks() error {
	for _, check := range g.Checks {
		if _, err := exec.LookPath(g.program(check)); err != nil {
			return fmt.Errorf("$guard.checks: %w", err)
		}
	}
	return nil
}

func (g *guard) Check(ctx context.Context, notify func(string)) error {
	for _, check := range g.Checks {
		notify("checking: " + check[0]) // its arguments may hold secrets
		limited, cancel := context.WithTimeout(ctx, checkWait)
		cmd := exec.CommandContext(limited, g.program(check), check[1:]...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = g.Dir, g.Env, time.Second
		out, err := cmd.CombinedOutput()
		cancel()
		if err != nil {
			tail := bytes.TrimSpace(out[max(0, len(out)-1000):])
			message := fmt.Sprintf("the check %s failed: %v\n%s", check[0], cmp.Or(context.Cause(ctx), err), tail)
			return errors.New(strings.TrimSpace(message))
		}
	}
	return nil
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
