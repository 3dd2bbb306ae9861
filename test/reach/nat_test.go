//go:build e2e

package reach

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

// forced leaves the rollback to the missing proof, whatever the verdict foresees.
const forced = "--force --timeout 12 --wait 45"

const (
	nobody       = "100.64.0.99"
	wrongGateway = `patch /network/interfaces/wan {"gateway":"` + nobody + `"}`
	wrongDNS     = `patch /network/interfaces/wan {"dns":["` + rig.CarrierGateway + `"]}`
	rightDNS     = `patch /network/interfaces/wan {"dns":["` + rig.DNSAddress + `"]}`
)

func behindNAT(t *testing.T) *rig.NATRouter {
	t.Parallel()
	return rig.StartedBehindNAT(t)
}

func guardThroughHub(n *rig.NATRouter, flags, steps string) *exec.Cmd {
	return rig.GuardAt(n.T, n.AtInternet, flags, steps)
}

// awaitSettled returns the open window once its change has taken effect.
func awaitSettled(r *rig.Router) (token string) {
	token = r.LatestWindow()
	check.Eventually(r.T, "the change to take effect", func() bool {
		w := r.Window(token)
		return len(w.PendingReloads) == 0 && w.Settling == 0
	})
	return token
}

// wantBack checks that the router is as it was, and that a change through the hub is acked again.
func wantBack(n *rig.NATRouter, files map[string]string) {
	n.T.Helper()
	n.AwaitEnd(n.LatestWindow(), "deadline")
	n.WantFiles(files)
	check.Contains(n.T, check.Exits(n.T, 0, guardThroughHub(n, "", "rule later")), "acked")
}

func TestE2ENATRollsBackACutWhileAnOldConnectionIsAlive(t *testing.T) {
	for name, c := range map[string]struct {
		step       string
		complaints []string
	}{
		"the output policy": {
			`patch /firewall/zones/wan {"output_policy":"REJECT"}`,
			[]string{"old connection to the hub is alive", "and at the remembered address: dial tcp " + rig.HubAddress},
		},
		"DNS":               {wrongDNS, []string{"no such host"}},
		"the default route": {`patch /network/interfaces/wan {"gateway":null}`, []string{"only at a remembered address"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := behindNAT(t)
			// With this, connections to the hub outlive the default route, which the way to DNS needs.
			n.AppendTo("network", "\nconfig route\n\toption interface wan\n"+
				"\toption target "+rig.HubAddress+"\n\toption gateway "+rig.CarrierGateway+"\n")
			n.Load("network")
			before, old := n.Files(), n.ThroughHub(n.Hub)

			finish := n.Background(guardThroughHub(n, forced, c.step+", await /"))
			token := awaitSettled(n.Router)
			old.Get("/system").OK()
			old.Ack(token).Refused(409, "stale_connection")
			check.Contains(t, finish(70), c.complaints...)
			n.WantFiles(before)
			check.Contains(t, check.Exits(t, 0, guardThroughHub(n, "", "rule later")), "acked")
		})
	}
}

// Here the old connection is dead, but neither end has been told.
func TestE2ENATRollsBackAWrongGateway(t *testing.T) {
	n := behindNAT(t)
	before := n.Files()
	finish := n.Background(guardThroughHub(n, forced, wrongGateway+", await /"))
	awaitSettled(n.Router)
	check.Equal(t, "what the hub believes", n.Hub.Listing("gw").State, "online")
	check.Contains(t, finish(70), "cannot renew the window", "cause: deadline")
	wantBack(n, before)
}

func TestE2ENATAcksAChangeOfTheUplinksAddress(t *testing.T) {
	n := behindNAT(t)
	check.Equal(t, "a connection from the internet gets in", n.Connects("100.64.0.2:22", 300*time.Millisecond), false)
	check.Contains(t, n.Hub.Log(), "from="+rig.PublicAddress)

	const move = `patch /network/interfaces/wan {"ipaddrs":["100.64.0.3"]}`
	check.Contains(t, check.Exits(t, 0, guardThroughHub(n, "", move)), "acked")
	n.AwaitEnd(n.LatestWindow(), "committed")
	shown := check.Exits(t, 0, n.Inside.Command("ip", "address"))
	check.Contains(t, shown, "100.64.0.3/")
	check.Lacks(t, shown, "100.64.0.2/")
}

// squadOf makes a running router the only host of a fleet, for an operator on whose machine at prepares commands.
func squadOf(r *rig.Router, at func(args ...string) *exec.Cmd) *estate.Squad {
	s := estate.NewSquad(r.T)
	s.Prepare = at
	s.Routers["gw"] = r
	s.Put("hosts/gw.yaml", estate.Documents("type: Host\nname: gw"))
	s.Bind()
	return s
}

func TestE2ENATFleetAppliesAChangeOfTheUplinksAddress(t *testing.T) {
	n := behindNAT(t)
	s := squadOf(n.Router, n.AtInternet)
	s.Layer("base", 10, "type: NetworkInterface\nname: wan\ndesired: {device: wan, proto: static, "+
		"ipaddrs: [100.64.0.3/24], gateway: "+rig.CarrierGateway+", dns: ["+rig.DNSAddress+"]}")
	check.Contains(t, s.Fleet(0, "apply", "--auto-approve"), "gw: applied")
	n.AwaitEnd(n.LatestWindow(), "committed")
	check.Lacks(t, check.Exits(t, 0, n.Inside.Command("ip", "address")), "100.64.0.2/")
	s.WantIdle()
}

// The DNS server is silent, so a lookup takes longer than the guard waits for an answer.
func TestE2ENATWithoutDNSARouterIsReachedButOnlyTheCureIsAcked(t *testing.T) {
	n := behindNAT(t)
	n.Write("/etc/config/network", strings.Replace(n.File("network"), rig.DNSAddress, nobody, 1))
	n.Load("network")
	n.API.Kill()
	check.Must(t, n.StartAPI())
	check.Eventually(t, "the router to be back", func() bool { return strings.Contains(n.API.Log(), "hub: connected") })
	before := n.Files()

	out := check.Exits(t, 70, guardThroughHub(n, forced, "rule harmless"))
	check.Contains(t, out, "only at a remembered address")
	n.WantFiles(before)
	check.Contains(t, check.Exits(t, 0, guardThroughHub(n, "", rightDNS)), "acked")
}

func TestE2ENATRollsBackWhenTheHubDiesInsideAWindow(t *testing.T) {
	n := behindNAT(t)
	before := n.Files()
	finish := n.Background(guardThroughHub(n, "--timeout 6 --wait 45", "rule harmless, await "+n.Path("/resume")))
	n.Hub.Kill()
	n.Resume()
	n.AwaitEnd(n.LatestWindow(), "deadline")
	check.Must(t, n.Hub.Start())
	check.Contains(t, finish(70), "cause: deadline")
	wantBack(n, before)
}
