package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// merge takes a resource's documents in ascending precedence. It returns nil if the resource is absent.
func (r *Resolver) merge(docs []*model.Document, faults *model.Faults) *Resource {
	docs = slices.Clone(docs)
	for i, d := range docs {
		docs[i] = r.withSource(d, faults)
		checkAgreementWith(docs[:i], docs[i], faults)
	}
	docs = sinceAbsent(docs)
	if len(docs) == 0 {
		return nil
	}
	resource := combine(docs)
	resource.check(faults)
	resource.Canonical = resource.spell()
	resource.Object = resource.object()
	return resource
}

// sinceAbsent leaves out the last document that drops the resource, and all below it.
func sinceAbsent(docs []*model.Document) []*model.Document {
	for i, d := range slices.Backward(docs) {
		if d.Absent {
			return docs[i+1:]
		}
	}
	return docs
}

func combine(docs []*model.Document) *Resource {
	first := docs[0]
	r := &Resource{ID: first.ID, Name: first.Name, Kind: first.Kind, Docs: docs, Fields: map[string]*Setting{}}
	for _, d := range docs {
		r.Edges = append(r.Edges, d.Edges...)
		r.Adopts = cmp.Or(d.Adopts, r.Adopts)
		for _, l := range d.Leaves {
			r.set(l, d.Layer)
		}
	}
	r.dropUnset()
	slices.SortStableFunc(r.Edges, byTarget)
	r.Edges = slices.CompactFunc(r.Edges, func(a, b model.Edge) bool { return byTarget(a, b) == 0 })
	return r
}

func (r *Resource) dropUnset() {
	maps.DeleteFunc(r.Fields, func(_ string, s *Setting) bool { return s.Form == model.Null })
}

func byTarget(a, b model.Edge) int {
	return cmp.Or(strings.Compare(a.Relation, b.Relation), strings.Compare(a.To, b.To))
}

// inside reports whether a path is that of a member of a map.
func inside(path, holder string) bool {
	rest, ok := strings.CutPrefix(path, holder)
	return ok && strings.HasPrefix(rest, ".")
}

func checkAgreementWith(earlier []*model.Document, d *model.Document, faults *model.Faults) {
	for _, other := range earlier {
		if other.Layer.Precedence == d.Layer.Precedence {
			checkAgreement(other, d, faults)
		}
	}
}

// checkAgreement is for two documents of equal precedence.
func checkAgreement(a, b *model.Document, faults *model.Faults) {
	conflict := func(what string, first, second model.Position) {
		faults.Add(second, "%s: layers %s (%s) and %s (%s) both have precedence %d, and disagree on %s",
			a.ID, a.Layer.Name, first, b.Layer.Name, second, a.Layer.Precedence, what)
	}
	if a.Absent != b.Absent {
		conflict("whether it is absent", a.At, b.At)
	}
	for _, x := range a.Leaves {
		for _, y := range b.Leaves {
			if x.Path == y.Path && !x.Same(y) || inside(x.Path, y.Path) || inside(y.Path, x.Path) {
				conflict(min(x.Path, y.Path), x.At, y.At)
			}
		}
	}
}

func (r *Resource) set(l *model.Leaf, layer *model.Layer) {
	next := &Setting{Leaf: l}
	was := r.Fields[l.Path]
	if was != nil {
		next.History = slices.Clip(was.History)
	}
	next.History = append(next.History, Said{l, layer})
	switch l.Form {
	case model.Edit:
		next.Leaf = edited(was, l)
	case model.Null:
		// Only a null can stand where a lower layer has a map.
		maps.DeleteFunc(r.Fields, func(path string, _ *Setting) bool { return inside(path, l.Path) })
	default:
	}
	r.Fields[l.Path] = next
}

// edited returns the list that an edit makes of a lower layer's value, which may be nil.
func edited(was *Setting, edit *model.Leaf) *model.Leaf {
	items := []string{}
	switch {
	case was == nil:
	case was.Form == model.Scalar:
		items = append(items, was.Text)
	default:
		items = append(items, was.Items...)
	}
	items = slices.DeleteFunc(items, func(item string) bool { return slices.Contains(edit.Removed, item) })
	for _, item := range edit.Items {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	list := *edit
	list.Form, list.Items, list.Removed = model.List, items, nil
	return &list
}

// withSource turns a source into the content that it names, so that either displaces the other.
func (r *Resolver) withSource(d *model.Document, faults *model.Faults) *model.Document {
	source := d.Source()
	if source == nil {
		return d
	}
	if d.Leaf("content") != nil {
		faults.Add(source.At, "%s has both content and source", d.ID)
	}
	content, err := r.readSource(d.Layer, source.Text)
	if err != nil {
		faults.Add(source.At, "%s: %v", d.ID, err)
	}
	own := *d
	own.Leaves = slices.DeleteFunc(slices.Clone(d.Leaves), func(l *model.Leaf) bool { return l == source })
	own.Leaves = append(own.Leaves, &model.Leaf{
		Path: "content", At: source.At, Form: model.Scalar, Text: content, Placeholders: source.Placeholders,
	})
	return &own
}

var errOutside = errors.New("its source must be relative to the layer, and inside the repository")

func (r *Resolver) readSource(layer *model.Layer, source string) (string, error) {
	name, ok := inLayer(layer, source)
	if !ok {
		return "", errOutside
	}
	if text, known := r.sources.Load(name); known {
		return text.(string), nil
	}
	data, err := r.Tree.Read(name)
	if err != nil {
		return "", fmt.Errorf("its source %s cannot be read: %w", name, err)
	}
	text, _ := r.sources.LoadOrStore(name, string(data))
	return text.(string), nil
}
