package lifecycle

var firewall = map[string]Lifecycle{
	"firewall/zones": {
		Create:  `"name":"guest","output_policy":"ACCEPT","network":["lan"]`,
		Created: "name=guest output=ACCEPT network=[lan]",
		Patch:   `"masq":true`, Patched: "masq=1",
	},
	"firewall/rules": {
		Create:  `"target":"ACCEPT","limit":"10/second","match":{"src_zone":"wan","proto":["icmp"],"icmp_type":["echo-request"]}`,
		Created: "target=ACCEPT limit=10/second src=wan proto=[icmp] icmp_type=[echo-request]",
		Patch:   `"enabled":false`, Patched: "enabled=0",
	},
	"firewall/redirects": {
		Create:  `"target":"DNAT","match":{"src_zone":"wan"}`,
		Created: "target=DNAT src=wan",
		Patch:   `"name":"web"`, Patched: "name=web",
	},
	"firewall/nat": {
		Create:  `"target":"MASQUERADE"`,
		Created: "target=MASQUERADE",
		Patch:   `"name":"out"`, Patched: "name=out",
	},
	"firewall/forwardings": {
		Create:  `"src":"wan","dest":"lan"`,
		Created: "src=wan dest=lan",
		Patch:   `"family":"ipv6"`, Patched: "family=ipv6",
	},
	"firewall/ipsets": {
		Create:  `"name":"blocked","match":["src_net"],"entry":["192.0.2.0/24"]`,
		Created: "name=blocked match=[src_net] entry=[192.0.2.0/24]",
		Patch:   `"maxelem":64`, Patched: "maxelem=64",
	},
	"firewall/includes": {
		Create:  `"path":"/etc/made.nft","type":"nftables"`,
		Created: "path=/etc/made.nft type=nftables",
		Patch:   `"position":"table-prepend"`, Patched: "position=table-prepend",
		Needs: map[string]string{"/etc/made.nft": "# No rules yet.\n"},
	},
	"firewall/defaults": {Patch: `"drop_invalid":true`, Patched: "drop_invalid=1"},
}
