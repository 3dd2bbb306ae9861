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

// LoadWindow checks and reloads, once each, the services that a window owes. If
// one fails, the window is rolled back. An error from vet only keeps them from running.
func (q *Queue) LoadWindow(w *applyconfirm.Window, by confirm.Caller, vet Vet) (Outcome, error) {
	armed, current := map[string]*uci.Package{}, map[string]*uci.Package{}
	outcome, err := q.loadOwed(w, armed, current, vet)
	if _, failed := errors.AsType[*openwrt.ReloadError](err); failed {
		// The locks are free again, as they must be for apply-confirm.
		err = failure(err, q.windows.Abandon(w, by), redactor(armed, current))
	}
	return outcome, err
}

// loadOwed fills armed and current with the versions of the window's packages.
func (q *Queue) loadOwed(w *applyconfirm.Window, armed, current map[string]*uci.Package, vet Vet) (Outcome, error) {
	outcome := Outcome{Status: NoReload, Window: w.Token}
	hold, err := q.lock(w.Packages())
	if err != nil {
		return outcome, err
	}
	defer hold.Release()
	q.loading.Lock()
	defer q.loading.Unlock()
	if w, err = q.windows.Get(w.Token); err != nil {
		return outcome, err
	}
	if err := q.windows.CheckLive(w.Token); errors.Is(err, applyconfirm.ErrNotLive) {
		return outcome, problem.WindowClosed.New("confirm window %s is no longer armed", w.Token)
	} else if err != nil {
		return outcome, err
	}
	work := q.windows.Unloaded(w)
	if work.Empty() {
		return outcome, nil
	}
	if err := q.windows.Owe(w.Token, nil, work); err != nil {
		return outcome, err
	}
	if err := q.readWindow(w, armed, current); err != nil {
		return outcome, err
	}

	if err := vet(armed, current); err != nil {
		return outcome, err
	}
	budget, cancel := context.WithTimeout(context.Background(), q.settings().ReloadBudget)
	defer cancel()
	report, err := q.reload(budget, openwrt.Change{
		Work: work, Before: armed, Ran: w.Running, Written: writtenSections(armed["firewall"], current["firewall"]),
	})
	outcome.take(report, work)
	if err != nil || report.Unverified {
		return outcome, err
	}
	if err := q.windows.Paid(w.Token, w.Packages(), work, q.settle(report)); err != nil {
		return outcome, err
	}
	return outcome, q.windows.CheckLive(w.Token)
}

// readWindow fails if a package has become unreadable inside the window: some
// services would load it half-parsed.
func (q *Queue) readWindow(w *applyconfirm.Window, armed, current map[string]*uci.Package) error {
	for _, pkg := range w.Packages() {
		was, wasErr := q.windows.Snapshot(w, pkg)
		now, err := q.configs.Read(pkg)
		switch {
		case err != nil && wasErr == nil:
			return &openwrt.ReloadError{Service: pkg, Err: err}
		case err == nil && wasErr == nil:
			armed[pkg], current[pkg] = was, now
		case err == nil:
			armed[pkg], current[pkg] = now, now
		}
	}
	return nil
}
