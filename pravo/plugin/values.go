package plugin

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// Propose is the state that a provider is asked to plan for: the configuration wins,
// and a computed attribute that it leaves null keeps its prior value, unless that was configured.
func (s *Schema) Propose(prior, config cty.Value) cty.Value {
	if !usable(prior) || !usable(config) {
		return config
	}
	proposed := config.AsValueMap()
	for name, a := range s.Attributes {
		was, now := prior.GetAttr(name), proposed[name]
		switch {
		case a.Computed && now.IsNull() && (!a.Optional || !a.showsConfiguration(was)):
			proposed[name] = was
		case a.Nested != nil && usable(was) && usable(now):
			proposed[name] = a.propose(was, now)
		}
	}
	return cty.ObjectVal(proposed)
}

// showsConfiguration reports whether a nested value holds an attribute that no provider can have computed.
func (a *Attribute) showsConfiguration(v cty.Value) bool {
	if a.Nested == nil || !usable(v) {
		return false
	}
	objects := []cty.Value{v}
	if a.Nesting != Single && a.Nesting != Group {
		objects = v.AsValueSlice()
	}
	for _, object := range objects {
		for name, inner := range a.Nested.Attributes {
			value := member(object, cty.StringVal(name))
			if !value.IsNull() && (!inner.Computed || inner.showsConfiguration(value)) {
				return true
			}
		}
	}
	return false
}

func usable(v cty.Value) bool { return v.IsKnown() && !v.IsNull() }

func (a *Attribute) propose(prior, config cty.Value) cty.Value {
	if a.Nesting == Single || a.Nesting == Group {
		return a.Nested.Propose(prior, config)
	}
	var unmatched []cty.Value
	if a.Nesting == Set {
		unmatched = prior.AsValueSlice()
	}
	return mapElements(config, func(key, element cty.Value) cty.Value {
		if a.Nesting == Set { // an element has no name but its content
			unchanged := func(was cty.Value) bool { return a.Nested.Propose(was, element).RawEquals(was) }
			if i := slices.IndexFunc(unmatched, unchanged); i >= 0 {
				element = unmatched[i]
				unmatched = slices.Delete(unmatched, i, i+1)
			}
			return element
		}
		was, err := cty.IndexPath(key).Apply(prior)
		if err != nil {
			return element
		}
		return a.Nested.Propose(was, element)
	})
}

// mapElements keeps the kind of a collection.
func mapElements(v cty.Value, change func(key, element cty.Value) cty.Value) cty.Value {
	if v.LengthInt() == 0 {
		return v
	}
	var items []cty.Value
	entries := map[string]cty.Value{}
	for key, element := range v.Elements() {
		if v.Type().IsMapType() || v.Type().IsObjectType() {
			entries[key.AsString()] = change(key, element)
		} else {
			items = append(items, change(key, element))
		}
	}
	switch typ := v.Type(); {
	case typ.IsMapType() && cty.CanMapVal(entries):
		return cty.MapVal(entries)
	case typ.IsListType() && cty.CanListVal(items):
		return cty.ListVal(items)
	case typ.IsSetType() && cty.CanSetVal(items):
		return cty.SetVal(items)
	case items == nil:
		return cty.ObjectVal(entries)
	default:
		return cty.TupleVal(items)
	}
}

// Storable returns an object with its write-only attributes null.
func (s *Schema) Storable(v cty.Value) cty.Value {
	if !usable(v) {
		return v
	}
	var values map[string]cty.Value
	for name, a := range s.Attributes {
		if !a.WriteOnly && a.Nested == nil || v.GetAttr(name).IsNull() {
			continue
		}
		if values == nil {
			values = v.AsValueMap()
		}
		switch value := values[name]; {
		case a.WriteOnly:
			values[name] = cty.NullVal(a.Type())
		case a.Nesting == Single || a.Nesting == Group:
			values[name] = a.Nested.Storable(value)
		case value.IsKnown():
			storable := func(_, element cty.Value) cty.Value { return a.Nested.Storable(element) }
			values[name] = mapElements(value, storable)
		}
	}
	if values == nil {
		return v
	}
	return cty.ObjectVal(values)
}
