package importer

import (
	"slices"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
)

// sequence returns the documents of a package's sections, in the router's order.
func (s *survey) sequence(pkg string) []*document {
	return slices.DeleteFunc(slices.Clone(s.documents), func(d *document) bool {
		return d.section == nil || d.section.pkg != pkg
	})
}

// orders returns the documents that an import needs to keep the order of a package.
func (s *survey) orders(pkg string) []*document {
	sequence := s.sequence(pkg)
	isNew := func(d *document) bool { return s.Manifest.ByID[d.id()] == nil }
	if len(sequence) < 2 || !s.exact && !slices.ContainsFunc(sequence, isNew) && isArranged(s.Manifest, pkg, sequence) {
		return nil
	}
	return ordersFor(s.Manifest, pkg, sequence)
}

// ordersFor returns the order of a package, and overrides those of its kinds that would go against it.
func ordersFor(m *resolve.Manifest, pkg string, sequence []*document) []*document {
	order := &document{kind: model.Kinds()["UciOrder"], name: pkg}
	if r := orderOf(m, pkg); r != nil {
		order.name = r.Name
	}
	order.leaves = []*model.Leaf{textLeaf("package", pkg), listLeaf("sections", idsOf(sequence))}
	all := []*document{order}
	for _, r := range m.OfClass(model.KindOrder) {
		names := namesOf(sequence, model.KindOf(r.Kind.Resource))
		if first := among(r.Items("ids"), names); !slices.Equal(first, names[:len(first)]) {
			all = append(all, &document{kind: r.Kind, name: r.Name, leaves: []*model.Leaf{listLeaf("ids", names)}})
		}
	}
	return all
}

// isArranged reports whether a manifest would leave the sections of a package in their sequence.
func isArranged(m *resolve.Manifest, pkg string, sequence []*document) bool {
	agree := func(a, b []string) bool { return slices.Equal(among(a, b), among(b, a)) }
	for kind, names := range m.Order {
		if !agree(names, namesOf(sequence, model.Kinds()[kind])) {
			return false
		}
	}
	order := orderOf(m, pkg)
	return order == nil || agree(order.Items("sections"), idsOf(sequence))
}

func orderOf(m *resolve.Manifest, pkg string) *resolve.Resource {
	for _, r := range m.OfClass(model.PackageOrder) {
		if r.Package() == pkg {
			return r
		}
	}
	return nil
}

func idsOf(sequence []*document) (ids []string) {
	for _, d := range sequence {
		ids = append(ids, d.id())
	}
	return ids
}

func namesOf(sequence []*document, kind *model.Kind) (names []string) {
	for _, d := range sequence {
		if d.kind == kind {
			names = append(names, d.name)
		}
	}
	return names
}

// among returns, once each, the items that others has too.
func among(items, others []string) (common []string) {
	wanted := make(map[string]bool, len(others))
	for _, item := range others {
		wanted[item] = true
	}
	for _, item := range items {
		if wanted[item] {
			common, wanted[item] = append(common, item), false
		}
	}
	return common
}
