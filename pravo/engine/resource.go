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
	if err := checkSameKind(t, n.current()); err != nil {
		return nil, err
	}
	if err := p.stageImport(t, n, config); err != nil {
		return nil, err
	}
	if c.Reasons, err = p.examine(t, n, config); err != nil {
		return nil, err
	}
	r := n.current()
	if c.Reasons == nil {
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
		c.Tainted = r.Tainted
	}
	c.Forced = slices.Contains(p.Replace, t.Addr)
	c.setPrior(prior)
	d, err := p.decide(c, config, true)
	if err != nil {
		return nil, err
	}
	if d.action == Replace && t.Lifecycle.PreventDestroy {
		return nil, errors.New("it would be replaced, but has prevent_destroy")
	}
	c.Action, c.RequiresReplace = d.action, d.replace
	c.Warnings = slices.Concat(n.warnings, d.Warnings)
	c.Sensitive = t.Masked()
	if r != nil { // a secret may have flowed into the old value
		c.Sensitive = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Sensitive, r.Sensitive))))
	}
	c.Config = Value{t.Schema.Storable(config)}
	c.Secrets = Value{d.config}
	c.Planned = Value{d.Value}
	c.Refreshed = n.read
	recordOutdated := slices.ContainsFunc(c.Reasons, func(reason string) bool { return reason != reasonFull })
	c.Writes = d.action != NoOp || recordOutdated
	if t.Read {
		p.eval.Fill(t, d.Value)
	}
	return c, nil
}

// checkSameKind refuses a task that would take the place of another kind of object, and so lose track of it.
func checkSameKind(t *Task, r *state.Record) error {
	if r == nil || r.Mode != string(Managed) {
		return nil
	}
	if r.Type == t.Type && r.Provider == t.Instance.Source {
		return nil
	}
	return fmt.Errorf("its record is a %s of %s; give the %s another name, so that the old object is deleted",
		r.Type, r.Provider, t.Type)
}

// examine reads a resource if that is due, and says why it must be planned.
func (p *planner) examine(t *Task, n *node, config cty.Value) ([]string, error) {
	hash := hashOf(t.Schema.Storable(config))
	wanted := p.reasons(t, n.current(), hash) != nil
	if _, err := p.refresh(t, n, wanted); err != nil {
		return nil, err
	}
	if reasons := p.reasons(t, n.current(), hash); reasons != nil {
		return reasons, nil
	}
	if changed, err := p.writeOnlyChanged(t, n.current(), config); !changed || err != nil {
		return nil, err
	}
	if _, err := p.refresh(t, n, true); err != nil {
		return nil, err
	}
	return append(p.reasons(t, n.current(), hash), reasonWriteOnly), nil
}

const reasonFull = "--full plans everything"

