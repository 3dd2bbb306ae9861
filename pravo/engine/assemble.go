package engine

import (
	"bytes"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/graph"
	"github.com/uapi/uapi/pravo/state"
)

// assemble makes the plan from the last walk.
func (p *planner) assemble() (*Plan, error) {
	plan := &Plan{
		Format:           PlanFormat,
		Created:          state.Now(),
		Command:          p.Origin.Command,
		Actor:            p.Origin.Actor,
		Reason:           p.Origin.Reason,
		Lineage:          p.State.Meta().Lineage,
		Fingerprint:      p.Spec.Fingerprint,
		Providers:        p.Spec.providerVersions(),
		Destroy:          p.Destroy,
		Refresh:          p.Refresh,
		Changes:          p.ordered(),
		Inputs:           map[string]int{},
		InputGenerations: map[string]string{},
	}
	var changed []*Change
	for _, c := range plan.Changes {
		if n := p.nodes[c.Addr]; n != nil {
			n.describe(c)
		}
		for _, addr := range c.Dependencies {
			if dep := p.changes[addr]; dep != nil {
				dep.Dependents = append(dep.Dependents, c.Addr)
			}
		}
		p.count(&plan.Stats, c)
		if c.Action.Acts() && c.Mode == Managed {
			changed = append(changed, c)
		}
	}
	for _, c := range plan.Changes {
		for _, addr := range c.Dependencies {
			if dep := p.changes[addr]; c.Writes && dep != nil && !dep.Writes {
				plan.Inputs[addr], plan.InputGenerations[addr] = dep.PriorRevision, dep.PriorGeneration
			}
		}
	}
	plan.BlastRadius = len(plan.Dependents().Reach(changed...))
	plan.Hints = p.hints(plan.Changes)
	if err := p.compareOutputs(plan); err != nil {
		return nil, err
	}
	return plan, p.previewGuards(plan)
}

// ordered returns the changes as they are declared, and then the removals.
func (p *planner) ordered() []*Change {
	changes, rest := []*Change{}, maps.Clone(p.changes)
	for _, t := range p.Spec.Tasks {
		if c := rest[t.Addr]; c != nil {
			changes = append(changes, c)
			delete(rest, t.Addr)
		}
	}
	for _, addr := range slices.Sorted(maps.Keys(rest)) {
		changes = append(changes, rest[addr])
	}
	return changes
}

// Dependents is the graph in which a change leads to those that depend on it.
func (p *Plan) Dependents() graph.Graph[*Change] {
	all := p.byAddr()
	return graph.Graph[*Change]{Nodes: p.Changes, Deps: func(c *Change) (dependents []*Change) {
		for _, addr := range c.Dependents {
			if other := all[addr]; other != nil && (other.Mode == Managed || other.Mode == Data) {
				dependents = append(dependents, other)
			}
		}
		return dependents
	}}
}

// describe adds what the record has been through.
func (n *node) describe(c *Change) {
	c.PriorRevision, c.PriorGeneration = n.stored.Stamp()
	if n.record == nil {
		return
	}
	c.Drifted = n.record.Marked()
	c.Deposed = len(n.record.Deposed)
	c.Refreshed = c.Refreshed || n.read
	if n.recorded != cty.NilVal {
		c.Recorded = Value{n.recorded}
	}
	if n.imported {
		c.Imported = n.record
	} else if n.stored.Addr != c.Addr {
		c.MovedFrom = n.stored.Addr
		c.Writes = true
		if c.Action == NoOp {
			c.Action = Rename
		}
	}
}

func (p *planner) count(s *Stats, c *Change) {
	n := p.nodes[c.Addr]
	unread := n != nil && n.record != nil && !c.Refreshed && !c.Deferred && !n.record.Gone
	expired := unread && p.Spec.Expired(n.task, n.record, p.now)
	removed := c.Action == Delete && n.task == nil
	countIf := func(counter *int, holds bool) {
		if holds {
			*counter++
		}
	}
	s.Total++
	countIf(&s.Reached, !c.Skipped && !removed)
	countIf(&s.Skipped, c.Skipped)
	countIf(&s.Removed, removed)
	countIf(&s.Refreshed, c.Refreshed && c.Imported == nil)
	countIf(&s.Fresh, unread && !expired)
	countIf(&s.NotRead, expired)
	countIf(&s.Drifted, c.Drifted)
	countIf(&s.Opened, c.Action == Open && !c.Deferred)
	countIf(&s.Called, c.Action == Invoke && !c.Deferred)
	countIf(&s.Imported, c.Imported != nil)
	countIf(&s.Moved, c.MovedFrom != "")
}

func (p *planner) compareOutputs(plan *Plan) error {
	stored, err := p.State.Outputs(p.calls)
	plan.Outputs = p.outputs
	for name, o := range plan.Outputs {
		was, exists := stored[name]
		switch {
		case !exists:
			o.Action = Create
		case was.Sensitive != o.Sensitive || !bytes.Equal(was.Value, o.Value.JSON()):
			o.Action = Update
		default:
			o.Action = NoOp
		}
		plan.Outputs[name] = o
	}
	for name := range stored {
		if _, declared := plan.Outputs[name]; !declared {
			plan.Outputs[name] = OutputChange{Action: Delete}
		}
	}
	return err
}
