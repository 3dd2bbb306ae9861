package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/state"
)

// A Rollout says how much may go wrong at once.
type Rollout struct {
	// Canaries is how many hosts get a change before any other does. If one fails, no other does.
	Canaries int `json:"canary"`
	// Parallel is the size of a wave.
	Parallel int `json:"parallel"`
	// MaxFailures is the number of failed hosts after which no wave starts.
	MaxFailures int `json:"max_failures"`
	// Hold leaves a host alone while its manifest is the one that was rolled back. It stops the rollout as that failure did.
	Hold bool `json:"-"`
}

// DefaultRollout risks one host.
func DefaultRollout() Rollout { return Rollout{Canaries: 1, Parallel: 10, MaxFailures: 1} }

// Check refuses numbers that make no sense.
func (r Rollout) Check() error {
	if r.Canaries < 0 || r.Parallel < 1 || r.Parallel > maxParallel || r.MaxFailures < 0 {
		return fmt.Errorf("--parallel must be from 1 to %d, and --canary and --max-failures not negative", maxParallel)
	}
	return nil
}

// maxParallel bounds the provider processes of a wave.
const maxParallel = 200

// Reports returns those of the passes.
func Reports(passes []*Pass) []Report {
	reports := make([]Report, len(passes))
	for i, p := range passes {
		reports[i] = p.Report
		reports[i].Actions = slices.Clone(p.Actions)
	}
	return reports
}

// Apply carries out the plans, and updates the reports.
func (f *Fleet) Apply(ctx context.Context, passes []*Pass, r Rollout) {
	if r.Hold {
		f.hold(ctx, passes)
	}
	var waiting, idle []*Pass
	for _, p := range passes {
		switch p.Outcome {
		case Planned:
			waiting = append(waiting, p)
		case Converged:
			idle = append(idle, p)
		default:
		}
	}
	parallel(len(idle), planners, func(i int) { f.apply(ctx, idle[i]) })
	canaries, rest := chooseCanaries(waiting, r.Canaries)
	f.waves(ctx, canaries, min(r.Canaries, r.Parallel), 1)
	if !slices.ContainsFunc(canaries, func(p *Pass) bool { return p.Outcome != Applied }) {
		f.waves(ctx, rest, r.Parallel, max(r.MaxFailures, 1))
	}
	for _, p := range waiting {
		if p.Outcome == Planned {
			p.Outcome = Skipped
			f.tell(Event{Host: p.Host, Outcome: Skipped})
		}
	}
}

// hold takes passes out of the rollout. A change that a held host has rolled back must not try the next host instead.
func (f *Fleet) hold(ctx context.Context, passes []*Pass) {
	suspect := map[string]bool{}
	for _, p := range passes { // also one that the change has put offline
		if p.status != nil && p.status.Held == p.Manifest {
			for _, id := range p.status.Suspects {
				suspect[id] = true
			}
		}
	}
	for _, p := range passes {
		switch {
		case p.Outcome != Planned && p.Outcome != Converged:
			continue
		case p.status.Held == p.Manifest:
			p.Outcome, p.Error = Held, p.status.Error
			if p.status.Outcome != Held {
				p.status.Outcome = Held
				_ = p.status.save(ctx, p.state, false) // Held is stored already
			}
		case p.status.Manifest != p.Manifest && slices.ContainsFunc(p.Changes(), func(a Action) bool { return suspect[a.Resource] }):
			p.Outcome = Skipped
		default:
			continue
		}
		f.tell(Event{Host: p.Host, Outcome: p.Outcome})
	}
}

// trials tells changes apart by resource and layer: one site's value proves nothing of another's.
func (p *Pass) trials() (keys []string) {
	for _, a := range p.Changes() {
		keys = append(keys, a.Resource)
		for _, layer := range a.From {
			keys = append(keys, a.Resource+" "+layer)
		}
	}
	return keys
}

