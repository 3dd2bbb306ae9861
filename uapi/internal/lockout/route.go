package lockout

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A route is what becomes of the caller's way as far as the firewall, and of the way back.
type route struct {
	Path
	before, after network
	wireless      *uci.Package
	// link is the router's subnet that has the caller, unless that is beyond a gateway.
	link netip.Prefix

	// fate has no Kind while the connection arrives as it does now.
	fate Verdict
	// movedTo is an address that the caller can use as it is.
	movedTo netip.Addr
	// doubts could only take the way away, so they do not weaken a Lockout.
	doubts []Verdict
}

func follow(p Path, before, after Config) route {
	r := route{Path: p, before: network{before["network"], p.Devices}, after: network{after["network"], p.Devices}, wireless: before["wireless"]}
	r.link = r.before.linkTo(p.Device, p.From)
	changes, radios := uci.Diff(before["network"], after["network"]), uci.Diff(before["wireless"], after["wireless"])
	if p.Holder != "" && p.Holder != p.Device && !r.link.IsValid() && !r.tunnelled() {
		// Device is where answers go by the main table, which says little with two uplinks.
		r.fate = doubt("the caller may arrive on %s or on %s", p.Holder, p.Device)
		return r
	}
	if changes != nil && r.before.on(p.Device) == nil {
		r.fate = doubt("no interface of package network is known to run on %s", p.Device)
		return r
	}
	if changes != nil {
		r.checkWay()
	}
	if radios != nil && r.mayUseRadio() {
		v := because(Unknown, "wireless", radios[0].Section(), "changes, and the caller may depend on a radio")
		if r.doubts = append(r.doubts, v); r.fate.Kind == Lockout {
			r.fate = v
		}
	}
	for _, c := range changes {
		if !r.harmless(c) {
			r.doubts = append(r.doubts, because(Unknown, "network", c.Section(), "changes, and may be on the caller's way"))
		}
	}
	return r
}

func (r *route) checkWay() {
	if r.checkAddress(); r.fate.Kind == Moved {
		// The new address is no use without the port.
		moved := r.fate
		if r.checkBridge(); r.fate.Kind != Lockout {
			r.fate = moved
		}
	}
	for _, check := range []func(){r.checkBridge, r.checkPeers} {
		if r.fate.Kind == "" {
			check()
		}
	}
}

// tunnelled is true of a caller whose packets arrive inside others.
func (r *route) tunnelled() bool {
	return slices.ContainsFunc(r.before.on(r.Device), func(iface *uci.Section) bool { return !isPlain(iface) && iface.Get("proto") != "pppoe" })
}

// direct is true of a caller on a local link, whose way depends on no other interface.
func (r *route) direct() bool {
	return r.link.IsValid() && !slices.ContainsFunc(r.before.on(r.Device), func(iface *uci.Section) bool { return !isPlain(iface) })
}

func (r *route) mayUseRadio() bool {
	if m, _ := r.before.members(r.Device); r.BridgePort != "" && m.find(r.BridgePort) != "" && r.direct() {
		return false
	}
	return slices.ContainsFunc(r.wireless.OfType("wifi-iface"), func(ssid *uci.Section) bool {
		return !r.direct() && cmp.Or(ssid.Get("mode"), "ap") != "ap" || slices.ContainsFunc(r.before.on(r.Device), func(iface *uci.Section) bool {
			return slices.Contains(strings.Fields(ssid.Get("network")), iface.Name)
		})
	})
}

// checkAddress looks at the interface that the caller arrives on, and at the one that it addresses.
func (r *route) checkAddress() {
	serving := func(n network) []*uci.Section {
		return slices.DeleteFunc(n.on(r.Device), func(iface *uci.Section) bool { return !serves(iface, r.From) })
	}
	was, now := serving(r.before), serving(r.after)
	owner := r.before.ownerOf(r.To.Addr())
	switch {
	case len(was) == 0:
		r.fate = doubt("no interface is known to have given %s an address", r.Device)
	case len(now) == 0:
		r.lose(cmp.Or(r.after.Section(was[0].Name), was[0]))
	case owner != nil && r.after.ownerOf(r.To.Addr()) == nil:
		culprit := cmp.Or(r.after.Section(owner.Name), owner)
		if slices.ContainsFunc(now, func(iface *uci.Section) bool { all, sure := addressesOf(iface); return !sure || all == nil }) {
			r.fate = because(Unknown, "network", culprit, "gives up %s for an address that is not known yet", r.To.Addr())
			return
		}
		r.movedTo = r.after.linkTo(r.Device, r.From).Addr()
		r.fate = because(Moved, "network", culprit, "no longer has the address %s", r.To.Addr())
	}
}

// lose is for a device that is left without an address. What it is made of may now serve another.
func (r *route) lose(culprit *uci.Section) {
	parts := r.before.stack(r.Device)
	if r.BridgePort != "" {
		parts = []string{r.Device, r.BridgePort}
	}
	if slices.ContainsFunc(parts, func(part string) bool { return r.after.leadsAnywhere(part, r.Path) }) ||
		slices.ContainsFunc(r.after.interfaces(), func(iface *uci.Section) bool {
			// A tunnel or a dial-up link is its own device, which a new name changes.
			successor := r.before.Section(iface.Name) == nil && !isPlain(iface) && iface.Get("proto") == culprit.Get("proto")
			return (iface.Name == culprit.Name || successor) && serves(iface, r.From)
		}) {
		r.fate = because(Unknown, "network", culprit, "leaves %s, and the caller may arrive on another device", r.Device)
		return
	}
	if faults := faultsOf(r.after.find(culprit.Name)); len(faults) > 0 {
		kind, fault := Lockout, faults[0]
		if r.To.Addr().Is6() && r.To.Addr().IsLinkLocalUnicast() {
			kind = Unknown // the device stays up, and that address is the kernel's
		}
		r.fate = because(kind, "network", culprit, "would stay down, and the caller comes in through it: %s %.100q must be %s",
			fault.Option, fault.Value, fault.Want)
		return
	}
	r.fate = because(Lockout, "network", culprit, "is disabled, removed or left without an address, and the caller comes in through it")
}

// checkPeers is for a caller inside a WireGuard tunnel.
func (r *route) checkPeers() {
	admitting := func(n network) []*uci.Section {
		return slices.DeleteFunc(n.OfType("wireguard_"+r.Device), func(peer *uci.Section) bool {
			return flag(peer, "disabled", no) == yes || peer.Get("allowed_ips") == "" || addressIn(strings.Fields(peer.Get("allowed_ips")), r.From) == no
		})
	}
	if was := admitting(r.before); len(was) > 0 && len(admitting(r.after)) == 0 && r.after.find(r.Device) != nil {
		r.fate = because(Lockout, "network", was[0], "no longer admits %s to the tunnel", r.From)
	}
}
