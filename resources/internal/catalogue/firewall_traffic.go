package catalogue

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// This file has the three kinds of section that select traffic: rules, redirects and source NAT.

var firewallRules = &Resource{
	Path:    "firewall/rules",
	Package: "firewall",
	Type:    "rule",
	Prefix:  "r",
	Ordered: true,
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Rules:   checkFirewallRule,
	Across:  relateFirewallRule,
	Sees:    "firewall.zone firewall.ipset network.interface",
	V2:      firewallInV2,
	Doc: "Traffic rules, applied in order. MARK, DSCP and HELPER need their value, NOTRACK and HELPER a source zone, " +
		"ports tcp or udp, and ICMP types icmp." + fw4LookupDoc,
	Fields: []Field{
		fw4Label,
		{
			Name: "target", Enum: fw4RuleTargets, Format: fw4RuleTarget,
			Doc: "What to do with matching traffic. Unset only counts and logs it.",
		},
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the rule is active."},
		{Name: "set_mark", Format: markValue, Doc: "Mark that target MARK sets."},
		{Name: "set_xmark", Format: markValue, Doc: "Mark that target MARK applies by exclusive or."},
		{Name: "set_dscp", Format: dscpValue, Doc: "Class that target DSCP sets."},
		{
			Name: "limit", Sticky: true, Format: &Format{Negatable: rateLimit},
			Doc: "Match up to this rate; not 0 or negated.",
		},
		{
			Name: "match.src_zone", Option: "src", Refers: zoneOrAny,
			Doc: "Zone that traffic comes from. Unset means the router itself.",
		},
		{
			Name: "match.dest_zone", Option: "dest", Refers: zoneOrAny,
			Doc: "Zone that traffic goes to. Unset means the router itself.",
		},
		{Name: "match.src_ip", Kind: List, Format: matchAddress, Refers: fw4Lookup, Doc: "Source addresses."},
		{Name: "match.dest_ip", Kind: List, Format: matchAddress, Refers: fw4Lookup, Doc: "Destination addresses."},
		{Name: "match.src_port", Kind: List, Format: matchPort, Doc: "Source ports."},
		{Name: "match.dest_port", Kind: List, Format: matchPort, Doc: "Destination ports."},
		matchProto,
		{
			Name: "match.family", Enum: families, Format: fw4FamilyName, Quirks: &Quirks{InForce: fw4RuleFamily},
			Doc: "Address family. Unset means any, or that of the ICMP types.",
		},
		matchMark,
		{Name: "match.dscp", Format: &Format{Negatable: dscpValue}, Doc: "DSCP class."},
		{
			Name: "match.icmp_type", Kind: List, Sticky: true, Format: icmpType,
			Doc: "ICMP types, by number or by fw4's names, for protocols icmp and icmpv6.",
		},
		{Name: "match.ipset", Sticky: true, Format: fw4SetMatch, Refers: fw4Set, Doc: fw4SetMatchDoc},
	},
	LaterFields: []Field{
		{Name: "set_helper", Enum: fw4Helpers, Doc: "Connection helper that target HELPER assigns."},
		fw4LimitBurst, fw4Log, fw4LogLimit, fw4Counter,
		{Name: "match.device", Format: fw4Device, Doc: "Device that traffic passes."},
		{
			Name: "match.direction", Enum: "in out ingress egress", Default: "in",
			Doc: "Which way traffic passes `match.device`.",
		},
		{
			Name:   "match.helper",
			Format: &Format{Negatable: &Format{Noun: "one of " + string(fw4Helpers), Check: fw4IsHelper}},
			Doc:    fw4HelperMatchDoc,
		},
		fw4SourceMAC, fw4StartDate, fw4StopDate, fw4StartTime, fw4StopTime, fw4Weekdays, fw4UTC,
	},
}

const fw4RuleAddresses Words = "match.src_ip match.dest_ip"

// fw4RuleFamily does not show "any" where storing that would let in all ICMP of the family that has no types.
func fw4RuleFamily(s *uci.Section, stored string) string {
	if stored == "" && fw4ICMPFamily(strings.Fields(s.Get("icmp_type"))) == 0 {
		return "any"
	}
	return stored
}

