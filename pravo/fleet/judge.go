package fleet

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
)

// hiddenText stands for an old value that must not be shown.
const hiddenText = "(hidden)"

// PolicyInput returns a host's plan as policies read it, or nil if it has no changes. What HideOld keeps out of the
// report is not in it either: whether a policy holds would tell a value, one guess at a time.
func (f *Fleet) PolicyInput(p *Pass) ([]byte, error) {
	if p.Outcome != Planned {
		return nil, nil
	}
	plan := *p.plan
	if f.HideOld != nil && f.HideOld(p.Host) {
		plan.Changes = make([]*engine.Change, len(p.plan.Changes))
		for i, c := range p.plan.Changes {
			plan.Changes[i] = withoutOldValues(c)
		}
	}
	return json.Marshal(plan.Document(true))
}

func withoutOldValues(c *engine.Change) *engine.Change {
	// A plan carries these over from the old object, so they are hidden on both sides.
	tellsOfOld := func(name string) bool {
		return name == "etag" || strings.HasSuffix(name, "_digest") || slices.Contains(c.Sensitive, name)
	}
	own := *c
	own.Planned = hideAttributes(c.Planned, tellsOfOld)
	own.Prior = hideAttributes(c.Prior, func(name string) bool {
		isRaw := slices.Contains([]string{"options", "lists", "extra", "extra_lists"}, name) &&
			c.Prior.GetAttr(name).Type().IsMapType()
		return isRaw || name == "content" || name == "content_base64" || tellsOfOld(name)
	})
	return &own
}

func hideAttributes(object engine.Value, hides func(name string) bool) engine.Value {
	if object.IsZero() || !object.IsKnown() || object.IsNull() {
		return object
	}
	attributes := object.AsValueMap()
	for name, value := range attributes {
		if hides(name) {
			attributes[name] = hidden(value)
		}
	}
	return engine.Value{Value: cty.ObjectVal(attributes)}
}

// hidden keeps the keys of a map, which a report shows too, but not the length of a list.
func hidden(v cty.Value) cty.Value {
	switch {
	case !v.IsKnown() || v.IsNull():
		return v
	case v.Type().IsMapType():
		members := v.AsValueMap()
		for key, member := range members {
			members[key] = hidden(member)
		}
		return cty.ObjectVal(members)
	case v.Type().IsListType():
		return listOf([]string{hiddenText})
	default:
		return cty.StringVal(hiddenText)
	}
}
