package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

func (p *planner) planResource(t *Task) (*Change, error) {
	config, err := p.eval.Config(t)
	if err != nil {
		return nil, err
	}
	c, n := newChange(t, NoOp), p.nodes[t.Addr]
	if r := n.current(); r != nil && (r.Type != t.Type || r.Mode != string(t.Mode) || r.Provider != t.Instance.Source) && r.Mode == string(Managed) {
		return nil, fmt.Errorf("its record is a %s of %s; give the %s another name, so that the old object is deleted", r.Type, r.Provider, t.Type)
	}
	if err := p.stageImport(t, n, config); err != nil {
		return nil, err
	}
	hash := hashOf(t.Schema.Storable(config))
	if _, err := p.refresh(t, n, p.reasons(t, n.current(), hash) != nil); err != nil {
		return nil, err
	}
	r := n.current()
	if c.Reasons = p.reasons(t, r, hash); c.Reasons == nil {
		p.skip(c, n)
		return c, p.standIn(t, r)
	}
	if err := p.refreshInputs(t); err != nil {
		return nil, err
	}
	prior := plugin.Object{Value: cty.NullVal(t.Schema.Type())}
	if r != nil && !r.Gone && r.Mode == string(Managed) {
		if prior, err = p.objectOf(p.calls, t, r, r.Object); err != nil {
			return nil, err
		}
	}
	c.Forced = slices.Contains(p.Replace, t.Addr)
	d, err := p.decide(t, prior, config, c.Forced, true)
	if err != nil {
		return nil, err
	}
	if d.action == Replace && t.Lifecycle.PreventDestroy {
		return nil, errors.New("it would be replaced, but has prevent_destroy")
	}
	c.Action, c.RequiresReplace, c.Warnings, c.Sensitive = d.action, d.replace, slices.Concat(n.warnings, d.Warnings), t.Masked()
	if r != nil { // a secret may have flowed into the old value
		c.Sensitive = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Sensitive, r.Sensitive))))
	}
	c.Config, c.Secrets, c.Prior, c.Planned, c.Private = Value{t.Schema.Storable(config)}, Value{d.config}, Value{prior.Value}, Value{d.Value}, prior.Private
	c.Refreshed, c.Writes = n.read, d.action != NoOp || slices.ContainsFunc(c.Reasons, func(reason string) bool { return reason != reasonFull })
	if t.Read {
		p.eval.Fill(t, d.Value)
	}
	return c, nil
}

const reasonFull = "--full plans everything"

// reasons says why a task must be planned. With none, its record stands in.
func (p *planner) reasons(t *Task, r *state.Record, hash string) (reasons []string) {
	if r == nil || r.Mode != string(t.Mode) || r.Type != t.Type {
		return []string{"it has no record"}
	}
	for _, c := range []struct {
		holds  bool
		reason string
	}{
		{hash == "", "an input is not known until the apply"},
		{hash != "" && r.ConfigHash != "" && hash != r.ConfigHash, "its configuration has changed"},
		{r.ConfigHash == "", "its configuration has not been applied whole"},
		{r.ProviderVersion != t.Instance.Version || r.SchemaVersion != t.Schema.Version, "its provider's version has changed"},
		{r.ProviderKey != t.Instance.Key, "its provider instance has changed"},
		{r.Gone, "it has been deleted outside pravo"},
		{r.Marked() && !r.Gone, "it has been changed outside pravo"},
		{len(r.Deposed) > 0, "an object that it replaced is still to be deleted"},
		{slices.Contains(p.Replace, t.Addr), "--replace names it"},
		{p.Full, reasonFull},
	} {
		if c.holds {
			reasons = append(reasons, c.reason)
		}
	}
	return reasons
}

// skip leaves a task as it is. Its record is still written if its edges have changed, as they order deletes.
func (p *planner) skip(c *Change, n *node) {
	n.mu.Lock()
	defer n.mu.Unlock()
	c.Skipped, c.Reasons = true, []string{"its configuration matches its record"}
	c.Refreshed, c.unread = n.read, !n.read && p.Spec.Expired(c.task, n.record, p.now)
	c.Writes = !slices.Equal(c.Dependencies, n.stored.Dependencies)
}

// stageImport keeps the record in memory.
func (p *planner) stageImport(t *Task, n *node, config cty.Value) (err error) {
	var r *state.Record
	switch {
	case n.current() != nil:
	case t.Import != "":
		r, err = p.importRecord(t, t.Import)
	case t.Guess != nil:
		r, err = p.guessRecord(t, t.Guess(cty.UnknownAsNull(t.Schema.Storable(config))))
	}
	if r != nil && err == nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.record, n.imported, n.read = r, true, true
	}
	return err
}

