package catalogue

import (
	"math"
	"net/netip"
	"slices"
	"strings"
)

// This file has the rules that several kinds of firewall section share, and that look at one section alone.

const (
	fw4OrNftFails = "or nft rejects the whole ruleset"

	fw4MaxComment = 128
	fw4MaxLabel   = fw4MaxComment - 6 // fw4 puts "!fw4: " before it
)

// fw4CheckMatches judges the fields that rules, redirects and source NAT all have.
func fw4CheckMatches(d Draft, addresses Words) {
	fw4CheckLength(d, "name", fw4MaxLabel)
	if fw4Bool(d.Value("log")) == on && strings.Contains(d.Value("name"), "$") {
		d.Conflict("log", "must be a prefix of its own while the name has a $, %s", fw4OrNftFails)
	}
	fw4CheckRanges(d, addresses)
	fw4CheckMarks(d, "match.mark")

	switch limit, negated := fw4Negated(d.Value("limit")); {
	case negated:
		d.InvalidFormat("limit", "cannot be negated: fw4 drops the !, and matches below the rate instead of above")
	case rateLimit.Valid(limit) && !fw4Rate.Valid(limit):
		d.OutOfRange("limit", "must be above 0, %s", fw4OrNftFails)
	}

	start, hasStart := fw4ParseDate(d.Value("match.start_date"))
	stop, hasStop := fw4ParseDate(d.Value("match.stop_date"))
	if hasStart && hasStop && stop.Before(start) {
		d.Conflict("match.stop_date", "must not be before match.start_date, %s", fw4OrNftFails)
	}

	// nft asks the C library for these, and OpenWrt's does not read /etc/protocols.
	for i, proto := range fw4Protos(d, "") {
		if proto == "vrrp" || proto == "l2tp" {
			d.InvalidFormat(item("match.proto", i), "must be a number, 112 for vrrp or 115 for l2tp, %s", fw4OrNftFails)
		}
	}
}

func fw4CheckLength(d Draft, field string, most int) {
	if len(d.Value(field)) > most {
		d.OutOfRange(field, "must be at most %d bytes long, %s", most, fw4OrNftFails)
	}
}

func fw4CheckRanges(d Draft, fields Words) {
	for _, field := range fields.List() {
		for i, value := range d.Values(field) {
			value, _ = fw4Negated(value)
			from, to, _ := strings.Cut(value, "-")
			if family(from) != 0 && family(to) != 0 && netip.MustParseAddr(to).Less(netip.MustParseAddr(from)) {
				d.InvalidFormat(fw4Path(d, field, i), "must begin with the lower address, %s", fw4OrNftFails)
			}
		}
	}
}

// fw4Path names a value of a field that is a list in some resources, and a string in others.
func fw4Path(d Draft, field string, i int) string {
	if _, kind, _ := d.FieldOf(strings.TrimPrefix(field, "match.")); kind == List {
		return item(field, i)
	}
	return field
}

func fw4CheckMarks(d Draft, fields Words) {
	for _, field := range fields.List() {
		value, _ := fw4Negated(d.Value(field))
		mark, mask, _ := strings.Cut(value, "/")
		if max(fw4Number(mark), fw4Number(mask)) > math.MaxUint32 {
			d.OutOfRange(field, "must fit in 32 bits, or fw4 skips the section")
		}
	}
}

func fw4RequireZone(d Draft, field, target string) {
	d.Require(field, "for target "+target)
	if d.Value(field) == "*" {
		d.Conflict(field, "must name one zone for target %s, or fw4 skips the section", target)
	}
}

// fw4Protos returns the protocols in one spelling each, or nil if they were refused. API v2 shows no default, so
// the caller gives it.
func fw4Protos(d Draft, unset Words) []string {
	if !d.Has("match.proto") {
		return unset.List()
	}
	var protos []string
	for _, proto := range d.Values("match.proto") {
		switch proto = strings.ToLower(proto); proto {
		case "any", "*":
			proto = "all"
		case "1":
			proto = "icmp"
		case "58", "ipv6-icmp":
			proto = "icmpv6"
		case "6":
			proto = "tcp"
		case "17":
			proto = "udp"
		}
		protos = append(protos, proto)
	}
	return protos
}

func fw4AllAmong(values []string, among Words) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !among.Has(value) })
}

