package fleet

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An Entity is one document in its one spelling: sorted keys, typed values, and no comments, anchors or defaults.
type Entity struct {
	Type, Name string
	// Layer is the one that it is, or belongs to; nil for a host.
	Layer *Layer
	Text  []byte
}

// Entities returns every document.
func (r *Repository) Entities() (all []Entity, err error) {
	add := func(typ, name string, l *Layer, body mapping) {
		doc := body.node()
		doc.Content = append([]*yaml.Node{exact("datum"), exact(Version), exact("type"), exact(typ), exact("name"), exact(name)}, doc.Content...)
		text, failed := Format(doc)
		all, err = append(all, Entity{typ, name, l, text}), cmp.Or(err, failed)
	}
	for _, h := range r.Hosts {
		labels := mappingOf(h.Labels, exact)
		delete(labels, hostLabel)
		add("Host", h.Name, nil, mapping{"labels": labels.optional()})
	}
	for _, l := range r.Layers {
		add("Layer", l.Name, l, l.body())
		for _, d := range l.resources {
			add(d.kind.name, d.name, l, d.body())
		}
	}
	return all, err
}

// A mapping leaves out its nil members.
type mapping map[string]*yaml.Node

func mappingOf[T any](values map[string]T, node func(T) *yaml.Node) mapping {
	m := mapping{}
	for key, value := range values {
		m[key] = node(value)
	}
	return m
}

func (m mapping) node() *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if m[key] != nil {
			n.Content = append(n.Content, exact(key), m[key])
		}
	}
	return n
}

func (m mapping) optional() *yaml.Node {
	if n := m.node(); n.Content != nil {
		return n
	}
	return nil
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z_/][\w./-]*$`)
	blockText = regexp.MustCompile(`^[!-~][ -~\t\n]*\n$`)
)

// exact chooses the style itself, so that the spelling is ours to keep.
func exact(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: yaml.DoubleQuotedStyle}
	if plainText.MatchString(text) {
		n.Style = 0
	} else if blockText.MatchString(text) && !strings.HasSuffix(text, "\n\n") {
		n.Style = yaml.LiteralStyle
	}
	return n
}

func exactList(items []string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range items {
		n.Content = append(n.Content, exact(item))
	}
	return n
}

func exactSet(items []string) *yaml.Node {
	return exactList(slices.Compact(slices.Sorted(slices.Values(items))))
}

func optionalSet(items []string) *yaml.Node {
	if len(items) == 0 {
		return nil
	}
	return exactSet(items)
}

func (l *Layer) body() mapping {
	body := mapping{"match": mapping{
		"labels": mappingOf(l.labels, exact).optional(), "oneOf": mappingOf(l.oneOf, exactSet).optional(), "noneOf": mappingOf(l.noneOf, exactSet).optional(),
		"has": optionalSet(l.has), "missing": optionalSet(l.missing),
	}.optional()}
	if l.Precedence != 0 {
		body["precedence"] = plain(strconv.Itoa(l.Precedence))
	}
	return body
}

func (d *document) body() mapping {
	desired, holders, edges := mapping{}, map[string]mapping{}, map[string][]string{}
	for _, l := range d.leaves {
		holder, key, nested := strings.Cut(l.path, ".")
		if !nested {
			desired[l.path] = l.node()
			continue
		} else if holders[holder] == nil {
			holders[holder] = mapping{}
		}
		holders[holder][key] = l.node()
	}
	maps.Copy(desired, mappingOf(holders, mapping.node))
	for _, e := range d.edges {
		edges[e.relation] = append(edges[e.relation], e.to)
	}
	body := mappingOf(edges, exactSet)
	if d.adopts != "" {
		body["adopts"] = exact(d.adopts)
	}
	if body["desired"] = desired.optional(); d.absent {
		body["absent"] = plain("true")
	}
	return body
}

func (l *leaf) node() *yaml.Node {
	switch l.form {
	case scalar:
		return exact(l.text)
	case list:
		return exactList(l.items)
	case edit:
		return mapping{"append": exactList(l.items), "remove": optionalSet(l.removed)}.node()
	case secret:
		return mapping{"secret": exact(l.text)}.node()
	default:
		return plain(l.canonical())
	}
}

// Sources returns the files that a File takes its content from. A placeholder stands only for the hosts that there are.
func (r *Repository) Sources() []string {
	named := map[string]bool{}
	for _, l := range r.Layers {
		for _, d := range l.resources {
			source := d.leaf("source")
			if d.kind.name != "File" || source == nil {
				continue
			}
			named[path.Join(l.Dir(), source.text)] = true
			for _, h := range r.Hosts {
				if source.templated && l.selects(h) {
					named[path.Join(l.Dir(), h.substitute(source.text, source.at, new(faults)))] = true
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(r.tree.Names), func(name string) bool { return r.documents[name] || !named[name] })
}

// HasDocuments is true of a file that documents were read from.
func (r *Repository) HasDocuments(name string) bool { return r.documents[name] }

// CheckNoSecrets returns an *Error for the secrets that are written out.
func (r *Repository) CheckNoSecrets() error {
	var found faults
	for _, l := range r.Layers {
		for _, d := range l.resources {
			for _, value := range d.leaves {
				if f := d.kind.fields[value.path]; value.masked || f != nil && f.private && value.templated && value.form != secret {
					found.add(value.at, "%s: %s is a secret, and may not be written out here; put it in the host's binding, and write {secret: NAME}", d.id, value.path)
				}
			}
		}
	}
	return found.err()
}
