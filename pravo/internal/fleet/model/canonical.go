package model

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/uapi/uapi/resources"
)

// An Entity is one document in its one spelling: sorted keys, typed values, and no comments, anchors or defaults.
type Entity struct {
	Type, Name string
	// Layer is the one that it is, or belongs to; nil for a host, and for the Fleet document.
	Layer *Layer
	Text  []byte
}

// Entities returns every document. Servers store and compare this spelling, so it must not change.
func (r *Repository) Entities() (all []Entity, err error) {
	add := func(typ, name string, l *Layer, body mapping) {
		doc := body.node()
		head := []*yaml.Node{exact("datum"), exact(Version), exact("type"), exact(typ), exact("name"), exact(name)}
		doc.Content = append(head, doc.Content...)
		text, failed := Format(doc)
		err = cmp.Or(err, failed)
		all = append(all, Entity{typ, name, l, text})
	}
	if r.Name != "" {
		add("Fleet", r.Name, nil, mapping{})
	}
	for _, h := range r.Hosts {
		labels := mappingOf(h.Labels, exact)
		delete(labels, HostLabel)
		add("Host", h.Name, nil, mapping{"labels": labels.optional(), "vars": nested(h.Vars, VarPrefix).optional()})
	}
	for _, l := range r.Layers {
		add("Layer", l.Name, l, l.body())
		for _, d := range l.Resources {
			add(d.Kind.Name, d.Name, l, d.body())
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
	match := mapping{
		"labels":  mappingOf(l.labels, exact).optional(),
		"oneOf":   mappingOf(l.oneOf, exactSet).optional(),
		"noneOf":  mappingOf(l.noneOf, exactSet).optional(),
		"has":     optionalSet(l.has),
		"missing": optionalSet(l.missing),
	}
	body := mapping{"match": match.optional(), "exclusive": optionalSet(l.Exclusive)}
	body["vars"] = nested(l.Vars, VarPrefix).optional()
	if l.Precedence != 0 {
		body["precedence"] = Plain(strconv.Itoa(l.Precedence))
	}
	return body
}

func (d *Document) body() mapping {
	edges := map[string][]string{}
	for _, e := range d.Edges {
		edges[e.Relation] = append(edges[e.Relation], e.To)
	}
	body := mappingOf(edges, exactSet)
	if d.Adopts != "" {
		body["adopts"] = exact(d.Adopts)
	}
	body["desired"] = nested(d.Leaves, "").optional()
	body["forEach"] = d.ForEach.node()
	if d.Absent {
		body["absent"] = Plain("true")
	}
	return body
}

// nested spells leaves whose paths all begin with a prefix as the maps that they were.
func nested(leaves []*Leaf, prefix string) mapping {
	m, holders := mapping{}, map[string][]*Leaf{}
	for _, l := range leaves {
		if key, _, deeper := strings.Cut(l.Path[len(prefix):], "."); deeper {
			holders[key] = append(holders[key], l)
		} else {
			m[key] = l.node()
		}
	}
	for key, members := range holders {
		m[key] = nested(members, prefix+key+".").node()
	}
	return m
}

func (l *Leaf) node() *yaml.Node {
	if encoded := l.base64Node(); encoded != nil {
		return encoded
	}
	switch l.Form {
	case Scalar:
		return exact(l.Text)
	case List:
		return exactList(l.Items)
	case Edit:
		return mapping{"append": exactList(l.Items), "remove": optionalSet(l.Removed)}.node()
	case Secret:
		return mapping{"secret": exact(l.Text)}.node()
	default:
		return Plain(l.Canonical())
	}
}

// HasDocuments is true of a file that documents were read from.
func (r *Repository) HasDocuments(name string) bool { return r.documents[name] }

// WrittenOut is the fault of a secret that is in a document. It takes an ID and a path.
const WrittenOut = "%s: %s is a secret, and may not be written out here; " +
	"put it in the host's binding, and write {secret: NAME}"

// CheckNoSecrets returns an *Error for the secrets that are written out.
func (r *Repository) CheckNoSecrets() error {
	var found Faults
	for _, l := range r.Layers {
		for _, d := range l.Resources {
			for _, value := range d.Leaves {
				if value.Masked || d.Kind.fillsInSecret(value) {
					found.Add(value.At, WrittenOut, d.ID, value.Path)
				}
			}
		}
	}
	return found.Err()
}

// fillsInSecret is for a leaf with placeholders, which has not been checked, and so is not masked yet.
func (k *Kind) fillsInSecret(l *Leaf) bool {
	if !l.Templated || l.Form == Secret {
		return false
	}
	if f := k.Fields[l.Path]; f != nil {
		return f.Private
	}
	// Releases have stored such an option with a host's name or label in it.
	return l.UsesData() && resources.Raw("").IsSecret("", k.Option(l.Path), l.Text)
}
