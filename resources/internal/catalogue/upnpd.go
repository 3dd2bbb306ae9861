package catalogue

import (
	"crypto/rand"
	"fmt"
)

var upnpd = []*Resource{upnpdConfig, upnpdRules}

var upnpdConfig = &Resource{
	Path:    "upnpd/config",
	Package: "upnpd",
	Type:    "upnpd",
	Creates: "config",
	Later:   true,
	Reloads: "miniupnpd",
	Tidy:    giveUpnpdUUID,
	Rules:   checkUpnpd,
	Doc:     "miniupnpd, which lets hosts open ports by UPnP and NAT-PMP. A write restarts it.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Run it."},
		{Name: "enable_upnp", Kind: Bool, Default: on, Doc: "Offer UPnP."},
		{Name: "enable_natpmp", Kind: Bool, Default: on, Doc: "Offer NAT-PMP and PCP."},
		{Name: "secure_mode", Kind: Bool, Default: on, Doc: "A host may forward only to itself."},
		{Name: "igdv1", Kind: Bool, Default: off, Doc: "Announce version 1 of IGD."},
		{Name: "ipv6_disable", Kind: Bool, Default: off, Doc: "Serve only IPv4."},
		{Name: "system_uptime", Kind: Bool, Default: on, Doc: "Report the router's uptime, not its own."},
		{Name: "log_output", Kind: Bool, Default: off, Doc: "Log in detail."},
		{
			Name: "internal_iface", Kind: List, Joined: true, Format: sectionID, Refers: interfaceIfEnabled,
			Default: "lan", Doc: "Interfaces to serve.",
		},
		{Name: "external_iface", Format: sectionID, Refers: interfaceIfEnabled, Doc: "IPv4 uplink. Unset finds it."},
		{Name: "external_iface6", Format: sectionID, Refers: interfaceIfEnabled, Doc: "IPv6 uplink, likewise."},
		{Name: "external_zone", Format: word, Refers: upnpdZone, Doc: "Zone whose first device is the uplink."},
		{Name: "external_ip", Format: ipv4Address, Doc: "Public address to report."},
		{Name: "use_stun", Kind: Bool, Default: off, Doc: "Learn the public address by STUN."},
		{Name: "stun_host", Format: hostOrIP, Doc: "STUN server."},
		{Name: "stun_port", Kind: Int, Range: portNumber, Doc: "Its port."},
		{Name: "port", Kind: Int, Range: portOrZero, Default: "5000", Doc: "HTTP port; 0 picks one."},
		{Name: "download", Kind: Int, Doc: "KiB/s to report. Needs `upload`."},
		{Name: "upload", Kind: Int, Doc: "KiB/s to report. Needs `download`."},
		{Name: "notify_interval", Kind: Int, Range: atLeastOne, Doc: "Seconds between announcements."},
		{Name: "presentation_url", Format: word, Doc: "Web page to announce."},
		{Name: "serial_number", Doc: "Serial number to announce."},
		{Name: "model_number", Doc: "Model number to announce."},
		{Name: "upnp_lease_file", Format: filePath, Doc: "File that keeps forwardings over a restart."},
		{Name: "config_file", Format: filePath, Doc: "A miniupnpd.conf to use in place of these and the rules."},
	},
	// The router sets this one by itself, so a configuration that is silent on it must leave it alone.
	LaterFields: []Field{{Name: "uuid", Format: word, Doc: "UUID to announce. One is made if it is unset."}},
}

var upnpdZone = &Reference{Package: "firewall", Type: "zone", By: "name", Noun: "a zone", Names: namesIfEnabled}

// giveUpnpdUUID forestalls the init script, which would commit one during the reload. A write cannot be undone
// once another has changed its file.
func giveUpnpdUUID(d Draft) {
	if d.Value("enabled") != on || d.Has("uuid", "config_file") {
		return
	}
	b := make([]byte, 16)
	rand.Read(b)
	b[6] = b[6]&0x0f | 0x40 // version 4
	b[8] = b[8]&0x3f | 0x80 // the usual variant
	d.Section().Set("uuid", fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
}

func checkUpnpd(d Draft) {
	if d.Value("use_stun") == on {
		d.Require("stun_host", "for use_stun, or miniupnpd has no server to ask")
	}
	if d.Has("download", "upload") {
		const reason = "with the other rate, or OpenWrt ignores that"
		d.Require("download", reason)
		d.Require("upload", reason)
	}
}

var upnpdRules = &Resource{
	Path:    "upnpd/perm_rules",
	Package: "upnpd",
	Type:    "perm_rule",
	Prefix:  "r",
	Ordered: true,
	Later:   true,
	Reloads: "miniupnpd",
	Doc:     "Which forwardings hosts may ask for. The first match decides, and with none they may.",
	Fields: []Field{
		{Name: "action", Enum: "allow deny", Default: "deny", Doc: "What to do."},
		{Name: "ext_ports", Format: portRange, Default: "0-65535", Doc: "Outer ports."},
		{Name: "int_addr", Format: ipv4Network, Default: "0.0.0.0/0", Doc: "Hosts."},
		{Name: "int_ports", Format: portRange, Default: "0-65535", Doc: "Their ports."},
		{Name: "comment", Doc: "Label."},
	},
}
