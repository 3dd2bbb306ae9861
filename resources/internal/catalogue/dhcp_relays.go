package catalogue

import "strings"

var dhcpRelays = &Resource{
	Path:    "dhcp/relays",
	Package: "dhcp",
	Type:    "relay",
	Prefix:  "r",
	Later:   true,
	Reloads: "dnsmasq?",
	Rules:   checkDHCPRelay,
	Across:  checkDHCPRelayIsBuiltIn,
	Doc:     "DHCP requests to pass on to another server.",
	Fields: []Field{
		{Name: "local_addr", Required: true, Format: ipAddress, Doc: "The router's address on the clients' side."},
		{
			Name: "server_addr", Required: true,
			Format: &Format{Noun: "an address, ADDRESS#PORT or a device", Check: isDHCPRelayTo},
			Doc:    "The server, or a device to broadcast on.",
		},
		{Name: "interface", Refers: interfaceID, Doc: "The only interface to take replies from."},
		dhcpInstance,
	},
}

func isDHCPRelayTo(s string) bool {
	to, ok := dnsmasqCutPort(s)
	return ok && (family(to) != 0 || len(to) <= 15 && isDnsmasqHost(to))
}

func checkDHCPRelay(d Draft) {
	local := d.Value("local_addr")
	server, _, _ := strings.Cut(d.Value("server_addr"), "#")
	switch {
	case local == "" || server == "":
	case family(server) == 0 && d.Has("interface"):
		d.Conflict("server_addr", "must be an address if interface is set, or dnsmasq does not start")
	case family(server) != 0 && family(server) != family(local):
		d.Conflict("server_addr", "must be of the same family as local_addr, or dnsmasq takes it for a device")
	}
}

func checkDHCPRelayIsBuiltIn(d Draft) {
	if family(d.Value("local_addr")) == 6 && dnsmasqIsBasic(d) {
		d.Conflict("local_addr", "is IPv6, which needs the package dnsmasq-full, or dnsmasq does not start")
	}
}
