package resources

import (
	"encoding/json"
	"slices"
	"strings"
)

// V2 returns the catalogue as API v2 shows it, in the shapes of release 2.3. It is
// All with the differences below, and makes a fresh copy on each call.
func V2() []*Resource {
	all := append(All(), vnstatInterfaces)
	for i, r := range all {
		old := *r
		old.lenient, old.Fields = true, slices.Clone(r.Fields)
		// Release 2 reloads one service for dhcp, and otherwise none that is conditional.
		old.Reloads = slices.DeleteFunc(slices.Clone(r.Reloads), func(s string) bool { return strings.HasSuffix(s, "?") && s != r.Reloads[0] })
		for name := range strings.FieldsSeq(newerThanV2[r.Path]) {
			old.field(name).Sticky = true
		}
		old.Fields = append(old.Fields, droppedAfterV2[r.Path]...)
		reshapeForV2(&old)
		all[i] = &old
	}
	return all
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
		{Name: "month_rotate", Kind: Int, Option: "MonthRotate", Range: &Range{1, 28}, Doc: unread},
	},
	"mwan3/globals": {
		{Name: "local_source", Format: word, Doc: unread},
		{Name: "rtmon_interval", Kind: Int, Range: atLeastOne, Doc: unread},
	},
	"lldpd/config":   unreadFlags(off, "enable_lldpmed"),
	"unbound/server": slices.Concat(unreadFlags(on, "enabled"), unreadFlags(off, "prefetch")),
	"usteer/config":  {{Name: "max_assoc_sta", Kind: Int, Doc: unread}},
	"prometheus_node_exporter_lua/config": unreadFlags(off, "listen_ipv6 cpu meminfo netdev loadavg filesystem diskstats uname "+
		"netstat stat vmstat boottime entropy time hwmon textfile thermal_zone edac"),
}

func unreadFlags(unset, names string) (fields []Field) {
	for name := range strings.FieldsSeq(names) {
		fields = append(fields, Field{Name: name, Kind: Bool, Default: unset, Doc: unread})
	}
	return fields
}

var vnstatInterfaces = &Resource{
	Path: "vnstat/interfaces", Package: "vnstat", Type: "interface", Prefix: "i", Reloads: words("vnstat"),
	Doc: "Sections that vnstat does not read. Use `interfaces` of vnstat/config.",
	Fields: append([]Field{{Name: "interface", Required: true, Refers: interfaceOrDevice, Doc: unread}},
		unreadFlags(on, "enabled")...),
}

func reshapeForV2(r *Resource) {
	switch r.Path {
	case "dhcp/hosts":
		r.adapt, r.field("macs").reportAs = adaptHost, "mac"
		*r.field("tag") = Field{Name: "tag", loose: true, Format: pattern(`words without a comma, " or #`, `[^,"#]+`), Doc: "Tags to set."}
		r.Fields = append(r.Fields,
			Field{Name: "mac", alias: true, derive: firstOf("macs"), Format: macPattern, Doc: "The first of `macs`."},
			Field{Name: "mac_aliases", Kind: List, alias: true, derive: restOf("macs"), Format: macPattern, Doc: "The rest of `macs`."})
	case "network/interfaces":
		r.adapt, r.field("ipaddrs").reportAs = adaptInterface, "ipaddr"
		r.field("ipaddr").alias, r.field("ipaddr").Format = true, ipv4Network
	case "firewall/redirects":
		for name := range strings.FieldsSeq("src_ip src_port src_dport src_dip dest_ip dest_port") {
			f := r.field("match." + name)
			f.Kind, f.MaxItems, f.compact, f.unsplit = List, 1, true, true
		}
	case "system":
		*r.field("urandom_seed") = Field{Name: "urandom_seed", Kind: Bool, Default: off, anyText: true, Doc: "Whether a seed file is named."}
	case "lldpd/config":
		*r.field("lldp_description") = Field{Name: "lldp_description", Kind: Bool, Default: on, anyText: true, Doc: "Text in API v3."}
	case "openvpn/instances":
		r.field("key").Format = nil // provider 2.3.0's acceptance run sends one that is no path
	}
}

func restOf(list string) func(func(string) []string) []string {
	return func(read func(string) []string) []string {
		if all := read(list); len(all) > 1 {
			return all[1:]
		}
		return nil
	}
}

// adaptHost lets macs win, unless it only repeats what is stored: a script that
// reads a host, changes mac and sends it all back means mac.
func adaptHost(d *draft, b body) {
	var macs []string
	if json.Unmarshal(b["macs"], &macs) == nil && len(macs) > 0 && !slices.Equal(macs, d.r.read(d.r.field("macs"), d.old)) {
		return
	}
	if (b["mac"] != nil || b["mac_aliases"] != nil) && (len(macs) == 0 || len(b["mac"]) > len("null")) {
		delete(b, "macs")
		d.compose(b, "macs", "mac", "mac_aliases")
	}
}

var interfaceName = pattern("a letter, then up to 14 letters, digits or _", `[A-Za-z][A-Za-z0-9_]{0,14}`)

func adaptInterface(d *draft, b body) {
	var addresses []string
	if b["ipaddr"] != nil && (b["ipaddrs"] == nil || json.Unmarshal(b["ipaddrs"], &addresses) == nil && len(addresses) == 0) {
		others := restOf("ipaddrs")(func(name string) []string { return d.r.read(d.r.field(name), d.old) })
		d.compose(b, "ipaddrs", "ipaddr")
		if !d.replacing && b["ipaddrs"] == nil {
			d.sent["ipaddrs"] = slices.Concat(d.sent["ipaddrs"], others)
		}
		delete(b, "ipaddrs")
	}
	if d.old != nil || b["name"] == nil || isNull(b["name"]) {
		return
	}
	var id string
	name, ok := d.decodeString(&Field{Name: "name", Format: interfaceName}, "name", b["name"])
	if _ = json.Unmarshal(b["id"], &id); ok && id != "" && id != name {
		d.refuse("name", Conflict, "is another name for id, and differs from it")
	} else if ok && name != "" {
		b["id"] = b["name"]
	}
}

// compose makes a list out of the aliases that hold its parts. A PATCH keeps a
// part that it does not send.
func (d *draft) compose(b body, list string, parts ...string) {
	var whole []string
	for _, name := range parts {
		f := d.r.field(name)
		if b[name] != nil {
			value, ok := d.decodeField(f, b[name])
			whole, d.bad[list] = append(whole, value...), d.bad[list] || !ok
		} else if !d.replacing {
			whole = append(whole, d.r.read(f, d.old)...)
		}
	}
	d.sent[list] = whole
}
