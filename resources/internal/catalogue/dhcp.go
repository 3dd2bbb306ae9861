package catalogue

var dhcp = []*Resource{dhcpHosts, dhcpDomains, dhcpServers, dnsmasq, odhcpd}

var dhcpHosts = &Resource{
	Path:    "dhcp/hosts",
	Package: "dhcp",
	Type:    "host",
	Prefix:  "h",
	Reloads: reloadDHCP,
	Rules:   checkHost,
	Doc:     "Static leases. Each needs `macs` or `duid`.",
	Fields: []Field{
		{Name: "name", Format: dnsmasqWord, Doc: "Host name."},
		{Name: "macs", Kind: List, Option: "mac", Compact: true, Format: macPattern, Doc: "MAC addresses."},
		{
			Name: "duid", Format: pattern("a DUID in hexadecimal", hexByte+`(:?`+hexByte+`)+(%[0-9A-Fa-f]{1,8})?`),
			Doc: "DHCPv6 client id.",
		},
		{
			Name: "hostid", Format: pattern("hexadecimal digits or an IPv6 suffix", `(0x)?[0-9A-Fa-f:]{1,39}`),
			Doc: "Suffix of the IPv6 address.",
		},
		{Name: "ip", Unique: true, Format: ipv4Address, Doc: "IPv4 address."},
		{Name: "leasetime", Format: leaseTime, Doc: "Length of the lease."},
		{Name: "tag", Kind: List, Format: dnsmasqWord, Doc: "Tags to set."},
		{Name: "match_tag", Kind: List, Format: dnsmasqWord, Doc: "Tags that the request must have."},
		{Name: "dns", Kind: Bool, Default: off, Doc: "Add a DNS record for the name."},
		{Name: "broadcast", Kind: Bool, Doc: "Broadcast the replies."},
		{Name: "instance", Refers: dnsmasqID, Doc: "The dnsmasq instance that serves it. Unset means all."},
	},
}

func checkHost(d Draft) {
	if !d.Has("duid") {
		d.Require("macs", "unless duid is given")
	}
}

var dhcpDomains = &Resource{
	Path:    "dhcp/domains",
	Package: "dhcp",
	Type:    "domain",
	Prefix:  "d",
	Reloads: reloadDHCP,
	Doc:     "Static DNS records.",
	Fields: []Field{
		{Name: "name", Required: true, Format: hostName, Doc: "Host name."},
		{Name: "ip", Required: true, Format: ipAddress, Doc: "Address that it resolves to."},
		{Name: "instance", Refers: dnsmasqID, Doc: "The dnsmasq instance that serves it. Unset means all."},
	},
}

var dhcpServers = &Resource{
	Path:    "dhcp/servers",
	Package: "dhcp",
	Type:    "dhcp",
	Prefix:  "d",
	Reloads: reloadDHCP,
	Doc:     "DHCP and router advertisements on one interface.",
	Fields: []Field{
		{Name: "interface", Required: true, Refers: interfaceID, Doc: "Interface to serve."},
		{Name: "start", Kind: Int, Range: between(0, 254), Doc: "Offset of the first address."},
		{Name: "limit", Kind: Int, Range: between(0, 254), Doc: "Number of addresses."},
		{Name: "leasetime", Format: leaseTime, Doc: "Length of a lease."},
		{Name: "ignore", Kind: Bool, Default: off, Doc: "Serve no DHCP here."},
		{Name: "force", Kind: Bool, Default: off, Doc: "Serve even if another server answers."},
		{Name: "dynamicdhcp", Kind: Bool, Default: on, Doc: "Serve hosts that have no static lease."},
		{Name: "ra", Enum: serviceModes, Doc: "Router advertisements."},
		{Name: "dhcpv6", Enum: serviceModes, Doc: "DHCPv6."},
		{Name: "dhcpv4", Enum: serviceModes, Doc: "DHCPv4."},
		{
			Name: "ra_default", Kind: Int, Range: between(0, 2),
			Doc: "When to announce a default route: 0 if there is one, 1 with a public prefix, 2 always.",
		},
		{
			Name: "ra_flags", Kind: List, Enum: "managed-config other-config home-agent none",
			Doc: "Flags to advertise.",
		},
		{Name: "ra_slaac", Kind: Bool, Default: on, Doc: "Allow stateless addresses."},
		{Name: "domain", Doc: "Search domain."},
		{Name: "dhcp_option", Kind: List, Doc: "Extra options, such as 6,192.0.2.53."},
	},
}

