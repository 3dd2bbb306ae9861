package test

import (
	"strings"
	"testing"
)

func batch(operations ...string) string {
	return `{"operations":[` + strings.Join(operations, ",") + `]}`
}

const (
	addInterface = `{"method":"POST","path":"/network/interfaces","body":{"id":"guest","proto":"dhcp"}}`
	addZone      = `{"method":"POST","path":"/firewall/zones","body":{"name":"guest","network":["guest"]}}`
	addZoneRule  = `{"method":"POST","path":"/firewall/rules","before":"cfg0592bd","body":{"id":"g","target":"DROP","match":{"src_zone":"guest"}}}`
)

func TestBatchSeesItsOwnWritesAndReloadsOnce(t *testing.T) {
	r := started(t)
	a := r.documented().call("POST", "/batch", batch(addInterface, addZone, addZoneRule, `{"method":"GET","path":"/firewall/rules/g"}`)).want(207)
	type result struct{ Status int }
	equal(t, "results", decode[struct{ Results []result }](a).Results, []result{{200}, {200}, {200}, {200}})
	r.wantReloads("firewall", "network", "odhcpd")
	equal(t, "first rule", r.get("/firewall/rules").ids()[0], "g")
}

func TestBatchIsAtomicAcrossPackages(t *testing.T) {
	r := started(t)
	before := r.files()
	contains(t, r.call("POST", "/batch", batch(addInterface, addZoneRule)).want(422).body, `"batch_partial_failure"`, `"aborted_at_index": 1`)
	r.call("POST", "/batch", batch(addInterface, `{"method":"DELETE","path":"/network/interfaces/lan","if_match":"stale"}`)).want(412)
	r.call("POST", "/batch", batch(addInterface+strings.Repeat(","+addZone, 50))).refused(400, "bad_request")
	r.call("POST", "/batch", batch(addInterface, `{"method":"POST","path":"/tokens"}`)).refused(404, "not_found")
	r.wantReloads()

	r.write("/sandbox/network.reject", "option name 'guest'\n")
	r.call("POST", "/batch", batch(addInterface, addZone)).refused(500, "reload_failed_restored")
	r.wantFiles(before)
	r.wantReloads("firewall", "network", "firewall", "network", "odhcpd")
}

func TestJSONPatch(t *testing.T) {
	r := started(t)
	r.addRule("a").ok()
	patch := func(operations string) answer {
		return r.call("PATCH", "/firewall/rules/a", operations, "Content-Type", "application/json-patch+json")
	}
	patch(`[{"op":"test","path":"/name","value":null},{"op":"add","path":"/match/dest_port/-","value":"80"},
		{"op":"copy","from":"/target","path":"/name"},{"op":"remove","path":"/match/src_zone"}]`).ok()
	want := []string{"target=ACCEPT", "dest_port=[22,80]", "proto=[tcp]", "name=ACCEPT"}
	equal(t, "options", r.options("firewall", "a"), want)

	const drop = `{"op":"replace","path":"/target","value":"DROP"}`
	patch(`[`+drop+`,{"op":"test","path":"/name","value":"other"}]`).refused(412, "precondition_failed")
	patch(`[`+drop+`,{"op":"test","path":"/name","value":null}]`).refused(412, "precondition_failed")
	patch(`[`+drop+`,{"op":"test","path":"/set_mark","value":"1"}]`).refused(412, "precondition_failed")
	patch(`[` + drop + `,{"op":"remove","path":"/nothing"}]`).invalid("[1]:invalid_format")
	patch(`[{"op":"replace","path":"/target","value":"MAYBE"}]`).invalid("target:not_in_enum")
	patch(drop).invalid(":invalid_type")
	patch(`[` + drop + strings.Repeat(","+drop, 100) + `]`).invalid(":out_of_range")
	contains(t, patch(`[`+drop+strings.Repeat(`,{"op":"copy","from":"/match","path":"/match/x"},{"op":"copy","from":"/match","path":"/match/y"}`, 20)+`]`).want(422).body, "larger than")
	equal(t, "options", r.options("firewall", "a"), want)
}

func TestIdempotencyKeyIsBoundToItsRequest(t *testing.T) {
	r := started(t)
	const body = `{"target":"DROP"}`
	first := r.call("POST", "/firewall/rules", body, "Idempotency-Key", "k").ok()
	equal(t, "replay", r.call("POST", "/firewall/rules?idempotency_key=k", body).ok().has("Idempotent-Replayed", "true").body, first.body)
	r.call("POST", "/firewall/rules", `{"target":"ACCEPT"}`, "Idempotency-Key", "k").want(409)
	r.call("POST", "/firewall/nat", body, "Idempotency-Key", "k").has("Idempotent-Replayed", "")
	r.token("other", "*:rw").call("POST", "/firewall/rules", body, "Idempotency-Key", "k").ok().has("Idempotent-Replayed", "")
	r.wantReloads("firewall", "firewall")
}
