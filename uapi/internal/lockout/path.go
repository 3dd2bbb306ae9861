package lockout

import (
	"net/netip"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/fw4"
)

// A Path is the connection that brings the caller now, and what the running router knows that its files do not.
type Path struct {
	// From is the far end and To the router's own, whichever of them has dialled.
	From netip.Addr
	To   netip.AddrPort
	// Device is where the far end's packets arrive. BridgePort and MAC may be unknown.
	Device, BridgePort, MAC string
	// Holder is the device that has the address To, if known.
	Holder string
	// NextHop is the neighbour that takes the packets for From, if known.
	NextHop netip.Addr
	// ByDefault is set if they are known to follow a default route.
	ByDefault bool

	// Login is set if this is an SSH connection, and Out if the router has dialled it.
	Login *Login
	Out   *Out

	Router
}

// A Router is what all paths share.
type Router struct {
	// Devices maps the interfaces that are up to their layer 3 devices.
	Devices map[string]string
	// Own is every address of the router.
	Own []Address
	// OtherPorts is set if the caller's server may have more than one listener.
	OtherPorts bool
	// ServiceRules come before those of package firewall.
	ServiceRules []*uci.Section
	// IncludesBefore and IncludesAfter are what fw4 adds to each version of package firewall.
	IncludesBefore, IncludesAfter fw4.Includes
	// FirewallMasked and NetworkMasked are set if fw4 or netifd reads something other than the package's file.
	FirewallMasked, NetworkMasked bool
}

// HolderOf returns the device that has an address, or "".
func (r *Router) HolderOf(addr netip.Addr) (device string) {
	for _, own := range r.Own {
		if own.Prefix.Addr() == addr {
			device = own.Device
		}
	}
	return device
}

// An Address is one of the router's, with the length of its subnet.
type Address struct {
	Device string
	Prefix netip.Prefix
}

// A Login is an SSH session, which carries the caller's tunnel to the API.
type Login struct {
	// Dropbear is set if the server is that, and not OpenSSH.
	Dropbear bool
	// Root is set if the caller surely is root, and ByKey if it surely has used a key.
	Root, ByKey bool
	// ToLoopback is set if the tunnel leads there, and not to another address of the router.
	ToLoopback bool
	// Masked is set if dropbear's init script reads something other than the package's file.
	Masked bool
}

// An Out is a connection that the router makes: to its hub, or to a name server.
type Out struct {
	// Port is the far end's.
	Port uint16
	// Name is the hub's, unless it is dialled by its address. Resolvers are the ways to the servers that look it up.
	Name      string
	Resolvers []*Path
	// Lookup is set on each of those.
	Lookup bool
}

// way names the path in a message.
func (p *Path) way() string {
	switch {
	case p.Out == nil:
		return "the caller's way"
	case p.Out.Lookup:
		return "the way to a name server, which the way out to the hub needs"
	}
	return "the way out to the hub"
}

// party names who would be cut off.
func (p *Path) party() string {
	if p.Out == nil {
		return "the caller"
	}
	return "the way out to the hub"
}
