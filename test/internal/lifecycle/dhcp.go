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
	"dhcp/cnames": {
		Create:  `"cname":"www.lan","target":"nas.lan"`,
		Created: "cname=www.lan target=nas.lan",
		Patch:   `"target":"printer.lan"`, Patched: "target=printer.lan",
	},
	"dhcp/srvhosts": {
		Create:  `"srv":"_sip._udp.lan","target":"nas.lan","port":5060`,
		Created: "srv=_sip._udp.lan target=nas.lan port=5060",
		Patch:   `"class":10`, Patched: "class=10",
	},
	"dhcp/mxhosts": {
		Create:  `"domain":"lan","relay":"nas.lan"`,
		Created: "domain=lan relay=nas.lan",
		Patch:   `"pref":10`, Patched: "pref=10",
	},
	"dhcp/hostrecords": {
		Create:  `"name":["tv.lan"],"ip":["192.168.1.8"]`,
		Created: "name=tv.lan ip=192.168.1.8",
		Patch:   `"ip":["192.168.1.8","fd00::8"]`, Patched: "ip=[192.168.1.8,fd00::8]",
	},
	"dhcp/dnsrrs": {
		Create:  `"rrname":"nas.lan","rrnumber":16`,
		Created: "rrname=nas.lan rrnumber=16",
		Patch:   `"hexdata":"026869"`, Patched: "hexdata=026869",
	},
	"dhcp/ipsets": {
		Create:  `"name":["video"],"domain":["video.example"]`,
		Created: "name=[video] domain=[video.example]",
		Patch:   `"family":"4"`, Patched: "family=4",
	},
	"dhcp/tags": {
		Create:  `"dhcp_option":["6,192.0.2.53"]`,
		Created: "dhcp_option=[6,192.0.2.53]",
		Patch:   `"force":true`, Patched: "force=1",
	},
	"dhcp/matches": {
		Create:  `"networkid":"efi","match":"option:client-arch,7"`,
		Created: "networkid=efi match=option:client-arch,7",
		Patch:   `"match":"93,9"`, Patched: "match=93,9",
	},
	"dhcp/macs": {
		Create:  `"networkid":"phones","mac":"02:00:01:*:*:*"`,
		Created: "networkid=phones mac=02:00:01:*:*:*",
		Patch:   `"dhcp_option":["3"]`, Patched: "dhcp_option=[3]",
	},
	"dhcp/vendorclasses": {
		Create:  `"networkid":"sorted","vendorclass":"MSFT"`,
		Created: "networkid=sorted vendorclass=MSFT",
		Patch:   `"dhcp_option":["3"]`, Patched: "dhcp_option=[3]",
	},
	"dhcp/userclasses": {
		Create:  `"networkid":"sorted","userclass":"iPXE"`,
		Created: "networkid=sorted userclass=iPXE",
		Patch:   `"dhcp_option":["3"]`, Patched: "dhcp_option=[3]",
	},
	"dhcp/circuitids": {
		Create:  `"networkid":"sorted","circuitid":"01:02"`,
		Created: "networkid=sorted circuitid=01:02",
		Patch:   `"dhcp_option":["3"]`, Patched: "dhcp_option=[3]",
	},
	"dhcp/remoteids": {
		Create:  `"networkid":"sorted","remoteid":"attic"`,
		Created: "networkid=sorted remoteid=attic",
		Patch:   `"dhcp_option":["3"]`, Patched: "dhcp_option=[3]",
	},
	"dhcp/subscrids": {
		Create:  `"networkid":"sorted","subscriberid":"flat1"`,
		Created: "networkid=sorted subscriberid=flat1",
		Patch:   `"dhcp_option":["3"]`, Patched: "dhcp_option=[3]",
	},
	"dhcp/boots": {
		Create:  `"filename":"pxelinux.0"`,
		Created: "filename=pxelinux.0",
		Patch:   `"networkid":"efi"`, Patched: "networkid=efi",
	},
	"dhcp/boots6": {
		Create:  `"url":"tftp://[fd00::9]/boot.efi"`,
		Created: "url=tftp://[fd00::9]/boot.efi",
		Patch:   `"arch":7`, Patched: "arch=7",
	},
	"dhcp/relays": {
		Create:  `"local_addr":"192.168.1.1","server_addr":"192.0.2.67"`,
		Created: "local_addr=192.168.1.1 server_addr=192.0.2.67",
		Patch:   `"interface":"lan"`, Patched: "interface=lan",
	},
}
