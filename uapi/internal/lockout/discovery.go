package lockout

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var discoveryGrammar = grammar{
	scalars: "name family src dest target limit limit_burst log",
	lists:   "proto icmp_type",
	flags:   "enabled counter",
}

// discoveryWorks reports whether IPv6 neighbour discovery surely passes both ways. Unlike ARP it is
// filtered, and it belongs to no connection, so without it a caller is lost once a cache expires.
func (f *firewall) discoveryWorks() bool {
	return f.From.Is4() || f.passesDiscovery("input", "src", "dest") && f.passesDiscovery("output", "dest", "src")
}

// passesDiscovery follows one chain, whose rules name a zone in the option near and none in far.
func (f *firewall) passesDiscovery(chain, near, far string) bool {
	if target := f.discoveryTarget("*", near, far); target != "" {
		return target == "accept"
	}
	fallback := f.config.First("defaults").Get(chain)
	for _, zone := range f.config.OfType("zone") {
		in := f.inZone(zone)
		if zone.Get("subnet") != "" {
			in = maybe // discovery uses addresses of its own
		}
		if in == no {
			continue
		}
		name := zone.Get("name")
		f.noteMayStop(chain+"_"+name, atStart)
		f.noteMayStop(chain+"_"+name, atEnd)
		target := cmp.Or(f.discoveryTarget(name, near, far), zone.Get(chain), fallback)
		if !strings.EqualFold(target, "accept") {
			return false
		}
		if in == yes {
			return true
		}
	}
	f.noteMayStop(chain, atEnd)
	return strings.EqualFold(fallback, "accept")
}

// discoveryTarget returns that of a zone's first rule that decides on discovery, or "".
func (f *firewall) discoveryTarget(zone, near, far string) string {
	for _, rule := range f.sections("rule") {
		// A rule that names no zone at all is for output, to any zone.
		inChain := rule.Get(far) == "" && (near == "dest" || rule.Get(near) != "")
		if !inChain || cmp.Or(rule.Get(near), "*") != zone {
			continue
		}
		if target := f.targetForDiscovery(rule); target != "" {
			return target
		}
	}
	return ""
}

// targetForDiscovery returns the target of a rule that surely accepts it or may refuse it, and else "".
func (f *firewall) targetForDiscovery(rule *uci.Section) string {
	protos := items(rule, "proto")
	target := strings.ToLower(rule.Get("target"))
	switch target {
	case "drop", "reject":
		mayApply := min(flag(rule, "enabled", yes), inFamily(rule, f.From)) != no
		if mayApply && slices.ContainsFunc(protos, mayBeICMP) {
			return target
		}
	case "accept":
		applies := discoveryGrammar.applies(rule, f.From) == yes && slices.ContainsFunc(protos, isICMP)
		if applies && coversDiscovery(items(rule, "icmp_type")) && hasAmpleLimit(rule) {
			return target
		}
	}
	return ""
}

func isICMP(proto string) bool {
	return slices.Contains([]string{"icmp", "icmpv6", "ipv6-icmp", "58", "all"}, proto)
}

func mayBeICMP(proto string) bool {
	return !slices.Contains([]string{"tcp", "udp", "tcpudp", "igmp", "esp"}, proto)
}

// icmpTypes are the usual names among those that fw4 knows. It skips a rule that has any which it does not.
var icmpTypes = strings.Fields(`echo-request echo-reply destination-unreachable packet-too-big time-exceeded
	parameter-problem bad-header unknown-header-type unknown-option router-solicitation router-advertisement redirect
	neighbour-solicitation neighbour-advertisement`)

func coversDiscovery(types []string) bool {
	for _, typ := range types {
		number, code, _ := strings.Cut(typ, "/")
		if !slices.Contains(icmpTypes, typ) && (!isByte(number) || typ != number && !isByte(code)) {
			return false
		}
	}
	if len(types) == 0 {
		return true
	}
	return slices.Contains(types, "neighbour-solicitation") && slices.Contains(types, "neighbour-advertisement")
}

func isByte(text string) bool {
	_, err := strconv.ParseUint(text, 10, 8)
	return err == nil
}

func hasAmpleLimit(rule *uci.Section) bool {
	_, err := strconv.ParseUint(cmp.Or(rule.Get("limit_burst"), "0"), 10, 32)
	return err == nil && (rule.Get("limit") == "" || rateOf(rule.Get("limit")) >= stockLimit.rate)
}
