package openwrt

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// ReloadBudget is how long reloads are waited for by default. A reload is never
// killed: half of one is worse than a slow one.
const ReloadBudget = 20 * time.Second

// A Report says what a reload did.
type Report struct {
	// Started lists the services whose reload was begun.
	Started []string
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

// Reload checks, reloads and checks again, and stops at the first failure, which
// is a *ReloadError. written names the firewall sections that must not be skipped.
// If ctx ends first, the work goes on in the background and the report is Unverified.
func (r Root) Reload(ctx context.Context, work Reloads, written []string) (Report, error) {
	return supervise(ctx, func(p *progress) error {
		due := slices.DeleteFunc(slices.Clone(work.Services), func(s Service) bool { return !r.awaitDue(s) })
		for _, s := range due {
			if err := r.checkBefore(s, written, p); err != nil {
				return &ReloadError{s.Name(), err}
			}
		}
		for _, s := range due {
			if err := r.reloadOne(s, slices.Contains(work.Restart, s.Name()), p); err != nil {
				return &ReloadError{s.Name(), err}
			}
		}
		return r.applyPeers(work.Peers, p)
	})
}

// ReloadEach is Reload for configuration that has been put back and stays,
// whatever happens. No failure stops the rest, and each service has a whole
// budget of its own. It returns what failed or did not finish.
func (r Root) ReloadEach(work Reloads) []error {
	var failures []error
	step := func(name string, do func(*progress) error) {
		ctx, cancel := context.WithTimeout(context.Background(), ReloadBudget)
		defer cancel()
		report, err := supervise(ctx, do)
		if err == nil && report.Unverified {
			err = errors.New("did not finish in time")
		}
		if err != nil {
			failures = append(failures, &ReloadError{name, err})
		}
	}
	for _, s := range work.Services {
		step(s.Name(), func(p *progress) error {
			if !r.awaitDue(s) {
				return nil
			}
			// An unreadable file is the one thing not to load. After any
			// other complaint, the reload is still the best chance.
			err := r.checkBefore(s, nil, p)
			if errors.Is(err, errUnreadable) {
				return err
			}
			return errors.Join(err, r.reloadOne(s, false, p))
		})
	}
	step("kernel", func(p *progress) error { return r.applyPeers(work.Peers, p) })
	return failures
}

// Due reports whether a reload would run the service's script.
func (r Root) Due(s Service) bool {
	return r.Installed(s) && (!s.Optional() || r.Running(s))
}

// awaitDue is Due with no time limit but the reload's own. An init script is silent while
// an earlier call of it hangs, and taking that for "stopped" would skip its reload unreported.
func (r Root) awaitDue(s Service) bool {
	if installed := r.Installed(s); !installed || !s.Optional() {
		return installed
	}
	_, err := r.run(context.Background(), "", s.Script(), "running")
	return err == nil
}

func (r Root) reloadOne(s Service, restart bool, p *progress) error {
	action := "reload"
	if restart {
		action = "restart"
	}
	p.note(func(report *Report) { report.Started = append(report.Started, s.Name()) })
	if _, err := r.run(context.Background(), "", s.Script(), action); err != nil {
		return err
	}
	return r.checkAfter(s, p)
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
