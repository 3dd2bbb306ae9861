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

func (v Value) isBlank() bool { return v.Text == "" && v.Items == nil }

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
	hint := Suggest(name, sortedKeys(h.Labels))
	return Value{}, fmt.Sprintf("host %s (%s) has no label %s%s", h.Name, h.At, name, hint)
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
