package catalogue

var dnsmasq = &Resource{
	Path:    "dhcp/dnsmasq",
	Package: "dhcp",
	Type:    "dnsmasq",
	Reloads: dhcpReloadDNS,
	Rules:   checkDnsmasq,
	Across:  checkDnsmasqAcross,
	Doc:     "The first dnsmasq instance.",
	Fields: []Field{
		{Name: "domain", Doc: "Domain of local names, such as lan."},
		{Name: "local", Doc: "Domains never forwarded, between slashes: /lan/."},
		{Name: "leasefile", Default: "/tmp/dhcp.leases", Format: plainPath, Doc: "Where leases are kept."},
		{Name: "resolvfile", Format: plainPath, Doc: "File that lists upstream servers. Unset means netifd's."},
		{Name: "server", Kind: List, ListOnly: true, Doc: "Upstream servers, as [/DOMAIN/]ADDRESS[#PORT][@SOURCE]."},
		{Name: "address", Kind: List, ListOnly: true, Doc: "Fixed answers, such as /ads.example/0.0.0.0."},
		{Name: "cachesize", Kind: Int, Default: "150", Doc: "Names to cache."},
		{Name: "port", Kind: Int, Default: "53", Range: portOrZero, Doc: "DNS port; 0 turns DNS off."},
		{Name: "noresolv", Kind: Bool, Default: off, Doc: "Ignore `resolvfile`."},
		{Name: "expandhosts", Kind: Bool, Default: off, Doc: "Add the domain to names in /etc/hosts."},
		{Name: "filterwin2k", Kind: Bool, Default: off, Doc: "Drop queries that public servers cannot answer."},
		{Name: "rebind_protection", Kind: Bool, Default: on, Doc: "Drop upstream answers with private addresses."},
		{Name: "domainneeded", Kind: Bool, Default: off, Doc: "Never forward names without a dot."},
		{Name: "boguspriv", Kind: Bool, Default: on, Doc: "Never forward reverse lookups of private addresses."},
		{Name: "authoritative", Kind: Bool, Default: off, Doc: "Be the only DHCP server."},
		{Name: "readethers", Kind: Bool, Default: off, Doc: "Read /etc/ethers."},
		{Name: "nonwildcard", Kind: Bool, Default: on, Doc: "Bind to each interface, not to all addresses."},
	},
	LaterFields: []Field{
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Do not run this instance."},

		// Where it listens.
		{Name: "interface", Kind: List, ListOnly: true, Format: deviceName, Doc: "Interfaces or devices to serve."},
		{Name: "notinterface", Kind: List, ListOnly: true, Format: deviceName, Doc: "Those not to serve."},
		{Name: "listen_address", Kind: List, ListOnly: true, Format: dnsmasqAddresses, Doc: "Addresses to listen on."},
		{Name: "localservice", Kind: Bool, Default: off, Doc: "Answer only attached subnets."},
		{
			Name: "localuse", Kind: Bool,
			Doc: "Be the router's own resolver. Unset means yes, with netifd's `resolvfile`.",
		},

		// Forwarding.
		{Name: "rev_server", Kind: List, ListOnly: true, Format: dnsmasqReverse, Doc: "Servers for reverse lookups."},
		{Name: "serversfile", Format: dnsmasqPath, Doc: "File of further server lines."},
		{Name: "strictorder", Kind: Bool, Default: off, Doc: "Ask servers in their order."},
		{Name: "allservers", Kind: Bool, Default: off, Doc: "Ask all servers at once."},
		{Name: "dnsforwardmax", Kind: Int, Default: "150", Range: atLeastOne, Doc: "Most queries under way."},
		{
			Name: "ednspacket_max", Kind: Int, Default: "1232", Range: &Range{512, 65535},
			Doc: "Largest UDP packet in bytes.",
		},
		{Name: "queryport", Kind: Int, Range: portOrZero, Doc: "Source port of queries. Unset means random."},
		{Name: "minport", Kind: Int, Range: portOrZero, Doc: "Lowest random source port."},
		{Name: "maxport", Kind: Int, Range: portOrZero, Doc: "Highest random source port."},
		{Name: "addmac", Default: "0", Enum: "0 1 base64 text", Doc: "Add the client's MAC to queries."},
		{Name: "stripmac", Kind: Bool, Default: off, Doc: "Remove a MAC from queries."},
		{Name: "addsubnet", Format: dnsmasqSubnets, Doc: "Client subnet to add to queries."},
		{Name: "stripsubnet", Kind: Bool, Default: off, Doc: "Remove a client subnet from queries."},
		{Name: "dnssec", Kind: Bool, Default: off, Doc: "Validate answers. Needs dnsmasq-full."},
		{Name: "dnsseccheckunsigned", Kind: Bool, Default: on, Doc: "Check that unsigned answers may be so."},
		{Name: "proxydnssec", Kind: Bool, Default: off, Doc: "Pass on upstream's DNSSEC verdict."},

		// Filtering.
		{Name: "rebind_localhost", Kind: Bool, Default: off, Doc: "Let upstream answer with 127.0.0.0/8."},
		{Name: "rebind_domain", Kind: List, ListOnly: true, Format: dnsmasqDomains, Doc: "May have private addresses."},
		{Name: "bogusnxdomain", Kind: List, ListOnly: true, Format: ipNetwork, Doc: "Answers that mean no such name."},
		{Name: "filter_a", Kind: Bool, Default: off, Doc: "Remove IPv4 addresses from answers."},
		{Name: "filter_aaaa", Kind: Bool, Default: off, Doc: "Remove IPv6 addresses from answers."},
		{Name: "filter_rr", Kind: List, ListOnly: true, Format: dnsmasqTypes, Doc: "Record types to remove."},
		{
			Name: "address_as_local", Kind: Bool, Default: off, Dialect: DigitOnly,
			Doc: "Never forward `address` domains.",
		},
		{
			Name: "connmark_allowlist_enable", Kind: Int, Default: "0", Range: unsigned32,
			Doc: "Mask of the marks to filter by; 0 is off. Needs dnsmasq-full.",
		},
		{
			Name: "connmark_allowlist", Kind: List, ListOnly: true, Doc: "Names that marked connections may look up.",
			Format: &Format{
				Noun: "a mark, then names: 1,a.example/*.b.example", Pattern: `[0-9]+(/[0-9]+)?(,[A-Za-z0-9*./-]+)?`,
			},
		},

		// The cache.
		{Name: "nonegcache", Kind: Bool, Default: off, Doc: "Do not cache that a name is unknown."},
		{Name: "cache_rr", Kind: List, ListOnly: true, Format: dnsmasqTypes, Doc: "Further record types to cache."},
		{Name: "min_cache_ttl", Kind: Int, Range: &Range{0, 3600}, Doc: "Fewest seconds to cache an answer."},
		{Name: "max_cache_ttl", Kind: Int, Doc: "Most seconds to cache an answer."},
		{Name: "max_ttl", Kind: Int, Doc: "Most seconds that clients may cache one."},
		{Name: "local_ttl", Kind: Int, Default: "0", Doc: "Seconds that clients may cache local names."},

		// Local names.
		{Name: "localise_queries", Kind: Bool, Default: off, Doc: "Answer with addresses in the client's subnet."},
		{Name: "nohosts", Kind: Bool, Default: off, Doc: "Ignore /etc/hosts."},
		{Name: "addnhosts", Kind: List, ListOnly: true, Format: dnsmasqPath, Doc: "Further hosts files."},
		{Name: "ignore_hosts_dir", Kind: Bool, Default: off, Doc: "Read only its own file in /tmp/hosts."},
		{Name: "fqdn", Kind: Bool, Default: off, Doc: "Know clients only by their full names."},
		{Name: "add_local_domain", Kind: Bool, Default: on, Doc: "Make `domain` the router's search domain."},
		{Name: "add_local_hostname", Kind: Bool, Default: on, Doc: "Resolve the router's own name."},
		{
			Name: "add_local_fqdn", Kind: Int, Range: &Range{0, 4},
			Doc: "Overrides `add_local_hostname`: 0 no, 1 main address, 2 all, 3 with domain, 4 with device.",
		},
		{Name: "add_wan_fqdn", Kind: Int, Default: "0", Range: &Range{0, 4}, Doc: "The same, on ignored interfaces."},
		{Name: "cachelocal", Kind: Bool, Default: on, Doc: "If false, the router asks upstream directly."},

		// DHCP.
		{Name: "dhcp_option", Kind: List, Format: dhcpOption, Doc: "Options for all clients."},
		dhcpForcedOptions,
		{Name: "dhcpleasemax", Kind: Int, Default: "1000", Doc: "Most leases."},
		{Name: "dhcphostsfile", Format: dnsmasqPath, Doc: "File of further static leases."},
		{Name: "dhcpbogushostname", Kind: Bool, Default: on, Doc: "Refuse client names such as wpad."},
		{Name: "dhcpscript", Root: true, Format: plainPath, Doc: "Script that runs, as root, when leases change."},
		{Name: "scriptarp", Kind: Bool, Default: off, Doc: "Run scripts for neighbours too."},
		{Name: "sequential_ip", Kind: Bool, Default: off, Doc: "Lease addresses in order."},
		{Name: "noping", Kind: Bool, Default: off, Doc: "Do not ping an address before leasing it."},
		{Name: "rapidcommit", Kind: Bool, Default: off, Doc: "Allow leases in two messages."},

		// Network boot.
		{Name: "enable_tftp", Kind: Bool, Default: off, Doc: "Serve TFTP."},
		// Root, because it can publish any of the router's files.
		{Name: "tftp_root", Root: true, Format: dnsmasqPath, Doc: "Directory to serve."},
		{Name: "tftp_no_fail", Kind: Bool, Default: off, Doc: "Start even without that directory."},
		{Name: "tftp_unique_root", Enum: "ip mac", Doc: "What names a client's own subdirectory."},
		{Name: "dhcp_boot", Format: dnsmasqText, Doc: "Boot file, as FILE[,SERVER[,ADDRESS]]."},
		{Name: "pxe_prompt", Format: dnsmasqText, Doc: "Boot prompt, as TEXT[,SECONDS]."},
		{Name: "pxe_service", Kind: List, ListOnly: true, Format: dnsmasqMenuItem, Doc: "Items of the boot menu."},

		// The process.
		{Name: "logqueries", Kind: Bool, Default: off, Doc: "Log every query."},
		{Name: "logdhcp", Kind: Bool, Default: off, Doc: "Log DHCP in detail."},
		{Name: "quietdhcp", Kind: Bool, Default: off, Doc: "Do not log routine DHCP."},
		// Root, because it can have clients' text appended to any file.
		{Name: "logfacility", Root: true, Format: dnsmasqLog, Doc: "Syslog facility, or file to log to."},
		{Name: "nodaemon", Kind: Bool, Default: off, Root: true, Doc: "Debug mode, in which it stays root."},
		{Name: "ubus", Kind: Bool, Default: on, Doc: "Offer a ubus object."},
		{Name: "dbus", Kind: Bool, Default: off, Doc: "Offer D-Bus, which OpenWrt's builds lack."},
		{Name: "addnmount", Kind: List, ListOnly: true, Format: plainPath, Doc: "Further paths to see in its jail."},
		{Name: "confdir", Root: true, Format: dnsmasqConfDir, Doc: "Directory of further configuration."},
		{Name: "extraconftext", Root: true, Multiline: true, Doc: "Further lines of configuration."},
	},
}

