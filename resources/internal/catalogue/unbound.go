package catalogue

import (
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var unbound = []*Resource{unboundServer, unboundZones, unboundSrv, unboundExt}

var unboundServer = &Resource{
	Path:    "unbound/server",
	Package: "unbound",
	Type:    "unbound",
	Reloads: "unbound",
	Rules:   unboundCheckServer,
	Doc:     "The unbound resolver.",
	Fields: []Field{
		{Name: "listen_port", Kind: Int, Range: portNumber, Default: "53", Doc: "DNS port: 53, or 1024 to 10240."},
		{
			Name: "dhcp_link", Enum: "none odhcpd dnsmasq", Default: "none",
			Doc: "Where names of DHCP clients come from.",
		},
		{
			Name: "add_local_fqdn", Kind: Int, Range: &Range{0, 4}, Default: "0",
			Doc: "How many names the router's LAN addresses get.",
		},
		{
			Name: "add_wan_fqdn", Kind: Int, Range: &Range{0, 4}, Default: "0",
			Doc: "How many names the router's WAN addresses get.",
		},
		{
			Name: "dnssec_enabled", Kind: Bool, Option: "validator", Default: off,
			Quirks: &Quirks{
				Formerly: "dnssec_enabled",
				InForce:  func(s *uci.Section, stored string) string { return servicesIfSet(s, "validator", stored) },
			},
			Doc: "Validate DNSSEC.",
		},
		{Name: "recursion", Enum: "default passive aggressive", Default: "passive", Doc: "How eagerly to resolve."},
		{
			Name: "resource_limits", Option: "resource", Enum: "default tiny small medium large big huge",
			Default: "small",
			Doc:     "How much memory to use. big and huge are refused.",
		},
		{
			Name: "protocol", Enum: "default mixed ip4_only ip6_only ip6_local ip6_prefer", Default: "mixed",
			Doc: "Address families to use.",
		},
		{Name: "query_minimize", Kind: Bool, Default: off, Doc: "Tell each upstream server only what it needs."},
		{
			Name: "manual_conf", Kind: Bool, Default: off,
			Doc: "Use /etc/unbound/unbound.conf in place of these settings.",
		},
		{Name: "extended_stats", Kind: Bool, Default: off, Doc: "Keep extended statistics."},
		{Name: "interface_auto", Kind: Bool, Default: on, Doc: "Answer from the address that was asked."},
		{Name: "localservice", Kind: Bool, Default: on, Doc: "Answer local networks only."},
		{Name: "hide_binddata", Kind: Bool, Default: on, Doc: "Hide the version and identity."},
		{
			Name: "rebind_protection", Enum: "0 1 2", Default: "1",
			Doc: "Drop upstream answers with private (1) or also local IPv6 (2) addresses.",
		},
		{
			Name: "num_threads", Kind: Int, Range: atLeastOne, Default: "1",
			Doc: "Threads. The init script starts at most 2.",
		},
		{Name: "ttl_min", Kind: Int, Default: "120", Doc: "Least seconds to cache, at most 1800."},
		{Name: "domain", Format: word, Default: "lan", Doc: "Domain of local names."},
		{
			Name: "domain_type", Default: "static",
			Enum: "deny refuse static transparent redirect nodefault typetransparent inform inform_deny",
			Doc:  "How the local domain is answered. redirect and nodefault are refused.",
		},
	},
	LaterFields: []Field{
		{
			Name: "iface_lan", Kind: List, ListOnly: true, Format: sectionID, Refers: servicesInterfaces,
			Doc: "Interfaces to treat as local.",
		},
		{
			Name: "iface_wan", Kind: List, ListOnly: true, Format: sectionID, Refers: servicesInterfaces,
			Doc: "Interfaces to treat as uplinks.",
		},
		{
			Name: "iface_trig", Kind: List, Format: sectionID, Refers: servicesInterfaces,
			Doc: "Interfaces whose changes restart unbound.",
		},
		{
			Name: "add_extra_dns", Kind: Int, Range: &Range{0, 3}, Default: "0",
			Doc: "Records to take from dhcp: 1 domain, 2 also mx and srv, 3 also cname.",
		},
		{Name: "dhcp4_slaac6", Kind: Bool, Default: off, Doc: "Name the SLAAC addresses of DHCPv4 clients."},
		{Name: "exclude_ipv6_ga", Kind: Bool, Dialect: DigitOnly, Default: off, Doc: "Name no global IPv6 addresses."},
		{Name: "dns64", Kind: Bool, Default: off, Doc: "Make up AAAA records for NAT64."},
		{Name: "dns64_prefix", Format: ipv6Network, Default: "64:ff9b::/96", Doc: "Prefix of those records."},
		{Name: "domain_insecure", Kind: List, ListOnly: true, Format: unboundName, Doc: "Domains exempt from DNSSEC."},
		{Name: "validator_ntp", Kind: Bool, Default: on, Doc: "Ignore signature dates until the clock is set."},
		{Name: "query_min_strict", Kind: Bool, Default: off, Doc: "Never fall back from `query_minimize`."},
		{Name: "rebind_localhost", Kind: Bool, Default: off, Doc: "Drop upstream answers with loopback addresses."},
		{Name: "edns_size", Kind: Int, Range: &Range{512, 4096}, Default: "1232", Doc: "Largest UDP answer in bytes."},
		{Name: "rate_limit", Kind: Int, Default: "0", Doc: "Queries a second, above 10; 0 is any."},
		{Name: "root_age", Kind: Int, Default: "9", Doc: "Days between saves of the root key to flash."},
		{Name: "ttl_neg_max", Kind: Int, Default: "1000", Doc: "Most seconds to cache a negative answer."},
		{
			Name: "unbound_control", Kind: Int, Range: &Range{0, 4}, Default: "0",
			Doc: "Access for unbound-control: 0 none, 1 local, above that with TLS.",
		},
		{Name: "verbosity", Kind: Int, Range: &Range{0, 5}, Default: "1", Doc: "How much to log."},
	},
}

func unboundCheckServer(d Draft) {
	if port, ok := servicesNumber(d, "listen_port"); ok && port != 53 && (port < 1024 || port > 10240) {
		d.OutOfRange("listen_port", "must be 53, or from 1024 to 10240; the init script replaces any other with 53")
	}
	if seconds, _ := servicesNumber(d, "ttl_min"); seconds > 1800 {
		d.OutOfRange("ttl_min", "must be at most 1800, or the init script replaces it with 300")
	}
	if rate, _ := servicesNumber(d, "rate_limit"); rate != 0 && (rate <= 10 || rate >= 100000) {
		d.OutOfRange("rate_limit", "must be 0, or from 11 to 99999; for any other the init script sets no limit")
	}
	servicesRefuseValues(d, "resource_limits", "big huge", "which the init script takes for default; use large")
	servicesRefuseValues(d, "domain_type", "redirect nodefault",
		"for which the init script makes no local zone; use static or transparent")
}

var unboundZones = &Resource{
	Path:    "unbound/zones",
	Package: "unbound",
	Type:    "zone",
	Prefix:  "z",
	Later:   true,
	Reloads: "unbound",
	Rules:   unboundCheckZone,
	Doc:     "Zones that unbound forwards, asks a fixed server for, or keeps a copy of.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: off, Doc: "Whether the zone is used."},
		{Name: "zone_type", Enum: "forward_zone stub_zone auth_zone", Doc: "Kind of zone."},
		{Name: "zone_name", Kind: List, ListOnly: true, Format: unboundName, Doc: "Domains; a dot means all."},
		{
			Name: "server", Kind: List, ListOnly: true,
			Format: &Format{
				Noun:    "an address or name, then perhaps @port and #name",
				Pattern: `[A-Za-z0-9_.:-]+(@[0-9]{1,5})?(#[A-Za-z0-9_.-]+)?`,
			},
			Doc: "Servers, each with an optional @port and #name.",
		},
		{Name: "port", Kind: Int, Range: portNumber, Doc: "Port of the servers, without TLS."},
		{Name: "resolv_conf", Kind: Bool, Default: off, Doc: "Also use the servers that uplinks announce."},
		{Name: "fallback", Kind: Bool, Default: on, Doc: "Resolve as usual, without TLS, if the servers fail."},
		{Name: "tls_upstream", Kind: Bool, Default: off, Doc: "Forward over TLS."},
		{Name: "tls_port", Kind: Int, Range: portNumber, Default: "853", Doc: "Port for TLS."},
		{Name: "tls_index", Format: hostName, Doc: "Name that the servers' certificates must have."},
		{
			Name: "url_dir",
			Format: &Format{
				Noun: "an http or https URL without a login or query", Pattern: `https?://[A-Za-z0-9_.:/~%\[\]-]+`,
			},
			Doc: "Where an auth_zone is downloaded from, ending in /.",
		},
		{
			Name: "dns_assist", Enum: "none bind dnsmasq https-dns-proxy ipset-dns nsd unprotected-loop",
			Default: "none",
			Doc:     "Program on the router that a loopback server is.",
		},
	},
}

