package enroll

import (
	"context"
	"errors"
	"slices"

	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
)

// converge plans each host, and ends its enrolment. Where the plan is empty it writes the ledger, so that the
// router knows whose it is, and drift is counted from now. It applies no change.
func (r *run) converge(ctx context.Context, all []*enrolment) error {
	f, err := r.Open()
	if err != nil {
		return err
	}
	f.Thorough, f.NoDryRun, f.TakeOver = true, true, r.TakeOver
	hosts, err := f.Resolver.Select(namesOf(all), nil)
	if err != nil {
		return err
	}
	planned, err := f.Plan(ctx, hosts)
	if err != nil {
		return err
	}
	passes, unrecorded := map[string]*rollout.Pass{}, map[string]bool{}
	var idle []*rollout.Pass
	for _, p := range planned {
		passes[p.Host()] = p
		if p.Outcome == rollout.Converged {
			idle = append(idle, p)
			unrecorded[p.Host()] = p.Status.Unrecorded
		}
	}
	f.Apply(ctx, idle, rollout.Schedule{})
	for _, e := range all {
		p := passes[e.Name]
		if unrecorded[e.Name] && !p.Status.Unrecorded {
			e.did("wrote the router's ledger")
		}
		e.end(p)
	}
	return nil
}

func (e *enrolment) end(p *rollout.Pass) {
	for _, warning := range p.Warnings {
		if !slices.Contains(e.Warnings, warning) {
			e.Warnings = append(e.Warnings, warning)
		}
	}
	e.Pending = len(p.Changed())
	switch {
	case p.Outcome != rollout.Converged && p.Outcome != rollout.Planned:
		e.fail(unfinished(errors.New("its plan fails: " + p.Error)))
	case len(e.Done) > 0:
		e.Outcome = Enrolled
	default:
		e.Outcome = Unchanged
	}
}
