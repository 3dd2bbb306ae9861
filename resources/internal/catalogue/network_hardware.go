package catalogue

var networkSwitches = &Resource{
	Path:    "network/switches",
	Package: "network",
	Type:    "switch",
	Prefix:  "s",
	Later:   true,
	Dialect: DigitOnly,
	Reloads: reloadNetwork,
	Doc:     "Switches that swconfig drives, on routers without DSA. Unset options are the driver's choice.",
	Fields: []Field{
		{Name: "name", Format: word, Doc: "Name of the switch, such as switch0. Unset is the id."},
		{Name: "reset", Kind: Bool, Doc: "Reset the switch before setting it up."},
		{Name: "enable_vlan", Kind: Bool, Doc: "Use VLANs."},
		{Name: "enable_vlan4k", Kind: Bool, Doc: "Allow VLAN ids up to 4094."},
		{Name: "enable_learning", Kind: Bool, Doc: "Learn addresses."},
		{Name: "enable_mirror_rx", Kind: Bool, Doc: "Mirror received frames."},
		{Name: "enable_mirror_tx", Kind: Bool, Doc: "Mirror sent frames."},
		{Name: "mirror_source_port", Kind: Int, Doc: "Port to mirror."},
		{Name: "mirror_monitor_port", Kind: Int, Doc: "Port that gets the copies."},
		{Name: "arl_age_time", Kind: Int, Doc: "Seconds to remember an address."},
		{Name: "igmp_snooping", Kind: Bool, Doc: "Multicast snooping."},
	},
}

var networkSwitchVLANs = &Resource{
	Path:    "network/switch_vlans",
	Package: "network",
	Type:    "switch_vlan",
	Prefix:  "s",
	Later:   true,
	Reloads: reloadNetwork,
	Doc:     "VLANs of a switch that swconfig drives.",
	Fields: []Field{
		{Name: "device", Required: true, Format: word, Doc: "Name of the switch, such as switch0."},
		{Name: "vlan", Kind: Int, Required: true, Range: &Range{0, 4095}, Doc: "Index in the switch's VLAN table."},
		{Name: "vid", Kind: Int, Range: &Range{0, 4094}, Doc: "VLAN id. Unset is the index."},
		{Name: "ports", Kind: List, Joined: true, Format: networkSwitchPort, Doc: "Ports by number; t is tagged."},
		{Name: "description", Doc: "Label."},
	},
}

var networkSwitchPorts = &Resource{
	Path:    "network/switch_ports",
	Package: "network",
	Type:    "switch_port",
	Prefix:  "s",
	Later:   true,
	Dialect: DigitOnly,
	Reloads: reloadNetwork,
	Doc:     "Ports of a switch that swconfig drives.",
	Fields: []Field{
		{Name: "device", Required: true, Format: word, Doc: "Name of the switch, such as switch0."},
		{Name: "port", Kind: Int, Required: true, Doc: "Number of the port."},
		{Name: "pvid", Kind: Int, Range: &Range{0, 4094}, Doc: "VLAN of untagged frames."},
		{Name: "enable_eee", Kind: Bool, Doc: "Energy-efficient Ethernet."},
		{Name: "igmp_snooping", Kind: Bool, Doc: "Multicast snooping."},
	},
}

var networkSwitchPort = &Format{Noun: "a port such as 1 or 0t", Pattern: `[0-9]{1,3}t?`}

var networkDSL = &Resource{
	Path:    "network/dsl",
	Package: "network",
	Type:    "dsl",
	Later:   true,
	Reloads: reloadNetwork + " dsl_control?",
	Creates: "dsl",
	Doc:     "The built-in DSL modem.",
	Fields: []Field{
		{
			Name: "annex", Enum: "a at1 alite admt a2 a2p b bdmt b2 b2p j l m m2 m2p",
			Doc: "Annex, and the standards to try.",
		},
		{Name: "tone", Enum: "a av b bv", Doc: "Tone set."},
		{Name: "xfer_mode", Enum: "atm ptm", Doc: "Framing. Unset allows both."},
		{Name: "line_mode", Enum: "adsl vdsl", Doc: "Kind of line. Unset allows both."},
		{
			Name: "ds_snr_offset", Kind: Int, Default: "0", Range: &Range{-100, 100},
			Doc: "Change to the downstream noise margin, in tenths of a dB.",
		},
		{Name: "firmware", Root: true, Format: networkPath, Doc: "Firmware to load into the modem."},
	},
}

var networkATMBridges = &Resource{
	Path:    "network/atm_bridges",
	Package: "network",
	Type:    "atm-bridge",
	Prefix:  "a",
	Later:   true,
	Reloads: reloadNetwork + " br2684ctl?",
	Doc:     "Ethernet devices over ATM circuits of an ADSL line. For the first one, start br2684ctl.",
	Fields: []Field{
		{Name: "vpi", Kind: Int, Default: "8", Range: networkByte, Doc: "Virtual path."},
		{Name: "vci", Kind: Int, Default: "35", Range: &Range{32, 65535}, Doc: "Virtual circuit."},
		{Name: "encaps", Default: "llc", Enum: "llc vc", Doc: "Encapsulation."},
		{Name: "payload", Default: "bridged", Enum: "bridged routed", Doc: "Whether it carries frames or packets."},
		{Name: "atmdev", Kind: Int, Default: "0", Doc: "Number of the ATM device."},
		{Name: "nameprefix", Default: "nas", Format: networkKernelName, Doc: "Start of the device's name."},
		{Name: "unit", Kind: Int, Default: "0", Doc: "Number that ends the device's name."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Ignore the bridge."},
	},
}
