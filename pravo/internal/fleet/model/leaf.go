package model

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A form is what a leaf holds. A scalar becomes a number or a flag when it is checked.
type Form int

const (
	Null Form = iota
	Scalar
	Number
	Flag
	List
	// edit changes a lower layer's list.
	Edit
	// secret has the name of one in the host's binding.
	Secret
)

// A leaf is one field of a document. Maps merge per key, so they are only paths.
type Leaf struct {
	Path string
	At   Position
	Form Form
	Text string
	// items are those of a list, or those that an edit appends.
	Items, Removed []string
	Templated      bool
	// masked is a secret that is written out in the repository.
	Masked bool
}

func (f *reader) flatten(leaves []*Leaf, path string, key, n *yaml.Node) []*Leaf {
	l := &Leaf{Path: path, At: f.at(key)}
	special := func(names ...string) bool {
		holdsOptions := path == "options" || path == "extra"
		return n.Kind == yaml.MappingNode && len(n.Content) > 0 && len(n.Content) <= 2*len(names) && !holdsOptions &&
			slices.Contains(names, n.Content[0].Value) && slices.Contains(names, n.Content[len(n.Content)-2].Value)
	}
	switch {
	case isNull(n) && n.Value == "":
		f.fail(key, "%s has no value. To unset it, write null; and put a value in quotes if it begins with # or holds a comma", path)
	case isNull(n):
	case n.Kind == yaml.ScalarNode:
		l.Form, l.Text = Scalar, n.Value
	case n.Kind == yaml.SequenceNode:
		l.Form, l.Items = List, f.texts(n, path)
	case special("secret"):
		l.Form, l.Text = Secret, f.text(n.Content[1], "the name of a secret")
	case special("base64"):
		f.decodeBase64(l, n.Content[1])
		return append(leaves, l)
	case special("append", "remove"):
		members := f.members(n, path, "append", "remove")
		l.Form, l.Items, l.Removed = Edit, f.texts(members["append"], path), f.texts(members["remove"], path)
	default:
		for key, value := range f.entries(n, path) {
			if strings.Contains(key.Value, ".") {
				f.fail(key, "%s cannot be the name of a field", key.Value)
			}
			leaves = f.flatten(leaves, path+"."+key.Value, key, value)
		}
		return leaves
	}
	l.Templated = strings.Contains(strings.Join(slices.Concat(l.Items, l.Removed), " ")+l.Text, "{{")
	return append(leaves, l)
}

func (l *Leaf) Same(other *Leaf) bool {
	return l.Form == other.Form && l.Text == other.Text && slices.Equal(l.Items, other.Items) && slices.Equal(l.Removed, other.Removed)
}

func Quote[T string | []string](value T) string {
	data, _ := json.Marshal(value) //nolint:errchkjson // Text always encodes.
	return string(data)
}

// canonical is the value as JSON.
func (l *Leaf) Canonical() string {
	switch l.Form {
	case Scalar:
		if !utf8.ValidString(l.Text) {
			return `{"base64":` + Quote(base64.StdEncoding.EncodeToString([]byte(l.Text))) + "}"
		}
		return Quote(l.Text)
	case Number, Flag:
		return l.Text
	case List:
		if slices.ContainsFunc(l.Items, notUTF8) {
			return `{"base64":` + Quote(encodeAll(l.Items)) + "}"
		}
		return Quote(l.Items)
	case Edit:
		return `{"append":` + Quote(l.Items) + `,"remove":` + Quote(l.Removed) + "}"
	case Secret:
		return `{"secret":` + Quote(l.Text) + "}"
	default:
		return "null"
	}
}

// shown is canonical, for output.
func (l *Leaf) Shown() string {
	if l.Masked {
		return `"(sensitive)"`
	}
	return l.Canonical()
}

var Placeholder = regexp.MustCompile(`\{\{\s*("\{\{"|[^{}]*?)\s*\}\}`)

// literalBraces stands for "{{" itself.
const literalBraces = `{{ "{{" }}`

// substitute works once: what it puts in is not looked at again.
func (h *Host) substitute(text string, at Position, faults *Faults) string {
	return Placeholder.ReplaceAllStringFunc(text, func(whole string) string {
		name := Placeholder.FindStringSubmatch(whole)[1]
		label, isLabel := strings.CutPrefix(name, "labels.")
		value, has := h.Labels[label]
		switch {
		case name == "host":
			return h.Name
		case name == `"{{"`:
			return "{{"
		case !isLabel:
			faults.Add(at, "only {{ host }} and {{ labels.NAME }} are substituted; write %s for the braces themselves", literalBraces)
		case !has:
			faults.Add(at, "host %s (%s) has no label %s", h.Name, h.At, label)
		}
		return value
	})
}

// forHost returns a document without placeholders.
func (d *Document) ForHost(h *Host, faults *Faults) *Document {
	if !d.Templated {
		return d
	}
	own := *d
	own.Name, own.Leaves, own.Edges = h.substitute(d.Name, d.At, faults), slices.Clone(d.Leaves), slices.Clone(d.Edges)
	own.ID = d.Kind.Name + "[" + own.Name + "]"
	for i, e := range own.Edges {
		own.Edges[i].To = h.substitute(e.To, e.At, faults)
	}
	for i, l := range own.Leaves {
		if !l.Templated {
			continue
		}
		filled, before := *l, len(*faults)
		filled.Text, filled.Items, filled.Removed = h.substitute(l.Text, l.At, faults), slices.Clone(l.Items), slices.Clone(l.Removed)
		for _, items := range [][]string{filled.Items, filled.Removed} {
			for j, item := range items {
				items[j] = h.substitute(item, l.At, faults)
			}
		}
		if own.Leaves[i] = &filled; len(*faults) == before {
			d.Kind.check(&filled, faults)
		}
	}
	return &own
}
