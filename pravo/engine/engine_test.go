package engine_test

import (
	"errors"
	"testing"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
)

func TestChangesFollowTheirDependencies(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")}, resource{addr: "b", config: thing("b"), input: "a"})
	wantList(t, r.converge("create a", "create b"), "create a", "create b")

	r.configure("value", "1")
	wantList(t, r.converge("update a"), "update a")

	r.configure("name", "c")
	wantList(t, r.converge("replace a", "update b"), "delete a", "create c", "update b")

	r.declared[0].lifecycle.CreateBeforeDestroy = true
	r.configure("name", "d")
	wantList(t, r.converge("replace a", "update b"), "create d", "update b", "delete c")

	r.declared = nil
	wantList(t, r.converge("delete a", "delete b"), "delete b", "delete d")
}

func TestUnchangedResourceIsSkippedUntilItIsRead(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")})
	r.converge("create a")
	r.on("read", func(x *exchange) { x.set("value", cty.StringVal("by hand")) })
	r.wantPlan()
	wantList(t, r.calls)

	_, err := r.engine().Plan(t.Context(), engine.PlanOptions{Refresh: engine.RefreshAll})
	must(t, err)
	r.converge("update a")
}

func TestPlanGoesStaleWhenItsRecordIsWritten(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")})
	overtaken := r.wantPlan("create a")
	r.converge("create a")
	if err := r.apply(overtaken); !errors.Is(err, engine.ErrStale) {
		t.Fatalf("got %v, want a stale plan", err)
	}
}

func TestApplyDoesOnlyWhatWasPlanned(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")})
	plan := r.wantPlan("create a")
	r.configure("value", "not shown")
	wantError(t, r.apply(plan), "its value would not be as planned")
}

func TestAges(t *testing.T) {
	for text, want := range map[string]time.Duration{"always": 0, "15m": 15 * time.Minute, "7d": 7 * 24 * time.Hour} {
		var age engine.Age
		if err := age.UnmarshalText([]byte(text)); err != nil || time.Duration(age) != want {
			t.Errorf("%s is %v, %v", text, time.Duration(age), err)
		}
	}
	for _, text := range []string{"", "15", "m", "-1h", "1.5h", "1w"} {
		if err := new(engine.Age).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q passes for an age", text)
		}
	}
}
