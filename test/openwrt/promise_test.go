//go:build openwrt

package openwrt

import (
	"testing"

	"github.com/uapi/uapi/test/internal/vm"
)

var (
	openSSHToWAN = post("/firewall/rules",
		`{"id": "wan_ssh", "target": "ACCEPT", "match": {"src_zone": "wan", "proto": ["tcp"], "dest_port": ["22"]}}`)
	dropTheAPI = post("/firewall/rules",
		`{"id": "drop_api", "target": "DROP", "match": {"src_zone": "lan", "proto": ["tcp"], "dest_port": ["8443"]}}`)
	moveTheLAN = patch("/network/interfaces/lan", `{"ipaddrs": ["192.168.1.254/24"]}`)
)

const movedAddress = "192.168.1.254"

func (r router) fromWAN() router { return r.via(machine.WAN, vm.RouterWAN) }

// wanIsClosed is a probe that the firewall keeps the WAN from SSH, as a stock one does.
func (r router) wanIsClosed() error { return not(r.fromWAN().admitsSSH, "SSH is open to the WAN")() }

func TestGuardedChangeIsKept(t *testing.T) {
	r := start(t)
	must(t, r.wanIsClosed())

	r.guard(kept, "", openSSHToWAN)
	must(t, r.fromWAN().admitsSSH())
}

func TestForeseenLockoutIsNeverLoaded(t *testing.T) {
	r := start(t)
	before := r.config()

	said := r.guard(rolledBack, "", dropTheAPI)
	contains(t, said, "firewall.drop_api")
	contains(t, r.call(200, get("/confirm")).body, `"cause": "request"`)
	r.wantConfig(before)
}

func TestForcedLockoutEndsAtTheDeadline(t *testing.T) {
	r := start(t)
	before := r.config()

	r.guard(rolledBack, "--force "+shortWindow, dropTheAPI)
	contains(t, r.call(200, get("/confirm")).body, `"cause": "deadline"`)
	r.wantConfig(before)
}

func TestMovedAddressIsAckedWhereItWent(t *testing.T) {
	r := start(t)

	r.guard(kept, "--ack-endpoint="+vm.Endpoint(movedAddress), moveTheLAN)
	moved := r.via(machine.LAN, movedAddress)
	eventually(t, moved.admitsSSH, moved.resolves, not(r.admitsSSH, "the old address still answers"))
}

func TestMovedAddressComesBackIfNobodyFollows(t *testing.T) {
	r := start(t)
	before := r.config()

	r.guard(rolledBack, "--force --wait=60 "+shortWindow, moveTheLAN)
	contains(t, r.call(200, get("/confirm")).body, `"cause": "deadline"`)
	r.wantConfig(before)
	eventually(t, r.resolves, r.forwards)
}

func TestPowerCutInsideAWindowRollsBack(t *testing.T) {
	r := start(t)
	before := r.config()
	window := r.arm(`{"resources": ["network", "firewall"], "timeout": 3000}`)
	r.call(200, openSSHToWAN)
	eventually(t, r.fromWAN().admitsSSH)
	// The answer to this write may be lost with the address.
	go r.try(moveTheLAN) //nolint:errcheck // the next line waits for its effect
	eventually(t, r.via(machine.LAN, movedAddress).admitsSSH)

	must(t, machine.CutPower())
	must(t, machine.AwaitBoot(t.Context()))
	r.wantConfig(before)
	eventually(t, r.answers(200, get(window), `"phase": "rolledback"`, `"cause": "reboot"`), r.resolves, r.forwards)
	must(t, r.wanIsClosed())
}

func TestManagingFromTheWAN(t *testing.T) {
	lan := start(t)
	lan.call(200, post("/firewall/rules",
		`{"id": "wan_api", "target": "ACCEPT", "match": {"src_zone": "wan", "proto": ["tcp"], "dest_port": ["8443"]}}`))
	wan := lan.fromWAN()

	wan.guard(kept, "", post("/network/routes", `{"interface": "lan", "target": "10.7.0.0/24", "gateway": "192.168.1.2"}`))
	contains(t, lan.sh("ip route"), "10.7.0.0/24 via 192.168.1.2")

	before := lan.config()
	contains(t, wan.guard(rolledBack, "", remove("/firewall/rules/wan_api")), "would_lock_out")
	lan.wantConfig(before)

	wan.guard(rolledBack, "--force --wait=60 "+shortWindow, missingWANDevice)
	contains(t, wan.call(200, get("/confirm")).body, `"cause": "deadline"`)
	lan.wantConfig(before)
}

// luciApply opens SSH to the WAN as LuCI would: staged in a session of rpcd's, applied, and confirmed.
const luciApply = `
session=$(ubus call session create | jsonfilter -e @.ubus_rpc_session)
call() { ubus call "$1" "$2" "{\"ubus_rpc_session\": \"$session\", $3}"; }
call session grant '"scope": "uci", "objects": [["firewall", "read"], ["firewall", "write"]]'
call uci add '"config": "firewall", "type": "rule", "name": "by_luci",
	"values": {"src": "wan", "proto": "tcp", "dest_port": "22", "target": "ACCEPT"}'
call uci apply '"rollback": true, "timeout": 60'
ubus call uci confirm "{\"ubus_rpc_session\": \"$session\"}"`

func TestLuCIsChangeInsideAWindowIsRolledBack(t *testing.T) {
	r := start(t)
	before := r.config()
	window := r.arm(`{"resources": ["firewall"], "timeout": 600}`)
	r.sh(luciApply)
	eventually(t, r.fromWAN().admitsSSH)

	r.call(200, remove(window))
	r.wantConfig(before)
	eventually(t, r.wanIsClosed)
	contains(t, r.sh("find /etc/apply-confirm/discarded -type f | xargs cat"), "by_luci")
}

func TestLuCIsChangeInsideAWindowIsKeptWithIt(t *testing.T) {
	r := start(t)
	window := r.arm(`{"resources": ["firewall", "dhcp"], "timeout": 600, "reload": "deferred"}`)
	r.call(200, addPrinter)
	r.sh(luciApply)
	eventually(t, r.fromWAN().admitsSSH)

	contains(t, r.call(409, post(window, "")).body, "reload_pending")
	r.call(200, post(window+"/reload", ""))
	eventually(t, r.answers(200, post(window, ""), `"phase": "committed"`), r.knowsPrinter)
	must(t, r.fromWAN().admitsSSH())
}
