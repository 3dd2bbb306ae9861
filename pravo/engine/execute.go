package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// finalConfig is a task's configuration once its inputs are real.
func (a *applier) finalConfig(t *Task) (cty.Value, error) {
	config, err := a.eval.Config(t)
	if err != nil {
		return config, err
	}
	for _, name := range t.Schema.Names() {
		if !config.GetAttr(name).IsWhollyKnown() {
			return config, fmt.Errorf("%s is still unknown at apply time", name)
		}
	}
	return config, nil
}

func (a *applier) applyResource(c *Change) (Action, Value, error) {
	t, was := c.task, a.record(c.Addr)
	if c.Skipped && slices.Equal(was.Dependencies, c.Dependencies) { // it has only moved
		return c.Action, Value{}, a.standIn(t, was)
	}
	if c.Skipped {
		next := *was
		next.Dependencies = c.Dependencies
		return c.Action, Value{}, errors.Join(a.store(NoOp, c.Addr, &next), a.standIn(t, was))
	}
	config, err := a.finalConfig(t)
	if err != nil {
		return "", Value{}, err
	}
	prior := c.priorObject()
	d, err := a.decide(c, config, !c.Config.IsWhollyKnown())
	if err == nil {
		err = c.checkKept(d)
	}
	if err != nil {
		return "", Value{}, err
	}
	made, hash := prior, hashOf(t.Schema.Storable(config))
	if d.action == NoOp {
		err = a.keep(c, prior, hash)
	} else if err = a.beforeWrite(c); err == nil {
		made, err = a.carryOut(c, d, hash)
	}
	if err == nil && t.Read {
		a.eval.Fill(t, made.Value)
	}
	return d.action, Value{made.Value}, err
}

// checkKept refuses to do anything but what the plan showed.
func (c *Change) checkKept(d decision) error {
	if d.action == NoOp {
		return nil
	}
	if d.action != c.Action {
		return stale(fmt.Sprintf("it was planned as %s, and now needs %s", c.Action, d.action))
	}
	if names := c.task.Schema.Departures(c.fitted(c.Planned), d.Value); names != nil && !d.Loose {
		return stale("its " + names[0] + " would not be as planned")
	}
	return nil
}

// keep clears the marks of a record whose object is as it should be.
func (a *applier) keep(c *Change, o plugin.Object, hash string) error {
	next, err := a.recordOf(c.task, o, hash)
	if err != nil {
		return err
	}
	was := a.record(c.Addr)
	next.AppliedAt, next.Deposed = was.AppliedAt, was.Deposed
	if !c.Refreshed {
		next.RefreshedAt, next.ProviderConfig = was.RefreshedAt, was.ProviderConfig
	}
	return a.store(NoOp, c.Addr, next)
}

// carryOut records each step of a change, so that no failure between them loses an object.
func (a *applier) carryOut(c *Change, d decision, hash string) (plugin.Object, error) {
	t, prior := c.task, c.priorObject()
	typ, err := a.typeOf(a.calls, t)
	if err != nil {
		return prior, err
	}
	var deposed []state.Object
	if was := a.record(c.Addr); was != nil {
		deposed = slices.Clone(was.Deposed)
	}
	if d.action == Replace {
		if t.Lifecycle.CreateBeforeDestroy {
			var old state.Object
			old, err = storedObject(t, d.replaced)
			deposed = append(deposed, old)
		} else {
			err = a.destroyReplaced(t, d.replaced)
		}
		if err != nil {
			return prior, err
		}
		prior.Value = cty.NullVal(t.Schema.Type())
	}
	made, warnings, failed := typ.Apply(a.calls, prior.Value, d.Object, d.config)
	failed = t.redactError(failed, d.config)
	a.warn(c.Addr, warnings...)
	if made.Value.IsNull() {
		return made, a.unsettle(c.Addr, cmp.Or(failed, errors.New("the provider returned no object")))
	}
	next, err := a.recordOf(t, made, hash)
	if err != nil {
		return made, errors.Join(failed, err)
	}
	next.AppliedAt, next.Deposed = state.Now(), deposed
	if failed != nil {
		next.ConfigHash, next.RefreshedAt = "", time.Time{}
		// A failed update leaves an object that once worked. A failed create may leave one that never will.
		next.Tainted = d.action != Update
	}
	return made, errors.Join(failed, a.store(d.action, c.Addr, next))
}

