package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/uapi/uapi/pravo/graph"
	"github.com/uapi/uapi/pravo/state"
)

// ApplyOptions are those of one apply.
type ApplyOptions struct {
	// Only, unless nil, is the addresses to apply.
	Only []string
	// KeepGoing lets a failure stop only what depends on it.
	KeepGoing bool
}

// A Result is what stands after an apply, even one that failed.
type Result struct {
	// Txn is empty if there was nothing to write.
	Txn     string
	Summary Summary
	// Failed and Skipped are addresses. RolledBack is set if a guard undid changes.
	Failed, Skipped []string
	RolledBack      bool
	// Unproven is set if the changes were made, and then failed their reload, their verification or a check.
	Unproven bool
}

// An applier is one apply.
type applier struct {
	*walk
	ApplyOptions
	plan    *Plan
	changes map[string]*Change // those to apply now
	txn     *state.Txn
	// halt keeps anything new from starting.
	halt    context.CancelCauseFunc
	windows map[*Instance]*window
	// waiting has the tasks that are not applied until the windows are kept.
	waiting map[*Task]bool

	// Under walk.mu:
	records map[string]*state.Record
	done    map[string]Action
	result  Result
	// postponed has the waiting tasks whose turn has come.
	postponed []*Task
}

// Apply locks what it writes, plans each change again with its real inputs, and records each as it ends.
// It marks the changes that it has applied in the plan.
func (e *Engine) Apply(ctx context.Context, plan *Plan, options ApplyOptions) (_ Result, err error) {
	if err := e.CheckSource(plan); err != nil {
		return Result{}, err
	}
	changes, err := plan.selected(options.Only)
	if err != nil {
		return Result{}, err
	}
	if len(changes) == 0 && !plan.changesOutputs() {
		return Result{}, nil
	}
	a := e.newApplier(ctx, plan, options)
	defer a.close()
	if a.records, err = e.settledRecords(ctx); err != nil {
		return Result{}, err
	}
	hold, err := a.lock(ctx, changes)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, hold.Release()) }()
	// Another process may have written a record while the locks were being taken.
	if a.records, err = e.State.Records(ctx); err != nil {
		return Result{}, err
	}
	if err := plan.checkRecords(changes, a.records); err != nil {
		return Result{}, err
	}
	if err := a.begin(); err != nil {
		return Result{}, err
	}
	ctx, a.halt = context.WithCancelCause(ctx)
	defer a.halt(nil)
	defer context.AfterFunc(hold.Lost, func() { a.halt(context.Cause(hold.Lost)) })()

	failed := a.execute(ctx)
	notKept := a.conclude(ctx)
	failedLast := a.executeLast(ctx, failed != nil, notKept == nil)
	return a.finish(errors.Join(failed, notKept, failedLast))
}

func (e *Engine) newApplier(ctx context.Context, plan *Plan, options ApplyOptions) *applier {
	kind := "apply"
	if plan.Destroy {
		kind = "destroy"
	}
	return &applier{
		walk:         e.newWalk(ctx),
		ApplyOptions: options,
		plan:         plan,
		changes:      map[string]*Change{},
		done:         map[string]Action{},
		txn:          e.Origin.Begin(kind),
	}
}

// lock takes the records, and the providers whose window it will open.
func (a *applier) lock(ctx context.Context, changes []*Change) (*state.Hold, error) {
	if err := a.plan.checkRecords(changes, a.records); err != nil {
		return nil, cmp.Or(a.heldByAnother(changes), err)
	}
	declared := map[string]*Task{}
	for _, t := range a.Spec.Tasks {
		declared[t.Addr] = t
	}
	var addrs []string
	for _, c := range changes {
		task, err := a.taskOf(c, declared[c.Addr])
		if err != nil {
			return nil, err
		}
		c.task = task
		a.changes[c.Addr] = c
		addrs = append(addrs, c.Addr, c.storedAddr())
	}
	a.windows = windowsFor(changes)
	for i, w := range a.windows {
		if len(w.guarded()) > 0 {
			addrs = append(addrs, state.WindowLock(i.Key))
		}
	}
	return a.State.Lock(ctx, a.txn, addrs)
}

// taskOf finds the task that a change is applied through, as a saved plan holds none.
func (a *applier) taskOf(c *Change, declared *Task) (*Task, error) {
	switch {
	case c.Action == Delete && c.Mode == Managed:
		r := *a.records[c.storedAddr()]
		r.Addr = c.Addr
		return a.taskFor(&r)
	case c.Action == Delete:
		return &Task{Addr: c.Addr, Mode: Data}, nil
	case declared == nil:
		return nil, stale(c.Addr + " is no longer declared")
	default:
		return declared, nil
	}
}

