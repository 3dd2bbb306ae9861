package catalogue

import (
	"slices"
	"strings"
)

var firewall = []*Resource{
	firewallZones,
	firewallRules,
	firewallRedirects,
	firewallNAT,
	firewallForwardings,
	firewallIPSets,
	firewallDefaults,
}

var firewallZones = &Resource{
	Path:    "firewall/zones",
	Package: "firewall",
	Type:    "zone",
	Prefix:  "z",
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Doc:     "Groups of interfaces that share policies.",
	Fields: []Field{
		{
			Name: "name", Required: true, Unique: true, Format: zoneNameFormat,
			Doc: "Name by which rules refer to the zone.",
		},
		{Name: "input", Enum: policies, Default: "REJECT", Doc: "Policy for traffic to the router."},
		{
			Name: "output_policy", Option: "output", Enum: policies, Default: "REJECT",
			Doc: "Policy for traffic from the router.",
		},
		{
			Name: "forward", Enum: policies, Default: "REJECT",
			Doc: "Policy for traffic between the zone's own interfaces.",
		},
		{Name: "network", Kind: List, Format: word, Doc: "Interfaces in the zone."},
		{Name: "masq", Kind: Bool, Default: off, Doc: "Masquerade traffic that leaves through the zone."},
		{Name: "mtu_fix", Kind: Bool, Default: off, Doc: "Clamp the TCP MSS to the path's MTU."},
		{Name: "family", Enum: families, Default: "any", Doc: "Address family."},
	},
}

var firewallRules = &Resource{
	Path:    "firewall/rules",
	Package: "firewall",
	Type:    "rule",
	Prefix:  "r",
	Ordered: true,
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Rules:   checkRule,
	Doc: "Traffic rules, applied in order. " +
		"MARK and DSCP need their value, NOTRACK a source zone, and ports tcp or udp.",
	Fields: []Field{
		{Name: "name", Doc: "Label."},
		{
			Name: "target", Required: true, Enum: "ACCEPT REJECT DROP NOTRACK MARK DSCP",
			Doc: "What to do with matching traffic.",
		},
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the rule is active."},
		{Name: "set_mark", Format: markValue, Doc: "Mark that target MARK sets."},
		{Name: "set_xmark", Format: markValue, Doc: "Mark that target MARK applies by exclusive or."},
		{Name: "set_dscp", Format: dscpValue, Doc: "Class that target DSCP sets."},
		{Name: "limit", Sticky: true, Format: negatable(rateLimit), Doc: "Match only up to this rate."},
		{
			Name: "match.src_zone", Option: "src", Refers: zoneOrAny,
			Doc: "Zone that traffic comes from. Unset means the router itself.",
		},
		{
			Name: "match.dest_zone", Option: "dest", Refers: zoneOrAny,
			Doc: "Zone that traffic goes to. Unset means the router itself.",
		},
		{Name: "match.src_ip", Kind: List, Format: matchAddress, Doc: "Source addresses."},
		{Name: "match.dest_ip", Kind: List, Format: matchAddress, Doc: "Destination addresses."},
		{Name: "match.src_port", Kind: List, Format: matchPort, Doc: "Source ports."},
		{Name: "match.dest_port", Kind: List, Format: matchPort, Doc: "Destination ports."},
		matchProto,
		{Name: "match.family", Enum: families, Default: "any", Doc: "Address family."},
		matchMark,
		{Name: "match.dscp", Format: negatable(dscpValue), Doc: "DSCP class."},
		{
			Name: "match.icmp_type", Kind: List, Sticky: true, Format: icmpType,
			Doc: "ICMP types, for protocols icmp and icmpv6.",
		},
		{
			Name: "match.ipset", Sticky: true, Format: negatable(setMatch),
			Doc: "Name of a set to match, with optional directions.",
		},
	},
}

func checkRule(d Draft) {
	switch d.Value("target") {
	case "NOTRACK":
		d.Require("match.src_zone", "for target NOTRACK")
	case "DSCP":
		d.Require("set_dscp", "for target DSCP")
	case "MARK":
		if !d.Has("set_xmark") {
			d.Require("set_mark", "for target MARK, unless set_xmark is given")
		}
	}
	checkPortsHaveProto(d, "match.src_port", "match.dest_port")
}

