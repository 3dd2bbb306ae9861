package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/uapi/uapi/pravo/graph"
)

// comesLast is false in an apply that guards nothing, which has no ack to wait for.
func (a *applier) comesLast(c *Change) bool {
	return c.Last && a.waiting != nil
}

// waitingTasks returns the Last changes that no other change needs, and all that reads them.
// It is nil if the apply guards nothing.
func (a *applier) waitingTasks() map[*Task]bool {
	if !slices.ContainsFunc(sortedWindows(a.windows), func(w *window) bool { return len(w.guarded()) > 0 }) {
		return nil
	}
	var first, last []*Task
	for _, c := range a.changes {
		switch {
		case c.Mode != Managed:
		case c.Action == Delete && c.task.Instance.Task != nil:
			first = append(first, c.task.Instance.Task)
		case c.Action == Delete:
		case c.Last:
			last = append(last, c.task)
		case c.Action.Acts():
			first = append(first, c.task)
		}
	}
	needed := a.Spec.Graph().Reach(first...)
	last = slices.DeleteFunc(last, func(t *Task) bool { return needed[t] })
	return a.Spec.Graph().Reversed().Reach(last...)
}

// applyOrPostpone lets a waiting task take its turn, so that it is skipped like any other if what it needs fails.
func (a *applier) applyOrPostpone(t *Task) error {
	if !a.waiting[t] {
		return a.applyTask(t)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.postponed = append(a.postponed, t)
	return nil
}

// executeLast makes the changes that no guard can undo, if the others have been kept. It returns only its own failures.
func (a *applier) executeLast(ctx context.Context, failed, kept bool) error {
	cameFirst := func(c *Change) bool { return !a.comesLast(c) }
	if !kept || a.result.Unproven || failed && !a.KeepGoing {
		a.reportSkipped(slices.Concat(a.postponed, a.deletes(cameFirst).Nodes))
		return nil
	}
	before := len(a.done)
	postponed := graph.Graph[*Task]{Nodes: a.postponed, Deps: a.Spec.Graph().Deps}
	skipped, err := a.run(ctx, postponed, a.KeepGoing, a.applyTask)
	a.reportSkipped(skipped)
	err = errors.Join(err, a.runDeletes(ctx, failed || err != nil, cameFirst))
	if len(a.done) == before {
		return err
	}
	return errors.Join(err, a.checkAgain(ctx))
}

// checkAgain can undo nothing, but it can tell.
func (a *applier) checkAgain(ctx context.Context) error {
	err := eachWindow(sortedWindows(a.windows), func(w *window) error {
		if !slices.ContainsFunc(w.changes, func(c *Change) bool { return c.Last && a.done[c.Addr].Acts() }) {
			return nil
		}
		return a.runChecks(ctx, w)
	})
	a.result.Unproven = err != nil
	return err
}
