package openwrt

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/uapi/uapi/internal/procd"
)

// procd starts a process and does not wait to see whether it lives, so a reload exits 0
// either way. One that dies is shown as not running for 5 s, until procd starts it again.

const (
	// steadyFor is how long a service must run after a reload.
	steadyFor = time.Second
	// startGrace is how long it may take to begin running.
	startGrace = 1500 * time.Millisecond
	// networkGrace replaces that if the network was reloaded too. The address that a service
	// binds may come late, so it gets procd's next try.
	networkGrace = 7 * time.Second
	// longestWatch ends the wait for a service that is always running, but never as the same process.
	longestWatch = 10 * time.Second
	lookEvery    = 100 * time.Millisecond
)

// watchAll watches reloaded services side by side, and returns the failure of each, in order.
func (r Root) watchAll(reloaded []*target, p *progress) []error {
	withNetwork := slices.ContainsFunc(reloaded, func(t *target) bool { return t.service.Name() == "network" })
	failures := make([]error, len(reloaded))
	var watching sync.WaitGroup
	for i, t := range reloaded {
		watching.Go(func() {
			if err := r.judge(t, withNetwork, p); err != nil {
				failures[i] = &ReloadError{t.service.Name(), err}
			}
		})
	}
	watching.Wait()
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

// judge fails a service that is worse off than before its reload, and reports one
// that fails as it did before.
func (r Root) judge(t *target, withNetwork bool, p *progress) error {
	wanted, known := r.wantedInstances(t.service, nil)
	if t.before.Standing == procd.Unmanaged || t.before.Terse && !known {
		return nil // no look could show a fault
	}
	if known && wanted == 0 && !t.before.Exact {
		return nil // switched off, which an init script's words cannot tell from dead
	}
	// By custom, an init script says this of a section that it skips, and exits 0.
	invalid := strings.Contains(t.output, "validation failed")
	if invalid && t.missing == 0 {
		wanted = max(wanted, t.before.Live)
	}
	grace := startGrace
	if withNetwork {
		grace = networkGrace
	}
	status, steady := r.watch(t, wanted, grace)
	// An instance that is bound to an interface is started only once that is up.
	awaitsInterface := withNetwork && !invalid && status.Standing == procd.Started && status.Dead == 0
	switch missing := status.Missing(wanted); {
	case steady && missing == 0:
		return nil
	case steady, missing > 0 && (awaitsInterface || t.wasDown()):
		p.noteFailing(t.service)
		return nil
	case missing == 0:
		return r.failedStart(t, "it keeps restarting")
	case t.before.Live > 0:
		return r.failedStart(t, "it stopped after the reload")
	default:
		return r.failedStart(t, "it did not start")
	}
}

// watch looks at a service until it has run steadily, lacking no more instances than
// it did before, or has failed to. It returns its last look.
func (r Root) watch(t *target, wanted int, grace time.Duration) (status procd.Status, steady bool) {
	hold := cmp.Or(residents[t.service.Name()].steady, steadyFor)
	if t.action == "restart" {
		hold = max(hold, steadyFor)
	}
	start := time.Now()
	since, pids := start, t.before.PIDs
	for first := true; ; first = false {
		now := time.Now()
		status = r.status(context.Background(), t.service)
		worse := status.Missing(wanted) > t.missing
		if worse || !first && !slices.Equal(status.PIDs, pids) {
			since = time.Now()
		}
		pids = status.PIDs
		switch {
		case worse && now.Sub(start) >= grace, now.Sub(start) >= longestWatch:
			return status, false
		case !worse && (status.Live == 0 || now.Sub(since) >= hold):
			return status, true
		}
		time.Sleep(lookEvery)
	}
}
