// Package netconfig reads the values of package network as netifd does, quirks included.
//
// Validation and the lockout verdict share it, so that they cannot disagree about
// what the router will accept. It is pure, and knows nothing of either.
package netconfig

import (
	"math"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A Family is the length of its addresses, in bits.
type Family int

// The families.
const (
	IPv4 Family = 32
	IPv6 Family = 128
)

// Target returns the destination of a route or route6 section.
func Target(route *uci.Section) (netip.Prefix, bool) {
	family := IPv4
	if route.Type == "route6" {
		family = IPv6
	}
	length, ok := family.netmask(route)
	if !ok {
		return netip.Prefix{}, false
	}
	return family.prefix(scalar(route, "target"), length)
}

// scalar returns an option that netifd expects to be plain. It overlooks a list in that place.
func scalar(s *uci.Section, option string) string {
	if o, _ := s.Option(option); o.List {
		return ""
	}
	return s.Get(option)
}

// array splits a plain option into words. A list's items stay whole.
func array(s *uci.Section, option string) []string {
	if o, _ := s.Option(option); o.List {
		return o.Values
	}
	return strings.FieldsFunc(s.Get(option), func(r rune) bool { return r == ' ' || r == '\t' })
}

func (f Family) address(text string) (netip.Addr, bool) {
	addr, err := netip.ParseAddr(text)
	return addr, err == nil && addr.Zone() == "" && addr.BitLen() == int(f)
}

// prefix reads ADDRESS/MASK, or a bare ADDRESS, which gets the given length.
func (f Family) prefix(text string, length int) (netip.Prefix, bool) {
	host, mask, hasMask := strings.Cut(text, "/")
	addr, ok := f.address(host)
	if ok && hasMask {
		length, ok = f.length(mask)
	}
	return netip.PrefixFrom(addr, length), ok
}

// netmask returns the length that a section gives to its bare addresses.
func (f Family) netmask(s *uci.Section) (int, bool) {
	if mask := scalar(s, "netmask"); mask != "" {
		return f.length(mask)
	}
	return int(f), true
}

// length reads a mask. Of a dotted one, only the leading ones count. An empty one is 0.
func (f Family) length(mask string) (int, bool) {
	if strings.Contains(mask, ".") {
		value, ok := dotted(mask)
		return bits.LeadingZeros32(^value), ok && f == IPv4
	}
	if mask == "" {
		return 0, true
	}
	n, ok := number(strings.TrimPrefix(strings.TrimLeft(mask, " \t"), "+"))
	return int(n), ok && n <= uint32(f)
}

// dotted reads as inet_aton does: the last of up to four numbers fills the bytes that are left.
func dotted(text string) (value uint32, ok bool) {
	parts := strings.Split(text, ".")
	if len(parts) > 4 {
		return 0, false
	}
	for i, part := range parts {
		limit, shift := uint32(math.MaxUint8), 24-8*i
		if i == len(parts)-1 {
			limit, shift = math.MaxUint32>>(8*i), 0
		}
		n, ok := number(part)
		if !ok || n > limit {
			return 0, false
		}
		value |= n << shift
	}
	return value, true
}

// number reads C's notation, in which 024 is twenty.
func number(text string) (uint32, bool) {
	base := 10
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		text, base = digits, 16
	} else if strings.HasPrefix(text, "0") {
		base = 8
	}
	n, err := strconv.ParseUint(text, base, 32)
	return uint32(n), err == nil
}
