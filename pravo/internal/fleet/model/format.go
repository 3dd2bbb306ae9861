package model

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Format writes documents in one fixed style.
func Format(docs ...*yaml.Node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, doc := range docs {
		if err := encoder.Encode(doc); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return text.Bytes(), err
}

// Plain is a value that is written as it is, such as a number.
func Plain(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// TextNode is a value that reads back as this text, with nothing substituted.
func TextNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ReplaceAll(text, "{{", literalBraces)}
}

// ListNode is a list of TextNode values, on one line.
func ListNode(items []string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range items {
		n.Content = append(n.Content, TextNode(item))
	}
	return n
}

// Put appends a value to a mapping, which may be nil, under keys that it adds as needed.
func Put(n, value *yaml.Node, keys ...string) *yaml.Node {
	if n == nil {
		n = &yaml.Node{Kind: yaml.MappingNode}
	}
	if len(keys) > 1 && len(n.Content) > 0 && n.Content[len(n.Content)-2].Value == keys[0] {
		Put(n.Content[len(n.Content)-1], value, keys[1:]...)
		return n
	}
	if len(keys) > 1 {
		value = Put(nil, value, keys[1:]...)
	}
	n.Content = append(n.Content, TextNode(keys[0]), value)
	return n
}

// NewDocument returns the head that every document has.
func NewDocument(typ, name string) *yaml.Node {
	return Put(Put(Put(nil, TextNode(Version), "datum"), TextNode(typ), "type"), TextNode(name), "name")
}
