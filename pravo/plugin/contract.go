package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// The protocol's contract is that a plan keeps to the configuration, and a result to the plan.
// The errors name attributes and show no values, as only the caller knows which hold secrets.

const providersFault = "; this is a fault in the provider"

// checkPlan lets the legacy SDK, which is loose, stray from the configuration.
func (s *Schema) checkPlan(prior, config, planned cty.Value, loose bool) error {
	switch {
	case config.IsNull() && planned.IsNull():
		return nil
	case config.IsNull():
		return errors.New("the provider planned to keep the object that is to be deleted" + providersFault)
	case !usable(planned):
		return errors.New("the provider planned no object")
	case loose:
		return nil
	}
	if names := s.misplanned(prior, config, planned); names != nil {
		return fmt.Errorf("the provider did not plan %s as configured%s", strings.Join(names, ", "), providersFault)
	}
	return nil
}

// checkResult lets the legacy SDK, which is loose, stray from the plan.
func (s *Schema) checkResult(planned, made cty.Value, loose bool) error {
	switch {
	case !made.IsWhollyKnown():
		return errors.New("the provider left values unknown")
	case planned.IsNull() && !made.IsNull():
		return errors.New("the provider still returned the object after deleting it" + providersFault)
	case made.IsNull() || loose:
		return nil
	}
	if names := s.Departures(planned, made); names != nil {
		return fmt.Errorf("the provider did not keep to its plan for %s%s", strings.Join(names, ", "), providersFault)
	}
	return nil
}

// Departures names the attributes in which an object lacks a value that its plan knew.
func (s *Schema) Departures(planned, now cty.Value) (names []string) {
	for _, name := range s.Names() {
		a := s.Attributes[name]
		if !keeps(a.withEmptyBlocks(planned.GetAttr(name)), a.withEmptyBlocks(now.GetAttr(name))) {
			names = append(names, name)
		}
	}
	return names
}

// misplanned names the attributes for which the provider has planned what it may not.
func (s *Schema) misplanned(prior, config, planned cty.Value) (names []string) {
	for _, name := range s.Names() {
		a := s.Attributes[name]
		was := member(prior, cty.StringVal(name))
		if !a.mayPlan(was, a.withEmptyBlocks(config.GetAttr(name)), a.withEmptyBlocks(planned.GetAttr(name))) {
			names = append(names, name)
		}
	}
	return names
}

func (a *Attribute) mayPlan(prior, config, planned cty.Value) bool {
	switch {
	case a.WriteOnly, a.Computed && (config.IsNull() || !a.Optional), alike(config, planned):
		return true
	case !a.Block && !config.IsNull() && !prior.IsNull() && alike(prior, planned):
		return true // the provider takes the configured value for another spelling of the prior one
	case a.Nested == nil:
		return false
	case !config.IsKnown():
		return true // it is planned again when it is known
	case config.IsNull() || !usable(planned):
		return false
	case a.Nesting == Single || a.Nesting == Group:
		return a.Nested.mayPlan(prior, config, planned)
	case a.Nesting == Set:
		return true // nothing says which element was planned from which
	case config.LengthInt() != planned.LengthInt():
		return false
	}
	for key, element := range config.Elements() {
		if !a.Nested.mayPlan(member(prior, key), element, member(planned, key)) {
			return false
		}
	}
	return true
}

func (s *Schema) mayPlan(prior, config, planned cty.Value) bool {
	if !usable(config) || !usable(planned) {
		return !config.IsKnown() || alike(config, planned)
	}
	return s.misplanned(prior, config, planned) == nil
}

// withEmptyBlocks spells "no blocks" one way, as some providers return null for it.
func (a *Attribute) withEmptyBlocks(v cty.Value) cty.Value {
	switch {
	case !a.Block || !v.IsKnown():
		return v
	case v.IsNull():
		return a.Unset()
	case a.Nesting == Single || a.Nesting == Group:
		return a.Nested.withEmptyBlocks(v)
	default:
		return mapElements(v, func(_, element cty.Value) cty.Value { return a.Nested.withEmptyBlocks(element) })
	}
}

func (s *Schema) withEmptyBlocks(v cty.Value) cty.Value {
	if !usable(v) {
		return v
	}
	values := v.AsValueMap()
	for name, a := range s.Attributes {
		values[name] = a.withEmptyBlocks(values[name])
	}
	return cty.ObjectVal(values)
}

// alike is equality that passes over what unknowns say of themselves, and over the types of nulls.
func alike(a, b cty.Value) bool { return a.RawEquals(b) || keeps(a, b) && keeps(b, a) }

// keeps reports whether now has every value that planned knew.
func keeps(planned, now cty.Value) bool {
	switch {
	case planned.RawEquals(now):
		return true
	case !planned.IsKnown():
		// An unknown may come with promises, such as not to be null.
		return !now.IsKnown() || !planned.Range().Includes(now).RawEquals(cty.False)
	case planned.IsNull():
		return now.IsNull() || planned.Type() == cty.DynamicPseudoType
	case !usable(now) || !planned.CanIterateElements() || !now.CanIterateElements():
		return false
	case planned.Type().IsSetType():
		return keepsSet(planned.AsValueSlice(), now.AsValueSlice())
	case planned.LengthInt() != now.LengthInt():
		return false
	}
	for key, element := range planned.Elements() {
		if !hasMember(now, key) || !keeps(element, member(now, key)) {
			return false
		}
	}
	return true
}

// keepsSet lets a set shrink, as elements with unknowns may turn out to be equal.
func keepsSet(planned, now []cty.Value) bool {
	for _, p := range planned {
		if !slices.ContainsFunc(now, func(n cty.Value) bool { return keeps(p, n) }) {
			return false
		}
	}
	for _, n := range now {
		if !slices.ContainsFunc(planned, func(p cty.Value) bool { return keeps(p, n) }) {
			return false
		}
	}
	return len(now) <= len(planned)
}

func hasMember(v, key cty.Value) bool {
	switch typ := v.Type(); {
	case !usable(v):
		return false
	case typ.IsObjectType():
		return key.Type() == cty.String && typ.HasAttribute(key.AsString())
	default:
		return (typ.IsListType() || typ.IsMapType() || typ.IsTupleType()) && v.HasIndex(key).True()
	}
}

// member returns an attribute or an element, or null if there is none.
func member(v, key cty.Value) cty.Value {
	switch {
	case !hasMember(v, key):
		return cty.NullVal(cty.DynamicPseudoType)
	case v.Type().IsObjectType():
		return v.GetAttr(key.AsString())
	default:
		return v.Index(key)
	}
}