// destroyReplaced marks the record as gone, so that it tells the truth if the create that follows fails.
func (a *applier) destroyReplaced(t *Task, o plugin.Object) error {
	if err := a.destroy(t, o); err != nil {
		return a.unsettle(t.Addr, err)
	}
	gone := *a.record(t.Addr)
	gone.Gone = true
	if err := a.State.Save(a.calls, &gone); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.records[t.Addr] = &gone
	return nil
}

func (a *applier) destroy(t *Task, o plugin.Object) error {
	typ, err := a.typeOf(a.calls, t)
	if err != nil {
		return err
	}
	none := cty.NullVal(t.Schema.Type())
	planned := plugin.Object{Value: none, Private: o.Private, Identity: o.Identity}
	_, warnings, err := typ.Apply(a.calls, o.Value, planned, none)
	a.warn(t.Addr, warnings...)
	return err
}

// unsettle has a record read before it is believed again, as a failed call may have done part of its work.
func (a *applier) unsettle(addr string, cause error) error {
	if errors.Is(cause, plugin.ErrNoAnswer) {
		a.doubt(addr)
	}
	was := a.record(addr)
	if was == nil {
		return cause
	}
	next := *was
	next.RefreshedAt = time.Time{}
	return errors.Join(cause, a.store("unsettled", addr, &next))
}

// deleteTask deletes a record's deposed objects, and for a Delete the record too.
func (a *applier) deleteTask(t *Task) error {
	c := a.changes[t.Addr]
	if c.Action != Delete {
		return a.deleteDeposed(c)
	}
	return a.tracked(c, func(c *Change) (Action, Value, error) {
		if c.Mode == Managed {
			if err := a.deleteObjects(c); err != nil {
				return Delete, c.Prior, err
			}
		}
		return Delete, c.Prior, a.store(Delete, c.Addr, nil)
	})
}

// deleteObjects deletes all that a resource's record stands for.
func (a *applier) deleteObjects(c *Change) error {
	if err := a.deleteDeposed(c); err != nil {
		return err
	}
	if c.Prior.IsNull() {
		return nil
	}
	if err := a.beforeWrite(c); err != nil {
		return err
	}
	if err := a.destroy(c.task, c.priorObject()); err != nil {
		return a.unsettle(c.Addr, err)
	}
	return nil
}

func (a *applier) deleteDeposed(c *Change) error {
	for r := a.record(c.Addr); len(r.Deposed) > 0; r = a.record(c.Addr) {
		o, err := a.objectOf(a.calls, c.task, r, r.Deposed[0])
		if err == nil {
			o, _, err = a.planDelete(c.task, o)
		}
		if err = cmp.Or(err, a.beforeWrite(c)); err == nil {
			err = a.destroy(c.task, o)
		}
		if err != nil {
			return fmt.Errorf("delete the object that it replaced: %w", err)
		}
		next := *r
		next.Deposed = r.Deposed[1:]
		if err := a.store("delete deposed", c.Addr, &next); err != nil {
			return err
		}
	}
	return nil
}

// applyData records what the plan read, or reads it now.
func (a *applier) applyData(c *Change) (Action, Value, error) {
	config, err := a.finalConfig(c.task)
	value := Value{c.fitted(c.Planned)}
	if err == nil && c.Deferred {
		var typ plugin.Type
		if typ, err = a.typeOf(a.calls, c.task); err == nil {
			var warnings plugin.Warnings
			value.Value, warnings, err = typ.ReadData(a.calls, config)
			err = c.task.redactError(err, config)
			a.warn(c.Addr, warnings...)
		}
	}
	if err != nil {
		return "", Value{}, err
	}
	next, err := a.recordOf(c.task, plugin.Object{Value: value.Value}, hashOf(config))
	if err != nil {
		return "", Value{}, err
	}
	if c.task.Read {
		a.eval.Fill(c.task, value.Value)
	}
	return Read, value, a.store(Read, c.Addr, next)
}
