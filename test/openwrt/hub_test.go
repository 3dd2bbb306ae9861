//go:build openwrt

package openwrt

import (
	"fmt"
	"slices"
	"testing"

	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/test/internal/sandbox"
	"github.com/uapi/uapi/test/internal/sshd"
	"github.com/uapi/uapi/test/internal/vm"
)

// joinFarHub has the router join a hub on the WAN host by name, and returns it as an operator there sees it.
func (r router) joinFarHub() router {
	r.t.Helper()
	hub := &sandbox.Hub{
		Dir: r.t.TempDir(), Bin: bin, Wrap: machine.WAN.Enter(),
		Listen: vm.HostFar + ":8444", Flags: []string{"--address", vm.FarName + ":8444"},
	}
	must(r.t, hub.Start())
	r.t.Cleanup(hub.Kill)
	invitation, err := hub.Output("invite", "gateway")
	must(r.t, err)
	r.sh("uapi join '" + invitation + "'")

	text, err := hub.Output("via", "gateway")
	must(r.t, err)
	way, err := via.ParseHub(text)
	must(r.t, err)
	way.Address = hub.Listen // the WAN host does not ask its own DNS server
	far := r.fromWAN()
	far.access.Via = way.Text()
	eventually(r.t, far.answersUapictl)
	return far
}

// answersUapictl is a probe that takes the router's via.
func (r router) answersUapictl() error {
	if out, err := r.command("uapictl", "status").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// guardWrites is guard by the router's via. As curl takes none, the writes themselves come from the LAN.
func (r router) guardWrites(code int, flags string, requests ...request) string {
	r.t.Helper()
	lan := r.via(machine.LAN, vm.RouterLAN)
	return r.guardCommand(code, flags, slices.Concat(machine.LAN.Enter(), lan.curl(requests...)))
}

func TestHubCarriesAnApplyAndOutlastsAPowerCut(t *testing.T) {
	lan := startFleet(t)
	far := lan.joinFarHub()
	must(t, lan.wanIsClosed())
	far.put(".bindings.yaml", fmt.Sprintf("gateway: {via: %q, token: %q, fingerprint: %q}",
		far.access.Via, far.access.Token, far.access.Fingerprint))

	far.putDocument("NetworkRoute", "lab", "{interface: lan, target: 10.7.0.0/24, gateway: 192.168.1.2}")
	contains(t, far.run(fleet("apply", "--auto-approve")...), "gateway: applied")
	contains(t, lan.sh("ip route"), "10.7.0.0/24 via 192.168.1.2")

	must(t, machine.CutPower())
	must(t, machine.AwaitBoot(t.Context()))
	eventually(t, far.answersUapictl)
	far.run(fleet("plan", "--detailed-exitcode")...)
}

// blockDNS leaves the router's dnsmasq with the names that it has cached, the hub's among them.
var blockDNS = post("/firewall/rules",
	`{"id": "no_dns", "target": "REJECT", "match": {"dest_zone": "wan", "proto": ["tcpudp"], "dest_port": ["53"]}}`)

func TestHubRollsBackWhatBreaksTheWayOut(t *testing.T) {
	for _, tt := range []struct {
		name      string
		change    request
		complaint string
	}{
		{"DNS", blockDNS, "only at a remembered address"},
		{"route", patch("/network/interfaces/wan", `{"defaultroute": false}`), "did not reach the router"},
		{"output", patch("/firewall/zones/wan", `{"output_policy": "REJECT"}`), "old connection to the hub is alive"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			lan := start(t)
			lan.sh("uci rename firewall.@zone[1]=wan; uci commit firewall")
			far, before := lan.joinFarHub(), lan.config()

			contains(t, far.guardWrites(rolledBack, "--force --wait=90 "+shortWindow, tt.change), tt.complaint)
			contains(t, lan.call(200, get("/confirm")).body, `"cause": "deadline"`)
			lan.wantConfig(before)
			far.guardWrites(kept, "", openSSHToWAN)
		})
	}
}

func TestSSHViaTakesTheBlankPassword(t *testing.T) {
	r := start(t)
	user := sshd.NewUser(t)
	user.Configure("gateway", "HostName "+vm.RouterLAN, "StrictHostKeyChecking accept-new")
	t.Setenv("PATH", user.SearchPath())
	r.access.Via = "ssh://root@gateway"

	r.guardWrites(kept, "", openSSHToWAN)
	must(t, r.fromWAN().admitsSSH())

	before := r.config()
	closeSSH := post("/firewall/rules",
		`{"id": "no_ssh", "target": "DROP", "match": {"src_zone": "lan", "proto": ["tcp"], "dest_port": ["22"]}}`)
	contains(t, r.guardWrites(rolledBack, "--force "+shortWindow, closeSSH), "did not reach the router", "cause: deadline")
	r.wantConfig(before)
}
