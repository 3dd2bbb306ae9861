package api

import (
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestDryRunShowsAWriteAndMakesNone(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	got := rig.Decode[rig.DryRun](r.Call("POST", "/firewall/rules?dry_run=1", rig.Rule("ssh"), "Idempotency-Key", "once").OK())
	check.Equal(t, "changes", len(got.Diff), 1)
	change := got.Diff[0]
	check.Equal(t, "change", []string{change.Package, change.Section, change.Type, change.Change}, []string{"firewall", "ssh", "rule", "added"})
	check.Equal(t, "target", string(change.Options["target"].Before)+string(change.Options["target"].After), `null"ACCEPT"`)
	check.Equal(t, "services", got.Services, []string{"firewall"})
	check.Equal(t, "verdict through loopback", got.Verdict, "unknown")

	got = rig.Decode[rig.DryRun](r.Call("DELETE", "/network/interfaces/eth1?dry_run=1", "").OK())
	check.Equal(t, "change", got.Diff[0].Change, "removed")
	got = rig.Decode[rig.DryRun](r.Call("POST", "/batch?dry_run=1", `{"operations":[
		{"method":"PATCH","path":"/system","body":{"hostname":"next"}},
		{"method":"POST","path":"/dhcp/hosts","body":{"macs":["02:00:00:00:00:01"],"ip":"192.168.1.9"}}]}`).OK())
	check.Equal(t, "packages", []string{got.Diff[0].Package, got.Diff[1].Package}, []string{"dhcp", "system"})
	check.Equal(t, "verdict on bystanders", got.Verdict, "safe")
	r.WantFiles(before)
	r.WantReloads()

	r.AddRule("ssh", "Idempotency-Key", "once").OK()
	check.Contains(t, r.File("firewall"), "'ssh'")
}

func TestDryRunMasksSecrets(t *testing.T) {
	r := rig.Started(t)
	const next = "CCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCA="
	for _, path := range []string{"/network/interfaces/wg0", "/raw/network/wg0"} {
		body := r.Call("PATCH", path+"?dry_run=1", `{"private_key":"`+next+`"}`).OK().Body
		check.Contains(t, body, "private_key")
		check.Lacks(t, body, "CCCC")
		check.Lacks(t, body, "AAAA")
	}
}

func TestDryRunIsNeverTakenForAWrite(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	r.Call("POST", "/firewall/rules?dry_run=yes", rig.Rule("r")).Refused(400, "bad_request")
	r.Call("POST", "/confirm?dry_run=1", `{"resources":["firewall"]}`).Refused(400, "bad_request")
	r.Call("POST", "/tokens?dry_run=1", `{"name":"t","scopes":["*:ro"]}`).Refused(400, "bad_request")
	r.Call("POST", "/firewall/rules?dry_run=1", `{"target":"MAYBE","match":{"src_zone":"wan"}}`).Want(422)
	r.Token("reader", "*:ro").Call("POST", "/firewall/rules?dry_run=1", rig.Rule("r")).Want(403)
	r.WantFiles(before)
	check.Equal(t, "windows", r.Get("/confirm").Body, "[ ]\n")
}
