package resources_test

import "testing"

const zeroKey = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="

func TestNetworkReads(t *testing.T) {
	checkReads(t, []readCase{
		{"network/devices", "device\noption ipv6 no", `"ipv6":true`},
		{"network/devices", "device\noption ipv6 false", `"ipv6":false`},
		{"network/interfaces", "interface\noption disabled true", `"disabled":false`},
		{
			"network/interfaces", "interface\noption proto static\nlist ipaddr 10.0.0.1/8\nlist ipaddr 10.0.0.2/8",
			`"ipaddr":"10.0.0.1/8"`,
		},
		{"network/interfaces", "interface\noption proto dhcp\noption broadcast 1", `"broadcast_flag":true`},
		{
			"network/routes", "route\noption table main\noption metric 0x10\noption mtu 010",
			`"table":254,"metric":16,"mtu":8`,
		},
		{"network/routes", "route\noption metric high", `"metric":null`},
		{"network/wireguard_peers", "wireguard_wg_0", `"interface":"wg_0"`},
	})
}

func TestNetworkWrites(t *testing.T) {
	checkWrites(t, smallRouter, []writeCase{
		{"network/interfaces", "", `{"proto":"static","ipaddr":"10.0.0.1"}`, "ipaddrs:required"},
		{
			"network/interfaces", "",
			`{"proto":"dhcp","netmask":"255.0.0.0","nohostroute":false,"gateway":null}`,
			"netmask:conflict",
		},
		{
			"network/interfaces", "",
			`{"proto":"static","ipaddrs":["10.0.0.1"],"netmask":"255.0.255.0","mtu":67}`,
			"mtu:out_of_range netmask:invalid_format",
		},
		{
			"network/interfaces", "",
			`{"proto":"dhcpv6","ip6prefix":"2001:db8::/48"}`,
			"interface proto=dhcpv6 ip6prefix=[2001:db8::/48]",
		},
		{
			"network/interfaces", "",
			`{"id":"sixteen_letters_","proto":"wireguard"}`,
			"addresses:required id:invalid_format private_key:required",
		},
		{
			"network/interfaces", "interface s\noption proto 6in4\noption peeraddr x",
			`{"mtu":1280}`,
			"interface proto=6in4 peeraddr=x mtu=1280",
		},
		{"network/interfaces", "interface s\noption proto 6in4", `{"proto":"6in4"}`, "interface proto=6in4"},
		{
			"network/interfaces", "interface s\noption proto dhcp\noption broadcast 1\noption mtu 1400",
			`{"proto":"static","ip6addrs":["fd00::1/64"]}`,
			"interface proto=static mtu=1400 ip6addr=[fd00::1/64]",
		},
		{
			"network/interfaces",
			"interface s\noption proto wireguard\noption disabled 1\nconfig wireguard_s\noption public_key short",
			`{"disabled":false}`,
			"disabled:conflict",
		},
		{
			"network/routes", "",
			`{"target":"10.0.0.0/8","type":"blackhole","interface":"gone","table":0}`,
			"table:out_of_range",
		},
		{"network/rules", "", `{"src":"10.0.0.0/8"}`, "lookup:required"},
		{"network/rules", "", `{"goto":5,"ipproto":6,"priority":1.0}`, "priority:invalid_type"},
		{
			"network/wireguard_peers", "wireguard_old s\noption public_key " + zeroKey,
			`{"interface":"wg0"}`,
			"wireguard_wg0 public_key=" + zeroKey,
		},
		{"network/wireguard_peers", "", `{"interface":"lan","public_key":"` + zeroKey + `"}`, "interface:conflict"},
	})
}