// reasons says why a task must be planned. With none, its record stands in.
func (p *planner) reasons(t *Task, r *state.Record, hash string) (reasons []string) {
	if r == nil || r.Mode != string(t.Mode) || r.Type != t.Type {
		return []string{"it has no record"}
	}
	upgraded := r.ProviderVersion != t.Instance.Version || r.SchemaVersion != t.Schema.Version
	for _, c := range []struct {
		holds  bool
		reason string
	}{
		{hash == "", "an input is not known until the apply"},
		{hash != "" && r.ConfigHash != "" && hash != r.ConfigHash, "its configuration has changed"},
		{r.ConfigHash == "", "its configuration has not been applied whole"},
		{r.Tainted && !r.Gone, "its creation has failed"},
		{upgraded, "its provider's version has changed"},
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
	c.Skipped = true
	c.Reasons = []string{"its configuration matches its record"}
	c.Refreshed = n.read
	c.unread = !n.read && p.Spec.Expired(c.task, n.record, p.now)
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
	// replaced is the object that a Replace deletes, with the private data that was planned for it.
	replaced plugin.Object
}

// decide plans the way from a change's prior object to a configuration.
func (w *walk) decide(c *Change, config cty.Value, validate bool) (decision, error) {
	typ, err := w.typeOf(w.calls, c.task)
	var warnings plugin.Warnings
	if err == nil && validate {
		warnings, err = typ.Validate(w.calls, config)
	}
	var d decision
	if err == nil {
		d, err = w.planAction(typ, c, config)
	}
	d.Warnings = slices.Compact(append(warnings, d.Warnings...))
	return d, c.task.redactError(err, config)
}

func (w *walk) planAction(typ plugin.Type, c *Change, config cty.Value) (d decision, err error) {
	prior, none := c.priorObject(), cty.NullVal(typ.Schema.Type())
	// Nothing of a tainted object is carried over, and the provider may be unable to plan from it.
	if c.Tainted {
		d = decision{action: Replace, config: config, replaced: prior}
		d.Planned, err = typ.Plan(w.calls, plugin.Object{Value: none}, config)
		return d, err
	}
	d.config = ignoring(c.task, prior.Value, config)
	if d.Planned, err = typ.Plan(w.calls, prior, d.config); err != nil {
		return d, err
	}
	d.replace = forcing(typ.Schema, prior.Value, d.Planned)
	switch {
	case prior.Value.IsNull():
		d.action = Create
	case c.Forced || d.replace != nil:
		first := d.Planned
		d.action, d.config = Replace, config
		d.replaced = plugin.Object{Value: prior.Value, Private: first.Private, Identity: prior.Identity}
		d.Planned, err = typ.Plan(w.calls, plugin.Object{Value: none, Private: first.Private}, config)
		d.Warnings = append(first.Warnings, d.Warnings...)
	case d.Value.RawEquals(prior.Value):
		d.action = NoOp
	default:
		d.action = Update
	}
	return d, err
}

// forcing returns the paths that cannot change in place, and do change. A write-only one is null
// before and after, so for that the provider's word is taken.
func forcing(s *plugin.Schema, prior cty.Value, planned plugin.Planned) (paths []string) {
	if prior.IsNull() {
		return nil
	}
	for _, path := range planned.Replace {
		was, wasErr := path.Apply(prior)
		now, nowErr := path.Apply(planned.Value)
		changed := (wasErr == nil) != (nowErr == nil) || wasErr == nil && !was.RawEquals(now)
		if changed || isWriteOnly(s, path) {
			paths = append(paths, plugin.PathString(path))
		}
	}
	return paths
}

// ignoring gives the attributes of ignore_changes their prior values.
func ignoring(t *Task, prior, config cty.Value) cty.Value {
	ignored := t.Lifecycle.IgnoreChanges
	if ignored == nil || prior.IsNull() {
		return config
	}
	values := config.AsValueMap()
	for name, a := range t.Schema.Attributes {
		// A computed attribute that is left out keeps its value anyway, unless it is an optional nested one.
		stays := a.Computed && values[name].IsNull() && (a.Nested == nil || !a.Optional)
		if (slices.Contains(ignored, name) || slices.Contains(ignored, "*")) && !a.WriteOnly && !stays {
			values[name] = prior.GetAttr(name)
		}
	}
	return cty.ObjectVal(values)
}

func (p *planner) planRemoval(stub *Task) (*Change, error) {
	n := p.nodes[stub.Addr]
	r := n.record
	reason := "it is no longer declared"
	if n.task != nil {
		reason = "everything is destroyed"
	}
	c := &Change{Writes: true, Sensitive: r.Sensitive, Subject: Subject{
		Addr:         r.Addr,
		Mode:         Mode(r.Mode),
		Type:         r.Type,
		Name:         r.Name,
		Action:       Delete,
		Provider:     r.ProviderKey,
		Dependencies: r.Dependencies,
		Reasons:      []string{reason},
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
	c.task = t
	c.Refreshed = n.read
	c.Prior = Value{cty.NullVal(t.Schema.Type())}
	if t.Instance.Task == nil {
		const warning = "provider %s is no longer declared, so this is deleted through one that has no configuration"
		c.Warnings = []string{fmt.Sprintf(warning, r.ProviderKey)}
	}
	if n.record.Gone {
		c.Reasons = append(c.Reasons, "it is gone already")
		return c, nil
	}
	if p.Spec.Forgets[r.Addr] {
		c.Reasons = append(c.Reasons, "another task has its object")
		return c, nil
	}
	prior, err := p.objectOf(p.calls, t, n.record, n.record.Object)
	if err != nil {
		return nil, err
	}
	planned, warnings, err := p.planDelete(t, prior)
	c.setPrior(planned)
	c.Warnings = append(c.Warnings, warnings...)
	return c, err
}

// planDelete returns the object with the private data and the identity that its delete must be given.
func (w *walk) planDelete(t *Task, o plugin.Object) (plugin.Object, plugin.Warnings, error) {
	if !t.Instance.Schemas.PlansDestroy {
		return o, nil, nil
	}
	typ, err := w.typeOf(w.calls, t)
	if err != nil {
		return o, nil, err
	}
	planned, err := typ.Plan(w.calls, o, cty.NullVal(t.Schema.Type()))
	o.Private = planned.Private
	if !planned.Identity.IsZero() {
		o.Identity = planned.Identity
	}
	return o, planned.Warnings, err
}
