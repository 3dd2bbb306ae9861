package engine

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

const reasonWriteOnly = "it sets a write-only attribute, and its provider asks for a change"

// writeOnlyChanged asks the provider about a task that would be skipped. No record holds a trace of
// a write-only value, so only the provider can tell that one is new. The object is not read for this.
func (p *planner) writeOnlyChanged(t *Task, r *state.Record, config cty.Value) (bool, error) {
	if t.Instance.VersionsWriteOnly || t.Schema.Storable(config).RawEquals(config) {
		return false, nil
	}
	prior, err := p.objectOf(p.calls, t, r, r.Object)
	if err != nil {
		return false, err
	}
	c := newChange(t, NoOp)
	c.setPrior(prior)
	d, err := p.decide(c, config, true)
	return d.action != NoOp, err
}

// isWriteOnly reports whether a path leads to a write-only attribute, or into one.
func isWriteOnly(s *plugin.Schema, path cty.Path) bool {
	for _, step := range path {
		attribute, named := step.(cty.GetAttrStep)
		if !named {
			continue
		}
		a := s.Attributes[attribute.Name]
		if a == nil {
			return false
		}
		if a.WriteOnly || a.Nested == nil {
			return a.WriteOnly
		}
		s = a.Nested
	}
	return false
}
