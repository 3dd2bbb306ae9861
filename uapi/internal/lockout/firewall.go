package lockout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var (
	zoneGrammar = grammar{"name family input output forward log", "network device subnet", "enabled masq masq6 masq_allow_invalid mtu_fix auto_helper counter"}
	ruleGrammar = grammar{"name family src dest target device log", "proto src_ip src_mac src_port dest_ip dest_port", "enabled counter"}
)

// A firewall is one connection's way through fw4's chains:
//
//	redirects of each zone -> rules from "*" -> for each zone: its rules, its policy -> the default policy
type firewall struct {
	Path
	config  *uci.Package
	network network
	// outcomes are those that the connection may have met so far.
	outcomes []Verdict
}

func newFirewall(p Path, c Config) *firewall {
	return &firewall{Path: p, config: c["firewall"], network: network{c["network"], p.Devices}}
}

// meets notes an outcome, and reports whether the way surely ends there.
func (f *firewall) meets(t truth, outcome Verdict) bool {
	if t != no {
		f.outcomes = append(f.outcomes, outcome)
	}
	return t == yes
}

// fate is the outcome on which every possible way agrees.
func (f *firewall) fate() Verdict {
	if v, found := f.unmodelled(); found {
		return v
	}
	f.walk()
	first, last := f.outcomes[0], f.outcomes[len(f.outcomes)-1]
	if i := slices.IndexFunc(f.outcomes, func(v Verdict) bool { return v.Kind != last.Kind }); i >= 0 {
		first = f.outcomes[i]
		return Verdict{Unknown, first.Section, first.Reason + ", if it applies; that cannot be told"}
	}
	if last.Kind == Safe {
		return Verdict{Kind: Safe}
	}
	return first
}

func (f *firewall) unmodelled() (Verdict, bool) {
	zones := map[string]bool{}
	for _, s := range f.config.Sections() {
		switch {
		case flag(s, "enabled", yes) == no:
		case s.Type == "include" && flag(s, "fw4_compatible", truthOf(s.Get("path") != "/etc/firewall.user" || s.Get("type") == "nftables")) != no,
			s.Type == "include" && s.Get("type") == "nftables":
			return because(Unknown, "firewall", s, "adds rules of its own"), true
		case s.Type == "zone" && zones[s.Get("name")]:
			return because(Unknown, "firewall", s, "has the name of another"), true
		case s.Type == "zone":
			zones[s.Get("name")] = true
		}
	}
	return Verdict{}, false
}

func (f *firewall) sections(typ string) []*uci.Section {
	given := slices.DeleteFunc(slices.Clone(f.ServiceRules), func(s *uci.Section) bool { return s.Type != typ })
	return append(given, f.config.OfType(typ)...)
}

func (f *firewall) walk() {
	zones, rules := f.config.OfType("zone"), f.sections("rule")
	for _, zone := range zones {
		if f.redirect(zone) {
			return
		}
		for _, rule := range rules {
			if strings.EqualFold(rule.Get("target"), "notrack") && rule.Get("src") == zone.Get("name") {
				f.meets(min(f.inZone(zone), f.matches(rule), maybe), because(Unknown, "firewall", rule, "leaves the connection untracked"))
			}
		}
	}
	if f.runRules(rules, "*", yes) {
		return
	}
	defaults := cmp.Or(f.config.First("defaults"), &uci.Section{Type: "defaults", Name: "@defaults[0]"})
	for _, zone := range zones {
		if in := f.inZone(zone); f.runRules(rules, zone.Get("name"), in) {
			return
		} else if f.meets(in, f.act(zone, cmp.Or(zone.Get("input"), defaults.Get("input"), "drop"), "by its input policy")) {
			return
		}
	}
	f.meets(yes, f.act(defaults, cmp.Or(defaults.Get("input"), "drop"), "as "+f.Device+" is in no zone"))
}

// runRules goes through the input rules of one source, which the connection enters with a truth.
func (f *firewall) runRules(rules []*uci.Section, source string, entered truth) bool {
	for _, rule := range rules {
		target := strings.ToLower(rule.Get("target"))
		if rule.Get("src") != source || rule.Get("dest") != "" || slices.Contains([]string{"", "mark", "dscp", "helper", "notrack"}, target) {
			continue
		}
		t := f.matches(rule)
		if f.meets(min(entered, t), f.act(rule, target, "")) {
			return true
		}
	}
	return false
}

func (f *firewall) act(s *uci.Section, target, how string) Verdict {
	kind := map[string]Kind{"accept": Safe, "reject": Lockout, "drop": Lockout}[strings.ToLower(target)]
	if kind == "" {
		return because(Unknown, "firewall", s, "has an action that is not understood")
	}
	v := because(kind, "firewall", s, "%ss connections from %s to %s %s", strings.ToLower(target), f.From, f.To, how)
	v.Reason = strings.TrimSpace(v.Reason)
	return v
}

func (f *firewall) matches(rule *uci.Section) truth {
	device := rule.Get("device")
	onDevice := truthOf(device == "" || device == f.Device)
	if strings.ContainsAny(device, "!*+") {
		onDevice = maybe
	}
	return min(ruleGrammar.applies(rule, f.From), onDevice, f.fromCaller(rule, "dest_port"), addressIn(items(rule, "dest_ip"), f.To.Addr()))
}

// fromCaller is what rules and redirects have in common.
func (f *firewall) fromCaller(s *uci.Section, portOption string) truth {
	ports := portIn(items(s, portOption), f.To.Port())
	if s.Get("src_port") != "" {
		ports = min(ports, maybe) // the next connection's is not known
	}
	mac := among(items(s, "src_mac"), func(item string) truth {
		if f.MAC == "" || len(item) != len(f.MAC) || item[2] != ':' {
			return maybe
		}
		return truthOf(strings.EqualFold(item, f.MAC))
	})
	return min(carriesTCP(s, ports), mac, addressIn(items(s, "src_ip"), f.From))
}
