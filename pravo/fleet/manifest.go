package fleet

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/graph"
)

// A Manifest is all that one host should have.
type Manifest struct {
	Host *Host
	// Resources are sorted by ID.
	Resources []*Resource
	// Order has the sequence of each kind whose order counts, by the names of its sections.
	Order map[string][]string
	// Digest is the same for equal instructions, whatever host or files they come from.
	Digest string

	byID map[string]*Resource
}

// Resolve returns the manifests of some hosts. With a fault anywhere in the repository, or in one of them, it is an *Error.
func (r *Repository) Resolve(hosts ...*Host) ([]*Manifest, error) {
	all, found := make([]*Manifest, len(hosts)), slices.Clone(r.faults)
	for i, h := range hosts {
		if all[i] = r.resolve(h, &found); len(found) > 100*maxFaults {
			break
		}
	}
	return all, found.err()
}

func (r *Repository) resolve(h *Host, faults *faults) *Manifest {
	docs := map[string][]*document{}
	for _, l := range r.Layers {
		if !l.selects(h) {
			continue
		}
		for _, d := range l.resources {
			d = d.forHost(h, faults)
			docs[d.id] = append(docs[d.id], d)
		}
	}
	m := &Manifest{Host: h, byID: make(map[string]*Resource, len(docs))}
	for _, id := range slices.Sorted(maps.Keys(docs)) {
		if resource := r.mergeOnce(docs[id], faults); resource != nil {
			m.Resources, m.byID[id] = append(m.Resources, resource), resource
		}
	}
	m.check(faults)
	m.arrange(faults)
	sum := sha256.New()
	for _, resource := range m.Resources {
		_, _ = io.WriteString(sum, resource.canonical) // a hash takes all
	}
	for _, name := range slices.Sorted(maps.Keys(m.Order)) {
		fmt.Fprintln(sum, name, m.Order[name])
	}
	m.Digest = fmt.Sprintf("sha256:%x", sum.Sum(nil))
	return m
}

// mergeOnce shares the work, and the memory, between hosts that have the same documents.
func (r *Repository) mergeOnce(docs []*document, faults *faults) *Resource {
	var key [4]*document
	if len(docs) > len(key) || slices.ContainsFunc(docs, func(d *document) bool { return d.templated }) {
		return r.merge(docs, faults)
	}
	copy(key[:], docs)
	if known, ok := r.merged.Load(key); ok {
		return known.(*Resource)
	}
	before := len(*faults)
	resource := r.merge(docs, faults)
	if len(*faults) == before {
		r.merged.Store(key, resource)
	}
	return resource
}

// Resource returns nil if the manifest has none with the ID.
func (m *Manifest) Resource(id string) *Resource { return m.byID[id] }

func (m *Manifest) graph() graph.Graph[*Resource] {
	return graph.Graph[*Resource]{Nodes: m.Resources, Deps: func(r *Resource) (deps []*Resource) {
		for _, e := range r.edges {
			deps = append(deps, m.byID[e.to])
		}
		return deps
	}}
}

func (m *Manifest) check(faults *faults) {
	objects := make(map[string]*Resource, len(m.Resources))
	for _, r := range m.Resources {
		for _, e := range r.edges {
			if m.byID[e.to] == nil {
				faults.add(e.at, "%s: %s names %s, which host %s does not have%s", r.ID, e.relation, e.to, m.Host.Name, suggest(e.to, slices.Collect(maps.Keys(m.byID))))
			}
		}
		object := r.object()
		if other := objects[object]; other != nil {
			faults.add(r.docs[0].at, "%s and %s (%s) are both %s; to merge them, give them one name", r.ID, other.ID, other.docs[0].at, object)
		}
		objects[object] = r
	}
	if cycle := m.graph().Cycle(); cycle != nil {
		var members []string
		for _, r := range cycle {
			members = append(members, fmt.Sprintf("%s (%s)", r.ID, r.edges[0].at))
		}
		faults.add(cycle[0].edges[0].at, "dependency cycle between %s", strings.Join(slices.Sorted(slices.Values(members)), ", "))
	}
}

// arrange puts the declared sections first. The rest follow by the layer that first has them, a higher one
// first, since the first rule that matches wins; and then by name.
func (m *Manifest) arrange(faults *faults) {
	m.Order = map[string][]string{}
	var rest []*Resource
	for _, r := range m.Resources {
		if r.kind.resource != nil && r.kind.resource.Ordered {
			rest = append(rest, r)
		}
		ordered, ids := r.kind.orders(), r.fields["ids"]
		if ordered == "" || ids == nil {
			continue
		}
		for _, name := range ids.items {
			if m.byID[ordered+"["+name+"]"] == nil || slices.Contains(m.Order[ordered], name) {
				faults.add(ids.at, "%s: host %s has no %s[%s], or it is listed twice", r.ID, m.Host.Name, ordered, name)
			}
			m.Order[ordered] = append(m.Order[ordered], name)
		}
	}
	slices.SortStableFunc(rest, func(a, b *Resource) int { return cmp.Compare(b.docs[0].layer.Precedence, a.docs[0].layer.Precedence) })
	declared := maps.Clone(m.Order)
	for _, r := range rest {
		if !slices.Contains(declared[r.kind.name], r.Name) {
			m.Order[r.kind.name] = append(m.Order[r.kind.name], r.Name)
		}
	}
}
