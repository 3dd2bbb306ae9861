package catalogue

import (
	"math"
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
)

var network = []*Resource{
	networkInterfaces,
	networkDevices,
	networkRoutes,
	networkRules,
	bridgeVLANs,
	wireguardPeers,
}

var networkInterfaces = &Resource{
	Path:    "network/interfaces",
	Package: "network",
	Type:    "interface",
	Prefix:  "i",
	Reloads: reloadNetwork,
	Rules:   checkInterface,
	Doc: "Logical interfaces. A static one needs `ipaddrs` or `ip6addrs`. " +
		"Changing `proto` removes the old proto's options.",
	Fields: []Field{
		{Name: "device", Format: deviceName, Doc: "Device that carries the interface."},
		{
			Name: "proto", Required: true, Default: "none",
			Enum: words("static dhcp dhcpv6 pppoe ppp wwan wireguard none"),
			Doc:  "How it gets its addresses.",
		},
		{Name: "dns", Kind: List, Format: ipAddress, Doc: "DNS servers."},
		{Name: "mtu", Kind: Int, Range: mtuRange, Doc: "MTU in bytes."},
		netifdFlag("auto", on, "Bring it up at boot."),
		{Name: "disabled", Kind: Bool, Default: off, Truthy: words("1"), Doc: "Ignore the interface."},
		{Name: "metric", Kind: Int, Range: unsigned32, Doc: "Metric of its routes."},
		netifdFlag("defaultroute", "", "Install the default route that it learns."),
		netifdFlag("delegate", "", "Delegate IPv6 prefixes."),
		{Name: "ip4table", Format: tableName, Doc: "Routing table for its IPv4 routes."},
		{Name: "ip6table", Format: tableName, Doc: "Routing table for its IPv6 routes."},
		{Name: "ip6assign", Kind: Int, Range: between(0, 128), Doc: "Length of the prefix to assign to it."},
		{
			Name: "ip6hint", Format: pattern("hexadecimal digits", `(0x)?[0-9A-Fa-f]{1,16}`),
			Doc: "Preferred subprefix id.",
		},
		{
			Name: "ip6ifaceid", Format: word,
			Doc: "Suffix of its IPv6 addresses: eui64, random or an address such as ::1.",
		},
		{Name: "ip6class", Kind: List, Format: word, Doc: "Prefix classes that it accepts."},
		{Name: "ip6weight", Kind: Int, Doc: "Priority when prefixes are assigned."},

		{Name: "ipaddrs", Kind: List, Option: "ipaddr", Format: ipv4Network, Protos: static, Doc: "IPv4 addresses."},
		{Name: "ipaddr", Protos: static, Derive: firstOf("ipaddrs"), Doc: "The first of `ipaddrs`."},
		{Name: "netmask", Format: netmask, Protos: static, Doc: "Netmask of addresses that have no prefix length."},
		{Name: "gateway", Format: ipv4Address, Protos: static, Doc: "IPv4 default gateway."},
		{Name: "broadcast", Format: ipv4Address, Protos: static, Doc: "Broadcast address."},
		{Name: "ip6addrs", Kind: List, Option: "ip6addr", Format: ipv6Network, Protos: static, Doc: "IPv6 addresses."},
		{Name: "ip6gw", Format: ipv6Address, Protos: static, Doc: "IPv6 default gateway."},
		{
			Name: "ip6prefix", Kind: List, Loose: true, Format: ipv6Network,
			Protos: words("static dhcpv6 wireguard"),
			Doc:    "Routed prefixes to delegate.",
		},

		{
			Name: "private_key", Required: true, Secret: true, Format: wireguardKey, Protos: wireguard,
			Doc: "Private key.",
		},
		{
			Name: "addresses", Kind: List, Required: true, Format: ipNetwork, Protos: wireguard,
			Doc: "Addresses inside the tunnel.",
		},
		{Name: "listen_port", Kind: Int, Range: portOrZero, Protos: wireguard, Doc: "UDP port."},
		{
			Name: "nohostroute", Kind: Bool, Default: off, Protos: wireguard,
			Doc: "Add no route to the peers' endpoints.",
		},

		{Name: "username", Sticky: true, Protos: dialling, Doc: "User name at the provider."},
		{Name: "password", Secret: true, Protos: dialling, Doc: "Password at the provider."},

		{Name: "hostname", Format: word, Protos: words("dhcp"), Doc: "Host name to send; * sends none."},
		{
			Name: "broadcast_flag", Kind: Bool, Option: "broadcast", Truthy: netifdTrue, Protos: words("dhcp"),
			Doc: "Ask for broadcast replies.",
		},
		{Name: "clientid", Format: word, Protos: words("dhcp dhcpv6"), Doc: "Client id to send."},
		{
			Name: "reqaddress", Enum: words("try force none"), Protos: words("dhcpv6"),
			Doc: "Whether to ask for an address.",
		},
		{
			Name: "reqprefix", Format: pattern("auto, no or a prefix length", `auto|no|[0-9]{1,3}`),
			Protos: delegating,
			Doc:    "Prefix to ask for.",
		},
		{
			Name: "sourcefilter", Kind: Bool, Truthy: netifdTrue, Protos: delegating,
			Doc: "Restrict IPv6 routes to the delegated prefixes.",
		},
		{
			Name: "peerdns", Kind: Bool, Truthy: netifdTrue, Protos: words("dhcp dhcpv6 pppoe ppp wwan"),
			Doc: "Use the DNS servers that it learns.",
		},
	},
}

