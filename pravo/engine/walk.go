package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/uapi/uapi/pravo/graph"
	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// A walk is one pass over the graph. It runs the tasks that have no record, which
// are the same in a plan and an apply. Close it when done.
type walk struct {
	*Engine
	// calls is never cancelled: a call that is cut short leaves its outcome unknown.
	calls context.Context
	eval  Evaluation

	mu       sync.Mutex
	outputs  map[string]OutputChange
	leases   []func() error
	reported []*providerError
}

func (e *Engine) newWalk(ctx context.Context) *walk {
	return &walk{
		Engine:  e,
		calls:   context.WithoutCancel(ctx),
		eval:    e.Spec.Evaluate(),
		outputs: map[string]OutputChange{},
	}
}

// close ends the ephemeral resources, dependents first.
func (w *walk) close() {
	for _, end := range slices.Backward(w.leases) {
		if err := end(); err != nil {
			w.warn("", err.Error())
		}
	}
	w.leases = nil
}

var errReported = errors.New("reported already")

// run walks part of the graph, and gives each error its task's address.
func (w *walk) run(
	ctx context.Context, g graph.Graph[*Task], keepGoing bool, do func(*Task) error,
) (skipped []*Task, _ error) {
	var failures []error
	skipped, err := g.Walk(ctx, w.pace(keepGoing), func(t *Task) error {
		err := do(t)
		if err == nil {
			return nil
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if shared, ok := errors.AsType[*providerError](err); !ok {
			failures = append(failures, fmt.Errorf("%s: %w", t.Addr, err))
		} else if !slices.Contains(w.reported, shared) {
			w.reported = append(w.reported, shared)
			failures = append(failures, shared)
		}
		return errReported
	})
	if skipped != nil && ctx.Err() != nil {
		failures = append(failures, context.Cause(ctx))
	}
	return skipped, cmp.Or(errors.Join(failures...), err)
}

// standIn fills a task from its record, or as unknown if it has none.
func (w *walk) standIn(t *Task, r *state.Record) error {
	if !t.Read {
		return nil
	}
	if r == nil || r.Gone || r.Type != t.Type {
		w.eval.Fill(t, cty.UnknownVal(t.Schema.Type()))
		return nil
	}
	o, err := w.objectOf(w.calls, t, r, r.Object)
	if err == nil {
		w.eval.Fill(t, o.Value)
	}
	return err
}

// runUnrecorded runs a task that has no record. It reports false if an input is not known yet.
func (w *walk) runUnrecorded(t *Task) (done bool, err error) {
	config, err := w.eval.Config(t)
	if err != nil {
		return false, err
	}
	result, known := cty.UnknownVal(t.Schema.Type()), config.IsWhollyKnown()
	switch {
	case t.Mode == Provider:
		w.processOf(t.Instance).set(config)
		result = config
	case t.Mode == Output:
		result = config
		sensitive := config.GetAttr("sensitive").RawEquals(cty.True) || slices.Contains(t.Sensitive, "value")
		w.mu.Lock()
		w.outputs[t.Addr] = OutputChange{Value: Value{config.GetAttr("value")}, Sensitive: sensitive}
		w.mu.Unlock()
	case !known:
	case t.Mode == Ephemeral:
		result, err = w.open(t, config)
	default:
		result, err = w.compute(t, config)
	}
	if err == nil && t.Read {
		w.eval.Fill(t, result)
	}
	return known, err
}

// compute returns the configuration with its one result set.
func (w *walk) compute(t *Task, config cty.Value) (_ cty.Value, err error) {
	values := config.AsValueMap()
	switch t.Mode {
	case Call:
		values["result"], err = w.call(t, values["args"])
	case RemoteOutputs:
		values["outputs"], err = w.remoteOutputs(values["state"])
	default:
		values["value"], err = w.variable(t, values["name"].AsString(), values["default"])
	}
	if err != nil {
		return cty.NilVal, err
	}
	return cty.ObjectVal(values), nil
}

// variable reads the environment. A secret has no fallback.
func (w *walk) variable(t *Task, name string, fallback cty.Value) (cty.Value, error) {
	text, set := w.Getenv(name)
	switch {
	case !utf8.ValidString(text):
		return cty.NilVal, fmt.Errorf("the environment variable %s is not UTF-8", name)
	case set:
		return cty.StringVal(text), nil
	case t.Mode == Env && !fallback.IsNull():
		return fallback, nil
	default:
		return cty.NilVal, fmt.Errorf("the environment variable %s is not set", name)
	}
}

func (w *walk) call(t *Task, args cty.Value) (cty.Value, error) {
	client, err := w.processOf(t.Instance).connect(w.calls, false)
	if err != nil {
		return cty.NilVal, err
	}
	var list []cty.Value
	if !args.IsNull() {
		list = args.AsValueSlice()
	}
	return client.Call(w.calls, t.Type, t.Instance.Schemas.Functions[t.Type], list)
}

func (w *walk) remoteOutputs(where cty.Value) (cty.Value, error) {
	var settings state.Settings
	data, err := ctyjson.SimpleJSONValue{Value: where}.MarshalJSON()
	if err = cmp.Or(err, json.Unmarshal(data, &settings)); err != nil {
		return cty.NilVal, err
	}
	other, err := w.OpenState(w.calls, settings)
	if err != nil {
		return cty.NilVal, err
	}
	if other.Meta().Lineage == "" {
		return cty.NilVal, fmt.Errorf("there is no state in %s", other.Location)
	}
	outputs, err := other.Outputs(w.calls)
	values := map[string]cty.Value{}
	for name, o := range outputs {
		var v ctyjson.SimpleJSONValue
		if err = cmp.Or(err, v.UnmarshalJSON(o.Value)); !o.Sensitive && err == nil {
			values[name] = v.Value
		}
	}
	return cty.ObjectVal(values), err
}

// open keeps an ephemeral resource renewed until the walk is closed.
func (w *walk) open(t *Task, config cty.Value) (cty.Value, error) {
	typ, err := w.typeOf(w.calls, t)
	if err != nil {
		return cty.NilVal, err
	}
	lease, warnings, err := typ.Open(w.calls, config)
	w.warn(t.Addr, warnings...)
	if err != nil {
		return cty.NilVal, err
	}
	result := lease.Value // the lease belongs to the goroutine from here on
	closing, closed := make(chan struct{}), make(chan error, 1)
	go func() {
		err := w.keepRenewed(typ, &lease, closing)
		closed <- errors.Join(err, typ.Close(w.calls, lease))
	}()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leases = append(w.leases, func() error {
		close(closing)
		if err := <-closed; err != nil {
			return fmt.Errorf("%s: %w", t.Addr, err)
		}
		return nil
	})
	return result, nil
}

func (w *walk) keepRenewed(typ plugin.Type, lease *plugin.Lease, closing <-chan struct{}) (err error) {
	for {
		var due <-chan time.Time
		if !lease.RenewAt.IsZero() {
			due = time.After(max(time.Until(lease.RenewAt), 100*time.Millisecond))
		}
		select {
		case <-closing:
			return err
		case <-due:
			err = typ.Renew(w.calls, lease)
		}
	}
}

// prepare gives providers their configuration from the records as they are.
func (w *walk) prepare(ctx context.Context, records map[string]*state.Record, instances ...*Instance) error {
	var tasks []*Task
	for _, i := range instances {
		if i.Task != nil {
			tasks = append(tasks, i.Task)
		}
	}
	_, err := w.run(ctx, w.Spec.Graph().Only(tasks...), false, func(t *Task) (err error) {
		if t.recorded() {
			return w.standIn(t, records[t.Addr])
		}
		_, err = w.runUnrecorded(t)
		return err
	})
	return err
}
