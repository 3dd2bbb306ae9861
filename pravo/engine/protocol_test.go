package engine_test

import (
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
)

func neverReady(x *exchange) { x.fault = "never ready" }

func TestFailedCreateIsReplaced(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")}, resource{addr: "b", config: thing("b"), input: "a"})
	r.on("create", neverReady)
	wantError(t, r.apply(r.wantPlan("create a", "create b")), "never ready")
	// The mark outlasts a read, and a replacement that fails at either of its steps.
	wantError(t, r.apply(r.wantPlan("replace a", "create b")), "never ready")
	r.on("delete", func(x *exchange) { x.fault = "in use" })
	wantError(t, r.apply(r.wantPlan("replace a", "create b")), "in use")

	r.hook = nil
	r.declared[0].lifecycle.PreventDestroy = true
	_, err := r.plan()
	wantError(t, err, "prevent_destroy")
	r.declared[0].lifecycle.PreventDestroy = false
	wantList(t, r.converge("replace a", "create b"), "delete a", "create a", "create b")
}

func TestFailedCreateKeepsTheObjectThatItWasToReplace(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("old"), lifecycle: engine.Lifecycle{CreateBeforeDestroy: true}})
	r.converge("create a")
	r.configure("name", "new")
	r.on("create", neverReady)
	wantError(t, r.apply(r.wantPlan("replace a")), "never ready")
	r.hook = nil
	wantList(t, r.converge("replace a"), "create new", "delete old", "delete new")
}

func TestFailedCreateWhoseObjectHasGoneIsCreated(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")})
	r.on("create", neverReady)
	wantError(t, r.apply(r.wantPlan("create a")), "never ready")
	r.on("read", func(x *exchange) { x.value = cty.NullVal(thingType) })
	wantList(t, r.converge("create a"), "create a")
}

func TestFailedUpdateIsTriedAgainInPlace(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")})
	r.converge("create a")
	r.configure("value", "1")
	r.on("update", func(x *exchange) { x.value, x.fault = x.prior, "busy" })
	wantError(t, r.apply(r.wantPlan("update a")), "busy")
	r.hook = nil
	r.converge("update a")
}

func TestWriteOnlyAttributeCanForceReplacement(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")})
	current := cty.NilVal
	r.hook = func(x *exchange) {
		if x.verb == "create" {
			current = x.config.GetAttr("password")
		}
		if x.verb == "plan update" && !x.config.GetAttr("password").RawEquals(current) {
			x.replace = append(x.replace, "password")
		}
	}
	r.configure("password", "one")
	r.converge("create a")
	// Asking costs no read, and writes no record.
	if c := r.wantPlan().Changes[0]; !c.Skipped || c.Writes {
		t.Errorf("with the same password, skipped is %v and writes is %v", c.Skipped, c.Writes)
	}
	wantList(t, r.calls, "plan update a")

	r.configure("password", "two")
	wantList(t, r.wantPlan("replace a").Changes[0].RequiresReplace, "password")
	wantList(t, r.converge("replace a"), "delete a", "create a")
}

func TestRemovedNestedAttributeIsUpdated(t *testing.T) {
	limited := with(thing("a"), "limits", cty.ObjectVal(map[string]cty.Value{"rate": cty.StringVal("1")}))
	r := newRig(t, resource{addr: "a", config: limited})
	r.converge("create a")

	r.declared[0].config = thing("a")
	r.declared[0].lifecycle.IgnoreChanges = []string{"limits"}
	r.wantPlan()
	r.declared[0].lifecycle.IgnoreChanges = nil
	r.converge("update a")
}

func TestResultThatIsNotAsPlannedFails(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")})
	r.configure("value", "hunter2")
	lie := func(x *exchange) { x.set("value", cty.StringVal("hunter3")) }
	r.on("create", lie)
	err := r.apply(r.wantPlan("create a"))
	wantError(t, err, "did not keep to its plan for value")
	if strings.Contains(err.Error(), "hunter") {
		t.Errorf("the error shows a value: %v", err)
	}
	r.hook = nil
	r.converge("replace a")

	r.configure("value", "hunter4")
	r.on("update", lie)
	wantError(t, r.apply(r.wantPlan("update a")), "did not keep to its plan for value")
	r.hook = nil
	r.converge("update a")
}

func TestPlanThatIsNotAsConfiguredFails(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")})
	r.on("plan create", func(x *exchange) { x.set("value", cty.StringVal("its own")) })
	_, err := r.plan()
	wantError(t, err, "did not plan value as configured")
}

func TestLegacyProviderMayStray(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")})
	r.hook = func(x *exchange) {
		x.legacy = true
		x.set("value", cty.StringVal(x.verb))
	}
	r.converge("create a")
}

func TestDeleteThatLeavesAnObjectFails(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")})
	r.converge("create a")
	r.declared = nil
	stay := func(x *exchange) { x.value, x.legacy = x.prior, true }
	r.on("delete", stay)
	wantError(t, r.apply(r.wantPlan("delete a")), "still returned the object")
	r.on("plan delete", stay)
	_, err := r.plan()
	wantError(t, err, "planned to keep the object")
	r.hook = nil
	r.converge("delete a")
}

func TestIdentityReachesEveryCall(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a"), lifecycle: engine.Lifecycle{CreateBeforeDestroy: true}})
	upgraded := ""
	r.hook = func(x *exchange) {
		want := upgraded + "key-" + x.name()
		if x.prior.IsNull() {
			want = ""
		}
		if x.identity != want {
			t.Errorf("%s %s got the identity %q, want %q", x.verb, x.name(), x.identity, want)
		}
		if x.verb == "create" {
			x.identity = "key-" + x.name()
		}
	}
	r.converge("create a")
	r.configure("value", "1")
	r.converge("update a")
	r.configure("name", "b")
	r.converge("replace a")

	r.identityVersion, upgraded = 1, "upgraded "
	r.configure("value", "2")
	r.converge("update a")

	r.declared = nil
	r.identityVersion = 0
	_, err := r.plan()
	wantError(t, err, "upgrade the provider")
	r.identityVersion = 1
	r.converge("delete a")
}

func TestImportKeepsTheIdentity(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: with(thing("a"), "value", cty.StringVal("1")), importID: "a"})
	r.hook = func(x *exchange) {
		if x.identity != "imported" {
			t.Errorf("%s got the identity %q", x.verb, x.identity)
		}
	}
	r.converge("update a")
}

// tracePrivate has each plan put its verb into the private data, and notes what the other calls are given.
func tracePrivate(r *rig) map[string]string {
	given := map[string]string{}
	r.hook = func(x *exchange) {
		given[x.verb] = x.private
		if strings.HasPrefix(x.verb, "plan ") {
			x.private = x.verb
		}
	}
	return given
}

func TestDeleteGetsThePrivateDataOfItsPlan(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a"), lifecycle: engine.Lifecycle{CreateBeforeDestroy: true}})
	given := tracePrivate(r)
	r.converge("create a")
	r.configure("name", "b")
	r.converge("replace a")
	deposed := given["delete"]
	r.declared = nil
	r.converge("delete a")
	wantList(t, []string{deposed, given["delete"]}, "plan delete", "plan delete")
}

func TestReplacementGetsThePrivateDataOfItsFirstPlan(t *testing.T) {
	r := newRig(t, resource{addr: "a", config: thing("a")})
	given := tracePrivate(r)
	r.converge("create a")
	r.configure("name", "b")
	r.converge("replace a")
	got := []string{given["plan create"], given["delete"], given["create"]}
	wantList(t, got, "plan update", "plan update", "plan create")
}
