//go:build openwrt

package openwrt

import (
	"fmt"
	"testing"

	"github.com/uapi/uapi/test/internal/sshd"
	"github.com/uapi/uapi/test/internal/vm"
)

// The verdict goes by the real netifd's routes and name servers, and by OpenWrt's own dropbear.
func TestVerdictFollowsSSHAndTheHub(t *testing.T) {
	lan := startFleet(t)
	user := sshd.NewUser(t)
	user.Configure("gateway", "HostName "+vm.RouterLAN, "StrictHostKeyChecking accept-new")
	t.Setenv("PATH", user.SearchPath())
	far, near := lan.joinFarHub(), lan
	near.access.Via = "ssh://root@gateway"
	plan := func(r router) string {
		r.put(".bindings.yaml", fmt.Sprintf("gateway: {via: %q, token: %q, fingerprint: %q}",
			r.access.Via, r.access.Token, r.access.Fingerprint))
		return r.run(fleet("plan", "--json")...)
	}

	const safe = `"verdict":"safe"`
	for _, tt := range []struct{ kind, name, desired, bySSH, byHub string }{
		{"DhcpHost", "nas", "{name: nas, macs: ['02:00:00:00:00:09'], ip: 192.168.1.9}", safe, safe},
		{"NetworkInterface", "guest", "{device: eth7.20, proto: static, ipaddrs: [192.168.7.1/24]}", safe, safe},
		{"FirewallRule", "no_ssh", "{target: DROP, match: {src_zone: lan, proto: [tcp], dest_port: ['22']}}",
			"drops SSH connections", safe},
		{"FirewallRule", "no_dns", "{target: DROP, match: {dest_zone: wan, dest_port: ['53']}}",
			safe, "drops DNS queries to " + vm.HostWAN + ":53"},
		{"NetworkInterface", "wan", "{proto: dhcp, device: eth1, defaultroute: false}",
			safe, "nothing else gives the way out to the hub"},
	} {
		lan.putDocument(tt.kind, tt.name, tt.desired)
		contains(t, plan(near), tt.bySSH)
		contains(t, plan(far), tt.byHub)
	}
}
