//go:build e2e

package reach

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func wantVerdict(c *rig.Caller, want, method, path, body string) rig.DryRun {
	c.Router.T.Helper()
	v := rig.Decode[rig.DryRun](c.Call(method, path+"?dry_run=1", body).OK())
	check.Equal(c.Router.T, "verdict on "+path+" "+body+" ("+v.Reason+")", v.Verdict, want)
	return v
}

func TestE2ESSHVerdictFollowsTheLogin(t *testing.T) {
	l := startSSHLab(t)
	l.AppendTo("firewall", strings.NewReplacer("no_ssh", "no_api", "'22'", "'8443'").Replace(noSSH))
	before := l.Files()
	guard := func(code int, steps string) string { return check.Exits(t, code, rig.GuardAt(t, l.atDesk, "", steps)) }

	// The router sees the jump host.
	check.Contains(t, guard(70, `patch /firewall/rules/no_ssh {"enabled":true}`),
		"would lock you out", "drops SSH connections from 192.168.1.50 to 192.168.1.1:22", "--ack-via")
	// A guard without --resource covers this package too, or the write would be refused or stay.
	check.Contains(t, guard(70, `patch /dropbear/instances/main {"localportforward":false}`),
		"would lock you out", "the section at fault is dropbear.main")
	l.WantFiles(before)

	check.Contains(t, guard(0, `patch /firewall/rules/no_api {"enabled":true}`), "acked")
	l.AwaitCut(rig.LANAddress)

	l.Write("/etc/dropbear/authorized_keys", rig.PublicKey+"\n")
	s := squadOf(l.Router, l.atDesk)
	for want, document := range map[string]string{
		"safe": "type: FirewallRule\nname: no_api\n" +
			"desired: {target: REJECT, match: {src_zone: lan, dest_port: ['8443']}}",
		"lockout": "type: DropbearInstance\nname: main\ndesired: {enable: false}",
		"unknown": "type: AuthorizedKey\nname: mine\ndesired: {state: absent, key: '" + rig.PublicKey + "'}",
	} {
		s.Layer("base", 10, document)
		check.Contains(t, s.Fleet(0, "plan", "--json"), `"verdict":"`+want)
	}
}

// A tunnel that was made by hand is followed too.
func TestE2ESSHShowsTheRealWayIn(t *testing.T) {
	l := startSSHLab(t)
	tunnel := l.user.Command("-N", "-o", "ControlPath=none", "-L", "10.0.0.2:8443:127.0.0.1:8443", "gw")
	check.Must(t, tunnel.Start())
	t.Cleanup(func() { _, _ = tunnel.Process.Kill(), tunnel.Wait() })
	l.AwaitOpen("10.0.0.2:8443")
	operator := l.From("10.0.0.2:8443")

	check.Contains(t, operator.Get("/diagnostics").OK().Body,
		`"address": "192.168.1.50"`, `"device": "br-lan"`, `"via": "ssh"`)
	wantVerdict(operator, "safe", "PATCH", "/firewall/zones/wan", `{"input":"DROP"}`)
	wantVerdict(operator, "lockout", "PATCH", "/firewall/zones/lan", `{"input":"DROP"}`)
	wantVerdict(operator, "moved", "PATCH", "/dropbear/instances/main", `{"port":2222}`)
	l.Write("/etc/passwd", "root:x:0:0:root:/root:/bin/ash\nnobody:*:65534:65534:nobody:/var:/bin/false\n")
	wantVerdict(operator, "lockout", "PATCH", "/dropbear/instances/main", `{"root_login":false}`)
	l.Write("/etc/passwd", l.Read("/etc/passwd")+"ann:x:1000:1000::/home/ann:/bin/ash\n")
	wantVerdict(operator, "unknown", "PATCH", "/dropbear/instances/main", `{"root_login":false}`)

	operator.Arm(`"resources":["network"],"reload":"deferred"`)
	operator.Call("PATCH", "/network/interfaces/lan", `{"disabled":true}`).OK().
		Has("X-Mgmt-Path-Warning", "interface=lan changed=disabled")
}

func TestE2ENATVerdictFollowsTheWayOut(t *testing.T) {
	n := behindNAT(t)
	before, operator := n.Files(), n.ThroughHub(n.Hub)
	check.Contains(t, operator.Get("/diagnostics").OK().Body,
		`"address": "`+rig.HubAddress+`"`, `"device": "wan"`, `"via": "hub"`)

	wantVerdict(operator, "safe", "POST", "/firewall/rules", `{"target":"DROP","match":{"src_zone":"wan"}}`)
	wantVerdict(operator, "safe", "POST", "/dhcp/hosts",
		`{"name":"nas","macs":["02:00:00:00:00:09"],"ip":"192.168.1.9"}`)
	wantVerdict(operator, "unknown", "PATCH", "/raw/dhcp/@dnsmasq[0]", `{"noresolv":"1"}`)
	wantVerdict(operator, "lockout", "PATCH", "/network/interfaces/wan", `{"gateway":null}`)
	v := wantVerdict(operator, "unknown", "POST", "/raw/firewall", `{".type":"rule","dest_port":"53","target":"DROP"}`)
	check.Contains(t, v.Reason, "drops DNS queries to "+rig.DNSAddress+":53")

	out := check.Exits(t, 70, guardThroughHub(n, "", `patch /firewall/zones/wan {"output_policy":"REJECT"}`))
	check.Contains(t, out, "would lock you out", "rejects the way out to the hub at "+rig.HubAddress)
	n.WantFiles(before)

	operator.Arm(`"resources":["network"],"reload":"deferred"`)
	operator.Call("PATCH", "/network/interfaces/wan", `{"gateway":null}`).OK().
		Has("X-Mgmt-Path-Warning", "interface=wan changed=gateway")
}
