package catalogue

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var dhcpHosts = &Resource{
	Path:    "dhcp/hosts",
	Package: "dhcp",
	Type:    "host",
	Prefix:  "h",
	Reloads: reloadDHCP,
	Rules:   checkDHCPHost,
	Across:  checkDHCPHostAcross,
	V2:      dhcpHostsInV2,
	Doc:     "Static leases. Each needs `macs`, `duid` or `name` to know its client by.",
	Fields: []Field{
		{Name: "name", Format: dnsmasqWord, Doc: "Host name: letters and digits, with - or _ between them."},
		{
			Name: "macs", Kind: List, Option: "mac", Compact: true, Format: macPattern,
			Doc: "MAC addresses. Hosts may share one only across subnets, instances or `match_tag`.",
		},
		{
			Name: "duid", Format: &Format{Noun: "a DUID in hexadecimal", Pattern: dhcpDUID + `( ` + dhcpDUID + `)*`},
			Doc: "DHCPv6 client id, without colons for odhcpd. Since 25.12 with %IAID, or several with spaces between.",
		},
		{
			Name:   "hostid",
			Format: &Format{Noun: "hexadecimal digits, or ignore", Pattern: `(0x)?[0-9A-Fa-f:]{1,39}|ignore`},
			Doc:    "Suffix of the IPv6 address, in up to 16 hex digits. Since 25.12, ignore denies DHCPv6.",
		},
		{
			Name: "ip", Format: &Format{Noun: "an IPv4 address, or ignore", Check: isDHCPHostIP},
			Doc: "IPv4 address that no other host has, or ignore to deny it one.",
		},
		{Name: "leasetime", Format: leaseTime, Doc: "Length of the lease."},
		{Name: "tag", Kind: List, Format: dnsmasqWord, Doc: "Tags to set. They need `ip`, `name` or `hostid`."},
		{Name: "match_tag", Kind: List, ListOnly: true, Format: dnsmasqWord, Doc: "Tags that the request must have."},
		{Name: "dns", Kind: Bool, Default: off, Doc: "Add a DNS record for the name."},
		{Name: "broadcast", Kind: Bool, Default: off, Doc: "Broadcast the replies."},
		dhcpInstance,
	},
	LaterFields: []Field{
		{Name: "enable", Kind: Bool, Default: on, Doc: "Whether dnsmasq uses it. odhcpd always does."},
		{Name: "networkid", Format: dnsmasqTag, Doc: "Tag to set, which `dhcp_option` goes to."},
		dhcpOptions,
		dhcpForce,
	},
}

const (
	dhcpDUID  = hexByte + `(:?` + hexByte + `)+(%[0-9A-Fa-f]{1,8})?`
	dhcpLabel = `[A-Za-z0-9]([A-Za-z0-9_-]{0,61}[A-Za-z0-9])?`
)

var (
	dhcpHostName = &Format{Noun: "", Pattern: dhcpLabel + `(\.` + dhcpLabel + `)*\.?`}
	// dnsmasq tells the parts of a host's line by their looks.
	dhcpNotAName = &Format{Noun: "", Pattern: `[0-9]+[smhdwSMHDW]?|infinite|ignore|[0-9]+(\.[0-9]+){3}`}
	dhcpHostID   = &Format{Noun: "", Pattern: `(0x)?0*[0-9A-Fa-f]{1,16}|ignore`}
)

func isDHCPHostIP(s string) bool { return s == "ignore" || family(s) == 4 }

func checkDHCPHost(d Draft) {
	if !d.Has("duid", "name") {
		d.Require("macs", "unless duid or name is given")
	}
	switch name := d.Value("name"); {
	case name == "":
	case !dhcpHostName.Valid(name):
		d.InvalidFormat("name", "must be up to 63 letters and digits, with - or _ only between them, "+
			"or dnsmasq does not start or odhcpd drops the host")
	case dhcpNotAName.Valid(name):
		d.InvalidFormat("name", "would be taken by dnsmasq for the host's lease time or address; choose another")
	}
	if id := d.Value("hostid"); id != "" && !dhcpHostID.Valid(id) {
		d.InvalidFormat("hostid", "must be up to 16 hex digits, such as 9 for ::9, or odhcpd reads another number")
	}
	if d.Has("tag", "networkid") && !d.Has("ip", "name", "hostid") {
		d.Require("name", "to set a tag, unless ip or hostid is given, or dnsmasq skips the host")
	}
	if d.Has("dhcp_option") {
		d.Require("networkid", "for dhcp_option, or dnsmasq does not send it")
	}
	checkDnsmasqLine(d, "name macs duid hostid ip leasetime tag match_tag networkid")
}

