//go:build openwrt

package openwrt

import "testing"

// vlanOnLAN makes br-lan filter VLANs, with the LAN's port in VLAN 10 as given.
func vlanOnLAN(port string) request {
	return post("/network/bridge_vlans", `{"id": "home", "device": "br-lan", "vlan": 10, "ports": ["`+port+`"]}`)
}

var lanIntoVLAN = patch("/network/interfaces/lan", `{"device": "br-lan.10"}`)

func TestMovingTheLANIntoAVLANIsKept(t *testing.T) {
	r := start(t)

	// Any one of these alone would cut the LAN off.
	r.guard(kept, "", vlanOnLAN("eth0:u*"), lanIntoVLAN,
		post("/network/bridge_vlans", `{"id": "guests", "device": "br-lan", "vlan": 20, "ports": ["eth0:t"]}`),
		post("/network/interfaces",
			`{"id": "guest", "device": "br-lan.20", "proto": "static", "ipaddrs": ["10.20.0.1/24"]}`))

	equal(t, "filtering", r.sh("cat /sys/class/net/br-lan/bridge/vlan_filtering"), "1")
	contains(t, r.sh("ip route"), "192.168.1.0/24 dev br-lan.10", "10.20.0.0/24 dev br-lan.20")
	eventually(t, r.resolves, r.forwards)
	r.lease()
}

func TestTaggingTheCallersPortIsRolledBack(t *testing.T) {
	r := start(t)
	before := r.config()

	r.guard(rolledBack, "--force --wait=60 "+shortWindow, vlanOnLAN("eth0:t"), lanIntoVLAN)
	contains(t, r.call(200, get("/confirm")).body, `"cause": "deadline"`)
	r.wantConfig(before)
	contains(t, r.sh("ip route"), "192.168.1.0/24 dev br-lan ")
	eventually(t, r.resolves, r.forwards)
}

func TestVLANThatLeavesTheLANBehindIsForeseen(t *testing.T) {
	r := start(t)
	before := r.config()

	contains(t, r.guard(rolledBack, "", vlanOnLAN("eth0:t")), "would_lock_out")
	contains(t, r.call(200, get("/confirm")).body, `"cause": "request"`)
	r.wantConfig(before)
}
