package fleet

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
type form int

const (
	null form = iota
	scalar
	number
	flag
	list
	// edit changes a lower layer's list.
	edit
	// secret has the name of one in the host's binding.
	secret
)

// A leaf is one field of a document. Maps merge per key, so they are only paths.
type leaf struct {
	path string
	at   Position
	form form
	text string
	// items are those of a list, or those that an edit appends.
	items, removed []string
	templated      bool
	// masked is a secret that is written out in the repository.
	masked bool
}

func (f *reader) flatten(leaves []*leaf, path string, key, n *yaml.Node) []*leaf {
	l := &leaf{path: path, at: f.at(key)}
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
		l.form, l.text = scalar, n.Value
	case n.Kind == yaml.SequenceNode:
		l.form, l.items = list, f.texts(n, path)
	case special("secret"):
		l.form, l.text = secret, f.text(n.Content[1], "the name of a secret")
	case special("append", "remove"):
		members := f.members(n, path, "append", "remove")
		l.form, l.items, l.removed = edit, f.texts(members["append"], path), f.texts(members["remove"], path)
	default:
		for key, value := range f.entries(n, path) {
			if strings.Contains(key.Value, ".") {
				f.fail(key, "%s cannot be the name of a field", key.Value)
			}
			leaves = f.flatten(leaves, path+"."+key.Value, key, value)
		}
		return leaves
	}
	l.templated = strings.Contains(strings.Join(slices.Concat(l.items, l.removed), " ")+l.text, "{{")
	return append(leaves, l)
}

func (l *leaf) same(other *leaf) bool {
	return l.form == other.form && l.text == other.text && slices.Equal(l.items, other.items) && slices.Equal(l.removed, other.removed)
}

func quote[T string | []string](value T) string {
	data, _ := json.Marshal(value) //nolint:errchkjson // Text always encodes.
	return string(data)
}

// canonical is the value as JSON.
func (l *leaf) canonical() string {
	switch l.form {
	case scalar:
		if !utf8.ValidString(l.text) {
			return `{"base64":` + quote(base64.StdEncoding.EncodeToString([]byte(l.text))) + "}"
		}
		return quote(l.text)
	case number, flag:
		return l.text
	case list:
		return quote(l.items)
	case edit:
		return `{"append":` + quote(l.items) + `,"remove":` + quote(l.removed) + "}"
	case secret:
		return `{"secret":` + quote(l.text) + "}"
	default:
		return "null"
	}
}

// shown is canonical, for output.
func (l *leaf) shown() string {
	if l.masked {
		return `"(sensitive)"`
	}
	return l.canonical()
}

var placeholder = regexp.MustCompile(`\{\{\s*("\{\{"|[^{}]*?)\s*\}\}`)

// literalBraces stands for "{{" itself.
const literalBraces = `{{ "{{" }}`

// substitute works once: what it puts in is not looked at again.
func (h *Host) substitute(text string, at Position, faults *faults) string {
	return placeholder.ReplaceAllStringFunc(text, func(whole string) string {
		name := placeholder.FindStringSubmatch(whole)[1]
		label, isLabel := strings.CutPrefix(name, "labels.")
		value, has := h.Labels[label]
		switch {
		case name == "host":
			return h.Name
		case name == `"{{"`:
			return "{{"
		case !isLabel:
			faults.add(at, "only {{ host }} and {{ labels.NAME }} are substituted; write %s for the braces themselves", literalBraces)
		case !has:
			faults.add(at, "host %s (%s) has no label %s", h.Name, h.At, label)
		}
		return value
	})
}

// forHost returns a document without placeholders.
func (d *document) forHost(h *Host, faults *faults) *document {
	if !d.templated {
		return d
	}
	own := *d
	own.name, own.leaves, own.edges = h.substitute(d.name, d.at, faults), slices.Clone(d.leaves), slices.Clone(d.edges)
	own.id = d.kind.name + "[" + own.name + "]"
	for i, e := range own.edges {
		own.edges[i].to = h.substitute(e.to, e.at, faults)
	}
	for i, l := range own.leaves {
		if !l.templated {
			continue
		}
		filled, before := *l, len(*faults)
		filled.text, filled.items, filled.removed = h.substitute(l.text, l.at, faults), slices.Clone(l.items), slices.Clone(l.removed)
		for _, items := range [][]string{filled.items, filled.removed} {
			for j, item := range items {
				items[j] = h.substitute(item, l.at, faults)
			}
		}
		if own.leaves[i] = &filled; len(*faults) == before {
			d.kind.check(&filled, faults)
		}
	}
	return &own
}