// fw4CheckPorts keeps a section from matching far more than it says: fw4 ignores the ports of other protocols.
// One such as gre beside tcp is left alone, as people mean that.
func fw4CheckPorts(d Draft, protos []string, ports ...string) {
	switch {
	case protos == nil || !d.Has(ports...):
	case slices.Contains(protos, "all"):
		d.Conflict("match.proto", "must name tcp or udp, not all, when a port is given, or fw4 matches every port")
	case !slices.ContainsFunc(protos, Words("tcp udp tcpudp").Has):
		d.Conflict("match.proto", "must include tcp or udp when a port is given, or fw4 ignores the port")
	}
}

func fw4CheckICMP(d Draft) {
	for i, name := range d.Values("match.icmp_type") {
		is4, is6 := fw4ICMPType(name)
		if name == "any" {
			d.InvalidFormat(item("match.icmp_type", i), "would match only type 255; for every type, leave the list out")
		} else if !is4 && !is6 {
			d.InvalidFormat(item("match.icmp_type", i),
				"must be a name that fw4 knows, such as echo-request, or numbers up to 255, or fw4 skips the rule")
		}
	}
	protos := fw4Protos(d, "tcpudp")
	switch {
	case protos == nil || !d.Has("match.icmp_type"):
	case slices.Contains(protos, "all") || !slices.ContainsFunc(protos, Words("icmp icmpv6").Has):
		d.Conflict("match.icmp_type", "needs match.proto icmp, or fw4 ignores it and matches all traffic of %s",
			strings.Join(protos, ", "))
	case slices.ContainsFunc(protos, Words("tcp udp tcpudp").Has) && !d.Has("match.dest_port", "match.src_port"):
		d.Conflict("match.icmp_type",
			"limits only icmp, so fw4 would match all TCP or UDP; give ports, or use two rules")
	case slices.Contains(protos, "icmpv6") && fw4ICMPFamily(d.Values("match.icmp_type")) == 4:
		d.Conflict("match.icmp_type", "has only IPv4 types, so fw4 would match all of icmpv6; use match.proto icmp")
	}
}

// fw4ICMPOnly is the family that restrictions leave to protocol icmp, or 0 for both.
func fw4ICMPOnly(all []fw4Restriction) int {
	for _, r := range all {
		if r.restricts() && r.field != "match.proto" {
			return r.family
		}
	}
	return 0
}

// fw4CheckICMPFamily refuses protocol icmp over a family for which the rule has no type. only is from fw4ICMPOnly.
func fw4CheckICMPFamily(d Draft, only int) {
	types := fw4ICMPFamily(d.Values("match.icmp_type"))
	if types == 0 || types == only || !slices.Contains(fw4Protos(d, ""), "icmp") {
		return
	}
	// fw4 takes the family from the types only if nothing else speaks of both.
	if only != 0 || d.Section().Get("family") != "" || d.Has("match.src_ip", "match.dest_ip", "match.dscp") {
		d.Conflict("match.icmp_type",
			"has only IPv%d types, so fw4 would match all ICMP of the other family; limit the rule to IPv%[1]d", types)
	}
}

// A fw4Restriction is the family that a field limits its section to: 4, 6, or 0 for none.
type fw4Restriction struct {
	field  string
	family int
}

func (r fw4Restriction) restricts() bool { return r.family != 0 }

// fw4Agree reports the first restriction that contradicts an earlier one, and returns whether there is none. judged
// counts those at the start that Rules has reported on already.
func fw4Agree(d Draft, all []fw4Restriction, judged int) bool {
	var first fw4Restriction
	for i, r := range all {
		switch {
		case !first.restricts():
			first = r
		case r.restricts() && r.family != first.family:
			if i >= judged {
				d.Conflict(r.field, "is IPv%d only and %s IPv%d, so fw4 would skip or misread it; use one family",
					r.family, first.field, first.family)
			}
			return false
		}
	}
	return true
}

func fw4OwnFamilies(d Draft, familyField string, addresses Words) []fw4Restriction {
	all := []fw4Restriction{{familyField, fw4Family(d.Value(familyField))}}
	for _, field := range addresses.List() {
		all = append(all, fw4Restriction{field, fw4AddressFamily(d.Values(field))})
	}
	return all
}

func fw4TrafficFamilies(d Draft, addresses Words) []fw4Restriction {
	all := fw4OwnFamilies(d, "match.family", addresses)
	if slices.Contains(fw4Protos(d, ""), "icmpv6") {
		all = append(all, fw4Restriction{"match.proto", 6})
	}
	return all
}

func fw4HelperFamilies(d Draft, fields Words) []fw4Restriction {
	var all []fw4Restriction
	for _, field := range fields.List() {
		if helper, _ := fw4Negated(d.Value(field)); fw4IPv4Helpers.Has(helper) {
			all = append(all, fw4Restriction{field, 4})
		}
	}
	return all
}
