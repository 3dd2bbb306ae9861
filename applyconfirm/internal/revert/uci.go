// Package revert takes one change out of a file that may have been edited since. It is pure.
package revert

import (
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
)

// Package returns now without the edits that made after of before. If later edits touched the
// same things, it names those instead, as "SECTION" or "SECTION.OPTION".
func Package(before, after, now *uci.Package) (next *uci.Package, conflicts []string, err error) {
	if now.Text() == after.Text() {
		return before, nil, nil
	}
	changes, later := uci.Diff(before, after), uci.Diff(after, now)
	r := &reversal{
		text:      now,
		order:     slices.Clone(now.Sections()),
		current:   pairs(after, now, later),
		misplaced: map[*uci.Section]bool{},
	}
	for _, c := range later {
		if c.Old == nil {
			r.newcomers = append(r.newcomers, c.New)
		}
	}
	for _, c := range changes {
		switch {
		case c.Old == nil:
			r.takeOut(c.New)
		case c.New != nil:
			r.restoreOptions(c)
		}
		if c.Moved && movedIn(later, c.New) {
			r.conflicts = append(r.conflicts, c.New.Name)
		}
		r.misplaced[c.Old] = c.Moved || c.New == nil
	}
	r.restoreOrder(before, pairs(before, after, changes))
	return r.text, r.conflicts, r.err
}

func movedIn(changes []uci.Change, s *uci.Section) bool {
	for _, c := range changes {
		if c.Old == s {
			return c.Moved
		}
	}
	return false
}

// pairs maps each section of old to itself in next, or to nil.
func pairs(old, next *uci.Package, changes []uci.Change) map[*uci.Section]*uci.Section {
	became, changed := map[*uci.Section]*uci.Section{}, map[*uci.Section]bool{}
	for _, c := range changes {
		changed[c.Old], changed[c.New] = true, true
		if c.Old != nil {
			became[c.Old] = c.New
		}
	}
	// The others have kept their order.
	rest := slices.DeleteFunc(slices.Clone(next.Sections()), func(s *uci.Section) bool { return changed[s] })
	for _, s := range old.Sections() {
		if !changed[s] {
			became[s], rest = rest[0], rest[1:]
		}
	}
	return became
}

// A reversal edits the current package.
type reversal struct {
	text *uci.Package
	// order says which section stands at each place of text, since an edit makes all its sections anew.
	order []*uci.Section
	// current maps the sections of after to those in order.
	current map[*uci.Section]*uci.Section
	// misplaced holds the sections of before that the change moved or removed.
	misplaced map[*uci.Section]bool
	// newcomers are the sections that were added later.
	newcomers []*uci.Section

	conflicts []string
	err       error
}

func (r *reversal) edited(next *uci.Package, err error) bool {
	if err != nil {
		r.err = err
		return false
	}
	r.text = next
	return true
}

// at returns a section of order as text has it.
func (r *reversal) at(s *uci.Section) *uci.Section {
	return r.text.Sections()[slices.Index(r.order, s)]
}

func (r *reversal) takeOut(added *uci.Section) {
	now := r.current[added]
	if now == nil {
		r.conflicts = append(r.conflicts, added.Name)
		return
	}
	for _, option := range (uci.Change{Old: added, New: now}).Options() {
		r.conflicts = append(r.conflicts, now.Name+"."+option)
	}
	if i := slices.Index(r.order, now); r.edited(r.text.Remove(r.at(now))) {
		r.order = slices.Delete(r.order, i, i+1)
	}
}

func (r *reversal) restoreOptions(c uci.Change) {
	now := r.current[c.New]
	if now == nil {
		if !c.Old.SameOptions(c.New) {
			r.conflicts = append(r.conflicts, c.New.Name)
		}
		return
	}
	next := r.at(now).Clone()
	editedLater := uci.Change{Old: c.New, New: now}.Options()
	differing := uci.Change{Old: c.Old, New: now}.Options()
	if len(differing) > 0 && r.mayBeAnother(c.New, editedLater) {
		r.conflicts = append(r.conflicts, now.Name)
		return
	}
	for _, name := range c.Options() {
		was, _ := c.Old.Option(name)
		switch {
		case slices.Contains(editedLater, name) && slices.Contains(differing, name):
			r.conflicts = append(r.conflicts, now.Name+"."+name)
		case was.List:
			next.SetList(name, was.Values)
		default:
			next.Set(name, c.Old.Get(name))
		}
	}
	if c.Old.Anonymous && !c.New.Anonymous {
		next.Anonymous = true
	}
	r.edited(r.text.Update(r.at(now), next))
}

// mayBeAnother reports whether what look like later edits of an anonymous section may be another section
// that has taken its place, and so its id.
func (r *reversal) mayBeAnother(s *uci.Section, editedLater []string) bool {
	switch {
	case !s.Anonymous:
		return false
	case s.Get("name") != "":
		return slices.Contains(editedLater, "name")
	default:
		return len(editedLater) > 1 && len(r.text.OfType(s.Type)) > 1
	}
}

// restoreOrder puts each section that was moved or removed behind the one that it followed.
func (r *reversal) restoreOrder(before *uci.Package, became map[*uci.Section]*uci.Section) {
	var previous *uci.Section
	for _, old := range before.Sections() {
		now := r.current[became[old]]
		if became[old] == nil {
			now = r.bringBack(old)
		}
		if now == nil {
			continue
		}
		if r.misplaced[old] {
			r.moveBehind(now, previous)
		}
		previous = now
	}
}

// bringBack returns nil if someone has done that already, or has taken the name.
func (r *reversal) bringBack(removed *uci.Section) *uci.Section {
	if s := r.successorOf(removed); s != nil {
		if s.Type != removed.Type || !s.SameOptions(removed) {
			r.conflicts = append(r.conflicts, s.Name)
		}
		return nil
	}
	if !r.edited(r.text.Add(removed)) {
		return nil
	}
	r.order = append(r.order, removed)
	return removed
}

// successorOf returns the section that stands for a removed one by now, or nil. An anonymous one is
// known by its options, or by the one called name. Each newcomer stands for one at most.
func (r *reversal) successorOf(removed *uci.Section) *uci.Section {
	if !removed.Anonymous {
		return r.text.Section(removed.Name)
	}
	name := removed.Get("name")
	for i, s := range r.newcomers {
		if s.Type == removed.Type && (s.SameOptions(removed) || name != "" && s.Get("name") == name) {
			r.newcomers = slices.Delete(r.newcomers, i, i+1)
			return s
		}
	}
	return nil
}

// moveBehind moves a section to the front if previous is nil.
func (r *reversal) moveBehind(s, previous *uci.Section) {
	from, to := slices.Index(r.order, s), slices.Index(r.order, previous)+1
	if from == to {
		return
	}
	var follower *uci.Section
	if to < len(r.order) {
		follower = r.text.Sections()[to]
	}
	if r.edited(r.text.Move(r.at(s), follower)) {
		r.order = slices.Delete(r.order, from, from+1)
		behind := slices.Index(r.order, previous) + 1
		r.order = append(r.order, nil)
		copy(r.order[behind+1:], r.order[behind:])
		r.order[behind] = s
	}
}
