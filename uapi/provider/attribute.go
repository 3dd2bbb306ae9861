package provider

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/resources"
)

// An attribute is described once, for resources, data sources and ephemeral resources alike.
type attribute struct {
	name, doc string
	typ       tftypes.Type
	traits    trait
	// field, unless nil, checks a configured value.
	field *resources.Field
}

type trait int

const (
	required trait = 1 << iota
	optional
	computed
	// stable is a computed attribute that a write does not change.
	stable
	// replacing cannot change in place.
	replacing
	sensitive
	writeOnly
	// local says how to manage the object, so changing it needs no write.
	local
	// hidden is left out of the data source.
	hidden
)

func (a attribute) is(t trait) bool { return a.traits&t != 0 }

func (a attribute) with(t trait) attribute {
	a.traits |= t
	return a
}

// asOptional is for a field that the router needs only sometimes.
func (a attribute) asOptional() attribute {
	a.traits &^= required
	a.traits |= optional
	return a
}

func input(name string, typ tftypes.Type, traits trait, doc string) attribute {
	return attribute{name: name, typ: typ, doc: doc, traits: traits}
}

func output(name string, typ tftypes.Type, doc string) attribute {
	return attribute{name: name, typ: typ, doc: doc, traits: computed}
}

var attributeTypes = map[resources.Kind]tftypes.Type{
	resources.String:      tftypes.String,
	resources.IntOrString: tftypes.String,
	resources.Int:         tftypes.Number,
	resources.Bool:        tftypes.Bool,
	resources.List:        stringList,
}

func attributeOf(f *resources.Field) attribute {
	a := attribute{name: f.Name, doc: f.Doc, field: f, traits: optional, typ: attributeTypes[f.Kind]}
	if f.ReadOnly() {
		a.traits = computed
	} else if f.Required && f.Protos == nil {
		a.traits = required
	}
	if f.Enum != nil {
		a.doc += " One of " + strings.Join(f.Enum, ", ") + "."
	}
	if f.Protos != nil {
		a.doc += " Only for proto " + strings.Join(f.Protos, ", ") + "."
	}
	return a
}

// formField returns the attribute for one of a form's fields.
func formField(form *resources.Form, name string) attribute {
	i := slices.IndexFunc(form.Fields, func(f resources.Field) bool { return f.Name == name })
	return attributeOf(&form.Fields[i])
}

// encode spells a known value as the router takes it.
func (a attribute) encode(value tftypes.Value) json.RawMessage {
	if a.field != nil && a.field.Kind == resources.IntOrString {
		digits := as[string](value)
		if n, err := strconv.Atoi(digits); err == nil && strconv.Itoa(n) == digits {
			return json.RawMessage(digits)
		}
	}
	return toJSON(value)
}

// check returns what is wrong with the configured value by itself.
func (a attribute) check(config values) (faults resources.Invalid) {
	if a.field == nil || !config.known(a.name) {
		return nil
	}
	if a.is(required) && empty(config[a.name]) {
		faults.Add(a.name, resources.Required, "must not be empty")
	}
	for _, fault := range a.field.Check(a.encode(config[a.name])) {
		faults.Add(a.name+strings.TrimPrefix(fault.Field, a.field.Name), fault.Code, "%s", fault.Message)
	}
	return faults
}

// flatten returns nil for a null object.
func flatten(object tftypes.Value) values {
	if object.IsNull() {
		return nil
	}
	all := values{}
	for name, value := range as[map[string]tftypes.Value](object) {
		nested, isObject := value.Type().(tftypes.Object)
		switch {
		case !isObject:
			all[name] = value
		case !value.IsKnown():
			all[name] = unknown(tftypes.Bool)
			for key, typ := range nested.AttributeTypes {
				all[name+"."+key] = unknown(typ)
			}
		case !value.IsNull():
			all[name] = flag(true)
			for key, member := range as[map[string]tftypes.Value](value) {
				all[name+"."+key] = member
			}
		}
	}
	return all
}

// object undoes flatten.
func (v values) object(typ tftypes.Type) tftypes.Value { return v.objectAt("", typ) }

func (v values) objectAt(prefix string, typ tftypes.Type) tftypes.Value {
	object, ok := typ.(tftypes.Object)
	if !ok {
		panic(fmt.Sprintf("%v is not the type of a schema", typ))
	}
	members := map[string]tftypes.Value{}
	// A nested object is null unless its holder or one of its members is set.
	set := prefix == "" || v.has(strings.TrimSuffix(prefix, "."))
	for name, typ := range object.AttributeTypes {
		value := v[prefix+name]
		switch {
		case typ.Is(tftypes.Object{}) && !value.IsKnown():
			value = unknown(typ)
		case typ.Is(tftypes.Object{}):
			value = v.objectAt(name+".", typ)
		case value.IsNull():
			value = tftypes.NewValue(typ, nil)
		}
		members[name] = value
		set = set || !value.IsNull()
	}
	if !set {
		return tftypes.NewValue(typ, nil)
	}
	return tftypes.NewValue(typ, members)
}