var firewallRedirects = &Resource{
	Path:    "firewall/redirects",
	Package: "firewall",
	Type:    "redirect",
	Prefix:  "r",
	Ordered: true,
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Rules:   checkRedirect,
	Doc:     "Port forwards. SNAT needs `match.src_dip` and `match.dest_zone`.",
	Fields: []Field{
		{Name: "name", Doc: "Label."},
		{Name: "target", Enum: "DNAT SNAT", Default: "DNAT", Doc: "Which address is rewritten."},
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the redirect is active."},
		{Name: "match.src_zone", Option: "src", Required: true, Refers: zoneName, Doc: "Zone that traffic comes from."},
		{Name: "match.dest_zone", Option: "dest", Refers: zoneName, Doc: "Zone that traffic is sent to."},
		{Name: "match.src_ip", Format: matchAddress, Doc: "Source address."},
		{Name: "match.src_port", Format: matchPort, Doc: "Source port."},
		{Name: "match.src_dport", Format: matchPort, Doc: "Port that traffic arrives on."},
		{
			Name: "match.src_dip", Format: matchAddress,
			Doc: "Address that traffic arrives on, or for SNAT the new source.",
		},
		{Name: "match.dest_ip", Format: matchAddress, Doc: "Address to forward to."},
		{Name: "match.dest_port", Format: matchPort, Doc: "Port to forward to."},
		matchProto,
		{Name: "match.family", Enum: families, Default: "any", Doc: "Address family."},
		matchMark,
		{Name: "reflection", Kind: Bool, Doc: "Also forward for clients on the inside."},
		{Name: "reflection_src", Enum: "internal external", Doc: "Source address of reflected traffic."},
		{Name: "reflection_zone", Kind: List, Format: zoneNameFormat, Doc: "Zones whose traffic is reflected."},
	},
}

func checkRedirect(d Draft) {
	if d.Value("target") == "SNAT" {
		d.Require("match.src_dip", "for target SNAT")
		d.Require("match.dest_zone", "for target SNAT")
	}
	checkPortsHaveProto(d, "match.src_port", "match.src_dport", "match.dest_port")
}

var firewallNAT = &Resource{
	Path:    "firewall/nat",
	Package: "firewall",
	Type:    "nat",
	Prefix:  "n",
	Ordered: true,
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Rules:   checkNAT,
	Doc:     "Source NAT rules. SNAT needs `snat_ip` or `snat_port`; other targets take neither.",
	Fields: []Field{
		{Name: "name", Doc: "Label."},
		{
			Name: "target", Enum: "SNAT MASQUERADE ACCEPT", Default: "MASQUERADE",
			Doc: "How the source is rewritten. ACCEPT leaves it.",
		},
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the rule is active."},
		{Name: "snat_ip", Format: ipNetwork, Doc: "New source address."},
		{Name: "snat_port", Format: portRange, Doc: "New source port."},
		{Name: "match.src_zone", Option: "src", Refers: zoneOrAny, Doc: "Zone that traffic leaves through."},
		{Name: "match.device", Format: negatable(deviceName), Doc: "Device that traffic leaves through."},
		{Name: "match.src_ip", Format: matchAddress, Doc: "Source address."},
		{Name: "match.src_port", Format: matchPort, Doc: "Source port."},
		{Name: "match.dest_ip", Format: matchAddress, Doc: "Destination address."},
		{Name: "match.dest_port", Format: matchPort, Doc: "Destination port."},
		matchProto,
		matchMark,
		{Name: "match.family", Enum: families, Doc: "Address family. Unset means IPv4."},
	},
}

func checkNAT(d Draft) {
	target := d.Value("target")
	if target == "SNAT" && !d.Has("snat_port") {
		d.Require("snat_ip", "for target SNAT, unless snat_port is given")
	}
	for _, name := range []string{"snat_ip", "snat_port"} {
		if target != "SNAT" && target != "" && d.Values(name) != nil {
			d.Conflict(name, "is only for target SNAT")
		}
	}
	checkPortsHaveProto(d, "match.src_port", "match.dest_port", "snat_port")
}

var firewallForwardings = &Resource{
	Path:    "firewall/forwardings",
	Package: "firewall",
	Type:    "forwarding",
	Prefix:  "f",
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Doc:     "Permissions for traffic from one zone to another.",
	Fields: []Field{
		{Name: "src", Required: true, Refers: zoneName, Doc: "Zone that traffic comes from."},
		{Name: "dest", Required: true, Refers: zoneName, Doc: "Zone that traffic goes to."},
		{Name: "family", Enum: families, Default: "any", Doc: "Address family."},
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the forwarding is active."},
	},
}

