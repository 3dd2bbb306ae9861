package fleet

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
)

// A Resource is what all layers together say of one thing. Hosts may share it.
type Resource struct {
	// ID is Type[name].
	ID, Name string
	kind     *kind
	// docs are those since the last that was absent, in ascending precedence.
	docs   []*document
	fields map[string]*setting
	// edges are sorted, without repeats.
	edges  []edge
	adopts string
	// canonical is what the manifest's digest takes of it.
	canonical string
}

// A setting is a field's value, and how it came about.
type setting struct {
	*leaf
	// history is what each layer said, the winner last.
	history []said
}

type said struct {
	*leaf
	layer *Layer
}

func (r *Resource) text(path string) string {
	if s := r.fields[path]; s != nil {
		return s.text
	}
	return ""
}

func (r *Resource) paths() []string { return slices.Sorted(maps.Keys(r.fields)) }

func under(path, holder string) bool { return strings.HasPrefix(path+".", holder+".") }

// merge takes a resource's documents in ascending precedence. It returns nil if the resource is absent.
func (repo *Repository) merge(docs []*document, faults *faults) *Resource {
	docs = slices.Clone(docs)
	for i, d := range docs {
		docs[i] = repo.withSource(d, faults)
		for _, earlier := range docs[:i] {
			if earlier.layer.Precedence == d.layer.Precedence {
				checkAgreement(earlier, docs[i], faults)
			}
		}
	}
	var r *Resource
	for i, d := range docs {
		if d.absent {
			r = nil
			continue
		} else if r == nil {
			r = &Resource{ID: d.id, Name: d.name, kind: d.kind, fields: map[string]*setting{}}
		}
		r.docs, r.edges, r.adopts = append(r.docs, docs[i]), append(r.edges, d.edges...), cmp.Or(d.adopts, r.adopts)
		for _, l := range d.leaves {
			r.set(l, d.layer)
		}
	}
	if r == nil {
		return nil
	}
	maps.DeleteFunc(r.fields, func(_ string, s *setting) bool { return s.form == null })
	byTarget := func(a, b edge) int {
		return cmp.Or(strings.Compare(a.relation, b.relation), strings.Compare(a.to, b.to))
	}
	slices.SortStableFunc(r.edges, byTarget)
	r.edges = slices.CompactFunc(r.edges, func(a, b edge) bool { return byTarget(a, b) == 0 })
	r.check(faults)
	r.canonical = r.spell()
	return r
}

func checkAgreement(a, b *document, faults *faults) {
	conflict := func(what string, first, second Position) {
		faults.add(second, "%s: layers %s (%s) and %s (%s) both have precedence %d, and disagree on %s", a.id, a.layer.Name, first, b.layer.Name, second, a.layer.Precedence, what)
	}
	if a.absent != b.absent {
		conflict("whether it is absent", a.at, b.at)
	}
	for _, x := range a.leaves {
		for _, y := range b.leaves {
			if x.path == y.path && !x.same(y) || x.path != y.path && (under(x.path, y.path) || under(y.path, x.path)) {
				conflict(min(x.path, y.path), x.at, y.at)
			}
		}
	}
}

func (r *Resource) set(l *leaf, layer *Layer) {
	next := &setting{leaf: l}
	was := r.fields[l.path]
	if was != nil {
		next.history = was.history
	}
	next.history = append(slices.Clip(next.history), said{l, layer})
	if l.form == edit {
		edited := *l
		edited.form, edited.items, edited.removed = list, []string{}, nil
		var lower []string
		if was != nil && was.form == scalar {
			lower = []string{was.text}
		} else if was != nil {
			lower = was.items
		}
		edited.items = append(edited.items, slices.DeleteFunc(slices.Clone(lower), func(item string) bool { return slices.Contains(l.removed, item) })...)
		for _, item := range l.items {
			if !slices.Contains(edited.items, item) {
				edited.items = append(edited.items, item)
			}
		}
		next.leaf = &edited
	}
	maps.DeleteFunc(r.fields, func(path string, _ *setting) bool { return under(path, l.path) })
	r.fields[l.path] = next
}

