package catalogue

import (
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var networkRules = &Resource{
	Path:    "network/rules",
	Package: "network",
	Type:    "rule",
	Prefix:  "r",
	Dialect: Blobmsg,
	Reloads: reloadNetwork,
	Tidy:    checkSentRuleAction,
	Rules:   checkPolicyRule,
	Across:  checkRuleTable,
	V2:      networkRulesInV2,
	Doc:     "IPv4 policy routing rules. Actions `lookup` and `goto` need the field of that name.",
	Fields: []Field{
		{Name: "in", Format: sectionID, Refers: networkLogical, Doc: "Incoming interface."},
		{Name: "out", Format: sectionID, Refers: networkLogical, Doc: "Outgoing interface."},
		{Name: "src", Format: networkRuleAddress, Doc: "Source network, in IPv4."},
		{Name: "dest", Format: networkRuleAddress, Doc: "Destination network, in IPv4."},
		{Name: "mark", Format: markValue, Doc: "Firewall mark."},
		{
			Name: "priority", Kind: Int,
			Doc: "Position among the rules; lower comes first. Unset counts from 1, in file order.",
		},
		{Name: "lookup", Kind: Int, Range: tableRange, Quirks: &Quirks{Names: tableNames}, Doc: "Table to look up."},
		{Name: "goto", Kind: Int, Doc: "Later priority to continue at."},
		{
			Name: "action", Enum: "lookup goto unreachable prohibit blackhole throw", Quirks: networkRuleAction,
			Doc: "What to do with matching traffic. The kernel has no throw.",
		},
		{Name: "invert", Kind: Bool, Default: off, Doc: "Match the opposite."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Ignore the rule."},
		{
			Name: "suppress_prefixlength", Kind: Int, Range: &Range{0, 128},
			Doc: "Ignore routes with a prefix this short or shorter.",
		},
		{Name: "tos", Kind: Int, Range: networkByte, Doc: "Type of service: a multiple of 4, up to 28."},
		{
			Name: "ipproto", Kind: IntOrString, Format: networkProtocolName, Range: networkByte,
			Doc: "IP protocol, from 1.",
		},
		{Name: "uidrange", Format: networkUIDRange, Doc: "Local users."},
		{Name: "sport", Format: portRange, Doc: "Source port, or LOW-HIGH, from 1 to 65534."},
		{Name: "dport", Format: portRange, Doc: "Destination port, or LOW-HIGH, from 1 to 65534."},
	},
	LaterFields: []Field{
		{
			Name: "lookup_name", Option: "lookup", Format: networkTableWord, Quirks: &Quirks{NameOf: "lookup"},
			Doc: "Table to look up, by name.",
		},
	},
}

var networkRules6 = &Resource{
	Path:    "network/rules6",
	Package: "network",
	Type:    "rule6",
	Prefix:  "r",
	Later:   true,
	Dialect: Blobmsg,
	Reloads: reloadNetwork,
	Tidy:    checkSentRuleAction,
	Rules:   checkPolicyRule,
	Across:  checkRuleTable,
	Doc:     "IPv6 policy routing rules. Actions `lookup` and `goto` need the field of that name.",
	Fields: []Field{
		{Name: "in", Format: sectionID, Refers: networkLogical, Doc: "Incoming interface."},
		{Name: "out", Format: sectionID, Refers: networkLogical, Doc: "Outgoing interface."},
		{Name: "src", Format: ipv6Network, Doc: "Source network, in IPv6."},
		{Name: "dest", Format: ipv6Network, Doc: "Destination network, in IPv6."},
		{Name: "mark", Format: markValue, Doc: "Firewall mark."},
		{
			Name: "priority", Kind: Int,
			Doc: "Position among the rules; lower comes first. Unset counts from 1, in file order.",
		},
		{Name: "lookup", Kind: Int, Range: tableRange, Quirks: &Quirks{Names: tableNames}, Doc: "Table to look up."},
		{Name: "goto", Kind: Int, Doc: "Later priority to continue at."},
		{
			Name: "action", Enum: "lookup goto unreachable prohibit blackhole", Quirks: networkRuleAction,
			Doc: "What to do with matching traffic.",
		},
		{Name: "invert", Kind: Bool, Default: off, Doc: "Match the opposite."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Ignore the rule."},
		{
			Name: "suppress_prefixlength", Kind: Int, Range: &Range{0, 128},
			Doc: "Ignore routes with a prefix this short or shorter.",
		},
		{Name: "tos", Kind: Int, Range: networkByte, Doc: "Type of service: a multiple of 4."},
		{
			Name: "ipproto", Kind: IntOrString, Format: networkProtocolName, Range: networkByte,
			Doc: "IP protocol, from 1.",
		},
		{Name: "uidrange", Format: networkUIDRange, Doc: "Local users."},
		{Name: "sport", Format: portRange, Doc: "Source port, or LOW-HIGH, from 1 to 65534."},
		{Name: "dport", Format: portRange, Doc: "Destination port, or LOW-HIGH, from 1 to 65534."},
		{
			Name: "lookup_name", Option: "lookup", Format: networkTableWord, Quirks: &Quirks{NameOf: "lookup"},
			Doc: "Table to look up, by name.",
		},
	},
}

var (
	// netifd drops a rule whose action is "lookup" or "goto". It infers both from the options of those names.
	networkRuleAction = &Quirks{Implied: "lookup goto", InForce: func(rule *uci.Section, stored string) string {
		switch {
		case stored != "":
			return stored
		case rule.Get("goto") != "":
			return "goto"
		case rule.Get("lookup") != "":
			return "lookup"
		default:
			return ""
		}
	}}

	networkProtocolName = &Format{Noun: "a protocol's name", Pattern: `[A-Za-z][A-Za-z0-9.-]*`}
	networkUIDRange     = &Format{Noun: "a user id or a range such as 1000-1999", Pattern: `[0-9]{1,10}(-[0-9]{1,10})?`}
	// networkRuleAddress admits IPv6 because documents of the first release may hold it. checkPolicyRule does not.
	networkRuleAddress = &Format{
		Noun: "an IP address or CIDR",
		Check: func(s string) bool {
			return networkFamily(s) != 0 || networkMaskedIPv4.Valid(s)
		},
	}
)

// networkProtocols are the names that musl knows. It does not read /etc/protocols.
const networkProtocols Words = `ip icmp igmp ggp ipencap st tcp egp pup udp hmp xns-idp rdp iso-tp4 xtp ddp idpr-cmtp
ipv6 ipv6-route ipv6-frag idrp rsvp gre esp ah skip ipv6-icmp ipv6-nonxt ipv6-opts rspf vmtp ospf ipip encap pim raw`

// checkSentRuleAction sees an implied action before it is dropped, which checkPolicyRule cannot.
func checkSentRuleAction(d Draft) {
	action := d.Section().Get("action")
	if d.Changed("action") || d.Sent("action") && networkRuleAction.Implied.Has(action) {
		checkRuleAction(d)
	}
}

func checkRuleAction(d Draft) {
	// API v2 reads every rule without an action as a lookup, so its Value will not do.
	action := networkRuleAction.InForce(d.Section(), d.Section().Get("action"))
	switch {
	case d.Refused("action"):
	case action == "throw":
		d.Conflict("action", "throw is for routes, and in a rule it discards the traffic; use goto, or a throw route")
	case action == "goto":
		d.Require("goto", "for action goto")
	case (action == "" || action == "lookup") && !d.Has("lookup", "lookup_name") && !d.Refused("goto"):
		d.Require("lookup", "for action lookup")
	case action != "" && d.Has("goto"):
		d.Conflict("goto", "must be left out for action %s, or the rule does not do that", action)
	}
}

func checkPolicyRule(d Draft) {
	if !d.Changed("action") {
		checkRuleAction(d)
	}
	isIPv4 := d.Section().Type == "rule"
	for _, field := range [...]string{"src", "dest"} {
		if isIPv4 && networkFamily(d.Value(field)) == 6 {
			d.InvalidFormat(field, "must be IPv4, or netifd drops the rule; use network/rules6")
		}
	}

	const refused = "or the kernel refuses the rule"
	target, hasTarget := networkNumber(d.Value("goto"))
	if priority, ok := networkNumber(d.Value("priority")); ok && hasTarget && target <= priority {
		d.OutOfRange("goto", "must be above the rule's own priority, %s", refused)
	}
	if tos, _ := networkNumber(d.Value("tos")); tos%4 != 0 || isIPv4 && tos > 28 {
		d.OutOfRange("tos", "must be a multiple of 4, and for IPv4 at most 28, %s", refused)
	}
	if low, high, ok := networkSpan(d.Value("uidrange")); ok && low > high {
		d.OutOfRange("uidrange", "must begin with its lower end, %s", refused)
	}
	for _, field := range [...]string{"sport", "dport"} {
		if strings.Contains(d.Value(field), ":") {
			d.InvalidFormat(field, `must have "-" in a range, or netifd matches only the first port`)
		} else if low, high, ok := networkSpan(d.Value(field)); ok && (low == 0 || high > 65534) {
			d.OutOfRange(field, "must be within 1-65534, %s", refused)
		}
	}

	protocol := d.Value("ipproto")
	if n, _ := networkNumber(protocol); n == 0 && protocol != "" && !networkProtocols.Has(protocol) {
		d.InvalidFormat("ipproto", "must be a number from 1, or a common name such as tcp, or netifd drops the rule")
	}
}

func checkRuleTable(d Draft) { checkRoutingTable(d, "lookup_name", "drops the rule") }

func networkNumber(text string) (uint64, bool) {
	n, err := strconv.ParseUint(text, 10, 64)
	return n, err == nil
}

// networkSpan reads LOW-HIGH, or one number for both.
func networkSpan(text string) (low, high uint64, ok bool) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	low, lowOK := networkNumber(from)
	high, highOK := networkNumber(to)
	return low, high, lowOK && highOK
}
