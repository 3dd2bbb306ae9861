package resolve

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/resources"
)

// A Resource is what all layers together say of one thing. Hosts may share it.
type Resource struct {
	// ID is Type[name].
	ID, Name string
	Kind     *model.Kind
	// docs are those since the last that was absent, in ascending precedence.
	Docs   []*model.Document
	Fields map[string]*Setting
	// edges are sorted, without repeats.
	Edges  []model.Edge
	Adopts string
	// Object is the key of its entry in a ledger, or "" for an order.
	Object string
	// Canonical is what the manifest's digest takes of it.
	Canonical string
}

// A setting is a field's value, and how it came about.
type Setting struct {
	*model.Leaf
	// history is what each layer said, the winner last.
	History []Said
}

type Said struct {
	*model.Leaf
	Layer *model.Layer
}

func (r *Resource) Text(path string) string {
	if s := r.Fields[path]; s != nil {
		return s.Text
	}
	return ""
}

// Items returns those of a list, or nil.
func (r *Resource) Items(path string) []string {
	if s := r.Fields[path]; s != nil {
		return s.Items
	}
	return nil
}

// Related returns the resources that it has edges to, by one relation.
func (r *Resource) Related(relation string) (ids []string) {
	for _, e := range r.Edges {
		if e.Relation == relation {
			ids = append(ids, e.To)
		}
	}
	return ids
}

// LayerOf returns the name of the layer that has the last word on a field, or on the resource if it lacks that.
func (r *Resource) LayerOf(path string) string {
	if s := r.Fields[path]; s != nil {
		return s.History[len(s.History)-1].Layer.Name
	}
	return r.Docs[len(r.Docs)-1].Layer.Name
}

func (r *Resource) Paths() []string { return slices.Sorted(maps.Keys(r.Fields)) }

func under(path, holder string) bool { return strings.HasPrefix(path+".", holder+".") }

// merge takes a resource's documents in ascending precedence. It returns nil if the resource is absent.
func (repo *Resolver) merge(docs []*model.Document, faults *model.Faults) *Resource {
	docs = slices.Clone(docs)
	for i, d := range docs {
		docs[i] = repo.withSource(d, faults)
		for _, earlier := range docs[:i] {
			if earlier.Layer.Precedence == d.Layer.Precedence {
				checkAgreement(earlier, docs[i], faults)
			}
		}
	}
	var r *Resource
	for i, d := range docs {
		if d.Absent {
			r = nil
			continue
		} else if r == nil {
			r = &Resource{ID: d.ID, Name: d.Name, Kind: d.Kind, Fields: map[string]*Setting{}}
		}
		r.Docs, r.Edges, r.Adopts = append(r.Docs, docs[i]), append(r.Edges, d.Edges...), cmp.Or(d.Adopts, r.Adopts)
		for _, l := range d.Leaves {
			r.set(l, d.Layer)
		}
	}
	if r == nil {
		return nil
	}
	maps.DeleteFunc(r.Fields, func(_ string, s *Setting) bool { return s.Form == model.Null })
	byTarget := func(a, b model.Edge) int {
		return cmp.Or(strings.Compare(a.Relation, b.Relation), strings.Compare(a.To, b.To))
	}
	slices.SortStableFunc(r.Edges, byTarget)
	r.Edges = slices.CompactFunc(r.Edges, func(a, b model.Edge) bool { return byTarget(a, b) == 0 })
	r.check(faults)
	r.Canonical, r.Object = r.spell(), r.object()
	return r
}

func checkAgreement(a, b *model.Document, faults *model.Faults) {
	conflict := func(what string, first, second model.Position) {
		faults.Add(second, "%s: layers %s (%s) and %s (%s) both have precedence %d, and disagree on %s", a.ID, a.Layer.Name, first, b.Layer.Name, second, a.Layer.Precedence, what)
	}
	if a.Absent != b.Absent {
		conflict("whether it is absent", a.At, b.At)
	}
	for _, x := range a.Leaves {
		for _, y := range b.Leaves {
			if x.Path == y.Path && !x.Same(y) || x.Path != y.Path && (under(x.Path, y.Path) || under(y.Path, x.Path)) {
				conflict(min(x.Path, y.Path), x.At, y.At)
			}
		}
	}
}

func (r *Resource) set(l *model.Leaf, layer *model.Layer) {
	next := &Setting{Leaf: l}
	was := r.Fields[l.Path]
	if was != nil {
		next.History = was.History
	}
	next.History = append(slices.Clip(next.History), Said{l, layer})
	if l.Form == model.Edit {
		edited := *l
		edited.Form, edited.Items, edited.Removed = model.List, []string{}, nil
		var lower []string
		if was != nil && was.Form == model.Scalar {
			lower = []string{was.Text}
		} else if was != nil {
			lower = was.Items
		}
		edited.Items = append(edited.Items, slices.DeleteFunc(slices.Clone(lower), func(item string) bool { return slices.Contains(l.Removed, item) })...)
		for _, item := range l.Items {
			if !slices.Contains(edited.Items, item) {
				edited.Items = append(edited.Items, item)
			}
		}
		next.Leaf = &edited
	}
	maps.DeleteFunc(r.Fields, func(path string, _ *Setting) bool { return under(path, l.Path) })
	r.Fields[l.Path] = next
}

