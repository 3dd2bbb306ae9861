package uci

import "slices"

// A Change is one section that differs. Old is nil if it was added, and New if it was removed.
type Change struct {
	Old, New *Section
	// Moved is set if it has another place among the sections that both versions have.
	Moved bool
}

// Section returns the newer of the two.
func (c Change) Section() *Section {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

// Options names those that differ, in order.
func (c Change) Options() []string {
	var names []string
	for _, pair := range [][2]*Section{{c.Old, c.New}, {c.New, c.Old}} {
		if pair[0] == nil {
			continue
		}
		for _, o := range pair[0].Options {
			if !pair[1].holds(o) {
				names = append(names, o.Name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Diff lists the removed sections, and then the others in their new order. An
// anonymous section whose id has only shifted is no change.
func Diff(old, next *Package) []Change {
	if old.text == next.text {
		return nil
	}
	was, left := pairUp(old, next)
	var changes []Change
	for _, s := range left {
		changes = append(changes, Change{Old: s})
	}
	moved := movedAmong(old, next, was)
	for _, s := range next.sections {
		if o := was[s]; o == nil || moved[o] || !o.SameOptions(s) || o.Anonymous != s.Anonymous {
			changes = append(changes, Change{Old: o, New: s, Moved: moved[o]})
		}
	}
	return changes
}

// pairUp maps each new section to its old self: by name, or for one that was
// anonymous by content, and failing that by id. It also returns those left over.
func pairUp(old, next *Package) (was map[*Section]*Section, left []*Section) {
	was = map[*Section]*Section{}
	for _, o := range old.sections {
		if s := next.Section(o.Name); !o.Anonymous && s != nil && s.Type == o.Type && was[s] == nil {
			was[s] = o
		} else {
			left = append(left, o)
		}
	}
	sameID := func(o, s *Section) bool { return o.Name == s.Name }
	for _, same := range []func(o, s *Section) bool{(*Section).SameOptions, sameID} {
		for _, s := range next.sections {
			if was[s] != nil {
				continue
			}
			matches := func(o *Section) bool { return o.Anonymous && o.Type == s.Type && same(o, s) }
			if i := slices.IndexFunc(left, matches); i >= 0 {
				was[s] = left[i]
				left = slices.Delete(left, i, i+1)
			}
		}
	}
	return was, left
}

// movedAmong blames one section for one move, not all those that it passed.
func movedAmong(old, next *Package, was map[*Section]*Section) map[*Section]bool {
	var now []*Section
	kept, moved := map[*Section]bool{}, map[*Section]bool{}
	for _, s := range next.sections {
		if o := was[s]; o != nil {
			now = append(now, o)
			kept[o] = true
		}
	}
	before := slices.DeleteFunc(slices.Clone(old.sections), func(o *Section) bool { return !kept[o] })
	for len(before) > 0 && len(now) > 0 {
		switch {
		case moved[before[0]]:
			before = before[1:]
		case moved[now[0]]:
			now = now[1:]
		case before[0] == now[0]:
			before, now = before[1:], now[1:]
		case len(before) > 1 && before[1] == now[0]:
			moved[before[0]] = true
		default:
			moved[now[0]] = true
		}
	}
	return moved
}
