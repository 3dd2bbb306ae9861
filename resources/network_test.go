package resources_test

import "testing"

const zeroKey = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="

func TestNetworkReads(t *testing.T) {
	checkReads(t, []readCase{
		{"network/devices", "device\noption ipv6 no", `"ipv6":null`},
		{"network/devices", "device\noption ipv6 false", `"ipv6":false`},
		{"network/devices", "device", `"ipv6":null`},
		{"network/wireguard_peers", "wireguard_wg0", `"endpoint_port":51820,"persistent_keepalive":0`},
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
			"id:invalid_format private_key:required",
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
			"interface:conflict table:out_of_range",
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

func TestDeviceWrites(t *testing.T) {
	device := func(body, want string) writeCase { return writeCase{"network/devices", "", body, want} }
	const bridges = "config interface old\noption type bridge\n" +
		"config bridge-vlan\noption device br-old\noption vlan 1\n"
	checkWrites(t, bridges, []writeCase{
		device(`{"name":"tun0","type":"tun"}`, "type:conflict"),
		device(`{"name":"v","type":"8021ad"}`, "ifname:required vid:required"),
		device(`{"name":"v","type":"8021ad","ifname":"@wan","vid":7}`, "device name=v type=8021ad vid=7 ifname=@wan"),
		device(`{"name":"sixteen_letters_","ports":["sixteen_letters_"]}`, "name:out_of_range ports[0]:out_of_range"),
		device(`{"name":"m","type":"macvlan","mode":"sit"}`, "ifname:required mode:conflict"),
		device(`{"name":"t","type":"tunnel"}`, "mode:required"),
		device(`{"name":"t","type":"tunnel","mode":"vepa"}`, "mode:conflict"),
		device(`{"name":"t","type":"tunnel","mode":"sit"}`, "device name=t type=tunnel mode=sit"),
		device(`{"name":"b","type":"bonding","policy":"802.3ad"}`, "device name=b type=bonding policy=802.3ad"),
		{"network/bridge_vlans", "", `{"device":"br-old","vlan":1}`, "vlan:conflict"},
		{"network/bridge_vlans", "", `{"device":"br-old","vlan":2}`, "bridge-vlan device=br-old vlan=2"},
		{"network/switch_vlans", "", `{"device":"switch0","vlan":1,"ports":["0u"]}`, "ports[0]:invalid_format"},
	})
}

func TestPeersOfOneInterfaceHaveKeysOfTheirOwn(t *testing.T) {
	const (
		path   = "network/wireguard_peers"
		key    = `"public_key":"` + zeroKey + `"`
		stored = "public_key=" + zeroKey
		around = smallRouter + "config interface wg1\noption proto wireguard\n" +
			"config wireguard_wg0\noption public_key " + zeroKey + "\n"
		twin = "wireguard_wg0 s\noption public_key " + zeroKey
	)
	checkWrites(t, around, []writeCase{
		{path, "", `{"interface":"wg0",` + key + `}`, "public_key:conflict"},
		{path, "", `{"interface":"wg1",` + key + `}`, "wireguard_wg1 " + stored},
		{path, "", `{"interface":"wg0","disabled":true,` + key + `}`, "wireguard_wg0 " + stored + " disabled=1"},
		{path, twin + "\noption disabled 1", `{"disabled":false}`, "public_key:conflict"},
		{path, twin, `{"description":"old"}`, "wireguard_wg0 " + stored + " description=old"},
	})
}

func TestNetworkGlobalsWrites(t *testing.T) {
	const path, named = "network/globals", "globals globals"
	checkWrites(t, "", []writeCase{
		{path, named, `{"ula_prefix":"fd00::"}`, "ula_prefix:invalid_format"},
		{path, named, `{"ula_prefix":"fd00::/48"}`, "globals ula_prefix=fd00::/48"},
		{path, "globals", `{"ula_prefix":"fd00::/48"}`, "ula_prefix:conflict"},
		{path, "globals", `{"packet_steering":2}`, "globals packet_steering=2"},
	})
}
