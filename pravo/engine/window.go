package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uapi/uapi/pravo/graph"
	"github.com/uapi/uapi/pravo/state"
)

// A window is the changes of one apply to one guarded instance.
type window struct {
	instance *Instance
	changes  []*Change

	opening sync.Once
	err     error
	stored  *state.Window
	open    Window // nil unless it was opened
	release func()
	// doubtful is set if a guarded write may have happened without a record.
	doubtful atomic.Bool
}

// guarded returns the changes that the plan has called so. Once the window is open, stored.Prior has those that are.
func (w *window) guarded() []*Change {
	return slices.DeleteFunc(slices.Clone(w.changes), func(c *Change) bool { return c.Unguarded })
}

// beforeWrite comes before every write to a real object. It opens the window, if the instance needs one.
func (a *applier) beforeWrite(c *Change) error {
	w := a.windows[c.task.Instance]
	if w == nil {
		return nil
	}
	w.opening.Do(func() {
		if err := a.openWindow(w); err != nil {
			err = fmt.Errorf("no window could be opened, so nothing was written: %w", err)
			w.err = &providerError{w.instance.Key, err}
		}
	})
	return w.err
}

func (a *applier) doubt(addr string) {
	w := a.windows[a.changes[addr].task.Instance]
	if w == nil || w.open == nil {
		return
	}
	if _, covered := w.stored.Prior[addr]; covered {
		w.doubtful.Store(true)
	}
}

// openWindow stores the prior records first, so that the next run can settle whenever this one dies.
func (a *applier) openWindow(w *window) error {
	changes, i := w.guarded(), w.instance
	if len(changes) == 0 {
		return nil
	}
	g, err := a.guardOf(i)
	if err != nil {
		return err
	}
	w.stored = &state.Window{Provider: i.Source, ProviderKey: i.Key, Txn: a.txn.ID, Prior: map[string]*state.Record{}}
	if i.Task != nil {
		w.stored.ProviderAddr = i.Task.Addr
	}
	for _, c := range changes {
		w.stored.Prior[c.Addr] = a.record(c.Addr)
	}
	if err := a.State.SaveWindow(a.calls, w.stored); err != nil {
		return err
	}
	w.open, err = g.Open(a.calls, a.txn.ID, changes, func(message string) { a.note(w, message) })
	if errors.Is(err, ErrNoWindow) {
		a.warnUnguarded(w, addrsOfChanges(changes), err.Error())
		return a.State.CloseWindow(a.calls, a.txn, w.stored, state.Kept)
	}
	if err != nil {
		return errors.Join(err, a.State.CloseWindow(a.calls, a.txn, w.stored, state.Kept))
	}
	a.followCoverage(w)
	alive, release := w.open.Within(a.calls)
	stop := context.AfterFunc(alive, func() { a.halt(inProvider(i.Key, context.Cause(alive))) })
	w.release = func() { stop(); release() }
	w.stored.Token = w.open.Token()
	return a.State.SaveWindow(a.calls, w.stored)
}

// followCoverage makes the prior records those of what the open window covers, whatever the plan has said.
func (a *applier) followCoverage(w *window) {
	coverer, ok := w.open.(Coverer)
	if !ok {
		return
	}
	var promised []string
	for _, c := range w.changes {
		if coverer.Covers(c) {
			w.stored.Prior[c.Addr] = a.record(c.Addr)
		} else if !c.Unguarded {
			delete(w.stored.Prior, c.Addr)
			promised = append(promised, c.Addr)
		}
	}
	if promised != nil {
		a.warnUnguarded(w, promised, "the window covers less")
	}
}

func (a *applier) warnUnguarded(w *window, addrs []string, why string) {
	a.warn(w.instance.Key, fmt.Sprintf("not guarded after all: %s; %s", strings.Join(addrs, ", "), why))
}

func addrsOfChanges(changes []*Change) (addrs []string) {
	for _, c := range changes {
		addrs = append(addrs, c.Addr)
	}
	return addrs
}

func (a *applier) note(w *window, message string) {
	a.report(Event{Kind: "guard", Phase: "done", Addr: w.instance.Key, Txn: a.txn.ID, Message: message})
}

// conclude proves every window before it keeps any. A change that failed is no reason
// to undo the others, as the records tell what stands.
func (a *applier) conclude(ctx context.Context) error {
	all := sortedWindows(a.windows)
	for _, w := range all {
		w.opening.Do(func() {}) // a write that comes later must open none
	}
	open := slices.DeleteFunc(slices.Clone(all), func(w *window) bool { return w.open == nil })
	why := a.test(ctx, open, all)
	a.result.Unproven = why != nil
	if len(open) == 0 {
		return why
	}
	err := eachWindow(open, func(w *window) error { return a.closeWindow(w, why) })
	if err != nil && why != nil {
		err = fmt.Errorf("%w\n%w", why, err)
	}
	return err
}

// test returns the reason not to keep the changes, if there is one.
func (a *applier) test(ctx context.Context, open, all []*window) error {
	if len(open) > 0 && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// What can die after its change counts the same if it dies before the change has ended.
	// This comes before the proof, which would wait for it until the window ran out.
	for _, w := range open {
		for _, c := range w.changes {
			if c.Grace > 0 && c.Action != Delete && slices.Contains(a.result.Failed, c.Addr) {
				return fmt.Errorf("%s: verify: it is not as declared", c.Addr)
			}
		}
	}
	if err := eachWindow(open, func(w *window) error { return a.prove(ctx, w) }); err != nil {
		return err
	}
	if err := a.verify(ctx, all); err != nil {
		return err
	}
	return eachWindow(all, func(w *window) error { return a.check(ctx, w) })
}

