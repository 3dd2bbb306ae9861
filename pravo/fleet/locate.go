package fleet

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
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
	imported := func(r *Resource, s section) bool {
		return r.adopts != "" && s.anonymous() && r.kind.fingerprint(r.text("package"), s) == r.adopts
	}
	labelled := func(r *Resource, s section) bool {
		return s.anonymous() && r.fields["name"] != nil && s.member("name") == r.fields["name"].canonical()
	}
	for _, fits := range []func(*Resource, section) bool{named, recorded, imported, alike, labelled} {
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
		for _, name := range s.options() {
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
		unsaid := r.kind.isLater(path, s) && r.fields[path] == nil
		if !f.secret && path != "on_destroy" && !unsaid && !same(path, path) {
			return false
		}
	}
	return true
}

// fingerprint sums up what a section says, secrets aside. It lets a document find its section once it no longer says the same.
func (k *kind) fingerprint(pkg string, s section) string {
	var paths []string
	if k.resource == nil {
		paths = slices.DeleteFunc(s.options(), func(name string) bool { return isSecretOption(pkg, s, name) })
	} else {
		paths = slices.DeleteFunc(slices.Sorted(maps.Keys(k.fields)), func(path string) bool {
			// Without the later fields, an import's fingerprint still holds after an upgrade.
			return k.fields[path].secret || k.isLater(path, s) || s.member(path) == "null"
		})
	}
	sum := sha256.New()
	for _, path := range paths {
		fmt.Fprintln(sum, path, s.member(path))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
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

// overtaken warns of the sections that stand before a declared order, and that no document manages.
func overtaken(m *Manifest, o observation, spots map[*Resource]spot) (warnings []string) {
	for _, order := range m.Resources {
		kind := order.kind.orders()
		if kind == "" || len(m.Order[kind]) == 0 {
			continue
		}
		first := m.byID[kind+"["+m.Order[kind][0]+"]"]
		ahead := len(o.sections(first.listing()))
		if s, found := spots[first]; found {
			ahead = s.index
		}
		limit := ahead
		for r, s := range spots {
			if r.kind.name == kind && s.index < limit {
				ahead--
			}
		}
		if ahead > 0 {
			warnings = append(warnings, fmt.Sprintf("%d sections that no document manages stand before %s; to get ahead of them, import them", ahead, first.ID))
		}
	}
	return warnings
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
