package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/resources"
)

// A section is one of the router's, on its way to a document.
type section struct {
	*uci.Section
	pkg  string
	read *transact.Section
	// resource is the catalogue's for its type, or nil.
	resource *resources.Resource
	// isFirst is true of the first of its type in the package.
	isFirst bool
	// declared is what the manifest has for it, or nil.
	declared *resolve.Resource
	// id is its name, or the one that it gets at its first change.
	id string
	// refusal is why the catalogue would not take it as new.
	refusal string
}

func (at *section) place() plan.Place { return plan.Place{Package: at.pkg, Section: at.Name} }

func (s *survey) describeSections() {
	all := map[string][]*section{}
	for _, pkg := range s.packages() {
		all[pkg] = s.sectionsOf(pkg)
	}
	judge(all, filesOf(s.Manifest))
	for _, pkg := range s.packages() {
		s.name(pkg, all[pkg])
		for _, at := range all[pkg] {
			if r, claimed := s.declared[at.place()]; claimed && r == nil {
				s.warn("%s.%s is left out, as another fleet manages it", pkg, at.Name)
				continue
			}
			d := s.describeSection(at)
			s.documents = append(s.documents, d)
			for _, l := range d.leaves {
				o, _ := at.Option(d.optionAt(l.Path))
				if l.Form == model.Secret && o.List && !plan.IsListOption(pkg, at.Type, o.Name) {
					s.warn("%s: %s is a list of secrets, and a spare gets it as one option", d.id(), l.Path)
				}
			}
		}
	}
}

func (s *survey) sectionsOf(pkg string) (all []*section) {
	read, seen := s.Router.Packages[pkg].Sections, map[string]bool{}
	for i := range read {
		at := &section{Section: plan.SectionOf(read[i]), pkg: pkg, read: &read[i], isFirst: !seen[read[i].Type]}
		at.resource, at.declared = resources.Raw(pkg).Resource(at.Type), s.declared[at.place()]
		seen[at.Type] = true
		all = append(all, at)
	}
	return all
}

// name gives each section its id: its own name, that of its resource, or one that is made up from its label.
func (s *survey) name(pkg string, all []*section) {
	taken := namespace{}
	for _, at := range all {
		if !at.Anonymous {
			at.id, taken[at.Name] = at.Name, true
		}
	}
	for _, r := range s.Manifest.Resources {
		if r.Kind.IsSection() && r.Package() == pkg && !r.Singleton() && taken[r.SectionID()] {
			s.displaced[r] = true
		}
	}
	for _, at := range all {
		if at.Anonymous && s.displaced[at.declared] {
			at.declared = nil
		} else if at.Anonymous && at.declared != nil {
			at.id = at.declared.SectionID()
		}
	}
	for _, r := range s.Manifest.Resources {
		if r.Kind.IsSection() && r.Package() == pkg && (r.Absent() || isNeeded(s.Manifest, r)) {
			taken[r.SectionID()] = true
		}
	}
	for _, at := range all {
		taken[at.id] = true
	}

	// Of two with one label, the one whose resource comes first in the catalogue has the plain name.
	for _, r := range resources.OfPackage(pkg) {
		for _, at := range all {
			if at.id == "" && at.resource == r && !r.Singleton() {
				stored := r.Stored(at.Section)
				at.id = taken.makeUp(cmp.Or(stored.Get("name"), stored.Get("description"), r.Type))
			}
		}
	}
	for _, at := range all {
		if at.id == "" {
			at.id = taken.makeUp(cmp.Or(at.public().Get("name"), at.public().Get("description"), at.Type))
		}
	}
}