func unboundCheckZone(d Draft) {
	if d.Value("enabled") != on {
		return
	}
	const skipped = "for an enabled zone, or the init script skips it"
	kind := d.Value("zone_type")
	d.Require("zone_type", skipped)
	d.Require("zone_name", skipped)
	if d.Value("resolv_conf") != on && (kind != "auth_zone" || !d.Has("url_dir")) {
		d.Require("server", skipped)
	}
	if d.Value("tls_upstream") == on && (kind == "stub_zone" || kind == "auth_zone") {
		d.Conflict("tls_upstream", "needs zone_type forward_zone, or it is ignored and queries go in the clear")
	}
	for i, server := range d.Values("server") {
		host, _, _ := strings.Cut(strings.ReplaceAll(server, "#", "@"), "@")
		loopback := family(host) == 4 && strings.HasPrefix(host, "127.") || host == "::1"
		switch {
		case kind == "stub_zone" && family(host) == 0:
			d.InvalidFormat(item("server", i), "must be an address in a stub_zone, or unbound does not start")
		case kind == "forward_zone" && loopback && d.Value("dns_assist") == "none":
			d.Conflict(item("server", i), "is the router itself, which is never asked unless dns_assist is set")
		}
	}
}

var unboundSrv = &Resource{
	Path:    "unbound/srv",
	Package: "unbound_srv",
	Type:    "unbound_srv",
	Creates: "main",
	Reloads: "unbound-uci-ext",
	Doc:     "Additions to unbound's server clause.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: off, Doc: "Whether they apply."},
		{Name: "ip_transparent", Kind: Bool, Doc: "Bind to addresses that are not up yet."},
		{Name: "interface_bind", Kind: List, Format: word, Doc: "Addresses to listen on, each with an optional @port."},
		{Name: "interface_outgoing", Kind: List, Format: word, Doc: "Addresses to query from."},
		{Name: "srv_line", Kind: List, Unsplit: true, Format: configLine, Doc: "Lines added as they are."},
	},
}

var unboundExt = &Resource{
	Path:    "unbound/ext",
	Package: "unbound_ext",
	Type:    "unbound_ext",
	Creates: "main",
	Reloads: "unbound-uci-ext",
	Doc:     "Further clauses for unbound.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: off, Doc: "Whether they apply."},
		{Name: "ext_line", Kind: List, Unsplit: true, Format: configLine, Doc: "Lines added as they are."},
	},
}

var (
	configLine  = &Format{Noun: "one line of at most 256 characters", Pattern: `.{1,256}`}
	unboundName = &Format{Noun: "a domain such as example.org., or a dot", Pattern: `[A-Za-z0-9_.-]+`}
)
