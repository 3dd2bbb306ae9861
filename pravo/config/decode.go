package config

import (
	"fmt"
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/uapi/uapi/pravo/plugin"
)

// A decoder turns one attribute of a task into the value that its provider takes.
// CUE has no unknown, so a value is one if what it refers to is.
type decoder struct {
	*Root
	task *task
	name string
	refs found
	// waiting is those of refs that are not known yet.
	waiting []hit
}

func (r *Root) notConcrete(v cue.Value, hole string) error {
	if hole == v.Path().String() {
		const advice = "to mean the outer field of that name, give it an alias or a let"
		return r.errorAt(v, "%s refers to itself; %s", hole, advice)
	}
	return r.errorAt(v, "%s: value depends on %s, which is not concrete (is a -t tag missing?)", v.Path(), hole)
}

func (d *decoder) attribute(v cue.Value, a *plugin.Attribute, at string) (cty.Value, error) {
	// An open list or a map looks concrete even if only its definition has said anything.
	if !v.Exists() || a.Required && a.Nested == nil && onlyDeclared(v) {
		if a.Required {
			return cty.NilVal, d.errorAt(d.task.value, "%s is required", join(join(d.task.Addr, d.name), at))
		}
		return a.Unset(), nil
	}
	if !a.Configurable() {
		return a.Unset(), nil
	}
	return d.value(v, a.Type(), a, at, a.Required)
}

func onlyDeclared(v cue.Value) bool {
	declared, single := v.Source().(*ast.Field)
	return single && generated(declared.Pos())
}

// value takes a, unless nil, for the schema of nested objects.
func (d *decoder) value(v cue.Value, typ cty.Type, a *plugin.Attribute, at string, required bool) (cty.Value, error) {
	settled, defaulted := v.Default()
	concrete := settled.Err() == nil && settled.IsConcrete()
	makesUnknown := func(h hit) bool {
		if h.at == at && (h.exact || defaulted || typ.IsPrimitiveType()) {
			return true
		}
		overlaps := within(h.at, at) || within(at, h.at)
		return overlaps && !concrete
	}
	if slices.ContainsFunc(d.waiting, makesUnknown) {
		return cty.UnknownVal(typ), nil
	}
	switch {
	case concrete && settled.Kind() == cue.NullKind && a != nil && !required:
		return a.Unset(), nil
	case concrete:
		return d.concrete(settled, typ, a, at)
	case settled.Err() != nil && d.refs.hole == "":
		return cty.NilVal, d.errorAt(v, "%s cannot be evaluated: %v", v.Path(), d.explain(settled.Err()))
	case d.refs.hole != "" && !onlyDeclared(v):
		return cty.NilVal, d.notConcrete(v, d.refs.hole)
	case required || slices.ContainsFunc(d.refs.hits, func(h hit) bool { return h.at == at }):
		return cty.NilVal, d.errorAt(v, "%s needs a concrete value (is a -t tag missing?)", v.Path())
	default:
		return cty.NullVal(typ), nil // the provider chooses
	}
}

func (d *decoder) concrete(v cue.Value, typ cty.Type, a *plugin.Attribute, at string) (result cty.Value, err error) {
	switch v.Kind() {
	case cue.NullKind:
		return cty.NullVal(typ), nil
	case cue.StringKind:
		text, _ := v.String()
		result = cty.StringVal(text)
	case cue.BoolKind:
		flag, _ := v.Bool()
		result = cty.BoolVal(flag)
	case cue.IntKind, cue.FloatKind:
		result, err = numberIn(v)
	case cue.StructKind, cue.ListKind:
		if result, err = d.composite(v, typ, a, at); err != nil {
			return result, err
		}
	default:
		err = fmt.Errorf("providers take no %s; convert it to a string", v.Kind())
	}
	if err == nil && !result.Type().Equals(typ) {
		result, err = convert.Convert(result, typ)
	}
	if err != nil {
		return cty.NilVal, d.errorAt(v, "%s: %v", v.Path(), err)
	}
	return result, nil
}

func numberIn(v cue.Value) (cty.Value, error) {
	if v.Kind() == cue.IntKind {
		if n, err := v.Int64(); err == nil {
			return cty.NumberIntVal(n), nil // parsing would give it 512 bits, which are slow to print
		}
	}
	digits, _ := v.MarshalJSON()
	return cty.ParseNumberVal(string(digits))
}

// composite returns an object or a tuple, for conversion to the type.
func (d *decoder) composite(v cue.Value, typ cty.Type, a *plugin.Attribute, at string) (cty.Value, error) {
	var inner *plugin.Attribute
	if a != nil && a.Nested != nil {
		if a.Nesting == plugin.Single || a.Nesting == plugin.Group {
			return d.object(v, a.Nested, at)
		}
		inner = &plugin.Attribute{Nested: a.Nested, Nesting: plugin.Single}
	}
	items, entries := []cty.Value{}, map[string]cty.Value{}
	for selector, member := range members(v) {
		memberType := typeOfMember(typ, selector)
		if inner != nil {
			memberType = inner.Type()
		}
		value, err := d.value(member, memberType, inner, join(at, step(selector)), true)
		if err != nil {
			return value, err
		}
		if v.Kind() == cue.ListKind {
			items = append(items, value)
		} else {
			entries[selector.Unquoted()] = value
		}
	}
	if v.Kind() == cue.ListKind {
		return cty.TupleVal(items), nil
	}
	if typ.IsObjectType() {
		for name, memberType := range typ.AttributeTypes() {
			if _, set := entries[name]; !set {
				entries[name] = cty.NullVal(memberType)
			}
		}
	}
	return cty.ObjectVal(entries), nil
}

func typeOfMember(typ cty.Type, selector cue.Selector) cty.Type {
	isIndex := selector.Type() == cue.IndexLabel
	switch {
	case typ.IsCollectionType():
		return typ.ElementType()
	case typ.IsTupleType() && isIndex && selector.Index() < typ.Length():
		return typ.TupleElementType(selector.Index())
	case typ.IsObjectType() && !isIndex && typ.HasAttribute(selector.Unquoted()):
		return typ.AttributeType(selector.Unquoted())
	default:
		return cty.DynamicPseudoType
	}
}

func (d *decoder) object(v cue.Value, s *plugin.Schema, at string) (_ cty.Value, err error) {
	values := map[string]cty.Value{}
	for _, name := range s.Names() {
		inner := join(at, cue.Str(name).String())
		if values[name], err = d.attribute(field(v, name), s.Attributes[name], inner); err != nil {
			return cty.NilVal, err
		}
	}
	return cty.ObjectVal(values), nil
}
