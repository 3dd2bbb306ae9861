package catalogue

import (
	"cmp"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var dhcpServers = &Resource{
	Path:    "dhcp/servers",
	Package: "dhcp",
	Type:    "dhcp",
	Prefix:  "d",
	Dialect: Blobmsg,
	Reloads: reloadDHCP,
	Rules:   checkDHCPServer,
	Across:  checkDHCPServerAcross,
	Doc:     "DHCP and router advertisements on one interface.",
	Fields: []Field{
		{Name: "interface", Required: true, Refers: interfaceID, Doc: "Interface to serve."},
		{Name: "start", Kind: Int, Doc: "Offset of the first address in the subnet. dnsmasq takes unset for 100."},
		{Name: "limit", Kind: Int, Doc: "Number of addresses, at least 1. dnsmasq takes unset for 150."},
		{Name: "leasetime", Default: "12h", Format: leaseTime, Doc: "Length of a lease."},
		{
			Name: "ignore", Kind: Bool, Default: off, Dialect: Shell,
			Doc: "dnsmasq serves no DHCP here. odhcpd still may.",
		},
		{Name: "force", Kind: Bool, Default: off, Dialect: Shell, Doc: "Serve even if another server answers."},
		{Name: "dynamicdhcp", Kind: Bool, Default: on, Dialect: Shell, Doc: "Serve hosts that have no static lease."},
		{Name: "ra", Default: "disabled", Enum: dhcpModes, Doc: "Router advertisements."},
		{Name: "dhcpv6", Enum: dhcpModes, Doc: "DHCPv6. odhcpd takes unset for disabled."},
		{Name: "dhcpv4", Enum: dhcpModes, Doc: "DHCPv4. Unset is server for dnsmasq, and disabled for odhcpd."},
		{
			Name: "ra_default", Kind: Int, Default: "0", Range: &Range{0, 2},
			Doc: "When to announce a default route: 0 if there is one, 1 with a public prefix, 2 always.",
		},
		{
			Name: "ra_flags", Kind: List, Enum: "managed-config other-config home-agent none",
			Doc: "Flags to advertise. Unset means other-config, but see `ra_management`.",
		},
		{
			Name: "ra_slaac", Kind: Bool, Quirks: &Quirks{InForce: dhcpSLAACInForce},
			Doc: "Allow stateless addresses. Unset means true, but see `ra_management`.",
		},
		{Name: "domain", Doc: "Search domains, with spaces between them."},
		{
			Name: "dhcp_option", Kind: List,
			Doc: "Extra options, each a number or option:NAME, then values: 6,192.0.2.53.",
		},
	},
	LaterFields: []Field{
		// dnsmasq reads these.
		dhcpInstance,
		dhcpForcedOptions,
		{Name: "networkid", Format: dnsmasqTag, Doc: "Tag to set on clients. Unset means the interface's name."},
		{Name: "tag", Kind: List, ListOnly: true, Format: dnsmasqWord, Doc: "Tags that a client needs for this pool."},
		{
			Name: "netmask", Format: &Format{Noun: "a netmask or its length", Check: isDHCPMask},
			Doc: "Replaces the interface's netmask.",
		},
		// These two read null when unset. Sent back, a value would override a change to dynamicdhcp.
		{Name: "dynamicdhcpv4", Kind: Bool, Dialect: Shell, Doc: "Overrides `dynamicdhcp` for dnsmasq's IPv4."},
		{Name: "dynamicdhcpv6", Kind: Bool, Dialect: Shell, Doc: "Overrides `dynamicdhcp` for dnsmasq's IPv6."},
		{Name: "interface_name", Kind: List, ListOnly: true, Format: dnsmasqName, Doc: "DNS names for the interface."},
		{Name: "options", Root: true, Format: dnsmasqText, Doc: "Raw text after dnsmasq's dhcp-range."},

		// odhcpd reads these.
		{Name: "ndp", Default: "disabled", Enum: dhcpModes, Doc: "Neighbour discovery proxy."},
		{Name: "master", Kind: Bool, Default: off, Doc: "Be the upstream side of relays."},
		{Name: "upstream", Kind: List, Format: sectionID, Doc: "Interfaces that may add settings through netifd."},
		{Name: "ifname", Format: deviceName, Doc: "Device, for an odhcpd without ubus."},
		{Name: "router", Kind: List, Format: ipv4Address, Doc: "Gateways in odhcpd's DHCPv4."},
		{
			Name: "dns", Kind: List, Format: &Format{Noun: "a server's IP address", Check: isDHCPServerIP},
			Doc: "DNS servers to announce.",
		},
		{Name: "dns_service", Kind: Bool, Default: on, Doc: "Announce the router if `dns` is unset."},
		{Name: "dnr", Kind: List, Format: dhcpResolver, Doc: "Encrypted DNS resolvers to announce."},
		{
			Name: "ntp", Kind: List, Format: &Format{Noun: "a server's name or IP address", Check: isDHCPTimeServer},
			Doc: "Time servers that odhcpd announces.",
		},
		{Name: "captive_portal_uri", Format: dhcpURI, Doc: "Captive portal to announce. Since 25.12."},
		{
			Name: "ipv6_only_preferred", Kind: Int, Default: "0",
			Doc: "Seconds that clients may forgo IPv4. Since 25.12.",
		},
		{Name: "dhcpv4_forcereconf", Kind: Bool, Default: off, Doc: "Force renewal even without a client's consent."},
		{Name: "filter_class", Doc: "DHCPv4 user class to ignore. Until 24.10."},
		{Name: "dhcpv6_na", Kind: Bool, Default: on, Doc: "Lease IPv6 addresses."},
		{Name: "dhcpv6_assignall", Kind: Bool, Default: on, Doc: "Lease an address in every prefix."},
		{
			Name: "dhcpv6_hostidlength", Kind: Int, Default: "12", Range: &Range{12, 64},
			Doc: "Bits in a dynamic suffix.",
		},
		{Name: "dhcpv6_pd", Kind: Bool, Default: on, Doc: "Delegate prefixes."},
		{Name: "dhcpv6_pd_preferred", Kind: Bool, Default: off, Doc: "Ask clients to take a prefix. Since 25.12."},
		{
			Name: "dhcpv6_pd_min_len", Kind: Int, Range: &Range{0, 64},
			Doc: "Shortest prefix to delegate. Unset is 62 since 25.12; before, any, and 62 was the most.",
		},
		{Name: "dhcpv6_raw", Format: dhcpHex, Doc: "Further DHCPv6 options, in hexadecimal."},
		{Name: "pd_manager", Format: word, Doc: "Socket of a prefix manager. Until 24.10."},
		{Name: "pd_cer", Format: ipv6Address, Doc: "Customer edge router to announce. Until 24.10."},
		{
			Name: "ra_management", Kind: Int, Range: &Range{0, 3},
			Doc: "0 SLAAC, 1 with DHCPv6, 2 DHCPv6 only. Until 24.10, without `ra_flags` and `ra_slaac`.",
		},
		{Name: "ra_preference", Default: "medium", Enum: "low medium high default", Doc: "Priority as a router."},
		{Name: "ra_offlink", Kind: Bool, Default: off, Doc: "Announce prefixes as not on the link."},
		{Name: "ra_advrouter", Kind: Bool, Default: off, Doc: "Announce the router's address with prefixes."},
		{Name: "ra_dns", Kind: Bool, Default: on, Doc: "Put DNS servers in advertisements."},
		{Name: "ra_mininterval", Kind: Int, Range: &Range{3, 49151}, Doc: "Fewest seconds between advertisements."},
		{
			Name: "ra_maxinterval", Kind: Int, Default: "600", Range: &Range{4, 65535},
			Doc: "Most seconds between advertisements; up to 1800 until 24.10.",
		},
		{
			Name: "ra_lifetime", Kind: Int, Range: &Range{0, 65535},
			Doc: "Seconds that the default route lasts; up to 9000 until 24.10.",
		},
		{Name: "ra_reachabletime", Kind: Int, Default: "0", Range: &Range{0, 3600000}, Doc: "Reachable time in ms."},
		{Name: "ra_retranstime", Kind: Int, Default: "0", Range: &Range{0, 60000}, Doc: "Retransmission time in ms."},
		{Name: "ra_hoplimit", Kind: Int, Range: &Range{0, 255}, Doc: "Hop limit to announce."},
		{Name: "ra_mtu", Kind: Int, Range: &Range{1280, 65535}, Doc: "MTU to announce. Unset means the device's."},
		{
			Name:   "ra_pref64",
			Format: &Format{Noun: "an IPv6 prefix of length 32, 40, 48, 56, 64 or 96", Check: isDHCPNAT64Prefix},
			Doc:    "NAT64 prefix to announce.",
		},
		{
			Name: "prefix_filter", Format: &Format{Noun: "an IPv6 prefix", Check: isDHCPPrefix},
			Doc: "Announce only prefixes within it.",
		},
		{
			Name: "max_preferred_lifetime", Default: "2700", Format: leaseTime,
			Doc: "Longest that a prefix is preferred.",
		},
		{Name: "max_valid_lifetime", Default: "5400", Format: leaseTime, Doc: "Longest that a prefix is valid."},
		{Name: "ndproxy_routing", Kind: Bool, Default: on, Doc: "Add routes to proxied neighbours."},
		{Name: "ndproxy_slave", Kind: Bool, Default: off, Doc: "Treat the link as external when proxying."},
		{Name: "ndp_from_link_local", Kind: Bool, Default: on, Doc: "Proxy from the link-local address."},
	},
}

const dhcpModes Words = "disabled server relay hybrid"

var dhcpResolver = &Format{
	Noun: "a priority, a name, then addresses and parameters: 1 dns.example 192.0.2.53 alpn=dot",
	Pattern: `[1-9][0-9]{0,4} +[A-Za-z0-9_.-]+( +[0-9A-Fa-f.:,]+` +
		`( +((mandatory|alpn|dohpath)=\S+|(port|_lifetime)=[0-9]+|no-default-alpn|ohttp))*)?`,
}

// dhcpSLAACInForce cannot tell where ra_management decides, which it does in only one of the releases.
func dhcpSLAACInForce(s *uci.Section, stored string) string {
	if s.Get("ra_management") != "" && s.Get("ra_flags") == "" {
		return stored
	}
	return cmp.Or(stored, on)
}

func checkDHCPServer(d Draft) {
	checkDnsmasqValues(d, "dhcp_option", dhcpOption)
	checkDnsmasqLine(d, "tag networkid leasetime options")
	for domain := range strings.FieldsSeq(d.Value("domain")) {
		if !dnsmasqName.Valid(domain) {
			d.InvalidFormat("domain", "must be DNS names with spaces between them, or clients do not get it")
			break
		}
	}
	if d.Value("limit") == "0" && dhcpServesIPv4(d) {
		d.OutOfRange("limit", "must be at least 1, or dnsmasq serves nobody here; "+
			"for static leases only, set dynamicdhcp to false")
	}

	longest := dhcpNumber(d, "ra_maxinterval")
	if longest == 0 {
		return
	}
	if most := longest * 3 / 4; dhcpNumber(d, "ra_mininterval") > most {
		d.OutOfRange("ra_mininterval", "must be at most %d, which is 3/4 of ra_maxinterval, or odhcpd lowers it", most)
	}
	if lifetime := dhcpNumber(d, "ra_lifetime"); lifetime > 0 && lifetime < longest {
		d.OutOfRange("ra_lifetime", "must be 0 or at least ra_maxinterval, or odhcpd raises it")
	}
}

func checkDHCPServerAcross(d Draft) {
	checkDHCP6Options(d)
	checkDHCPPoolFits(d)
}

func checkDHCPPoolFits(d Draft) {
	start := dhcpNumber(d, "start")
	if start == 0 || !dhcpServesIPv4(d) || d.Refused("netmask") {
		return
	}
	iface := d.Package("network").Section(d.Value("interface"))
	if iface == nil {
		return
	}
	subnets := dhcpSubnets(iface)
	if len(subnets) == 0 {
		return
	}
	length := subnets[0].Bits()
	if override := dhcpMaskLength(d.Value("netmask")); override >= 0 {
		length = override
	}
	if size := int64(1) << (32 - length); start >= size {
		d.OutOfRange("start", "must be under %d in a /%d, or dnsmasq starts the pool at %d", size, length, start%size)
	}
}

func dhcpServesIPv4(d Draft) bool { return d.Value("ignore") == off && d.Value("dhcpv4") != "disabled" }

// dhcpNumber is 0 for a field that is unset.
func dhcpNumber(d Draft, field string) int64 {
	n, _ := strconv.ParseInt(d.Value(field), 10, 64) // an Int reads as a number or as nothing
	return n
}

// dhcpSubnets returns those that a static interface spells out.
func dhcpSubnets(iface *uci.Section) []netip.Prefix {
	if iface.Get("proto") != "static" {
		return nil
	}
	var subnets []netip.Prefix
	for text := range strings.FieldsSeq(iface.Get("ipaddr")) {
		addr, mask, _ := strings.Cut(text, "/")
		length := dhcpMaskLength(cmp.Or(mask, iface.Get("netmask")))
		if family(addr) == 4 && length >= 0 {
			subnets = append(subnets, netip.PrefixFrom(netip.MustParseAddr(addr), length))
		}
	}
	return subnets
}

// dhcpMaskLength takes a netmask or a length, and returns -1 for anything else.
func dhcpMaskLength(mask string) int {
	if length, err := strconv.ParseUint(mask, 10, 8); err == nil && length <= 32 {
		return int(length)
	}
	if !isNetmask(mask) {
		return -1
	}
	length := 0
	for _, b := range netip.MustParseAddr(mask).As4() {
		length += bits.OnesCount8(b)
	}
	return length
}

func isDHCPMask(s string) bool { return dhcpMaskLength(s) >= 0 }

func isDHCPServerIP(s string) bool { return family(s) != 0 && !netip.MustParseAddr(s).IsUnspecified() }

// isDHCPTimeServer keeps out 0.0.0.0 and ::, for which odhcpd gives up the whole interface.
func isDHCPTimeServer(s string) bool { return isDHCPServerIP(s) || family(s) == 0 && hostName.Valid(s) }

func isDHCPPrefix(s string) bool { return networkFamily(s) == 6 && strings.Contains(s, "/") }

func isDHCPNAT64Prefix(s string) bool {
	_, length, _ := strings.Cut(s, "/")
	return isDHCPPrefix(s) && Words("32 40 48 56 64 96").Has(length)
}
