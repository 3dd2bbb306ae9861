package model

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var varName = regexp.MustCompile(`^vars(\.[\p{L}\p{N}_-]+)+$`)

// mostUnused bounds the names that are compared with all others.
const mostUnused = 1000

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
			f.faults.Add(l.At, `%s cannot be a secret. It can hold the name of one, for {secret: "{{ %[1]s }}"}`,
				l.Path)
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

// misspeltVars finds those that nothing uses, and that have nearly the name of one that is used. A host then gets
// a lower layer's value in place of its own.
func (r *Repository) misspeltVars() (warnings Faults) {
	var declared []*Leaf
	used := map[string]bool{}
	for _, l := range r.Layers {
		declared = append(declared, l.Vars...)
		for _, d := range l.Resources {
			for _, name := range d.placeholders() {
				if strings.HasPrefix(name, VarPrefix) {
					used[name] = true
				}
			}
		}
	}
	for _, h := range r.Hosts {
		declared = append(declared, h.Vars...)
	}
	known, seen := sortedKeys(used), map[string]bool{}
	for i, name := range known {
		known[i] = strings.TrimPrefix(name, VarPrefix) // or all short names would be alike
	}
	for _, l := range declared {
		if used[l.Path] || seen[l.Path] || l.Form == Null || len(seen) >= mostUnused {
			continue
		}
		seen[l.Path] = true
		name := strings.TrimPrefix(l.Path, VarPrefix)
		if hint := Suggest(name, known); hint != "" {
			warnings.Add(l.At, "nothing uses the variable %s%s", name, hint)
		}
	}
	return warnings
}
