package api

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

const (
	addInterface = `{"method":"POST","path":"/network/interfaces","body":{"id":"guest","proto":"dhcp"}}`
	addZone      = `{"method":"POST","path":"/firewall/zones","body":{"name":"guest","network":["guest"]}}`
	addZoneRule  = `{"method":"POST","path":"/firewall/rules","before":"cfg0592bd","body":{"id":"g","target":"DROP","match":{"src_zone":"guest"}}}`
)

func TestBatchSeesItsOwnWritesAndReloadsOnce(t *testing.T) {
	r := rig.Started(t)
	a := documented(r.Caller).Call("POST", "/batch", rig.Batch(addInterface, addZone, addZoneRule, `{"method":"GET","path":"/firewall/rules/g"}`)).Want(207)
	type result struct{ Status int }
	check.Equal(t, "results", rig.Decode[struct{ Results []result }](a).Results, []result{{200}, {200}, {200}, {200}})
	r.WantReloads("firewall", "network", "odhcpd")
	check.Equal(t, "first rule", r.Get("/firewall/rules").IDs()[0], "g")
}

func TestBatchIsAtomicAcrossPackages(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	check.Contains(t, r.Call("POST", "/batch", rig.Batch(addInterface, addZoneRule)).Want(422).Body, `"batch_partial_failure"`, `"aborted_at_index": 1`)
	r.Call("POST", "/batch", rig.Batch(addInterface, `{"method":"DELETE","path":"/network/interfaces/lan","if_match":"stale"}`)).Want(412)
	r.Call("POST", "/batch", rig.Batch(addInterface+strings.Repeat(","+addZone, 50))).Refused(400, "bad_request")
	r.Call("POST", "/batch", rig.Batch(addInterface, `{"method":"POST","path":"/tokens"}`)).Refused(404, "not_found")
	r.WantReloads()

	r.Write("/sandbox/network.reject", "option name 'guest'\n")
	r.Call("POST", "/batch", rig.Batch(addInterface, addZone)).Refused(500, "reload_failed_restored")
	r.WantFiles(before)
	r.WantReloads("firewall", "network", "firewall", "network", "odhcpd")
}

func TestJSONPatch(t *testing.T) {
	r := rig.Started(t)
	r.AddRule("a").OK()
	patch := func(operations string) rig.Answer {
		return r.Call("PATCH", "/firewall/rules/a", operations, "Content-Type", "application/json-patch+json")
	}
	patch(`[{"op":"test","path":"/name","value":null},{"op":"add","path":"/match/dest_port/-","value":"80"},
		{"op":"copy","from":"/target","path":"/name"},{"op":"remove","path":"/match/src_zone"}]`).OK()
	want := []string{"target=ACCEPT", "dest_port=[22,80]", "proto=[tcp]", "name=ACCEPT"}
	check.Equal(t, "options", r.Options("firewall", "a"), want)

	patch(`[{"op":"replace","path":"/name","value":"é <"},{"op":"test","path":"/name","value":"\u00e9 <"},
		{"op":"replace","path":"/name","value":"ACCEPT"}]`).OK()
	patch(`[{"op":"add","path":"/name"}]`).Invalid("[0]:invalid_format")

	const drop = `{"op":"replace","path":"/target","value":"DROP"}`
	patch(`[`+drop+`,{"op":"test","path":"/name","value":"other"}]`).Refused(412, "precondition_failed")
	patch(`[`+drop+`,{"op":"test","path":"/name","value":null}]`).Refused(412, "precondition_failed")
	patch(`[`+drop+`,{"op":"test","path":"/set_mark","value":"1"}]`).Refused(412, "precondition_failed")
	patch(`[` + drop + `,{"op":"remove","path":"/nothing"}]`).Invalid("[1]:invalid_format")
	patch(`[{"op":"replace","path":"/target","value":"MAYBE"}]`).Invalid("target:not_in_enum")
	patch(drop).Invalid(":invalid_type")
	patch(`[` + drop + strings.Repeat(","+drop, 100) + `]`).Invalid(":out_of_range")
	check.Contains(t, patch(`[`+drop+strings.Repeat(`,{"op":"copy","from":"/match","path":"/match/x"},{"op":"copy","from":"/match","path":"/match/y"}`, 20)+`]`).Want(422).Body, "larger than")
	check.Equal(t, "options", r.Options("firewall", "a"), want)
}

func TestIdempotencyKeyIsBoundToItsRequest(t *testing.T) {
	r := rig.Started(t)
	const body = `{"target":"DROP"}`
	first := r.Call("POST", "/firewall/rules", body, "Idempotency-Key", "k").OK()
	check.Equal(t, "replay", r.Call("POST", "/firewall/rules?idempotency_key=k", body).OK().Has("Idempotent-Replayed", "true").Body, first.Body)
	r.Call("POST", "/firewall/rules", `{"target":"ACCEPT"}`, "Idempotency-Key", "k").Want(409)
	r.Call("POST", "/firewall/nat", body, "Idempotency-Key", "k").Has("Idempotent-Replayed", "")
	r.Token("other", "*:rw").Call("POST", "/firewall/rules", body, "Idempotency-Key", "k").OK().Has("Idempotent-Replayed", "")
	r.WantReloads("firewall", "firewall")
}
