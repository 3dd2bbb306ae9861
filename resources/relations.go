package resources

import (
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// This file compares a section with others: those that it names, its rivals, and those that depend on it.

func (d *draft) checkRelations() {
	d.relating = true
	defer func() { d.relating = false }()
	proto := protoOf(d.next)
	for i := range d.r.Fields {
		f := &d.r.Fields[i]
		if f.Refers != nil && f.takenBy(proto) {
			d.checkReference(f)
		}
		if f.Unique {
			d.checkUnique(f)
		}
	}
	if d.r.declared().Across != nil {
		d.r.declared().Across(d)
	}
}

func (d *draft) checkReference(f *Field) {
	if d.bad[f.Name] {
		return
	}
	for i, value := range d.r.read(f, d.next) {
		names := []string{value}
		if f.Refers.names != nil {
			names = f.Refers.names(d.next, value)
		}
		for _, name := range names {
			if len(d.findings) >= maxFaults {
				return
			}
			// An interface may leave WireGuard, and its peers wait for it to come back.
			if exists, admitted := d.router.resolve(f.Refers, name); !admitted && (!exists || !d.dependent) {
				d.find(f.pathOf(i), Conflict, "must name %s, and there is no %.100q", f.Refers.Noun, name)
			}
		}
	}
}

func (d *draft) checkUnique(f *Field) {
	value := first(d.r.read(f, d.next))
	if value == "" || d.bad[f.Name] {
		return
	}
	for _, other := range d.router.holding(d.r, f, value) {
		if !d.isOwn(other) {
			d.find(f.Name, Conflict, "is already used by %s", other.Name)
			return
		}
	}
}

func (d *draft) isOwn(s *uci.Section) bool { return d.old != nil && s.Name == d.old.Name }

// kind names the resource's sections as catalogue.Resource.Sees does.
func (r *Resource) kind() string { return r.Package + "." + r.Type }

// follows reports whether a change to a section of a kind can leave the reference without its target.
func (ref *Reference) follows(kind string) bool {
	pkg, typ, _ := strings.Cut(kind, ".")
	return ref != nil && ref.Package == pkg && (ref.Type == typ || ref.also != nil)
}

// dependents returns the faults of the resource's sections that a section of a kind has a say in.
func (r *Resource) dependents(kind string, router *router) Findings {
	var references []*Field
	for i := range r.Fields {
		if r.Fields[i].Refers.follows(kind) {
			references = append(references, &r.Fields[i])
		}
	}
	sees := r.declared().Sees.Has(kind)
	if references == nil && !sees {
		return nil
	}
	var all Findings
	positions := map[string]int{}
	for _, s := range r.Sections(router.load(r.Package)) {
		position := positions[s.Type]
		positions[s.Type]++
		d := r.asStored(router, s)
		d.relating = true
		d.dependent = true
		for _, f := range references {
			if f.takenBy(protoOf(s)) {
				d.checkReference(f)
			}
		}
		named := len(d.findings)
		if sees {
			r.declared().Across(d)
		}
		for i, f := range d.findings {
			f.Cause = &Cause{Kind: kind, Named: i < named}
			if s.Anonymous { // its id has shifted if the write removes a section
				f.Section = "@" + s.Type + "[" + strconv.Itoa(position) + "]"
			}
			all = append(all, f)
		}
	}
	return all
}

// breaks returns the faults that a write gives to other sections. A package that cannot be read has none.
func (d *draft) breaks(staged Staged) Findings {
	after := newRouter(d.router.config.with(d.r.Package, staged.Package), d.router.files)
	var broken Findings
	for _, dependent := range published {
		found := dependent.dependents(d.r.kind(), after)
		if found == nil {
			continue
		}
		had := dependent.dependents(d.r.kind(), newRouter(d.router.config, d.router.files)).count()
		for _, f := range found {
			own := dependent.Path == d.r.Path && staged.Section != nil && f.Section == staged.Section.Name
			// A new section takes no name away, even if it ends the time in which any name was admitted.
			if had[f.subject()] > 0 || own || d.old == nil && f.Cause.Named {
				had[f.subject()]--
				continue
			}
			f.Cause.Field = d.renamedField(dependent, f)
			broken = append(broken, f)
		}
	}
	return broken
}

// renamedField is the field of the write that takes away what a finding names, or "" if it is no one field.
func (d *draft) renamedField(dependent *Resource, broken Finding) string {
	if !broken.Cause.Named {
		return ""
	}
	ref := dependent.field(broken.member()).Refers
	at := slices.IndexFunc(d.r.Fields, func(f Field) bool {
		return d.changed[f.Name] && f.StoredAs() == ref.By
	})
	if at < 0 {
		return ""
	}
	return d.r.Fields[at].Name
}
