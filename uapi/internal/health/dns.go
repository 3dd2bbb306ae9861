package health

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/internal/netifd"
	"github.com/uapi/uapi/openwrt"
)

// When an address changes, or moves to another device as from a bridge to its VLAN, dnsmasq can
// drop the socket and not bind one again. It runs, and answers nobody there, until it is restarted.

const dnsmasq = "dnsmasq"

// Remedy is the work that should mend a window's health. It is empty once it has been tried.
func (c Checker) Remedy(w *applyconfirm.Window) openwrt.Reloads {
	if slices.Contains(w.Reloaded.Restart, dnsmasq) || c.lostDNSAddress(w) == "" {
		return openwrt.Reloads{}
	}
	return openwrt.Reloads{Services: []openwrt.Service{dnsmasq}, Restart: []string{dnsmasq}}
}

// lostDNSAddress returns an address on which a running dnsmasq does not listen, although it did there
// or on the address that this one replaces, and its own package is unchanged. It is empty if there is none.
func (c Checker) lostDNSAddress(w *applyconfirm.Window) string {
	if !w.Reloaded.Has("network") || !slices.Contains(w.Running, dnsmasq) || c.Clock().Uptime < w.SettledAt {
		return ""
	}
	listening := c.Root.DNSAddresses()
	lost := slices.DeleteFunc(slices.Clone(baselineOf(w).DNS), func(address string) bool {
		return slices.Contains(listening, address)
	})
	reconfigured := func(file applyconfirm.File) bool { return file.Package == "dhcp" }
	if len(lost) == 0 || slices.ContainsFunc(c.Windows.Changed(w), reconfigured) {
		return ""
	}
	if c.Root.ConditionOf(dnsmasq) != openwrt.Runs {
		return ""
	}
	all, _ := netifd.Interfaces(c.Root.Path("/"))
	before, _ := c.networks(w)
	for _, iface := range all {
		served := false
		for _, own := range iface.IPv4 {
			if slices.Contains(lost, own.Address) {
				return own.Address
			}
			served = served || slices.Contains(listening, own.Address)
		}
		if !served && len(iface.IPv4) > 0 && before.hasAnyAddress(iface.Name, lost) {
			return iface.IPv4[0].Address
		}
	}
	return ""
}

// hasAnyAddress reports whether an interface is given one of some IPv4 addresses.
func (n network) hasAnyAddress(name string, addresses []string) bool {
	return slices.ContainsFunc(strings.Fields(n.iface(name).Get("ipaddr")), func(given string) bool {
		address, _, _ := strings.Cut(given, "/")
		return slices.Contains(addresses, address)
	})
}
