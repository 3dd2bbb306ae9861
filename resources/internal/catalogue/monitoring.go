package catalogue

// monitoring holds the domains that are one small section each.
var monitoring = []*Resource{lldpdConfig, nodeExporterConfig, vnstatConfig}

var lldpdConfig = &Resource{
	Path:    "lldpd/config",
	Package: "lldpd",
	Type:    "lldpd",
	Reloads: "lldpd",
	Doc:     "Neighbour discovery.",
	Fields: []Field{
		{Name: "enable_cdp", Kind: Bool, Default: off, Doc: "Speak CDP."},
		{Name: "enable_fdp", Kind: Bool, Default: off, Doc: "Speak FDP."},
		{Name: "enable_sonmp", Kind: Bool, Default: off, Doc: "Speak SONMP."},
		{Name: "enable_edp", Kind: Bool, Default: off, Doc: "Speak EDP."},
		{Name: "lldp_class", Kind: Int, Range: between(1, 4), Doc: "LLDP-MED device class."},
		{Name: "lldp_description", Doc: "System description to announce."},
		{
			Name: "lldp_capabilities", Kind: Bool, Option: "lldp_capability_advertisements",
			Quirks: &Quirks{Formerly: "lldp_capabilities"}, Default: on,
			Doc: "Announce capabilities.",
		},
		{Name: "lldp_mgmt_ip", Format: word, Doc: "Management addresses to announce."},
		{Name: "interface", Kind: List, Format: word, Doc: "Interfaces to speak on."},
	},
}

var nodeExporterConfig = &Resource{
	Path:    "prometheus_node_exporter_lua/config",
	Package: nodeExporter,
	Type:    nodeExporter,
	Reloads: nodeExporter,
	Doc:     "The Prometheus node exporter.",
	Fields: []Field{
		{Name: "listen_interface", Format: word, Doc: "Interface to listen on, or *."},
		{Name: "listen_port", Kind: Int, Range: portNumber, Doc: "TCP port."},
	},
}

var vnstatConfig = &Resource{
	Path:    "vnstat/config",
	Package: "vnstat",
	Type:    "vnstat",
	Reloads: "vnstat",
	Doc:     "Traffic accounting.",
	Fields: []Field{
		{Name: "interfaces", Kind: List, Option: "interface", Format: deviceName, Doc: "Kernel devices to count."},
	},
}

const nodeExporter = "prometheus-node-exporter-lua"
