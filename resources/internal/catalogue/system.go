package catalogue

var system = []*Resource{systemSettings, timeservers}

var systemSettings = &Resource{
	Path:    "system",
	Package: "system",
	Type:    "system",
	Reloads: "system log dnsmasq? odhcpd? unbound?",
	Doc:     "The router's name, time zone and log.",
	Fields: []Field{
		{Name: "hostname", Format: hostName, Doc: "Host name."},
		{Name: "description", Doc: "One line about the router."},
		{Name: "notes", Multiline: true, Doc: "Free text."},
		{Name: "timezone", Format: word, Doc: "POSIX time zone, such as CET-1CEST,M3.5.0,M10.5.0/3."},
		{Name: "zonename", Doc: "Name of the time zone, such as Europe/Berlin."},
		{Name: "log_size", Kind: Int, Doc: "Size of the log in KiB."},
		{Name: "log_ip", Format: hostOrIP, Doc: "Remote log server."},
		{Name: "log_proto", Enum: "udp tcp", Doc: "Protocol for the remote log."},
		{Name: "log_remote", Kind: Bool, Default: off, Doc: "Send the log to `log_ip`."},
		{
			Name: "urandom_seed", Format: pattern("an absolute path, or 0", `/\S*|0`),
			Doc: "File in which a seed is saved at each boot.",
		},
	},
}

var timeservers = &Resource{
	Path:    "system/timeservers",
	Package: "system",
	Type:    "timeserver",
	Prefix:  "t",
	Reloads: "sysntpd dnsmasq?",
	Rules:   checkTimeserver,
	Doc:     "NTP settings. OpenWrt reads the section named ntp.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Set the clock by NTP."},
		{Name: "enable_server", Kind: Bool, Default: off, Doc: "Serve NTP."},
		{Name: "interface", Format: sectionID, Doc: "Interface to serve on."},
		{Name: "server", Kind: List, Format: hostOrIP, Doc: "Servers. Required when `use_dhcp` is false."},
		{Name: "use_dhcp", Kind: Bool, Default: on, Doc: "Also use the servers that DHCP names."},
	},
}

func checkTimeserver(d Draft) {
	if d.Value("use_dhcp") == off {
		d.Require("server", "when use_dhcp is false")
	}
}
