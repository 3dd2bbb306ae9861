package writes

import (
	"context"
	"errors"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/confirm"
	"github.com/uapi/uapi/uapi/internal/problem"
)

// A Vet sees a window's packages as they were armed, and as they are about to be loaded.
type Vet func(armed, current map[string]*uci.Package) error

// LoadWindow checks and reloads, once each, the services that are pending in a window. If
// one fails, the window is rolled back. A reference that dangles, or an error from vet, only keeps
// them from running.
func (q *Queue) LoadWindow(w *applyconfirm.Window, by confirm.Caller, vet Vet) (Outcome, error) {
	if ended, err := q.awaitSlowLoad(w.Token); !ended || err != nil {
		return Outcome{Status: Unverified, Window: w.Token}, err
	}
	load := &windowLoad{
		Queue:   q,
		window:  w,
		by:      by,
		armed:   map[string]*uci.Package{},
		current: map[string]*uci.Package{},
	}
	outcome, err := load.run(vet)
	return outcome, load.rollBackIfFailed(err)
}

// A windowLoad is one run of a window's pending reloads.
type windowLoad struct {
	*Queue
	window *applyconfirm.Window
	by     confirm.Caller
	// armed and current are the versions of the window's packages, once they are read.
	armed, current map[string]*uci.Package
}

// rollBackIfFailed rolls the window back if err is a failed reload. The locks must be free, for apply-confirm to take.
func (l *windowLoad) rollBackIfFailed(err error) error {
	if _, failed := errors.AsType[*openwrt.ReloadError](err); failed {
		return failure(err, l.windows.Abandon(l.window, l.by), l.redactor(l.armed, l.current))
	}
	return err
}

func (l *windowLoad) run(vet Vet) (Outcome, error) {
	w := l.window
	outcome := Outcome{Status: NoReload, Window: w.Token}
	hold, err := l.lock(w.Packages())
	if err != nil {
		return outcome, err
	}
	defer hold.Release()
	l.loading.Lock()
	defer l.loading.Unlock()
	if w, err = l.windows.Get(w.Token); err != nil {
		return outcome, err
	}
	if err := l.windows.CheckLive(w.Token); errors.Is(err, applyconfirm.ErrNotLive) {
		return outcome, problem.WindowClosed.New("confirm window %s is no longer armed", w.Token)
	} else if err != nil {
		return outcome, err
	}
	work := l.windows.Unloaded(w)
	if work.Empty() {
		return outcome, nil
	}
	if err := l.windows.Owe(w.Token, nil, work); err != nil {
		return outcome, err
	}
	if err := l.read(w); err != nil {
		return outcome, err
	}
	if err := vet(l.armed, l.current); err != nil {
		return outcome, err
	}
	record := l.readPostponed(w.Token)
	if err := record.refuseStanding(l.Queue); err != nil {
		return outcome, err
	}
	budget, cancel := context.WithTimeout(context.Background(), l.settings().ReloadBudget)
	defer cancel()
	report, err := l.root.Apply(budget, openwrt.Change{
		Work:   work,
		Before: l.armed,
		Ran:    w.Running,
		Blame:  firewallJudge{old: l.armed["firewall"], next: l.current["firewall"], had: record.Warned}.hook(),
	})
	outcome.setReport(report, work)
	if report.Late != nil {
		l.finishInBackground(work, report.Late)
	}
	if err != nil || report.Unverified {
		return outcome, err
	}
	if err := l.windows.Paid(w.Token, w.Packages(), work, l.settleTime(report)); err != nil {
		return outcome, err
	}
	return outcome, l.windows.CheckLive(w.Token)
}

// read loads both versions of the window's packages. It fails if one has become
// unreadable inside the window: some services would load it half-parsed.
func (l *windowLoad) read(w *applyconfirm.Window) error {
	for _, pkg := range w.Packages() {
		was, wasErr := l.windows.Snapshot(w, pkg)
		now, err := l.configs.Read(pkg)
		switch {
		case err != nil && wasErr == nil:
			return &openwrt.ReloadError{Service: pkg, Err: err}
		case err == nil && wasErr == nil:
			l.armed[pkg], l.current[pkg] = was, now
		case err == nil:
			l.armed[pkg], l.current[pkg] = now, now
		}
	}
	return nil
}
