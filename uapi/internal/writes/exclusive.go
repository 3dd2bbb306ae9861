package writes

import (
	"context"
	"errors"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi/internal/confirm"
	"github.com/uapi/uapi/uapi/internal/problem"
)

// An Exclusive is a write to something other than uci, under the global lock. No
// window guards it, but it must not load a window's half-way state.
type Exclusive struct {
	q       *Queue
	hold    *openwrt.Hold
	by      confirm.Writer
	outcome Outcome
	// Window is the open one, or nil.
	Window *applyconfirm.Window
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
	err = write(x)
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

// Defers reports whether a reload would leave a service to the window's reload. It
// refuses a writer who may not touch the service until then.
func (x *Exclusive) Defers(s openwrt.Service) (bool, error) {
	admitted, err := x.q.windows.Admit(x.Window, x.by, nil, openwrt.Reloads{Services: []openwrt.Service{s}})
	return admitted.Deferred, err
}

// Reload reloads or restarts a service, even one that is stopped, now or with the window's.
func (x *Exclusive) Reload(s openwrt.Service, restart bool) error {
	change := openwrt.Change{Work: openwrt.Reloads{Services: []openwrt.Service{s}}, Insist: []string{s.Name()}}
	// A window that is left to do it knows only reloads, which pass a stopped service by, and restarts.
	deferred, _ := x.Defers(s)
	if restart || deferred && !x.q.root.Due(s) {
		change.Work.Restart = []string{s.Name()}
	}
	return x.load(s, change, nil)
}

// Follow has a service read a file that was just written. If that fails, it calls
// undo and reloads again.
func (x *Exclusive) Follow(s openwrt.Service, undo func() error) error {
	return x.load(s, openwrt.Change{Work: openwrt.Reloads{Services: []openwrt.Service{s}}}, undo)
}

func (x *Exclusive) load(s openwrt.Service, change openwrt.Change, undo func() error) error {
	work := change.Work
	deferred, err := x.Defers(s)
	if err != nil {
		return err
	}
	if deferred {
		x.outcome.Status = Deferred
		return x.q.addPending(x.Window.Token, nil, work)
	}
	budget, cancel := context.WithTimeout(context.Background(), x.q.settings().ReloadBudget)
	defer cancel()
	report, err := x.q.reload(budget, change)
	x.outcome.setReport(report, work)
	err = errors.Join(err, x.noteReload(s))
	if err == nil || undo == nil {
		return x.failure(err)
	}
	restoreErr := undo()
	if restoreErr == nil {
		_, restoreErr = x.q.reloadAgain(work, report)
	}
	return failure(err, restoreErr, x.q.redactor())
}

// Start would load the half-way state of a service whose reload is pending, so it may become a deferred restart.
func (x *Exclusive) Start(s openwrt.Service) error {
	deferred, err := x.Defers(s)
	if err != nil {
		return err
	}
	if deferred {
		return x.Reload(s, true)
	}
	return x.Control(s, "start")
}

// Control runs another action of an init script.
func (x *Exclusive) Control(s openwrt.Service, action string) error {
	return x.failure(errors.Join(x.q.root.Control(s, action), x.noteReload(s)))
}

// noteReload makes connections stale, as any reload of a guarded service does.
func (x *Exclusive) noteReload(s openwrt.Service) error {
	if x.Window == nil || !x.Window.Services().Has(s.Name()) {
		return nil
	}
	settleTime := x.q.settleTime(openwrt.Report{Started: []string{s.Name()}})
	err := x.q.windows.Paid(x.Window.Token, nil, openwrt.Reloads{}, settleTime)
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

// Install runs the package manager. A guarded file that it creates enters the
// snapshot: the package stays after a rollback, and needs its file. It may take
// minutes, so in a window it gives up the lock, for which an ack or a rollback would wait.
func (x *Exclusive) Install(install func() error) error {
	if x.Window == nil {
		return install()
	}
	var absent []string
	for _, pkg := range x.Window.Packages() {
		if _, err := x.q.root.Stat(openwrt.ConfigPath(pkg)); err != nil {
			absent = append(absent, pkg)
		}
	}
	x.hold.Release()
	err := install()
	return errors.Join(err, x.q.windows.NoteInstalled(x.Window.Token, absent))
}
