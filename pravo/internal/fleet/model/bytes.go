package model

import (
	"encoding/base64"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A uci value may hold any bytes, and YAML only text. So a document can spell one as {base64: TEXT}, or a
// list as {base64: [TEXT, ...]}. Nothing in it is substituted.

func notUTF8(text string) bool { return !utf8.ValidString(text) }

func encodeAll(items []string) []string {
	encoded := make([]string, len(items))
	for i, item := range items {
		encoded[i] = base64.StdEncoding.EncodeToString([]byte(item))
	}
	return encoded
}

func (f *reader) decodeBase64(l *Leaf, n *yaml.Node) {
	items := f.texts(n, l.Path)
	for i, item := range items {
		data, err := base64.StdEncoding.DecodeString(item)
		if err != nil {
			f.fail(n, "%s is not in base64", l.Path)
		}
		items[i] = string(data)
	}
	if n.Kind == yaml.ScalarNode && len(items) == 1 {
		l.Form, l.Text = Scalar, items[0]
	} else {
		l.Form, l.Items = List, items
	}
}

// base64Node is nil for a leaf that is text.
func (l *Leaf) base64Node() *yaml.Node {
	switch {
	case l.Form == Scalar && notUTF8(l.Text):
		return mapping{"base64": exact(encodeAll([]string{l.Text})[0])}.node()
	case l.Form == List && slices.ContainsFunc(l.Items, notUTF8):
		return mapping{"base64": exactList(encodeAll(l.Items))}.node()
	default:
		return nil
	}
}
