package importer

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/resources"
)

// A document is one that is to be written. The texts of its leaves are the router's bytes, without placeholders.
type document struct {
	kind         *model.Kind
	name, adopts string
	absent       bool
	leaves       []*model.Leaf
	// warning says why it is not of the type that one would expect.
	warning string

	// A whole document has the section that it describes, or the id of its key or job.
	section *section
	lineID  string
}

func (d *document) id() string { return d.kind.Name + "[" + d.name + "]" }

func (d *document) leaf(path string) *model.Leaf {
	for _, l := range d.leaves {
		if l.Path == path {
			return l
		}
	}
	return nil
}

// optionAt returns the uci option that a path sets, or "".
func (d *document) optionAt(path string) string {
	if f := d.kind.Fields[path]; f != nil && d.kind.Class == model.Section && !f.Own {
		return f.Rules.StoredAs()
	}
	return d.kind.Option(path)
}

func textLeaf(path, text string) *model.Leaf {
	return &model.Leaf{Path: path, Form: model.Scalar, Text: text}
}

func listLeaf(path string, items []string) *model.Leaf {
	return &model.Leaf{Path: path, Form: model.List, Items: items}
}

func fieldLeaf(f *resources.Field, value []string) *model.Leaf {
	switch _, isNumber := model.ParseInt(value[0]); {
	case f.Kind == resources.List:
		return listLeaf(f.Name, value)
	case f.Kind == resources.Bool:
		return &model.Leaf{Path: f.Name, Form: model.Flag, Text: strconv.FormatBool(value[0] == "1")}
	case isNumber && (f.Kind == resources.Int || f.Kind == resources.IntOrString):
		return &model.Leaf{Path: f.Name, Form: model.Number, Text: value[0]}
	default:
		return textLeaf(f.Name, value[0])
	}
}

func (d *document) node() *yaml.Node {
	n := model.NewDocument(d.kind.Name, d.name)
	if d.absent {
		put(n, model.Plain("true"), "absent")
	}
	for _, l := range d.leaves {
		value := leafNode(l)
		if d.kind.Class == model.PackageOrder && l.Form == model.List {
			value.Style = 0 // one on each line, so that a diff shows what has moved
		}
		put(n, value, append([]string{"desired"}, strings.Split(l.Path, ".")...)...)
	}
	if d.adopts != "" {
		put(n, model.TextNode(d.adopts), "adopts")
	}
	return n
}

// put sets a value under keys, in the mappings that there are already, whatever was put in between.
func put(n, value *yaml.Node, keys ...string) {
	if len(keys) == 1 {
		n.Content = append(n.Content, model.TextNode(keys[0]), value)
		return
	}
	if member(n, keys[0]) == nil {
		put(n, &yaml.Node{Kind: yaml.MappingNode}, keys[0])
	}
	put(member(n, keys[0]), value, keys[1:]...)
}

// member returns nil if a mapping lacks the key.
func member(n *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return nil
}

func leafNode(l *model.Leaf) *yaml.Node {
	switch {
	case l.Form == model.Null:
		return model.Plain("null")
	case l.Form == model.Secret:
		return inBraces("secret", model.TextNode(l.Text))
	case l.Form == model.List && slices.ContainsFunc(l.Items, isBinary):
		return inBraces("base64", listNode(l.Items, base64Node))
	case l.Form == model.List:
		return listNode(l.Items, textNode)
	case isBinary(l.Text):
		return inBraces("base64", base64Node(l.Text))
	case l.Form == model.Scalar:
		return textNode(l.Text)
	default:
		return model.Plain(l.Text)
	}
}

func isBinary(text string) bool { return !utf8.ValidString(text) }

// textNode escapes all that is not seen. YAML's block style would not keep every kind of space.
func textNode(text string) *yaml.Node {
	n := model.TextNode(text)
	if strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func base64Node(text string) *yaml.Node {
	return model.TextNode(base64.StdEncoding.EncodeToString([]byte(text)))
}

func listNode(items []string, node func(string) *yaml.Node) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range items {
		n.Content = append(n.Content, node(item))
	}
	return n
}

func inBraces(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: []*yaml.Node{model.TextNode(key), value}}
}
