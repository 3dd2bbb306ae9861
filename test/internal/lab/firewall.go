package lab

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A firewall writes the input and port forward chains of valid sections, in fw4's
// order. The router forwards nothing, and may send anything.
type firewall struct{ config, network *uci.Package }

func (f firewall) ruleset() []string {
	policy := cmp.Or(f.config.First("defaults").Get("input"), "drop")
	lines := []string{
		"add table inet lab", "flush table inet lab",
		"add chain inet lab input { type filter hook input priority filter; }",
		"add chain inet lab forwards { type nat hook prerouting priority dstnat; }",
		"add rule inet lab input iif lo accept",
		"add rule inet lab input ct state established,related accept",
		// Neighbours are always found, so that only the connection itself is judged.
		"add rule inet lab input meta l4proto ipv6-icmp accept",
	}
	add := func(chain string, matches []string, action string) {
		for _, m := range matches {
			lines = append(lines, fmt.Sprintf("add rule inet lab %s %s %s", chain, m, action))
		}
	}
	for _, fam := range []family{{"ipv4", "ip"}, {"ipv6", "ip6"}} {
		inputRules := func(source string, within []string) {
			for _, rule := range f.enabled("rule", fam) {
				if rule.Get("src") == source && rule.Get("dest") == "" {
					add("input", both(within, fam.packets(rule, "dest_ip", "dest_port")), strings.ToLower(rule.Get("target")))
				}
			}
		}
		all := []string{"meta nfproto " + fam.name}
		inputRules("*", all)
		for _, zone := range f.enabled("zone", fam) {
			within := both(all, f.members(zone, fam))
			inputRules(zone.Get("name"), within)
			add("input", within, strings.ToLower(cmp.Or(zone.Get("input"), policy)))
			for _, s := range f.enabled("redirect", fam) {
				if to, ok := fam.destination(s); ok && s.Get("src") == zone.Get("name") {
					add("forwards", both(within, fam.packets(s, "src_dip", "src_dport")), to)
				}
			}
		}
		add("input", all, strings.ToLower(policy))
	}
	return lines
}

func (f firewall) enabled(typ string, fam family) []*uci.Section {
	return slices.DeleteFunc(f.config.OfType(typ), func(s *uci.Section) bool {
		return s.Get("enabled") == "0" || !slices.Contains([]string{"", "any", fam.name}, s.Get("family"))
	})
}

// members matches what comes from a zone.
func (f firewall) members(zone *uci.Section, fam family) []string {
	devices := strings.Fields(zone.Get("device"))
	for name := range strings.FieldsSeq(zone.Get("network")) {
		if device := f.network.Section(name).Get("device"); device != "" {
			devices = append(devices, device)
		}
	}
	if len(devices) == 0 && zone.Get("subnet") == "" {
		return nil
	}
	onDevices := []string{""}
	if len(devices) > 0 {
		onDevices = nil
		for _, device := range devices {
			onDevices = append(onDevices, fmt.Sprintf("iifname %q", strings.Replace(device, "+", "*", 1)))
		}
	}
	return both(onDevices, fam.addresses("saddr", zone.Get("subnet")))
}
