package writes

import (
	"context"
	"errors"
	"slices"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi/internal/confirm"
	"github.com/uapi/uapi/uapi/internal/problem"
)

// An Exclusive is a write to something other than uci, under the global lock. It joins a window that
// covers its kind. Whether or not it does, it must not load a window's half-way state.
type Exclusive struct {
	q       *Queue
	hold    *openwrt.Hold
	by      confirm.Writer
	outcome Outcome
	// Window is the open one, or nil. joined means that its rollback undoes the write.
	Window *applyconfirm.Window
	joined bool
}

// Exclusively runs write while no other write, arm or ack does.
func (q *Queue) Exclusively(by confirm.Writer, write func(*Exclusive) error) (Outcome, error) {
	ctx, cancel := context.WithTimeout(context.Background(), queueWait)
	defer cancel()
	hold, err := q.root.LockAll(ctx)
	defer hold.Release()
	if err != nil {
		return Outcome{}, err
	}
	x := &Exclusive{q: q, hold: hold, by: by}
	if x.Window, err = q.Unguarded(by); err != nil {
		return Outcome{}, err
	}
	x.outcome.Unguarded = x.Window != nil
	if err = write(x); err == nil && x.joined && q.windows.CheckStanding(x.Window.Token) != nil {
		err = applyconfirm.ErrNotLive // the window's end has overtaken the write, which must not be answered as standing
	}
	return x.outcome, err
}

// Unguarded refuses a write that sends the token of a closed window, and returns the open one.
func (q *Queue) Unguarded(by confirm.Writer) (*applyconfirm.Window, error) {
	open, err := q.windows.Current()
	if err == nil {
		_, err = q.windows.Admit(open, by, nil, openwrt.Reloads{})
	}
	return open, err
}

// admit decides whether a write joins the window.
func (x *Exclusive) admit(w touched.Write) (err error) {
	if x.joined, err = x.q.windows.AdmitOther(x.Window, x.by, w); x.joined {
		x.outcome.Window, x.outcome.Unguarded = x.Window.Token, false
	}
	return err
}

// Joins reports whether a write would join the window.
func (x *Exclusive) Joins(w touched.Write) bool {
	joins, _ := x.q.windows.AdmitOther(x.Window, x.by, w)
	return joins
}

// guard admits a write and, if it joins the window, saves what it is about to change.
func (x *Exclusive) guard(w touched.Write) error {
	if err := x.admit(w); err != nil || !x.joined {
		return err
	}
	if !slices.Contains(x.Window.Covers, w.Kind) {
		w.Kind = "" // the window holds it under another, and its owner may lack this one's scope
	}
	return x.q.windows.Touch(x.Window.Token, w)
}

// checkLive is a write's last word, because a rollback does not wait for a stuck writer for ever.
func (x *Exclusive) checkLive() error {
	if !x.joined {
		return nil
	}
	return x.q.windows.CheckLive(x.Window.Token)
}

// A FileWrite changes files outside uci.
type FileWrite struct {
	touched.Write
	// Size is the room that it needs.
	Size int
	// Do makes the change, and calls check, as late as it can, before each step.
	Do func(check func() error) error
}

// WriteFiles makes a write, and has its readers follow, now or with the window's reloads. If one
// fails now, the files go back. In a window, the firewall is a reader of what it includes.
func (x *Exclusive) WriteFiles(w FileWrite) error {
	for _, s := range w.Readers {
		if err := x.q.CheckInstalled(s); err != nil {
			return err
		}
	}
	if err := x.admit(w.Write); err != nil {
		return err
	}
	work := openwrt.Reloads{Services: w.Readers}
	for _, name := range w.Paths {
		if x.joined {
			work = work.With(openwrt.Reloads{Services: touched.ReadersOf(x.q.root, name)})
		}
	}
	w.Readers = work.Services
	deferred, err := x.defers(work)
	if err == nil {
		err = x.guard(w.Write)
	}
	if err != nil {
		return err
	}
	checkpoint.MakeRoom(x.q.root, int64(w.Size)) // if there is none, the write says so
	if work.Empty() {
		return w.Do(x.checkLive)
	}
	undo, err := x.remember(w.Paths)
	if err != nil {
		return err
	}
	deferred = deferred || x.joined && x.Window.Mode == applyconfirm.ReloadDeferred
	if err := x.owe(work, deferred); err != nil {
		return err
	}
	if err := w.Do(x.checkLive); err != nil || deferred {
		return err
	}
	return x.load(openwrt.Change{Work: work}, undo)
}

