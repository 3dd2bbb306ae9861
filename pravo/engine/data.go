package engine

import (
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/state"
)

func (p *planner) planData(t *Task) (*Change, error) {
	config, err := p.eval.Config(t)
	if err != nil {
		return nil, err
	}
	c, n := newChange(t, Read), p.nodes[t.Addr]
	r := n.current()
	if r != nil && r.Mode == string(Managed) {
		return nil, fmt.Errorf("its record is a resource; "+
			"give the data source another name, so that the old %s is deleted", r.Type)
	}
	c.Reasons = p.reasons(t, r, hashOf(config))
	c.Config = Value{config}
	c.Sensitive = t.Masked()
	settings, _ := p.processOf(t.Instance).settings()
	switch {
	case p.awaits(c) || !config.IsWhollyKnown() || !settings.IsWhollyKnown():
		c.Deferred, c.Writes = true, true
		c.Planned = Value{withUnknowns(t, config)}
		c.Reasons = []string{"it waits for changes to its inputs"}
	case c.Reasons == nil && !p.due(t, r, true):
		c.Action = NoOp
		p.skip(c, n)
		return c, p.standIn(t, r)
	default:
		if err := p.readData(c, n); err != nil {
			return nil, err
		}
	}
	if t.Read {
		p.eval.Fill(t, c.Planned.Value)
	}
	return c, nil
}

func (p *planner) awaits(c *Change) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(c.Dependencies, func(addr string) bool { return p.changes[addr].pending() })
}

// withUnknowns is a data source before it is read.
func withUnknowns(t *Task, config cty.Value) cty.Value {
	values := config.AsValueMap()
	for name, a := range t.Schema.Attributes {
		if a.Computed && values[name].IsNull() {
			values[name] = cty.UnknownVal(a.Type())
		}
	}
	return cty.ObjectVal(values)
}

func (p *planner) readData(c *Change, n *node) error {
	typ, err := p.typeOf(p.calls, c.task)
	if err == nil {
		c.Planned.Value, c.Warnings, err = typ.ReadData(p.calls, c.Config.Value)
	}
	if err != nil {
		return c.task.redactError(err, c.Config.Value)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	c.Refreshed, c.Writes = true, true
	if c.Reasons != nil {
		return nil
	}
	c.Reasons = []string{"its record has expired"}
	if was, ok := Decode(c.task, n.record); ok && was.RawEquals(c.Planned.Value) {
		r := *n.record
		r.RefreshedAt = state.Now()
		_, r.ProviderConfig = p.processOf(c.task.Instance).settings()
		c.Action, c.Writes = NoOp, false
		n.record, n.read = &r, true
	}
	return nil
}
