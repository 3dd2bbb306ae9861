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
	// NewID makes an id where the daemon would not take Prefix and a ULID. It returns "" for the usual one.
	NewID func(proto, ulid string) string
	// Creates names the section that a PATCH makes when a singleton has none.
	Creates string
	// Ordered means that the daemon goes by the order of the sections.
	Ordered bool
	// Later means that the first release did not have the resource.
	Later bool
	// Root means that the sections name code which runs as root, so a write needs the scopes of a raw one.
	Root bool
	// Dialect is that of the fields which name none.
	Dialect Dialect
	// Reloads names init scripts, with a "?" after those reloaded only while they run.
	Reloads Words

	// Tidy runs before the rules on a write that changes something. It may edit the section, to keep options in
	// step that the daemon reads together.
	Tidy func(Draft)
	// Rules checks what no single field can, within the section.
	Rules func(Draft)
	// Across checks the section against other sections and the router's files. API v2 goes without it.
	Across func(Draft)
	// Sees lists the types, as PACKAGE.TYPE, whose change can make Across find a fault here.
	Sees Words
	// V2 gives the resource's copy in API v2 what only that version has.
	V2 func(*Resource)

	Doc string
	// Fields are those that the resource came with. LaterFields were added since: a client that does not know
	// them leaves their options alone.
	Fields, LaterFields []Field
}

// A Form declares the body of a write to something that is not a uci section.
type Form struct {
	// Name is that of its schema.
	Name string
	// Ignored are members of the answer, so that a read can be sent back.
	Ignored Words
	Rules   func(Draft)
	Fields  []Field
}

// A Kind is a field's JSON type.
type Kind uint8

// The kinds.
const (
	String Kind = iota
	Int
	Bool
	List // of strings
	IntOrString
)

// A Field declares one member of a resource's JSON, stored as one uci option. The daemon holds some two thousand,
// so what few of them need is in Quirks.
type Field struct {
	_ [0]func() // spares the daemon the code that would compare arrays of them

	// These are published as the members of resources.Field, which explains them.

	Name     string
	Option   string
	Default  string
	Enum     Words
	Protos   Words
	Doc      string
	Format   *Format
	Range    *Range
	Refers   *Reference
	Quirks   *Quirks
	Kind     Kind
	Required bool
	Unique   bool
	Secret   bool
	Sticky   bool

	// The rest say how the option is read and stored. Outside programs do not see them.

	Dialect   Dialect
	Root      bool // the value is run as root, so changing it needs the scopes of a raw write
	Multiline bool // line breaks are allowed
	Unsplit   bool // a plain option is one item of the list, spaces and all
	Compact   bool // one item is stored as a plain option
	Joined    bool // all items are stored as one plain option, with spaces between them
	ListOnly  bool // the daemon overlooks a plain option, so that reads as unset; even a String is stored as a list
	Loose     bool // a lone string is taken for a list of one, and a list for its words
}

// Quirks are the rarer parts of a Field.
type Quirks struct {
	// MaxItems bounds a list.
	MaxItems int
	// MoreProtos also take the field. For them it is a later one.
	MoreProtos Words
	// Implied are values that the daemon only understands by the option's absence. They are never stored.
	Implied Words
	// Formerly is an older name of the option: it is read, and removed when the field is written.
	Formerly string
	// Names are integers that the daemon lets a file spell as words.
	Names map[string]string
	// NameOf is the Int field with the same option. This one reads that option where it is no number.
	NameOf string
	// InForce works out what the daemon goes by, where that depends on the section's other options. It is given
	// the stored value or "", and returns "" for the Default.
	InForce func(s *uci.Section, stored string) string
	// Derive computes a read-only field from another's values.
	Derive Derivation
	// ReportAs is the alias to name when the field is missing.
	ReportAs string

	Alias     bool // derived, yet API v2 can write it
	AnyText   bool // any text that is not a word for false reads as true
	InType    bool // stored in the section's type, where Resource.Type has "*"
	Sensitive bool // released as readable, yet masked wherever else options are shown
}

// A Dialect is the set of words that a daemon takes for true. It knows their opposites too, and for any other
// word goes by its default.
type Dialect uint8

// The dialects.
const (
	Shell     Dialect = iota + 1 // 1, true, on, yes and enabled, as config_get_bool has it; the default
	Fw4                          // all of those but enabled
	Blobmsg                      // 1 and true: programs that read through libuci's blob helpers, as netifd does
	DigitOnly                    // 1
)

// A Derivation computes a value from what read gives for other fields.
type Derivation func(read func(field string) []string) []string

func firstOf(list []string) []string {
	if len(list) == 0 || list[0] == "" {
		return nil
	}
	return list[:1]
}

// A Range is inclusive.
type Range struct{ Min, Max int64 }

// A Reference says that a value must name another section. resources.Reference explains its members.
type Reference struct {
	Package, Type string
	By            string
	Where         [2]string
	Wildcard      bool
	Noun          string
	// Names picks the names out of a value of a section, where the value is not simply one.
	Names func(s *uci.Section, value string) []string
	// Also admits further names.
	Also func(p *uci.Package, name string) bool
}

// The values of a Bool.
const (
	on  = "1"
	off = "0"
)

var (
	portNumber = &Range{1, math.MaxUint16}
	portOrZero = &Range{0, math.MaxUint16}
	unsigned32 = &Range{0, math.MaxUint32}
	signed32   = &Range{math.MinInt32, math.MaxInt32}
	atLeastOne = &Range{1, math.MaxInt32}
)

// randomEnd returns the last n characters of a ULID, of which 16 are random.
func randomEnd(ulid string, n int) string { return ulid[max(0, len(ulid)-n):] }

// Words is a list with white space between its items. Unlike a slice, it can be a constant.
type Words string

// List returns the items, or nil if there are none.
func (w Words) List() []string {
	if w == "" {
		return nil
	}
	return strings.Fields(string(w))
}

// Has reports whether word is one of the items.
func (w Words) Has(word string) bool {
	for item := range strings.FieldsSeq(string(w)) {
		if item == word {
			return true
		}
	}
	return false
}
