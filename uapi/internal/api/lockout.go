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

// predictLockout judges the caller's way in. Each side gives the packages in which it differs from the files.
func (s *Server) predictLockout(req *request, loaded, next lockout.Config) lockout.Verdict {
	before, after := lockout.Config{}, lockout.Config{}
	packages := []string{"firewall", "network", "wireless"}
	packages = slices.AppendSeq(packages, maps.Keys(loaded))
	packages = slices.AppendSeq(packages, maps.Keys(next))
	for _, pkg := range packages {
		stored, err := s.configs.Read(pkg)
		if err != nil {
			return lockout.Verdict{Kind: lockout.Unknown, Reason: err.Error()}
		}
		before[pkg] = cmp.Or(loaded[pkg], stored)
		after[pkg] = cmp.Or(next[pkg], stored)
	}
	if req.outbound() != nil {
		return lockout.Verdict{Kind: lockout.Unknown, Reason: "the way out to the hub is not modelled"}
	}
	p := s.pathOf(req)
	p.IncludesBefore = fw4.Read(s.root, before["firewall"])
	p.IncludesAfter = fw4.Read(s.root, after["firewall"])
	return lockout.Judge(p, before, after)
}

func (s *Server) pathOf(req *request) lockout.Path {
	local, _ := netip.ParseAddrPort(conns.From(req.Context()).LocalAddr().String())
	masked := func(pkg string) bool { return s.root.PendingChanges(pkg) || s.root.Overridden(pkg) }
	p := lockout.Path{
		From:           req.peer.WithZone(""),
		To:             netip.AddrPortFrom(local.Addr().Unmap().WithZone(""), local.Port()),
		Devices:        req.state().Devices(),
		Own:            ownAddresses(),
		OtherPorts:     len(req.own.settings.HTTPS) > 1,
		ServiceRules:   s.root.ServiceRules(),
		FirewallMasked: masked("firewall"),
		NetworkMasked:  masked("network"),
	}
	p.Device, _ = openwrt.DeviceTo(req.peer) // what is not known stays empty
	p.MAC, p.BridgePort = openwrt.Neighbour(p.From)
	for _, own := range p.Own {
		if own.Prefix.Addr() == p.To.Addr() {
			p.Holder = own.Device
		}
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

// refuseLockout is the last word before a window's reloads.
func (s *Server) refuseLockout(req *request, armed, current lockout.Config) error {
	v := s.predictLockout(req, armed, current)
	if v.Kind != lockout.Lockout {
		return nil
	}
	p := problem.WouldLockOut.New("nothing was loaded, because it would lock you out: %s", v.Reason)
	p.Section = v.Section
	return p
}
