package model

import (
	"regexp"
	"slices"
	"strings"
)

// Placeholder matches {{ NAME }}, and captures the name.
var Placeholder = regexp.MustCompile(`\{\{\s*("\{\{"|[^{}]*?)\s*\}\}`)

// literalBraces stands for "{{" itself.
const literalBraces = `{{ "{{" }}`

func isTemplated(text string) bool { return strings.Contains(text, "{{") }

// substitute works once: what it puts in is not looked at again.
func (h *Host) substitute(text string, at Position, faults *Faults) string {
	if !isTemplated(text) {
		return text
	}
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
			faults.Add(at, "only {{ host }} and {{ labels.NAME }} are substituted; write %s for the braces themselves",
				literalBraces)
		case !has:
			faults.Add(at, "host %s (%s) has no label %s", h.Name, h.At, label)
		}
		return value
	})
}

func (h *Host) substituteAll(items []string, at Position, faults *Faults) []string {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = h.substitute(item, at, faults)
	}
	return items
}

// ForHost returns the document without placeholders.
func (d *Document) ForHost(h *Host, faults *Faults) *Document {
	if !d.Templated {
		return d
	}
	own := *d
	own.Name = h.substitute(d.Name, d.At, faults)
	own.ID = d.Kind.Name + "[" + own.Name + "]"
	own.Edges = slices.Clone(d.Edges)
	for i, e := range d.Edges {
		own.Edges[i].To = h.substitute(e.To, e.At, faults)
	}
	own.Leaves = slices.Clone(d.Leaves)
	for i, l := range d.Leaves {
		if l.Templated {
			own.Leaves[i] = l.forHost(h, d.Kind, faults)
		}
	}
	return &own
}

func (l *Leaf) forHost(h *Host, k *Kind, faults *Faults) *Leaf {
	before := len(*faults)
	own := *l
	own.Text = h.substitute(l.Text, l.At, faults)
	own.Items = h.substituteAll(l.Items, l.At, faults)
	own.Removed = h.substituteAll(l.Removed, l.At, faults)
	if len(*faults) == before {
		k.check(&own, faults)
	}
	return &own
}
