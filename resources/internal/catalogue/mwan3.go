package catalogue

import (
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var mwan3 = []*Resource{mwan3Globals, mwan3Interfaces, mwan3Members, mwan3Policies, mwan3Rules}

var mwan3Globals = &Resource{
	Path:    "mwan3/globals",
	Package: "mwan3",
	Type:    "globals",
	Reloads: reloadMwan3,
	Rules:   mwan3CheckGlobals,
	V2:      mwan3GlobalsInV2,
	Doc:     "Multi-WAN settings.",
	Fields: []Field{
		{
			Name: "mmx_mask", Format: &Format{Noun: "a mask such as 0x3F00", Pattern: `0x[0-9A-Fa-f]{1,8}`},
			Default: "0x3F00",
			Doc:     "Bits of the firewall mark that mwan3 uses, at least 3.",
		},
		{Name: "logging", Kind: Bool, Dialect: DigitOnly, Default: off, Doc: "Log the rules that ask for it."},
		{
			Name: "loglevel", Enum: "emerg alert crit error err warning warn notice info debug", Default: "notice",
			Doc: "Syslog level. err and warn are refused.",
		},
	},
	LaterFields: []Field{
		{Name: "source_routing", Kind: Bool, Default: off, Doc: "Keep the sources of default routes."},
		{
			Name: "rt_table_lookup", Kind: List, ListOnly: true,
			Format: &Format{Noun: "a routing table's number or name", Pattern: `[A-Za-z0-9_][A-Za-z0-9_.-]*`},
			Doc:    "Further tables whose networks count as connected.",
		},
	},
}

var mwan3Interfaces = &Resource{
	Path:    "mwan3/interfaces",
	Package: "mwan3",
	Type:    "interface",
	Prefix:  "i",
	Reloads: reloadMwan3,
	Rules:   mwan3CheckTracking,
	Across:  mwan3CheckInterfaceID,
	Sees:    "network.interface",
	V2:      mwan3InterfacesInV2,
	Doc:     "Uplinks and how they are watched. The id must be that of the network interface.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: off, Doc: "Whether the uplink is used."},
		{Name: "family", Enum: "ipv4 ipv6", Default: "ipv4", Doc: "Address family."},
		{Name: "track_ip", Kind: List, ListOnly: true, Format: hostOrIP, Doc: "Addresses or names to probe."},
		{
			Name: "track_method", Enum: "ping arping httping nping-tcp nping-udp nping-icmp nping-arp nslookup",
			Default: "ping",
			Doc:     "How to probe.",
		},
		{Name: "reliability", Kind: Int, Default: "1", Doc: "Addresses that must answer."},
		{Name: "probe_count", Kind: Int, Option: "count", Range: atLeastOne, Default: "1", Doc: "Probes per address."},
		{Name: "size", Kind: Int, Default: "56", Doc: "Bytes in a probe."},
		{Name: "max_ttl", Kind: Int, Default: "60", Doc: "TTL of a probe, from 1 to 255."},
		{Name: "check_quality", Kind: Bool, Default: off, Doc: "Also judge latency and loss, with ping or httping."},
		{Name: "failure_latency", Kind: Int, Default: "1000", Doc: "Milliseconds that count as a failure."},
		{Name: "failure_loss", Kind: Int, Default: "40", Doc: "Percent lost that counts as a failure."},
		{Name: "recovery_latency", Kind: Int, Default: "500", Doc: "Milliseconds that count as recovered."},
		{Name: "recovery_loss", Kind: Int, Default: "10", Doc: "Percent lost that counts as recovered."},
		{Name: "timeout", Kind: Int, Default: "4", Doc: "Seconds to wait for an answer."},
		{Name: "interval", Kind: Int, Default: "10", Doc: "Seconds between probes."},
		{Name: "failure_interval", Kind: Int, Quirks: mwan3LikeInterval, Doc: "Seconds between probes while failing."},
		{
			Name: "recovery_interval", Kind: Int, Quirks: mwan3LikeInterval,
			Doc: "Seconds between probes while recovering.",
		},
		{Name: "keep_failure_interval", Kind: Bool, Default: off, Doc: "Keep `failure_interval` while down."},
		{Name: "down", Kind: Int, Default: "5", Doc: "Failures until it is down."},
		{Name: "up", Kind: Int, Default: "5", Doc: "Successes until it is up."},
		{
			Name: "flush_conntrack", Kind: List, ListOnly: true, Enum: "ifup ifdown connected disconnected never",
			Doc: "Events that flush tracked connections.",
		},
	},
	LaterFields: []Field{
		{Name: "initial_state", Enum: "online offline", Default: "online", Doc: "State until the first probes."},
		{Name: "httping_ssl", Kind: Bool, Default: off, Doc: "Let httping use HTTPS."},
	},
}

