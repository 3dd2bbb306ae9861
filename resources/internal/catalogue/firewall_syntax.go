package catalogue

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/uapi/uapi/openwrt/uci"
)

// This file has the spellings that fw4 takes, and reads them as it does.

const (
	policies Words = "ACCEPT REJECT DROP"
	families Words = "any ipv4 ipv6"

	// The order of these decides what an abbreviation means. All kinds of section share one list of targets.
	fw4Targets      Words = "ACCEPT REJECT DROP NOTRACK HELPER MARK DSCP DNAT SNAT MASQUERADE"
	fw4RejectCodes  Words = "tcp-reset port-unreachable admin-prohibited host-unreachable no-route"
	fw4Reflections  Words = "internal external"
	fw4IncludeTypes Words = "script nftables"
	fw4Positions    Words = `ruleset-prepend ruleset-postpend ruleset-append table-prepend table-postpend table-append
		chain-prepend chain-postpend chain-append`

	fw4RuleTargets     Words = "ACCEPT REJECT DROP NOTRACK MARK DSCP HELPER"
	fw4RedirectTargets Words = "DNAT SNAT"
	fw4NATTargets      Words = "SNAT MASQUERADE ACCEPT"

	fw4IPv4Helpers Words = "irc netbios-ns pptp rtsp snmp"
	fw4Helpers           = "amanda ftp Q.931 RAS sane sip tftp " + fw4IPv4Helpers

	fw4ProtoNames Words = `tcp udp tcpudp icmp icmpv6 ipv6-icmp igmp esp ah gre sctp udplite dccp ipv6 ipencap ospf pim
		vrrp l2tp all any *`
	// fw4RareProtos are the other names that nft knows with musl, OpenWrt's C library.
	fw4RareProtos Words = `comp ddp egp encap ggp hmp idpr-cmtp idrp ipip ipv6-frag ipv6-nonxt ipv6-opts ipv6-route
		iso-tp4 pup rdp rspf rsvp skip st vmtp xns-idp xtp`

	firewallName = `[A-Za-z_][A-Za-z0-9_.-]*`
	upTo255      = `[0-9]|[1-9][0-9]|1[0-9]{2}|2[0-4][0-9]|25[0-5]`
	fw4SlowUnits = `m|mi|min|minu|minut|minute|h|ho|hou|hour|d|da|day`
	fw4Unit      = `(/(s|se|sec|seco|secon|second|` + fw4SlowUnits + `))?`
	fw4Clock     = `([01]?[0-9]|2[0-3])(:[0-5]?[0-9]){0,2}`
	fw4Shortened = "one of those in any case, or cut short"
)

