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

// read returns a field's stored value as the consuming daemon understands it.
func (r *Resource) read(f *Field, s *uci.Section) []string {
	switch {
	case s == nil:
		return nil
	case f.derive != nil:
		return f.derive(func(name string) []string { return r.read(r.field(name), s) })
	case f.inType:
		return scalar(strings.TrimPrefix(s.Type, strings.TrimSuffix(r.Type, "*")))
	}
	o, ok := s.Option(f.StoredAs())
	if !ok && f.formerly != "" {
		o, ok = s.Option(f.formerly)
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
		if !o.List && !f.unsplit {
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

func (f *Field) readBool(text string) string {
	trues, falses := [...]string{"1", "true", "on", "yes", "enabled"}, [...]string{"0", "false", "off", "no", "disabled"}
	for i, word := range trues {
		// A daemon that knows a word for true knows its opposite.
		if known := f.truthy == nil || slices.Contains(f.truthy, word); known && text == word {
			return on
		} else if known && text == falses[i] {
			return off
		}
	}
	if f.anyText {
		return on
	}
	return ""
}

// readInt takes hex and octal as strtol does, and the count of a rate such as "25/s".
func (f *Field) readInt(text string) string {
	if number, ok := f.names[text]; ok {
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
	if f.inType {
		s.Type = strings.TrimSuffix(r.Type, "*") + first(value)
		return
	}
	o, stored := s.Option(f.StoredAs())
	// fw4 drops a section that has a list where it expects an option.
	misshapen := (f.Kind != List || f.MaxItems == 1) && o.List && len(o.Values) == 1
	if f.formerly != "" {
		s.Delete(f.formerly)
	}
	switch {
	case stored && value != nil && !misshapen && slices.Equal(r.read(f, s), value):
	case value == nil && r.holdsOwnName(f, s):
	case f.Kind == List && (!f.compact || len(value) > 1):
		s.SetList(f.StoredAs(), value)
	default:
		s.Set(f.StoredAs(), first(value))
	}
}

// holdsOwnName recognises a routing table named in the router's rt_tables. It reads
// as null, so null must not remove it: the route would move into the main table.
func (r *Resource) holdsOwnName(f *Field, s *uci.Section) bool {
	return f.names != nil && s.Get(f.StoredAs()) != "" && r.read(f, s) == nil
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