func checkFirewallRule(d Draft) {
	switch target := fw4Enum(d.Value("target"), fw4Targets); target {
	case "NOTRACK", "HELPER":
		fw4RequireZone(d, "match.src_zone", target)
		// Common recipes repeat the source zone there, and mean nothing by it.
		if dest := d.Value("match.dest_zone"); dest != "" && dest != "*" && dest != d.Value("match.src_zone") {
			d.Conflict("match.dest_zone", "is ignored for target %s, before routing; use match.dest_ip", target)
		}
		if target == "HELPER" {
			d.Require("set_helper", "for target HELPER")
		}
	case "DSCP":
		d.Require("set_dscp", "for target DSCP")
	case "MARK":
		if !d.Has("set_xmark") {
			d.Require("set_mark", "for target MARK, unless set_xmark is given")
		}
	}
	fw4CheckMatches(d, fw4RuleAddresses)
	fw4CheckMarks(d, "set_mark set_xmark")
	fw4CheckPorts(d, fw4Protos(d, "tcpudp"), "match.src_port", "match.dest_port")
	fw4CheckDirections(d)
	fw4CheckICMP(d)
	// A rule that names no family itself may get one from its zones, so Across judges its types.
	own := fw4RuleFamilies(d)
	if fw4Agree(d, own, 0) && fw4ICMPOnly(own) != 0 {
		fw4CheckICMPFamily(d, fw4ICMPOnly(own))
	}
}

func fw4RuleFamilies(d Draft) []fw4Restriction {
	return append(fw4TrafficFamilies(d, fw4RuleAddresses), fw4HelperFamilies(d, "match.helper set_helper")...)
}

func relateFirewallRule(d Draft) {
	if d.Value("enabled") == off {
		return
	}
	fw4CheckIgnored(d, "extra monthdays")
	fw4CheckLookups(d, fw4RuleAddresses)

	own := fw4RuleFamilies(d)
	all := slices.Concat(own, fw4LookupFamilies(d, fw4RuleAddresses), fw4ZoneFamilies(d, fw4Zones), fw4SetFamily(d))
	if fw4Agree(d, all, len(own)) && fw4ICMPOnly(own) == 0 {
		fw4CheckICMPFamily(d, fw4ICMPOnly(all))
	}

	switch fw4Enum(d.Value("target"), fw4Targets) {
	case "HELPER":
		fw4CheckHelperLoaded(d)
	case "MARK", "DSCP":
		// These go by a zone's devices, not through its chains.
		for _, field := range fw4Zones.List() {
			zone := fw4Named(d, "zone", d.Value(field))
			if zone != nil && zone.Get("network") == "" && zone.Get("device") == "" {
				d.Conflict(field, "names a zone with no network or device, so fw4 would mark every zone's traffic")
			}
		}
	}
}

func fw4CheckHelperLoaded(d Draft) {
	helper := d.Value("set_helper")
	module := "nf_conntrack_" + strings.ReplaceAll(helper, "-", "_")
	if helper == "RAS" || helper == "Q.931" {
		module = "nf_conntrack_h323"
	}
	if helper != "" && !d.Lacks("/sys/module") && d.Lacks("/sys/module/"+module) {
		d.Conflict("set_helper", "needs the kernel module %s, %s; install it first", module, fw4OrNftFails)
	}
}

