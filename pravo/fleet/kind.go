package fleet

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/routers"
	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/resources"
)

// A kind is a type of document, and the provider's type behind it.
type kind struct {
	name, typ string
	schema    *plugin.Schema
	// resource is nil for what the catalogue does not model.
	resource *resources.Resource
	fields   map[string]*field
}

// A field is what one path of "desired" takes.
type field struct {
	form     form
	required bool
	// secret has a write-only twin, and private is for nothing but secrets.
	secret, private bool
	rules           *resources.Field
}

// TypeName is a provider's type as documents name it.
func TypeName(typ string) (name string) {
	for word := range strings.SplitSeq(strings.TrimPrefix(typ, "uapi_"), "_") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}

func kindsOf(schemas *plugin.Schemas) (map[string]*kind, error) {
	kinds := map[string]*kind{}
	for _, typ := range schemas.Resources.Types() {
		s, err := schemas.Resources.Get(typ)
		if err != nil {
			return nil, err
		}
		k := &kind{name: TypeName(typ), typ: typ, schema: s, resource: routers.Resource(typ), fields: map[string]*field{}}
		k.addFields(s, "")
		k.adapt()
		kinds[k.name] = k
	}
	return kinds, nil
}

func (k *kind) addFields(s *plugin.Schema, prefix string) {
	for name, a := range s.Attributes {
		switch {
		case a.Nested != nil:
			k.addFields(a.Nested, name+".")
		case a.Configurable() && !a.WriteOnly && !strings.HasSuffix(name, "_wo_version") && name != "id" && name != "lazy_adoption":
			f := &field{form: scalar, required: a.Required, secret: s.Attributes[name+"_wo"] != nil, private: a.Sensitive, rules: routers.Field(k.typ, prefix+name)}
			if a.Type().IsListType() {
				f.form = list
			} else if a.Type().IsPrimitiveType() {
				f.form = map[cty.Type]form{cty.String: scalar, cty.Number: number, cty.Bool: flag}[a.Type()]
			}
			k.fields[prefix+name] = f
		}
	}
}

func oneOf(values ...string) *field {
	return &field{form: scalar, rules: &resources.Field{Enum: values}}
}

// adapt is where documents differ from the provider.
func (k *kind) adapt() {
	drop := func(names ...string) {
		maps.DeleteFunc(k.fields, func(name string, _ *field) bool { return slices.Contains(names, name) })
	}
	if k.fields["on_destroy"] != nil {
		k.fields["on_destroy"] = oneOf("delete", "keep")
	}
	drop("extra", "extra_lists", "extra_secrets")
	switch k.name {
	case "Package":
		drop("name", "installed")
		k.fields["state"] = oneOf("present", "absent")
	case "PackageFeed":
		drop("name")
	case "Service":
		drop("name", "running", "restart_on", "reload_on")
		k.fields["state"] = oneOf("running", "stopped")
	case "File":
		drop("content_base64")
		k.fields["source"] = &field{form: scalar}
	case "SystemPassword":
		k.fields["password"].required = true
	case "UciSection":
		drop("options", "lists", "secret_options")
		k.fields["id"] = &field{form: scalar}
	}
}

// orders is the kind of section whose order this kind declares, or "".
func (k *kind) orders() string {
	if name, ok := strings.CutSuffix(k.name, "Order"); ok {
		return name
	}
	return ""
}

// optionMaps are the provider's attributes for uci options by name. A document has them all under the first.
type optionMaps struct{ plain, lists, secrets string }

// optionMaps is the zero value for a kind that is no uci section.
func (k *kind) optionMaps() optionMaps {
	switch {
	case k.name == "UciSection":
		return optionMaps{"options", "lists", "secret_options_wo"}
	case k.resource != nil:
		return optionMaps{"extra", "extra_lists", "extra_secrets_wo"}
	default:
		return optionMaps{}
	}
}

// option returns the uci option that a path names directly, or "".
func (k *kind) option(path string) string {
	holder, name, _ := strings.Cut(path, ".")
	if holder != k.optionMaps().plain || !uci.ValidName(name) || resources.Raw("").Hides(name) {
		return ""
	}
	return name
}

func (k *kind) isOption(path string) bool { return k.option(path) != "" }

func (k *kind) isHolder(path string) bool {
	a := k.schema.Attributes[path]
	return path != "" && path == k.optionMaps().plain || a != nil && a.Nested != nil
}

// isLater reports whether a field is one that a document may have been written without knowing.
func (k *kind) isLater(path string, s section) bool {
	rules := k.fields[path].rules
	return rules != nil && rules.LaterFor(s.text("proto"))
}

// check gives a leaf the form of its field.
func (k *kind) check(l *leaf, faults *faults) {
	f := k.fields[l.path]
	fail := func(format string, args ...any) { faults.add(l.at, k.name+": "+l.path+" "+format, args...) }
	switch {
	case k.isOption(l.path):
		if l.form == scalar && l.text == "" {
			l.form = null // uci cannot store it
		}
		l.masked = l.form == scalar && resources.Raw("").IsSecret("", k.option(l.path), l.text)
	case k.isHolder(l.path) && l.form == null:
	case k.isHolder(l.path):
		fail("must be a map")
	case f == nil && k.fields[path0(l.path)] != nil:
		faults.add(l.at, "%s: %s cannot be a map", k.name, path0(l.path))
	case f == nil:
		faults.add(l.at, "%s has no field %s%s", k.name, l.path, suggest(l.path, slices.Collect(maps.Keys(k.fields))))
	case l.form == secret && (!f.secret || f.form == list):
		fail("cannot take a secret, as the router gives its value back to any reader")
	case l.form == null || l.form == secret:
	case (l.form == list || l.form == edit) && f.form != list:
		fail("must be a single value")
	default:
		if message := f.coerce(l); message != "" {
			fail("%s", message)
		}
	}
}

func path0(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }

// coerce returns what is wrong with the value, which it never quotes.
func (f *field) coerce(l *leaf) string {
	l.masked = f.private
	switch value, isFlag := parseBool(l.text); {
	case f.form == list && l.form == scalar:
		l.form, l.items, l.text = list, []string{l.text}, ""
	case f.form == flag && !isFlag:
		return "must be true or false"
	case f.form == flag:
		l.form, l.text = flag, strconv.FormatBool(value)
	case f.form == number:
		if _, ok := parseInt(l.text); !ok {
			return wantDecimal
		}
		l.form = number
	}
	if f.rules == nil {
		return ""
	}
	value := l.canonical()
	if _, isInt := parseInt(l.text); f.rules.Kind == resources.IntOrString && isInt {
		value = l.text
	} else if l.form == edit {
		value = quote(l.items)
	}
	if faults := f.rules.Check(json.RawMessage(value)); faults != nil {
		return faults[0].Message
	}
	return ""
}
