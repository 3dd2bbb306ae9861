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
	rest, ok := strings.CutPrefix(addr, m.From)
	return m.To + rest, ok && (rest == "" && !m.Tree || rest != "" && m.Tree && (rest[0] == '.' || rest[0] == '['))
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
			n.record, p.nodes[to], renamed[n.stored.Addr] = &r, n, to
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
			hints = append(hints, fmt.Sprintf("%s and %s have the same configuration; to keep the object, give %[2]s $from: %[1]q", deleted[key][0], c.Addr))
			deleted[key] = deleted[key][1:]
		}
	}
	return hints
}