func eachWindow(windows []*window, do func(*window) error) error {
	errs := make([]error, len(windows))
	var all sync.WaitGroup
	for i, w := range windows {
		all.Go(func() {
			if err := do(w); err != nil {
				errs[i] = inProvider(w.instance.Key, err)
			}
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

// A windowError says which provider's window a failure belongs to.
type windowError struct{ error }

func (e windowError) Unwrap() error { return e.error }

// inProvider leaves alone an error that names a provider already, such as the cause of a halt.
func inProvider(key string, err error) error {
	if _, named := errors.AsType[windowError](err); named {
		return err
	}
	return windowError{fmt.Errorf("provider %s: %w", key, err)}
}

func (a *applier) prove(ctx context.Context, w *window) error {
	if w.err != nil || w.doubtful.Load() {
		return errors.New("a write may have happened without a record")
	}
	config, err := w.open.Prove(ctx)
	if err == nil {
		p := a.processOf(w.instance)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.config = config
	}
	return err
}

// check is also for changes that no window guards: it cannot undo them, but it can tell.
func (a *applier) check(ctx context.Context, w *window) error {
	if w.open != nil {
		var stop func()
		ctx, stop = w.open.Within(ctx)
		defer stop()
	} else if !slices.ContainsFunc(w.changes, func(c *Change) bool { return a.done[c.Addr].Acts() }) {
		return nil
	}
	return a.runChecks(ctx, w)
}

func (a *applier) runChecks(ctx context.Context, w *window) error {
	g, err := a.guardOf(w.instance)
	if err != nil {
		return err
	}
	return g.Check(ctx, func(message string) { a.note(w, message) })
}

// verify reads the changed resources again, now that the changes have taken effect.
func (a *applier) verify(ctx context.Context, windows []*window) error {
	g := graph.Graph[*Task]{Deps: func(*Task) []*Task { return nil }}
	var grace time.Duration
	for _, w := range windows {
		for _, c := range w.changes {
			if a.done[c.Addr].Acts() && c.Action != Delete {
				g.Nodes = append(g.Nodes, c.task)
				grace = max(grace, c.Grace)
			}
		}
	}
	select {
	case <-ctx.Done():
	case <-time.After(grace):
	}
	_, err := a.run(ctx, g, true, a.verifyTask)
	return err
}

func (a *applier) verifyTask(t *Task) error {
	r := a.record(t.Addr)
	typ, err := a.typeOf(a.calls, t)
	if err != nil {
		return err
	}
	was, err := a.objectOf(a.calls, t, r, r.Object)
	if err != nil {
		return err
	}
	now, _, err := typ.Read(a.calls, was)
	if err != nil || now.Value.RawEquals(was.Value) {
		return err
	}
	next, err := a.afterRead(t, r, was, now)
	next.Revision = r.Revision // storing it raises the revision
	if err == nil {
		err = a.store("verify", t.Addr, next)
	}
	if next.Gone {
		return errors.Join(err, errors.New("verify: it is gone again"))
	}
	differing := slices.DeleteFunc(slices.Clone(t.Schema.Names()), func(name string) bool {
		return t.Schema.Attributes[name].Computed || now.Value.GetAttr(name).RawEquals(was.Value.GetAttr(name))
	})
	if len(differing) > 0 {
		err = errors.Join(err, fmt.Errorf("verify: its %s is no longer as applied", strings.Join(differing, ", ")))
	}
	return err
}

// closeWindow keeps the changes unless there is a reason not to, and makes the records follow what then happened.
func (a *applier) closeWindow(w *window, why error) error {
	w.release()
	var outcome state.Outcome
	var err error
	if why == nil {
		outcome, err = w.open.Keep(a.calls)
	} else {
		outcome, err = w.open.Undo(a.calls, why)
	}
	if outcome == state.RolledBack {
		if surveyErr := a.survey(w); surveyErr != nil {
			outcome, err = "", errors.Join(err, surveyErr)
		}
	}
	if outcome == "" {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.result.RolledBack = true // perhaps; no output may rest on these changes
		return fmt.Errorf("the outcome is not known, and the next run will settle it: %w", err)
	}
	if closeErr := a.State.CloseWindow(a.calls, a.txn, w.stored, outcome); closeErr != nil || outcome == state.Kept {
		return closeErr
	}
	return errors.Join(err, a.forgetUndone(w, outcome))
}

func (a *applier) survey(w *window) error {
	g, err := a.guardOf(w.instance)
	if err == nil {
		_, err = a.spareStanding(a.calls, g, w.stored)
	}
	return err
}

// forgetUndone takes the guarded changes out of the result, and names those that stand.
func (a *applier) forgetUndone(w *window, outcome state.Outcome) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.result.RolledBack = true
	for addr := range w.stored.Prior {
		delete(a.done, addr)
	}
	var standing []string
	for _, c := range a.plan.Changes {
		if a.done[c.Addr].Acts() && (c.task.Instance == w.instance || a.windows[c.task.Instance] == nil) {
			standing = append(standing, c.Addr)
		}
	}
	text := "its guarded changes were rolled back, and their records are as before"
	if outcome == state.Lost {
		text = "the outcome is lost, so its records will be read again"
	}
	return errors.New(text + stillInPlace(standing))
}
