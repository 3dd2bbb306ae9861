package openwrt

import (
	"context"
	"sync"
	"time"

	"github.com/uapi/uapi/internal/procd"
	"github.com/uapi/uapi/openwrt/uci"
)

// ReloadBudget is how long reloads are waited for by default. A reload is never
// killed: half of one is worse than a slow one.
const ReloadBudget = 20 * time.Second

// A Change is the work that new files need, with what is known of the router before them.
type Change struct {
	Work Reloads
	// Written names the firewall sections that fw4 must not warn of.
	Written []string
	// Blame, if set, takes the place of Written. It returns the warning that fails the change, or nil.
	Blame func([]FirewallWarning) *FirewallWarning
	// Before holds the packages as they were. It shows which services the change turns on.
	Before map[string]*uci.Package
	// Ran names services that ran at some earlier time, and must not be excused for failing now.
	Ran []string
	// Insist names services to reload even if they are stopped or disabled, and not to excuse if they had crashed.
	Insist []string
	// Anew names services that are restarted, if they are reloaded at all.
	Anew []string
}

// A Report says what a reload did.
type Report struct {
	// Started lists the services whose reload was begun, and WereHealthy those of them that ran well until then.
	Started, WereHealthy []string
	// LeftAlone lists the services that were not reloaded, because they are stopped or disabled.
	LeftAlone []string
	// Failing lists the services that do not run as they should, for which the change is not to blame.
	Failing []string
	// Unverified means that something was still running when time ran out.
	Unverified bool
	// Late, unless nil, delivers the result of what was still running.
	Late <-chan error
	// PeersApplied and PeersSkipped list WireGuard interfaces; one that is down is skipped.
	PeersApplied, PeersSkipped []string
}

// A ReloadError is a reload, or a service's own check, that failed.
type ReloadError struct {
	Service string
	Err     error
}

func (e *ReloadError) Error() string { return e.Service + ": " + e.Err.Error() }
func (e *ReloadError) Unwrap() error { return e.Err }

// Apply checks, reloads, checks again and watches the services run. It stops at the first
// failure, which is a *ReloadError. If ctx ends first, the work goes on in the background
// and the report is Unverified.
func (r Root) Apply(ctx context.Context, c Change) (Report, error) {
	return supervise(ctx, func(p *progress) error {
		var due []*target
		for _, s := range c.Work.Services {
			if t := r.target(s, c, p); t != nil {
				due = append(due, t)
			}
		}
		// Also for one that is left alone, which would meet the fault at the next boot.
		for _, s := range c.Work.Services {
			if err := r.checkBefore(s, c, p); err != nil {
				return &ReloadError{s.Name(), err}
			}
		}
		for _, t := range due {
			if err := r.reloadOne(t, p); err != nil {
				return &ReloadError{t.service.Name(), err}
			}
		}
		if err := r.applyPeers(c.Work.Peers, p); err != nil {
			return err
		}
		if failures := r.watchAll(due, c.Work.Has("network"), p); len(failures) > 0 {
			return failures[0]
		}
		return nil
	})
}

// Reload is Apply for work of which nothing more is known.
func (r Root) Reload(ctx context.Context, work Reloads, written []string) (Report, error) {
	return r.Apply(ctx, Change{Work: work, Written: written})
}

func (r Root) reloadOne(t *target, p *progress) error {
	p.note(func(report *Report) {
		report.Started = append(report.Started, t.service.Name())
		if t.missing == 0 && t.before.Live+t.before.HungUp > 0 {
			report.WereHealthy = append(report.WereHealthy, t.service.Name())
		}
	})
	t.began = time.Now()
	// In 24.10, only a reload ends the updater of a ddns section that is gone, and only a restart starts any.
	if t.service.needsRestart() && t.before.Standing == procd.Unmanaged {
		_, _ = r.run(context.Background(), "", t.service.Script(), "reload") // the restart tells
	}
	var err error
	t.output, err = r.run(context.Background(), "", t.service.Script(), t.action)
	// led exits as its last test did, which is 1 for a sound LED that leaves an option unset.
	if err == nil || t.service.Name() == "led" {
		err = r.checkAfter(t.service, p)
	}
	// The write may be one of several that mend it, or have nothing to do with it.
	if err != nil && t.wasDown() {
		p.noteFailing(t.service)
		return nil
	}
	return err
}

// progress is a report shared with work that may outlive the wait for it.
type progress struct {
	mu     sync.Mutex
	report Report
}

func (p *progress) note(change func(*Report)) Report {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.report)
	return p.report
}

func (p *progress) noteFailing(s Service) {
	p.note(func(report *Report) { report.Failing = union(report.Failing, []string{s.Name()}) })
}

func supervise(ctx context.Context, work func(*progress) error) (Report, error) {
	var p progress
	done := make(chan error, 1)
	go func() { done <- work(&p) }()
	select {
	case err := <-done:
		return p.report, err
	case <-ctx.Done():
		return p.note(func(report *Report) { report.Unverified, report.Late = true, done }), nil
	}
}