// A decision is what a provider would do to one object.
type decision struct {
	plugin.Planned
	action  Action
	replace []string
	// config is what Planned was made from.
	config cty.Value
}

func (w *walk) decide(t *Task, prior plugin.Object, config cty.Value, forced, validate bool) (d decision, err error) {
	typ, err := w.typeOf(w.calls, t)
	var warnings plugin.Warnings
	if err == nil && validate {
		warnings, err = typ.Validate(w.calls, config)
	}
	if d.config = ignoring(t, prior.Value, config); err == nil {
		d.Planned, err = typ.Plan(w.calls, prior, d.config)
	}
	if err != nil {
		return d, t.discreet(err, config)
	}
	warnings = append(warnings, d.Warnings...)
	for _, path := range d.Replace {
		was, wasErr := path.Apply(prior.Value)
		now, nowErr := path.Apply(d.Value)
		if !prior.Value.IsNull() && ((wasErr == nil) != (nowErr == nil) || wasErr == nil && !was.RawEquals(now)) {
			d.replace = append(d.replace, plugin.PathString(path))
		}
	}
	switch {
	case prior.Value.IsNull():
		d.action = Create
	case forced || d.replace != nil:
		d.action, d.config = Replace, config
		d.Planned, err = typ.Plan(w.calls, plugin.Object{Value: cty.NullVal(t.Schema.Type())}, config)
		warnings = append(warnings, d.Warnings...)
	case d.Value.RawEquals(prior.Value):
		d.action = NoOp
	default:
		d.action = Update
	}
	d.Warnings = slices.Compact(warnings)
	return d, t.discreet(err, config)
}

// ignoring gives the attributes of ignore_changes their prior values.
func ignoring(t *Task, prior, config cty.Value) cty.Value {
	ignored := t.Lifecycle.IgnoreChanges
	if ignored == nil || prior.IsNull() {
		return config
	}
	values := config.AsValueMap()
	for name, a := range t.Schema.Attributes {
		if (slices.Contains(ignored, name) || slices.Contains(ignored, "*")) && !a.WriteOnly && (!a.Computed || !values[name].IsNull()) {
			values[name] = prior.GetAttr(name)
		}
	}
	return cty.ObjectVal(values)
}

func (p *planner) planRemoval(stub *Task) (*Change, error) {
	n := p.nodes[stub.Addr]
	r := n.record
	c := &Change{Writes: true, Sensitive: r.Sensitive, Subject: Subject{
		Addr: r.Addr, Mode: Mode(r.Mode), Type: r.Type, Name: r.Name, Action: Delete, Provider: r.ProviderKey, Dependencies: r.Dependencies,
		Reasons: []string{map[bool]string{false: "it is no longer declared", true: "everything is destroyed"}[n.task != nil]},
	}}
	if c.Mode == Data {
		return c, nil
	}
	if n.task != nil && n.task.Lifecycle.PreventDestroy {
		return nil, errors.New("it would be destroyed, but has prevent_destroy")
	}
	t, err := p.taskFor(r)
	if err != nil {
		return nil, err
	}
	if _, err := p.refresh(t, n, true); err != nil {
		return nil, err
	}
	if c.task, c.Refreshed, c.Prior = t, n.read, (Value{cty.NullVal(t.Schema.Type())}); t.Instance.Task == nil {
		c.Warnings = []string{"provider " + r.ProviderKey + " is no longer declared, so this is deleted through one that has no configuration"}
	}
	if n.record.Gone || p.Spec.Forgets[r.Addr] {
		c.Reasons = append(c.Reasons, map[bool]string{true: "it is gone already", false: "another task has its object"}[n.record.Gone])
		return c, nil
	}
	prior, err := p.objectOf(p.calls, t, n.record, n.record.Object)
	if err != nil {
		return nil, err
	}
	c.Prior, c.Private = Value{prior.Value}, prior.Private
	warnings, err := p.previewDelete(t, prior)
	c.Warnings = append(c.Warnings, warnings...)
	return c, err
}

func (w *walk) previewDelete(t *Task, prior plugin.Object) (plugin.Warnings, error) {
	if !t.Instance.Schemas.PlansDestroy {
		return nil, nil
	}
	typ, err := w.typeOf(w.calls, t)
	if err != nil {
		return nil, err
	}
	planned, err := typ.Plan(w.calls, prior, cty.NullVal(t.Schema.Type()))
	return planned.Warnings, err
}
