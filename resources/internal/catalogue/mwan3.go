package catalogue

var mwan3 = []*Resource{mwan3Globals, mwan3Interfaces, mwan3Members, mwan3Policies, mwan3Rules}

var mwan3Globals = &Resource{
	Path:    "mwan3/globals",
	Package: "mwan3",
	Type:    "globals",
	Reloads: reloadMwan3,
	Doc:     "Multi-WAN settings.",
	Fields: []Field{
		{
			Name: "mmx_mask", Format: pattern("a mask such as 0x3F00", `0x[0-9A-Fa-f]{1,8}`),
			Doc: "Bits of the firewall mark that mwan3 uses.",
		},
		{Name: "logging", Kind: Bool, Default: off, Doc: "Log the rules that ask for it."},
		{
			Name: "loglevel", Enum: "emerg alert crit error err warning warn notice info debug",
			Doc: "Syslog level.",
		},
	},
}

var mwan3Interfaces = &Resource{
	Path:    "mwan3/interfaces",
	Package: "mwan3",
	Type:    "interface",
	Prefix:  "i",
	Reloads: reloadMwan3,
	Doc:     "Uplinks and how they are watched. The id must be that of the network interface.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the uplink is used."},
		{Name: "family", Required: true, Enum: "ipv4 ipv6", Doc: "Address family."},
		{Name: "track_ip", Kind: List, Format: ipAddress, Doc: "Addresses to probe."},
		{Name: "track_method", Enum: "ping arping httping nping-tcp nping-udp", Doc: "How to probe."},
		{Name: "reliability", Kind: Int, Doc: "Addresses that must answer."},
		{Name: "probe_count", Kind: Int, Option: "count", Range: between(1, 10), Doc: "Probes per address."},
		{Name: "size", Kind: Int, Doc: "Bytes in a probe."},
		{Name: "max_ttl", Kind: Int, Doc: "TTL of a probe."},
		{Name: "check_quality", Kind: Bool, Default: off, Doc: "Also judge latency and loss."},
		{Name: "failure_latency", Kind: Int, Doc: "Milliseconds that count as a failure."},
		{Name: "failure_loss", Kind: Int, Doc: "Percent lost that counts as a failure."},
		{Name: "recovery_latency", Kind: Int, Doc: "Milliseconds that count as recovered."},
		{Name: "recovery_loss", Kind: Int, Doc: "Percent lost that counts as recovered."},
		{Name: "timeout", Kind: Int, Doc: "Seconds to wait for an answer."},
		{Name: "interval", Kind: Int, Doc: "Seconds between probes."},
		{Name: "failure_interval", Kind: Int, Doc: "Seconds between probes while failing."},
		{Name: "recovery_interval", Kind: Int, Doc: "Seconds between probes while recovering."},
		{Name: "keep_failure_interval", Kind: Bool, Default: off, Doc: "Keep `failure_interval` while down."},
		{Name: "down", Kind: Int, Doc: "Failures until it is down."},
		{Name: "up", Kind: Int, Doc: "Successes until it is up."},
		{
			Name: "flush_conntrack", Kind: List, Enum: "ifup ifdown connected disconnected never",
			Doc: "Events that flush tracked connections.",
		},
	},
}

var mwan3Members = &Resource{
	Path:    "mwan3/members",
	Package: "mwan3",
	Type:    "member",
	Prefix:  "m",
	Reloads: reloadMwan3,
	Doc:     "An uplink with a priority and a share.",
	Fields: []Field{
		{Name: "interface", Required: true, Refers: mwan3InterfaceID, Doc: "The uplink."},
		{Name: "metric", Kind: Int, Range: between(1, 1000), Doc: "Priority; lower wins."},
		{Name: "weight", Kind: Int, Range: between(1, 1000), Doc: "Share among equals."},
	},
}

var mwan3Policies = &Resource{
	Path:    "mwan3/policies",
	Package: "mwan3",
	Type:    "policy",
	Prefix:  "p",
	Reloads: reloadMwan3,
	Doc:     "Sets of members. mwan3 ignores a policy whose id is longer than 15 characters, so give one.",
	Fields: []Field{
		{Name: "use_members", Kind: List, Option: "use_member", Required: true, Refers: mwan3MemberID, Doc: "Members."},
		{Name: "last_resort", Enum: "default unreachable blackhole", Doc: "What happens when all are down."},
	},
}

var mwan3Rules = &Resource{
	Path:    "mwan3/rules",
	Package: "mwan3",
	Type:    "rule",
	Prefix:  "r",
	Ordered: true,
	Reloads: reloadMwan3,
	Doc:     "Which traffic takes which policy, in order.",
	Fields: []Field{
		{Name: "use_policy", Required: true, Refers: mwan3PolicyID, Doc: "The policy."},
		{Name: "family", Enum: families, Doc: "Address family."},
		{Name: "proto", Enum: "tcp udp icmp all", Doc: "IP protocol."},
		{Name: "src_ip", Format: ipNetwork, Doc: "Source network."},
		{Name: "src_port", Format: mwan3Ports, Doc: "Source ports."},
		{Name: "dest_ip", Format: ipNetwork, Doc: "Destination network."},
		{Name: "dest_port", Format: mwan3Ports, Doc: "Destination ports."},
		{Name: "ipset", Format: word, Doc: "Set that holds the destinations."},
		{Name: "sticky", Kind: Bool, Default: off, Doc: "Keep a source on one uplink."},
		{Name: "timeout", Kind: Int, Doc: "Seconds that stickiness lasts."},
		{Name: "logging", Kind: Bool, Default: off, Doc: "Log matches."},
	},
}

const (
	reloadMwan3 Words = "mwan3"
)

var (
	mwan3Ports = pattern("ports such as 80,443 or 1024:65535", `[0-9]{1,5}([,:-][0-9]{1,5})*`)

	mwan3InterfaceID = &Reference{Package: "mwan3", Type: "interface", Noun: "an mwan3 interface"}
	mwan3MemberID    = &Reference{Package: "mwan3", Type: "member", Noun: "a member"}
	mwan3PolicyID    = &Reference{Package: "mwan3", Type: "policy", Noun: "a policy"}
)
