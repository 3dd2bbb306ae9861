package catalogue

import (
	"slices"
	"strings"
)

// This file has the sections that make DNS records, or act on them.

var dhcpDomains = &Resource{
	Path:    "dhcp/domains",
	Package: "dhcp",
	Type:    "domain",
	Prefix:  "d",
	Reloads: reloadDHCP,
	Doc:     "Static DNS records.",
	Fields: []Field{
		{
			Name: "name", Required: true,
			Format: &Format{Noun: "a host name", Pattern: dhcpDomainName + `( ` + dhcpDomainName + `)*`},
			Doc:    "Host name, or several with spaces between them.",
		},
		{Name: "ip", Required: true, Format: ipAddress, Doc: "Address that it resolves to."},
		dhcpInstance,
	},
}

const dhcpDomainName = `[A-Za-z0-9_]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9_])?\.?`

var dhcpCNAMEs = &Resource{
	Path:    "dhcp/cnames",
	Package: "dhcp",
	Type:    "cname",
	Prefix:  "c",
	Later:   true,
	Reloads: dhcpReloadDNS,
	Rules:   func(d Draft) { checkDnsmasqLine(d, "cname target") },
	Across:  checkDHCPAliases,
	Doc:     "DNS aliases.",
	Fields: []Field{
		{Name: "cname", Required: true, Format: dnsmasqNames, Doc: "The alias, or several with commas between them."},
		{Name: "target", Required: true, Format: dnsmasqName, Doc: "A name that dnsmasq itself knows."},
		dhcpInstance,
	},
}

func checkDHCPAliases(d Draft) {
	canonical := func(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }
	if d.Value("cname") == "" {
		return
	}
	var own []string
	for alias := range strings.SplitSeq(d.Value("cname"), ",") {
		if slices.Contains(own, canonical(alias)) {
			d.Conflict("cname", "has an alias twice, and dnsmasq would not start")
			return
		}
		own = append(own, canonical(alias))
	}

	targets := map[string]string{}
	for _, other := range d.Others() {
		if other.Get("target") == "" || !dnsmasqSharesInstance(d.Section(), other) {
			continue
		}
		for alias := range strings.SplitSeq(other.Get("cname"), ",") {
			if slices.Contains(own, canonical(alias)) {
				d.Conflict("cname", "is already used by %s, and dnsmasq would not start", other.Name)
				return
			}
			targets[canonical(alias)] = canonical(other.Get("target"))
		}
	}

	for name := canonical(d.Value("target")); name != ""; {
		if slices.Contains(own, name) {
			d.Conflict("target", "leads back to this alias, and dnsmasq would not start")
			return
		}
		next := targets[name]
		delete(targets, name) // the others may have a loop of their own
		name = next
	}
}

var dhcpSRVHosts = &Resource{
	Path:    "dhcp/srvhosts",
	Package: "dhcp",
	Type:    "srvhost",
	Prefix:  "s",
	Later:   true,
	Reloads: dhcpReloadDNS,
	Rules:   checkDHCPSRVHost,
	Doc:     "DNS SRV records.",
	Fields: []Field{
		{Name: "srv", Required: true, Format: dnsmasqName, Doc: "Service, such as _sip._udp.example.org."},
		{Name: "target", Required: true, Format: dnsmasqName, Doc: "Host that offers it."},
		{Name: "port", Kind: Int, Required: true, Range: portOrZero, Doc: "Its port."},
		{Name: "class", Kind: Int, Range: &Range{0, 65535}, Doc: "Priority, lowest first. Unset means 0."},
		{Name: "weight", Kind: Int, Default: "0", Range: &Range{0, 65535}, Doc: "Share among equal priorities."},
		dhcpInstance,
	},
}

func checkDHCPSRVHost(d Draft) {
	if dhcpNumber(d, "weight") > 0 {
		d.Require("class", "for weight, or the record goes without that; 0 will do")
	}
}

var dhcpMXHosts = &Resource{
	Path:    "dhcp/mxhosts",
	Package: "dhcp",
	Type:    "mxhost",
	Prefix:  "m",
	Later:   true,
	Reloads: dhcpReloadDNS,
	Doc:     "DNS MX records.",
	Fields: []Field{
		{Name: "domain", Required: true, Format: dnsmasqName, Doc: "Domain that gets mail."},
		{Name: "relay", Required: true, Format: dnsmasqName, Doc: "Its mail server."},
		{Name: "pref", Kind: Int, Default: "0", Range: &Range{0, 65535}, Doc: "Preference, lowest first."},
		dhcpInstance,
	},
}

