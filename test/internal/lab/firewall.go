package lab

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A firewall writes the input and port forward chains of valid sections, in fw4's order and
// with the includes of /usr/share/nftables.d. The router forwards nothing, and may send anything.
type firewall struct {
	root            string
	config, network *uci.Package
}

func (f firewall) ruleset() []string {
	lines := []string{
		"add table inet fw4", "flush table inet fw4",
		"add chain inet fw4 input { type filter hook input priority filter; }",
		"add chain inet fw4 forward { type filter hook forward priority filter; }",
		"add chain inet fw4 dstnat { type nat hook prerouting priority dstnat; }",
		"table inet fw4 {\n" + strings.Join(f.included("table-post"), "\n") + "\n}",
	}
	add := func(chain string, matches []string, action string) {
		for _, m := range matches {
			lines = append(lines, fmt.Sprintf("add rule inet fw4 %s %s %s", chain, m, action))
		}
	}
	var declared []string
	include := func(chain string, matches []string, end, name string) {
		target, declaration := f.includedChain(end, name)
		if !slices.Contains(declared, target) {
			declared, lines = append(declared, target), append(lines, declaration)
		}
		add(chain, matches, "jump "+target)
	}

	everything := []string{""}
	add("input", everything, "iif lo accept")
	include("input", everything, "pre", "input")
	add("input", everything, "ct state established,related accept")
	// Neighbours are always found, so that only the connection itself is judged.
	add("input", everything, "meta l4proto ipv6-icmp accept")
	include("forward", everything, "pre", "forward")
	include("dstnat", everything, "pre", "dstnat")

	policy := strings.ToLower(cmp.Or(f.config.First("defaults").Get("input"), "drop"))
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
			name, within := zone.Get("name"), both(all, f.members(zone, fam))
			include("input", within, "pre", "input_"+name)
			inputRules(name, within)
			include("input", within, "post", "input_"+name)
			add("input", within, strings.ToLower(cmp.Or(zone.Get("input"), policy)))
			for _, s := range f.enabled("redirect", fam) {
				if to, ok := fam.destination(s); ok && s.Get("src") == name {
					add("dstnat", both(within, fam.packets(s, "src_dip", "src_dport")), to)
				}
			}
		}
	}

	include("dstnat", everything, "post", "dstnat")
	if policy != "reject" {
		include("input", everything, "post", "input")
	}
	add("input", everything, policy)
	return append(lines, f.included("ruleset-post")...)
}

// enabled also leaves out a section with a MAC that is none, as fw4 does.
func (f firewall) enabled(typ string, fam family) []*uci.Section {
	badMAC := func(item string) bool {
		_, err := net.ParseMAC(strings.TrimPrefix(item, "!"))
		return err != nil
	}
	return slices.DeleteFunc(f.config.OfType(typ), func(s *uci.Section) bool {
		return s.Get("enabled") == "0" || !slices.Contains([]string{"", "any", fam.name}, s.Get("family")) ||
			slices.ContainsFunc(strings.Fields(s.Get("src_mac")), badMAC)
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
