package catalogue

import (
	"cmp"
	"slices"
	"strings"
)

// V2 returns the resources as API v2 shows them, in the shapes of release 2.3. It is All with the differences
// below, and makes a fresh copy on each call.
func V2() []*Resource {
	var all []*Resource
	for _, r := range All() {
		if !r.Later {
			all = append(all, asV2(*r))
		}
	}
	return append(all, vnstatInterfaces)
}

// asV2 keeps LaterFields, because the rules read them. API v2 neither shows nor takes them.
func asV2(r Resource) *Resource {
	r.Reloads = reloadsInV2(r.Reloads)
	r.Across = nil
	r.Fields = slices.Clone(r.Fields)
	for i := range r.Fields {
		r.Fields[i] = fieldInV2(r.Path, r.Fields[i])
	}
	r.Fields = append(r.Fields, droppedAfterV2[r.Path]...)
	for _, name := range switchesDroppedAfterV2[r.Path].List() {
		r.Fields = append(r.Fields, Field{Name: name, Kind: Bool, Default: off, Doc: unread})
	}
	reshapeForV2(&r)
	if r.V2 != nil {
		r.V2(&r)
	}
	return &r
}

// reloadsInV2 follows release 2, which reloads one service for dhcp, and otherwise none that is conditional.
func reloadsInV2(services Words) Words {
	all := services.List()
	first := all[0]
	all = slices.DeleteFunc(all, func(service string) bool {
		return strings.HasSuffix(service, "?") && service != first
	})
	return Words(strings.Join(all, " "))
}

// fieldInV2 returns a field with Quirks of its own, which may be changed.
func fieldInV2(path string, f Field) Field {
	f.Quirks = new(*cmp.Or(f.Quirks, &Quirks{}))
	f.Quirks.InForce = nil
	f.Quirks.MoreProtos = ""
	f.ListOnly = false
	f.Sticky = f.Sticky || newerThanV2[path].Has(f.Name)
	f.Default = ""
	for _, pair := range defaultsInV2[path].List() {
		if value, ok := strings.CutPrefix(pair, f.Name+"="); ok {
			f.Default = value
		}
	}
	if !relationsInV2[path].Has(f.Name) {
		f.Refers = nil
		f.Unique = false
	}
	return f
}

// field returns one that the resource is known to have.
func (r *Resource) field(name string) *Field {
	return &r.Fields[slices.IndexFunc(r.Fields, func(f Field) bool { return f.Name == name })]
}

// newerThanV2 lists the fields that a client of release 2.3 does not know. Its PUT
// must not remove them.
var newerThanV2 = map[string]Words{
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
		{Name: "month_rotate", Kind: Int, Option: "MonthRotate", Range: &Range{1, 28}, Doc: unread},
	},
	"mwan3/globals": {
		{Name: "local_source", Format: word, Doc: unread},
		{Name: "rtmon_interval", Kind: Int, Range: atLeastOne, Doc: unread},
	},
	"unbound/server": {{Name: "enabled", Kind: Bool, Default: on, Doc: unread}},
	"usteer/config":  {{Name: "max_assoc_sta", Kind: Int, Doc: unread}},
}

// switchesDroppedAfterV2 are more of those, each a Bool that reads as false.
var switchesDroppedAfterV2 = map[string]Words{
	"lldpd/config":   "enable_lldpmed",
	"unbound/server": "prefetch",
	"prometheus_node_exporter_lua/config": `listen_ipv6 cpu meminfo netdev loadavg filesystem
		diskstats uname netstat stat vmstat boottime entropy time hwmon textfile thermal_zone edac`,
}

var vnstatInterfaces = &Resource{
	Path:    "vnstat/interfaces",
	Package: "vnstat",
	Type:    "interface",
	Prefix:  "i",
	Reloads: "vnstat",
	Doc:     "Sections that vnstat does not read. Use `interfaces` of vnstat/config.",
	Fields: []Field{
		{Name: "interface", Required: true, Refers: interfaceOrDevice, Doc: unread},
		{Name: "enabled", Kind: Bool, Default: on, Doc: unread},
	},
}

// InterfaceName is the form of "name", which API v2 takes for the id of a new interface.
var InterfaceName = &Format{Noun: "a letter, then up to 14 letters, digits or _", Pattern: `[A-Za-z][A-Za-z0-9_]{0,14}`}

func reshapeForV2(r *Resource) {
	switch r.Path {
	case "dhcp/hosts":
		r.field("macs").Quirks.ReportAs = "mac"
		*r.field("tag") = Field{
			Name: "tag", Loose: true, Format: &Format{Noun: `words without a comma, " or #`, Pattern: `[^,"#]+`},
			Doc: "Tags to set.",
		}
		r.Fields = append(r.Fields,
			Field{
				Name: "mac", Quirks: &Quirks{Alias: true, Derive: firstMAC}, Format: macPattern,
				Doc: "The first of `macs`.",
			},
			Field{
				Name: "mac_aliases", Kind: List, Quirks: &Quirks{Alias: true, Derive: otherMACs}, Format: macPattern,
				Doc: "The rest of `macs`.",
			})
	case "network/interfaces":
		r.field("ipaddrs").Quirks.ReportAs = "ipaddr"
		r.field("ipaddr").Quirks.Alias = true
		r.field("ipaddr").Format = ipv4Network
	case "firewall/redirects":
		// Each is a list of one in JSON, and a plain option in the file.
		for name := range strings.FieldsSeq("src_ip src_port src_dport src_dip dest_ip dest_port") {
			f := r.field("match." + name)
			f.Kind = List
			f.Quirks.MaxItems = 1
			f.Compact = true
			f.Unsplit = true
		}
	case "system":
		*r.field("urandom_seed") = Field{
			Name: "urandom_seed", Kind: Bool, Default: off, Quirks: &Quirks{AnyText: true},
			Doc: "Whether a seed file is named.",
		}
	case "lldpd/config":
		*r.field("lldp_description") = Field{
			Name: "lldp_description", Kind: Bool, Default: on, Quirks: &Quirks{AnyText: true},
			Doc: "Text in API v3.",
		}
	case "openvpn/instances":
		r.field("key").Format = nil // provider 2.3.0's acceptance run sends one that is no path
	}
}

func firstMAC(read func(string) []string) []string { return firstOf(read("macs")) }

func otherMACs(read func(string) []string) []string {
	if all := read("macs"); len(all) > 1 {
		return all[1:]
	}
	return nil
}