var firewallRedirects = &Resource{
	Path:    "firewall/redirects",
	Package: "firewall",
	Type:    "redirect",
	Prefix:  "r",
	Ordered: true,
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Rules:   checkFirewallRedirect,
	Across:  relateFirewallRedirect,
	Sees:    "firewall.zone firewall.ipset network.interface",
	V2:      firewallInV2,
	Doc: "Port forwards. DNAT needs `match.src_zone`, and SNAT `match.src_dip` and `match.dest_zone`. " +
		"A new address or port cannot be negated or a subnet." + fw4LookupDoc,
	Fields: []Field{
		fw4Label,
		{
			Name: "target", Enum: fw4RedirectTargets, Format: fw4RedirectTarget, Default: "DNAT",
			Doc: "Which address is rewritten.",
		},
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the redirect is active."},
		{Name: "match.src_zone", Option: "src", Refers: zoneOrAny, Doc: "Zone that traffic comes from."},
		{Name: "match.dest_zone", Option: "dest", Refers: zoneOrAny, Doc: "Zone that traffic is sent to."},
		{Name: "match.src_ip", Format: matchAddress, Refers: fw4Lookup, Doc: "Source address."},
		{Name: "match.src_port", Format: matchPort, Doc: "Source port."},
		{
			Name: "match.src_dport", Format: matchPort,
			Doc: "Port that traffic arrives on, or for SNAT the new source port.",
		},
		{
			Name: "match.src_dip", Format: matchAddress, Refers: fw4Lookup,
			Doc: "Address that traffic arrives on, or for SNAT the new source.",
		},
		{Name: "match.dest_ip", Format: matchAddress, Refers: fw4Lookup, Doc: "Address to forward to."},
		{Name: "match.dest_port", Format: matchPort, Doc: "Port to forward to."},
		matchProto,
		fw4NATFamily,
		matchMark,
		{Name: "reflection", Kind: Bool, Default: on, Doc: "Also forward for clients on the inside."},
		{
			Name: "reflection_src", Enum: fw4Reflections, Format: fw4Reflection, Default: "internal",
			Doc: "Source address of reflected traffic.",
		},
		{
			Name: "reflection_zone", Kind: List, Format: zoneNameFormat, Refers: zoneName,
			Doc: "Zones whose traffic is reflected. Unset means `match.dest_zone`.",
		},
	},
	LaterFields: []Field{
		fw4Limit, fw4LimitBurst, fw4Log, fw4LogLimit, fw4Counter,
		{Name: "match.ipset", Format: fw4SetMatch, Refers: fw4Set, Doc: fw4SetMatchDoc},
		{Name: "match.helper", Enum: fw4Helpers, Doc: fw4HelperMatchDoc},
		fw4SourceMAC, fw4StartDate, fw4StopDate, fw4StartTime, fw4StopTime, fw4Weekdays, fw4UTC,
	},
}

const fw4RedirectAddresses Words = "match.src_ip match.src_dip match.dest_ip"

// fw4IsSNAT follows fw4, which takes any other target of a redirect for DNAT.
func fw4IsSNAT(d Draft) bool { return fw4Enum(d.Value("target"), fw4Targets) == "SNAT" }

func checkFirewallRedirect(d Draft) {
	switch {
	case d.Refused("target"):
	case fw4IsSNAT(d):
		fw4RequireZone(d, "match.dest_zone", "SNAT")
		d.Require("match.src_dip", "for target SNAT")
		for _, field := range []string{"match.src_mac", "match.helper"} {
			if d.Has(field) {
				d.Conflict(field, "is only for target DNAT; fw4 would skip the section")
			}
		}
		fw4CheckNewAddress(d, "match.src_dip", "match.src_dport")
		fw4CheckNewPort(d, "match.src_dport", "match.dest_port")
	default:
		fw4RequireZone(d, "match.src_zone", "DNAT")
		fw4CheckNewAddress(d, "match.dest_ip", "match.dest_port", "match.src_dport")
		fw4CheckNewPort(d, "match.dest_port", "match.src_dport")
		if port, negated := fw4Negated(d.Value("match.src_dport")); negated {
			d.Require("match.dest_port", "for a negated match.src_dport, or fw4 forwards everything to port "+port)
		}
	}
	fw4CheckMatches(d, fw4RedirectAddresses)
	fw4CheckPorts(d, fw4Protos(d, "tcpudp"), "match.src_port", "match.src_dport", "match.dest_port")
	fw4CheckDirections(d)
	fw4Agree(d, fw4RedirectFamilies(d), 0)
}

func fw4RedirectFamilies(d Draft) []fw4Restriction {
	return append(fw4TrafficFamilies(d, fw4RedirectAddresses), fw4HelperFamilies(d, "match.helper")...)
}

func fw4CheckNewPort(d Draft, field, matched string) {
	if _, negated := fw4Negated(d.Value(field)); negated {
		d.Conflict(field, "is the new port, and fw4 would drop the !; leave that out")
	}
	// Without a port to match, fw4 leaves the protocol out of the rule.
	if d.Has(field) && !d.Has("match.src_port") {
		d.Require(matched, "with "+field+", "+fw4OrNftFails+"; 1-65535 matches every port")
	}
}

