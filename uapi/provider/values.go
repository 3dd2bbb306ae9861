package provider

import (
	"encoding/json"
	"maps"
	"math/big"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// values are the attributes of one object. A nested one has a dot in its name, as in
// the catalogue, and its holder is a bool that is null or unknown when the holder is.
// A missing attribute is null.
type values map[string]tftypes.Value

var (
	stringList = tftypes.List{ElementType: tftypes.String}
	stringMap  = tftypes.Map{ElementType: tftypes.String}
	listMap    = tftypes.Map{ElementType: stringList}
)

func text(s string) tftypes.Value { return tftypes.NewValue(tftypes.String, s) }
func flag(b bool) tftypes.Value   { return tftypes.NewValue(tftypes.Bool, b) }

func unknown(typ tftypes.Type) tftypes.Value { return tftypes.NewValue(typ, tftypes.UnknownValue) }

func texts(items []string) tftypes.Value {
	all := make([]tftypes.Value, len(items))
	for i, item := range items {
		all[i] = text(item)
	}
	return tftypes.NewValue(stringList, all)
}

// has is true of an unknown value too.
func (v values) has(name string) bool { return !v[name].IsNull() }

// known reports whether the value is set, and known throughout.
func (v values) known(name string) bool { return v.has(name) && v[name].IsFullyKnown() }

// as returns the zero value for one that is null or unknown.
func as[T string | bool | []tftypes.Value | map[string]tftypes.Value](value tftypes.Value) (native T) {
	if !value.IsNull() {
		_ = value.As(&native) // the schema fixes the type
	}
	return native
}

func (v values) text(name string) string { return as[string](v[name]) }
func (v values) is(name string) bool     { return as[bool](v[name]) }

func (v values) texts(name string) (items []string) {
	for _, item := range as[[]tftypes.Value](v[name]) {
		items = append(items, as[string](item))
	}
	return items
}

// entries returns a copy of a map.
func (v values) entries(name string) values {
	all := values{}
	maps.Copy(all, as[map[string]tftypes.Value](v[name]))
	return all
}

// same is false if either is unknown.
func same(a, b tftypes.Value) bool {
	if a.IsNull() || b.IsNull() {
		return a.IsNull() && b.IsNull()
	}
	return a.IsFullyKnown() && b.IsFullyKnown() && a.Equal(b)
}

// empty is true of the values that uci cannot tell from an unset option.
func empty(value tftypes.Value) bool {
	spelled := string(toJSON(value))
	return spelled == "null" || spelled == `""` || spelled == "[]" || spelled == "{}"
}

// refresh takes the router's value, unless the one in v is only another spelling of it.
func (v values) refresh(name string, found tftypes.Value) {
	if !empty(v[name]) || !empty(found) {
		v[name] = found
	}
}

// toJSON takes a known value.
func toJSON(value tftypes.Value) (data json.RawMessage) {
	switch typ := value.Type(); {
	case value.IsNull():
		return json.RawMessage("null")
	case typ.Is(tftypes.Bool):
		return strconv.AppendBool(nil, as[bool](value))
	case typ.Is(tftypes.Number):
		n := new(big.Float)
		_ = value.As(&n) // it is one
		return n.Append(nil, 'f', -1)
	case typ.Is(tftypes.List{}):
		items := []json.RawMessage{}
		for _, item := range as[[]tftypes.Value](value) {
			items = append(items, toJSON(item))
		}
		data, _ = json.Marshal(items) //nolint:errchkjson // Its items are JSON.
	case typ.Is(tftypes.Map{}):
		members := document{}
		for key, member := range as[map[string]tftypes.Value](value) {
			members[key] = toJSON(member)
		}
		data = members.encode()
	default:
		data, _ = json.Marshal(as[string](value)) //nolint:errchkjson // A string always encodes.
	}
	return data
}

// A document is one of the router's JSON objects.
type document map[string]json.RawMessage

func (d document) encode() json.RawMessage {
	data, _ := json.Marshal(d) //nolint:errchkjson // Its members are JSON.
	return data
}

// member follows a dotted name. The names that /raw adds begin with a dot, and are not nested.
func (d document) member(name string) json.RawMessage {
	if holder, key, nested := strings.Cut(name, "."); nested && holder != "" {
		return d.object(holder)[key]
	}
	return d[name]
}

func (d document) set(name string, value json.RawMessage) {
	if holder, key, nested := strings.Cut(name, "."); nested && holder != "" {
		inner := d.object(holder)
		inner[key] = value
		d[holder] = inner.encode()
		return
	}
	d[name] = value
}

func (d document) object(name string) document {
	inner := document{}
	_ = json.Unmarshal(d[name], &inner) // a missing one is empty
	return inner
}

// value is null for a member that is missing, or not of the type. A number reads as a string too.
func (d document) value(name string, typ tftypes.Type) tftypes.Value {
	options := tftypes.ValueFromJSONOpts{IgnoreUndefinedAttributes: true}
	value, _ := tftypes.ValueFromJSONWithOpts(d.member(name), typ, options)
	return value
}

func (d document) text(name string) string { return as[string](d.value(name, tftypes.String)) }
func (d document) is(name string) bool     { return string(d.member(name)) == "true" }