var dnsmasq = &Resource{
	Path:    "dhcp/dnsmasq",
	Package: "dhcp",
	Type:    "dnsmasq",
	Reloads: "dnsmasq? unbound?",
	Doc:     "The first dnsmasq instance.",
	Fields: []Field{
		{Name: "domain", Doc: "Domain of local names."},
		{Name: "local", Doc: "Domains never forwarded, such as /lan/."},
		{Name: "leasefile", Format: plainPath, Doc: "Where leases are kept."},
		{Name: "resolvfile", Format: plainPath, Doc: "File that lists upstream servers."},
		{Name: "server", Kind: List, Doc: "Upstream servers."},
		{Name: "address", Kind: List, Doc: "Fixed answers, such as /ads.example/0.0.0.0."},
		{Name: "cachesize", Kind: Int, Doc: "Names to cache."},
		{Name: "port", Kind: Int, Range: portOrZero, Doc: "DNS port; 0 turns DNS off."},
		{Name: "noresolv", Kind: Bool, Default: off, Doc: "Ignore `resolvfile`."},
		{Name: "expandhosts", Kind: Bool, Default: off, Doc: "Add the domain to names in /etc/hosts."},
		{Name: "filterwin2k", Kind: Bool, Default: off, Doc: "Drop queries that public servers cannot answer."},
		{Name: "rebind_protection", Kind: Bool, Default: on, Doc: "Drop upstream answers with private addresses."},
		{Name: "domainneeded", Kind: Bool, Default: on, Doc: "Never forward names without a dot."},
		{Name: "boguspriv", Kind: Bool, Default: on, Doc: "Never forward reverse lookups of private addresses."},
		{Name: "authoritative", Kind: Bool, Default: on, Doc: "Be the only DHCP server."},
		{Name: "readethers", Kind: Bool, Default: on, Doc: "Read /etc/ethers."},
		{Name: "nonwildcard", Kind: Bool, Default: on, Doc: "Bind to each interface, not to all addresses."},
	},
}

var odhcpd = &Resource{
	Path:    "dhcp/odhcpd",
	Package: "dhcp",
	Type:    "odhcpd",
	Reloads: "odhcpd? dnsmasq? unbound?",
	Doc:     "The DHCPv6 and router advertisement daemon.",
	Fields: []Field{
		{Name: "maindhcp", Kind: Bool, Default: off, Doc: "Serve DHCPv4 too, in place of dnsmasq."},
		{Name: "leasefile", Format: plainPath, Doc: "Where leases are kept."},
		{Name: "leasetrigger", Format: plainPath, Doc: "Program that runs, as root, when leases change."},
		{Name: "loglevel", Kind: Int, Range: between(0, 7), Doc: "Syslog level."},
	},
}

const (
	reloadDHCP   Words = "dnsmasq? odhcpd? unbound?"
	serviceModes Words = "disabled server relay hybrid"
)

var (
	dnsmasqID = &Reference{Package: "dhcp", Type: "dnsmasq", Noun: "a dnsmasq section"}

	leaseTime   = pattern("a time such as 12h, or infinite", `[0-9]+[smhdw]?|infinite`)
	dnsmasqWord = pattern(`one word without a comma, " or #`, `[^\s,"#]+`)
	macPattern  = pattern("a MAC address such as 02:00:00:00:00:01, with * for any byte",
		`(`+hexByte+`|\*)(:(`+hexByte+`|\*)){5}`)
)
