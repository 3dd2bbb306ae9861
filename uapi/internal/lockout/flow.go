package lockout

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/uapi/uapi/openwrt/uci"
)

// A flow is the first packet of a new connection, as fw4 sees it.
type flow struct {
	*direction
	// proto is tcp or udp.
	proto    string
	src, dst end
	// name is for messages, after a verb such as "drops".
	name string
}

// An end is one side of a flow.
type end struct {
	// addr is unspecified if only its family is known.
	addr netip.Addr
	// port is 0 if it is not known, as that of the next connection's source is not.
	port uint16
	// device is empty at the router's own end.
	device, mac string
}

// anyDevice stands for one that is not known.
const anyDevice = "*"

func (e *end) addrPort() netip.AddrPort { return netip.AddrPortFrom(e.addr, e.port) }

// anyOf returns the address that stands for any of another's family.
func anyOf(family netip.Addr) netip.Addr {
	if family.Is4() {
		return netip.IPv4Unspecified()
	}
	return netip.IPv6Unspecified()
}

// A direction is one of fw4's filter chains, whose rules name their zone in the option near and none in far.
type direction struct{ chain, near, far string }

var (
	inbound  = &direction{"input", "src", "dest"}
	outbound = &direction{"output", "dest", "src"}
)

// zoneOf returns "*" for a rule that comes before every zone's, and "" for one of another direction.
func (d *direction) zoneOf(rule *uci.Section) string {
	switch {
	case rule.Get(d.far) != "":
		return ""
	case d == outbound:
		return cmp.Or(rule.Get(d.near), "*")
	}
	return rule.Get(d.near)
}

// remote is the end that is not the router's, and so lies in a zone.
func (f *flow) remote() *end {
	if f.direction == outbound {
		return &f.dst
	}
	return &f.src
}

// pronoun stands for the name of a path's flow.
func (f *flow) pronoun() string {
	if f.direction == outbound {
		return "it"
	}
	return "them"
}

// answers is what comes back.
func (f *flow) answers() *flow {
	back := &flow{inbound, f.proto, f.dst, f.src, f.name}
	if f.direction == inbound {
		back.direction = outbound
	}
	return back
}

// flow is the connection that a path is about.
func (p *Path) flow() *flow {
	if p.Out != nil {
		return &flow{
			direction: outbound,
			proto:     "tcp",
			src:       end{addr: p.To.Addr()},
			dst:       end{addr: p.From, port: p.Out.Port, device: p.Device},
			name:      fmt.Sprintf("the way out to the hub at %s", netip.AddrPortFrom(p.From, p.Out.Port)),
		}
	}
	connections := "connections"
	if p.Login != nil {
		connections = "SSH connections"
	}
	return &flow{
		direction: inbound,
		proto:     "tcp",
		src:       end{addr: p.From, device: p.Device, mac: p.MAC},
		dst:       end{addr: p.To.Addr(), port: p.To.Port()},
		name:      fmt.Sprintf("%s from %s to %s", connections, p.From, p.To),
	}
}
