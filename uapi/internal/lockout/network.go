package lockout

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/netconfig"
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

// isUp is true of the name of an interface that is enabled, and that netifd does not refuse.
func (n network) isUp(name string) bool { return n.find(name) != nil && comesUp(n.find(name)) }

// runsOn is true of the name of an interface that is up on a device.
func (n network) runsOn(name, device string) bool {
	return n.isUp(name) && n.deviceOf(n.find(name)) == device
}

// protoIn takes an interface without a protocol for one of none.
func protoIn(iface *uci.Section, protos string) bool {
	return among(cmp.Or(iface.Get("proto"), "none"), protos)
}

// isPlain is true of an interface that makes no device of its own.
func isPlain(iface *uci.Section) bool {
	return protoIn(iface, "none static dhcp dhcpv6")
}

// carrierOf returns the device that an interface is configured on.
func (n network) carrierOf(iface *uci.Section) string {
	device := configuredDevice(iface)
	if name, isAlias := strings.CutPrefix(device, "@"); isAlias {
		parent := n.find(name)
		if parent == nil || !comesUp(parent) || strings.HasPrefix(configuredDevice(parent), "@") {
			return ""
		}
		return n.deviceOf(parent)
	}
	if iface.Get("type") == "bridge" {
		return "br-" + iface.Name
	}
	return device
}

// configuredDevice also reads ifname, the option's name before OpenWrt 21.02.
func configuredDevice(iface *uci.Section) string {
	return cmp.Or(iface.Get("device"), iface.Get("ifname"))
}

// isLoopback is true of a change to an interface on that device.
func isLoopback(c uci.Change) bool {
	return configuredDevice(c.Old) == "lo" || configuredDevice(c.New) == "lo"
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

// faultsOf returns the values over which netifd leaves an interface down.
func faultsOf(iface *uci.Section) []netconfig.Fault {
	if iface.Get("proto") != "static" {
		return nil
	}
	_, faults := netconfig.Static(iface)
	return faults
}

func explain(fault netconfig.Fault) string {
	return fmt.Sprintf("%s %.100q must be %s", fault.Option, fault.Value, fault.Want)
}

func comesUp(iface *uci.Section) bool { return len(faultsOf(iface)) == 0 }

// addressesOf returns those that the file gives an interface. It is not sure if one is unreadable.
func addressesOf(iface *uci.Section) (all []netip.Prefix, sure bool) {
	sure = true
	switch iface.Get("proto") {
	case "static":
		all, _ = netconfig.Static(iface)
	case "wireguard":
		for _, text := range wordsOf(iface, "addresses") {
			if prefix, ok := prefixOf(text); ok {
				all = append(all, prefix)
			} else {
				sure = false
			}
		}
	}
	return all, sure
}

// prefixOf reads WireGuard's ADDRESS or ADDRESS/LENGTH.
func prefixOf(text string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix, err == nil
}

// ownerOf returns the enabled interface to which the file gives an address, or nil.
func (n network) ownerOf(addr netip.Addr) *uci.Section {
	for _, iface := range n.interfaces() {
		all, _ := addressesOf(iface)
		if slices.ContainsFunc(all, func(p netip.Prefix) bool { return p.Addr() == addr }) {
			return iface
		}
	}
	return nil
}

// linkTo returns an address on a device whose subnet holds a neighbour, if there is one.
func (n network) linkTo(device string, neighbour netip.Addr) (link netip.Prefix) {
	for _, iface := range n.on(device) {
		all, _ := addressesOf(iface)
		i := slices.IndexFunc(all, func(p netip.Prefix) bool { return p.Contains(neighbour) })
		if i >= 0 && all[i].Bits() > link.Bits() {
			link = all[i]
		}
	}
	return link
}

// serves reports whether an interface may have an address of some family.
func serves(iface *uci.Section, family netip.Addr) bool {
	switch {
	case protoIn(iface, "none"):
		return false
	case protoIn(iface, "dhcpv6"):
		return family.Is6()
	case protoIn(iface, "static"):
		return comesUp(iface) && (family.Is6() || iface.Get("ipaddr") != "")
	}
	return true
}
