package model

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var varName = regexp.MustCompile(`^vars(\.[\p{L}\p{N}_-]+)+$`)

// vars returns those of a Host or a Layer, sorted. Their paths are their placeholders' names.
func (f *reader) vars(n *yaml.Node) (leaves []*Leaf) {
	for key, value := range f.entries(n, "vars") {
		if strings.Contains(key.Value, ".") {
			f.fail(key, "the name of a variable has no dot; for %s, write a map", key.Value)
		}
		leaves = f.flatten(leaves, VarPrefix+key.Value, key, value)
	}
	slices.SortFunc(leaves, byPath)
	for _, l := range leaves {
		if !varName.MatchString(l.Path) {
			f.faults.Add(l.At, "%s: the name of a variable has letters, digits, _ and -", l.Path)
		}
		if l.Form == Secret {
			f.faults.Add(l.At, `%s cannot be a secret. It can hold the name of one, for {secret: "{{ %[1]s }}"}`, l.Path)
		}
	}
	return leaves
}

// Value is what a variable or a column with this leaf stands for.
func (l *Leaf) Value() Value {
	if l.Form == List {
		return Value{Items: append([]string{}, l.Items...)}
	}
	return Value{Text: l.Text}
}
