package lockout

import (
	"cmp"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A network is package network, as netifd reads it.
type network struct {
	*uci.Package
	running map[string]string
}

// InterfacesOn returns the enabled interfaces that run on a device.
func InterfacesOn(p *uci.Package, device string) []*uci.Section {
	return network{Package: p}.on(device)
}

func (n network) on(device string) []*uci.Section {
	return slices.DeleteFunc(n.interfaces(), func(iface *uci.Section) bool { return n.deviceOf(iface) != device })
}

func (n network) interfaces() []*uci.Section {
	return slices.DeleteFunc(n.OfType("interface"), func(s *uci.Section) bool { return s.Get("disabled") == "1" })
}

func (n network) find(name string) *uci.Section {
	if s := n.Section(name); s != nil && s.Type == "interface" && s.Get("disabled") != "1" {
		return s
	}
	return nil
}

// isPlain is true of an interface that makes no device of its own.
func isPlain(iface *uci.Section) bool {
	return slices.Contains([]string{"", "none", "static", "dhcp", "dhcpv6"}, iface.Get("proto"))
}

// carrierOf returns the device that an interface is configured on.
func (n network) carrierOf(iface *uci.Section) string {
	device := cmp.Or(iface.Get("device"), iface.Get("ifname"))
	if parent, isAlias := strings.CutPrefix(device, "@"); isAlias {
		if s := n.find(parent); s != nil && !strings.HasPrefix(cmp.Or(s.Get("device"), s.Get("ifname")), "@") {
			return n.deviceOf(s)
		}
		return ""
	}
	if iface.Get("type") == "bridge" {
		return "br-" + iface.Name
	}
	return device
}

// deviceOf returns the device that has an interface's addresses.
func (n network) deviceOf(iface *uci.Section) string {
	switch proto := iface.Get("proto"); {
	case isPlain(iface) && iface.Get("device")+iface.Get("ifname")+iface.Get("type") == "":
		return n.running[iface.Name] // a radio's
	case isPlain(iface):
		return n.carrierOf(iface)
	case proto == "wireguard":
		return iface.Name
	default:
		return cmp.Or(n.running[iface.Name], proto+"-"+iface.Name)
	}
}

// addressesOf returns those that the file gives an interface. It is not sure if one is unreadable.
func addressesOf(iface *uci.Section) (all []netip.Prefix, sure bool) {
	options := map[string]string{"static": "ipaddr ip6addr", "wireguard": "addresses"}[iface.Get("proto")]
	sure = true
	for option := range strings.FieldsSeq(options) {
		for text := range strings.FieldsSeq(iface.Get(option)) {
			prefix, ok := prefixOf(text, iface.Get("netmask"))
			if sure = sure && ok; ok {
				all = append(all, prefix)
			}
		}
	}
	return all, sure
}

// prefixOf reads ADDRESS or ADDRESS/MASK. An IPv4 address without a mask takes netmask.
func prefixOf(text, netmask string) (netip.Prefix, bool) {
	host, mask, _ := strings.Cut(text, "/")
	addr, err := netip.ParseAddr(host)
	if addr.Is4() {
		mask = cmp.Or(mask, netmask)
	}
	length, notNumber := strconv.Atoi(cmp.Or(mask, strconv.Itoa(addr.BitLen())))
	if dotted, _ := netip.ParseAddr(mask); dotted.Is4() {
		length, notNumber = 0, nil
		for _, b := range dotted.As4() {
			length += bits.OnesCount8(b)
		}
	}
	prefix := netip.PrefixFrom(addr, length)
	return prefix, err == nil && notNumber == nil && prefix.IsValid()
}

// ownerOf returns the enabled interface to which the file gives an address, or nil.
func (n network) ownerOf(addr netip.Addr) *uci.Section {
	for _, iface := range n.interfaces() {
		if all, _ := addressesOf(iface); slices.ContainsFunc(all, func(p netip.Prefix) bool { return p.Addr() == addr }) {
			return iface
		}
	}
	return nil
}

// linkTo returns an address on a device whose subnet holds a neighbour, if there is one.
func (n network) linkTo(device string, neighbour netip.Addr) (link netip.Prefix) {
	for _, iface := range n.on(device) {
		all, _ := addressesOf(iface)
		if i := slices.IndexFunc(all, func(p netip.Prefix) bool { return p.Contains(neighbour) }); i >= 0 && all[i].Bits() > link.Bits() {
			link = all[i]
		}
	}
	return link
}

// serves reports whether an interface may have an address of some family.
func serves(iface *uci.Section, family netip.Addr) bool {
	switch iface.Get("proto") {
	case "", "none":
		return false
	case "dhcpv6":
		return family.Is6()
	case "static":
		return family.Is6() || iface.Get("ipaddr") != ""
	}
	return true
}
