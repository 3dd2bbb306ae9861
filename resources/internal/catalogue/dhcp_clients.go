package catalogue

import "strings"

// This file has the sections that sort clients into tags, and those that say what to send them.

var dhcpTags = &Resource{
	Path:    "dhcp/tags",
	Package: "dhcp",
	Type:    "tag",
	Prefix:  "t",
	Later:   true,
	Reloads: "dnsmasq?",
	Rules:   checkDHCPTag,
	Across:  checkDHCP6Options,
	Doc:     "Options for the clients that have a tag. The id is the tag.",
	Fields: []Field{
		dhcpOptions,
		dhcpForce,
		dhcpInstance,
	},
}

func checkDHCPTag(d Draft) {
	for i, option := range d.Values("dhcp_option") {
		if strings.ContainsAny(option, " \t") {
			d.InvalidFormat(item("dhcp_option", i), "must have no spaces, or the init script cuts it into several; "+
				"put it in dhcp/dnsmasq, after tag:NAME and a comma")
		}
	}
}

var dhcpMatches = &Resource{
	Path:    "dhcp/matches",
	Package: "dhcp",
	Type:    "match",
	Prefix:  "m",
	Later:   true,
	Reloads: "dnsmasq?",
	Across:  checkDHCP6Options,
	Doc:     "Tags clients by an option that they send.",
	Fields: []Field{
		dhcpSetsTag,
		{Name: "match", Required: true, Format: dhcpMatch, Doc: "The option, and perhaps a value that it holds."},
		dhcpOptions,
		dhcpForce,
		dhcpInstance,
	},
}

var dhcpMACs = &Resource{
	Path:    "dhcp/macs",
	Package: "dhcp",
	Type:    "mac",
	Prefix:  "m",
	Later:   true,
	Reloads: "dnsmasq?",
	Across:  checkDHCP6Options,
	Doc:     "Tags clients by MAC address.",
	Fields: []Field{
		dhcpSetsTag,
		{Name: "mac", Required: true, Format: macPattern, Doc: "MAC address, with * for any byte."},
		dhcpOptions,
		dhcpInstance,
	},
}

var dhcpVendorClasses = &Resource{
	Path:    "dhcp/vendorclasses",
	Package: "dhcp",
	Type:    "vendorclass",
	Prefix:  "v",
	Later:   true,
	Reloads: "dnsmasq?",
	Across:  checkDHCP6Options,
	Doc:     "Tags clients by vendor class.",
	Fields: []Field{
		dhcpSetsTag,
		{Name: "vendorclass", Required: true, Format: dhcpVendorClass, Doc: "Text that the class contains."},
		dhcpOptions,
		dhcpForce,
		dhcpInstance,
	},
}

var dhcpUserClasses = &Resource{
	Path:    "dhcp/userclasses",
	Package: "dhcp",
	Type:    "userclass",
	Prefix:  "u",
	Later:   true,
	Reloads: "dnsmasq?",
	Across:  checkDHCP6Options,
	Doc:     "Tags clients by user class.",
	Fields: []Field{
		dhcpSetsTag,
		{Name: "userclass", Required: true, Format: dhcpClass, Doc: "Text that the class contains."},
		dhcpOptions,
		dhcpForce,
		dhcpInstance,
	},
}

var dhcpCircuitIDs = &Resource{
	Path:    "dhcp/circuitids",
	Package: "dhcp",
	Type:    "circuitid",
	Prefix:  "c",
	Later:   true,
	Reloads: "dnsmasq?",
	Across:  checkDHCP6Options,
	Doc:     "Tags clients by a relay's circuit id.",
	Fields: []Field{
		dhcpSetsTag,
		{Name: "circuitid", Required: true, Format: dhcpClass, Doc: "The id, as text or hex with colons."},
		dhcpOptions,
		dhcpForce,
		dhcpInstance,
	},
}

var dhcpRemoteIDs = &Resource{
	Path:    "dhcp/remoteids",
	Package: "dhcp",
	Type:    "remoteid",
	Prefix:  "r",
	Later:   true,
	Reloads: "dnsmasq?",
	Across:  checkDHCP6Options,
	Doc:     "Tags clients by a relay's remote id.",
	Fields: []Field{
		dhcpSetsTag,
		{Name: "remoteid", Required: true, Format: dhcpClass, Doc: "The id, as text or hex with colons."},
		dhcpOptions,
		dhcpForce,
		dhcpInstance,
	},
}

var dhcpSubscrIDs = &Resource{
	Path:    "dhcp/subscrids",
	Package: "dhcp",
	Type:    "subscrid",
	Prefix:  "s",
	Later:   true,
	Reloads: "dnsmasq?",
	Across:  checkDHCP6Options,
	Doc:     "Tags clients by a relay's subscriber id.",
	Fields: []Field{
		dhcpSetsTag,
		{Name: "subscriberid", Required: true, Format: dhcpClass, Doc: "The id, as text or hex with colons."},
		dhcpOptions,
		dhcpForce,
		dhcpInstance,
	},
}

var dhcpBoots = &Resource{
	Path:    "dhcp/boots",
	Package: "dhcp",
	Type:    "boot",
	Prefix:  "b",
	Later:   true,
	Reloads: "dnsmasq?",
	Ordered: true,
	Rules:   checkDHCPBoot,
	Across:  checkDHCP6Options,
	Doc:     "Files to boot from over IPv4. The last that matches is sent.",
	Fields: []Field{
		{Name: "filename", Required: true, Format: dhcpClass, Range: &Range{1, 127}, Doc: "Boot file."},
		{Name: "servername", Format: dnsmasqName, Range: &Range{1, 63}, Doc: "Name of its server."},
		{
			Name: "serveraddress", Format: &Format{Noun: "an IPv4 address or host name", Check: isDHCPBootServer},
			Doc: "That server.",
		},
		{
			Name:   "networkid",
			Format: &Format{Noun: "a tag, with ! before it to negate", Pattern: `!?` + dnsmasqTagPattern},
			Doc:    "Tag that clients need. Unset means all.",
		},
		dhcpOptions,
		dhcpForce,
		dhcpInstance,
	},
}

func isDHCPBootServer(s string) bool { return family(s) == 4 || isDnsmasqHost(s) }

func checkDHCPBoot(d Draft) {
	if d.Has("serveraddress") {
		d.Require("servername", "with serveraddress, or the init script skips the section")
	}
}

var dhcpBoots6 = &Resource{
	Path:    "dhcp/boots6",
	Package: "dhcp",
	Type:    "boot6",
	Prefix:  "b",
	Later:   true,
	Reloads: "odhcpd?",
	Doc:     "Files to boot from over IPv6, which odhcpd announces.",
	Fields: []Field{
		{Name: "url", Required: true, Format: dhcpURI, Doc: "Boot file."},
		{Name: "arch", Kind: Int, Range: &Range{0, 65535}, Doc: "Client architecture. Unset means any other."},
	},
}