// maxContent fits a request once it is encoded.
const maxContent = 190 << 10

// withSource turns a source into the content that it names, so that either displaces the other.
func (repo *Resolver) withSource(d *model.Document, faults *model.Faults) *model.Document {
	source := d.Leaf("source")
	if d.Kind.Name != "File" || source == nil || source.Form != model.Scalar {
		return d
	}
	name := path.Join(d.Layer.Dir(), source.Text)
	text, known := repo.sources.Load(name)
	switch {
	case d.Leaf("content") != nil:
		faults.Add(source.At, "%s has both content and source", d.ID)
	case path.IsAbs(source.Text) || !fs.ValidPath(name):
		faults.Add(source.At, "%s: its source must be relative to the layer, and inside the repository", d.ID)
	case !known:
		data, err := repo.Tree.Read(name)
		if err != nil {
			faults.Add(source.At, "%s: its source %s cannot be read: %v", d.ID, name, err)
			break
		}
		text, _ = repo.sources.LoadOrStore(name, string(data))
	}
	own := *d
	content, _ := text.(string)
	own.Leaves = append(slices.DeleteFunc(slices.Clone(d.Leaves), func(l *model.Leaf) bool { return l == source }), &model.Leaf{Path: "content", At: source.At, Form: model.Scalar, Text: content})
	return &own
}

// check finds what only the merged resource shows.
func (r *Resource) check(faults *model.Faults) {
	fail := func(format string, args ...any) {
		faults.Add(r.Docs[0].At, "%s "+format, append([]any{r.ID}, args...)...)
	}
	for name, f := range r.Kind.Fields {
		if s := r.Fields[name]; f.Required && !(r.Absent() && r.Kind.Class == model.Section) && (s == nil || s.Form == model.Scalar && s.Text == "") {
			fail("needs %s", name)
		} else if s != nil && f.Rules.Protos != nil && r.Fields["proto"] != nil && !slices.Contains(f.Rules.Protos, r.Text("proto")) {
			faults.Add(s.At, "%s: %s is not used by proto %s", r.ID, name, r.Text("proto"))
		}
	}
	has := func(relation string) bool {
		return slices.ContainsFunc(r.Edges, func(e model.Edge) bool { return e.Relation == relation })
	}
	switch k := r.Kind; {
	case has("restartOn") && has("reloadOn"):
		fail("has both restartOn and reloadOn")
	case k.Class == model.Section && !r.Singleton() && !resources.GivenID.Valid(r.Name):
		fail("names a uci section, so its name must be %s", resources.GivenID.Noun)
	case r.Singleton() && r.Text("id") != "" && (!uci.ValidName(r.Text("id")) || uci.LooksAnonymous(r.Text("id"))):
		fail("needs an id of letters, digits and _")
	case k.Name == "UciSection" && (!uci.ValidName(r.SectionID()) || uci.LooksAnonymous(r.SectionID())):
		fail("names a uci section, so its name or its id must be letters, digits and _")
	case k.Name == "UciSection" && r.Text("package") != "" && r.Text("type") != "" && (!uci.ValidPackage(r.Text("package")) || !uci.ValidType(r.Text("type"))):
		fail("has a package or a type that uci does not allow")
	case k.Name == "Package" && !resources.PackageName.Valid(r.Name), k.Name == "PackageFeed" && !resources.FeedName.Valid(r.Name):
		fail("does not have the name of a package or feed")
	case k.Name == "File" && r.Text("path") != "" && (!path.IsAbs(r.Text("path")) || path.Clean(r.Text("path")) != r.Text("path")):
		fail("needs an absolute path, without . or ..")
	case k.Name == "File" && len(r.Text("content")) > maxContent:
		fail("is larger than %d KiB", maxContent>>10)
	case k.Name == "CronJob" && r.Text("schedule") != "" && r.Text("command") != "":
		if _, err := resources.CronForm.Decode([]byte(`{"schedule":`+model.Quote(r.Text("schedule"))+`,"command":`+model.Quote(r.Text("command"))+"}"), false); err != nil {
			fail("is refused: %v", err)
		}
	}
}

func (r *Resource) spell() string {
	var text strings.Builder
	text.WriteString(model.Quote(r.ID) + r.Adopts)
	for _, path := range r.Paths() {
		text.WriteString("\n" + path + "=" + r.Fields[path].Canonical())
	}
	for _, e := range r.Edges {
		text.WriteString("\n" + e.Relation + ">" + model.Quote(e.To))
	}
	return text.String() + "\n\n"
}
