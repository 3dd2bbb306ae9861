//go:build e2e

package lockout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/rig"
)

// verdict is on all that a deferred window holds: the write itself has no bearing on it.
func verdict(c *rig.Caller) rig.DryRun {
	c.Router.T.Helper()
	return rig.Decode[rig.DryRun](c.Call("PATCH", "/system?dry_run=1", `{"description":"x"}`).OK())
}

// labAddresses are the router's on the LAN and on the WAN, of both families.
var labAddresses = []string{rig.LANAddress, "[fd00:1::1]:8443", "203.0.113.1:8443", "[2001:db8::1]:8443"}

// operators returns a caller for each of labAddresses, whose connection is open and outlasts any rule for new ones.
func operators(l *rig.LabRouter) (callers []*rig.Caller) {
	for _, address := range labAddresses {
		l.AwaitOpen(address)
		c := l.From(address)
		c.Get("/system").OK()
		callers = append(callers, c)
	}
	return callers
}

// contradicts tries a verdict with a new connection. Only one that should get in is worth a long wait.
func contradicts(l *rig.LabRouter, v rig.DryRun, address string) bool {
	switch v.Verdict {
	case "safe":
		return !l.Connects(address, 10*time.Second)
	case "lockout":
		return l.Connects(address, 100*time.Millisecond)
	}
	return false
}

func TestE2ELabVerdictsAgreeWithPackets(t *testing.T) {
	const firewalls = 300
	l := rig.StartedLab(t)
	callers := operators(l)
	l.Arm(`"resources":["firewall","system"],"reload":"deferred","timeout":900`)
	l.AddRule("owes_a_reload").OK()

	counts := map[string]int{}
	for seed := range uint64(firewalls) {
		config := generator{rand.New(rand.NewPCG(seed, 0))}.firewall()
		l.Write("/etc/config/firewall", config)
		l.Load("firewall")
		var probes sync.WaitGroup
		for i, c := range callers {
			v := verdict(c)
			counts[v.Verdict]++
			probes.Go(func() {
				if contradicts(l, v, labAddresses[i]) {
					t.Errorf("seed %d, %s: packets contradict %q (%s):\n%s", seed, labAddresses[i], v.Verdict, v.Reason, config)
				}
			})
		}
		probes.Wait()
		if t.Failed() {
			return
		}
	}
	t.Logf("%d firewalls, %d callers each: %v", firewalls, len(callers), counts)
	if all := firewalls * len(callers); counts["unknown"]*10 >= all || min(counts["safe"], counts["lockout"])*4 < all {
		t.Errorf("too many verdicts are unknown, or the rest are one-sided: %v", counts)
	}
}

// A generator makes valid firewalls whose sections often concern the lab's operator.
type generator struct{ *rand.Rand }

// section takes each option as "name: choice | choice". An empty choice leaves it out, and one with spaces is a list.
func (g generator) section(typ string, options ...string) string {
	text := "\nconfig " + typ + "\n"
	for _, option := range options {
		name, rest, _ := strings.Cut(option, ":")
		choices := strings.Split(rest, "|")
		values := strings.Fields(choices[g.IntN(len(choices))])
		keyword := "option"
		if len(values) > 1 {
			keyword = "list"
		}
		for _, value := range values {
			text += fmt.Sprintf("\t%s %s '%s'\n", keyword, name, value)
		}
	}
	return text
}

// seldom gives an option one time in n.
func (g generator) seldom(n int, option string) string {
	if g.IntN(n) > 0 {
		return ":"
	}
	return option
}

func (g generator) firewall() string {
	const (
		policy  = "input: ACCEPT | ACCEPT | REJECT | DROP |"
		family  = "family: ipv4 | ipv6 | any"
		sources = ": 192.168.1.50 | !192.168.1.50 | 192.168.1.0/24 | 192.168.1.64/26 | 203.0.113.0/24 | !203.0.113.0/25 | fd00:1::/64 | !2001:db8::50"
		several = " | 192.168.1.0/24 fd00:1::/64 | 192.168.0.0/16 !192.168.1.50 | 10.0.0.0/8 2001:db8::/32"
		ports   = ": 8443 | 8443 | 22 | 8000-9000 | 8444-9000 | 1:8443 | !8443 | !22"
	)
	zone := func(name, members string) string {
		return g.section("zone", "name:"+name, members, policy, g.seldom(6, family), g.seldom(8, "subnet"+sources+several), g.seldom(12, "enabled: 0 | 1"))
	}
	sections := []string{
		zone("lan", "network: lan | lan | lan | lan wan | gone |"),
		zone("wan", "network: wan | wan | wan | wan gone | lan"),
		zone("extra", "device: | | eth9 | br-lan | br-+ | wan eth9"),
	}
	for range g.IntN(8) {
		sections = append(sections, g.section("rule", "src: lan | lan | wan | wan | * | extra |", "target: ACCEPT | ACCEPT | REJECT | DROP",
			"proto: | tcp | tcp | udp | tcp udp | tcpudp | icmp", "dest_port"+ports+" | 22 8443 | 80 443 | 8000-9000 !8443 | |",
			g.seldom(3, "src_ip"+sources+several), g.seldom(6, "dest_ip: 192.168.1.1 | !192.168.1.1 | 203.0.113.0/24 | fd00:1::1 192.168.1.9"),
			g.seldom(5, family), g.seldom(8, "enabled: 0 | 1"), g.seldom(8, "dest: wan | *"), g.seldom(20, "src_port: 1-1023 | 1024-65535"),
			g.seldom(10, "src_mac: "+rig.OperatorsMAC+" | !"+rig.OperatorsMAC+" | 02:00:00:00:09:09 | "+rig.OperatorsMAC+" 02:00")))
	}
	if g.IntN(8) == 0 {
		sections = append(sections, g.section("rule", "src: lan | wan | *", "proto: all", "target: ACCEPT | DROP", g.seldom(2, "src_ip"+sources)))
	}
	if g.IntN(3) == 0 {
		sections = append(sections, g.section("redirect", "src: lan | wan | wan", "target: DNAT |", "proto: | tcp | udp", "src_dport"+ports,
			"dest_ip: 192.168.1.9 | 192.168.1.9 | fd00:1::9 |", "dest_port: 443", g.seldom(4, "src_ip"+sources), g.seldom(8, "enabled: 0")))
	}
	g.Shuffle(len(sections), func(i, j int) { sections[i], sections[j] = sections[j], sections[i] })
	if g.IntN(20) > 0 {
		sections = slices.Insert(sections, 0, g.section("rule", "src: *", "proto: icmp", "icmp_type: neighbour-solicitation neighbour-advertisement", "target: ACCEPT"))
	}
	return g.section("defaults", policy, "output: ACCEPT") + strings.Join(sections, "")
}
