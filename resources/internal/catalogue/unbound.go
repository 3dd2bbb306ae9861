package catalogue

var unbound = []*Resource{unboundServer, unboundSrv, unboundExt}

var unboundServer = &Resource{
	Path:    "unbound/server",
	Package: "unbound",
	Type:    "unbound",
	Reloads: "unbound",
	Doc:     "The unbound resolver.",
	Fields: []Field{
		{Name: "listen_port", Kind: Int, Range: portNumber, Doc: "DNS port."},
		{Name: "dhcp_link", Enum: "none odhcpd dnsmasq", Doc: "Where names of DHCP clients come from."},
		{
			Name: "add_local_fqdn", Kind: Int, Range: between(0, 4),
			Doc: "How many names the router's LAN addresses get.",
		},
		{Name: "add_wan_fqdn", Kind: Int, Range: between(0, 4), Doc: "How many names the router's WAN addresses get."},
		{
			Name: "dnssec_enabled", Kind: Bool, Option: "validator", Quirks: &Quirks{Formerly: "dnssec_enabled"}, Default: off,
			Doc: "Validate DNSSEC.",
		},
		{Name: "recursion", Enum: "default passive aggressive", Doc: "How eagerly to resolve."},
		{
			Name: "resource_limits", Option: "resource", Enum: "default tiny small medium large big huge",
			Doc: "How much memory to use.",
		},
		{
			Name: "protocol", Enum: "default mixed ip4_only ip6_only ip6_local ip6_prefer",
			Doc: "Address families to use.",
		},
		{Name: "query_minimize", Kind: Bool, Default: off, Doc: "Tell each upstream server only what it needs."},
		{Name: "manual_conf", Kind: Bool, Doc: "Use /etc/unbound/unbound.conf in place of these settings."},
		{Name: "extended_stats", Kind: Bool, Doc: "Keep extended statistics."},
		{Name: "interface_auto", Kind: Bool, Doc: "Answer from the address that was asked."},
		{Name: "localservice", Kind: Bool, Doc: "Answer local networks only."},
		{Name: "hide_binddata", Kind: Bool, Doc: "Hide the version and identity."},
		{
			Name: "rebind_protection", Enum: "0 1 2",
			Doc: "Drop upstream answers with private (1) or also local IPv6 (2) addresses.",
		},
		{Name: "num_threads", Kind: Int, Range: atLeastOne, Doc: "Threads."},
		{Name: "ttl_min", Kind: Int, Doc: "Least seconds to cache."},
		{Name: "domain", Format: word, Doc: "Domain of local names."},
		{
			Name: "domain_type",
			Enum: "deny refuse static transparent redirect nodefault typetransparent inform inform_deny",
			Doc:  "How the local domain is answered.",
		},
	},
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

var configLine = pattern("one line of at most 256 characters", `.{1,256}`)
