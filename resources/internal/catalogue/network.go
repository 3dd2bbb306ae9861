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
	NewID:   newInterfaceID,
	Dialect: Blobmsg,
	Reloads: reloadNetwork,
	Rules:   checkInterface,
	Doc: "Logical interfaces. A static one needs `ipaddrs` or `ip6addrs`. " +
		"Changing `proto` removes the old proto's options.",
	Fields: []Field{
		{Name: "device", Format: deviceName, Doc: "Device that carries the interface."},
		{
			Name: "proto", Required: true, Default: "none",
			Enum: "static dhcp dhcpv6 pppoe ppp wwan wireguard none",
			Doc:  "How it gets its addresses.",
		},
		{Name: "dns", Kind: List, Format: ipAddress, Doc: "DNS servers."},
		{Name: "mtu", Kind: Int, Range: mtuRange, Doc: "MTU in bytes."},
		{Name: "auto", Kind: Bool, Default: on, Doc: "Bring it up at boot."},
		{Name: "disabled", Kind: Bool, Default: off, Dialect: DigitOnly, Doc: "Ignore the interface."},
		{Name: "metric", Kind: Int, Range: unsigned32, Doc: "Metric of its routes."},
		{Name: "defaultroute", Kind: Bool, Doc: "Install the default route that it learns."},
		{Name: "delegate", Kind: Bool, Doc: "Delegate IPv6 prefixes."},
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
		{Name: "ipaddr", Protos: static, Quirks: &Quirks{Derive: firstOf("ipaddrs")}, Doc: "The first of `ipaddrs`."},
		{Name: "netmask", Format: netmask, Protos: static, Doc: "Netmask of addresses that have no prefix length."},
		{Name: "gateway", Format: ipv4Address, Protos: static, Doc: "IPv4 default gateway."},
		{Name: "broadcast", Format: ipv4Address, Protos: static, Doc: "Broadcast address."},
		{Name: "ip6addrs", Kind: List, Option: "ip6addr", Format: ipv6Network, Protos: static, Doc: "IPv6 addresses."},
		{Name: "ip6gw", Format: ipv6Address, Protos: static, Doc: "IPv6 default gateway."},
		{
			Name: "ip6prefix", Kind: List, Loose: true, Format: ipv6Network,
			Protos: "static dhcpv6 wireguard",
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
			Name: "nohostroute", Kind: Bool, Dialect: Shell, Default: off, Protos: wireguard,
			Doc: "Add no route to the peers' endpoints.",
		},

		{Name: "username", Sticky: true, Protos: dialling, Doc: "User name at the provider."},
		{Name: "password", Secret: true, Protos: dialling, Doc: "Password at the provider."},

		{Name: "hostname", Format: word, Protos: "dhcp", Doc: "Host name to send; * sends none."},
		{
			Name: "broadcast_flag", Kind: Bool, Option: "broadcast", Protos: "dhcp",
			Doc: "Ask for broadcast replies.",
		},
		{Name: "clientid", Format: word, Protos: "dhcp dhcpv6", Doc: "Client id to send."},
		{
			Name: "reqaddress", Enum: "try force none", Protos: "dhcpv6",
			Doc: "Whether to ask for an address.",
		},
		{
			Name: "reqprefix", Format: pattern("auto, no or a prefix length", `auto|no|[0-9]{1,3}`),
			Protos: delegating,
			Doc:    "Prefix to ask for.",
		},
		{
			Name: "sourcefilter", Kind: Bool, Protos: delegating,
			Doc: "Restrict IPv6 routes to the delegated prefixes.",
		},
		{
			Name: "peerdns", Kind: Bool, Protos: "dhcp dhcpv6 pppoe ppp wwan",
			Doc: "Use the DNS servers that it learns.",
		},
	},
}

// maxDeviceName is the kernel's limit.
const maxDeviceName = 15

func newInterfaceID(proto, ulid string) string {
	if proto == "wireguard" {
		return "wg_" + randomEnd(ulid, 11)
	}
	return ""
}

func checkInterface(d Draft) {
	switch d.Value("proto") {
	case "static":
		if !d.Has("ip6addrs") {
			d.Require("ipaddrs", "for proto static, unless ip6addrs is given; ipaddr is read-only")
		}
		checkStatic(d)
	case "wireguard":
		if len(d.Section().Name) > maxDeviceName {
			d.InvalidFormat("id", "names the WireGuard device, so it has at most %d characters", maxDeviceName)
		}
		d.CheckEnabling(wireguardPeers, "interface", d.Section().Name)
	}
}

