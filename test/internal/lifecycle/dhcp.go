package lifecycle

var dhcp = map[string]Lifecycle{
	"dhcp/hosts": {
		Create:  `"macs":["02:00:00:00:00:09"],"ip":"192.168.1.9"`,
		Created: "mac=02:00:00:00:00:09 ip=192.168.1.9",
		Patch:   `"name":"nas"`, Patched: "name=nas",
	},
	"dhcp/domains": {
		Create:  `"name":"nas.lan","ip":"192.168.1.9"`,
		Created: "name=nas.lan ip=192.168.1.9",
		Patch:   `"ip":"fd00::9"`, Patched: "ip=fd00::9",
	},
	"dhcp/servers": {
		Create:  `"interface":"eth1","start":10`,
		Created: "interface=eth1 start=10",
		Patch:   `"leasetime":"1h"`, Patched: "leasetime=1h",
	},
	"dhcp/dnsmasq": {Patch: `"server":["192.0.2.53"]`, Patched: "server=[192.0.2.53]"},
	"dhcp/odhcpd":  {Patch: `"loglevel":7`, Patched: "loglevel=7"},
}
