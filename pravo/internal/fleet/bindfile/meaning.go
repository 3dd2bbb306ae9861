package bindfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// A text is the content of a file, parsed. It is never changed.
type text struct {
	file string
	data []byte
	// roots are the documents as they are written.
	roots []*yaml.Node
	// meant is the keys and values of all documents in turn, without aliases and merge keys.
	meant []*yaml.Node
	// lines has the offset at which each line begins.
	lines []int
}

func parse(file string, data []byte) (*text, error) {
	if model.IsEncrypted(data) {
		return nil, fmt.Errorf("%s is encrypted with SOPS, and pravo does not edit such a file; "+
			"decrypt it to a private file outside git, run this command on that, and encrypt the result", file)
	}
	roots, meant, err := model.BindingNodes(file, data)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(data) {
		return nil, fmt.Errorf("%s cannot be edited, since it is UTF-16; save it as UTF-8", file)
	}
	return &text{file: file, data: data, roots: roots, meant: meant, lines: lineStarts(data)}, nil
}

// find looks through keys and values in turn. Both results are nil if there is no such key.
func find(pairs []*yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

func isNull(n *yaml.Node) bool { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// valueOf is empty for a member that is missing or null.
func valueOf(binding *yaml.Node, name string) string {
	_, value := find(binding.Content, name)
	if isNull(value) {
		return ""
	}
	return value.Value
}

func (t *text) members(host string) map[string]string {
	_, binding := find(t.meant, host)
	if binding == nil || binding.Kind != yaml.MappingNode {
		return nil
	}
	all := map[string]string{}
	for pair := range slices.Chunk(binding.Content, 2) {
		if value := valueOf(binding, pair[0].Value); value != "" {
			all[pair[0].Value] = value
		}
	}
	return all
}

// with returns the text in which a host has those members.
func (t *text) with(host string, members []Member) (*text, error) {
	if err := t.checkName(host); err != nil {
		return nil, err
	}
	next := t.edited(host, members)
	if next == nil || !next.differsOnlyBy(t, host, members) {
		return nil, fmt.Errorf("%s: the binding of %s cannot be edited without changing something else; "+
			"write it out as a plain map, without anchors", t.file, host)
	}
	key, binding := find(next.meant, host)
	if err := model.CheckBindingNode(t.file, key, binding); err != nil {
		return nil, err
	}
	return next, nil
}

func (t *text) checkName(host string) error {
	if !model.HostName.MatchString(host) {
		return fmt.Errorf("%q cannot be the name of a host", host)
	}
	var found *yaml.Node
	for pair := range slices.Chunk(t.meant, 2) {
		switch key := pair[0]; {
		case !strings.EqualFold(key.Value, host):
		case key.Value != host:
			return fmt.Errorf("%s:%d: %s is bound already, spelt %s", t.file, key.Line, host, key.Value)
		case found != nil:
			return fmt.Errorf("%s:%d: %s is bound twice", t.file, key.Line, host)
		case pair[1].Kind != yaml.MappingNode:
			return fmt.Errorf("%s:%d: the binding of %s is not a map; remove it", t.file, key.Line, host)
		default:
			found = key
		}
	}
	return nil
}

// differsOnlyBy reports whether t means what old does, but for those members of that host.
func (t *text) differsOnlyBy(old *text, host string, members []Member) bool {
	_, binding := find(t.meant, host)
	if binding == nil {
		return false
	}
	var names []string
	for _, m := range members {
		if valueOf(binding, m.Name) != m.Value {
			return false
		}
		names = append(names, m.Name)
	}
	var before []*yaml.Node
	if _, was := find(old.meant, host); was != nil {
		before = was.Content
	}
	return sameMembers(without(before, names...), without(binding.Content, names...)) &&
		slices.EqualFunc(without(old.meant, host), without(t.meant, host), same)
}

func without(pairs []*yaml.Node, names ...string) (rest []*yaml.Node) {
	for pair := range slices.Chunk(pairs, 2) {
		if !slices.Contains(names, pair[0].Value) {
			rest = append(rest, pair...)
		}
	}
	return rest
}

func same(a, b *yaml.Node) bool {
	switch {
	case isNull(a) || isNull(b):
		return isNull(a) == isNull(b)
	case a.Kind != b.Kind:
		return false
	case a.Kind == yaml.MappingNode:
		return sameMembers(a.Content, b.Content)
	default:
		return a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, same)
	}
}

// sameMembers ignores their order, and takes a null for a missing one.
func sameMembers(a, b []*yaml.Node) bool {
	for pair := range slices.Chunk(a, 2) {
		if _, other := find(b, pair[0].Value); !same(pair[1], other) {
			return false
		}
	}
	for pair := range slices.Chunk(b, 2) {
		if key, _ := find(a, pair[0].Value); key == nil && !isNull(pair[1]) {
			return false
		}
	}
	return true
}
