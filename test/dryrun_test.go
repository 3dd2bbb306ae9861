package test

import (
	"encoding/json"
	"testing"
)

type dryRun struct {
	Diff []struct {
		Package, Section, Type, Change string
		Options                        map[string]struct{ Before, After json.RawMessage }
	}
	Services                 []string
	Verdict, Section, Reason string
}

func TestDryRunShowsAWriteAndMakesNone(t *testing.T) {
	r := started(t)
	before := r.files()
	got := decode[dryRun](r.call("POST", "/firewall/rules?dry_run=1", rule("ssh"), "Idempotency-Key", "once").ok())
	equal(t, "changes", len(got.Diff), 1)
	change := got.Diff[0]
	equal(t, "change", []string{change.Package, change.Section, change.Type, change.Change}, []string{"firewall", "ssh", "rule", "added"})
	equal(t, "target", string(change.Options["target"].Before)+string(change.Options["target"].After), `null"ACCEPT"`)
	equal(t, "services", got.Services, []string{"firewall"})
	equal(t, "verdict through loopback", got.Verdict, "unknown")

	got = decode[dryRun](r.call("DELETE", "/network/interfaces/eth1?dry_run=1", "").ok())
	equal(t, "change", got.Diff[0].Change, "removed")
	got = decode[dryRun](r.call("POST", "/batch?dry_run=1", `{"operations":[
		{"method":"PATCH","path":"/system","body":{"hostname":"next"}},
		{"method":"POST","path":"/dhcp/hosts","body":{"macs":["02:00:00:00:00:01"],"ip":"192.168.1.9"}}]}`).ok())
	equal(t, "packages", []string{got.Diff[0].Package, got.Diff[1].Package}, []string{"dhcp", "system"})
	equal(t, "verdict on bystanders", got.Verdict, "safe")
	r.wantFiles(before)
	r.wantReloads()

	r.addRule("ssh", "Idempotency-Key", "once").ok()
	contains(t, r.file("firewall"), "'ssh'")
}

func TestDryRunMasksSecrets(t *testing.T) {
	r := started(t)
	const next = "CCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCA="
	for _, path := range []string{"/network/interfaces/wg0", "/raw/network/wg0"} {
		body := r.call("PATCH", path+"?dry_run=1", `{"private_key":"`+next+`"}`).ok().body
		contains(t, body, "private_key")
		lacks(t, body, "CCCC")
		lacks(t, body, "AAAA")
	}
}

func TestDryRunIsNeverTakenForAWrite(t *testing.T) {
	r := started(t)
	before := r.files()
	r.call("POST", "/firewall/rules?dry_run=yes", rule("r")).refused(400, "bad_request")
	r.call("POST", "/confirm?dry_run=1", `{"resources":["firewall"]}`).refused(400, "bad_request")
	r.call("POST", "/tokens?dry_run=1", `{"name":"t","scopes":["*:ro"]}`).refused(400, "bad_request")
	r.call("POST", "/firewall/rules?dry_run=1", `{"target":"MAYBE","match":{"src_zone":"wan"}}`).want(422)
	r.token("reader", "*:ro").call("POST", "/firewall/rules?dry_run=1", rule("r")).want(403)
	r.wantFiles(before)
	equal(t, "windows", r.get("/confirm").body, "[ ]\n")
}
