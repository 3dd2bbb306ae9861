package netconfig

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A Fault is a value that netifd refuses.
type Fault struct {
	Option string
	// Index is the place of Value among the option's items.
	Index int
	Value string
	// Want completes "must be ...".
	Want string
}

// Static returns the addresses that netifd gives an interface of proto static. One
// fault fails the whole set-up: the interface stays down, with no address of either family.
func Static(iface *uci.Section) ([]netip.Prefix, []Fault) {
	var faults []Fault
	checkAddress := func(option string, family Family, want string) {
		value := scalar(iface, option)
		if _, ok := family.address(value); !ok && value != "" {
			faults = append(faults, Fault{Option: option, Value: value, Want: want})
		}
	}

	length, ok := IPv4.netmask(iface)
	if !ok {
		faults = append(faults, Fault{"netmask", 0, iface.Get("netmask"), "a netmask such as 255.255.255.0"})
	}
	checkAddress("broadcast", IPv4, "an IPv4 address")
	checkAddress("ptpaddr", IPv4, "an IPv4 address")

	var addresses []netip.Prefix
	ipv4, ipv6 := array(iface, "ipaddr"), array(iface, "ip6addr")
	for i, item := range ipv4 {
		address, ok := IPv4.prefix(item, length)
		if !ok {
			faults = append(faults, Fault{"ipaddr", i, item, "an IPv4 address or CIDR"})
		}
		addresses = append(addresses, address)
	}
	for i, item := range ipv6 {
		address, ok := IPv6.prefix(item, int(IPv6))
		if !ok || address.Addr().As16()[0] == 0xff {
			faults = append(faults, Fault{"ip6addr", i, item, "an IPv6 address or CIDR that is not multicast"})
		}
		addresses = append(addresses, address)
	}
	for i, item := range array(iface, "ip6prefix") {
		if _, ok := RoutedPrefix(item); !ok {
			faults = append(faults, Fault{"ip6prefix", i, item, "an IPv6 prefix with a length from 1 to 64"})
		}
	}

	// A gateway is read only beside an address of its family.
	if len(ipv4) > 0 {
		checkAddress("gateway", IPv4, "an IPv4 address without a length")
	}
	if len(ipv6) > 0 {
		checkAddress("ip6gw", IPv6, "an IPv6 address without a length")
	}
	if faults != nil {
		return nil, faults
	}
	return addresses, nil
}

// maxRoutedPrefix is the longest item that fits netifd's buffer.
const maxRoutedPrefix = 126

// RoutedPrefix reads an item of ip6prefix: ADDRESS/LENGTH[,PREFERRED[,VALID[,KEY=VALUE...]]].
func RoutedPrefix(item string) (netip.Prefix, bool) {
	host, rest, _ := strings.Cut(strings.TrimLeft(item, "/"), "/")
	addr, ok := IPv6.address(host)
	fields := strings.FieldsFunc(rest, func(r rune) bool { return r == ',' })
	if !ok || len(fields) == 0 || len(item) > maxRoutedPrefix {
		return netip.Prefix{}, false
	}
	for _, field := range fields[min(3, len(fields)):] {
		if excluded, found := strings.CutPrefix(field, "excluded="); found && excluded != "" {
			host, _, hasLength := strings.Cut(excluded, "/")
			if _, ok := IPv6.address(host); !ok || !hasLength {
				return netip.Prefix{}, false
			}
		}
	}
	// The length ends at the first character that is no digit, and is kept in one byte.
	text := strings.TrimLeft(fields[0], " \t+")
	n, _ := strconv.ParseUint(strings.TrimSuffix(text, strings.TrimLeft(text, "0123456789")), 10, 32)
	length := int(n % 256)
	return netip.PrefixFrom(addr, length), 1 <= length && length <= 64
}
