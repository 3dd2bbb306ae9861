package lifecycle

import "github.com/uapi/uapi/test/internal/rig"

var network = map[string]Lifecycle{
	"network/interfaces": {
		Create:  `"device":"eth9","proto":"pppoe","username":"me@isp","password":"it's secret"`,
		Created: "device=eth9 proto=pppoe username=me@isp password=it's secret",
		Patch:   `"mtu":1492`, Patched: "mtu=1492",
	},
	"network/devices": {
		Create:  `"name":"br-guest","type":"bridge","ports":["lan4"]`,
		Created: "name=br-guest type=bridge ports=[lan4]",
		Patch:   `"mtu":9000`, Patched: "mtu=9000",
	},
	"network/routes": {
		Create:  `"interface":"lan","target":"10.9.0.0/16"`,
		Created: "interface=lan target=10.9.0.0/16",
		Patch:   `"metric":5`, Patched: "metric=5",
	},
	"network/rules": {
		Create:  `"src":"10.9.0.0/16","lookup":100`,
		Created: "src=10.9.0.0/16 lookup=100",
		Patch:   `"in":"lan"`, Patched: "in=lan",
	},
	"network/routes6": {
		Create:  `"interface":"lan","target":"fd00:9::/48"`,
		Created: "interface=lan target=fd00:9::/48",
		Patch:   `"metric":5`, Patched: "metric=5",
	},
	"network/rules6": {
		Create:  `"src":"fd00:9::/48","lookup":100`,
		Created: "src=fd00:9::/48 lookup=100",
		Patch:   `"in":"lan"`, Patched: "in=lan",
	},
	"network/globals": {Patch: `"packet_steering":2`, Patched: "packet_steering=2"},
	"network/switches": {
		Create:  `"name":"switch0","enable_vlan":true`,
		Created: "name=switch0 enable_vlan=1",
		Patch:   `"reset":true`, Patched: "reset=1",
	},
	"network/switch_vlans": {
		Create:  `"device":"switch0","vlan":3,"ports":["0t","4"]`,
		Created: "device=switch0 vlan=3 ports=0t 4",
		Patch:   `"vid":30`, Patched: "vid=30",
	},
	"network/switch_ports": {
		Create:  `"device":"switch0","port":4`,
		Created: "device=switch0 port=4",
		Patch:   `"pvid":30`, Patched: "pvid=30",
	},
	"network/dsl": {
		Patch: `"tone":"bv"`, Patched: "tone=bv",
		Needs: map[string]string{"/etc/config/network": "config dsl 'dsl'\n\toption annex 'b'\n"},
	},
	"network/atm_bridges": {
		Create:  `"vpi":1,"vci":32`,
		Created: "vpi=1 vci=32",
		Patch:   `"encaps":"vc"`, Patched: "encaps=vc",
	},
	"network/bridge_vlans": {
		Create:  `"device":"br-lan","vlan":30`,
		Created: "device=br-lan vlan=30",
		Patch:   `"ports":["lan1:t"]`, Patched: "ports=[lan1:t]",
	},
	"network/wireguard_peers": {
		Create:  `"interface":"wg0","public_key":"` + rig.WireGuardKey("E") + `"`,
		Created: "public_key=" + rig.WireGuardKey("E"),
		Patch:   `"description":"phone"`, Patched: "description=phone",
	},
}
