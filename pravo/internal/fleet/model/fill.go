package model

import (
	"slices"
	"strings"
)

// maxSubstituted bounds what the placeholders of one field bring in.
const maxSubstituted = 1 << 20

// A filling substitutes the texts of one field. It works once: what it puts in is not looked at again.
type filling struct {
	Scope
	at     Position
	faults *Faults
	size   int
	// blank is a column that was used and has nothing in the row, or "".
	blank string
	// torn is such a column that stands inside a text, or "".
	torn string
}

func (s Scope) fill(at Position, faults *Faults) *filling {
	if s.Row != nil {
		at.Row = s.Row.Number
	}
	return &filling{Scope: s, at: at, faults: faults}
}

func (f *filling) take(name string) Value {
	value, fault := f.lookUp(name)
	if fault != "" {
		// No row is to blame, and so all report it as one.
		f.faults.Add(Position{File: f.at.File, Line: f.at.Line}, "%s", fault)
		return Value{}
	}
	if column, isColumn := ColumnOf(name); isColumn && value.isBlank() {
		f.blank = column
	}
	f.size += len(value.Text)
	for _, item := range value.Items {
		f.size += len(item) + 1
	}
	if f.size > maxSubstituted {
		f.faults.Add(f.at, "its placeholders bring in more than %d MiB", maxSubstituted>>20)
		return Value{}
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
		if column, isColumn := ColumnOf(name); isColumn && value.isBlank() {
			f.torn = column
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
		if l = l.in(s, d, faults); l != nil {
			own.Leaves = append(own.Leaves, l)
		}
	}
	return &own
}

// in returns nil for a field that a row leaves blank.
func (l *Leaf) in(s Scope, d *Document, faults *Faults) *Leaf {
	if !l.Templated {
		return l
	}
	before := len(*faults)
	f := s.fill(l.At, faults)
	own := f.leaf(l)
	isEmpty := own.Text == "" && len(own.Items)+len(own.Removed) == 0
	switch {
	case len(*faults) > before:
	case f.torn != "":
		faults.Add(own.At, "column %s is blank, and the text of %s needs it", f.torn, l.Path)
	case isEmpty && f.blank != "" && d.restricts(l.Path):
		faults.Add(own.At, "column %s is blank, and without %s the router may allow more", f.blank, l.Path)
	case isEmpty && f.blank != "":
		return nil
	case isEmpty && l.Form != Edit && l.UsesData() && d.restricts(l.Path):
		faults.Add(own.At, "%s is empty for host %s, and without it the router may allow more; "+
			"to drop the resource there, make it absent", l.Path, s.Host.Name)
	default:
		d.Kind.check(own, faults)
	}
	return own
}

// restricts is true of a field without which a rule matches more, or a wireless network is open.
func (d *Document) restricts(path string) bool {
	option := d.Kind.Option(path)
	if strings.HasPrefix(path, "match.") || path == "encryption" || option == "encryption" {
		return true
	}
	// Nothing is known of a firewall's raw options, so any may be a condition.
	return option != "" && option != "name" && d.uciPackage() == "firewall"
}

// uciPackage is that of a section, or "" if the document does not say.
func (d *Document) uciPackage() string {
	if d.Kind.Resource != nil {
		return d.Kind.Resource.Package
	}
	if l := d.Leaf("package"); l != nil {
		return l.Text
	}
	return ""
}
