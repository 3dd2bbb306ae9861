package lockout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/fw4"
)

var (
	zoneGrammar = grammar{
		scalars: "name family input output forward log",
		lists:   "network device subnet",
		flags:   "enabled masq masq6 masq_allow_invalid mtu_fix auto_helper counter",
	}
	ruleGrammar = grammar{
		scalars: "name family src dest target device log",
		lists:   "proto src_ip src_mac src_port dest_ip dest_port",
		flags:   "enabled counter",
	}
)

// A firewall is one connection's way through fw4's chains:
//
//	redirects of each zone -> rules from "*" -> for each zone: its rules, its policy -> the default policy
//
// An include may have rules at either end of each of these chains.
type firewall struct {
	Path
	config   *uci.Package
	network  network
	includes fw4.Includes
	// outcomes are those that the connection may have met so far, by fw4's own rules.
	outcomes []Verdict
	// mayStop and mayAdmit are the files of the includes that it may have met.
	mayStop, mayAdmit []string
}

func newFirewall(p Path, c Config, includes fw4.Includes) *firewall {
	return &firewall{Path: p, config: c["firewall"], network: network{c["network"], p.Devices}, includes: includes}
}

// addOutcome notes an outcome, and reports whether the way surely ends there.
func (f *firewall) addOutcome(t truth, outcome Verdict) bool {
	if t != no {
		f.outcomes = append(f.outcomes, outcome)
	}
	return t == yes
}

// verdict is the outcome on which every possible way through fw4's own rules agrees.
func (f *firewall) verdict() Verdict {
	if zone := f.repeatedZone(); zone != nil {
		return because(Unknown, "firewall", zone, "has the name of another")
	}
	f.walk()
	first, last := f.outcomes[0], f.outcomes[len(f.outcomes)-1]
	if i := slices.IndexFunc(f.outcomes, func(v Verdict) bool { return v.Kind != last.Kind }); i >= 0 {
		dissent := f.outcomes[i]
		return Verdict{Unknown, dissent.Section, dissent.Reason + ", if it applies; that cannot be told"}
	}
	return first
}

func (f *firewall) repeatedZone() *uci.Section {
	var names []string
	for _, zone := range f.config.OfType("zone") {
		if flag(zone, "enabled", yes) == no {
			continue
		}
		if slices.Contains(names, zone.Get("name")) {
			return zone
		}
		names = append(names, zone.Get("name"))
	}
	return nil
}

func (f *firewall) sections(typ string) []*uci.Section {
	given := slices.DeleteFunc(slices.Clone(f.ServiceRules), func(s *uci.Section) bool { return s.Type != typ })
	return append(given, f.config.OfType(typ)...)
}

func (f *firewall) walk() {
	f.noteGlobalIncludes()
	if !f.walkPrerouting() {
		f.walkInput()
	}
}

// walkPrerouting reports whether a port forward surely takes the connection.
func (f *firewall) walkPrerouting() bool {
	rules := f.sections("rule")
	f.noteMayDecide(yes, "dstnat", atStart)
	for _, zone := range f.config.OfType("zone") {
		name := zone.Get("name")
		in := f.inZone(zone)
		f.noteMayDecide(in, "dstnat_"+name, atStart)
		if f.redirect(zone) {
			return true
		}
		f.noteMayDecide(in, "dstnat_"+name, atEnd)
		for _, rule := range rules {
			if strings.EqualFold(rule.Get("target"), "notrack") && rule.Get("src") == name {
				untracked := because(Unknown, "firewall", rule, "leaves the connection untracked")
				f.addOutcome(min(in, f.matches(rule), maybe), untracked)
			}
		}
	}
	f.noteMayDecide(yes, "dstnat", atEnd)
	return false
}

func (f *firewall) walkInput() {
	rules := f.sections("rule")
	f.noteMayDecide(yes, "input", atStart)
	if f.runRules(rules, "*", yes) {
		return
	}
	defaults := cmp.Or(f.config.First("defaults"), &uci.Section{Type: "defaults", Name: "@defaults[0]"})
	policy := cmp.Or(defaults.Get("input"), "drop")
	for _, zone := range f.config.OfType("zone") {
		name := zone.Get("name")
		in := f.inZone(zone)
		f.noteMayDecide(in, "input_"+name, atStart)
		if f.runRules(rules, name, in) {
			return
		}
		f.noteMayDecide(in, "input_"+name, atEnd)
		if f.addOutcome(in, f.verdictOf(zone, cmp.Or(zone.Get("input"), policy), "by its input policy")) {
			return
		}
	}
	// To reject takes a rule, which comes before the includes. The other two are the chain's own policy.
	f.noteMayDecide(truthOf(!strings.EqualFold(policy, "reject")), "input", atEnd)
	f.addOutcome(yes, f.verdictOf(defaults, policy, "as "+f.Device+" is in no zone"))
}

// runRules goes through the input rules of one source, which the connection enters with a truth.
func (f *firewall) runRules(rules []*uci.Section, source string, entered truth) bool {
	for _, rule := range rules {
		target := strings.ToLower(rule.Get("target"))
		decides := !slices.Contains([]string{"", "mark", "dscp", "helper", "notrack"}, target)
		if !decides || rule.Get("src") != source || rule.Get("dest") != "" {
			continue
		}
		t := f.matches(rule)
		if f.addOutcome(min(entered, t), f.verdictOf(rule, target, "")) {
			return true
		}
	}
	return false
}

func (f *firewall) verdictOf(s *uci.Section, target, how string) Verdict {
	target = strings.ToLower(target)
	var kind Kind
	switch target {
	case "accept":
		kind = Safe
	case "reject", "drop":
		kind = Lockout
	default:
		return because(Unknown, "firewall", s, "has an action that is not understood")
	}
	v := because(kind, "firewall", s, "%ss connections from %s to %s %s", target, f.From, f.To, how)
	v.Reason = strings.TrimSpace(v.Reason)
	return v
}

func (f *firewall) matches(rule *uci.Section) truth {
	device := rule.Get("device")
	onDevice := truthOf(device == "" || device == f.Device)
	if strings.ContainsAny(device, "!*+") {
		onDevice = maybe
	}
	toRouter := addressIn(items(rule, "dest_ip"), f.To.Addr())
	return min(ruleGrammar.applies(rule, f.From), onDevice, f.fromCaller(rule, "dest_port"), toRouter)
}

// fromCaller is what rules and redirects have in common.
func (f *firewall) fromCaller(s *uci.Section, portOption string) truth {
	ports := portIn(items(s, portOption), f.To.Port())
	if s.Get("src_port") != "" {
		ports = min(ports, maybe) // the next connection's is not known
	}
	return min(carriesTCP(s, ports), macIn(items(s, "src_mac"), f.MAC), addressIn(items(s, "src_ip"), f.From))
}
