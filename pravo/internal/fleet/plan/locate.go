package plan

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/resources"
)

// A slot is one section of a package: as it was read, or one that the plan makes.
type slot struct {
	// old and read are unset for a new one.
	old  *uci.Section
	read *transact.Section
	// id is what edits call it.
	id string
	// claimed means that a resource or an entry stands for it. resource is that resource, if one does.
	claimed  bool
	resource *resolve.Resource
	deleted  bool
	// placed means that a new one has got its place in an order, and moved that it is not where it would be without.
	placed, moved bool
}

// A sheet is one uci package under a plan.
type sheet struct {
	*planning
	pkg   string
	slots []*slot
	named map[string]*slot
	// resources are in the order that is wanted, so that equal sections are matched in their order.
	resources []*resolve.Resource
	found     map[*resolve.Resource]*slot
	// indexes has the anonymous sections by each way of knowing them.
	indexes map[string]map[string][]*slot

	deletes, edits []transact.SectionEdit
}

func (p *planning) sheetOf(pkg string, declared []*resolve.Resource) *sheet {
	s := &sheet{
		planning: p, pkg: pkg, resources: declared,
		named: map[string]*slot{}, found: map[*resolve.Resource]*slot{}, indexes: map[string]map[string][]*slot{},
	}
	if read := p.Router.Packages[pkg]; read != nil {
		for i := range read.Sections {
			at := &slot{old: SectionOf(read.Sections[i]), read: &read.Sections[i], id: read.Sections[i].ID}
			s.slots = append(s.slots, at)
			if !at.old.Anonymous {
				s.named[at.id] = at
			}
		}
	}
	return s
}

// typeOf is the type of a resource's section. That of a resource may end in "*".
func typeOf(r *resolve.Resource) string {
	if r.Kind.Class == model.Section {
		return r.Kind.Resource.Type
	}
	return r.Text("type")
}

func hasType(s *uci.Section, typ string) bool {
	prefix, variable := strings.CutSuffix(typ, "*")
	return s.Type == typ || variable && strings.HasPrefix(s.Type, prefix)
}

// locate finds the section of each resource, by the surest sign first. One that has no section of its name
// takes over an anonymous one that is recognisably the same, so that nothing is added twice.
func (s *sheet) locate() {
	for _, object := range sortedKeys(s.Foreign) {
		if at := s.ofEntry(object, s.Foreign[object].Entry); at != nil {
			at.claimed = true
		}
	}
	for _, sign := range []func(*resolve.Resource) *slot{
		s.byName, s.first, s.asRecorded, s.sameMeaning, s.asImported, s.sameOlderFields, s.sameLabel, s.closest,
	} {
		for _, r := range s.resources {
			if s.found[r] != nil {
				continue
			}
			if at := sign(r); at != nil {
				s.found[r], at.claimed, at.resource = at, true, r
			}
		}
	}
}

func (s *sheet) byName(r *resolve.Resource) *slot { return s.withName(r.SectionID(), typeOf(r)) }

func (s *sheet) withName(name, typ string) *slot {
	if at := s.named[name]; at != nil && !at.claimed && hasType(at.old, typ) {
		return at
	}
	return nil
}

func (s *sheet) first(r *resolve.Resource) *slot {
	if !r.Singleton() {
		return nil
	}
	for _, at := range s.slots {
		if !at.claimed && at.old != nil && hasType(at.old, typeOf(r)) && !s.isMisnamedFor(r, at) {
			return at
		}
	}
	return nil
}

// isMisnamedFor is true of a section that an exclusive layer replaces, although a singleton could stand for it:
// that was imported without a name, or another resource needs this one.
func (s *sheet) isMisnamedFor(r *resolve.Resource, at *slot) bool {
	if at.old.Anonymous || r.Absent() || !s.isExclusiveType(at.old.Type) {
		return false
	}
	needsName := func(other *resolve.Resource) bool { return other.SectionID() == at.id && !other.Absent() }
	return r.Adopts != "" && r.SectionID() == "" || slices.ContainsFunc(s.resources, needsName)
}

func (s *sheet) firstOf(typ string) *slot {
	for _, at := range s.slots {
		if !at.claimed && at.old != nil && hasType(at.old, typ) {
			return at
		}
	}
	return nil
}

// ofEntry returns the section of an entry, unless that is of another package, gone or claimed.
func (s *sheet) ofEntry(object string, e Entry) *slot {
	pkg, typ, name, isSection := splitSection(object)
	switch {
	case !isSection || pkg != s.pkg:
		return nil
	case name == resolve.TheOne:
		return s.firstOf(typ)
	case !e.Anonymous:
		return s.withName(name, typ)
	}
	public := slices.DeleteFunc(slices.Clone(e.Set), func(option string) bool { _, marked := e.Secrets[option]; return marked })
	return s.anonymous(typ, "print "+strings.Join(public, " "), func() string { return e.Print },
		func(section *uci.Section) string { return printOf(s.pkg, section, public) })
}

