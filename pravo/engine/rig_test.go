package engine_test

import (
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// A rig is a state, a stub and what is declared. Each plan and apply has an engine of its own, as a command does.
type rig struct {
	*stub
	t        *testing.T
	provider *plugin.Provider
	state    *state.State
	declared []resource
}

// A resource with an input takes that one's id as its value.
type resource struct {
	addr      string
	config    cty.Value
	input     string
	lifecycle engine.Lifecycle
	importID  string
}

func newRig(t *testing.T, declared ...resource) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{stub: new(stub), t: t, declared: declared}
	r.provider = r.serve(t)
	var err error
	r.state, err = state.Open(t.Context(), state.NewDirectory(t.TempDir()), "local", "the test's directory")
	must(t, err)
	return r
}

// thing is the configuration that sets only a name.
func thing(name string) cty.Value {
	values := map[string]cty.Value{}
	for attribute, typ := range thingType.AttributeTypes() {
		values[attribute] = cty.NullVal(typ)
	}
	values["name"] = cty.StringVal(name)
	return cty.ObjectVal(values)
}

func with(object cty.Value, name string, value cty.Value) cty.Value {
	values := object.AsValueMap()
	values[name] = value
	return cty.ObjectVal(values)
}

// configure changes an attribute of the first resource.
func (r *rig) configure(name, text string) {
	r.declared[0].config = with(r.declared[0].config, name, cty.StringVal(text))
}

func (r *rig) engine() *engine.Engine {
	instance := &engine.Instance{Provider: r.provider, Key: "stub"}
	instance.Task = &engine.Task{Addr: "$stub", Mode: engine.Provider, Instance: instance}
	instance.Task.Schema = r.provider.Schemas.Provider
	schema, err := r.provider.Schemas.Resources.Get("stub_thing")
	must(r.t, err)
	spec := &engine.Spec{Tasks: []*engine.Task{instance.Task}, Fingerprint: "fixed"}
	tasks := map[string]*engine.Task{}
	for _, d := range r.declared {
		t := &engine.Task{
			Addr: d.addr, Name: d.addr, Mode: engine.Managed, Type: "stub_thing", Schema: schema, Instance: instance,
			Deps: []*engine.Task{instance.Task}, Lifecycle: d.lifecycle, Import: d.importID, Read: true,
		}
		if d.input != "" {
			t.Deps = append(t.Deps, tasks[d.input])
		}
		tasks[d.addr] = t
		spec.Tasks = append(spec.Tasks, t)
	}
	spec.Evaluate = func() engine.Evaluation { return evaluation{r.declared, map[string]cty.Value{}} }
	e := &engine.Engine{
		Spec: spec, State: r.state, Log: slog.New(slog.DiscardHandler), Parallel: 1,
		Origin: state.Origin{Command: "test"},
	}
	r.t.Cleanup(e.Close)
	return e
}

// An evaluation has no lock, as the rig's engines run one task at a time.
type evaluation struct {
	declared []resource
	values   map[string]cty.Value
}

func (e evaluation) Fill(t *engine.Task, value cty.Value) { e.values[t.Addr] = value }

func (e evaluation) Config(t *engine.Task) (cty.Value, error) {
	if t.Mode == engine.Provider {
		return cty.EmptyObjectVal, nil
	}
	d := e.declared[slices.IndexFunc(e.declared, func(d resource) bool { return d.addr == t.Addr })]
	if d.input == "" {
		return d.config, nil
	}
	return with(d.config, "value", e.values[d.input].GetAttr("id")), nil
}

func (r *rig) plan() (*engine.Plan, error) {
	r.calls = nil
	return r.engine().Plan(r.t.Context(), engine.PlanOptions{})
}

// wantPlan takes changes such as "replace a".
func (r *rig) wantPlan(want ...string) *engine.Plan {
	r.t.Helper()
	plan, err := r.plan()
	must(r.t, err)
	var got []string
	for _, c := range plan.Changes {
		if c.Action.Acts() {
			got = append(got, string(c.Action)+" "+c.Addr)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the plan is %q, want %q", got, want)
	}
	return plan
}

// apply goes through a file, so that whatever an apply needs must be in a saved plan.
func (r *rig) apply(plan *engine.Plan) error {
	r.t.Helper()
	file := filepath.Join(r.t.TempDir(), "plan")
	must(r.t, plan.Save(file))
	saved, err := engine.LoadPlan(file)
	must(r.t, err)
	_, err = r.engine().Apply(r.t.Context(), saved, engine.ApplyOptions{})
	return err
}

// converge applies the changes, and checks that nothing is left to do. It returns the writes that the stub got.
func (r *rig) converge(changes ...string) []string {
	r.t.Helper()
	must(r.t, r.apply(r.wantPlan(changes...)))
	writes := slices.DeleteFunc(r.calls, func(call string) bool {
		return strings.HasPrefix(call, "plan ") || strings.HasPrefix(call, "read ")
	})
	r.wantPlan()
	return writes
}

// on sets the stub's hook, for one verb.
func (r *rig) on(verb string, change func(*exchange)) {
	r.hook = func(x *exchange) {
		if x.verb == verb {
			change(x)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func wantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}
