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
	// startGrace is how long it may take to begin running, by the word of its init script.
	// procd needs none, since it lists a process from the moment that it forks.
	startGrace = 1500 * time.Millisecond
	// networkGrace replaces that if the network was reloaded too. The address that a service
	// binds may come late, so it gets procd's next try.
	networkGrace = 7 * time.Second
	// longestWatch ends the wait for a service that is always running, but never as the same process.
	longestWatch = 10 * time.Second
	lookEvery    = 100 * time.Millisecond
)

// watchAll watches reloaded services side by side, and returns their failures in order.
func (r Root) watchAll(reloaded []*target, withNetwork bool, p *progress) []error {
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
	wanted, watchable := r.wantedAfter(t)
	if !watchable {
		return nil
	}
	status, steady := r.watch(t, wanted, withNetwork)
	missing := status.Missing(wanted)
	// An instance that is bound to an interface is started only once that is up.
	awaitsInterface := withNetwork && !t.invalid() && status.Standing == procd.Started && status.Dead == 0
	switch {
	case missing == 0 && steady:
		return nil
	case missing == 0:
		return r.failedStart(t, "it keeps restarting")
	case steady || awaitsInterface:
		p.noteFailing(t.service)
		return nil
	case t.before.Live > 0:
		return r.failedStart(t, "it stopped after the reload")
	default:
		return r.failedStart(t, "it did not start")
	}
}

// wantedAfter is the least number of instances that a reloaded service must have. It
// reports false if no look at the service could show a fault.
func (r Root) wantedAfter(t *target) (int, bool) {
	wanted, known := r.wantedInstances(t.service, nil)
	switch {
	case t.before.Standing == procd.Unmanaged:
		return 0, false
	case !known && t.before.Terse:
		return 0, false
	case known && wanted == 0 && !t.before.Exact:
		return 0, false // switched off, which an init script's words cannot tell from dead
	}
	if !known && t.mustReturn {
		wanted = 1
	}
	if t.invalid() && t.missing == 0 {
		wanted = max(wanted, t.before.Live)
	}
	return wanted, true
}

// invalid reports whether the init script skipped a section. By custom it says this, and exits 0.
func (t *target) invalid() bool { return strings.Contains(t.output, "validation failed") }

// watch looks at a service until it has run steadily, lacking no more instances than
// it did before, or has failed to. It returns its last look.
func (r Root) watch(t *target, wanted int, withNetwork bool) (status procd.Status, steady bool) {
	known := residents[t.service.Name()]
	hold := cmp.Or(known.steady, steadyFor)
	if t.action == "restart" {
		hold = max(hold, steadyFor)
	}
	secondTry := known.hangsUpOnItself
	start := time.Now()
	since := start
	for looks := 0; ; looks++ {
		pids := status.PIDs
		elapsed, held := time.Since(start), time.Since(since)
		status = r.status(context.Background(), t.service)
		worse := status.Missing(wanted) > t.missing
		restarted := looks > 0 && !slices.Equal(status.PIDs, pids)
		// procd lists the old process until it has exited, and only then starts the new one.
		lingers := elapsed < known.exit && status.Exact && slices.Equal(status.PIDs, t.before.PIDs)

		switch {
		case secondTry && status.Exact && status.Dead > 0:
			_, _ = r.run(context.Background(), "", t.service.Script(), "start") // the next looks tell
			secondTry = false
			start, since = time.Now(), time.Now()
		case elapsed >= longestWatch, worse && elapsed >= grace(status, withNetwork):
			return status, false
		case worse || restarted:
			since = time.Now()
		case status.Live == 0, held >= hold && !lingers:
			return status, true
		}
		time.Sleep(lookEvery)
	}
}

func grace(status procd.Status, withNetwork bool) time.Duration {
	switch {
	case withNetwork:
		return networkGrace
	case status.Exact:
		return 0
	default:
		return startGrace
	}
}
