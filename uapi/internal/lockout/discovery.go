package lockout

import (
	"cmp"
	"slices"
	"strconv"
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
		if in != no {
			f.passes(chain+"_"+zone.Get("name"), atStart)
			f.passes(chain+"_"+zone.Get("name"), atEnd)
		}
		if in != no && !strings.EqualFold(cmp.Or(rules(zone.Get("name")), zone.Get(chain), fallback), "accept") {
			return false
		} else if in == yes {
			return true
		}
	}
	f.passes(chain, atEnd)
	return strings.EqualFold(fallback, "accept")
}

// treatsDiscovery returns the target of a rule that surely accepts it or may refuse it, and else "".
func (f *firewall) treatsDiscovery(rule *uci.Section) string {
	protos, types, target := items(rule, "proto"), items(rule, "icmp_type"), strings.ToLower(rule.Get("target"))
	isICMP := func(proto string) bool {
		return slices.Contains([]string{"icmp", "icmpv6", "ipv6-icmp", "58", "all"}, proto)
	}
	switch applies := min(flag(rule, "enabled", yes), inFamily(rule, f.From)); {
	case applies != no && (target == "drop" || target == "reject") && slices.ContainsFunc(protos, mayBeICMP):
		return target
	case target == "accept" && discoveryGrammar.applies(rule, f.From) == yes && slices.ContainsFunc(protos, isICMP) &&
		coversDiscovery(types) && hasAmpleLimit(rule):
		return target
	}
	return ""
}

func mayBeICMP(proto string) bool {
	return !slices.Contains([]string{"tcp", "udp", "tcpudp", "igmp", "esp"}, proto)
}

// icmpTypes are the usual names among those that fw4 knows. It skips a rule that has any which it does not.
var icmpTypes = strings.Fields(`echo-request echo-reply destination-unreachable packet-too-big time-exceeded parameter-problem
	bad-header unknown-header-type unknown-option router-solicitation router-advertisement redirect
	neighbour-solicitation neighbour-advertisement`)

func coversDiscovery(types []string) bool {
	for _, typ := range types {
		number, code, _ := strings.Cut(typ, "/")
		if !slices.Contains(icmpTypes, typ) && (!isByte(number) || typ != number && !isByte(code)) {
			return false
		}
	}
	return len(types) == 0 || slices.Contains(types, "neighbour-solicitation") && slices.Contains(types, "neighbour-advertisement")
}

func isByte(text string) bool {
	_, err := strconv.ParseUint(text, 10, 8)
	return err == nil
}

func hasAmpleLimit(rule *uci.Section) bool {
	_, err := strconv.ParseUint(cmp.Or(rule.Get("limit_burst"), "0"), 10, 32)
	return err == nil && (rule.Get("limit") == "" || rateOf(rule.Get("limit")) >= stockLimit.rate)
}