// heldByAnother puts a lock before the staleness that its holder is causing.
func (a *applier) heldByAnother(changes []*Change) error {
	locks, _ := a.State.Locks(a.calls)
	for _, l := range locks {
		if !l.Stale() && slices.ContainsFunc(changes, func(c *Change) bool { return c.Addr == l.Addr }) {
			return fmt.Errorf("%s is %w by %v; nothing was changed", l.Addr, state.ErrLocked, l)
		}
	}
	return nil
}

func (a *applier) begin() error {
	acting := 0
	for _, c := range a.changes {
		if c.Shown() {
			acting++
		}
	}
	a.Log.Debug("apply", "changes", acting, "destroy", a.plan.Destroy)
	a.result.Txn, a.plan.ApplyTxn = a.txn.ID, a.txn.ID
	return a.State.SaveTxn(a.calls, a.txn, state.Running)
}

// execute stores moves and imports, walks the changes with their inputs, and then deletes.
func (a *applier) execute(ctx context.Context) error {
	var wanted []*Task
	for _, c := range a.plan.Changes {
		if a.changes[c.Addr] == nil {
			continue
		}
		if err := a.stage(c); err != nil {
			return err
		}
		if c.Action != Delete {
			wanted = append(wanted, c.task)
		} else if c.Mode == Managed && c.task.Instance.Task != nil {
			wanted = append(wanted, c.task.Instance.Task)
		}
	}
	for _, t := range a.Spec.Tasks {
		if t.Mode == Output && !a.plan.Destroy {
			wanted = append(wanted, t)
		}
	}
	a.waiting = a.waitingTasks()
	skipped, err := a.run(ctx, a.Spec.Graph().Only(wanted...), a.KeepGoing, a.applyOrPostpone)
	a.reportSkipped(skipped)
	return errors.Join(err, a.runDeletes(ctx, err != nil, a.comesLast))
}

// runDeletes leaves some out. After a failure, it also spares what is still used, or without KeepGoing all.
func (a *applier) runDeletes(ctx context.Context, failed bool, leftOut func(*Change) bool) error {
	deletes := a.deletes(leftOut)
	if failed && !a.KeepGoing {
		a.reportSkipped(deletes.Nodes)
		return nil
	}
	if failed {
		used := a.stillUsed()
		a.reportSkipped(slices.DeleteFunc(slices.Clone(deletes.Nodes), func(t *Task) bool { return !used[t.Addr] }))
		deletes = a.deletes(func(c *Change) bool { return leftOut(c) || used[c.Addr] })
	}
	skipped, err := a.run(ctx, deletes, a.KeepGoing, a.deleteTask)
	a.reportSkipped(skipped)
	return err
}

func (a *applier) stage(c *Change) (err error) {
	switch {
	case c.Imported != nil:
		err = a.store("import", c.Addr, new(*c.Imported))
	case c.MovedFrom != "":
		r := *a.records[c.MovedFrom]
		r.Addr, r.Name, r.Dependencies = c.Addr, c.Name, c.Dependencies
		err = a.store("move", c.MovedFrom, &r)
	default:
		return nil
	}
	if err == nil {
		c.Imported, c.MovedFrom = nil, ""
	}
	return err
}

// stillUsed is the addresses that the changes which failed or were skipped still rest on.
func (a *applier) stillUsed() map[string]bool {
	used := map[string]bool{}
	for queue := slices.Concat(a.result.Failed, a.result.Skipped); len(queue) > 0; queue = queue[1:] {
		if r := a.records[queue[0]]; r != nil && !used[r.Addr] {
			used[r.Addr] = true
			queue = append(queue, r.Dependencies...)
		}
	}
	return used
}

// deletes is the records that go, or have deposed objects, with dependents first.
func (a *applier) deletes(leftOut func(*Change) bool) graph.Graph[*Task] {
	g := graph.Graph[*Task]{Deps: func(t *Task) (deps []*Task) {
		for _, addr := range a.changes[t.Addr].Dependencies {
			if c := a.changes[addr]; c != nil {
				deps = append(deps, c.task)
			}
		}
		return deps
	}}
	for _, c := range a.plan.Changes {
		r := a.records[c.Addr]
		if a.changes[c.Addr] == nil || r == nil || leftOut(c) {
			continue
		}
		replaced := len(r.Deposed) > 0 && a.done[c.Addr] != ""
		if c.Action == Delete || replaced {
			g.Nodes = append(g.Nodes, c.task)
		}
	}
	// Records of different applies can depend on each other in a loop.
	if g.Cycle() != nil {
		g.Deps = func(*Task) []*Task { return nil }
	}
	return g.Reversed()
}

func (a *applier) applyTask(t *Task) error {
	c := a.changes[t.Addr]
	switch {
	case !t.recorded():
		_, err := a.runUnrecorded(t)
		return err
	case c == nil || c.Action == Delete:
		return a.standIn(t, a.record(t.Addr))
	case t.Mode == Data && !c.Skipped:
		return a.tracked(c, a.applyData)
	default:
		return a.tracked(c, a.applyResource)
	}
}

