package resources

import (
	"cmp"
	"math"
	"slices"
	"strconv"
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

	later bool
	decl  *catalogue.Field
}

var (
	undeclared catalogue.Field
	noQuirks   catalogue.Quirks
)

// LaterFor reports whether the field was added after its resource was released, or for an interface with this
// proto. A client may not know of it then, and only one that has set the option may remove it.
func (f *Field) LaterFor(proto string) bool { return f.later || f.quirks().MoreProtos.Has(proto) }

// Implies reports whether a value is accepted and not stored, because the daemon only understands the option's
// absence. The stored view then reads null.
func (f *Field) Implies(value string) bool { return f.quirks().Implied.Has(value) }

// NameOf returns the integer field that is stored in the same option, if this one gives that by its name.
func (f *Field) NameOf() string { return f.quirks().NameOf }

// NeedsRawScopes reports whether changing the field takes the scopes of a raw write, as its value runs as root.
func (f *Field) NeedsRawScopes() bool { return f.declared().Root }

func (f *Field) quirks() *catalogue.Quirks { return cmp.Or(f.declared().Quirks, &noQuirks) }

// pathOf names the field in a fault, or one item if it is a list.
func (f *Field) pathOf(item int) string {
	if f.Kind == List {
		return f.Name + "[" + strconv.Itoa(item) + "]"
	}
	return f.Name
}

// declared says how the field is read and stored. One that an outside program has made gets the zero value.
func (f *Field) declared() *catalogue.Field { return cmp.Or(f.decl, &undeclared) }

// derived reports whether the field has no option of its own.
func (f *Field) derived() bool { return f.quirks().Derive != nil }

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
func (f *Field) ReadOnly() bool { return f.derived() && !f.quirks().Alias }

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

	// names picks the names out of a value, and also admits further ones.
	names func(s *uci.Section, value string) []string
	also  func(p *uci.Package, name string) bool
}
