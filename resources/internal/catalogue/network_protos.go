package catalogue

import (
	"cmp"

	"github.com/uapi/uapi/openwrt/uci"
)

// networkInterfaceOptions are the later fields of an interface: those of every proto, then a group for each kind.
var networkInterfaceOptions = []Field{
	{Name: "dns_search", Kind: List, Format: hostName, Doc: "DNS search domains."},
	{Name: "dns_metric", Kind: Int, Default: "0", Doc: "Rank of its DNS servers; lower comes first."},
	{
		Name: "force_link", Kind: Bool, Quirks: &Quirks{InForce: networkForceLink},
		Doc: "Keep its addresses while there is no carrier.",
	},
	{Name: "renew", Kind: Bool, Default: on, Doc: "Renew its lease when the bridge beneath it changes."},
	{Name: "zone", Format: word, Refers: networkZone, Doc: "Firewall zone that it joins."},
	{Name: "macaddr", Format: macAddress, Doc: "MAC address of its device."},
	{Name: "ipv6", Enum: "auto 0 1", Doc: "IPv6 on its device. With PPP, auto also starts DHCPv6, as unset does."},
	{Name: "isolate", Kind: Bool, Doc: "Isolate its device from other isolated bridge ports."},

	{
		Name: "ifname", Kind: List, Joined: true, Format: deviceName,
		Doc: "Older form of `device`, or the ports of `type` bridge. Still read.",
	},
	{Name: "type", Enum: "bridge", Doc: "Older way to make a bridge, named br-ID. Still read."},
	{Name: "stp", Kind: Bool, Default: off, Doc: "Spanning tree, for `type` bridge."},
	{Name: "igmp_snooping", Kind: Bool, Default: off, Doc: "Multicast snooping, for `type` bridge."},
	{Name: "multicast_querier", Kind: Bool, Quirks: networkQuerier, Doc: "Send multicast queries, for `type` bridge."},
	{Name: "bridge_empty", Kind: Bool, Default: off, Doc: "Come up without ports, for `type` bridge."},

	{Name: "ptpaddr", Format: ipv4Address, Protos: static, Doc: "Far end of a point-to-point link."},
	{Name: "ip6deprecated", Kind: Bool, Default: off, Protos: static, Doc: "Mark `ip6addrs` as deprecated."},

	{Name: "request_ipaddr", Option: "ipaddr", Format: ipv4Network, Protos: "dhcp", Doc: "Address to ask for."},
	{Name: "vendorid", Protos: "dhcp", Doc: "Vendor class to send."},
	{Name: "classlessroute", Kind: Bool, Default: on, Protos: "dhcp", Doc: "Ask for classless routes."},
	{
		Name: "customroutes", Kind: List, Joined: true, Format: ipv4Network, Protos: "dhcp",
		Doc: "Networks to route through its gateway.",
	},
	{
		Name: "iface6rd", Format: sectionID, Protos: "dhcp",
		Doc: "Name of the 6rd interface that it starts; 0 starts none.",
	},
	{
		Name: "sendclientid", Default: "auto", Enum: "auto global hardware none", Protos: "dhcp dhcpv6",
		Doc: "Source of the client id; none is for dhcp. Since 25.12.",
	},
	{
		Name: "reqopts", Kind: List, Joined: true, Format: sectionID, Protos: "dhcp dhcpv6",
		Doc: "Further options to ask for.",
	},
	{
		Name: "defaultreqopts", Kind: Bool, Dialect: DigitOnly, Default: on, Protos: "dhcp dhcpv6",
		Doc: "Ask for the usual options.",
	},
	{
		Name: "sendopts", Secret: true, Format: networkDHCPOptions, Protos: "dhcp dhcpv6",
		Doc: "Options to send, with spaces between them. Providers put logins here.",
	},
	{
		Name: "norelease", Kind: Bool, Dialect: DigitOnly, Default: off, Protos: "dhcp dhcpv6" + networkPPP,
		Doc: "Keep the lease when it goes down.",
	},
	{
		Name: "extendprefix", Kind: Bool, Dialect: DigitOnly, Default: off, Protos: "dhcpv6",
		Doc: "Delegate an advertised /64.",
	},
	{
		Name: "forceprefix", Kind: Bool, Dialect: DigitOnly, Default: off, Protos: "dhcpv6",
		Doc: "Fail without a prefix.",
	},
	{
		Name: "noslaaconly", Kind: Bool, Dialect: DigitOnly, Default: off, Protos: "dhcpv6",
		Doc: "Fail with SLAAC alone.",
	},
	{
		Name: "noserverunicast", Kind: Bool, Dialect: DigitOnly, Default: off, Protos: "dhcpv6",
		Doc: "Always multicast to the server.",
	},
	{Name: "noclientfqdn", Kind: Bool, Dialect: DigitOnly, Default: off, Protos: "dhcpv6", Doc: "Send no host name."},
	{
		Name: "noacceptreconfig", Kind: Bool, Dialect: DigitOnly, Default: off, Protos: "dhcpv6",
		Doc: "Ignore reconfigure messages.",
	},
	{Name: "fakeroutes", Kind: Bool, Default: on, Protos: "dhcpv6", Doc: "Add a default route if none is advertised."},
	{Name: "userclass", Format: word, Protos: "dhcpv6", Doc: "User class to send."},
	{Name: "vendorclass", Format: networkHex, Protos: "dhcpv6", Doc: "Vendor class to send, in hexadecimal."},
	{Name: "soltimeout", Kind: Int, Default: "120", Protos: "dhcpv6", Doc: "Most seconds between solicitations."},
	{Name: "iface_dslite", Format: sectionID, Protos: "dhcpv6", Doc: "Name of its DS-Lite interface; 0 starts none."},
	{Name: "iface_map", Format: sectionID, Protos: "dhcpv6", Doc: "Name of its MAP interface; 0 starts none."},
	{Name: "iface_464xlat", Format: sectionID, Protos: "dhcpv6", Doc: "Name of its 464XLAT interface; 0 starts none."},

	{
		Name: "keepalive", Format: networkKeepalive, Protos: "l2tp" + networkPPP,
		Doc: "Lost echoes that end the link, then seconds between them.",
	},
	{Name: "pppd_options", Secret: true, Root: true, Protos: "l2tp" + networkPPP, Doc: "Further arguments for pppd."},
	{Name: "keepalive_adaptive", Kind: Bool, Default: on, Protos: networkPPP, Doc: "Send echoes only while idle."},
	{
		Name: "demand", Kind: Int, Default: "0", Protos: networkPPP,
		Doc: "Dial on demand, and hang up after this many idle seconds.",
	},
	{Name: "persist", Kind: Bool, Protos: networkPPP, Doc: "Let pppd redial by itself."},
	{Name: "maxfail", Kind: Int, Protos: networkPPP, Doc: "Failed attempts before pppd exits; 0 is no limit."},
	{Name: "holdoff", Kind: Int, Protos: networkPPP, Doc: "Seconds before redialling."},
	{Name: "authfail", Kind: Bool, Default: off, Protos: networkPPP, Doc: "Stay down after a refused login."},
	{Name: "pppname", Format: networkKernelName, Protos: networkPPP, Doc: "Name of its device. Unset is PROTO-ID."},
	{
		Name: "unnumbered", Format: sectionID, Refers: networkLogical, Protos: networkPPP,
		Doc: "Interface whose address it borrows.",
	},
	{Name: "connect", Secret: true, Root: true, Protos: "ppp pppoe pppoa pptp", Doc: "Command that sets up the line."},
	{Name: "disconnect", Secret: true, Root: true, Protos: networkPPP, Doc: "Command that hangs up."},
	{Name: "service", Protos: "pppoe 3g", Doc: "PPPoE service name, or for 3g a mode such as umts."},
	{Name: "ac", Protos: "pppoe", Doc: "Name of the access concentrator."},
	{Name: "ac_mac", Format: macAddress, Protos: "pppoe", Doc: "MAC address of the access concentrator."},
	{Name: "host_uniq", Format: networkHex, Protos: "pppoe", Doc: "Host-Uniq tag, in hexadecimal."},
	{Name: "padi_attempts", Kind: Int, Protos: "pppoe", Doc: "Attempts at discovery."},
	{Name: "padi_timeout", Kind: Int, Protos: "pppoe", Doc: "Seconds to wait for an offer."},
	{Name: "atmdev", Kind: Int, Protos: "pppoa", Doc: "Number of the ATM device."},
	{Name: "vpi", Kind: Int, Default: "8", Range: networkByte, Protos: "pppoa", Doc: "Virtual path."},
	{Name: "vci", Kind: Int, Default: "35", Range: portOrZero, Protos: "pppoa", Doc: "Virtual circuit."},
	{Name: "encaps", Default: "llc", Enum: "llc vc", Protos: "pppoa", Doc: "Encapsulation."},
	{Name: "server", Format: networkServer, Protos: "pptp l2tp", Doc: "Server; for l2tp also HOST:PORT. Required."},
	{
		Name: "interface", Format: sectionID, Refers: networkLogical, Protos: "pptp",
		Doc: "Interface that reaches the server.",
	},
	{Name: "checkup_interval", Kind: Int, Protos: "l2tp", Doc: "Seconds between checks that restart it."},

	{Name: "apn", Format: networkAPN, Protos: networkModems, Doc: "Access point name. Required for mbim."},
	{Name: "pincode", Secret: true, Format: networkDigits, Protos: networkModems, Doc: "The SIM's PIN."},
	{Name: "delay", Kind: Int, Protos: "3g wwan qmi mbim ncm", Doc: "Seconds to wait for the modem."},
	{
		Name: "auth", Format: sectionID, Protos: "wwan qmi mbim ncm directip",
		Doc: "Login method: pap, chap, both or none.",
	},
	{Name: "pdptype", Format: networkPDPType, Protos: "qmi mbim ncm", Doc: "IP versions: ipv4, ipv6 or ipv4v6."},
	{
		Name: "devpath", Format: networkPath, Protos: "qmi mbim",
		Doc: "Path of the modem in /sys, instead of `device`. Since 25.12.",
	},
	{
		Name: "dhcp", Kind: Bool, Dialect: DigitOnly, Protos: "qmi mbim",
		Doc: "Get the IPv4 address by DHCP, not from the modem.",
	},
	{
		Name: "dhcpv6", Kind: Bool, Dialect: DigitOnly, Protos: "qmi mbim",
		Doc: "Get the IPv6 address by DHCPv6, not from the modem.",
	},
	{Name: "profile", Kind: Int, Protos: "qmi ncm", Doc: "Number of the modem's profile."},
	{Name: "modes", Format: networkTerms, Protos: "wwan qmi", Doc: "Radio modes, such as lte,umts."},
	{Name: "plmn", Format: networkDigits, Protos: "qmi modemmanager", Doc: "Operator's MCC and MNC."},
	{Name: "allow_roaming", Kind: Bool, Protos: "mbim modemmanager", Doc: "Connect while roaming."},
	{Name: "allow_partner", Kind: Bool, Protos: "mbim", Doc: "Connect to partner networks."},
	{Name: "v6apn", Format: networkAPN, Protos: "qmi", Doc: "Access point name for IPv6."},
	{Name: "v6profile", Kind: Int, Protos: "qmi", Doc: "Number of the modem's profile for IPv6."},
	{Name: "autoconnect", Kind: Bool, Protos: "qmi", Doc: "Let the modem reconnect by itself."},
	{
		Name: "timeout", Kind: Int, Default: "10", Protos: "qmi",
		Doc: "Seconds to wait for the SIM and network; 0 is no limit.",
	},
	{Name: "mode", Format: sectionID, Protos: "ncm", Doc: "Radio mode, such as lte or auto."},
	{Name: "dialnumber", Default: "*99***1#", Format: networkDialNumber, Protos: "3g", Doc: "Number to dial."},
	{Name: "bus", Format: networkServer, Protos: "wwan", Doc: "USB address of the modem, such as 1-1."},
	{Name: "iptype", Enum: "ipv4 ipv6 ipv4v6", Protos: "modemmanager", Doc: "IP versions."},
	{
		Name: "allowedauth", Kind: List, Joined: true, Enum: "none pap chap mschap mschapv2 eap",
		Protos: "modemmanager", Doc: "Login methods.",
	},
	{Name: "allowedmode", Format: networkTerms, Protos: "modemmanager", Doc: "Radio modes, such as 4g|5g."},
	{Name: "preferredmode", Format: sectionID, Protos: "modemmanager", Doc: "Radio mode to prefer, such as 5g."},
	{Name: "signalrate", Kind: Int, Protos: "modemmanager", Doc: "Seconds between signal readings."},
	{Name: "lowpower", Kind: Bool, Protos: "modemmanager", Doc: "Power the modem down with the interface."},
	{Name: "force_connection", Kind: Bool, Protos: "modemmanager", Doc: "Keep trying after a failure."},

	{
		Name: "tunlink", Format: sectionID, Refers: networkLogical,
		Protos: "wireguard xfrm 464xlat" + networkOverIPv4 + networkOverIPv6 + networkWithPeer6,
		Doc:    "Interface that carries the tunnel.",
	},
	{Name: "fwmark", Format: networkFwmark, Protos: wireguard, Doc: "Mark for its outer packets."},
	{
		Name: "local_ipaddr", Option: "ipaddr", Format: networkLocalIPv4, Protos: "6to4 relay" + networkOverIPv4,
		Doc: "The router's own IPv4 end.",
	},
	{
		Name: "ip6addr", Format: networkLocalIPv6, Protos: "6in4 464xlat dslite ipip6" + networkWithPeer6,
		Doc: "The router's own IPv6 end; for 6in4 its address inside.",
	},
	{Name: "peeraddr", Format: networkPeer, Protos: networkOverIPv4 + networkOverIPv6, Doc: "Far end of the tunnel."},
	{Name: "peer6addr", Format: hostOrIP, Protos: networkWithPeer6, Doc: "Far end of a tunnel over IPv6."},
	{
		Name: "weakif", Format: sectionID, Protos: "dslite ipip6 grev6 grev6tap vti6",
		Doc: "Interface whose address serves if `tunlink` has none.",
	},
	{
		Name: "ttl", Kind: Int, Range: networkByte,
		Protos: "6in4 6rd 6to4 ipip" + networkOverIPv6 + networkGRE + networkVXLAN, Doc: "Hop limit of outer packets.",
	},
	{
		Name: "tos", Format: networkTOS, Protos: "6in4 6rd 6to4 ipip" + networkGRE,
		Doc: "Type of service of outer packets.",
	},
	{Name: "df", Kind: Bool, Default: on, Protos: "6rd gre gretap ipip", Doc: "Forbid fragmenting outer packets."},
	{
		Name: "encaplimit", Format: networkEncapLimit, Protos: "grev6 grev6tap" + networkOverIPv6,
		Doc: "Limit of nested tunnels, or ignore.",
	},
	{Name: "tunnelid", Format: networkDigits, Protos: "6in4", Doc: "Tunnel's id at Hurricane Electric."},
	{Name: "updatekey", Secret: true, Protos: "6in4", Doc: "Key that updates its endpoint there."},
	{
		Name: "tunnel_prefix", Option: "ip6prefix", Format: ipv6Network, Protos: "6rd map 464xlat",
		Doc: "The provider's IPv6 prefix; only 464xlat takes a length here.",
	},
	{Name: "ip6prefixlen", Kind: Int, Range: &Range{0, 128}, Protos: "6rd map", Doc: "Length of `tunnel_prefix`."},
	{Name: "ip4prefix", Option: "ipaddr", Format: ipv4Address, Protos: "map", Doc: "The provider's IPv4 prefix."},
	{
		Name: "ip4prefixlen", Kind: Int, Range: &Range{0, 32}, Protos: "6rd map",
		Doc: "Length of the provider's IPv4 prefix.",
	},
	{Name: "maptype", Enum: "map-e map-t lw4o6", Protos: "map", Doc: "Kind of mapping. Unset is map-e."},
	{Name: "ealen", Kind: Int, Range: &Range{0, 48}, Protos: "map", Doc: "Embedded address bits."},
	{Name: "psidlen", Kind: Int, Range: &Range{0, 16}, Protos: "map", Doc: "Bits of the port set id."},
	{Name: "psid", Kind: Int, Range: portOrZero, Protos: "map", Doc: "Port set id."},
	{Name: "offset", Kind: Int, Range: &Range{0, 16}, Protos: "map", Doc: "Offset of the port set id, in bits."},
	{Name: "legacymap", Kind: Bool, Protos: "map", Doc: "Follow the draft before RFC 7597."},
	{Name: "ip4ifaddr", Format: ipv4Address, Protos: "ipip6", Doc: "IPv4 address inside the tunnel."},
	{Name: "ikey", Kind: Int, Range: unsigned32, Protos: "vti vti6" + networkGRE, Doc: "Key of incoming packets."},
	{Name: "okey", Kind: Int, Range: unsigned32, Protos: "vti vti6" + networkGRE, Doc: "Key of outgoing packets."},
	{Name: "icsum", Kind: Bool, Default: off, Protos: networkGRE, Doc: "Require checksums."},
	{Name: "ocsum", Kind: Bool, Default: off, Protos: networkGRE, Doc: "Send checksums."},
	{Name: "iseqno", Kind: Bool, Default: off, Protos: networkGRE, Doc: "Require sequence numbers."},
	{Name: "oseqno", Kind: Bool, Default: off, Protos: networkGRE, Doc: "Send sequence numbers."},
	{Name: "multicast", Kind: Bool, Protos: "xfrm" + networkGRE, Doc: "Carry multicast."},
	{
		Name: "network", Kind: List, Compact: true, Format: sectionID, Refers: interfaceID,
		Protos: "relay gretap grev6tap", Doc: "Interfaces to relay between, or the one whose bridge a tap joins.",
	},
	{Name: "ifid", Kind: Int, Range: tableRange, Protos: "xfrm", Doc: "Id that IPsec policies name. Required."},
	{Name: "vid", Kind: Int, Range: &Range{0, 1<<24 - 1}, Protos: networkVXLAN, Doc: "VXLAN network id."},
	{Name: "port", Kind: Int, Range: portNumber, Protos: networkVXLAN, Doc: "UDP port."},
	{Name: "srcportmin", Kind: Int, Range: portNumber, Protos: networkVXLAN, Doc: "Lowest source port."},
	{Name: "srcportmax", Kind: Int, Range: portNumber, Protos: networkVXLAN, Doc: "Highest source port."},
	{Name: "ageing", Kind: Int, Protos: networkVXLAN, Doc: "Seconds to remember an address."},
	{Name: "maxaddress", Kind: Int, Protos: networkVXLAN, Doc: "Most addresses to remember."},
	{Name: "learning", Kind: Bool, Protos: networkVXLAN, Doc: "Learn where addresses are."},
	{Name: "rxcsum", Kind: Bool, Protos: networkVXLAN, Doc: "Require UDP checksums."},
	{Name: "txcsum", Kind: Bool, Protos: networkVXLAN, Doc: "Send UDP checksums."},
	{Name: "proxy", Kind: Bool, Protos: networkVXLAN, Doc: "Answer ARP for known hosts."},

	{Name: "forward_bcast", Kind: Bool, Dialect: Shell, Default: on, Protos: "relay", Doc: "Relay broadcasts."},
	{Name: "forward_dhcp", Kind: Bool, Dialect: Shell, Default: on, Protos: "relay", Doc: "Relay DHCP."},
	{Name: "expiry", Kind: Int, Default: "30", Protos: "relay", Doc: "Seconds to remember a host."},
	{Name: "retry", Kind: Int, Default: "5", Protos: "relay", Doc: "ARP probes before a host is forgotten."},
	{
		Name: "table", Kind: Int, Default: "16800", Range: portOrZero, Protos: "relay",
		Doc: "First routing table that it uses.",
	},

	{
		Name: "routing_algo", Default: "BATMAN_IV", Enum: "BATMAN_IV BATMAN_V", Protos: "batadv",
		Doc: "Routing algorithm.",
	},
	{Name: "gw_mode", Default: "off", Enum: "off client server", Protos: "batadv", Doc: "Role as a gateway."},
	{
		Name: "gw_bandwidth", Format: networkBandwidth, Protos: "batadv",
		Doc: "Bandwidth that a server announces, such as 50mbit/10mbit.",
	},
	{Name: "gw_sel_class", Kind: Int, Protos: "batadv", Doc: "How a client chooses its gateway."},
	{Name: "orig_interval", Kind: Int, Protos: "batadv", Doc: "Milliseconds between announcements."},
	{Name: "aggregated_ogms", Kind: Bool, Protos: "batadv", Doc: "Bundle announcements."},
	{Name: "bonding", Kind: Bool, Protos: "batadv", Doc: "Send over several links at once."},
	{Name: "bridge_loop_avoidance", Kind: Bool, Protos: "batadv", Doc: "Avoid loops through bridged LANs."},
	{Name: "distributed_arp_table", Kind: Bool, Protos: "batadv", Doc: "Cache ARP across the mesh."},
	{Name: "fragmentation", Kind: Bool, Protos: "batadv", Doc: "Fragment large packets."},
	{Name: "multicast_mode", Kind: Bool, Protos: "batadv", Doc: "Optimise multicast."},
	{Name: "multicast_fanout", Kind: Int, Protos: "batadv", Doc: "Most unicast copies of a multicast packet."},
	{Name: "isolation_mark", Format: markValue, Protos: "batadv", Doc: "Mark of isolated clients."},
	{Name: "log_level", Format: word, Protos: "batadv", Doc: "What to log."},
	{Name: "mesh", Format: sectionID, Protos: "batadv", Doc: "No longer read: use proto batadv_hardif with `master`."},
	{Name: "ap_isolation", Kind: Bool, Protos: "batadv batadv_vlan", Doc: "Keep wireless clients apart."},
	{Name: "hop_penalty", Kind: Int, Range: networkByte, Protos: "batadv batadv_hardif", Doc: "Cost of a hop."},
	{
		Name: "master", Format: sectionID, Refers: networkMesh, Protos: "batadv_hardif",
		Doc: "The batadv interface that it joins. Required.",
	},
	{Name: "elp_interval", Kind: Int, Protos: "batadv_hardif", Doc: "Milliseconds between neighbour probes."},
	{
		Name: "throughput_override", Format: networkBandwidth, Protos: "batadv_hardif",
		Doc: "Throughput to assume, such as 100mbit.",
	},
}

