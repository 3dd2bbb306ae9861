package fleet

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Version is the documents' "datum".
const Version = "v1alpha1"

const hostLabel = "datum/host"

// A reader is one file's documents.
type reader struct {
	yamlFile
	kinds map[string]*kind
	// ours is set if a document has a datum.
	ours      bool
	hosts     []*Host
	layers    []*Layer
	resources []*document
}

// A document is what one layer says of one resource.
type document struct {
	id, name string
	kind     *kind
	layer    *Layer
	at       Position
	absent   bool
	// adopts is the fingerprint of an anonymous section, as import found it.
	adopts string
	// leaves are sorted by path.
	leaves []*leaf
	edges  []edge
	// templated is set if anything in it depends on the host.
	templated bool
}

// An edge has the relation requires, restartOn or reloadOn.
type edge struct {
	relation, to string
	at           Position
}

func (d *document) leaf(path string) *leaf {
	if i := slices.IndexFunc(d.leaves, func(l *leaf) bool { return l.path == path }); i >= 0 {
		return d.leaves[i]
	}
	return nil
}

func (r *Repository) readFile(name string, aliased int) *reader {
	f := &reader{yamlFile: yamlFile{file: name, aliased: aliased}, kinds: r.kinds}
	data, err := r.tree.Read(name)
	if err != nil {
		f.faults.add(Position{name, 1}, "%v", err)
	}
	for _, n := range f.documents(data) {
		f.read(n)
	}
	return f
}

// isDocument tells ours, even with a misspelt key, from other YAML such as bindings.
func isDocument(n *yaml.Node) bool {
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if slices.Contains([]string{"datum", "type", "desired"}, n.Content[i].Value) {
			return true
		}
	}
	return n.Kind == yaml.SequenceNode && slices.ContainsFunc(n.Content, isDocument)
}

func (f *reader) read(n *yaml.Node) {
	if !isDocument(n) {
		return
	}
	head := map[string]string{}
	for key, value := range f.entries(n, "a document, with --- before the next,") {
		if slices.Contains([]string{"datum", "type", "name"}, key.Value) {
			head[key.Value] = f.text(value, key.Value)
		}
	}
	f.ours = f.ours || head["datum"] != ""
	switch typ, name := head["type"], head["name"]; {
	case head["datum"] != Version || typ == "" || name == "":
		f.fail(n, "a document needs datum: %s, a type and a name", Version)
	case typ == "Host":
		f.readHost(n, name)
	case typ == "Layer":
		f.readLayer(n, name)
	case f.kinds[typ] == nil:
		f.fail(f.valueOf(n, "type"), "there is no type %s%s", typ, suggest(typ, append(slices.Collect(maps.Keys(f.kinds)), "Host", "Layer")))
	default:
		f.readResource(n, f.kinds[typ], name)
	}
}

func (f *reader) valueOf(n *yaml.Node, name string) *yaml.Node {
	for key, value := range f.entries(n, "") {
		if key.Value == name {
			return value
		}
	}
	return n
}

func (f *reader) readHost(n *yaml.Node, name string) {
	h := &Host{Name: name, Labels: map[string]string{hostLabel: name}, At: f.at(n)}
	if !HostName.MatchString(name) {
		f.fail(n, "a host's name has up to 63 letters, digits, ., _ and -")
	}
	for key, value := range f.entries(f.members(n, "a Host", "datum", "type", "name", "labels")["labels"], "labels") {
		if h.Labels[key.Value] = f.text(value, "label "+key.Value); strings.HasPrefix(key.Value, "datum/") {
			f.fail(key, "labels that begin with datum/ are set by pravo")
		}
	}
	f.hosts = append(f.hosts, h)
}

var (
	resourceName = regexp.MustCompile(`^[^\[\]\x00-\x1f]{1,200}$`)
	resourceID   = regexp.MustCompile(`^[A-Za-z0-9]+\[[^\[\]]+\]$`)
)

func (f *reader) readResource(n *yaml.Node, k *kind, name string) {
	known := []string{"datum", "type", "name", "desired", "absent", "requires", "adopts"}
	if k.name == "Service" {
		known = append(known, "restartOn", "reloadOn")
	}
	members := f.members(n, "a "+k.name, known...)
	d := &document{id: k.name + "[" + name + "]", name: name, kind: k, at: f.at(n), absent: f.flag(members["absent"], "absent")}
	d.adopts = f.text(members["adopts"], "adopts")
	if d.templated = strings.Contains(name, "{{"); !resourceName.MatchString(name) {
		f.fail(n, "a name has up to 200 characters, and no [ or ]")
	}
	for key, value := range f.entries(members["desired"], "desired") {
		d.leaves = f.flatten(d.leaves, key.Value, key, value)
	}
	slices.SortFunc(d.leaves, func(a, b *leaf) int { return strings.Compare(a.path, b.path) })
	for _, l := range d.leaves {
		if d.templated = d.templated || l.templated; !l.templated {
			k.check(l, &f.faults)
		} else if k.fields[l.path] == nil && !k.isOption(l.path) {
			k.check(l, &f.faults) // it says that there is no such field
		}
	}
	for _, relation := range []string{"requires", "restartOn", "reloadOn"} {
		for _, to := range f.texts(members[relation], relation) {
			if d.edges = append(d.edges, edge{relation, to, f.at(members[relation])}); !resourceID.MatchString(to) {
				f.fail(members[relation], `%s lists resources as "Type[name]", in quotes if the list is in brackets`, relation)
			}
			d.templated = d.templated || strings.Contains(to, "{{")
		}
	}
	if d.absent && len(d.leaves)+len(d.edges) > 0 {
		f.fail(n, "%s is absent, and so can have nothing else", d.id)
	}
	f.resources = append(f.resources, d)
}
