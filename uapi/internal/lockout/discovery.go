package lockout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var discoveryGrammar = grammar{"name family src dest target limit limit_burst log", "proto icmp_type", "enabled counter"}

// findsNeighbours reports whether IPv6 neighbour discovery surely passes both ways. Unlike ARP it is
// filtered, and it belongs to no connection, so without it a caller is lost once a cache expires.
func (f *firewall) findsNeighbours() bool {
	return f.From.Is4() || f.passesDiscovery("input", "src", "dest") && f.passesDiscovery("output", "dest", "src")
}

// passesDiscovery follows one chain, whose rules name a zone in the option near and none in far.
func (f *firewall) passesDiscovery(chain, near, far string) bool {
	rules := func(zone string) string {
		for _, rule := range f.sections("rule") {
			if rule.Get(far) == "" && cmp.Or(rule.Get(near), "*") == zone && (near == "dest" || rule.Get(near) != "") {
				if target := f.treatsDiscovery(rule); target != "" {
					return target
				}
			}
		}
		return ""
	}
	if target := rules("*"); target != "" {
		return target == "accept"
	}
	fallback := f.config.First("defaults").Get(chain)
	for _, zone := range f.config.OfType("zone") {
		in := f.inZone(zone)
		if zone.Get("subnet") != "" {
			in = maybe // discovery uses addresses of its own
		}
		if in != no && !strings.EqualFold(cmp.Or(rules(zone.Get("name")), zone.Get(chain), fallback), "accept") {
			return false
		} else if in == yes {
			return true
		}
	}
	return strings.EqualFold(fallback, "accept")
}

// treatsDiscovery returns the target of a rule that surely accepts it or may refuse it, and else "".
func (f *firewall) treatsDiscovery(rule *uci.Section) string {
	protos, types, target := items(rule, "proto"), items(rule, "icmp_type"), strings.ToLower(rule.Get("target"))
	isICMP := func(proto string) bool {
		return slices.Contains([]string{"icmp", "icmpv6", "ipv6-icmp", "58", "all"}, proto)
	}
	mayBeICMP := func(proto string) bool {
		return !slices.Contains([]string{"tcp", "udp", "tcpudp", "igmp", "esp"}, proto)
	}
	switch applies := min(flag(rule, "enabled", yes), inFamily(rule, f.From)); {
	case applies != no && (target == "drop" || target == "reject") && slices.ContainsFunc(protos, mayBeICMP):
		return target
	case target == "accept" && discoveryGrammar.applies(rule, f.From) == yes && slices.ContainsFunc(protos, isICMP) &&
		(len(types) == 0 || slices.Contains(types, "neighbour-solicitation") && slices.Contains(types, "neighbour-advertisement")):
		return target
	}
	return ""
}
