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