// anonymous returns the first unclaimed anonymous section of a type that has the wanted key. way names keyOf.
func (s *sheet) anonymous(typ, way string, wanted func() string, keyOf func(*uci.Section) string) *slot {
	index, built := s.indexes[typ+" "+way]
	if !built {
		index = map[string][]*slot{}
		for _, at := range s.slots {
			if at.old != nil && at.old.Anonymous && !at.claimed && hasType(at.old, typ) {
				key := keyOf(at.old)
				index[key] = append(index[key], at)
			}
		}
		s.indexes[typ+" "+way] = index
	}
	if len(index) == 0 {
		return nil
	}
	for _, at := range index[wanted()] {
		if !at.claimed {
			return at
		}
	}
	return nil
}

func (s *sheet) asRecorded(r *resolve.Resource) *slot {
	if e := s.Input.Entries[r.Object]; e.Anonymous {
		return s.ofEntry(r.Object, e)
	}
	return nil
}

// resourceOf is nil for a section that is taken as it is.
func resourceOf(r *resolve.Resource) *resources.Resource {
	if r.Kind.Class == model.Section {
		return r.Kind.Resource
	}
	return nil
}

func (s *sheet) sameMeaning(r *resolve.Resource) *slot {
	if r.Absent() && len(s.declarationOf(r).set) == 0 {
		return nil
	}
	keyOf := func(section *uci.Section) string { return Meaning(s.pkg, resourceOf(r), section) }
	return s.anonymous(typeOf(r), "meaning "+r.Kind.Name, func() string { return s.declarationOf(r).meaning }, keyOf)
}

func (s *sheet) asImported(r *resolve.Resource) *slot {
	if r.Adopts == "" {
		return nil
	}
	keyOf := func(section *uci.Section) string { return Fingerprint(s.pkg, resourceOf(r), section) }
	return s.anonymous(typeOf(r), "fingerprint "+r.Kind.Name, func() string { return r.Adopts }, keyOf)
}

// sameOlderFields is for a document that may have been written without knowing what else its section says.
func (s *sheet) sameOlderFields(r *resolve.Resource) *slot {
	d := s.declarationOf(r)
	if r.Kind.Class != model.Section || d.meaning != d.olderMeaning || r.Absent() {
		return nil
	}
	keyOf := func(section *uci.Section) string { return olderMeaning(s.pkg, r.Kind.Resource, section) }
	return s.anonymous(typeOf(r), "older fields", func() string { return d.olderMeaning }, keyOf)
}

func (s *sheet) sameLabel(r *resolve.Resource) *slot {
	label := s.declarationOf(r).fresh.Get("name")
	if label == "" {
		return nil
	}
	keyOf := func(section *uci.Section) string { return section.Get("name") }
	return s.anonymous(typeOf(r), "label", func() string { return label }, keyOf)
}

// closest is for an anonymous section of the fleet's that was edited by hand. It is the one that was not there
// at first, and that still has most of the document's options.
func (s *sheet) closest(r *resolve.Resource) (best *slot) {
	if !s.Input.Entries[r.Object].Anonymous || r.Absent() {
		return nil
	}
	fresh := s.declarationOf(r).fresh
	fewest := len(fresh.Options)/2 + 1
	for _, at := range s.slots {
		if at.claimed || !at.old.Anonymous || !hasType(at.old, typeOf(r)) || s.wasFound(s.pkg, strayPrint(at.old)) {
			continue
		}
		if differing := len((uci.Change{Old: at.old, New: fresh}).Options()); differing <= fewest {
			best, fewest = at, differing-1
		}
	}
	return best
}

// A Place names a section as it was read.
type Place struct{ Package, Section string }

// Locate returns the resource that a plan would take each section for. That of another fleet's section is nil.
func (planner *Planner) Locate(in Input) map[Place]*resolve.Resource {
	p := &planning{Input: in, Planner: planner}
	declared := map[string][]*resolve.Resource{}
	for _, r := range inWantedOrder(in.Manifest) {
		declared[r.Package()] = append(declared[r.Package()], r)
	}
	found := map[Place]*resolve.Resource{}
	for pkg := range in.Router.Packages {
		s := p.sheetOf(pkg, declared[pkg])
		s.locate()
		for _, at := range s.slots {
			if at.claimed {
				found[Place{pkg, at.id}] = at.resource
			}
		}
	}
	return found
}
