package resources

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources/internal/catalogue"
)

// Inside this package a field's value is a []string in uci's canonical spelling:
// nil for unset, one item for a scalar, "1" or "0" for a boolean, and decimal
// for an integer.

const (
	on  = "1"
	off = "0"
)

// read returns a field's stored value as the consuming daemon understands it.
func (r *Resource) read(f *Field, s *uci.Section) []string { return asUnicode(r.readBytes(f, s)) }

// readBytes is read, with the bytes that are not UTF-8 as they are.
func (r *Resource) readBytes(f *Field, s *uci.Section) []string {
	switch {
	case s == nil:
		return nil
	case f.derived():
		return f.quirks().Derive(func(name string) []string { return r.read(r.field(name), s) })
	case f.quirks().InType:
		return scalar(strings.TrimPrefix(s.Type, strings.TrimSuffix(r.Type, "*")))
	}
	o, ok := s.Option(f.StoredAs())
	if !ok && f.quirks().Formerly != "" {
		o, ok = s.Option(f.quirks().Formerly)
	}
	if !ok || f.declared().ListOnly && !o.List {
		return nil
	}
	text := strings.Join(o.Values, " ")
	switch f.Kind {
	case Bool:
		return scalar(f.readBool(text, cmp.Or(f.declared().Dialect, r.declared().Dialect)))
	case Int:
		return scalar(f.readInt(text))
	case List:
		if f.declared().Joined || !o.List && !f.declared().Unsplit {
			return orNil(strings.Fields(text))
		}
		return o.Values
	case IntOrString:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return scalar(strconv.FormatInt(n, 10))
		}
	case String:
		if _, err := strconv.ParseInt(text, 0, 64); err == nil && f.NameOf() != "" {
			return nil
		}
	}
	return scalar(text)
}

// shown returns what the daemon goes by, where that can be told from the section.
func (r *Resource) shown(f *Field, s *uci.Section) []string {
	value := r.read(f, s)
	if inForce := f.quirks().InForce; inForce != nil {
		text := inForce(s, first(value))
		if f.Kind == Int { // it may have taken another option as that is spelled
			text = f.readInt(text)
		}
		value = scalar(text)
	}
	if value == nil {
		return scalar(f.Default)
	}
	return value
}

// boolWords are in an order that lets a dialect know the first few.
var boolWords = [...]struct{ yes, no string }{
	{"1", "0"}, {"true", "false"}, {"on", "off"}, {"yes", "no"}, {"enabled", "disabled"},
}

var wordsKnown = [...]int{catalogue.DigitOnly: 1, catalogue.Blobmsg: 2, catalogue.Fw4: 4, catalogue.Shell: 5}

func (f *Field) readBool(text string, dialect catalogue.Dialect) string {
	for _, word := range boolWords[:wordsKnown[cmp.Or(dialect, catalogue.Shell)]] {
		switch text {
		case word.yes:
			return on
		case word.no:
			return off
		}
	}
	if f.quirks().AnyText {
		return on
	}
	return ""
}

// readInt takes hex and octal as strtol does, and the count of a rate such as "25/s". A rate in another unit
// is no number of events a second.
func (f *Field) readInt(text string) string {
	if number, ok := f.quirks().Names[text]; ok {
		return number
	}
	text, unit, _ := strings.Cut(strings.TrimSpace(text), "/")
	n, err := strconv.ParseInt(text, 0, 64)
	perSecond := unit == "" || catalogue.Words("s se sec seco secon second").Has(unit)
	if err != nil || strings.ContainsAny(text, "_oO") || !perSecond {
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
	if f.quirks().InType {
		s.Type = strings.TrimSuffix(r.Type, "*") + first(value)
		return
	}
	o, stored := s.Option(f.StoredAs())
	// fw4 drops a section that has a list where it expects an option.
	wantsOption := (f.Kind != List || f.MaxItems == 1 || f.declared().Joined) && !f.declared().ListOnly
	misshapen := wantsOption && o.List && len(o.Values) == 1
	if f.quirks().Formerly != "" {
		s.Delete(f.quirks().Formerly)
	}
	switch {
	case stored && value != nil && !misshapen && r.means(f, s, value):
	case value == nil && r.read(f, s) == nil && (f.quirks().Names != nil || f.NameOf() != ""):
		// The option holds a table's name or its number, and this is the field for the other. Removing it
		// would move the route into the main table.
	case f.declared().Joined:
		s.Set(f.StoredAs(), strings.Join(value, " "))
	case f.declared().ListOnly || f.Kind == List && (!f.declared().Compact || len(value) > 1):
		s.SetList(f.StoredAs(), value)
	default:
		s.Set(f.StoredAs(), first(value))
	}
}

// means takes bytes that are not UTF-8 both as they are, and as JSON gives them.
func (r *Resource) means(f *Field, s *uci.Section, value []string) bool {
	stored := r.readBytes(f, s)
	return slices.Equal(stored, value) || slices.Equal(asUnicode(stored), value)
}

func scalar(text string) []string {
	if text == "" {
		return nil
	}
	return []string{text}
}

func orNil(items []string) []string {
	if len(items) == 0 {
		return nil
	}
	return items
}

func first(value []string) string {
	if len(value) == 0 {
		return ""
	}
	return value[0]
}
