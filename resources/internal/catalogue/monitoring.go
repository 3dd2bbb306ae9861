package catalogue

import (
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// monitoring holds the domains that are one small section each.
var monitoring = []*Resource{lldpdConfig, nodeExporterConfig, vnstatConfig}

var lldpdConfig = &Resource{
	Path:    "lldpd/config",
	Package: "lldpd",
	Type:    "lldpd",
	Reloads: "lldpd",
	Rules:   lldpdCheck,
	Doc:     "Neighbour discovery.",
	Fields: []Field{
		{Name: "enable_cdp", Kind: Bool, Default: off, Doc: "Speak CDP."},
		{Name: "enable_fdp", Kind: Bool, Default: off, Doc: "Speak FDP."},
		{Name: "enable_sonmp", Kind: Bool, Default: off, Doc: "Speak SONMP."},
		{Name: "enable_edp", Kind: Bool, Default: off, Doc: "Speak EDP."},
		{Name: "lldp_class", Kind: Int, Range: &Range{1, 4}, Doc: "LLDP-MED device class."},
		{Name: "lldp_description", Doc: "Description to announce, without double quotes."},
		{
			Name: "lldp_capabilities", Kind: Bool, Option: "lldp_capability_advertisements", Default: on,
			Quirks: &Quirks{
				Formerly: "lldp_capabilities",
				InForce: func(s *uci.Section, stored string) string {
					return servicesIfSet(s, "lldp_capability_advertisements", stored)
				},
			},
			Doc: "Announce capabilities.",
		},
		{Name: "lldp_mgmt_ip", Format: word, Doc: "Management addresses to announce."},
		{Name: "interface", Kind: List, Format: word, Doc: "Interfaces, devices or patterns. Unset means all."},
	},
	LaterFields: []Field{
		{Name: "enable_lldp", Kind: Bool, Default: on, Doc: "Speak LLDP."},
		{Name: "force_lldp", Kind: Bool, Default: off, Doc: "Send LLDP even if the neighbour does not."},
		{Name: "force_cdp", Kind: Bool, Default: off, Doc: "Send CDP even if the neighbour does not."},
		{Name: "readonly_mode", Kind: Bool, Default: off, Doc: "Only listen."},
		{Name: "lldp_hostname", Format: servicesQuoted, Doc: "Name to announce. Unset means the host name."},
		{Name: "lldp_platform", Format: servicesQuoted, Doc: "Platform to announce in CDP."},
		{Name: "lldp_location", Doc: "LLDP-MED location, such as address country EU."},
		{Name: "lldp_policy", Doc: "LLDP-MED policy, for classes 2 and 3."},
		{Name: "lldp_portidsubtype", Enum: "macaddress ifname", Default: "macaddress", Doc: "What identifies a port."},
		{Name: "lldp_tx_interval", Kind: Int, Doc: "Seconds between announcements."},
		{Name: "lldp_tx_hold", Kind: Int, Doc: "Intervals for which one is valid."},
		{Name: "lldp_mgmt_addr_advertisements", Kind: Bool, Default: on, Doc: "Announce management addresses."},
		{Name: "lldp_no_version", Kind: Bool, Default: off, Doc: "Hide the kernel's version."},
		{Name: "lldpmed_no_inventory", Kind: Bool, Default: off, Doc: "Announce no inventory."},
		{Name: "cid_interface", Kind: List, Format: word, Doc: "Interfaces that may give the chassis id."},
		{Name: "agentxsocket", Format: word, Doc: "AgentX socket of snmpd."},
	},
}

func lldpdCheck(d Draft) {
	if strings.Contains(d.Value("lldp_description"), `"`) {
		d.InvalidFormat("lldp_description", "must not hold a double quote, which ends it early in lldpd's file")
	}
}

var nodeExporterConfig = &Resource{
	Path:    "prometheus_node_exporter_lua/config",
	Package: nodeExporter,
	Type:    nodeExporter,
	Reloads: nodeExporter,
	Rules:   nodeExporterCheck,
	Doc:     "The Prometheus node exporter.",
	Fields: []Field{
		{
			Name: "listen_interface", Format: word, Default: "loopback",
			Refers: &Reference{Package: "network", Type: "interface", Wildcard: true, Noun: "an interface"},
			Doc:    "Interface to listen on, or *.",
		},
		{Name: "listen_port", Kind: Int, Range: portNumber, Default: "9100", Doc: "TCP port."},
	},
	LaterFields: []Field{
		{Name: "cert", Format: plainPath, Doc: "Certificate file. While it is missing, HTTP is served."},
		{Name: "key", Format: plainPath, Doc: "Private key file."},
		{Name: "http_keepalive", Kind: Int, Default: "70", Doc: "Seconds that an idle connection is kept."},
		{
			Name: "omit_zero_values", Kind: Bool, Dialect: DigitOnly, Default: off,
			Doc: "Leave out metrics that are 0. Since 25.12.",
		},
	},
}

func nodeExporterCheck(d Draft) {
	if d.Has("cert", "key") {
		d.Require("cert", "beside key, or the exporter serves plain HTTP")
		d.Require("key", "beside cert, or the exporter serves plain HTTP")
	}
}

var vnstatConfig = &Resource{
	Path:    "vnstat/config",
	Package: "vnstat",
	Type:    "vnstat",
	Reloads: "vnstat",
	Across:  vnstatCheckDevices,
	Doc:     "Traffic accounting.",
	Fields: []Field{
		{
			Name: "interfaces", Kind: List, Option: "interface", ListOnly: true, Format: deviceName,
			Doc: "Kernel devices to count. Not the ids of interfaces.",
		},
	},
}

func vnstatCheckDevices(d Draft) {
	for i, name := range d.Values("interfaces") {
		servicesCheckDevice(d, item("interfaces", i), name, "nothing is counted")
	}
}

const nodeExporter = "prometheus-node-exporter-lua"
