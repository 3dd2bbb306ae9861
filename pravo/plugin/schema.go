package plugin

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"
)

// Schemas is all that a provider says of itself. It is cached as JSON.
type Schemas struct {
	Provider   *Schema              `json:"provider"`
	Resources  *Catalogue           `json:"resources"`
	Data       *Catalogue           `json:"data"`
	Ephemerals *Catalogue           `json:"ephemerals"`
	Functions  map[string]*Function `json:"functions"`
	// PlansDestroy means that it wants to see a delete planned. Unprompted means that
	// it works without first being asked for these schemas.
	PlansDestroy bool `json:"plans_destroy"`
	Unprompted   bool `json:"unprompted"`
}

// A Catalogue is schemas by type. Each is decoded when it is first needed: a large
// provider has thousands.
type Catalogue struct {
	encoded map[string]json.RawMessage
	decoded sync.Map
}

// MarshalJSON implements json.Marshaler.
func (c *Catalogue) MarshalJSON() ([]byte, error) { return json.Marshal(c.encoded) }

// UnmarshalJSON implements json.Unmarshaler.
func (c *Catalogue) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &c.encoded) }

// Types is sorted.
func (c *Catalogue) Types() []string { return slices.Sorted(maps.Keys(c.encoded)) }

// Get returns the schema of a type.
func (c *Catalogue) Get(typ string) (*Schema, error) {
	if s, ok := c.decoded.Load(typ); ok {
		return s.(*Schema), nil
	}
	s := new(Schema)
	if c.encoded[typ] == nil {
		return nil, fmt.Errorf("the provider has no type %s", typ)
	} else if err := json.Unmarshal(c.encoded[typ], s); err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", typ, err)
	}
	c.decoded.Store(typ, s)
	return s, nil
}

// A Schema describes an object. Only an outermost one has a version.
type Schema struct {
	Version    int64                 `json:"version,omitempty"`
	Doc        string                `json:"doc,omitempty"`
	Attributes map[string]*Attribute `json:"attributes"`

	once  sync.Once
	typ   cty.Type
	names []string
}

// A Nesting says how many objects a nested attribute holds.
type Nesting string

// The nestings. A Group is a Single that is never null.
const (
	Single Nesting = "single"
	Group  Nesting = "group"
	List   Nesting = "list"
	Set    Nesting = "set"
	Map    Nesting = "map"
)

// An Attribute has either a Plain type or a Nested schema. Blocks are attributes too.
type Attribute struct {
	Plain   *cty.Type `json:"type,omitempty"`
	Nested  *Schema   `json:"nested,omitempty"`
	Nesting Nesting   `json:"nesting,omitempty"`
	Doc     string    `json:"doc,omitempty"`

	Block      bool `json:"block,omitempty"`
	Required   bool `json:"required,omitempty"`
	Optional   bool `json:"optional,omitempty"`
	Computed   bool `json:"computed,omitempty"`
	Sensitive  bool `json:"sensitive,omitempty"`
	WriteOnly  bool `json:"write_only,omitempty"`
	Deprecated bool `json:"deprecated,omitempty"`
}

// A Function that is Variadic takes its last parameter any number of times.
type Function struct {
	Parameters []cty.Type `json:"parameters"`
	Variadic   bool       `json:"variadic,omitempty"`
	Result     cty.Type   `json:"result"`
	Doc        string     `json:"doc,omitempty"`
}

func (s *Schema) derive() {
	types := map[string]cty.Type{}
	for name, a := range s.Attributes {
		types[name] = a.Type()
	}
	s.typ, s.names = cty.Object(types), slices.Sorted(maps.Keys(types))
}

// Type is that of the object.
func (s *Schema) Type() cty.Type { s.once.Do(s.derive); return s.typ }

// Names is sorted.
func (s *Schema) Names() []string { s.once.Do(s.derive); return s.names }

// Configurable is false of an attribute that only the provider sets.
func (a *Attribute) Configurable() bool { return a.Required || a.Optional }

// Type is that of the attribute's value.
func (a *Attribute) Type() cty.Type {
	if a.Nested == nil {
		return *a.Plain
	}
	object := a.Nested.Type()
	switch {
	case a.Nesting == Single || a.Nesting == Group:
		return object
	case a.Block && object.HasDynamicTypes():
		return cty.DynamicPseudoType
	case a.Nesting == List:
		return cty.List(object)
	case a.Nesting == Set:
		return cty.Set(object)
	default:
		return cty.Map(object)
	}
}

// Unset is the attribute's value when the configuration leaves it out.
func (a *Attribute) Unset() cty.Value {
	switch {
	case !a.Block || a.Nesting == Single:
		return cty.NullVal(a.Type())
	case a.Nesting == Group:
		return a.Nested.Unset()
	case a.Nesting == Map:
		return cty.MapValEmpty(a.Nested.Type())
	case a.Nesting == Set:
		return cty.SetValEmpty(a.Nested.Type())
	default:
		return cty.ListValEmpty(a.Nested.Type())
	}
}

// Unset is the configuration that sets nothing.
func (s *Schema) Unset() cty.Value {
	values := map[string]cty.Value{}
	for name, a := range s.Attributes {
		values[name] = a.Unset()
	}
	return cty.ObjectVal(values)
}

// Paths returns the dotted names of the wanted attributes, nested ones too.
func (s *Schema) Paths(wanted func(*Attribute) bool) (paths []string) {
	for _, name := range s.Names() {
		if a := s.Attributes[name]; wanted(a) {
			paths = append(paths, name)
		} else if a.Nested != nil {
			for _, inner := range a.Nested.Paths(wanted) {
				paths = append(paths, name+"."+inner)
			}
		}
	}
	return paths
}