func networkForceLink(iface *uci.Section, stored string) string {
	if iface.Get("proto") == "static" {
		return cmp.Or(stored, on)
	}
	return cmp.Or(stored, off)
}

var (
	// Proto map takes "-" for no zone.
	networkZone = &Reference{
		Package: "firewall", Type: "zone", By: "name", Noun: "a zone",
		Names: func(_ *uci.Section, zone string) []string {
			if zone == "-" {
				return nil
			}
			return []string{zone}
		},
	}
	networkMesh = &Reference{
		Package: "network", Type: "interface", Where: [2]string{"proto", "batadv"},
		Noun: "an interface of proto batadv",
	}

	// Proto 3g pastes these two into a command for the shell.
	networkAPN        = &Format{Noun: "an access point name of letters, digits, ., _ and -", Pattern: `[A-Za-z0-9_.-]+`}
	networkDialNumber = &Format{Noun: "a number such as *99#", Pattern: `[0-9*#+]+`}

	// Each item becomes an argument of the DHCP client, unquoted.
	networkDHCPOptions = &Format{
		Noun: "options such as 0x4d:6869, with spaces between them", Pattern: `\w+:\S*( +\w+:\S*)*`,
	}

	networkBandwidth = &Format{
		Noun: "a rate such as 100mbit", Pattern: `[0-9]+([kKmM][bB]it)?(/[0-9]+([kKmM][bB]it)?)?`,
	}
	networkDigits     = &Format{Noun: "digits", Pattern: `[0-9]+`}
	networkEncapLimit = &Format{Noun: "ignore, or a number up to 255", Pattern: `ignore|25[0-5]|(2[0-4]|1?[0-9])?[0-9]`}
	networkFwmark     = &Format{Noun: "a mark such as 0x10, or off", Pattern: number32 + `|off`}
	networkKeepalive  = &Format{Noun: `one or two numbers, such as "5 1"`, Pattern: `[0-9]+([, ][0-9]+)?`}
	networkPDPType    = &Format{Noun: "ipv4, ipv6 or ipv4v6", Pattern: `ip(v4|v6|v4v6)?|IP([Vv]4|[Vv]6|[Vv]4[Vv]6)?`}
	networkServer     = &Format{Noun: "a name or an address", Pattern: `[A-Za-z0-9_][A-Za-z0-9_.:-]*`}
	networkTerms      = &Format{Noun: "words with , or | between them", Pattern: `\w+([,|]\w+)*`}

	networkLocalIPv4 = &Format{
		Noun: "an IPv4 address", Check: func(s string) bool { return s == "auto" || family(s) == 4 },
	}
	networkLocalIPv6 = &Format{
		Noun: "an IPv6 address", Check: func(s string) bool { return s == "auto" || networkFamily(s) == 6 },
	}
	// MAP-T has a prefix for its far end.
	networkPeer = &Format{
		Noun: "a host name or IP address",
		Check: func(s string) bool {
			return isHostOrIP(s) || networkFamily(s) == 6
		},
	}
)