func checkInterface(d Draft) {
	switch d.Value("proto") {
	case "static":
		if !d.Has("ip6addrs") {
			d.Require("ipaddrs", "for proto static, unless ip6addrs is given; ipaddr is read-only")
		}
		checkStatic(d)
	case "wireguard":
		d.CheckDeviceName()
		d.CheckEnabling(wireguardPeers, "interface", d.Section().Name)
	}
}

var networkDevices = &Resource{
	Path:    "network/devices",
	Package: "network",
	Type:    "device",
	Prefix:  "d",
	Reloads: reloadNetwork,
	Rules:   checkDevice,
	Doc:     "Bridges, VLANs and other devices.",
	Fields: []Field{
		{Name: "name", Required: true, Unique: true, Format: deviceName, Doc: "Kernel name."},
		{
			Name: "type", Enum: words("bridge 8021q 8021ad macvlan veth tun tap"),
			Doc: "Kind of device to create. Unset configures one that exists.",
		},
		{Name: "ports", Kind: List, Format: deviceName, Doc: "Members of a bridge."},
		{Name: "vid", Kind: Int, Range: vlanRange, Doc: "VLAN id. Required for 8021q."},
		{Name: "ifname", Format: deviceName, Doc: "Parent device."},
		{Name: "mtu", Kind: Int, Range: mtuRange, Doc: "MTU in bytes."},
		{Name: "macaddr", Format: macAddress, Doc: "MAC address."},
		netifdFlag("ipv6", on, "Whether IPv6 is enabled."),
	},
}

func checkDevice(d Draft) {
	if d.Value("type") == "8021q" {
		d.Require("vid", "for type 8021q")
	}
}

var networkRoutes = &Resource{
	Path:    "network/routes",
	Package: "network",
	Type:    "route",
	Prefix:  "r",
	Reloads: reloadNetwork,
	Rules:   checkRoute,
	Doc:     "Static IPv4 routes.",
	Fields: []Field{
		{Name: "interface", Format: sectionID, Doc: "Outgoing interface. For a unicast route it must exist."},
		{Name: "target", Required: true, Format: ipv4Network, Doc: "Destination."},
		{Name: "netmask", Format: netmask, Doc: "Netmask, if the target has no prefix length."},
		{Name: "gateway", Format: ipv4Address, Doc: "Next hop."},
		{Name: "table", Kind: Int, Range: tableRange, Names: tableNames, Doc: "Routing table."},
		{Name: "metric", Kind: Int, Range: unsigned32, Doc: "Metric."},
		{Name: "mtu", Kind: Int, Range: mtuRange, Doc: "MTU in bytes."},
		{Name: "source", Format: ipv4Network, Doc: "Preferred source address."},
		{
			Name: "type", Default: "unicast",
			Enum: words("unicast blackhole unreachable prohibit throw anycast multicast local broadcast"),
			Doc:  "Kind of route.",
		},
		netifdFlag("disabled", off, "Ignore the route."),
	},
}

func checkRoute(d Draft) {
	if d.Value("type") == "unicast" {
		d.Refer("interface", interfaceID)
	}
}

var networkRules = &Resource{
	Path:    "network/rules",
	Package: "network",
	Type:    "rule",
	Prefix:  "r",
	Reloads: reloadNetwork,
	Rules:   checkPolicyRule,
	Doc:     "IPv4 policy routing rules. Actions `lookup` and `goto` need the field of that name.",
	Fields: []Field{
		{Name: "in", Format: sectionID, Doc: "Incoming interface."},
		{Name: "out", Format: sectionID, Doc: "Outgoing interface."},
		{Name: "src", Format: ipNetwork, Doc: "Source network."},
		{Name: "dest", Format: ipNetwork, Doc: "Destination network."},
		{Name: "mark", Format: markValue, Doc: "Firewall mark."},
		{Name: "priority", Kind: Int, Range: between(0, 32766), Doc: "Position among the rules; lower comes first."},
		{Name: "lookup", Kind: Int, Range: tableRange, Names: tableNames, Doc: "Table to look up."},
		{Name: "goto", Kind: Int, Range: between(0, 32766), Doc: "Priority to continue at."},
		{
			Name: "action", Default: "lookup", Enum: words("lookup goto unreachable prohibit blackhole throw"),
			Doc: "What to do with matching traffic.",
		},
		netifdFlag("invert", off, "Match the opposite."),
		netifdFlag("disabled", off, "Ignore the rule."),
		{
			Name: "suppress_prefixlength", Kind: Int, Range: between(0, 128),
			Doc: "Ignore routes with a prefix this short or shorter.",
		},
		{Name: "tos", Kind: Int, Range: between(0, 255), Doc: "Type of service."},
		{
			Name: "ipproto", Kind: IntOrString, Range: between(0, 255),
			Format: pattern("a protocol's name", `[A-Za-z][A-Za-z0-9.-]*`),
			Doc:    "IP protocol.",
		},
		{
			Name:   "uidrange",
			Format: pattern("a user id or a range such as 1000-1999", `[0-9]{1,10}(-[0-9]{1,10})?`),
			Doc:    "Local users.",
		},
		{Name: "sport", Format: portRange, Doc: "Source port."},
		{Name: "dport", Format: portRange, Doc: "Destination port."},
	},
}