// chooseCanaries takes the first n hosts, and then more until each change that several get has been tried on n.
func chooseCanaries(passes []*Pass, n int) (canaries, rest []*Pass) {
	hosts, tried := map[string]int{}, map[string]int{}
	for _, p := range passes {
		for _, key := range p.trials() {
			hosts[key]++
		}
	}
	for _, p := range passes {
		if len(canaries) >= n && !slices.ContainsFunc(p.trials(), func(key string) bool { return hosts[key] > 1 && tried[key] < n }) {
			rest = append(rest, p)
			continue
		}
		canaries = append(canaries, p)
		for _, key := range p.trials() {
			tried[key]++
		}
	}
	return canaries, rest
}

func (f *Fleet) waves(ctx context.Context, passes []*Pass, size, limit int) {
	var failures atomic.Int64
	for wave := range slices.Chunk(passes, max(size, 1)) {
		if int(failures.Load()) >= limit || ctx.Err() != nil {
			return
		}
		parallel(len(wave), len(wave), func(i int) {
			f.tell(Event{Host: wave[i].Host, Step: "applying"})
			if f.apply(ctx, wave[i]); wave[i].Outcome != Applied {
				failures.Add(1)
			}
			f.tell(Event{Host: wave[i].Host, Outcome: wave[i].Outcome})
		})
	}
}

// apply is also for a host that needs nothing: its records and its status may.
func (f *Fleet) apply(ctx context.Context, p *Pass) {
	if s := p.status; p.plan == nil && s.Revision == p.Revision && s.Manifest == p.Manifest && (s.Outcome == Converged || s.Outcome == Applied) {
		return
	}
	suspect := p.plan != nil && p.status.Seal == "" && f.execute(ctx, p)
	s := p.status
	s.Revision, s.Manifest, s.Outcome, s.Error, s.At, s.Held, s.Suspects = p.Revision, p.Manifest, p.Outcome, p.Error, state.Now(), "", nil
	if suspect && ctx.Err() == nil { // an interrupt says nothing against the change
		s.Held, s.Suspects = p.Manifest, p.changed()
	}
	if err := s.save(ctx, p.state, true); err != nil {
		p.fail(Failed, err)
	}
}

// execute reports whether the changes have done harm, as far as can be told.
func (f *Fleet) execute(ctx context.Context, p *Pass) (suspect bool) {
	if s := p.status; p.Outcome == Planned {
		s.Revision, s.Manifest, s.Outcome, s.Error, s.At = p.Revision, p.Manifest, Applying, "", state.Now()
	}
	// The seal must be gone before anything changes, whenever this process may die.
	if err := p.status.save(ctx, p.state, true); err != nil {
		p.fail(Failed, err)
		return false
	}
	if f.Started != nil {
		f.Started(p.engine)
	}
	result, err := p.engine.Apply(ctx, p.plan, engine.ApplyOptions{KeepGoing: true})
	p.engine.Close()
	p.engine, p.plan = nil, nil
	done := false
	for i := range p.Actions {
		a := &p.Actions[i]
		if a.Failed = slices.Contains(result.Failed, a.Resource); a.Action != "none" && slices.Contains(result.Skipped, a.Resource) {
			a.Action, a.Reason = "skip", "something that it needs has failed"
		}
		done = done || result.Txn != "" && !a.Failed && a.Action != "none" && a.Action != "skip"
	}
	if p.count(); !result.RolledBack && result.Txn != "" || err == nil {
		err = cmp.Or(err, f.lookAgain(ctx, p))
	}
	switch {
	case err == nil && p.Outcome == Planned:
		p.Outcome = Applied
	case err == nil:
	case result.RolledBack:
		p.fail(RolledBack, err)
	case done:
		p.fail(Partial, err)
	default:
		p.fail(Failed, err)
	}
	return result.RolledBack || result.Unproven
}

// lookAgain runs the next pass at once, so that later ones need no provider. It should be empty.
func (f *Fleet) lookAgain(ctx context.Context, p *Pass) error {
	next := &Pass{manifest: p.manifest, binding: p.binding, Report: Report{Host: p.Host, Manifest: p.Manifest}}
	if p.status.Drift = []string{}; f.look(ctx, next, make(chan struct{}, 1)) == nil { // after a move, it answers elsewhere
		p.status = next.status
	}
	if len(p.status.Drift) > 0 {
		return fmt.Errorf("after the apply, these still differ: %s", strings.Join(p.status.Drift, ", "))
	}
	return nil
}