// fw4CheckNewAddress judges the address that traffic is rewritten to. ports are the fields that give it a port.
func fw4CheckNewAddress(d Draft, field string, ports ...string) {
	address, negated := fw4Negated(d.Value(field))
	switch {
	case negated:
		d.Conflict(field, "is the new address, so fw4 would skip the section; leave out the !")
	case fw4IsSubnet(address):
		d.Conflict(field, "is a subnet, of which fw4 uses at most the network address; give an address or a range")
	case strings.Contains(address, "-") && fw4FamilyOf(address) == 6 && d.Has(ports...):
		d.Conflict(field, "is an IPv6 range, and nft would read the port as a part of it; give one address")
	}
}

func relateFirewallRedirect(d Draft) {
	if d.Value("enabled") == off {
		return
	}
	fw4CheckIgnored(d, "extra monthdays")
	fw4CheckLookups(d, fw4RedirectAddresses)
	own := fw4RedirectFamilies(d)
	lookups := fw4LookupFamilies(d, fw4RedirectAddresses)
	fw4Agree(d, slices.Concat(own, lookups, fw4ZoneFamilies(d, fw4Zones), fw4SetFamily(d)), len(own))
	for i, name := range d.Values("reflection_zone") {
		fw4Enabled(d, item("reflection_zone", i), "zone", name)
	}
	if fw4IsSNAT(d) {
		fw4CheckNewLookup(d, "match.src_dip")
		return
	}
	fw4CheckNewLookup(d, "match.dest_ip")

	const longest = fw4MaxLabel - len(" (reflection)")
	if n := len(d.Value("name")); n > longest && n <= fw4MaxLabel && d.Value("reflection") != off {
		source := fw4Named(d, "zone", d.Value("match.src_zone"))
		if d.Has("match.dest_ip") && (fw4Bool(source.Get("masq")) == on || fw4Bool(source.Get("masq6")) == on) {
			d.OutOfRange("name", "must be at most %d bytes long with reflection, %s", longest, fw4OrNftFails)
		}
	}
}

var firewallNAT = &Resource{
	Path:    "firewall/nat",
	Package: "firewall",
	Type:    "nat",
	Prefix:  "n",
	Ordered: true,
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Rules:   checkFirewallNAT,
	Across:  relateFirewallNAT,
	Sees:    "firewall.zone network.interface",
	V2:      firewallInV2,
	Doc:     "Source NAT rules. SNAT needs `snat_ip` or `snat_port`; other targets take neither." + fw4LookupDoc,
	Fields: []Field{
		fw4Label,
		{
			Name: "target", Enum: fw4NATTargets, Format: fw4NATTarget, Default: "MASQUERADE",
			Doc: "How the source is rewritten. ACCEPT leaves it.",
		},
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the rule is active."},
		{Name: "snat_ip", Format: fw4Address, Refers: fw4Lookup, Doc: "New source address or range; not a subnet."},
		{Name: "snat_port", Format: portRange, Doc: "New source port."},
		{Name: "match.src_zone", Option: "src", Refers: zoneOrAny, Doc: "Zone that traffic leaves through."},
		{
			Name: "match.device", Format: &Format{Negatable: deviceName},
			Doc: "Device that traffic leaves through. It may end in *, but takes no ! or +.",
		},
		{Name: "match.src_ip", Format: matchAddress, Refers: fw4Lookup, Doc: "Source address."},
		{Name: "match.src_port", Format: matchPort, Doc: "Source port."},
		{Name: "match.dest_ip", Format: matchAddress, Refers: fw4Lookup, Doc: "Destination address."},
		{Name: "match.dest_port", Format: matchPort, Doc: "Destination port."},
		{Name: "match.proto", Kind: List, Enum: fw4ProtoNames, Format: fw4Proto, Default: "all", Doc: fw4ProtoDoc},
		matchMark,
		fw4NATFamily,
	},
	LaterFields: []Field{
		fw4Limit, fw4LimitBurst, fw4Log, fw4Counter,
		{Name: "connlimit_ports", Kind: Bool, Doc: fw4Unused},
		fw4StartDate, fw4StopDate, fw4StartTime, fw4StopTime, fw4Weekdays, fw4UTC,
	},
}

const fw4NATAddresses Words = "match.src_ip match.dest_ip snat_ip"

