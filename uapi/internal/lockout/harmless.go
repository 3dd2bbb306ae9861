package lockout

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// harmless recognises the changes to package network that cannot touch the caller's way.
func (r *route) harmless(c uci.Change) bool {
	only := func(options string) bool {
		return c.Old != nil && c.New != nil && !slices.ContainsFunc(c.Options(), func(o string) bool { return !slices.Contains(strings.Fields(options), o) })
	}
	both := func(test func(network, *uci.Section) bool) bool {
		return (c.Old == nil || test(r.before, c.Old)) && (c.New == nil || test(r.after, c.New))
	}
	switch typ := c.Section().Type; {
	case only("description comment"):
		return !c.Moved || typ != "rule" && typ != "rule6"
	case typ == "interface":
		return only(r.sideOptions(c.Section())) || both(r.apart)
	case typ == "route" || typ == "route6":
		return both(func(_ network, s *uci.Section) bool {
			target, ok := prefixOf(s.Get("target"), s.Get("netmask"))
			return ok && r.spares(target, s.Get("table") == "")
		})
	case typ == "device" || typ == "bridge-vlan":
		bridge, _, _ := strings.Cut(r.Device, ".")
		own := c.Section().Get("name") == bridge && only("ports") || typ == "bridge-vlan" && c.Section().Get("device") == bridge && only("ports")
		return r.direct() && (own && r.addsNothingForeign(c) || both(r.otherDevice))
	case strings.HasPrefix(typ, "wireguard_"):
		return both(r.otherPeer)
	case typ == "globals":
		return only("packet_steering") || r.From.Is4() && only("packet_steering ula_prefix")
	}
	return false
}

// sideOptions may change even on the caller's own interface.
func (r *route) sideOptions(iface *uci.Section) string {
	options := "dns dns_search dns_metric peerdns"
	if r.From.Is4() {
		options += " ip6assign ip6hint ip6class ip6ifaceid ip6weight ip6addr ip6gw ip6prefix delegate"
	}
	if r.direct() {
		options += " gateway metric ip6gw"
	}
	// checkAddress has seen that the address stays.
	all, sure := addressesOf(iface)
	own := sure && r.after.deviceOf(iface) == r.Device && !slices.ContainsFunc(all, func(p netip.Prefix) bool { return p.Addr() == r.From })
	if own && r.direct() && r.after.linkTo(r.Device, r.From).Bits() >= r.link.Bits() && r.before.ownerOf(r.To.Addr()) != nil {
		options += " ipaddr netmask"
	}
	return options
}

// spares reports whether a route to target leaves the answers on their way. Those
// in a tunnel also travel to an endpoint that is not known.
func (r *route) spares(target netip.Prefix, inMainTable bool) bool {
	if r.tunnelled() {
		return false
	}
	if !r.direct() {
		// The gateway is not known either. It may be near To, or have a narrow route.
		near := netip.PrefixFrom(r.To.Addr(), r.To.Addr().BitLen()/2)
		return !target.Contains(r.From) && target.Bits() <= 24 && !target.Overlaps(near)
	}
	return !target.Contains(r.From) || inMainTable && target.Bits() < r.link.Bits()
}

// apart is true of an interface that shares no device, subnet or default route with the caller's.
func (r *route) apart(n network, iface *uci.Section) bool {
	all, sure := addressesOf(iface)
	if !sure || !r.otherStack(n, n.carrierOf(iface)) || n.deviceOf(iface) == r.Device ||
		slices.ContainsFunc(all, func(p netip.Prefix) bool { return p.Addr() == r.To.Addr() || !r.spares(p, true) }) {
		return false
	}
	if r.before.ownerOf(r.To.Addr()) == nil && all == nil {
		return false // it may be the one that was given the address
	}
	return r.direct() || iface.Get("proto") == "static" && all != nil && iface.Get("gateway")+iface.Get("ip6gw") == ""
}

// otherStack is true of a device that takes nothing from the caller's. Another VLAN of its bridge does not.
func (r *route) otherStack(n network, device string) bool {
	ours := r.before.stack(r.Device)
	if parent, _, isVLAN := strings.Cut(device, "."); isVLAN && device != r.Device && n.definition(device) == nil && strings.HasPrefix(r.Device, parent+".") {
		return true
	}
	return !slices.ContainsFunc(n.stack(device), func(part string) bool { return slices.Contains(ours, part) })
}

func (r *route) otherDevice(n network, s *uci.Section) bool {
	if s.Type == "device" {
		return r.otherStack(n, s.Get("name"))
	}
	// A port may be in any number of VLANs, but untagged in only one.
	bridge, id, isVLAN := strings.Cut(r.Device, ".")
	ours, _ := r.before.members(r.Device)
	return r.otherStack(n, s.Get("device")) || isVLAN && s.Get("device") == bridge && s.Get("vlan") != id && len(r.before.vlans(bridge)) > 0 &&
		!slices.ContainsFunc(strings.Fields(s.Get("ports")), func(port string) bool {
			return !strings.HasSuffix(port, ":t") && r.mayBeCallers(portName(port)) && ours.find(portName(port)) != ""
		})
}

func (r *route) mayBeCallers(port string) bool { return r.BridgePort == "" || r.BridgePort == port }

// addsNothingForeign is for new ports of the caller's bridge. checkBridge has seen that its own stays.
func (r *route) addsNothingForeign(c uci.Change) bool {
	return c.Section().Type == "device" || r.otherDevice(r.after, c.New) || strings.HasSuffix(r.Device, "."+c.New.Get("vlan"))
}

func (r *route) otherPeer(_ network, peer *uci.Section) bool {
	own, routed := peer.Type == "wireguard_"+r.Device, flag(peer, "route_allowed_ips", no) != no
	for text := range strings.FieldsSeq(peer.Get("allowed_ips")) {
		allowed, ok := prefixOf(text, "")
		// Inside the caller's tunnel, a peer's own address is no tunnel's endpoint.
		if !ok || own && allowed.Contains(r.From) || routed && !r.spares(allowed, true) && (!own || !allowed.IsSingleIP()) {
			return false
		}
	}
	return true
}
