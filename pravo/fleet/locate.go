package fleet

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/state"
)

// A spot is where a resource's section stands in its listing.
type spot struct {
	section
	index int
}

// locate finds the sections of a manifest's resources. One that has no section of its
// name takes over an anonymous one that says the same, so that nothing is added twice.
func locate(m *Manifest, o observation, records map[string]*state.Record) map[*Resource]spot {
	spots, listings, taken := map[*Resource]spot{}, map[string][]section{}, map[string]bool{}
	named := func(r *Resource, s section) bool { return string(s["id"]) == `"`+r.sectionID()+`"` }
	alike := func(r *Resource, s section) bool { return s.anonymous() && r.says(s) }
	// Its record has what it said before it was edited.
	recorded := func(r *Resource, s section) bool { return s.anonymous() && wasSaidBy(records[r.ID], r, s) }
	labelled := func(r *Resource, s section) bool {
		return s.anonymous() && r.fields["name"] != nil && s.member("name") == r.fields["name"].canonical()
	}
	for _, fits := range []func(*Resource, section) bool{named, recorded, alike, labelled} {
		for _, r := range m.Resources {
			if _, found := spots[r]; found || r.kind.name != "UciSection" && (r.kind.resource == nil || r.kind.resource.Singleton()) {
				continue
			}
			path := r.listing()
			if _, parsed := listings[path]; !parsed {
				listings[path] = o.sections(path)
			}
			for i, s := range listings[path] {
				if fits(r, s) && !taken[path+string(s["id"])] && (r.kind.resource != nil || s.text(".type") == r.text("type")) {
					spots[r], taken[path+string(s["id"])] = spot{s, i}, true
					break
				}
			}
		}
	}
	return spots
}

// says reports whether a section has exactly the resource's options, secrets aside.
func (r *Resource) says(s section) bool {
	same := func(path, member string) bool {
		f, have := r.fields[path], s.member(member)
		if f == nil || f.form == list && len(f.items) == 0 || f.form == scalar && f.text == "" {
			return have == "null"
		}
		return f.form == secret || f.masked || have == f.canonical() || have == f.text
	}
	if r.kind.resource == nil {
		var digests section
		_ = json.Unmarshal(s[".digests"], &digests) // it names every option
		for name := range digests {
			if !same("options."+name, name) && !isSecretOption(r.text("package"), s, name) {
				return false
			}
		}
		return !slices.ContainsFunc(r.paths(), func(path string) bool {
			name, isOption := strings.CutPrefix(path, "options.")
			return isOption && !same(path, name)
		})
	}
	for path, f := range r.kind.fields {
		if !f.secret && path != "on_destroy" && !same(path, path) {
			return false
		}
	}
	return true
}

// wasSaidBy reports whether an anonymous section is still as a record of it has it.
func wasSaidBy(record *state.Record, r *Resource, s section) bool {
	var was section
	if record == nil || r.kind.resource == nil || json.Unmarshal(record.Attributes, &was) != nil || !was.anonymous() {
		return false
	}
	for path, f := range r.kind.fields {
		if had := was.member(path); !f.secret && had != "null" && path != "on_destroy" && had != s.member(path) {
			return false
		}
	}
	return true
}

// sequence tells of the sections of one kind whether all exist, and whether those that do are in order.
func sequence(m *Manifest, kind string, spots map[*Resource]spot) (complete, inOrder bool) {
	var indexes []int
	for _, name := range m.Order[kind] {
		if s, found := spots[m.byID[kind+"["+name+"]"]]; found {
			indexes = append(indexes, s.index)
		}
	}
	return len(indexes) == len(m.Order[kind]), slices.IsSorted(indexes)
}
