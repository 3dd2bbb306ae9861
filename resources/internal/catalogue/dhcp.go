package catalogue

// dhcp is /etc/config/dhcp, which dnsmasq's init script and odhcpd both read.
var dhcp = []*Resource{
	dhcpHosts, dhcpDomains, dhcpServers, dnsmasq, odhcpd,
	dhcpCNAMEs, dhcpSRVHosts, dhcpMXHosts, dhcpHostRecords, dhcpDNSRRs, dhcpIPSets,
	dhcpTags, dhcpMatches, dhcpMACs, dhcpVendorClasses, dhcpUserClasses, dhcpCircuitIDs, dhcpRemoteIDs, dhcpSubscrIDs,
	dhcpBoots, dhcpBoots6, dhcpRelays,
}

const (
	reloadDHCP Words = "dnsmasq? odhcpd? unbound?"
	// unbound can serve dnsmasq's records too.
	dhcpReloadDNS Words = "dnsmasq? unbound?"
)

// Fields that several section types have.
var (
	dhcpInstance = Field{
		Name: "instance", Refers: &Reference{Package: "dhcp", Type: "dnsmasq", Noun: "a dnsmasq section"},
		Doc: "The dnsmasq instance that serves it. Unset means all.",
	}
	dhcpSetsTag = Field{Name: "networkid", Required: true, Format: dnsmasqTag, Doc: "Tag to set on these clients."}
	dhcpOptions = Field{Name: "dhcp_option", Kind: List, Format: dhcpOption, Doc: "Options to send them."}
	dhcpForce   = Field{Name: "force", Kind: Bool, Default: off, Doc: "Send `dhcp_option` even if not asked for."}

	dhcpForcedOptions = Field{
		Name: "dhcp_option_force", Kind: List, Format: dhcpOption, Doc: "Options sent even if not asked for.",
	}
)