var networkDevices = &Resource{
	Path:    "network/devices",
	Package: "network",
	Type:    "device",
	Prefix:  "d",
	Dialect: Blobmsg,
	Reloads: reloadNetwork,
	Rules:   checkDevice,
	Doc:     "Bridges, VLANs and other devices.",
	Fields: []Field{
		{Name: "name", Required: true, Unique: true, Format: deviceName, Doc: "Kernel name."},
		{
			Name: "type", Enum: "bridge 8021q 8021ad macvlan veth tun tap",
			Doc: "Kind of device to create. Unset configures one that exists.",
		},
		{Name: "ports", Kind: List, Format: deviceName, Doc: "Members of a bridge."},
		{Name: "vid", Kind: Int, Range: vlanRange, Doc: "VLAN id. Required for 8021q."},
		{Name: "ifname", Format: deviceName, Doc: "Parent device."},
		{Name: "mtu", Kind: Int, Range: mtuRange, Doc: "MTU in bytes."},
		{Name: "macaddr", Format: macAddress, Doc: "MAC address."},
		{Name: "ipv6", Kind: Bool, Default: on, Doc: "Whether IPv6 is enabled."},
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
	Dialect: Blobmsg,
	Reloads: reloadNetwork,
	Doc:     "Static IPv4 routes.",
	Fields: []Field{
		{
			Name: "interface", Format: sectionID, Refers: routeInterface,
			Doc: "Outgoing interface. For a unicast route it must exist.",
		},
		{Name: "target", Required: true, Format: ipv4Network, Doc: "Destination."},
		{Name: "netmask", Format: netmask, Doc: "Netmask, if the target has no prefix length."},
		{Name: "gateway", Format: ipv4Address, Doc: "Next hop."},
		{Name: "table", Kind: Int, Range: tableRange, Quirks: &Quirks{Names: tableNames}, Doc: "Routing table."},
		{Name: "metric", Kind: Int, Range: unsigned32, Doc: "Metric."},
		{Name: "mtu", Kind: Int, Range: mtuRange, Doc: "MTU in bytes."},
		{Name: "source", Format: ipv4Network, Doc: "Preferred source address."},
		{
			Name: "type", Default: "unicast",
			Enum: "unicast blackhole unreachable prohibit throw anycast multicast local broadcast",
			Doc:  "Kind of route.",
		},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Ignore the route."},
	},
}

// routeInterface holds only for a unicast route.
var routeInterface = &Reference{
	Package: "network", Type: "interface", Noun: "an interface",
	Names: func(route *uci.Section, name string) []string {
		if typ := route.Get("type"); typ != "" && typ != "unicast" {
			return nil
		}
		return []string{name}
	},
}

var networkRules = &Resource{
	Path:    "network/rules",
	Package: "network",
	Type:    "rule",
	Prefix:  "r",
	Dialect: Blobmsg,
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
		{Name: "lookup", Kind: Int, Range: tableRange, Quirks: &Quirks{Names: tableNames}, Doc: "Table to look up."},
		{Name: "goto", Kind: Int, Range: between(0, 32766), Doc: "Priority to continue at."},
		{
			Name: "action", Default: "lookup", Enum: "lookup goto unreachable prohibit blackhole throw",
			Doc: "What to do with matching traffic.",
		},
		{Name: "invert", Kind: Bool, Default: off, Doc: "Match the opposite."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Ignore the rule."},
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
	Dialect: Blobmsg,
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
			Name: "interface", Required: true, Quirks: &Quirks{InType: true}, Refers: wireguardID,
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

const (
	reloadNetwork Words = "network odhcpd?"
	static        Words = "static"
	wireguard     Words = "wireguard"
	dialling      Words = "pppoe ppp wwan"
	delegating    Words = "dhcpv6 pppoe ppp"
)

var (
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

// namesDevice also knows the devices that netifd makes for an interface, such as pppoe-wan.
func namesDevice(network *uci.Package, name string) bool {
	return slices.ContainsFunc(network.Sections(), func(s *uci.Section) bool {
		return s.Type == "interface" && name == s.Get("proto")+"-"+s.Name ||
			Words(s.Get("name")+" "+s.Get("device")+" "+s.Get("ifname")+" "+s.Get("ports")).Has(name)
	})
}
