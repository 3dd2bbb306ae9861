package lockout

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/netconfig"
	"github.com/uapi/uapi/openwrt/uci"
)

// dealOptions decide which IPv6 subnet an interface gets. netifd deals each prefix out
// afresh among all interfaces, so a change to one can move the subnet of any other.
// A new interface does so only at the next deal, which may come long after an ack.
var dealOptions = []string{"ip6assign", "ip6hint", "ip6weight", "ip6class", "ip6prefix", "delegate"}

// shareOf is what an interface brings to the deal, in a form that can be compared.
func shareOf(iface *uci.Section) (share []string) {
	for _, option := range dealOptions {
		if value := iface.Get(option); value != "" && iface.Get("disabled") != "1" {
			share = append(share, option+"="+value)
		}
	}
	return share
}

// redeals reports whether a change to an interface may move an IPv6 subnet that the caller depends on.
func (r *route) redeals(c uci.Change) bool {
	// A prefix is withdrawn with the interface that brings it.
	bringsPrefix := c.Old.Get("ip6prefix") != "" || delegates(c.Old) || delegates(c.New)
	changesDeal := bringsPrefix || !slices.Equal(shareOf(c.Old), shareOf(c.New))
	return changesDeal && r.From.Is6() && !r.outsideTheDeal()
}

// delegates is true of an interface that may get a prefix from its provider.
func delegates(iface *uci.Section) bool {
	return !slices.Contains([]string{"", "none", "static", "dhcp", "wireguard"}, iface.Get("proto"))
}

// outsideTheDeal is true if the file gives both the address that is called and the
// caller's link, and no interface can be dealt the same subnet.
func (r *route) outsideTheDeal() bool {
	if r.before.ownerOf(r.To.Addr()) == nil || !r.link.IsValid() {
		return false
	}
	prefixes := strings.Fields(r.after.First("globals").Get("ula_prefix"))
	for _, iface := range r.after.interfaces() {
		if delegates(iface) && !r.From.IsPrivate() {
			return false
		}
		prefixes = append(prefixes, strings.Fields(iface.Get("ip6prefix"))...)
	}
	return !slices.ContainsFunc(prefixes, func(item string) bool {
		prefix, _ := netconfig.RoutedPrefix(item)
		return prefix.Overlaps(r.link)
	})
}
