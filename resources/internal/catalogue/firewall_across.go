package catalogue

import (
	"cmp"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// This file compares a firewall section with the zones and interfaces that it names. A name that is missing
// altogether is left to the field's Reference.

// fw4Named returns the zone or the set with a name, or nil. As in fw4, one that is enabled comes first.
func fw4Named(d Draft, typ, name string) *uci.Section {
	if name == "" || name == "*" {
		return nil
	}
	var disabled *uci.Section
	for _, s := range d.Named("firewall", typ, name) {
		if fw4Bool(s.Get("enabled")) != off {
			return s
		}
		disabled = s
	}
	return disabled
}

// fw4Enabled is fw4Named, but reports one that is disabled and returns nil for it.
func fw4Enabled(d Draft, field, typ, name string) *uci.Section {
	s := fw4Named(d, typ, name)
	if s != nil && fw4Bool(s.Get("enabled")) == off {
		d.Conflict(field, "names a disabled %s, so fw4 would skip the section; enable or disable both", typ)
		return nil
	}
	return s
}

// fw4ZoneFamilies checks that the zones of some fields are enabled, and returns what they restrict the section to.
func fw4ZoneFamilies(d Draft, fields Words) []fw4Restriction {
	var all []fw4Restriction
	for _, field := range fields.List() {
		if zone := fw4Enabled(d, field, "zone", d.Value(field)); zone != nil {
			subnets := strings.Fields(strings.ReplaceAll(zone.Get("subnet"), "!", ""))
			only := cmp.Or(fw4Family(zone.Get("family")), fw4ResolvedFamily(d, subnets))
			all = append(all, fw4Restriction{field, only})
		}
	}
	return all
}

// fw4CheckIgnored refuses conditions that only fw3 knew. It is for Across, because API v2 could not remove them.
func fw4CheckIgnored(d Draft, options Words) {
	for _, option := range options.List() {
		if d.Section().Get(option) != "" {
			d.Conflict("extra."+option, "is ignored by fw4, which then matches more than it says; remove it")
		}
	}
}

// fw4LookedUp returns the interface that a value names in place of an address, or nil.
func fw4LookedUp(d Draft, value string) *uci.Section {
	if name, _ := fw4Negated(value); uci.ValidName(name) {
		if s := d.Package("network").Section(name); s != nil && s.Type == "interface" {
			return s
		}
	}
	return nil
}

// fw4InterfaceHas tells which families of address an interface can have. Most protos can have both.
func fw4InterfaceHas(s *uci.Section) (has4, has6 bool) {
	assigned := s.Get("ip6assign") != ""
	switch cmp.Or(s.Get("proto"), "none") {
	case "none":
		return false, assigned
	case "static":
		return s.Get("ipaddr") != "", assigned || s.Get("ip6addr") != ""
	case "dhcp":
		return true, assigned
	case "dhcpv6":
		return false, true
	default:
		return true, true
	}
}

// fw4Resolve tells which families some addresses have, with those of the interfaces among them.
func fw4Resolve(d Draft, addresses []string) (has4, has6 bool) {
	for _, address := range addresses {
		is4, is6 := fw4FamilyOf(address) != 6, fw4FamilyOf(address) != 4
		if s := fw4LookedUp(d, address); s != nil {
			is4, is6 = fw4InterfaceHas(s)
		}
		has4 = has4 || is4
		has6 = has6 || is6
	}
	return has4, has6
}

func fw4ResolvedFamily(d Draft, addresses []string) int {
	return fw4OnlyFamily(fw4Resolve(d, addresses))
}

// fw4LookupFamilies returns the restrictions that come from interfaces, which Rules cannot see.
func fw4LookupFamilies(d Draft, fields Words) []fw4Restriction {
	var all []fw4Restriction
	for _, field := range fields.List() {
		if addresses := d.Values(field); fw4AddressFamily(addresses) == 0 {
			all = append(all, fw4Restriction{field, fw4ResolvedFamily(d, addresses)})
		}
	}
	return all
}

func fw4CheckLookups(d Draft, fields Words) {
	for _, field := range fields.List() {
		for i, value := range d.Values(field) {
			s := fw4LookedUp(d, value)
			if s == nil {
				continue
			}
			switch has4, has6 := fw4InterfaceHas(s); {
			case Words("1 true").Has(s.Get("disabled")):
				d.Conflict(fw4Path(d, field, i), "names a disabled interface, so fw4 would skip the section")
			case !has4 && !has6:
				d.Conflict(fw4Path(d, field, i), "names an interface with no address, which fw4 takes for any address")
			}
		}
	}
}

// fw4CheckNewLookup judges an interface that stands for the address that traffic is rewritten to.
func fw4CheckNewLookup(d Draft, field string) {
	s := fw4LookedUp(d, d.Value(field))
	if s.Get("proto") != "static" {
		return
	}
	addresses := strings.Fields(s.Get("ipaddr"))
	if len(addresses) == 0 {
		return
	}
	address := addresses[0]
	if !strings.Contains(address, "/") {
		address += "/" + cmp.Or(s.Get("netmask"), "32")
	}
	if fw4IsSubnet(address) {
		d.Conflict(field, "names an interface with a subnet, of which fw4 uses the network address; give the address")
	}
}

// fw4IsDynamicInterface knows the names that protocols give to the interfaces they add, such as wan_6 and wan_6_4.
func fw4IsDynamicInterface(network *uci.Package, name string) bool {
	for {
		at := slices.IndexFunc(fw4DynamicSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
		if at < 0 {
			return false
		}
		name = strings.TrimSuffix(name, fw4DynamicSuffixes[at])
		if s := network.Section(name); s != nil && s.Type == "interface" {
			return true
		}
	}
}

const fw4LookupNoun = "an interface, or be an address"

var (
	fw4DynamicSuffixes = []string{"_4", "_6", "_"}

	fw4Member = &Reference{
		Package: "network", Type: "interface", Noun: "an interface", Also: fw4IsDynamicInterface,
		Names: func(_ *uci.Section, value string) []string {
			name, _ := fw4Negated(value)
			return []string{name}
		},
	}
	fw4Lookup = &Reference{
		Package: "network", Type: "interface", Noun: fw4LookupNoun, Also: fw4IsDynamicInterface,
		Names: func(_ *uci.Section, value string) []string {
			if name, _ := fw4Negated(value); uci.ValidName(name) {
				return []string{name}
			}
			return nil
		},
	}
)