var dhcpHostRecords = &Resource{
	Path:    "dhcp/hostrecords",
	Package: "dhcp",
	Type:    "hostrecord",
	Prefix:  "h",
	Later:   true,
	Reloads: dhcpReloadDNS,
	Rules:   checkDHCPHostRecord,
	Doc:     "DNS A, AAAA and PTR records for one host.",
	Fields: []Field{
		{Name: "name", Kind: List, Required: true, Compact: true, Format: dnsmasqName, Doc: "Its names."},
		{Name: "ip", Kind: List, Required: true, Compact: true, Format: ipAddress, Doc: "An address of each family."},
		dhcpInstance,
	},
}

func checkDHCPHostRecord(d Draft) {
	checkDnsmasqLine(d, "name ip")
	for i, name := range d.Values("name") {
		if strings.Trim(name, "0123456789.") == "" {
			d.InvalidFormat(item("name", i), "would be taken by dnsmasq for a time to live or an address")
		}
	}
	if ips := d.Values("ip"); len(ips) > 2 || len(ips) == 2 && family(ips[0]) == family(ips[1]) {
		d.Conflict("ip", "has two addresses of one family, and dnsmasq keeps only the last; add another record")
	}
}

var dhcpDNSRRs = &Resource{
	Path:    "dhcp/dnsrrs",
	Package: "dhcp",
	Type:    "dnsrr",
	Prefix:  "r",
	Later:   true,
	Reloads: "dnsmasq?",
	Rules:   func(d Draft) { checkDnsmasqLine(d, "rrname hexdata") },
	Doc:     "DNS records of any type.",
	Fields: []Field{
		{Name: "rrname", Required: true, Format: dnsmasqName, Doc: "Name of the record."},
		{Name: "rrnumber", Kind: Int, Required: true, Range: &Range{1, 65535}, Doc: "Its type, such as 16 for TXT."},
		{Name: "hexdata", Format: dhcpHex, Doc: "Its data, in hexadecimal."},
		dhcpInstance,
	},
}

var dhcpIPSets = &Resource{
	Path:    "dhcp/ipsets",
	Package: "dhcp",
	Type:    "ipset",
	Prefix:  "i",
	Later:   true,
	Reloads: "dnsmasq?",
	Rules:   checkDHCPIPSet,
	Across:  checkDHCPIPSetIsFilled,
	Doc:     "Firewall sets to fill with the addresses of domains. Only dnsmasq-full does it.",
	Fields: []Field{
		{Name: "name", Kind: List, Required: true, ListOnly: true, Format: dhcpNftName, Doc: "Sets to fill."},
		{
			Name: "domain", Kind: List, Required: true, ListOnly: true, Format: dnsmasqDomains,
			Doc: "Domains, each with its subdomains.",
		},
		{Name: "table", Default: "fw4", Format: dhcpNftName, Doc: "nftables table of the sets."},
		{Name: "table_family", Default: "inet", Enum: "inet ip ip6 bridge netdev arp", Doc: "Family of that table."},
		{Name: "family", Enum: "4 6", Doc: "IP version of the sets. Unset goes by each set's name or type."},
		dhcpInstance,
	},
}

var dhcpNftName = &Format{Noun: "a name of letters, digits, _, . and -", Pattern: `[A-Za-z0-9_.-]+`}

// checkDHCPIPSet measures the line exactly, because real lists of domains do reach its end.
func checkDHCPIPSet(d Draft) {
	length := len("nftset=/") + len(strings.Join(d.Values("domain"), "/"))
	for _, set := range d.Values("name") {
		length += len(",4###") + len(d.Value("table_family")) + len(d.Value("table")) + len(set)
	}
	if length > dnsmasqLineMax {
		d.OutOfRange("domain", "makes a line of over %d bytes, and dnsmasq would not start; "+
			"spread the domains over several sections", dnsmasqLineMax)
	}
}

func checkDHCPIPSetIsFilled(d Draft) {
	if dnsmasqIsBasic(d) {
		d.Conflict("name", "needs the package dnsmasq-full, or the sets stay empty")
	}
}
