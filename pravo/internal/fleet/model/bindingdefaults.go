package model

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
)

// ErrLacksLabels is for a binding with LacksLabels.
var ErrLacksLabels = errors.New(
	"the defaults of its bindings go by labels, and the model has no such host; declare it first")

// A bindingDefault is what the bindings of some hosts have in common. It never says where or who a router is.
type bindingDefault struct {
	Matcher
	node *yaml.Node
}

// isDefaults tells them from the binding of a host with that name, which is a map.
func isDefaults(key, n *yaml.Node) bool {
	return key.Value == "defaults" && n.Kind == yaml.SequenceNode
}

func (f *bindingsFile) defaults(docs []*yaml.Node) (all []bindingDefault) {
	for _, doc := range docs {
		list := member(doc, "defaults")
		if list == nil || list.Kind != yaml.SequenceNode {
			continue
		}
		for _, n := range list.Content {
			m := f.members(n, "a default", "match", "secrets", "guard", "allow_down", "ca_cert")
			// Its faults count although no host may match it yet.
			f.secrets(m["secrets"], new(Host))
			f.guard(m["guard"])
			all = append(all, bindingDefault{f.matcher(m["match"]), n})
		}
	}
	return all
}

// idleDefaults warns of those that select no host. The hosts that they were meant for get an earlier one's secrets.
func (f *bindingsFile) idleDefaults(defaults []bindingDefault, hosts []*Host) (warnings Faults) {
	for _, d := range defaults {
		if d.asksLabels() && !slices.ContainsFunc(hosts, d.Selects) {
			warnings.Add(f.at(d.node), "this default selects no host")
		}
	}
	return warnings
}

// asksLabels reports whether it needs more than a host's name.
func (d bindingDefault) asksLabels() bool {
	asked := slices.Concat(sortedKeys(d.labels), sortedKeys(d.oneOf), sortedKeys(d.noneOf), d.has, d.missing)
	return slices.ContainsFunc(asked, func(label string) bool { return label != HostLabel })
}

// withDefaults returns a binding with what it leaves to the defaults that select its host. A later one wins.
func withDefaults(own *yaml.Node, h *Host, defaults []bindingDefault) *yaml.Node {
	for _, d := range slices.Backward(defaults) {
		if d.Selects(h) && isMap(d.node) {
			own = inheriting(own, d.node, "secrets", "guard")
		}
	}
	return own
}

// inheriting adds to a map the members that it lacks. Some are maps, which inherit in their turn.
func inheriting(own, from *yaml.Node, maps ...string) *yaml.Node {
	merged := *own
	merged.Content = slices.Clone(own.Content)
	for pair := range slices.Chunk(from.Content, 2) {
		key, value := pair[0], pair[1]
		switch had := member(own, key.Value); {
		case maps != nil && key.Value == "match":
		case had == nil:
			merged.Content = append(merged.Content, key, value)
		case maps != nil && isBlank(had): // its entries may have been commented out
			merged.Content[slices.Index(merged.Content, had)] = value
		case slices.Contains(maps, key.Value) && isMap(had) && isMap(value):
			merged.Content[slices.Index(merged.Content, had)] = inheriting(had, value)
		}
	}
	return &merged
}