func checkDHCPHostAcross(d Draft) {
	checkDHCP6Options(d)
	// Where dnsmasq serves DHCPv6 instead, it needs the colons.
	if strings.Contains(d.Value("duid"), ":") && !d.Lacks("/etc/init.d/odhcpd") {
		d.InvalidFormat("duid", "must have no colons, or odhcpd drops the host since 25.12")
	}
	if !dnsmasqServesHost(d.Section()) {
		return
	}
	ip, macs := d.Value("ip"), d.Values("macs")
	seekIP := ip != "" && ip != "ignore"

	// There may be thousands of others, so only one with the same address or MAC gets a closer look.
	for _, other := range d.Others() {
		if seekIP && other.Get("ip") == ip && dnsmasqServesBoth(d.Section(), other) {
			d.Conflict("ip", "is already used by %s", other.Name)
			seekIP = false
		}
		if i := dhcpSharedMAC(macs, other); i >= 0 && dhcpHostsCompete(d, other) {
			d.Conflict(item("macs", i), "is already used by %s, and the client would get only one of the two; "+
				"change that host, or give this one an ip in another subnet or a match_tag", other.Name)
			macs = nil
		}
	}
}

// dhcpSharedMAC returns the index of one of macs that a host has too, or -1.
func dhcpSharedMAC(macs []string, host *uci.Section) int {
	for _, stored := range host.Values("mac") {
		for stored != "" {
			var theirs string
			theirs, stored, _ = strings.Cut(stored, " ")
			if i := slices.IndexFunc(macs, func(mac string) bool { return strings.EqualFold(mac, theirs) }); i >= 0 {
				return i
			}
		}
	}
	return -1
}

func dnsmasqServesHost(s *uci.Section) bool {
	disabled := Words("0 off false no disabled").Has(s.Get("enable"))
	return !disabled && s.Get("ip")+s.Get("name")+s.Get("hostid") != ""
}

func dnsmasqServesBoth(own, other *uci.Section) bool {
	return dnsmasqServesHost(other) && dnsmasqSharesInstance(own, other)
}

// dhcpHostsCompete reports whether one request can match both the draft and another host with its MAC.
func dhcpHostsCompete(d Draft, other *uci.Section) bool {
	own := d.Section()
	if !dnsmasqServesBoth(own, other) || !slices.Equal(dhcpMatchTags(own), dhcpMatchTags(other)) {
		return false
	}
	if d.Refused("ip") || d.Refused("match_tag") || d.Refused("instance") {
		return false
	}
	ours, ourErr := netip.ParseAddr(own.Get("ip"))
	theirs, theirErr := netip.ParseAddr(other.Get("ip"))
	if ourErr != nil || theirErr != nil {
		return true // a host without an address matches on every subnet
	}
	return dhcpSubnetOf(d.Package("network"), ours).Contains(theirs)
}

func dhcpMatchTags(host *uci.Section) []string {
	if tags, _ := host.Option("match_tag"); tags.List {
		return slices.Sorted(slices.Values(tags.Values))
	}
	return nil
}

// dhcpSubnetOf guesses a /24 for an address that no interface has, as one behind a relay.
func dhcpSubnetOf(network *uci.Package, addr netip.Addr) netip.Prefix {
	for _, iface := range network.OfType("interface") {
		for _, subnet := range dhcpSubnets(iface) {
			if subnet.Contains(addr) {
				return subnet
			}
		}
	}
	return netip.PrefixFrom(addr, 24)
}