var firewallIPSets = &Resource{
	Path:    "firewall/ipsets",
	Package: "firewall",
	Type:    "ipset",
	Prefix:  "i",
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Doc:     "Sets of addresses or ports, for a rule's `match.ipset`.",
	Fields: []Field{
		{
			Name: "name", Required: true, Unique: true, Format: zoneNameFormat,
			Doc: "Name by which rules refer to the set.",
		},
		{Name: "match", Kind: List, Required: true, Format: setType, Doc: "What each part of an entry is."},
		{Name: "family", Enum: families, Doc: "Address family. Unset means IPv4."},
		{Name: "entry", Kind: List, Unsplit: true, Format: setEntry, Doc: "Entries, with a space between their parts."},
		{Name: "loadfile", Format: filePath, Doc: "File of further entries, one to a line."},
		{Name: "maxelem", Kind: Int, Range: atLeastOne, Doc: "Most entries that it holds."},
		{Name: "timeout", Kind: Int, Doc: "Seconds until an entry expires."},
		{Name: "counters", Kind: Bool, Default: off, Doc: "Count each entry's packets."},
		{Name: "comment", Format: pattern(`text without " or \`, `[^"\\]{1,128}`), Doc: "Label."},
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the set exists."},
	},
}

var firewallDefaults = &Resource{
	Path:    "firewall/defaults",
	Package: "firewall",
	Type:    "defaults",
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Doc:     "Policies for traffic outside any zone, and global switches.",
	Fields: []Field{
		{Name: "input", Enum: policies, Doc: "Policy for traffic to the router."},
		{Name: "output_policy", Option: "output", Enum: policies, Doc: "Policy for traffic from the router."},
		{Name: "forward", Enum: policies, Doc: "Policy for forwarded traffic."},
		{Name: "syn_flood", Kind: Bool, Default: off, Doc: "Limit the rate of new TCP connections."},
		{Name: "drop_invalid", Kind: Bool, Default: off, Doc: "Drop packets that fit no connection."},
		{Name: "synflood_burst", Kind: Int, Range: between(1, 1_000_000), Doc: "Burst allowed above the rate."},
		{Name: "synflood_rate", Kind: Int, Range: between(1, 1_000_000), Doc: "New TCP connections a second."},
		{Name: "tcp_syncookies", Kind: Bool, Default: off, Doc: "Use SYN cookies."},
		{Name: "flow_offloading", Kind: Bool, Default: off, Doc: "Offload established flows in software."},
		{Name: "flow_offloading_hw", Kind: Bool, Default: off, Doc: "Offload established flows in hardware."},
	},
}

const firewallName = `[A-Za-z_][A-Za-z0-9_.-]*`

const (
	reloadFirewall Words = "firewall"
	policies       Words = "ACCEPT REJECT DROP"
	families       Words = "any ipv4 ipv6"
)

var (
	zoneName  = &Reference{Package: "firewall", Type: "zone", By: "name", Noun: "a zone"}
	zoneOrAny = &Reference{Package: "firewall", Type: "zone", By: "name", Wildcard: true, Noun: "a zone or be *"}

	zoneNameFormat = pattern("a letter or _, then letters, digits, _, . or -", firewallName)
	protoNumber    = pattern("a protocol number", `[0-9]|[1-9][0-9]|1[0-9]{2}|2[0-4][0-9]|25[0-5]`)
	rateLimit      = pattern("a rate such as 10/second", `[0-9]{1,9}(/(s|sec|second|m|min|minute|h|hour|d|day))?`)
	dscpValue      = pattern("a DSCP class such as AF11, or 0 to 63",
		`CS[0-7]|AF[1-4][1-3]|BE|LE|EF|[0-9]|[1-5][0-9]|6[0-3]|0x[0-3]?[0-9A-Fa-f]`)
	icmpType = pattern("a name such as echo-request, or TYPE or TYPE/CODE",
		`[A-Za-z][A-Za-z0-9-]*|[0-9]{1,3}(/[0-9]{1,3})?`)

	setType  = pattern("ip, net, mac or port, after an optional src_ or dest_", `((src|dst|dest)_)?(ip|net|mac|port)`)
	setMatch = pattern("a set's name, then optional directions such as src,dest", firewallName+`([ ,]+(src|dst|dest))*`)
	setEntry = pattern("addresses or ports", `[0-9A-Za-z:./-]+( +[0-9A-Za-z:./-]+)*`)

	matchPort    = negatable(portRange)
	matchAddress = negatable(syntax("an IP address, CIDR, address/mask or range", isAddressMatch))

	matchMark  = Field{Name: "match.mark", Format: negatable(markValue), Doc: "Firewall mark."}
	matchProto = Field{
		Name: "match.proto", Kind: List, Format: protoNumber, Doc: "IP protocols.",
		Enum: `tcp udp tcpudp icmp icmpv6 ipv6-icmp igmp esp ah gre sctp udplite dccp ipv6 ipencap ospf pim vrrp
			l2tp all any *`,
	}
)

func isAddressMatch(s string) bool {
	if suffix, bits, ok := strings.Cut(s, "/-"); ok { // the low bits of an IPv6 address
		return networkFamily(suffix+"/"+bits) == 6
	}
	a, b, pair := strings.Cut(strings.Replace(s, "-", "/", 1), "/")
	return networkFamily(s) != 0 || pair && family(a) != 0 && family(a) == family(b)
}

// checkPortsHaveProto keeps a rule from matching far more than it says: fw4
// ignores the ports of other protocols.
func checkPortsHaveProto(d Draft, ports ...string) {
	hasPorts := func(proto string) bool { return Words("tcp udp tcpudp 6 17").Has(proto) }
	protos := d.Values("match.proto")
	if protos != nil && d.Has(ports...) && !slices.ContainsFunc(protos, hasPorts) {
		d.Conflict("match.proto", "must include tcp or udp when a port is given")
	}
}
