package resources

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/uapi/uapi/openwrt/uci"
)

// Inside this package a field's value is a []string in uci's canonical spelling:
// nil for unset, one item for a scalar, "1" or "0" for a boolean, and decimal
// for an integer.

const (
	on  = "1"
	off = "0"
)

// read returns a field's stored value as the consuming daemon understands it.
func (r *Resource) read(f *Field, s *uci.Section) []string {
	switch {
	case s == nil:
		return nil
	case f.derived():
		return f.declared().Derive(func(name string) []string { return r.read(r.field(name), s) })
	case f.declared().InType:
		return scalar(strings.TrimPrefix(s.Type, strings.TrimSuffix(r.Type, "*")))
	}
	o, ok := s.Option(f.StoredAs())
	if !ok && f.declared().Formerly != "" {
		o, ok = s.Option(f.declared().Formerly)
	}
	if !ok {
		return nil
	}
	text := strings.Join(o.Values, " ")
	switch f.Kind {
	case Bool:
		return scalar(f.readBool(text))
	case Int:
		return scalar(f.readInt(text))
	case List:
		if !o.List && !f.declared().Unsplit {
			return asUnicode(strings.Fields(text))
		}
		return asUnicode(o.Values)
	default:
		return asUnicode(scalar(text))
	}
}

func (r *Resource) readOrDefault(f *Field, s *uci.Section) []string {
	if value := r.read(f, s); value != nil {
		return value
	}
	return scalar(f.Default)
}

var boolWords = [...]struct{ yes, no string }{
	{"1", "0"}, {"true", "false"}, {"on", "off"}, {"yes", "no"}, {"enabled", "disabled"},
}

func (f *Field) readBool(text string) string {
	truthy := f.declared().Truthy
	for _, word := range boolWords {
		// A daemon that knows a word for true knows its opposite.
		if truthy != nil && !slices.Contains(truthy, word.yes) {
			continue
		}
		switch text {
		case word.yes:
			return on
		case word.no:
			return off
		}
	}
	if f.declared().AnyText {
		return on
	}
	return ""
}

// readInt takes hex and octal as strtol does, and the count of a rate such as "25/s".
func (f *Field) readInt(text string) string {
	if number, ok := f.declared().Names[text]; ok {
		return number
	}
	text, _, _ = strings.Cut(strings.TrimSpace(text), "/")
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil || strings.ContainsAny(text, "_oO") {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

// asUnicode replaces bytes that are not UTF-8 as JSON will, so that a client that
// sends back what it read is seen to change nothing.
func asUnicode(values []string) []string {
	if len(values) == 0 {
		return nil
	}
	if !slices.ContainsFunc(values, func(v string) bool { return !utf8.ValidString(v) }) {
		return values
	}
	values = slices.Clone(values)
	for i, v := range values {
		values[i] = string([]rune(v))
	}
	return values
}

// store sets a field in s. It leaves alone a spelling that already means value.
func (r *Resource) store(f *Field, s *uci.Section, value []string) {
	if f.declared().InType {
		s.Type = strings.TrimSuffix(r.Type, "*") + first(value)
		return
	}
	o, stored := s.Option(f.StoredAs())
	// fw4 drops a section that has a list where it expects an option.
	misshapen := (f.Kind != List || f.MaxItems == 1) && o.List && len(o.Values) == 1
	if f.declared().Formerly != "" {
		s.Delete(f.declared().Formerly)
	}
	switch {
	case stored && value != nil && !misshapen && slices.Equal(r.read(f, s), value):
	case value == nil && r.holdsOwnName(f, s):
	case f.Kind == List && (!f.declared().Compact || len(value) > 1):
		s.SetList(f.StoredAs(), value)
	default:
		s.Set(f.StoredAs(), first(value))
	}
}

// holdsOwnName recognises a routing table named in the router's rt_tables. It reads
// as null, so null must not remove it: the route would move into the main table.
func (r *Resource) holdsOwnName(f *Field, s *uci.Section) bool {
	return f.declared().Names != nil && s.Get(f.StoredAs()) != "" && r.read(f, s) == nil
}

func scalar(text string) []string {
	if text == "" {
		return nil
	}
	return []string{text}
}

func first(value []string) string {
	if len(value) == 0 {
		return ""
	}
	return value[0]
}