var (
	fw4Policy      = &Format{Noun: fw4Shortened, Shortened: policies}
	fw4RejectCode  = &Format{Noun: fw4Shortened, Shortened: fw4RejectCodes}
	fw4Reflection  = &Format{Noun: fw4Shortened, Shortened: fw4Reflections}
	fw4IncludeType = &Format{Noun: fw4Shortened, Shortened: fw4IncludeTypes}
	fw4Position    = &Format{Noun: fw4Shortened, Shortened: fw4Positions}

	// A short target may stand for one of another kind of section.
	fw4RuleTarget = &Format{
		Noun: fw4Shortened, Shortened: fw4RuleTargets,
		Check: func(s string) bool { return fw4RuleTargets.Has(fw4Enum(s, fw4Targets)) },
	}
	fw4RedirectTarget = &Format{
		Noun: fw4Shortened, Shortened: fw4RedirectTargets,
		Check: func(s string) bool { return fw4RedirectTargets.Has(fw4Enum(s, fw4Targets)) },
	}
	fw4NATTarget = &Format{
		Noun: fw4Shortened, Shortened: fw4NATTargets,
		Check: func(s string) bool { return fw4NATTargets.Has(fw4Enum(s, fw4Targets)) },
	}

	fw4FamilyName = &Format{
		Noun: "a spelling such as 4, 6, inet or all", Pattern: `all|\*|inet[46]?|([Ii][Pp][Vv]?)?[46]`,
	}
	zoneNameFormat = &Format{Noun: "a letter or _, then letters, digits, _, . or -", Pattern: firewallName}

	fw4DeviceName = &Format{Noun: "a device name", Pattern: `[A-Za-z0-9_][A-Za-z0-9_.-]*\*?`}
	fw4Device     = &Format{Noun: "a device name of up to 15 bytes, which may end in *", Check: fw4IsDevice}
	fw4ZoneDevice = &Format{Negatable: &Format{
		Noun: "a device name of up to 15 bytes, which may end in +",
		Check: func(s string) bool {
			return s == "+" || fw4IsDevice(strings.Replace(s, "+", "*", 1))
		},
	}}
	fw4MAC = &Format{
		Noun: "a MAC address such as 02:00:00:00:00:01", Pattern: `[0-9A-Fa-f]{1,2}([:-][0-9A-Fa-f]{1,2}){5}`,
	}

	protoNumber = &Format{Noun: "a protocol number", Pattern: upTo255}
	fw4Proto    = &Format{
		Noun:    "a protocol's number, or another name that nft knows",
		Pattern: upTo255, AnyCase: fw4ProtoNames + " " + fw4RareProtos,
	}

	// rateLimit was released, and admits 0.
	rateLimit = &Format{Noun: "a rate such as 10/second", Pattern: `[0-9]{1,9}` + fw4Unit}
	fw4Rate   = &Format{Noun: "a rate such as 10/second", Pattern: `0*[1-9][0-9]{0,8}` + fw4Unit}

	dscpValue = &Format{
		Noun:    "a DSCP class such as AF11, or 0 to 63",
		Pattern: `[Cc][Ss][0-7]|[Aa][Ff][1-4][1-3]|[BbLl][Ee]|[Ee][Ff]|[0-9]|[1-5][0-9]|6[0-3]|0[xX][0-3]?[0-9A-Fa-f]`,
	}
	icmpType = &Format{
		Noun:    "a name such as echo-request, or TYPE or TYPE/CODE",
		Pattern: `[A-Za-z][A-Za-z0-9-]*|[0-9]{1,3}(/[0-9]{1,3})?`,
	}

	fw4Time = &Format{Noun: "a time such as 18:30 or 18:30:00", Pattern: fw4Clock}
	fw4Date = &Format{
		Noun: "a date from 1970 to 2038, such as 2030-12-31 or 2030-12-31T18:30:00",
		Check: func(s string) bool {
			_, ok := fw4ParseDate(s)
			return ok
		},
	}
	fw4Days = &Format{Negatable: &Format{
		Noun: `days such as "Sat Sun"`,
		Check: func(s string) bool {
			isUnknown := func(day string) bool {
				return fw4Enum(day, "Monday Tuesday Wednesday Thursday Friday Saturday Sunday") == ""
			}
			days := strings.FieldsFunc(s, func(c rune) bool { return c == ' ' })
			return len(days) > 0 && !slices.ContainsFunc(days, isUnknown)
		},
	}}

	fw4Address = &Format{
		Noun: "an IP address, CIDR, address/mask, range or interface",
		Check: func(s string) bool {
			return isAddressMatch(s) || uci.ValidName(s)
		},
	}
	matchAddress = &Format{Negatable: fw4Address}
	matchPort    = &Format{Negatable: portRange}
)

// fw4Enum returns the first choice that begins with s, whatever its case, or "".
func fw4Enum(s string, choices Words) string {
	for choice := range strings.FieldsSeq(string(choices)) {
		if s != "" && len(s) <= len(choice) && strings.EqualFold(s, choice[:len(s)]) {
			return choice
		}
	}
	return ""
}

// fw4Bool returns on, off, or "" for any other text.
func fw4Bool(s string) string {
	switch s {
	case "1", "on", "true", "yes":
		return on
	case "0", "off", "false", "no":
		return off
	default:
		return ""
	}
}

// fw4Number returns a decimal number, or 0 for any other text.
func fw4Number(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 64)
	return n
}

func fw4Negated(s string) (value string, negated bool) {
	value, negated = strings.CutPrefix(strings.TrimSpace(s), "!")
	return strings.TrimSpace(value), negated
}

// fw4IsDevice leaves out names such as 1.2, which fw4 takes for an address and does not quote.
func fw4IsDevice(s string) bool {
	return len(s) <= 15 && fw4DeviceName.Valid(s) && (s[0] > '9' || strings.Trim(s, "0123456789abcdefABCDEF.-") != "")
}

func fw4IsHelper(s string) bool { return fw4Helpers.Has(s) }

// fw4Family reads the option family as 4, 6, or 0 for both.
func fw4Family(s string) int {
	switch {
	case s == "inet" || strings.Contains(s, "4"):
		return 4
	case strings.Contains(s, "6"):
		return 6
	default:
		return 0
	}
}

func fw4ParseDate(s string) (time.Time, bool) {
	// time.Parse would also take a fraction of a second.
	if _, clock, hasClock := strings.Cut(s, "T"); s == "" || hasClock && !fw4Time.Valid(clock) {
		return time.Time{}, false
	}
	for _, layout := range []string{"2006", "2006-1", "2006-1-2", "2006-1-2T15", "2006-1-2T15:4", "2006-1-2T15:4:5"} {
		if t, err := time.Parse(layout, s); err == nil {
			return t, t.Year() >= 1970 && t.Year() <= 2038
		}
	}
	return time.Time{}, false
}

