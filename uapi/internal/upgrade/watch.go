package upgrade

import (
	"cmp"
	"fmt"
	"time"
)

// A watch tells daemons that run from ones that procd keeps starting again.
type watch struct {
	*Store
	steady time.Duration
	// runs has an entry for each of daemons.
	runs []run
}

// A run is a daemon's processes, and the uptime since which every look has found them.
type run struct {
	processes string
	since     time.Duration
}

func newWatch(s *Store, steady time.Duration) *watch {
	return &watch{Store: s, steady: steady, runs: make([]run, len(daemons))}
}

// look is empty if both have run steadily, and otherwise says which has not.
func (w *watch) look() string {
	var down, young string
	for i, daemon := range daemons {
		fault, processes, now := w.faultOf(daemon), w.processesOf(daemon), w.clock().Uptime
		r := &w.runs[i]
		if fault != "" {
			*r, down = run{}, fault
			continue
		}
		if r.since == 0 || r.processes != processes {
			*r = run{processes, now}
		}
		if now-r.since < w.steady {
			young = fmt.Sprintf("service %s has not run for %v on end", daemon, w.steady)
		}
	}
	return cmp.Or(down, young)
}