// describeSection prefers the type of document that the manifest has for a section, and then the catalogue's.
func (s *survey) describeSection(at *section) *document {
	if at.Anonymous && !at.read.Anonymous {
		s.warn("%s.%s has a name of the form that uci gives to anonymous sections, and is imported as one",
			at.pkg, at.Name)
	}
	switch {
	case at.resource == nil, at.declared != nil && at.declared.Kind.Class == model.RawSection:
		return at.raw()
	case at.resource.Singleton() && !at.isFirst && at.declared == nil:
		return at.raw()
	}
	d := at.typed()
	why := s.loss(at, d)
	// A layer's own document stays in force if it can, so that the layer's changes reach the host.
	if at.declared == nil || s.exact {
		why = cmp.Or(at.refusal, why)
	}
	if why == "" {
		return d
	}
	if at.declared != nil {
		s.displaced[at.declared], at.declared = true, nil
	}
	raw := at.raw()
	raw.warning = raw.id() + " is not written as " + d.kind.Name + ": " + why
	return raw
}

func (at *section) typed() *document {
	d := &document{kind: model.KindOf(at.resource), name: at.id, section: at}
	if at.declared != nil {
		d.name = at.declared.Name
	} else if at.resource.Singleton() {
		d.name = "main"
	}
	if at.Anonymous {
		d.adopts = plan.Fingerprint(at.pkg, at.resource, at.Section)
	} else if at.resource.Singleton() {
		d.leaves = append(d.leaves, textLeaf("id", at.Name))
	}
	d.leaves = append(d.leaves, at.leaves(d.kind)...)
	return d
}

func (at *section) raw() *document {
	d := &document{kind: model.Kinds()["UciSection"], name: at.pkg + "." + at.id, section: at}
	if at.declared != nil {
		d.name = at.declared.Name
	}
	if at.Anonymous {
		d.adopts = plan.Fingerprint(at.pkg, nil, at.Section)
	}
	d.leaves = []*model.Leaf{textLeaf("package", at.pkg), textLeaf("type", at.Type), textLeaf("id", at.id)}
	d.leaves = append(d.leaves, at.leaves(d.kind)...)
	return d
}

// leaves returns the section's options as a kind's document has them.
func (at *section) leaves(k *model.Kind) (all []*model.Leaf) {
	options := at.Options
	if k.Class == model.Section {
		all, options = at.fields(k), k.Resource.Extra(at.Section)
	}
	for _, o := range options {
		switch path := k.OptionHolder() + "." + o.Name; {
		case at.isSecret(o):
			all = append(all, at.secretLeaf(path, o.Name))
		case o.List:
			all = append(all, listLeaf(path, o.Values))
		default:
			all = append(all, textLeaf(path, o.Values[0]))
		}
	}
	return all
}

func (at *section) fields(k *model.Kind) (all []*model.Leaf) {
	stored := k.Resource.Stored(at.Section)
	// An option that can be a number or its name is written as it is spelled.
	for i := range k.Resource.Fields {
		if f := &k.Resource.Fields[i]; stored[f.Name] != nil && stored[f.NameOf()] != nil {
			if _, isNumber := model.ParseInt(at.Get(f.StoredAs())); isNumber {
				delete(stored, f.Name)
			} else {
				delete(stored, f.NameOf())
			}
		}
	}
	for i := range k.Resource.Fields {
		f := &k.Resource.Fields[i]
		if value := stored[f.Name]; len(value) > 0 && k.Fields[f.Name].TakesSecret {
			all = append(all, at.secretLeaf(f.Name, f.StoredAs()))
		} else if len(value) > 0 {
			all = append(all, fieldLeaf(f, value))
		}
	}
	return all
}

// isSecret is for an option that a document names directly. The model judges those by their name alone.
func (at *section) isSecret(o uci.Option) bool {
	return plan.IsSecret(at.pkg, at.Type, o) || resources.Raw("").IsSecret("", o.Name, "")
}

func (at *section) secretLeaf(path, option string) *model.Leaf {
	name := plan.ImportedPrefix + strings.Join([]string{at.pkg, at.id, option}, ".")
	return &model.Leaf{Path: path, Form: model.Secret, Text: name}
}

// public returns the section without the options that are secrets in a UciSection.
func (at *section) public() *uci.Section {
	return &uci.Section{Type: at.Type, Options: slices.DeleteFunc(slices.Clone(at.Options), at.isSecret)}
}
