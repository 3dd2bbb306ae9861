package catalogue

import (
	"math"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A Resource declares one kind of uci section.
type Resource struct {
	// Path is the route: "firewall/rules".
	Path    string
	Package string
	// Type may end in "*", which stands for the value of the field that is InType.
	Type string
	// Prefix begins the generated ids of a collection. A resource without one is a singleton.
	Prefix string
	// Creates names the section that a PATCH makes when a singleton has none.
	Creates string
	// Ordered means that the daemon goes by the order of the sections.
	Ordered bool
	// Reloads names init scripts, with a "?" after those reloaded only while they run.
	Reloads []string
	// Rules checks what no single field can.
	Rules  func(Draft)
	Doc    string
	Fields []Field
}

// A Form declares the body of a write to something that is not a uci section.
type Form struct {
	// Name is that of its schema.
	Name string
	// Ignored are members of the answer, so that a read can be sent back.
	Ignored []string
	Rules   func(Draft)
	Fields  []Field
}

// A Kind is a field's JSON type.
type Kind int

// The kinds.
const (
	String Kind = iota
	Int
	Bool
	List // of strings
	IntOrString
)

// A Field declares one member of a resource's JSON, stored as one uci option.
type Field struct {
	// These are published as the members of resources.Field, which explains them.

	Name     string
	Kind     Kind
	Option   string
	Required bool
	Default  string
	Enum     []string
	Format   *Format
	Range    *Range
	MaxItems int
	Refers   *Reference
	Unique   bool
	Secret   bool
	Sticky   bool
	Protos   []string
	Doc      string

	// The rest say how the option is read and stored. Outside programs do not see them.

	Multiline bool     // line breaks are allowed
	Unsplit   bool     // a plain option is one item of the list, spaces and all
	Compact   bool     // one item is stored as a plain option
	Loose     bool     // a lone string is taken for a list of one, and a list for its words
	AnyText   bool     // any text that is not a word for false reads as true
	InType    bool     // stored in the section's type, where Resource.Type has "*"
	Alias     bool     // derived, yet API v2 can write it
	ReportAs  string   // the alias to name when the field is missing
	Formerly  string   // an option that older releases wrote in error: read, and removed on write
	Truthy    []string // what the daemon takes for true, if it is pickier than the shell
	// Names are integers that the daemon lets a file spell as words.
	Names map[string]string
	// Derive computes a read-only field from another's values.
	Derive Derivation
}

// A Derivation computes a value from what read gives for other fields.
type Derivation func(read func(field string) []string) []string

func firstOf(list string) Derivation {
	return func(read func(string) []string) []string {
		if all := read(list); len(all) > 0 && all[0] != "" {
			return []string{all[0]}
		}
		return nil
	}
}

func restOf(list string) Derivation {
	return func(read func(string) []string) []string {
		if all := read(list); len(all) > 1 {
			return all[1:]
		}
		return nil
	}
}

// A Range is inclusive.
type Range struct{ Min, Max int64 }

func between(low, high int64) *Range { return &Range{low, high} }

// A Reference says that a value must name another section. resources.Reference explains its members.
type Reference struct {
	Package, Type string
	By            string
	Where         [2]string
	Wildcard      bool
	Noun          string
	// Also admits further names.
	Also func(p *uci.Package, value string) bool
}

// The values of a Bool.
const (
	on  = "1"
	off = "0"
)

var (
	portNumber = between(1, math.MaxUint16)
	portOrZero = between(0, math.MaxUint16)
	unsigned32 = between(0, math.MaxUint32)
	signed32   = between(math.MinInt32, math.MaxInt32)
	atLeastOne = between(1, math.MaxInt32)
)

func words(text string) []string { return strings.Fields(text) }
