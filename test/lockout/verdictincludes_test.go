//go:build e2e

package lockout

import (
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

const includesDir = "/usr/share/nftables.d/"

// Each router gets includes and one write. Only a caller who gets in before the write asks for a verdict.
func TestE2ELabVerdictsUnderIncludesAgreeWithPackets(t *testing.T) {
	const routers = 200
	l := rig.StartedLab(t)
	callers := operators(l)
	counts := map[string]int{}
	for seed := range uint64(routers) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		config, includes := g.firewall(), g.includes()
		check.Must(t, os.RemoveAll(l.Path(includesDir)))
		for position, text := range includes {
			l.Write(includesDir+position+"/own.nft", text+"\n")
		}
		l.Write("/etc/config/firewall", config)
		l.Load("firewall")

		method, path, body := g.write()
		verdicts := make([]rig.DryRun, len(callers))
		for i, in := range admitted(l) {
			if in {
				verdicts[i] = rig.Decode[rig.DryRun](callers[i].Call(method, path+"?dry_run=1", body).OK())
				counts[verdicts[i].Verdict]++
			}
		}
		l.Call(method, path, body).OK()
		var probes sync.WaitGroup
		for i, v := range verdicts {
			probes.Go(func() {
				if contradicts(l, v, labAddresses[i]) {
					t.Errorf("seed %d, %s: packets contradict %q (%s) on %s %s %s:\n%q\n%s",
						seed, labAddresses[i], v.Verdict, v.Reason, method, path, body, includes, config)
				}
			})
		}
		probes.Wait()
		if t.Failed() {
			return
		}
	}
	t.Logf("%d routers: %v", routers, counts)
	if counts["safe"] < routers/2 || counts["lockout"] < routers/20 {
		t.Errorf("too few verdicts are decided: %v", counts)
	}
}

// admitted reports for each of labAddresses whether a new connection gets in.
func admitted(l *rig.LabRouter) []bool {
	in := make([]bool, len(labAddresses))
	var probes sync.WaitGroup
	for i, address := range labAddresses {
		probes.Go(func() { in[i] = l.Connects(address, 100*time.Millisecond) })
	}
	probes.Wait()
	return in
}

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// includes returns nftables text by position. None of it touches a connection that is open.
func (g generator) includes() map[string]string {
	match := func() string {
		from := g.pick("", "", "ip saddr 192.168.1.50", "meta nfproto ipv6", "iifname wan")
		return from + " tcp dport " + g.pick("8443", "8443", "22")
	}
	rule := func() string { return match() + " ct state new " + g.pick("accept", "drop", "counter") }

	// Every router has a port mapper's chain, and one that only a jump makes count.
	all := map[string]string{"table-post": "chain mapped {}\nchain own {\n" + rule() + "\n}"}
	for range g.IntN(3) {
		switch end := g.pick("chain-pre/", "chain-post/"); g.IntN(9) {
		case 0:
			all["chain-post/dstnat"] = "jump mapped"
		case 1:
			all[end+"dstnat"] = "meta nfproto ipv4 " + g.pick("", "iifname wan") + " tcp dport 8443 redirect to :9"
		case 2:
			all["table-post"] += "\nchain beside {\ntype filter hook input priority -1\n" + rule() + "\n}"
		case 3:
			all["ruleset-post"] = g.pick("add", "insert") + " rule inet fw4 input " + rule()
		default:
			chain := g.pick("input", "input_lan", "input_lan", "input_wan", "input_wan", "forward")
			all[end+chain] = g.pick(rule(), rule(), "jump own")
		}
	}
	return all
}

// write returns a request that often concerns the lab's operator.
func (g generator) write() (method, path, body string) {
	target := g.pick("ACCEPT", "DROP", "REJECT")
	switch g.IntN(8) {
	case 0:
		return "PATCH", "/raw/firewall/@defaults[0]", g.pick(`{"input":"`+target+`"}`, `{"auto_includes":"0"}`)
	case 1, 2, 3:
		return "PATCH", "/raw/firewall/@zone[" + g.pick("0", "1", "2") + "]", `{"input":"` + target + `"}`
	case 4:
		const redirect = `{".type":"redirect","src":%q,"src_dport":%q,"dest_ip":"192.168.1.9","dest_port":"443"}`
		return "POST", "/raw/firewall", fmt.Sprintf(redirect, g.pick("lan", "wan"), g.pick("8443", "443"))
	}
	const rule = `{".type":"rule","src":%q,"dest_port":%q,"target":%q}`
	return "POST", "/raw/firewall", fmt.Sprintf(rule, g.pick("lan", "wan", "*"), g.pick("8443", "8443", "22"), target)
}