// remember returns what puts files back as they are now.
func (x *Exclusive) remember(paths []string) (undo func() error, err error) {
	nodes, contents := make([]openwrt.Node, len(paths)), make([][]byte, len(paths))
	for i, name := range paths {
		if nodes[i], contents[i], err = x.q.root.ReadNode(name); err != nil {
			return nil, err
		}
	}
	return func() (failed error) {
		for i, name := range paths {
			failed = errors.Join(failed, x.q.root.WriteNode(name, nodes[i], contents[i], x.checkLive))
		}
		return failed
	}, nil
}

// defers reports whether reloads would be left to the window's, because it owes one of them
// already. It refuses a writer who may not touch those services until then.
func (x *Exclusive) defers(work openwrt.Reloads) (bool, error) {
	admitted, err := x.q.windows.Admit(x.Window, x.by, nil, work)
	return admitted.Deferred, err
}

// owe comes before the change that needs the work, so that no crash leaves one that an ack would take for loaded.
func (x *Exclusive) owe(work openwrt.Reloads, deferred bool) error {
	if deferred {
		x.outcome.Status = Deferred
	} else if !x.joined {
		return nil
	}
	return x.q.addPending(x.Window.Token, nil, work)
}

// load runs reloads now. If they fail and undo is not nil, it calls that and reloads again.
func (x *Exclusive) load(change openwrt.Change, undo func() error) error {
	work := change.Work
	budget, cancel := context.WithTimeout(context.Background(), x.q.settings().ReloadBudget)
	defer cancel()
	report, err := x.q.reload(budget, change)
	x.outcome.setReport(report, work)
	done := work
	if report.Unverified {
		done = openwrt.Reloads{} // it stays pending
	}
	if err == nil || undo == nil {
		return x.failure(errors.Join(err, x.noteReload(work.Names(), done)))
	}
	restoreErr := undo()
	if restoreErr == nil {
		_, restoreErr = x.q.reloadAgain(work, report)
	}
	if restoreErr == nil {
		restoreErr = x.noteReload(work.Names(), done)
	}
	return failure(err, restoreErr, x.q.redactor())
}

// Reload reloads or restarts a service, even one that is stopped, now or with the window's.
func (x *Exclusive) Reload(s openwrt.Service, restart bool) error {
	change := openwrt.Change{Work: openwrt.Reloads{Services: []openwrt.Service{s}}, Insist: []string{s.Name()}}
	deferred, err := x.defers(change.Work)
	if err != nil {
		return err
	}
	action := touched.Reload
	// A window that is left to do it knows only reloads, which pass a stopped service by, and restarts.
	if restart || deferred && !x.q.root.Due(s) {
		change.Work.Restart = []string{s.Name()}
		action = touched.Restart
	}
	if err := x.guard(touched.Write{Kind: touched.Services, Service: s, Action: action}); err != nil {
		return err
	}
	if err := x.owe(change.Work, deferred); err != nil || deferred {
		return err
	}
	return x.load(change, nil)
}

// Start would load the half-way state of a service whose reload is pending, so it may become a deferred restart.
func (x *Exclusive) Start(s openwrt.Service) error {
	deferred, err := x.defers(openwrt.Reloads{Services: []openwrt.Service{s}})
	if err != nil {
		return err
	}
	if deferred {
		return x.Reload(s, true)
	}
	return x.Control(s, "start")
}

// Control runs start, stop, enable or disable.
func (x *Exclusive) Control(s openwrt.Service, action string) error {
	w := touched.Write{Kind: touched.Services, Service: s}
	if action == "start" || action == "stop" {
		w.Action = touched.Restart
	}
	if err := x.guard(w); err != nil {
		return err
	}
	return x.failure(errors.Join(x.q.root.Control(s, action), x.noteReload([]string{s.Name()}, openwrt.Reloads{})))
}

// Admit lets a write to a service that finds nothing to do be answered like any other.
func (x *Exclusive) Admit(s openwrt.Service) error {
	return x.admit(touched.Write{Kind: touched.Services, Service: s})
}

// noteReload makes connections stale, as any reload of a guarded service does, and settles work that was owed.
func (x *Exclusive) noteReload(services []string, done openwrt.Reloads) error {
	if x.Window == nil || !x.joined && !slices.ContainsFunc(services, x.Window.Services().Has) {
		return nil
	}
	if !x.joined {
		done = openwrt.Reloads{}
	}
	err := x.q.windows.Paid(x.Window.Token, nil, done, x.q.settleTime(openwrt.Report{Started: services}))
	if errors.Is(err, applyconfirm.ErrNotLive) {
		return nil
	}
	return err
}

func (x *Exclusive) failure(err error) error {
	if err == nil {
		return nil
	}
	redact := x.q.redactor()
	p := problem.Internal.New("%s", redact.Replace(err.Error()))
	p.ReloadError = withOutput(err, redact)
	return p
}
