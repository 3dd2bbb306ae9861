package openwrt

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/bus"
	"github.com/uapi/uapi/internal/netifd"
	"github.com/uapi/uapi/openwrt/uci"
)

// netifdTries allows for a netifd that is still busy with the reload that came before.
const netifdTries = 4

// updateRoutes has netifd follow the routes of an interface's changed peers.
//
// netifd owns those routes, their table and metric, and the host route that keeps an
// endpoint outside the tunnel. Setting the interface up again would redo them, but it
// destroys the device. So would a renewal whose "wg syncconf" cannot resolve some other
// peer's name, and OpenWrt 24.10 has no renewal. We report as the protocol's script does.
func (r Root) updateRoutes(network *uci.Package, iface string, changed []Peer) error {
	tunnel := tunnelOf(network, iface)
	if len(tunnel.Routes) > 0 && network.Section(iface).Get("nohostroute") != "1" {
		tunnel.Endpoints = r.swallowedEndpoints(network, tunnel, changed)
	}
	if len(tunnel.Endpoints) == 0 && !slices.ContainsFunc(changed, func(p Peer) bool { return p.Routes }) {
		return nil
	}
	all, err := netifd.Interfaces(r.Path("/"))
	for try := 1; try < netifdTries && errors.Is(err, os.ErrDeadlineExceeded); try++ {
		all, err = netifd.Interfaces(r.Path("/"))
	}
	switch {
	case errors.Is(err, bus.ErrAbsent):
		return nil
	case err != nil:
		return err
	case !netifd.Find(all, iface).Up:
		return nil // it reads its routes when it comes up
	default:
		return tunnel.Update(r.Path("/"))
	}
}

func tunnelOf(network *uci.Package, iface string) netifd.Tunnel {
	section := network.Section(iface)
	tunnel := netifd.Tunnel{
		Name:      iface,
		Addresses: prefixes(section.Get("addresses")),
		Delegated: strings.Fields(section.Get("ip6prefix")),
		Over:      section.Get("tunlink"),
	}
	for _, peer := range network.OfType(PeerTypePrefix + iface) {
		if !isOn(peer.Get("disabled")) {
			tunnel.Routes = append(tunnel.Routes, prefixes(routes(peer))...)
		}
	}
	return tunnel
}

// swallowedEndpoints returns the endpoints that the change puts behind the tunnel's own routes.
func (r Root) swallowedEndpoints(network *uci.Package, tunnel netifd.Tunnel, changed []Peer) []netip.Addr {
	active := activePeers(network)
	isChanged := map[string]bool{}
	var changedRoutes []netip.Prefix
	for _, peer := range changed {
		isChanged[peer.PublicKey] = true
		section := active[Peer{Interface: peer.Interface, PublicKey: peer.PublicKey}]
		changedRoutes = append(changedRoutes, prefixes(routes(section))...)
	}
	// The kernel has the endpoints as addresses, where the file may have names.
	inKernel, _ := r.KernelPeers()
	var swallowed []netip.Addr
	for _, peer := range inKernel {
		endpoint, err := netip.ParseAddrPort(peer.Endpoint)
		if err != nil || peer.Interface != tunnel.Name {
			continue
		}
		candidates := changedRoutes
		if isChanged[peer.PublicKey] {
			candidates = tunnel.Routes
		}
		if slices.ContainsFunc(candidates, func(route netip.Prefix) bool { return route.Contains(endpoint.Addr()) }) {
			swallowed = append(swallowed, endpoint.Addr())
		}
	}
	return swallowed
}

// prefixes reads a list of addresses, each with or without a length.
func prefixes(list string) []netip.Prefix {
	var all []netip.Prefix
	for item := range strings.FieldsSeq(list) {
		if prefix, err := netip.ParsePrefix(item); err == nil {
			all = append(all, prefix)
		} else if address, err := netip.ParseAddr(item); err == nil {
			all = append(all, netip.PrefixFrom(address, address.BitLen()))
		}
	}
	return all
}
