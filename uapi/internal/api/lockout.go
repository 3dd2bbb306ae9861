package api

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/conns"
	"github.com/uapi/uapi/uapi/internal/fw4"
	"github.com/uapi/uapi/uapi/internal/lockout"
	"github.com/uapi/uapi/uapi/internal/problem"
)

// lookupWait bounds the search for other addresses of a hub's name.
const lookupWait = 2 * time.Second

// predictLockout judges the caller's way in. Each side gives the packages in which it differs from the files.
func (s *Server) predictLockout(req *request, loaded, next lockout.Config) lockout.Verdict {
	w := req.way()
	var hubName string
	before, after := lockout.Config{}, lockout.Config{}
	packages := []string{"firewall", "network", "wireless"}
	if w.session != nil {
		packages = append(packages, "dropbear")
	} else if out := req.outbound(); out != nil && out.ByName {
		hubName = out.Name
		packages = append(packages, "dhcp")
	}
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
	p := w.path(&lockout.Router{
		Devices:        req.state().Devices(),
		Own:            ownAddresses(),
		OtherPorts:     len(req.own.settings.HTTPS) > 1 || w.session != nil,
		ServiceRules:   s.root.ServiceRules(),
		IncludesBefore: fw4.Read(s.root, before["firewall"]),
		IncludesAfter:  fw4.Read(s.root, after["firewall"]),
		FirewallMasked: s.masked("firewall"),
		NetworkMasked:  s.masked("network"),
	})
	if w.session != nil {
		p.Login = s.loginOf(req, w)
	}
	if hubName != "" {
		return s.judgeNamedHub(req.Context(), hubName, p, before, after)
	}
	return lockout.Judge(p, before, after)
}

// masked is true if a service reads something other than a package's file.
func (s *Server) masked(pkg string) bool { return s.root.PendingChanges(pkg) || s.root.Overridden(pkg) }

func (s *Server) loginOf(req *request, w *way) *lockout.Login {
	target := addrPortOf(conns.From(req.Context()).LocalAddr()).Addr()
	root := s.onlyRootLogsIn()
	hash, _ := s.root.PasswordHash("root")
	return &lockout.Login{
		Dropbear:   w.session.Program == "dropbear",
		Root:       root,
		ByKey:      root && strings.IndexAny(hash, "!*") == 0, // its password is locked
		ToLoopback: target.IsLoopback(),
		Masked:     s.masked("dropbear"),
	}
}

// judgeNamedHub adds the lookup of the hub's name, and the other addresses that this may give.
func (s *Server) judgeNamedHub(
	ctx context.Context, name string, p *lockout.Path, before, after lockout.Config,
) lockout.Verdict {
	p.Out.Name = strings.ToLower(strings.TrimSuffix(name, "."))
	p.Out.Resolvers = s.resolverPaths(p, before["dhcp"])
	v := lockout.Judge(p, before, after)
	if v.Kind != lockout.Lockout {
		return v
	}
	ctx, cancel := context.WithTimeout(ctx, lookupWait)
	defer cancel()
	// Without an answer, the router would dial the address that it remembers, which is this one.
	found, _ := net.DefaultResolver.LookupIPAddr(ctx, name)
	for _, ip := range found {
		addr, _ := netip.AddrFromSlice(ip.IP)
		if addr = addr.Unmap(); addr != p.From && v.Kind == lockout.Lockout {
			spare := wayOutTo(netip.AddrPortFrom(addr, p.Out.Port))
			v = lockout.JudgeSpare(v, spare.path(&p.Router), before, after)
		}
	}
	return v
}

// resolverPaths leaves out a server to which there is no route, since the lookup works without it.
func (s *Server) resolverPaths(hub *lockout.Path, dhcp *uci.Package) (paths []*lockout.Path) {
	own, _ := os.ReadFile("/etc/resolv.conf") // not through the root: this is the file that Go reads
	upstream, _ := s.root.ReadText(lockout.UpstreamFile)
	for _, server := range hub.Resolvers(hub.Out.Name, string(own), upstream, dhcp) {
		w := &way{via: "hub", remote: server, local: server}
		if server.Addr().IsUnspecified() {
			w.route.Device, w.route.NextHop = hub.Device, hub.NextHop
		} else {
			w = wayOutTo(server)
		}
		if w.route.Device != "" {
			p := w.path(&hub.Router)
			p.Out.Lookup = true
			paths = append(paths, p)
		}
	}
	return paths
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