func checkDnsmasq(d Draft) {
	checkDnsmasqValues(d, "domain", dnsmasqOwnDomain)
	checkDnsmasqValues(d, "local", dnsmasqLocal)
	checkDnsmasqValues(d, "server", dnsmasqServer)
	checkDnsmasqValues(d, "address", dnsmasqAnswer)
	checkDnsmasqValues(d, "leasefile", dnsmasqPath)
	checkDnsmasqValues(d, "resolvfile", dnsmasqPath)
	for _, field := range [...]string{"interface", "notinterface", "connmark_allowlist"} {
		checkDnsmasqValues(d, field, dnsmasqText) // their Formats set no length
	}
	if d.Value("fqdn") == on {
		d.Require("domain", "for fqdn, or dnsmasq does not start")
	}
	if d.Value("enable_tftp") == on {
		d.Require("tftp_root", "for enable_tftp, or TFTP stays off")
	}
	if d.Value("dnssec") == on && !d.Refused("cachesize") && dhcpNumber(d, "cachesize") < 150 {
		d.OutOfRange("cachesize", "must be at least 150 with dnssec, or dnsmasq does not start")
	}
	if highest := dhcpNumber(d, "maxport"); highest > 0 && highest < dhcpNumber(d, "minport") {
		d.OutOfRange("maxport", "must be at least minport, or dnsmasq does not start")
	}
}

