//go:build e2e

package lockout

import (
	"context"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// A wayOut is a router that has joined a hub.
type wayOut struct {
	*rig.LabRouter
	hub *rig.Hub
	// resolver is where it looks up the hub's name, if that has one.
	resolver string
}

func TestE2ELabVerdictsOnTheWayOutAgreeWithPackets(t *testing.T) {
	t.Run("by name, behind NAT", func(t *testing.T) {
		t.Parallel()
		n := rig.StartedBehindNAT(t)
		wayOut{n.LabRouter, n.Hub, rig.DNSAddress + ":53"}.try(250)
	})
	t.Run("by an IPv6 address", func(t *testing.T) {
		l := rig.StartedLab(t)
		hub := rig.NewHub(t)
		hub.Wrap, hub.Listen = l.Operator.Enter(), "[2001:db8::50]:8444"
		check.Must(t, hub.Start())
		hub.Admit(l.Router, "gw")
		wayOut{l, hub, ""}.try(100)
	})
}

func (w wayOut) try(routers int) {
	operator, network, firewall := w.ThroughHub(w.hub), w.File("network"), w.File("firewall")
	w.Arm(`"resources":["firewall","network","system"],"reload":"deferred","timeout":900`)
	w.AddRule("owes_a_reload").OK()
	w.Call("PATCH", "/raw/network/wan", `{"comment":"owes a reload"}`).OK()

	counts := map[string]int{}
	for seed := range uint64(routers) {
		g := generator{rand.New(rand.NewPCG(seed, 2))}
		nextFirewall, nextNetwork := g.outputFirewall(), g.uplink(network)
		w.Write("/etc/config/firewall", nextFirewall)
		w.Write("/etc/config/network", nextNetwork)
		v := verdict(operator)
		counts[v.Verdict]++
		if v.Verdict == "unknown" {
			continue
		}
		w.Load("network")
		if v.Verdict == "safe" && !w.getsOut() || v.Verdict != "safe" && w.dials(w.hub.Listen, 100*time.Millisecond) {
			w.T.Fatalf("seed %d: packets contradict %q (%s):\n%s\n%s",
				seed, v.Verdict, v.Reason, nextNetwork, nextFirewall)
		}
		if nextNetwork != network {
			// The next verdict comes over the old connection, which needs its route.
			w.Write("/etc/config/firewall", firewall)
			w.Write("/etc/config/network", network)
			w.Load("network")
		}
	}
	w.T.Logf("%d routers: %v", routers, counts)
	if counts["unknown"]*4 > routers || min(counts["safe"], counts["lockout"])*4 < routers {
		w.T.Errorf("too many verdicts are unknown, or the rest are one-sided: %v", counts)
	}
}

// getsOut does all that the daemon would after a boot.
func (w wayOut) getsOut() bool {
	const patience = 10 * time.Second
	if w.resolver != "" {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return w.Inside.DialContext(ctx, network, w.resolver)
		}}
		if _, err := resolver.LookupNetIP(ctx, "ip4", "hub.example.net."); err != nil {
			return false
		}
		if !w.dials(w.resolver, patience) {
			return false
		}
	}
	return w.dials(w.hub.Listen, patience)
}

func (w wayOut) dials(address string, wait time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	conn, err := w.Inside.DialContext(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}

// uplink changes package network one time in five.
func (g generator) uplink(network string) string {
	const gateway = "\toption gateway '" + rig.CarrierGateway + "'\n"
	switch g.IntN(20) {
	case 0:
		return strings.Replace(network, gateway, g.pick("", "\toption gateway '100.64.0.9'\n"), 1)
	case 1:
		return network + "\toption " + g.pick("disabled 1", "defaultroute 0") + "\n"
	case 2:
		return network + g.section("route", "interface: wan", "gateway: 100.64.0.9",
			"target: 10.0.0.0/8 | 198.51.100.0/28 | 198.51.100.48/28 | 198.51.100.128/25")
	case 3:
		return network + g.section("device", "name: br-guest", "type: bridge") + g.section("interface guest",
			"device: br-guest", "proto: static", "ipaddr: 10.7.0.1/24 | 100.64.0.129/25 | 198.51.100.1/24")
	}
	return network
}

// outputFirewall has sections that often concern the way to the hub or its name server, or only seem to.
func (g generator) outputFirewall() string {
	const (
		output  = "output: ACCEPT | ACCEPT | ACCEPT | REJECT | DROP |"
		input   = "input: ACCEPT | ACCEPT | ACCEPT | REJECT | DROP"
		family  = "family: ipv4 | ipv6 | any"
		targets = ": 198.51.100.10 | !198.51.100.10 | 198.51.100.0/24 | 10.0.0.0/8 | 2001:db8::/64 | !2001:db8::50" +
			" | 198.51.100.0/24 2001:db8::50 | 198.51.0.0/16 !198.51.100.10"
		sources = "src_ip: 100.64.0.2 | !100.64.0.2 | 192.168.1.0/24 | 2001:db8::1 | fd00:1::/64"
		ports   = "dest_port: 8444 | 8444 | 443 | 53 | 8000-9000 | 8445-9000 | !8444 | 53 8444 | 8000-9000 !8444 | |"
	)
	zone := func(name, members string) string {
		return g.section("zone", "name:"+name, members, output, input, g.seldom(4, "masq: 1"),
			g.seldom(8, family), g.seldom(8, "subnet"+targets), g.seldom(12, "enabled: 0 | 1"))
	}
	sections := []string{
		zone("lan", "network: lan | lan | lan | lan wan |"),
		zone("wan", "network: wan | wan | wan | wan gone | lan"),
		zone("extra", "device: | | | eth9 | wa+ | wan eth9"),
	}
	for range g.IntN(8) {
		sections = append(sections, g.section("rule", "dest: wan | wan | lan | * | extra | |",
			g.seldom(4, "src: wan | lan | *"),
			"target: ACCEPT | ACCEPT | REJECT | DROP", "proto: | tcp | tcp | udp | tcp udp | tcpudp", ports,
			g.seldom(3, "dest_ip"+targets), g.seldom(6, sources), g.seldom(6, family), g.seldom(8, "enabled: 0 | 1"),
			g.seldom(8, "device: wan | eth9"), g.seldom(4, "direction: out | out | in"),
			g.seldom(30, "src_port: 1-1023 | 1024-65535")))
	}
	if g.IntN(3) == 0 {
		sections = append(sections, g.section("redirect", "src: wan", "src_dport: 8444 | 1024-65535",
			"dest_ip: 192.168.1.9 | fd00:1::9", "dest_port: 443"))
	}
	if g.IntN(8) == 0 {
		sections = append(sections, g.section("nat", "src: wan | lan", "target: SNAT", "proto: tcp | udp",
			"snat_ip: 10.9.9.9 | fd00:9::9", g.seldom(2, sources), g.seldom(2, "dest_port: 8444 | 443")))
	}
	if g.IntN(8) == 0 {
		sections = append(sections, g.section("rule", "src: wan | lan", "target: NOTRACK", "proto: tcp | udp",
			"src_port: 8444 | 53 | 123 | 443"))
	}
	g.Shuffle(len(sections), func(i, j int) { sections[i], sections[j] = sections[j], sections[i] })
	discovery := ""
	for _, side := range []string{"src: *", "dest: *"} {
		discovery += g.section("rule", side, "proto: icmp", "target: ACCEPT",
			"icmp_type: neighbour-solicitation neighbour-advertisement")
	}
	return g.section("defaults", input, output) + discovery + strings.Join(sections, "")
}
