package model

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Placeholder matches {{ NAME }}, and captures the name.
var Placeholder = regexp.MustCompile(`\{\{\s*("\{\{"|[^{}]*?)\s*\}\}`)

// literalBraces stands for "{{" itself.
const literalBraces = `{{ "{{" }}`

// The beginnings of placeholders' names.
const (
	LabelPrefix  = "labels."
	VarPrefix    = "vars."
	ColumnPrefix = "each."
)

// maxSubstituted bounds what the placeholders of one field bring in.
const maxSubstituted = 1 << 20

func isTemplated(text string) bool { return strings.Contains(text, "{{") }

// placeholdersIn returns their names, sorted and without repeats.
func placeholdersIn(texts ...string) (names []string) {
	for _, text := range texts {
		if !isTemplated(text) {
			continue
		}
		for _, found := range Placeholder.FindAllStringSubmatch(text, -1) {
			names = append(names, found[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ColumnOf returns the column that a placeholder names, in lower case.
func ColumnOf(name string) (string, bool) {
	if name == "each" {
		return OnlyColumn, true
	}
	column, ok := strings.CutPrefix(name, ColumnPrefix)
	return strings.ToLower(column), ok
}

// A Value is what a placeholder stands for.
type Value struct {
	Text string
	// Items is nil unless it is a list.
	Items []string
}

// A Scope is what placeholders stand for.
type Scope struct {
	Host *Host
	// Vars are by their placeholders' names. It is nil while they are worked out themselves.
	Vars map[string]Value
	// Row is nil outside a forEach.
	Row *Row
}

// lookUp returns a value, or what is wrong with the name.
func (s Scope) lookUp(name string) (_ Value, fault string) {
	column, isColumn := ColumnOf(name)
	label, isLabel := strings.CutPrefix(name, LabelPrefix)
	switch {
	case name == "host":
		return Value{Text: s.Host.Name}, ""
	case name == `"{{"`:
		return Value{Text: "{{"}, ""
	case isColumn && s.Row != nil:
		return s.Row.Cells[column], ""
	case isColumn:
		return Value{}, "{{ " + name + " }} needs a forEach beside desired"
	case isLabel:
		return s.label(label)
	case strings.HasPrefix(name, VarPrefix):
		return s.variable(name)
	default:
		return Value{}, "only {{ host }}, {{ labels.NAME }}, {{ vars.NAME }} and {{ each.COLUMN }} are substituted; " +
			"write " + literalBraces + " for the braces themselves"
	}
}

func (s Scope) label(name string) (_ Value, fault string) {
	h := s.Host
	if text, has := h.Labels[name]; has {
		return Value{Text: text}, ""
	}
	return Value{}, fmt.Sprintf("host %s (%s) has no label %s%s", h.Name, h.At, name, Suggest(name, sortedKeys(h.Labels)))
}

func (s Scope) variable(name string) (_ Value, fault string) {
	if value, has := s.Vars[name]; has {
		return value, ""
	}
	if s.Vars == nil {
		return Value{}, "a variable cannot use another; put both placeholders where it is used"
	}
	known := sortedKeys(s.Vars)
	for _, other := range known {
		if strings.HasPrefix(other, name+".") {
			return Value{}, fmt.Sprintf("%s is a map; name one of its members, such as %s", name, other)
		}
	}
	return Value{}, fmt.Sprintf("host %s (%s) has no %s%s", s.Host.Name, s.Host.At, name, Suggest(name, known))
}

// Fingerprint is equal for two scopes in which some placeholders stand for the same.
func (s Scope) Fingerprint(names []string) string {
	var text strings.Builder
	for _, name := range names {
		value, fault := s.lookUp(name)
		fmt.Fprintf(&text, "%t %t %q %q\n", fault == "", value.Items == nil, value.Text, value.Items)
	}
	return text.String()
}

// A filling substitutes the texts of one field. It works once: what it puts in is not looked at again.
type filling struct {
	Scope
	at     Position
	faults *Faults
	size   int
	// blank is a column that was used and has nothing in the row, or "".
	blank string
}

func (s Scope) fill(at Position, faults *Faults) *filling {
	if s.Row != nil {
		at.Row = s.Row.Number
	}
	return &filling{Scope: s, at: at, faults: faults}
}

func (f *filling) take(name string) Value {
	value, fault := f.lookUp(name)
	if column, isColumn := ColumnOf(name); isColumn && value.Text == "" && value.Items == nil {
		f.blank = column
	}
	f.size += len(value.Text)
	for _, item := range value.Items {
		f.size += len(item) + 1
	}
	if f.size > maxSubstituted {
		value, fault = Value{}, fmt.Sprintf("its placeholders bring in more than %d MiB", maxSubstituted>>20)
	}
	if fault != "" {
		f.faults.Add(f.at, "%s", fault)
	}
	return value
}

// value gives a list if the text is nothing but the placeholder of one.
func (f *filling) value(text string) Value {
	if !isTemplated(text) {
		return Value{Text: text}
	}
	var filled strings.Builder
	copied := 0
	for _, found := range Placeholder.FindAllStringSubmatchIndex(text, -1) {
		start, end, name := found[0], found[1], text[found[2]:found[3]]
		value := f.take(name)
		if start == 0 && end == len(text) {
			return value
		}
		if value.Items != nil {
			f.faults.Add(f.at, "%s is a list, so it cannot stand inside a text", name)
		}
		filled.WriteString(text[copied:start])
		filled.WriteString(value.Text)
		copied = end
	}
	return Value{Text: filled.String() + text[copied:]}
}

func (f *filling) text(text string) string {
	value := f.value(text)
	if value.Items != nil {
		f.faults.Add(f.at, "%s is a list, where a single value is needed", text)
	}
	return value.Text
}

// items takes in those of a list, and leaves out one that is only a blank cell.
func (f *filling) items(items []string) []string {
	if items == nil {
		return nil
	}
	filled := make([]string, 0, len(items))
	for _, item := range items {
		switch value := f.value(item); {
		case value.Items != nil:
			filled = append(filled, value.Items...)
		case value.Text != "" || item == "" || f.blank == "":
			filled = append(filled, value.Text)
		}
	}
	return filled
}

func (f *filling) leaf(l *Leaf) *Leaf {
	own := *l
	own.At = f.at
	own.Items, own.Removed = f.items(l.Items), f.items(l.Removed)
	if l.Form != Scalar {
		own.Text = f.text(l.Text)
		return &own
	}
	value := f.value(l.Text)
	own.Text = value.Text
	if value.Items != nil {
		own.Form, own.Items = List, slices.Clone(value.Items)
	}
	return &own
}

// Fill returns a leaf without placeholders, and does not check it against any field.
func (s Scope) Fill(l *Leaf, faults *Faults) *Leaf {
	if !l.Templated {
		return l
	}
	return s.fill(l.At, faults).leaf(l)
}

// In returns the document without placeholders.
func (d *Document) In(s Scope, faults *Faults) *Document {
	if !d.Templated {
		return d
	}
	own := *d
	name := s.fill(d.At, faults)
	own.At, own.Name = name.at, name.text(d.Name)
	own.ID = d.Kind.Name + "[" + own.Name + "]"
	switch {
	case name.blank != "" && s.Row != nil:
		faults.Add(own.At, "column %s is blank, and the name needs it", name.blank)
	case s.Row != nil && !resourceName.MatchString(own.Name):
		faults.Add(own.At, wantName)
	}
	own.Edges = slices.Clone(d.Edges)
	for i, e := range d.Edges {
		to := s.fill(e.At, faults)
		own.Edges[i].At, own.Edges[i].To = to.at, to.text(e.To)
	}
	own.Leaves = make([]*Leaf, 0, len(d.Leaves))
	for _, l := range d.Leaves {
		if l = l.in(s, d.Kind, faults); l != nil {
			own.Leaves = append(own.Leaves, l)
		}
	}
	return &own
}

// in returns nil for a field that a row leaves blank.
func (l *Leaf) in(s Scope, k *Kind, faults *Faults) *Leaf {
	if !l.Templated {
		return l
	}
	before := len(*faults)
	f := s.fill(l.At, faults)
	own := f.leaf(l)
	leftOut := f.blank != "" && own.Text == "" && len(own.Items)+len(own.Removed) == 0
	switch {
	case len(*faults) > before:
	case leftOut && strings.HasPrefix(l.Path, "match."):
		faults.Add(own.At, "column %s is blank, and without %s the rule would match more", f.blank, l.Path)
	case leftOut:
		return nil
	default:
		k.check(own, faults)
	}
	return own
}