func checkDnsmasqAcross(d Draft) {
	checkDHCP6Options(d)
	for _, field := range [...]string{"connmark_allowlist_enable", "dbus"} {
		if dhcpNumber(d, field) > 0 && dnsmasqIsBasic(d) {
			d.Conflict(field, "is not built into the package dnsmasq, which would not start")
		}
	}
	if d.Value("dnssec") == on && d.Lacks("/usr/share/dnsmasq/trust-anchors.conf") {
		d.Conflict("dnssec", "needs the package dnsmasq-full, or dnsmasq does not start")
	}
	if file := d.Value("dhcphostsfile"); file != "" && d.Lacks(file) {
		d.Conflict("dhcphostsfile", "must exist, or dnsmasq goes without it; create the file first")
	}
}

// dnsmasqIsBasic reports whether apk or opkg is known to have installed the build that OpenWrt comes with.
func dnsmasqIsBasic(d Draft) bool {
	return d.ReadFile("/lib/apk/packages/dnsmasq.list") != "" || d.ReadFile("/usr/lib/opkg/info/dnsmasq.list") != ""
}

var odhcpd = &Resource{
	Path:    "dhcp/odhcpd",
	Package: "dhcp",
	Type:    "odhcpd",
	Dialect: Blobmsg,
	Reloads: "odhcpd? dnsmasq? unbound?",
	Doc:     "The DHCPv6 and router advertisement daemon.",
	Fields: []Field{
		{Name: "maindhcp", Kind: Bool, Default: off, Doc: "Serve DHCPv4 too, in place of dnsmasq."},
		{Name: "leasefile", Format: plainPath, Doc: "Where leases are kept."},
		{Name: "leasetrigger", Format: plainPath, Doc: "Program that runs, as root, when leases change."},
		{Name: "loglevel", Kind: Int, Default: "4", Range: &Range{0, 7}, Doc: "Syslog level."},
	},
	LaterFields: []Field{
		{Name: "hostsdir", Format: plainPath, Doc: "Directory for hosts files. Since 25.12."},
		{Name: "piodir", Format: plainPath, Doc: "Directory for announced prefixes. Since 25.12."},
		{Name: "enable_tz", Kind: Bool, Default: on, Doc: "Announce the time zone. Since 25.12."},
		{Name: "hostsfile", Format: plainPath, Doc: "Hosts file to write. Until 24.10."},
		{Name: "piofolder", Format: plainPath, Doc: "Directory for announced prefixes. Until 24.10."},
		{Name: "legacy", Kind: Bool, Default: off, Doc: "Serve DHCPv4 wherever `start` is set. Until 24.10."},
	},
}
