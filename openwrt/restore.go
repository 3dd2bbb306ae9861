package openwrt

import (
	"context"
	"errors"
	"slices"
)

// Restore is Apply for configuration that has been put back and stays, whatever
// happens. No failure stops the rest, and each service has a whole budget of its own.
// It returns what failed, did not finish, or did not come back.
func (r Root) Restore(c Change) []error {
	c.Work.Restart = nil // someone asked for those as part of what is being undone
	withNetwork := c.Work.Has("network")
	var failures []error
	var toWatch []*target
	reload := func(s Service, due func() bool) {
		t, err := withinBudget(func(p *progress) (*target, error) {
			if !due() {
				return nil, nil
			}
			return r.restoreOne(s, c, p)
		})
		if err != nil {
			failures = append(failures, &ReloadError{s.Name(), err})
		} else if t != nil && slices.Contains(c.Ran, s.Name()) {
			toWatch = append(toWatch, t)
		}
	}
	for _, s := range c.Work.Services {
		reload(s, func() bool { return true })
	}
	_, err := withinBudget(func(p *progress) (*target, error) { return nil, r.applyPeers(c.Work.Peers, p) })
	if err != nil {
		failures = append(failures, &ReloadError{"kernel", err})
	}
	// A change of the network can have killed a service whose own files it never touched.
	for _, s := range NetworkListeners() {
		if withNetwork && slices.Contains(c.Ran, s.Name()) && !c.Work.Has(s.Name()) {
			reload(s, func() bool { return r.ConditionOf(s).Broken() })
		}
	}

	absent, err := withinBudget(func(p *progress) ([]error, error) { return r.watchAll(toWatch, withNetwork, p), nil })
	if err != nil {
		failures = append(failures, &ReloadError{"the look at the services", err})
	}
	return append(failures, absent...)
}

// ReloadEach is Restore for work of which nothing more is known.
func (r Root) ReloadEach(work Reloads) []error { return r.Restore(Change{Work: work}) }

// restoreOne returns nil for a service that is left alone.
func (r Root) restoreOne(s Service, c Change, p *progress) (*target, error) {
	t := r.target(s, c, p)
	if t == nil {
		return nil, nil
	}
	// An unreadable file is the one thing not to load. After any
	// other complaint, the reload is still the best chance.
	err := r.checkBefore(s, Change{}, p)
	if errors.Is(err, errUnreadable) {
		return t, err
	}
	return t, errors.Join(err, r.reloadOne(t, p))
}

// withinBudget waits one budget for a step, which then goes on unheeded.
func withinBudget[T *target | []error](step func(*progress) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(context.Background(), ReloadBudget)
	defer cancel()
	result := make(chan T, 1)
	report, err := supervise(ctx, func(p *progress) error {
		value, err := step(p)
		result <- value
		return err
	})
	if err == nil && report.Unverified {
		return nil, errors.New("did not finish in time")
	}
	return <-result, err
}
