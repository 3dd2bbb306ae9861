package catalogue

import (
	"cmp"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var firewall = []*Resource{
	firewallZones,
	firewallRules,
	firewallRedirects,
	firewallNAT,
	firewallForwardings,
	firewallIPSets,
	firewallIncludes,
	firewallDefaults,
}

var firewallZones = &Resource{
	Path:    "firewall/zones",
	Package: "firewall",
	Type:    "zone",
	Prefix:  "z",
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Rules:   checkFirewallZone,
	Across:  relateFirewallZone,
	Sees:    "firewall.defaults network.interface",
	V2:      firewallInV2,
	Doc:     "Groups of interfaces that share policies. An unset policy is that of firewall/defaults.",
	Fields: []Field{
		{
			Name: "name", Required: true, Unique: true, Format: zoneNameFormat,
			Doc: "Name by which rules refer to the zone, of up to 47 bytes.",
		},
		{Name: "input", Enum: policies, Format: fw4Policy, Doc: "Policy for traffic to the router."},
		{
			Name: "output_policy", Option: "output", Enum: policies, Format: fw4Policy,
			Doc: "Policy for traffic from the router.",
		},
		{
			Name: "forward", Enum: policies, Format: fw4Policy,
			Doc: "Policy for traffic between the zone's own interfaces.",
		},
		{Name: "network", Kind: List, Format: word, Refers: fw4Member, Doc: "Interfaces in the zone."},
		{Name: "masq", Kind: Bool, Default: off, Doc: "Masquerade IPv4 traffic that leaves through the zone."},
		{Name: "mtu_fix", Kind: Bool, Default: off, Doc: "Clamp the TCP MSS to the path's MTU."},
		fw4FamilyField,
	},
	LaterFields: []Field{
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the zone exists."},
		{Name: "device", Kind: List, Format: fw4ZoneDevice, Doc: "Devices in the zone."},
		{Name: "subnet", Kind: List, Format: matchAddress, Refers: fw4Lookup, Doc: "Addresses in the zone."},
		{Name: "masq6", Kind: Bool, Default: off, Doc: "Masquerade IPv6 traffic."},
		{Name: "masq_src", Kind: List, Format: matchAddress, Refers: fw4Lookup, Doc: "Masquerade only these sources."},
		{Name: "masq_dest", Kind: List, Format: matchAddress, Refers: fw4Lookup, Doc: "Masquerade only towards these."},
		{Name: "masq_allow_invalid", Kind: Bool, Default: off, Doc: "Let packets that fit no connection leave."},
		{Name: "log", Kind: Int, Default: "0", Doc: "What to log: 1 refused traffic, 2 MSS clamping, 3 both."},
		fw4LogLimit,
		{Name: "auto_helper", Kind: Bool, Default: on, Doc: "Use all connection helpers, unless masquerading."},
		{Name: "helper", Kind: List, Enum: fw4Helpers, Doc: "Connection helpers to use."},
		fw4Counter,
		{Name: "conntrack", Kind: Bool, Doc: fw3Only},
	},
}

// fw4MaxZoneName lets two names fit into the comment that fw4 gives a forwarding.
const fw4MaxZoneName = 47

func checkFirewallZone(d Draft) {
	fw4CheckLength(d, "name", fw4MaxZoneName)
	fw4CheckRanges(d, "subnet masq_src masq_dest")
	fw4Agree(d, fw4OwnFamilies(d, "family", "subnet"), 0)

	masq4, masq6 := d.Value("masq") == on, d.Value("masq6") == on
	for _, field := range []string{"masq_src", "masq_dest"} {
		only := fw4AddressFamily(d.Values(field))
		if only == 6 && masq4 && !masq6 || only == 4 && masq6 && !masq4 {
			d.Conflict(field, "has only IPv%d addresses, so fw4 ignores it and masquerades everything", only)
		}
	}
}

func relateFirewallZone(d Draft) {
	if d.Value("enabled") == off {
		return
	}
	fw4CheckIgnored(d, "extra extra_src extra_dest")
	fw4CheckLookups(d, "subnet masq_src masq_dest")
	own := fw4OwnFamilies(d, "family", "subnet")
	fw4Agree(d, append(own, fw4LookupFamilies(d, "subnet")...), len(own))

	// Against leaks past the NAT, fw4 writes a rule that joins the masqueraded family to each subnet of the zone.
	masqueraded := fw4OnlyFamily(d.Value("masq") == on, d.Value("masq6") == on)
	has4, has6 := fw4Resolve(d, d.Values("subnet"))
	limited := fw4Family(d.Value("family"))
	clashes := masqueraded == 4 && has6 && limited != 4 || masqueraded == 6 && has4 && limited != 6
	if clashes && d.Value("masq_allow_invalid") != on &&
		fw4Bool(d.Package("firewall").First("defaults").Get("drop_invalid")) != on {
		d.Conflict("subnet", "must be IPv%d only, like the masquerading, %s; or set drop_invalid in firewall/defaults",
			masqueraded, fw4OrNftFails)
	}
}

var firewallForwardings = &Resource{
	Path:    "firewall/forwardings",
	Package: "firewall",
	Type:    "forwarding",
	Prefix:  "f",
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Across:  relateFirewallForwarding,
	Sees:    "firewall.zone network.interface",
	V2:      firewallInV2,
	Doc:     "Permissions for traffic from one zone to another.",
	Fields: []Field{
		{Name: "src", Required: true, Refers: zoneOrAny, Doc: "Zone that traffic comes from."},
		{Name: "dest", Required: true, Refers: zoneOrAny, Doc: "Zone that traffic goes to."},
		fw4FamilyField,
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the forwarding is active."},
	},
	LaterFields: []Field{
		{Name: "name", Range: &Range{0, fw4MaxLabel}, Doc: "Label."},
	},
}

func relateFirewallForwarding(d Draft) {
	if d.Value("enabled") != off {
		fw4Agree(d, append(fw4OwnFamilies(d, "family", ""), fw4ZoneFamilies(d, "src dest")...), 0)
	}
}

var firewallDefaults = &Resource{
	Path:    "firewall/defaults",
	Package: "firewall",
	Type:    "defaults",
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Tidy:    tidyFirewallDefaults,
	V2:      firewallInV2,
	Doc:     "Policies for traffic outside any zone, and global switches.",
	Fields: []Field{
		{Name: "input", Enum: policies, Format: fw4Policy, Default: "DROP", Doc: "Policy for traffic to the router."},
		{
			Name: "output_policy", Option: "output", Enum: policies, Format: fw4Policy, Default: "DROP",
			Doc: "Policy for traffic from the router.",
		},
		{Name: "forward", Enum: policies, Format: fw4Policy, Default: "DROP", Doc: "Policy for forwarded traffic."},
		{
			Name: "syn_flood", Kind: Bool, Default: off, Quirks: &Quirks{InForce: fw4FloodProtection},
			Doc: "Limit the rate of new TCP connections.",
		},
		{Name: "drop_invalid", Kind: Bool, Default: off, Doc: "Drop packets that fit no connection."},
		{
			Name: "synflood_burst", Kind: Int, Range: &Range{1, 1_000_000}, Default: "50",
			Doc: "Burst allowed above the rate.",
		},
		{
			Name: "synflood_rate", Kind: Int, Range: &Range{1, 1_000_000}, Quirks: &Quirks{InForce: fw4FloodRate},
			Doc: "New TCP connections a second. Null where `synflood_limit` has another unit.",
		},
		{Name: "tcp_syncookies", Kind: Bool, Default: on, Doc: fw4LeavesToSysctl},
		{Name: "flow_offloading", Kind: Bool, Default: off, Doc: "Offload established flows in software."},
		{Name: "flow_offloading_hw", Kind: Bool, Default: off, Doc: "Offload established flows in hardware."},
	},
	LaterFields: []Field{
		{
			Name: "synflood_protect", Kind: Bool, Default: off, Quirks: &Quirks{InForce: fw4FloodProtection},
			Doc: "Newer name of `syn_flood`. It wins, and follows a change to that.",
		},
		{
			Name: "synflood_limit", Option: "synflood_rate", Quirks: &Quirks{NameOf: "synflood_rate"},
			Format: &Format{
				Noun:    "a rate by minute, hour or day, such as 100/minute",
				Pattern: `[1-9][0-9]{0,8}/(` + fw4SlowUnits + `)`,
			},
			Doc: "`synflood_rate` with a unit.",
		},
		{
			Name: "tcp_reject_code", Enum: fw4RejectCodes, Format: fw4RejectCode, Default: "tcp-reset",
			Doc: "How REJECT answers TCP.",
		},
		{
			Name: "any_reject_code", Enum: fw4RejectCodes, Format: fw4RejectCode, Default: "port-unreachable",
			Doc: "How REJECT answers other protocols.",
		},
		{Name: "auto_helper", Kind: Bool, Default: on, Doc: "Let zones use connection helpers unasked."},
		{Name: "auto_includes", Kind: Bool, Default: on, Doc: "Include the files in /usr/share/nftables.d."},
		{Name: "tcp_ecn", Kind: Int, Doc: fw4LeavesToSysctl},
		{Name: "tcp_window_scaling", Kind: Bool, Default: on, Doc: fw4LeavesToSysctl},
		{Name: "accept_redirects", Kind: Bool, Doc: fw4LeavesToSysctl},
		{Name: "accept_source_route", Kind: Bool, Doc: fw4LeavesToSysctl},
		{Name: "custom_chains", Kind: Bool, Doc: fw3Only},
		{Name: "fullcone", Kind: Bool, Doc: "Full-cone NAT. Only forks such as ImmortalWrt read it."},
		{Name: "fullcone6", Kind: Bool, Doc: "`fullcone` for IPv6."},
	},
}

func fw4FloodProtection(s *uci.Section, _ string) string {
	return cmp.Or(fw4Bool(s.Get("synflood_protect")), fw4Bool(s.Get("syn_flood")))
}

// fw4FloodRate stands in for a Default, which would also be shown for a rate in another unit.
func fw4FloodRate(s *uci.Section, stored string) string {
	if s.Get("synflood_rate") == "" {
		return "25"
	}
	return stored
}

// tidyFirewallDefaults keeps a stored synflood_protect from overriding a change to syn_flood.
func tidyFirewallDefaults(d Draft) {
	s := d.Section()
	wanted, overriding := fw4Bool(s.Get("syn_flood")), fw4Bool(s.Get("synflood_protect"))
	switch {
	case !d.Changed("syn_flood") || wanted == "" || overriding == "" || wanted == overriding:
	case d.Changed("synflood_protect"):
		d.Conflict("syn_flood", "differs from synflood_protect, which fw4 goes by; send only one of them")
	default:
		s.Set("synflood_protect", wanted)
	}
}

var firewallIncludes = &Resource{
	Path:    "firewall/includes",
	Package: "firewall",
	Type:    "include",
	Prefix:  "i",
	Ordered: true,
	Later:   true,
	Root:    true,
	Dialect: Fw4,
	Reloads: reloadFirewall,
	Rules:   checkFirewallInclude,
	Across:  relateFirewallInclude,
	Doc:     "Scripts that run as root after each reload, and files of nftables rules.",
	Fields: []Field{
		{
			Name: "path", Required: true, Format: &Format{Noun: `an absolute path without "`, Pattern: `/[^"]*`},
			Doc: "The file, which must exist.",
		},
		{
			Name: "type", Enum: fw4IncludeTypes, Format: fw4IncludeType, Default: "script",
			Doc: "What the file holds.",
		},
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the file is used."},
		{
			Name: "position", Enum: fw4Positions, Format: fw4Position,
			Doc: "Where nftables rules go. Unset means table-append.",
		},
		{
			Name: "chain", Refers: fw4ChainZone, Doc: "Chain for chain-prepend and chain-append.",
			Format: &Format{
				Noun: "one of fw4's chains, such as input, forward_lan, srcnat or mangle_forward",
				Pattern: `(input|output|forward|dstnat|srcnat)(_` + firewallName + `)?|raw_(prerouting|output)|` +
					`mangle_(prerouting|postrouting|input|output|forward)`,
			},
		},
		{
			Name: "fw4_compatible", Kind: Bool, Quirks: &Quirks{InForce: fw4Compatible},
			Doc: "Whether fw4 runs the script. Unset means yes, but for /etc/firewall.user.",
		},
		{Name: "reload", Kind: Bool, Doc: fw3Only},
		{Name: "family", Enum: families, Format: fw4FamilyName, Doc: fw3Only},
	},
}

func fw4Compatible(s *uci.Section, stored string) string {
	if s.Get("path") == "/etc/firewall.user" {
		return cmp.Or(stored, off)
	}
	return cmp.Or(stored, on)
}

func checkFirewallInclude(d Draft) {
	switch fw4Enum(d.Value("type"), fw4IncludeTypes) {
	case "script":
		for _, field := range []string{"position", "chain"} {
			if d.Has(field) {
				d.Conflict(field, "needs type nftables, or fw4 skips the include")
			}
		}
		if d.Value("enabled") != off && d.Value("fw4_compatible") == off {
			d.Conflict("fw4_compatible", "must be true, or fw4 never runs the script; to keep it unused, disable it")
		}
	case "nftables":
		position := fw4Enum(d.Value("position"), fw4Positions)
		switch {
		case d.Refused("position"):
		case position == "chain-prepend" && d.Value("chain") == "raw_prerouting":
			d.Conflict("position", "must be chain-append for raw_prerouting, or fw4 leaves the file out")
		case strings.HasPrefix(position, "chain-"):
			d.Require("chain", "for position "+position)
		case d.Has("chain"):
			d.Conflict("chain", "needs position chain-prepend or chain-append, or fw4 ignores it")
		}
	}
}

func relateFirewallInclude(d Draft) {
	if path := d.Value("path"); path != "" && d.Value("enabled") != off && d.Lacks(path) {
		d.Conflict("path", "is not on the router, so fw4 would skip the include; create the file first")
	}
}

var fw4ChainZone = &Reference{
	Package: "firewall", Type: "zone", By: "name", Noun: "the chain of a zone",
	Names: func(_ *uci.Section, chain string) []string {
		hook, zone, _ := strings.Cut(chain, "_")
		if zone == "" || hook == "raw" || hook == "mangle" {
			return nil
		}
		return []string{zone}
	},
}

const (
	reloadFirewall Words = "firewall"

	fw3Only           = "Only fw3 read it. fw4 ignores it."
	fw4Unused         = "fw4 accepts it, but it has no effect."
	fw4LeavesToSysctl = "fw4 accepts it, but only sysctl sets it."
)

var (
	zoneName  = &Reference{Package: "firewall", Type: "zone", By: "name", Noun: "a zone"}
	zoneOrAny = &Reference{Package: "firewall", Type: "zone", By: "name", Wildcard: true, Noun: "a zone or be *"}

	fw4FamilyField = Field{
		Name: "family", Enum: families, Format: fw4FamilyName, Default: "any", Doc: "Address family.",
	}
)