// tracked reports on one change. apply returns the action that it has taken.
func (a *applier) tracked(c *Change, apply func(*Change) (Action, Value, error)) error {
	began := time.Now()
	shown := c.pending() && (c.Mode == Managed || c.Deferred)
	event := Event{Kind: string(c.Action), Phase: "start", Addr: c.Addr, Txn: a.txn.ID}
	if shown {
		a.report(event)
	}
	action, value, err := apply(c)
	a.logTask(c.task, "apply", began, c, err)
	a.noteEnd(c, action, err)
	if !shown {
		return err
	}

	event.ElapsedMS = time.Since(began).Milliseconds()
	if !slices.Contains(c.Sensitive, "id") {
		event.ID = value.ID()
	}
	switch {
	case err != nil:
		event.Phase, event.Message = "error", err.Error()
	case action == NoOp:
		event.Phase, event.Message = "skip", "nothing was left to do"
	default:
		event.Phase = "done"
	}
	a.report(event)
	return err
}

func (a *applier) noteEnd(c *Change, action Action, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil {
		a.result.Failed = append(a.result.Failed, c.Addr)
		return
	}
	a.done[c.Addr] = action
}

func (a *applier) reportSkipped(tasks []*Task) {
	for _, t := range tasks {
		c := a.changes[t.Addr]
		if c == nil || !c.Shown() || a.done[t.Addr] != "" || slices.Contains(a.result.Skipped, t.Addr) {
			continue
		}
		a.result.Skipped = append(a.result.Skipped, t.Addr)
		a.report(Event{Kind: string(c.Action), Phase: "skip", Addr: t.Addr, Txn: a.txn.ID, Message: "not started"})
	}
}

func (a *applier) record(addr string) *state.Record {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.records[addr]
}

// store puts next, which may be nil, in the place of an address's record.
func (a *applier) store(action Action, addr string, next *state.Record) error {
	was := a.record(addr)
	if was != nil && next != nil {
		next.Generation = was.Generation
	}
	if err := a.State.Replace(a.calls, a.txn, string(action), was, next); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.records, addr)
	if next != nil {
		a.records[next.Addr] = next
	}
	return nil
}

// finish records the outputs and the transaction.
func (a *applier) finish(err error) (Result, error) {
	for addr, c := range a.changes {
		if action := a.done[addr]; action != "" {
			c.Applied = true
			a.result.Summary.count(c.Mode, action)
			a.result.Summary.Destroy += c.Deposed
		}
		// What is left of a saved plan must not take our own writes for staleness.
		if c.Applied || c.MovedFrom == "" && !slices.Contains(a.result.Failed, addr) {
			c.PriorRevision, c.PriorGeneration = a.records[addr].Stamp()
		}
	}
	if !a.result.RolledBack {
		err = errors.Join(err, a.storeOutputs(err == nil))
	}
	s := a.result.Summary
	a.txn.Summary = fmt.Sprintf("%d added, %d changed, %d destroyed", s.Add, s.Change, s.Destroy)
	status := state.Applied
	if err != nil {
		status = state.Failed
	}
	return a.result, errors.Join(err, a.State.SaveTxn(a.calls, a.txn, status))
}

// storeOutputs leaves those that still wait for a change.
func (a *applier) storeOutputs(succeeded bool) error {
	pending := map[string]bool{}
	for _, c := range a.plan.Changes {
		pending[c.Addr] = c.pending() && !c.Applied
	}
	changes := map[string]*state.Output{}
	for name, planned := range a.plan.Outputs {
		if planned.Action == Delete && succeeded {
			changes[name] = nil
		}
	}
	isPending := func(t *Task) bool { return pending[t.Addr] }
	var outdated error
	for _, t := range a.Spec.Tasks {
		now, evaluated := a.outputs[t.Addr]
		if !evaluated {
			continue
		}
		planned, from := a.plan.Outputs[t.Addr], inputs(t)
		// Only an output that is made from a resource may turn out otherwise than the plan showed.
		if len(from) == 0 && !planned.Value.IsZero() && !bytes.Equal(planned.Value.JSON(), now.Value.JSON()) {
			outdated = stale("output " + t.Addr + " would not be as planned")
			continue
		}
		if planned.Action != NoOp && now.Value.IsWhollyKnown() && !slices.ContainsFunc(from, isPending) {
			changes[t.Addr] = &state.Output{Value: now.Value.JSON(), Sensitive: now.Sensitive}
		}
	}
	if err := a.State.MergeOutputs(a.calls, a.txn, changes); err != nil {
		return errors.Join(outdated, err)
	}
	for name := range changes {
		stored := a.plan.Outputs[name]
		stored.Action = NoOp
		a.plan.Outputs[name] = stored
	}
	return outdated
}
