package catalogue

var system = []*Resource{systemSettings, timeservers, systemLEDs, systemGPIOSwitches}

var systemSettings = &Resource{
	Path:    "system",
	Package: "system",
	Type:    "system",
	Reloads: "system log dnsmasq? odhcpd? unbound?",
	Tidy:    refuseIdleLogSize,
	V2:      systemInV2,
	Doc:     "The router's name, time zone and log.",
	Fields: []Field{
		{Name: "hostname", Format: hostName, Doc: "Host name."},
		{Name: "description", Doc: "One line about the router."},
		{Name: "notes", Multiline: true, Doc: "Free text."},
		{Name: "timezone", Format: word, Doc: "POSIX time zone, such as CET-1CEST,M3.5.0,M10.5.0/3."},
		{Name: "zonename", Doc: "Name of the time zone, such as Europe/Berlin."},
		{Name: "log_size", Kind: Int, Doc: "KiB of `log_file`, and of the log in RAM unless `log_buffer_size` is set."},
		{Name: "log_ip", Format: hostOrIP, Doc: "Remote log server."},
		{Name: "log_proto", Enum: "udp tcp", Default: "udp", Doc: "Protocol for the remote log."},
		{Name: "log_remote", Kind: Bool, Default: on, Doc: "Send the log to `log_ip`, if that is set."},
		{
			Name: "urandom_seed", Format: &Format{Noun: "an absolute path, or 0", Pattern: `/\S*|0`},
			Doc: "File in which a seed is saved at each boot.",
		},
	},
	LaterFields: []Field{
		{Name: "log_buffer_size", Kind: Int, Doc: "KiB of the log in RAM. Unset or 0 is `log_size`, or else 64."},
		{Name: "log_file", Format: filePath, Root: true, Doc: "File to copy the log to."},
		{Name: "log_port", Kind: Int, Range: portNumber, Default: "514", Doc: "Port of the remote log server."},
		{Name: "log_hostname", Format: word, Doc: "Name in the remote log. Unset is the host name."},
		{Name: "log_prefix", Doc: "Text before each line of the remote log."},
		{Name: "log_trailer_null", Kind: Bool, Default: off, Doc: "End lines sent by TCP with NUL."},
		{Name: "conloglevel", Kind: Int, Range: &Range{1, 8}, Doc: "The console shows kernel messages below this."},
		{Name: "buffersize", Kind: Int, Doc: "Bytes that dmesg reads, to no lasting effect."},
		{
			Name: "cronloglevel", Kind: Int,
			Doc: "From cron's next start, it logs less the higher this is. Unset is 7, or 5 until 24.10.",
		},
		{Name: "ttylogin", Kind: Bool, Dialect: DigitOnly, Default: off, Doc: "The console asks for a password."},
		{
			Name: "compat_version", Format: &Format{Noun: "a version such as 1.1", Pattern: `[0-9]+\.[0-9]+`},
			Doc: "Version of the configuration, which sysupgrade compares with an image's.",
		},
		{
			Name: "leds_off", Kind: Bool, Dialect: DigitOnly, Default: off,
			Doc: "Turn all LEDs off, from the next boot or write to one. Since 25.12.",
		},
		{
			Name: "zram_size_mb", Kind: Int, Range: atLeastOne,
			Doc: "MiB of zram swap, from the next boot. Unset is half the RAM.",
		},
		{
			Name: "zram_comp_algo", Format: &Format{Noun: "a name such as lzo or zstd", Pattern: `[a-z0-9][a-z0-9-]*`},
			Default: "lzo",
			Doc:     "Compression of zram swap, from the next boot.",
		},
		{
			Name: "zram_priority", Kind: Int, Range: swapPriority, Default: "100",
			Doc: "Priority of zram swap, from the next boot.",
		},
	},
}

// refuseIdleLogSize is no rule, because it is the change that is at fault: most routers that set log_buffer_size
// keep the stock log_size beside it.
func refuseIdleLogSize(d Draft) {
	size, buffer := d.Value("log_size"), d.Value("log_buffer_size")
	overridden := buffer != "" && buffer != "0" && buffer != size && !d.Has("log_file")
	if overridden && size != "" && d.Changed("log_size") && !d.Sent("log_buffer_size") {
		d.Conflict("log_size", "would be ignored, as logd goes by log_buffer_size; change or remove that")
	}
}

// timeserverID names the one section that sysntpd reads.
const timeserverID = "ntp"

var timeservers = &Resource{
	Path:    "system/timeservers",
	Package: "system",
	Type:    "timeserver",
	Prefix:  "t",
	NewID:   func(_, _ string) string { return timeserverID },
	Reloads: "sysntpd dnsmasq?",
	Rules:   checkTimeserver,
	V2:      timeserversInV2,
	Doc:     "NTP settings. OpenWrt reads only the section named ntp, so a new one has that id.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Set the clock by NTP."},
		{Name: "enable_server", Kind: Bool, Default: off, Doc: "Serve NTP."},
		{Name: "interface", Format: deviceName, Doc: "Interface or device to serve on."},
		{Name: "server", Kind: List, Format: hostOrIP, Doc: "Servers. Required without `use_dhcp` or `enable_server`."},
		{Name: "use_dhcp", Kind: Bool, Default: on, Doc: "Also use the servers that DHCP names."},
	},
	LaterFields: []Field{
		{
			Name: "dhcp_interface", Kind: List, Format: sectionID, Refers: runningInterfaceID,
			Doc: "Interfaces whose DHCP may name servers. Unset is all.",
		},
	},
}

func checkTimeserver(d Draft) {
	// The original's provider tests itself with an empty one, in which there is nothing to ignore.
	if s := d.Section(); s.Name != "" && s.Name != timeserverID && len(s.Options) > 0 {
		d.Conflict("id", "must be ntp, or sysntpd ignores the section; if ntp exists, change that")
	}
	checkTimeSource(d)
}

func checkTimeSource(d Draft) {
	if d.Value("enabled") == on && d.Value("use_dhcp") == off && d.Value("enable_server") == off {
		d.Require("server", "when use_dhcp and enable_server are false, or sysntpd does not start")
	}
}