func checkFirewallNAT(d Draft) {
	isSNAT := fw4IsSNAT(d)
	if isSNAT && !d.Has("snat_port") {
		d.Require("snat_ip", "for target SNAT, unless snat_port is given")
	}
	for _, field := range []string{"snat_ip", "snat_port"} {
		if !isSNAT && !d.Refused("target") && d.Values(field) != nil {
			d.Conflict(field, "is only for target SNAT; fw4 would skip the section")
		}
	}
	if device := d.Value("match.device"); device != "" && !fw4Device.Valid(device) {
		d.InvalidFormat("match.device", "must be %s; fw4 takes it literally, and it would never match", fw4Device.Noun)
	}
	fw4CheckNewAddress(d, "snat_ip", "snat_port")
	fw4CheckMatches(d, fw4NATAddresses)
	switch protos := fw4Protos(d, "all"); {
	case fw4AllAmong(protos, "all"): // here, ports narrow that to TCP and UDP
	case isSNAT && d.Has("snat_port") && !d.Has("snat_ip") && !fw4AllAmong(protos, "tcp udp tcpudp"):
		d.Conflict("match.proto", "must have only tcp and udp for a snat_port without snat_ip, %s", fw4OrNftFails)
	default:
		fw4CheckPorts(d, protos, "match.src_port", "match.dest_port", "snat_port")
	}
	fw4Agree(d, fw4TrafficFamilies(d, fw4NATAddresses), 0)
}

func relateFirewallNAT(d Draft) {
	if d.Value("enabled") == off {
		return
	}
	fw4CheckIgnored(d, "extra monthdays ipset")
	fw4CheckLookups(d, fw4NATAddresses)
	fw4CheckNewLookup(d, "snat_ip")
	own := fw4TrafficFamilies(d, fw4NATAddresses)
	lookups := fw4LookupFamilies(d, fw4NATAddresses)
	fw4Agree(d, slices.Concat(own, lookups, fw4ZoneFamilies(d, "match.src_zone")), len(own))
}

const (
	fw4Zones Words = "match.src_zone match.dest_zone"

	fw4LookupDoc = " An interface's id stands for its subnets; while it has none, fw4 leaves that address out."
	fw4ProtoDoc  = "IP protocols. Give vrrp as 112 and l2tp as 115."

	fw4SetMatchDoc    = "Name of a set to match, with optional directions."
	fw4HelperMatchDoc = "Helper that the connection has."
)

var (
	fw4Label      = Field{Name: "name", Doc: "Label, of up to 122 bytes."}
	fw4Limit      = Field{Name: "limit", Format: fw4Rate, Doc: "Match only up to this rate."}
	fw4LimitBurst = Field{Name: "limit_burst", Kind: Int, Range: &Range{0, 200_000}, Doc: "Packets above `limit`."}
	fw4LogLimit   = Field{Name: "log_limit", Format: fw4Rate, Doc: "Log only up to this rate."}
	fw4Counter    = Field{Name: "counter", Kind: Bool, Default: on, Doc: "Count packets and bytes."}
	fw4Log        = Field{
		Name: "log", Range: &Range{0, 127}, Format: &Format{Noun: "text without $", Pattern: `[^$]+`},
		Doc: "Log matches with this prefix, or with the name if it is 1.",
	}

	matchMark  = Field{Name: "match.mark", Format: &Format{Negatable: markValue}, Doc: "Firewall mark."}
	matchProto = Field{
		Name: "match.proto", Kind: List, Enum: fw4ProtoNames, Format: fw4Proto, Default: "tcpudp", Doc: fw4ProtoDoc,
	}
	fw4NATFamily = Field{
		Name: "match.family", Enum: families, Format: fw4FamilyName,
		Doc: "Address family. Unset means that of the addresses and zones, or else IPv4.",
	}
	fw4SourceMAC = Field{
		Name: "match.src_mac", Kind: List, Format: &Format{Negatable: fw4MAC}, Doc: "Source MAC addresses.",
	}
	fw4StartDate = Field{Name: "match.start_date", Format: fw4Date, Doc: "Match from this moment on."}
	fw4StopDate  = Field{Name: "match.stop_date", Format: fw4Date, Doc: "Match until this moment."}
	fw4StartTime = Field{Name: "match.start_time", Format: fw4Time, Doc: "Match from this time of day."}
	fw4StopTime  = Field{Name: "match.stop_time", Format: fw4Time, Doc: "Match until this time of day."}
	fw4Weekdays  = Field{Name: "match.weekdays", Format: fw4Days, Doc: "Match on these days."}
	fw4UTC       = Field{Name: "match.utc_time", Kind: Bool, Doc: fw4Unused}
)
