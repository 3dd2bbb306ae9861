// Package resolve merges the layers that select a host into its manifest. It is pure, and knows no router.
package resolve

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/uapi/uapi/pravo/graph"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// A Resolver is safe for concurrent use.
type Resolver struct {
	*model.Repository
	// merged remembers the resources that are the same for all the hosts that have them, and sources their files.
	merged, sources sync.Map
}

// New returns the resolver of a repository.
func New(repository *model.Repository) *Resolver { return &Resolver{Repository: repository} }

// A Manifest is all that one host should have.
type Manifest struct {
	Host *model.Host
	// Resources are sorted by ID.
	Resources []*Resource
	// Order has the sequence of each kind whose order counts, by the names of its sections.
	Order map[string][]string
	// Exclusive is the union of the layers', sorted.
	Exclusive []string
	// Digest is the same for equal instructions, whatever host or files they come from.
	Digest string

	ByID map[string]*Resource
}

// Resolve returns the manifests of some hosts. With a fault anywhere in the repository, or in one of them, it is an *Error.
func (r *Resolver) Resolve(hosts ...*model.Host) ([]*Manifest, error) {
	all, found := make([]*Manifest, len(hosts)), slices.Clone(r.Faults)
	for i, h := range hosts {
		if all[i] = r.resolve(h, &found); len(found) > 100*model.MaxFaults {
			break
		}
	}
	return all, found.Err()
}

func (r *Resolver) resolve(h *model.Host, faults *model.Faults) *Manifest {
	docs := map[string][]*model.Document{}
	var exclusive []string
	for _, l := range r.Layers {
		if !l.Selects(h) {
			continue
		}
		exclusive = append(exclusive, l.Exclusive...)
		for _, d := range l.Resources {
			d = d.ForHost(h, faults)
			docs[d.ID] = append(docs[d.ID], d)
		}
	}
	m := &Manifest{Host: h, ByID: make(map[string]*Resource, len(docs))}
	slices.Sort(exclusive)
	m.Exclusive = slices.Compact(exclusive)
	for _, id := range slices.Sorted(maps.Keys(docs)) {
		if resource := r.mergeOnce(docs[id], faults); resource != nil {
			m.Resources, m.ByID[id] = append(m.Resources, resource), resource
		}
	}
	m.check(faults)
	m.arrange(faults)
	sum := sha256.New()
	for _, resource := range m.Resources {
		_, _ = io.WriteString(sum, resource.Canonical) // a hash takes all
	}
	for _, name := range slices.Sorted(maps.Keys(m.Order)) {
		fmt.Fprintln(sum, name, m.Order[name])
	}
	if m.Exclusive != nil {
		fmt.Fprintln(sum, "exclusive", m.Exclusive)
	}
	m.Digest = fmt.Sprintf("sha256:%x", sum.Sum(nil))
	return m
}

// mergeOnce shares the work, and the memory, between hosts that have the same documents.
func (r *Resolver) mergeOnce(docs []*model.Document, faults *model.Faults) *Resource {
	var key [4]*model.Document
	if len(docs) > len(key) || slices.ContainsFunc(docs, func(d *model.Document) bool { return d.Templated }) {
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
func (m *Manifest) Resource(id string) *Resource { return m.ByID[id] }

func (m *Manifest) graph() graph.Graph[*Resource] {
	return graph.Graph[*Resource]{Nodes: m.Resources, Deps: func(r *Resource) (deps []*Resource) {
		for _, e := range r.Edges {
			deps = append(deps, m.ByID[e.To])
		}
		return deps
	}}
}

func (m *Manifest) check(faults *model.Faults) {
	objects := make(map[string]*Resource, len(m.Resources))
	for _, r := range m.Resources {
		for _, e := range r.Edges {
			if m.ByID[e.To] == nil {
				faults.Add(e.At, "%s: %s names %s, which host %s does not have%s", r.ID, e.Relation, e.To, m.Host.Name, model.Suggest(e.To, slices.Collect(maps.Keys(m.ByID))))
			}
		}
		object := r.identity()
		if other := objects[object]; other != nil {
			faults.Add(r.Docs[0].At, "%s and %s (%s) are both %s; to merge them, give them one name", r.ID, other.ID, other.Docs[0].At, object)
		}
		objects[object] = r
	}
	if cycle := m.graph().Cycle(); cycle != nil {
		var members []string
		for _, r := range cycle {
			members = append(members, fmt.Sprintf("%s (%s)", r.ID, r.Edges[0].At))
		}
		faults.Add(cycle[0].Edges[0].At, "dependency cycle between %s", strings.Join(slices.Sorted(slices.Values(members)), ", "))
	}
}

// arrange puts first the sections that an order of their kind lists, and then those that one of their package
// does. The rest follow by the layer that first has them, a higher one first, since the first rule that matches
// wins; and then by name.
func (m *Manifest) arrange(faults *model.Faults) {
	m.Order = map[string][]string{}
	placed := map[*Resource]bool{}
	place := func(r *Resource) {
		if r != nil && r.Kind.Class == model.Section && r.Kind.Resource.Ordered && !placed[r] && !r.Absent() {
			placed[r] = true
			m.Order[r.Kind.Name] = append(m.Order[r.Kind.Name], r.Name)
		}
	}
	for _, order := range m.OfClass(model.KindOrder) {
		kind := model.KindOf(order.Kind.Resource).Name
		for _, name := range order.Items("ids") {
			r := m.ByID[kind+"["+name+"]"]
			if r == nil || placed[r] {
				faults.Add(order.Fields["ids"].At, "%s: host %s has no %s[%s], or it is listed twice",
					order.ID, m.Host.Name, kind, name)
			}
			place(r)
		}
	}
	for _, order := range m.OfClass(model.PackageOrder) {
		for _, id := range order.Items("sections") {
			place(m.ByID[id])
		}
	}
	rest := m.OfClass(model.Section)
	slices.SortStableFunc(rest, func(a, b *Resource) int {
		return cmp.Compare(b.Docs[0].Layer.Precedence, a.Docs[0].Layer.Precedence)
	})
	for _, r := range rest {
		place(r)
	}
}

// OfClass returns some of the resources, sorted by ID.
func (m *Manifest) OfClass(class model.Class) []*Resource {
	var found []*Resource
	for _, r := range m.Resources {
		if r.Kind.Class == class {
			found = append(found, r)
		}
	}
	return found
}
