package catalogue

import (
	"math/bits"
	"strconv"
	"strings"
)

// mwan3Unloaded is what a word that iptables does not know leads to, since mwan3 loads its rules all at once.
const mwan3Unloaded = "iptables would load none of mwan3's rules"

func mwan3CheckGlobals(d Draft) {
	mask, err := strconv.ParseUint(d.Value("mmx_mask"), 0, 32)
	if err == nil && bits.OnesCount64(mask) < 3 {
		d.OutOfRange("mmx_mask", "must have at least 3 bits set, or no mark is left for an uplink")
	}
	servicesRefuseValues(d, "loglevel", "err warn", "with which "+mwan3Unloaded+"; use error or warning")
}

func mwan3CheckInterfaceID(d Draft) {
	if id := d.Section().Name; id != "" && !servicesKnowsInterface(d.Package("network"), id) {
		d.Conflict("id", "must be the id of a network interface, such as wan, or mwan3 never uses this uplink")
	}
}

func mwan3CheckTracking(d Draft) {
	const offline = "or the uplink is always offline"
	if ttl, ok := servicesNumber(d, "max_ttl"); ok && (ttl < 1 || ttl > 255) {
		d.OutOfRange("max_ttl", "must be from 1 to 255, %s", offline)
	}
	targets := d.Values("track_ip")
	if targets == nil {
		return
	}
	if needed, _ := servicesNumber(d, "reliability"); needed > len(targets) {
		d.Conflict("reliability", "must not exceed the number of track_ip items, %s", offline)
	}
	method := d.Value("track_method")
	if d.Value("check_quality") == on && method != "" && method != "ping" && method != "httping" {
		d.Conflict("check_quality", "needs track_method ping or httping, %s", offline)
	}
	for i, target := range targets {
		if mwan3OtherFamily(d, family(target)) {
			d.Conflict(item("track_ip", i), "is not of the uplink's family, so it never answers; change one of them")
		}
	}
}

// mwan3OtherFamily reports whether the section's family rules out addresses of an IP version.
func mwan3OtherFamily(d Draft, version int) bool {
	return version == 4 && d.Value("family") == "ipv6" || version == 6 && d.Value("family") == "ipv4"
}

func mwan3CheckMember(d Draft) {
	if metric, _ := servicesNumber(d, "metric"); metric > 256 {
		d.OutOfRange("metric", "must be at most 256, or mwan3 leaves the member out of its policies")
	}
}

func mwan3CheckID(d Draft) {
	if len(d.Section().Name) > mwan3MaxID {
		d.InvalidFormat("id", "must have at most 15 characters, or mwan3 ignores the section")
	}
}

func mwan3CheckRule(d Draft) {
	mwan3CheckID(d)
	if len(d.Value("use_policy")) > mwan3MaxID {
		d.Conflict("use_policy", "has more than 15 characters, and mwan3 ignores such a policy; give it a shorter id")
	}
	mwan3CheckMatch(d)
}

func mwan3CheckMatch(d Draft) {
	mwan3CheckPorts(d, "src_port")
	mwan3CheckPorts(d, "dest_port")
	seen := 0
	for _, field := range []string{"src_ip", "dest_ip"} {
		for network := range strings.SplitSeq(d.Value(field), ",") {
			version := networkFamily(network)
			if version == 0 {
				continue
			}
			if mwan3OtherFamily(d, version) || seen != 0 && version != seen {
				d.Conflict(field, "must be of the family of the rule and its other addresses, or mwan3 drops the rule")
				return
			}
			seen = version
		}
	}
}

func mwan3CheckPorts(d Draft, field string) {
	ports, proto := d.Value(field), d.Value("proto")
	if ports == "" {
		return
	}
	if proto != "tcp" && proto != "udp" && !d.Refused("proto") {
		d.Conflict(field, "needs proto tcp or udp, or mwan3 ignores it and the rule takes every port")
	}
	if !mwan3IsMultiport(ports) {
		d.InvalidFormat(field, "must be at most 15 numbers, with rising ranges such as 1000:2000, or %s", mwan3Unloaded)
	}
}

func mwan3IsMultiport(ports string) bool {
	for part := range strings.SplitSeq(ports, ",") {
		low, high, isRange := strings.Cut(part, ":")
		if strings.Contains(part, "-") || !isPortRange(part) || isRange && low == high {
			return false
		}
	}
	return strings.Count(ports, ",")+strings.Count(ports, ":") < 15
}
