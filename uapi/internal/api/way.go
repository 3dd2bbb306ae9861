package api

import (
	"net"
	"net/netip"
	"strings"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi/internal/conns"
	"github.com/uapi/uapi/uapi/internal/lockout"
	"github.com/uapi/uapi/uapi/internal/sshlogin"
)

// A way is the connection that really brings a request to the router: its own, an SSH login, or the router's to a hub.
type way struct {
	// via is ssh, hub, or empty.
	via string
	// remote is the far end and local the router's, whichever of them has dialled.
	remote, local netip.AddrPort
	route         openwrt.Route
	session       *sshlogin.Session
}

// way asks the kernel, and not the files under the root. What is not known stays empty.
func (req *request) way() *way {
	conn := conns.From(req.Context())
	w := &way{remote: addrPortOf(conn.RemoteAddr()), local: addrPortOf(conn.LocalAddr())}
	peer := w.remote.Addr()
	if conn.Outbound != nil {
		w.via = "hub"
	} else if peer.IsLoopback() || peer == w.local.Addr() {
		w.session = sshlogin.Find("/proc", w.remote, w.local)
	}
	if w.session != nil {
		w.via, w.remote, w.local = "ssh", w.session.Client, w.session.Server
	}
	w.findRoute()
	return w
}

func (w *way) findRoute() {
	remote := w.remote.Addr()
	if w.session != nil && remote.IsLinkLocalUnicast() {
		return // /proc does not say on which link
	}
	// For a caller, the main table shows whether answers leave by another uplink than the one that it has called.
	if w.via != "hub" {
		w.route, _ = openwrt.RouteTo(remote, netip.Addr{})
	}
	if w.route.Device == "" {
		w.route, _ = openwrt.RouteTo(remote, w.local.Addr())
	}
}

func addrPortOf(addr net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(addr.String())
	return netip.AddrPortFrom(parsed.Addr().Unmap(), parsed.Port())
}

// wayOutTo is how the router would dial an address. It has no device if there is no route.
func wayOutTo(remote netip.AddrPort) *way {
	w := &way{via: "hub", remote: remote}
	// To connect a UDP socket sends nothing, and has the kernel choose the source.
	if conn, err := net.Dial("udp", remote.String()); err == nil {
		w.local = addrPortOf(conn.LocalAddr())
		w.findRoute()
		conn.Close()
	}
	return w
}

func (w *way) path(router *lockout.Router) *lockout.Path {
	p := &lockout.Path{
		From:      w.remote.Addr().WithZone(""),
		To:        netip.AddrPortFrom(w.local.Addr().WithZone(""), w.local.Port()),
		Device:    w.route.Device,
		NextHop:   w.route.NextHop,
		ByDefault: w.route.Default,
		Router:    *router,
	}
	p.Holder = router.HolderOf(p.To.Addr())
	if w.via == "hub" {
		p.Out = &lockout.Out{Port: w.remote.Port()}
		_, p.BridgePort = openwrt.Neighbour(p.NextHop)
	} else {
		p.MAC, p.BridgePort = openwrt.Neighbour(p.From)
	}
	return p
}

// ownAddresses returns those of every device, as the kernel has them.
func ownAddresses() []lockout.Address {
	var all []lockout.Address
	devices, _ := net.Interfaces()
	for _, device := range devices {
		addrs, _ := device.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				all = append(all, lockout.Address{Device: device.Name, Prefix: prefix})
			}
		}
	}
	return all
}

// onlyRootLogsIn is true if no other account has a shell, as on a stock router.
func (s *Server) onlyRootLogsIn() bool {
	const shellField = 6
	text, _ := s.root.ReadText("/etc/passwd")
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) <= shellField || fields[0] == "root" {
			continue
		}
		if shell := fields[shellField]; !strings.HasSuffix(shell, "/false") && !strings.HasSuffix(shell, "/nologin") {
			return false
		}
	}
	return text != ""
}
