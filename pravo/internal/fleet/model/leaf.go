package model

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A Form is what a leaf holds. A scalar becomes a number or a flag when it is checked.
type Form int

// The forms.
const (
	// Null unsets a lower layer's value.
	Null Form = iota
	Scalar
	Number
	Flag
	List
	// Edit changes a lower layer's list.
	Edit
	// Secret has the name of one in the host's binding.
	Secret
)

// A Leaf is one field of a document. Maps merge per key, so they are only paths.
type Leaf struct {
	Path string
	At   Position
	Form Form
	Text string
	// Items are those of a list, or those that an edit appends, and Removed those that it removes.
	Items, Removed []string
	// Templated is set if it has placeholders, or had them. Placeholders has their names.
	Templated    bool
	Placeholders []string
	// Masked is a secret that is written out in the repository.
	Masked bool
}

// flatten appends the leaves at and under a path.
func (f *reader) flatten(leaves []*Leaf, path string, key, n *yaml.Node) []*Leaf {
	l := &Leaf{Path: path, At: f.at(key)}
	// A uci option may have any name, such as secret.
	special := func(names ...string) bool { return path != "options" && path != "extra" && hasOnly(n, names) }
	switch {
	case isBlank(n):
		f.fail(key, "%s has no value. To unset it, write null; "+
			"and put a value in quotes if it begins with # or holds a comma", path)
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
		l.Form = Edit
		l.Items = f.texts(member(n, "append"), path)
		l.Removed = f.texts(member(n, "remove"), path)
	default:
		for key, value := range f.entries(n, path) {
			if strings.Contains(key.Value, ".") {
				f.fail(key, "%s cannot be the name of a field", key.Value)
			}
			leaves = f.flatten(leaves, path+"."+key.Value, key, value)
		}
		return leaves
	}
	l.findPlaceholders()
	return append(leaves, l)
}

func (l *Leaf) findPlaceholders() {
	texts := slices.Concat([]string{l.Text}, l.Items, l.Removed)
	l.Templated = slices.ContainsFunc(texts, isTemplated)
	l.Placeholders = placeholdersIn(texts...)
}

// UsesData reports whether it has the placeholder of a variable or of a column.
func (l *Leaf) UsesData() bool {
	isData := func(name string) bool { return strings.HasPrefix(name, VarPrefix) || isColumn(name) }
	return slices.ContainsFunc(l.Placeholders, isData)
}

func byPath(a, b *Leaf) int { return strings.Compare(a.Path, b.Path) }

// hasOnly reports whether a map has some of these keys, and no other.
func hasOnly(n *yaml.Node, names []string) bool {
	for pair := range slices.Chunk(n.Content, 2) {
		if !slices.Contains(names, pair[0].Value) {
			return false
		}
	}
	return len(n.Content) > 0
}

// Same reports whether two leaves have one value.
func (l *Leaf) Same(other *Leaf) bool {
	return l.Form == other.Form && l.Text == other.Text &&
		slices.Equal(l.Items, other.Items) && slices.Equal(l.Removed, other.Removed)
}

// Quote returns text, or a list of it, as JSON.
func Quote[T string | []string](value T) string {
	data, _ := json.Marshal(value) //nolint:errchkjson // Text always encodes.
	return string(data)
}

// Canonical is the value as JSON.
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

// Shown is Canonical, without a secret that is written out.
func (l *Leaf) Shown() string {
	if l.Masked {
		return `"(sensitive)"`
	}
	return l.Canonical()
}
