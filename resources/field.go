package resources

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources/internal/catalogue"
)

// A Kind is a field's JSON type.
type Kind int

// The kinds.
const (
	String Kind = Kind(catalogue.String)
	Int    Kind = Kind(catalogue.Int)
	Bool   Kind = Kind(catalogue.Bool)
	List   Kind = Kind(catalogue.List) // of strings
	// IntOrString is an integer in Range, or a string that Enum or Format allows.
	IntOrString Kind = Kind(catalogue.IntOrString)
)

// A Field is one member of a resource's JSON, stored as one uci option.
type Field struct {
	// Name has a dot if the member is nested: "match.src_zone".
	Name string
	Kind Kind
	// Option is the uci option, where that is not the name's last part.
	Option   string
	Required bool
	// Default is what an unset option reads as, in uci's spelling. It is never written.
	Default string

	// Enum lists the allowed values. With a Format too, either may admit a value.
	Enum   []string
	Format *Format
	// Range bounds an integer, or a string's length in bytes. See Bounds.
	Range *Range
	// MaxItems bounds a list. See Items.
	MaxItems int
	Refers   *Reference
	Unique   bool

	// Secret fields are write-only. Reads show has_<name> instead, and null keeps
	// the stored value.
	Secret bool
	// Sticky fields survive a PUT that leaves them out; null still removes them.
	// They are those that older clients do not know, and would break things by dropping.
	Sticky bool
	// Protos limits the field to interfaces with one of these protos.
	Protos []string
	Doc    string

	decl *catalogue.Field
}

var undeclared catalogue.Field

// declared says how the field is read and stored. One that an outside program has made gets the zero value.
func (f *Field) declared() *catalogue.Field { return cmp.Or(f.decl, &undeclared) }

// derived reports whether the field has no option of its own.
func (f *Field) derived() bool { return f.declared().Derive != nil }

// A Format is a syntax for strings.
type Format struct {
	// Noun completes "must be ...".
	Noun string
	// Pattern is the syntax as a regular expression, if one can say it.
	Pattern string

	valid func(string) bool
}

// Valid reports whether value has the syntax.
func (f *Format) Valid(value string) bool { return f.valid(value) }

// A Range is inclusive.
type Range struct{ Min, Max int64 }

const (
	// maxText bounds any one string. It is far above what a daemon takes on a line.
	maxText  = 16 << 10
	maxItems = 10_000
)

// Items returns MaxItems, or the default.
func (f *Field) Items() int { return cmp.Or(f.MaxItems, maxItems) }

// Bounds returns Range, or the default for the field's kind.
func (f *Field) Bounds() Range {
	switch {
	case f.Range != nil:
		return *f.Range
	case f.Kind == Int || f.Kind == IntOrString:
		return Range{0, math.MaxInt32}
	default:
		return Range{0, maxText}
	}
}

// ReadOnly reports whether the field is computed. A write ignores it.
func (f *Field) ReadOnly() bool { return f.derived() && !f.declared().Alias }

// Member splits the name into the object that holds it, if any, and its own key.
func (f *Field) Member() (object, key string) {
	if object, key, nested := strings.Cut(f.Name, "."); nested {
		return object, key
	}
	return "", f.Name
}

// StoredAs is the uci option's name.
func (f *Field) StoredAs() string {
	_, key := f.Member()
	return cmp.Or(f.Option, key)
}

func (f *Field) takenBy(proto string) bool {
	return f.Protos == nil || slices.Contains(f.Protos, proto)
}

func protoOf(s *uci.Section) string { return cmp.Or(s.Get("proto"), "none") }

// A Reference says that a value must name another section.
type Reference struct {
	Package, Type string
	// By is the option that holds the name. If empty, it is the section's own.
	By string
	// Where, if set, is an option and the value that it must have.
	Where [2]string
	// Wildcard admits "*".
	Wildcard bool
	// Noun completes "must name ...".
	Noun string

	// also admits further names.
	also func(p *uci.Package, value string) bool
}

func (ref *Reference) resolves(p *uci.Package, value string) bool {
	if ref.Wildcard && value == "*" || ref.also != nil && ref.also(p, value) {
		return true
	}
	return slices.ContainsFunc(p.Sections(), func(s *uci.Section) bool {
		if s.Type != ref.Type || ref.Where[0] != "" && s.Get(ref.Where[0]) != ref.Where[1] {
			return false
		}
		if ref.By == "" {
			return s.Name == value
		}
		return s.Get(ref.By) == value
	})
}