// maxContent fits a request once it is encoded.
const maxContent = 190 << 10

// withSource turns a source into the content that it names, so that either displaces the other.
func (repo *Repository) withSource(d *document, faults *faults) *document {
	source := d.leaf("source")
	if d.kind.name != "File" || source == nil || source.form != scalar {
		return d
	}
	name := path.Join(d.layer.Dir(), source.text)
	text, known := repo.sources.Load(name)
	switch {
	case d.leaf("content") != nil:
		faults.add(source.at, "%s has both content and source", d.id)
	case path.IsAbs(source.text) || !fs.ValidPath(name):
		faults.add(source.at, "%s: its source must be relative to the layer, and inside the repository", d.id)
	case !known:
		data, err := repo.tree.Read(name)
		if err != nil {
			faults.add(source.at, "%s: its source %s cannot be read: %v", d.id, name, err)
			break
		}
		text, _ = repo.sources.LoadOrStore(name, string(data))
	}
	own := *d
	content, _ := text.(string)
	own.leaves = append(slices.DeleteFunc(slices.Clone(d.leaves), func(l *leaf) bool { return l == source }), &leaf{path: "content", at: source.at, form: scalar, text: content})
	return &own
}

// check finds what only the merged resource shows.
func (r *Resource) check(faults *faults) {
	fail := func(format string, args ...any) {
		faults.add(r.docs[0].at, "%s "+format, append([]any{r.ID}, args...)...)
	}
	for name, f := range r.kind.fields {
		if s := r.fields[name]; f.required && (s == nil || s.form == scalar && s.text == "") {
			fail("needs %s", name)
		} else if s != nil && f.rules != nil && f.rules.Protos != nil && r.fields["proto"] != nil && !slices.Contains(f.rules.Protos, r.text("proto")) {
			faults.add(s.at, "%s: %s is not used by proto %s", r.ID, name, r.text("proto"))
		}
	}
	has := func(relation string) bool {
		return slices.ContainsFunc(r.edges, func(e edge) bool { return e.relation == relation })
	}
	switch k := r.kind; {
	case has("restartOn") && has("reloadOn"):
		fail("has both restartOn and reloadOn")
	case k.resource != nil && !k.resource.Singleton() && !resources.GivenID.Valid(r.Name):
		fail("names a uci section, so its name must be %s", resources.GivenID.Noun)
	case k.name == "UciSection" && (!uci.ValidName(r.sectionID()) || uci.LooksAnonymous(r.sectionID())):
		fail("names a uci section, so its name or its id must be letters, digits and _")
	case k.name == "UciSection" && r.text("package") != "" && r.text("type") != "" && (!uci.ValidPackage(r.text("package")) || !uci.ValidType(r.text("type"))):
		fail("has a package or a type that uci does not allow")
	case k.name == "Package" && !resources.PackageName.Valid(r.Name), k.name == "PackageFeed" && !resources.FeedName.Valid(r.Name):
		fail("does not have the name of a package or feed")
	case k.name == "File" && r.text("path") != "" && (!path.IsAbs(r.text("path")) || path.Clean(r.text("path")) != r.text("path")):
		fail("needs an absolute path, without . or ..")
	case k.name == "File" && len(r.text("content")) > maxContent:
		fail("is larger than %d KiB", maxContent>>10)
	case k.name == "CronJob" && r.text("schedule") != "" && r.text("command") != "":
		if _, err := resources.CronForm.Decode([]byte(`{"schedule":`+quote(r.text("schedule"))+`,"command":`+quote(r.text("command"))+"}"), false); err != nil {
			fail("is refused: %v", err)
		}
	}
}

func (r *Resource) sectionID() string { return cmp.Or(r.text("id"), r.Name) }

func (r *Resource) spell() string {
	var text strings.Builder
	text.WriteString(quote(r.ID) + r.adopts)
	for _, path := range r.paths() {
		text.WriteString("\n" + path + "=" + r.fields[path].canonical())
	}
	for _, e := range r.edges {
		text.WriteString("\n" + e.relation + ">" + quote(e.to))
	}
	return text.String() + "\n\n"
}
