package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/resources"
)

// CheckRivals finds the sections of a manifest that cannot stand together on any router, such as two leases with
// one address. A fault that a section has by itself may be mended by what a router holds, and is left to a dry run.
func (planner *Planner) CheckRivals(m *resolve.Manifest, faults *model.Faults) {
	sections := map[string][]*uci.Section{}
	declares := map[string]*resolve.Resource{}
	for _, r := range m.OfClass(model.Section) {
		if !r.Absent() && !r.Singleton() && planner.canHaveRival(r) {
			sections[r.Package()] = append(sections[r.Package()], planner.freshNamed(r, r.Name))
			declares[r.Kind.Resource.Path+"/"+r.Name] = r
		}
	}
	for _, f := range judgeNew(sections) {
		r := declares[f.Resource+"/"+f.Section]
		if r == nil || !planner.isRivalry(r, f) {
			continue
		}
		at := r.Docs[0].At
		if s := r.Fields[memberOf(f.Field)]; s != nil {
			at = s.At
		}
		faults.Add(at, "%s: %s %s", r.ID, f.Field, f.Message)
	}
}

func (planner *Planner) freshNamed(r *resolve.Resource, name string) *uci.Section {
	s := planner.Fresh(r).Clone()
	s.Name = name
	return s
}

// canHaveRival is true of a section that could not stand beside a copy of itself. Most can, and so need not be
// judged again for each host.
func (planner *Planner) canHaveRival(r *resolve.Resource) bool {
	if known, ok := planner.rivalries.Load(r); ok {
		return known.(bool)
	}
	// If one row can, judging them all together is cheaper than trying each.
	rows := r.Docs[0].ForEach
	if _, can := planner.rivalries.Load(rows); can {
		return true
	}
	twins := []*uci.Section{planner.freshNamed(r, "twin_of_"+r.Name), planner.freshNamed(r, r.Name)}
	can := slices.ContainsFunc(judgeNew(map[string][]*uci.Section{r.Package(): twins}), func(f resources.Finding) bool {
		return f.Section == r.Name && planner.isRivalry(r, f)
	})
	planner.rivalries.Store(r, can)
	if can && rows != nil {
		planner.rivalries.Store(rows, can)
	}
	return can
}

// isRivalry reports whether a fault of a resource's section is due to another section of the manifest.
func (planner *Planner) isRivalry(r *resolve.Resource, f resources.Finding) bool {
	// The router may have what the manifest does not name.
	if field := r.Kind.Fields[memberOf(f.Field)]; !f.Relational || field != nil && field.Rules.Refers != nil {
		return false
	}
	alone := judgeNew(map[string][]*uci.Section{r.Package(): {planner.freshNamed(r, r.Name)}})
	return !slices.ContainsFunc(alone, func(other resources.Finding) bool { return other.FieldError == f.FieldError })
}

func memberOf(field string) string {
	member, _, _ := strings.Cut(field, "[")
	return member
}

// judgeNew returns the faults of sections on a router that has no others.
func judgeNew(sections map[string][]*uci.Section) resources.Findings {
	packages := map[string]*uci.Package{}
	var written []resources.Written
	for _, pkg := range sortedKeys(sections) {
		changes := make([]uci.Change, len(sections[pkg]))
		for i, s := range sections[pkg] {
			changes[i].New = s
		}
		p, err := new(uci.Package).Rebuild(changes)
		if err != nil {
			continue // the router says why
		}
		packages[pkg] = p
		for _, s := range p.Sections() {
			written = append(written, resources.Written{Package: pkg, New: s})
		}
	}
	empty := new(uci.Package)
	before := func(string) (*uci.Package, error) { return empty, nil }
	after := func(pkg string) (*uci.Package, error) { return cmp.Or(packages[pkg], empty), nil }
	found, _ := resources.Judge(written, before, after, nil) // neither fails
	return found
}