func checkPolicyRule(d Draft) {
	// With no action stored, netifd goes by whichever of the two fields is there.
	if !d.Has("action") && d.Has("goto") {
		return
	}
	if action := d.Value("action"); action == "lookup" || action == "goto" {
		d.Require(action, "for action "+action)
	}
}

var bridgeVLANs = &Resource{
	Path:    "network/bridge_vlans",
	Package: "network",
	Type:    "bridge-vlan",
	Prefix:  "b",
	Reloads: reloadNetwork,
	Doc:     "VLANs of a bridge. The first one turns filtering on, and untagged traffic then needs a VLAN too.",
	Fields: []Field{
		{Name: "device", Required: true, Refers: bridgeName, Doc: "The bridge."},
		{Name: "vlan", Kind: Int, Required: true, Range: vlanRange, Doc: "VLAN id."},
		{Name: "ports", Kind: List, Format: bridgePort, Doc: "Ports: t is tagged, u untagged, * the primary VLAN."},
	},
}

var wireguardPeers = &Resource{
	Path:    "network/wireguard_peers",
	Package: "network",
	Type:    "wireguard_*",
	Prefix:  "g",
	Reloads: reloadNetwork,
	Doc:     "Peers of WireGuard interfaces.",
	Fields: []Field{
		{
			Name: "interface", Required: true, InType: true, Refers: wireguardID,
			Doc: "Interface that the peer belongs to.",
		},
		{Name: "description", Doc: "Label."},
		{Name: "public_key", Required: true, Format: wireguardKey, Doc: "The peer's public key."},
		{Name: "preshared_key", Secret: true, Format: wireguardKey, Doc: "Preshared key."},
		{Name: "allowed_ips", Kind: List, Format: ipNetwork, Doc: "Addresses reached through the peer."},
		{Name: "endpoint_host", Format: hostOrIP, Doc: "Where the peer is."},
		{Name: "endpoint_port", Kind: Int, Range: portNumber, Doc: "The peer's UDP port."},
		{Name: "persistent_keepalive", Kind: Int, Range: portOrZero, Doc: "Seconds between keepalives; 0 sends none."},
		{Name: "route_allowed_ips", Kind: Bool, Default: off, Doc: "Add routes for `allowed_ips`."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Ignore the peer."},
	},
}

var (
	netifdTrue    = words("1 true")
	reloadNetwork = words("network odhcpd?")
	static        = words("static")
	wireguard     = words("wireguard")
	dialling      = words("pppoe ppp wwan")
	delegating    = words("dhcpv6 pppoe ppp")

	mtuRange   = between(68, math.MaxUint16)
	vlanRange  = between(1, 4094)
	tableRange = between(1, math.MaxUint32)
	tableName  = pattern("a routing table's name, or its number from 1", `[1-9][0-9]{0,9}|[A-Za-z][A-Za-z0-9_-]*`)
	bridgePort = pattern("a port such as lan1, lan1:t or lan1:u*", `[A-Za-z0-9_.@-]+(:[tu*]+)?`)
	tableNames = map[string]string{"prelocal": "128", "default": "253", "main": "254", "local": "255"}

	interfaceID       = &Reference{Package: "network", Type: "interface", Noun: "an interface"}
	interfaceOrDevice = &Reference{
		Package: "network", Type: "interface", Also: namesDevice,
		Noun: "an interface, or a device that the network configuration has",
	}
	wireguardID = &Reference{
		Package: "network", Type: "interface", Where: [2]string{"proto", "wireguard"},
		Noun: "a WireGuard interface",
	}
	bridgeName = &Reference{
		Package: "network", Type: "device", By: "name", Where: [2]string{"type", "bridge"},
		Noun: "a bridge",
	}
)

func netifdFlag(name, unset, doc string) Field {
	return Field{Name: name, Kind: Bool, Default: unset, Doc: doc, Truthy: netifdTrue}
}

// namesDevice also knows the devices that netifd makes for an interface, such as pppoe-wan.
func namesDevice(network *uci.Package, name string) bool {
	return slices.ContainsFunc(network.Sections(), func(s *uci.Section) bool {
		return s.Type == "interface" && name == s.Get("proto")+"-"+s.Name ||
			slices.Contains(words(s.Get("name")+" "+s.Get("device")+" "+s.Get("ifname")+" "+s.Get("ports")), name)
	})
}
