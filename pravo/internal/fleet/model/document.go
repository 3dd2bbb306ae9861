package model

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Version is the documents' "datum".
const Version = "v1alpha1"

const HostLabel = "datum/host"

// A reader is one file's documents.
type reader struct {
	yamlFile
	// ours is set if a document has a datum.
	ours      bool
	hosts     []*Host
	layers    []*Layer
	fleets    []fleetDocument
	resources []*Document
}

// A fleetDocument names the fleet, so that it can share routers with another.
type fleetDocument struct {
	name string
	at   Position
}

// A document is what one layer says of one resource.
type Document struct {
	ID, Name string
	Kind     *Kind
	Layer    *Layer
	At       Position
	Absent   bool
	// adopts is the fingerprint of an anonymous section, as import found it.
	Adopts string
	// leaves are sorted by path.
	Leaves []*Leaf
	Edges  []Edge
	// templated is set if anything in it depends on the host.
	Templated bool
}

// An edge has the relation requires, restartOn or reloadOn.
type Edge struct {
	Relation, To string
	At           Position
}

func (d *Document) Leaf(path string) *Leaf {
	if i := slices.IndexFunc(d.Leaves, func(l *Leaf) bool { return l.Path == path }); i >= 0 {
		return d.Leaves[i]
	}
	return nil
}

func (r *Repository) readFile(name string, aliased int) *reader {
	f := &reader{yamlFile: yamlFile{file: name, aliased: aliased}}
	data, err := r.Tree.Read(name)
	if err != nil {
		f.faults.Add(Position{name, 1}, "%v", err)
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
	case typ == "Fleet":
		f.readFleet(n, name)
	case Kinds()[typ] == nil:
		f.fail(f.valueOf(n, "type"), "there is no type %s%s", typ, Suggest(typ, append(slices.Collect(maps.Keys(Kinds())), "Host", "Layer", "Fleet")))
	default:
		f.readResource(n, Kinds()[typ], name)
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

func (f *reader) readFleet(n *yaml.Node, name string) {
	f.members(n, "a Fleet", "datum", "type", "name")
	if !HostName.MatchString(name) {
		f.fail(n, "a fleet's name has up to 63 letters, digits, ., _ and -")
	}
	f.fleets = append(f.fleets, fleetDocument{name, f.at(n)})
}

func (f *reader) readHost(n *yaml.Node, name string) {
	h := &Host{Name: name, Labels: map[string]string{HostLabel: name}, At: f.at(n)}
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

func (f *reader) readResource(n *yaml.Node, k *Kind, name string) {
	known := []string{"datum", "type", "name", "desired", "absent", "requires", "adopts"}
	if k.Name == "Service" {
		known = append(known, "restartOn", "reloadOn")
	}
	members := f.members(n, "a "+k.Name, known...)
	d := &Document{ID: k.Name + "[" + name + "]", Name: name, Kind: k, At: f.at(n), Absent: f.flag(members["absent"], "absent")}
	d.Adopts = f.text(members["adopts"], "adopts")
	if d.Templated = strings.Contains(name, "{{"); !resourceName.MatchString(name) {
		f.fail(n, "a name has up to 200 characters, and no [ or ]")
	}
	for key, value := range f.entries(members["desired"], "desired") {
		d.Leaves = f.flatten(d.Leaves, key.Value, key, value)
	}
	slices.SortFunc(d.Leaves, func(a, b *Leaf) int { return strings.Compare(a.Path, b.Path) })
	for _, l := range d.Leaves {
		if d.Templated = d.Templated || l.Templated; !l.Templated {
			k.check(l, &f.faults)
		} else if k.Fields[l.Path] == nil && k.Option(l.Path) == "" {
			k.check(l, &f.faults) // it says that there is no such field
		}
	}
	for _, relation := range []string{"requires", "restartOn", "reloadOn"} {
		for _, to := range f.texts(members[relation], relation) {
			if d.Edges = append(d.Edges, Edge{relation, to, f.at(members[relation])}); !resourceID.MatchString(to) {
				f.fail(members[relation], `%s lists resources as "Type[name]", in quotes if the list is in brackets`, relation)
			}
			d.Templated = d.Templated || strings.Contains(to, "{{")
		}
	}
	if d.Absent && len(d.Leaves)+len(d.Edges) > 0 {
		f.fail(n, "%s is absent, and so can have nothing else", d.ID)
	}
	f.resources = append(f.resources, d)
}