var mwan3Members = &Resource{
	Path:    "mwan3/members",
	Package: "mwan3",
	Type:    "member",
	Prefix:  "m",
	Reloads: reloadMwan3,
	Rules:   mwan3CheckMember,
	Doc:     "An uplink with a priority and a share.",
	Fields: []Field{
		{Name: "interface", Required: true, Refers: mwan3InterfaceID, Doc: "The uplink."},
		{Name: "metric", Kind: Int, Range: &Range{1, 1000}, Default: "1", Doc: "Priority, at most 256; lower wins."},
		{Name: "weight", Kind: Int, Range: &Range{1, 1000}, Default: "1", Doc: "Share among equals."},
	},
}

var mwan3Policies = &Resource{
	Path:    "mwan3/policies",
	Package: "mwan3",
	Type:    "policy",
	Prefix:  "p",
	Reloads: reloadMwan3,
	NewID:   func(_, ulid string) string { return mwan3NewID("p_", ulid) },
	Rules:   mwan3CheckID,
	V2:      mwan3PoliciesInV2,
	Doc:     "Sets of members. An id has at most 15 characters.",
	Fields: []Field{
		{
			Name: "use_members", Kind: List, Option: "use_member", ListOnly: true, Required: true,
			Refers: mwan3MemberID,
			Doc:    "Members.",
		},
		{
			Name: "last_resort", Enum: "default unreachable blackhole", Default: "unreachable",
			Doc: "What happens when all are down.",
		},
	},
}

var mwan3Rules = &Resource{
	Path:    "mwan3/rules",
	Package: "mwan3",
	Type:    "rule",
	Prefix:  "r",
	Ordered: true,
	Reloads: reloadMwan3,
	NewID:   func(_, ulid string) string { return mwan3NewID("r_", ulid) },
	Rules:   mwan3CheckRule,
	V2:      mwan3RulesInV2,
	Doc:     "Which traffic takes which policy, in order. An id has at most 15 characters.",
	Fields: []Field{
		{
			Name: "use_policy", Required: true, Refers: mwan3PolicyID,
			Doc: "A policy, or default, unreachable or blackhole.",
		},
		{Name: "family", Enum: families, Default: "any", Doc: "Address family."},
		{Name: "proto", Enum: "tcp udp icmp all", Format: mwan3Proto, Default: "all", Doc: "IP protocol."},
		{Name: "src_ip", Format: mwan3Networks, Doc: "Source network."},
		{Name: "src_port", Format: mwan3Ports, Doc: "Source ports, for tcp or udp. A range has a colon."},
		{Name: "dest_ip", Format: mwan3Networks, Doc: "Destination network."},
		{Name: "dest_port", Format: mwan3Ports, Doc: "Destination ports, likewise."},
		{Name: "ipset", Format: word, Doc: "Set that holds the destinations."},
		{Name: "sticky", Kind: Bool, Dialect: DigitOnly, Default: off, Doc: "Keep a source on one uplink."},
		{Name: "timeout", Kind: Int, Default: "600", Doc: "Seconds that stickiness lasts."},
		{Name: "logging", Kind: Bool, Dialect: DigitOnly, Default: off, Doc: "Log matches."},
	},
	LaterFields: []Field{
		{
			Name: "src_iface", Format: sectionID, Refers: servicesInterfaces,
			Doc: "Interface that the traffic comes from.",
		},
	},
}

const (
	reloadMwan3 Words = "mwan3"
	// mwan3Verdicts stand in for a policy.
	mwan3Verdicts Words = "default unreachable blackhole"
)

const mwan3MaxID = 15

func mwan3NewID(prefix, ulid string) string { return prefix + randomEnd(ulid, mwan3MaxID-len(prefix)) }

var mwan3LikeInterval = &Quirks{InForce: func(s *uci.Section, stored string) string {
	if stored != "" {
		return stored
	}
	if _, err := strconv.Atoi(s.Get("interval")); err == nil {
		return s.Get("interval")
	}
	return "10"
}}

var (
	mwan3Ports = &Format{Noun: "ports such as 80,443 or 1024:65535", Pattern: `[0-9]{1,5}([,:-][0-9]{1,5})*`}
	mwan3Proto = &Format{
		Noun: "another protocol such as esp, or its number",
		Pattern: `esp|ah|gre|sctp|dccp|udplite|icmpv6|ipv6-icmp|igmp|ipv6|ipip|ipencap|l2tp|ospf|pim|vrrp|` +
			`1?[0-9]?[0-9]|2[0-4][0-9]|25[0-5]`,
	}
	mwan3Networks = &Format{
		Noun: "an IP address or CIDR, or several with commas between them",
		Check: func(s string) bool {
			return !slices.ContainsFunc(strings.Split(s, ","), func(one string) bool { return networkFamily(one) == 0 })
		},
	}

	mwan3InterfaceID = &Reference{Package: "mwan3", Type: "interface", Noun: "an mwan3 interface"}
	mwan3MemberID    = &Reference{Package: "mwan3", Type: "member", Noun: "a member"}
	mwan3PolicyID    = &Reference{
		Package: "mwan3", Type: "policy", Noun: "a policy",
		Also: func(_ *uci.Package, name string) bool { return mwan3Verdicts.Has(name) },
	}
)
