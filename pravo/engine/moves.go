package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Renamed returns where a move takes an address.
func (m Move) Renamed(addr string) (string, bool) {
	rest, hasPrefix := strings.CutPrefix(addr, m.From)
	matches := rest == ""
	if m.Tree {
		matches = strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "[")
	}
	return m.To + rest, hasPrefix && matches
}

// stageMoves renames records, and the edges to them, in memory.
func (p *planner) stageMoves() error {
	if len(p.Spec.Moves) == 0 {
		return nil
	}
	declared, renamed := map[string]*Task{}, map[string]string{}
	for _, t := range p.Spec.Tasks {
		declared[t.Addr] = t
	}
	for _, m := range p.Spec.Moves {
		for _, from := range slices.Sorted(maps.Keys(p.nodes)) {
			to, moved := m.Renamed(from)
			n, t := p.nodes[from], declared[to]
			switch {
			// The old address may have been taken by something new, once the move was made.
			case !moved, p.nodes[to] != nil && declared[from] != nil:
				continue
			case p.nodes[to] != nil:
				return fmt.Errorf("cannot move %s to %s: both have a record", from, to)
			case t == nil || !t.recorded():
				return fmt.Errorf("cannot move %s to %s, which is not declared", from, to)
			case t.Type != n.record.Type || string(t.Mode) != n.record.Mode:
				return fmt.Errorf("cannot move %s to %s: it is a %s, not a %s", from, to, n.record.Type, t.Type)
			}
			r := *n.record
			r.Addr, r.Name = to, t.Name
			n.record = &r
			renamed[n.stored.Addr] = to
			p.nodes[to] = n
			delete(p.nodes, from)
		}
	}
	for _, n := range p.nodes {
		r := *n.record
		r.Dependencies = slices.Clone(r.Dependencies)
		for i, dep := range r.Dependencies {
			r.Dependencies[i] = cmp.Or(renamed[dep], dep)
		}
		slices.Sort(r.Dependencies)
		n.record = &r
	}
	return nil
}

// hints points out each delete and create that look like a rename.
func (p *planner) hints(changes []*Change) (hints []string) {
	deleted := map[string][]string{}
	for _, c := range changes {
		if c.Action == Delete && c.Mode == Managed && !p.Destroy {
			key := c.Type + " " + p.nodes[c.Addr].record.ConfigHash
			deleted[key] = append(deleted[key], c.Addr)
		}
	}
	for _, c := range changes {
		if c.Action != Create || len(deleted) == 0 || !c.Config.IsWhollyKnown() {
			continue
		}
		if key := c.Type + " " + hashOf(c.Config.Value); len(deleted[key]) > 0 {
			const hint = "%s and %s have the same configuration; to keep the object, give %[2]s $from: %[1]q"
			hints = append(hints, fmt.Sprintf(hint, deleted[key][0], c.Addr))
			deleted[key] = deleted[key][1:]
		}
	}
	return hints
}
