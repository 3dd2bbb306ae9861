package catalogue

// Both daemons hand rules to the firewall, and so make it reload. Naming it keeps them from loading what a
// deferred window has yet to finish.
var multicast = []*Resource{igmpproxyConfig, igmpproxyPhyints, umdnsConfig}

var igmpproxyConfig = &Resource{
	Path:    "igmpproxy/config",
	Package: "igmpproxy",
	Type:    "igmpproxy",
	Creates: "config",
	Later:   true,
	Reloads: "igmpproxy firewall",
	Doc:     "The proxy for IPv4 multicast, such as IPTV.",
	Fields: []Field{
		{Name: "quickleave", Kind: Bool, Default: off, Doc: "Leave a group upstream as soon as a host does."},
		{Name: "verbose", Kind: Int, Range: &Range{0, 3}, Default: "1", Doc: "How much it logs."},
	},
}

var igmpproxyPhyints = &Resource{
	Path:    "igmpproxy/phyints",
	Package: "igmpproxy",
	Type:    "phyint",
	Prefix:  "p",
	Later:   true,
	Reloads: "igmpproxy firewall",
	Doc:     "An interface of the proxy, which runs while an upstream one is up.",
	Fields: []Field{
		{Name: "network", Required: true, Format: sectionID, Refers: runningInterfaceID, Doc: "Interface."},
		{Name: "direction", Required: true, Enum: "upstream downstream disabled", Doc: "Streams come from upstream."},
		{Name: "zone", Format: word, Refers: zoneName, Doc: "Zone to open for multicast. Unset opens none."},
		{Name: "altnet", Kind: List, Format: ipv4Network, Doc: "Further networks that streams may come from."},
	},
}

var umdnsConfig = &Resource{
	Path:    "umdns/config",
	Package: "umdns",
	Type:    "umdns",
	Creates: "config",
	Later:   true,
	Reloads: "umdns firewall",
	Doc:     "The mDNS responder. A write restarts it.",
	Fields: []Field{
		{
			Name: "network", Kind: List, Format: sectionID, Refers: runningInterfaceID,
			Doc: "Interfaces to answer on. UDP port 5353 is opened in zones of the same names.",
		},
		{Name: "jail", Kind: Bool, Dialect: DigitOnly, Default: off, Doc: "Run it in a jail."},
	},
}