func isAddressMatch(s string) bool {
	if suffix, bits, ok := strings.Cut(s, "/-"); ok { // the low bits of an address
		return networkFamily(suffix+"/"+bits) != 0
	}
	a, b, pair := strings.Cut(strings.Replace(s, "-", "/", 1), "/")
	return networkFamily(s) != 0 || pair && family(a) != 0 && family(a) == family(b)
}

// fw4FamilyOf is that of an address, subnet or range, and 0 for an interface.
func fw4FamilyOf(s string) int {
	s, _ = fw4Negated(s)
	if end := strings.IndexAny(s, "/-"); end >= 0 {
		s = s[:end]
	}
	return family(s)
}

// fw4AddressFamily is the family that all the addresses have, or else 0.
func fw4AddressFamily(addresses []string) int {
	if len(addresses) == 0 {
		return 0
	}
	first := fw4FamilyOf(addresses[0])
	if slices.ContainsFunc(addresses, func(s string) bool { return fw4FamilyOf(s) != first }) {
		return 0
	}
	return first
}

// fw4IsSubnet reports whether an address has a mask that leaves any bit free.
func fw4IsSubnet(s string) bool {
	address, mask, masked := strings.Cut(s, "/")
	parsed, err := netip.ParseAddr(address)
	return masked && err == nil && mask != strconv.Itoa(parsed.BitLen()) && mask != "255.255.255.255"
}

// fw4IsPrefix reports whether an address match can be written as a CIDR.
func fw4IsPrefix(s string) bool {
	_, mask, _ := strings.Cut(s, "/")
	return networkFamily(s) != 0 || isNetmask(mask)
}

// The names of ICMP types, by the families that have them.
const (
	fw4ICMPBoth Words = `echo-request ping echo-reply pong destination-unreachable port-unreachable
		communication-prohibited redirect router-advertisement router-solicitation time-exceeded ttl-exceeded
		ttl-zero-during-transit ttl-zero-during-reassembly parameter-problem`
	fw4ICMP4 Words = `network-unreachable host-unreachable protocol-unreachable fragmentation-needed source-route-failed
		network-unknown host-unknown network-prohibited host-prohibited TOS-network-unreachable TOS-host-unreachable
		host-precedence-violation precedence-cutoff source-quench network-redirect host-redirect TOS-network-redirect
		TOS-host-redirect ip-header-bad required-option-missing timestamp-request timestamp-reply address-mask-request
		address-mask-reply`
	// A name with "neighbor" may also be spelled with "neighbour".
	fw4ICMP6 Words = `no-route address-unreachable packet-too-big bad-header unknown-header-type unknown-option
		multicast-listener-query multicast-listener-report multicast-listener-done neighbor-solicitation
		neighbor-advertisement router-renumbering node-info-query node-info-response
		inverse-neighbor-discovery-solicitation-message inverse-neighbor-discovery-advertisement-message
		v2-multicast-listener-report home-agent-address-discovery-request-message
		home-agent-address-discovery-reply-message mobile-prefix-solicitation mobile-prefix-advertisement
		certification-path-solicitation-message certification-path-advertisement-message seamoby-protocol-message
		multicast-router-advertisement multicast-router-solicitation multicast-router-termination fmipv6-message
		rpl-control-message ilnpv6-locator-update-message duplicate-address-request duplicate-address-confirmation
		mpl-control-message extended-echo-request extended-ping extended-echo-reply extended-pong`
)

func fw4ICMPType(s string) (is4, is6 bool) {
	typ, code, hasCode := strings.Cut(s, "/")
	_, typeErr := strconv.ParseUint(typ, 10, 8)
	_, codeErr := strconv.ParseUint(code, 10, 8)
	if typeErr == nil && (!hasCode || codeErr == nil) || fw4ICMPBoth.Has(s) {
		return true, true
	}
	return fw4ICMP4.Has(s), fw4ICMP6.Has(strings.Replace(s, "neighbour", "neighbor", 1))
}

// fw4ICMPFamily is the one family that has any of the types, or else 0.
func fw4ICMPFamily(types []string) int {
	var has4, has6 bool
	for _, s := range types {
		is4, is6 := fw4ICMPType(s)
		has4 = has4 || is4
		has6 = has6 || is6
		if has4 && has6 {
			break
		}
	}
	return fw4OnlyFamily(has4, has6)
}

func fw4OnlyFamily(has4, has6 bool) int {
	switch {
	case has4 == has6:
		return 0
	case has4:
		return 4
	default:
		return 6
	}
}
