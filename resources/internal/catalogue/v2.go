package catalogue

import (
	"slices"
	"strings"
)

// V2 returns the resources as API v2 shows them, in the shapes of release 2.3. It is All with the differences
// below, and makes a fresh copy on each call.
func V2() []*Resource {
	all := append(All(), vnstatInterfaces)
	for i, r := range all {
		all[i] = asV2(*r)
	}
	return all
}

func asV2(r Resource) *Resource {
	// Release 2 reloads one service for dhcp, and otherwise none that is conditional.
	first := r.Reloads[0]
	r.Reloads = slices.DeleteFunc(slices.Clone(r.Reloads), func(service string) bool {
		return strings.HasSuffix(service, "?") && service != first
	})
	r.Fields = slices.Concat(r.Fields, droppedAfterV2[r.Path])
	for _, name := range words(newerThanV2[r.Path]) {
		r.field(name).Sticky = true
	}
	reshapeForV2(&r)
	return &r
}

// field returns one that the resource is known to have.
func (r *Resource) field(name string) *Field {
	return &r.Fields[slices.IndexFunc(r.Fields, func(f Field) bool { return f.Name == name })]
}

// newerThanV2 lists the fields that a client of release 2.3 does not know. Its PUT
// must not remove them.
var newerThanV2 = map[string]string{
	"firewall/rules":     "set_mark set_xmark set_dscp match.mark match.dscp",
	"firewall/redirects": "match.src_dip match.mark",
	"network/interfaces": "disabled ip6class ip6weight ip6addrs ip6gw ip6prefix broadcast broadcast_flag sourcefilter",
	"network/routes":     "disabled",
	"network/rules":      "disabled suppress_prefixlength tos ipproto uidrange sport dport",
	"wireless/devices":   "cell_density legacy_rates",
	"wireless/interfaces": "ieee80211r ft_over_ds ft_psk_generate_local mobility_domain nasid reassociation_deadline " +
		"r0_key_lifetime r1_key_holder pmk_r1_push",
	"dhcp/hosts":   "match_tag",
	"dhcp/servers": "dhcpv4 ra_flags ra_slaac",
}

const unread = "Stored, but the daemon does not read it."

var droppedAfterV2 = map[string][]Field{
	"vnstat/config": {
		{Name: "database_dir", Option: "DatabaseDir", Doc: unread},
		{Name: "interface_5min_hours", Kind: Int, Option: "Interface5MinHours", Doc: unread},
		{Name: "month_rotate", Kind: Int, Option: "MonthRotate", Range: between(1, 28), Doc: unread},
	},
	"mwan3/globals": {
		{Name: "local_source", Format: word, Doc: unread},
		{Name: "rtmon_interval", Kind: Int, Range: atLeastOne, Doc: unread},
	},
	"lldpd/config":   unreadFlags(off, "enable_lldpmed"),
	"unbound/server": slices.Concat(unreadFlags(on, "enabled"), unreadFlags(off, "prefetch")),
	"usteer/config":  {{Name: "max_assoc_sta", Kind: Int, Doc: unread}},
	"prometheus_node_exporter_lua/config": unreadFlags(off, `listen_ipv6 cpu meminfo netdev loadavg filesystem
		diskstats uname netstat stat vmstat boottime entropy time hwmon textfile thermal_zone edac`),
}

func unreadFlags(unset, names string) (fields []Field) {
	for name := range strings.FieldsSeq(names) {
		fields = append(fields, Field{Name: name, Kind: Bool, Default: unset, Doc: unread})
	}
	return fields
}

var vnstatInterfaces = &Resource{
	Path:    "vnstat/interfaces",
	Package: "vnstat",
	Type:    "interface",
	Prefix:  "i",
	Reloads: words("vnstat"),
	Doc:     "Sections that vnstat does not read. Use `interfaces` of vnstat/config.",
	Fields: []Field{
		{Name: "interface", Required: true, Refers: interfaceOrDevice, Doc: unread},
		{Name: "enabled", Kind: Bool, Default: on, Doc: unread},
	},
}

// InterfaceName is the form of "name", which API v2 takes for the id of a new interface.
var InterfaceName = pattern("a letter, then up to 14 letters, digits or _", `[A-Za-z][A-Za-z0-9_]{0,14}`)

func reshapeForV2(r *Resource) {
	switch r.Path {
	case "dhcp/hosts":
		r.field("macs").ReportAs = "mac"
		*r.field("tag") = Field{
			Name: "tag", Loose: true, Format: pattern(`words without a comma, " or #`, `[^,"#]+`),
			Doc: "Tags to set.",
		}
		r.Fields = append(r.Fields,
			Field{Name: "mac", Alias: true, Derive: firstOf("macs"), Format: macPattern, Doc: "The first of `macs`."},
			Field{
				Name: "mac_aliases", Kind: List, Alias: true, Derive: restOf("macs"), Format: macPattern,
				Doc: "The rest of `macs`.",
			})
	case "network/interfaces":
		r.field("ipaddrs").ReportAs = "ipaddr"
		r.field("ipaddr").Alias = true
		r.field("ipaddr").Format = ipv4Network
	case "firewall/redirects":
		// Each is a list of one in JSON, and a plain option in the file.
		for _, name := range words("src_ip src_port src_dport src_dip dest_ip dest_port") {
			f := r.field("match." + name)
			f.Kind = List
			f.MaxItems = 1
			f.Compact = true
			f.Unsplit = true
		}
	case "system":
		*r.field("urandom_seed") = Field{
			Name: "urandom_seed", Kind: Bool, Default: off, AnyText: true,
			Doc: "Whether a seed file is named.",
		}
	case "lldpd/config":
		*r.field("lldp_description") = Field{
			Name: "lldp_description", Kind: Bool, Default: on, AnyText: true,
			Doc: "Text in API v3.",
		}
	case "openvpn/instances":
		r.field("key").Format = nil // provider 2.3.0's acceptance run sends one that is no path
	}
}
