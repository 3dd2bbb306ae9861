package api

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi/internal/conns"
	"github.com/uapi/uapi/uapi/internal/fw4"
	"github.com/uapi/uapi/uapi/internal/lockout"
	"github.com/uapi/uapi/uapi/internal/problem"
)

// foresee judges the caller's way in. Each side gives the packages in which it differs from the files.
func (s *Server) foresee(req *request, loaded, next lockout.Config) lockout.Verdict {
	before, after := lockout.Config{}, lockout.Config{}
	for _, pkg := range slices.Concat([]string{"firewall", "network", "wireless"}, slices.Collect(maps.Keys(loaded)), slices.Collect(maps.Keys(next))) {
		stored, err := s.configs.Read(pkg)
		if err != nil {
			return lockout.Verdict{Kind: lockout.Unknown, Reason: err.Error()}
		}
		before[pkg], after[pkg] = cmp.Or(loaded[pkg], stored), cmp.Or(next[pkg], stored)
	}
	p := s.pathOf(req)
	p.IncludesBefore, p.IncludesAfter = fw4.Read(s.root, before["firewall"]), fw4.Read(s.root, after["firewall"])
	return lockout.Judge(p, before, after)
}

func (s *Server) pathOf(req *request) lockout.Path {
	local, _ := netip.ParseAddrPort(conns.From(req.Context()).LocalAddr().String())
	p := lockout.Path{
		From: req.peer.WithZone(""), To: netip.AddrPortFrom(local.Addr().Unmap().WithZone(""), local.Port()),
		Devices: req.state().Devices(), OtherPorts: len(req.own.settings.HTTPS) > 1,
		ServiceRules: s.root.ServiceRules(),
	}
	p.Device, _ = openwrt.DeviceTo(req.peer) // what is not known stays empty
	p.MAC, p.BridgePort = openwrt.Neighbour(p.From)
	devices, _ := net.Interfaces()
	for _, device := range devices {
		own, _ := device.Addrs()
		for _, addr := range own {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				p.Own = append(p.Own, lockout.Address{Device: device.Name, Prefix: prefix})
				if prefix.Addr() == p.To.Addr() {
					p.Holder = device.Name
				}
			}
		}
	}
	masked := func(pkg string) bool { return s.root.PendingChanges(pkg) || s.root.Overridden(pkg) }
	p.FirewallMasked, p.NetworkMasked = masked("firewall"), masked("network")
	return p
}

// refuseLockout is the last word before a window's reloads.
func (s *Server) refuseLockout(req *request, armed, current lockout.Config) error {
	v := s.foresee(req, armed, current)
	if v.Kind != lockout.Lockout {
		return nil
	}
	p := problem.WouldLockOut.New("nothing was loaded, because it would lock you out: %s", v.Reason)
	p.Section = v.Section
	return p
}
