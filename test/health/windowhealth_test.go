package health

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/ubusd"
)

// down lists what a window shows as down, each as "KIND NAME".
func down(c *rig.Caller, token string) (all []string) {
	c.Router.T.Helper()
	for _, outage := range c.Window(token).Health.Down {
		all = append(all, outage.Kind+" "+outage.Name)
	}
	return all
}

func TestGuardLetsTheWindowRunOutWhileAnInterfaceIsDown(t *testing.T) {
	r := rig.Started(t)
	ubusd.WithNetifd(r)
	before := r.Files()
	check.Contains(t, check.Exits(t, 70, r.Guard(ubusd.BreakWAN, "--timeout", "10")),
		"not acked: the window ended while interface wan is down (netifd reports NO_DEVICE)", "--allow-down wan")
	r.AwaitEnd(r.LatestWindow(), "deadline")
	r.WantFiles(before)
}

func TestGuardKeepsAGoodNetworkChange(t *testing.T) {
	for name, c := range map[string]struct{ pending, steps, flags string }{
		"that is allowed to bring an interface down": {"", ubusd.BreakWAN, "--allow-down wan"},
		"that disables an interface":                 {"", `patch /network/interfaces/wan {"disabled":true}`, ""},
		"to an interface that was down before":       {"wan6", `patch /network/interfaces/wan6 {"metric":5}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.Started(t)
			ubusd.WithNetifd(r)
			r.Write("/sandbox/"+c.pending+".pending", "")
			check.Contains(t, check.Exits(t, 0, r.Guard(c.steps, strings.Fields(c.flags)...)), "acked")
		})
	}
}

func TestWindowWatchesOnlyTheInterfacesThatItsChangeAffects(t *testing.T) {
	r := rig.Started(t)
	ubusd.WithNetifd(r)
	token := r.Arm(`"resources":["*"]`)
	r.Write("/sandbox/wan.pending", "") // the provider's outage
	r.AddRule("any").OK()
	check.Equal(t, "watched", r.Window(token).Health.Watched, []string{"ssh"})
	r.Call("PATCH", "/network/interfaces/eth1", `{"metric":5}`).OK()
	check.Equal(t, "watched", slices.Sorted(slices.Values(r.Window(token).Health.Watched)), []string{"dnsmasq", "dropbear", "eth1", "odhcpd", "ssh", "uhttpd", "wg0"})
	check.Equal(t, "down", down(r.Caller, token), nil)
	r.Call("PATCH", "/network/interfaces/wan", `{"metric":5}`).OK()
	check.Equal(t, "down", down(r.Caller, token), []string{"interface wan"})
	check.Contains(t, check.Exits(t, 0, r.Uapictl("status")), "(down: wan)")
}

func TestGuardAcksOnceASlowInterfaceIsUp(t *testing.T) {
	r := rig.Started(t)
	ubusd.WithNetifd(r)
	finish := r.Background(r.Guard(`patch /network/interfaces/wan {"metric":5}, await ` + r.Path("/go")))
	r.Write("/sandbox/wan.pending", "")
	r.Write("/go", "")
	check.Eventually(t, "the guard to wait", func() bool { return strings.Contains(r.Read("/guard.log"), "interface wan is down") })
	r.Remove("/sandbox/wan.pending")
	check.Contains(t, finish(0), "acked")
}

func TestAckWaitsWhileNetifdSetsUpANewInterface(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("uapi", "\nconfig confirm\n\toption settle 0\n")
	ubusd.WithNetifd(r)
	r.Write("/sandbox/lte.pending", "")
	token := r.Arm(`"resources":["network"]`)
	r.Call("POST", "/network/interfaces", `{"id":"lte","proto":"dhcp","device":"usb0"}`).OK()
	check.Contains(t, r.Ack(token).Refused(409, "stale_connection").Message, "netifd is still setting up")
	check.Equal(t, "down", down(r.Caller, token), nil)
	// It never gets a lease, and that is no reason to lose the change.
	check.Eventually(t, "the wait to end", func() bool { return r.Window(token).Settling == 0 })
	r.Ack(token).OK()
}

// listen writes the kernel's table of TCP sockets, with one that listens on a port, in hexadecimal.
func listen(r *rig.Router, port string) {
	r.Write("/proc/net/tcp", "  sl  local_address rem_address   st\n"+
		"   0: 00000000:"+port+" 00000000:0000 0A\n"+
		"   1: 0101A8C0:0016 0201A8C0:C350 01\n") // a session, which outlives its listener
}

func TestWindowShowsWhetherSSHListens(t *testing.T) {
	r := rig.Started(t)
	listen(r, "0016")
	token := r.Arm(`"resources":["dropbear"]`)
	r.Call("PATCH", "/dropbear/instances/main", `{"port":2222}`).OK()
	listen(r, "0050")
	check.Equal(t, "down", down(r.Caller, token), []string{"ssh ssh"})
	listen(r, "08AE")
	check.Equal(t, "down once it has moved", down(r.Caller, token), nil)

	r.Write("/sandbox/dropbear.disabled", "") // someone had started it by hand
	r.Write("/sandbox/dropbear.crashed", "")
	check.Equal(t, "down once it has died", down(r.Caller, token), []string{"ssh ssh"})
	r.Call("PATCH", "/services/dropbear", `{"running":false}`).OK()
	check.Equal(t, "down once it is stopped on purpose", down(r.Caller, token), nil)
}

func TestGuardLooksAgainAfterItsChecks(t *testing.T) {
	for flags, code := range map[string]int{"--timeout 6": 70, "--allow-down ssh": 0} {
		t.Run(flags, func(t *testing.T) {
			r := rig.Started(t)
			crash := []string{"--check", "touch " + r.Path("/sandbox/dropbear.crashed")}
			check.Contains(t, check.Exits(t, code, r.Guard("rule r", slices.Concat(crash, strings.Fields(flags))...)), "SSH is down")
		})
	}
}

func TestPravoWaitsForHealthUnlessAllowed(t *testing.T) {
	r := rig.Started(t)
	ubusd.WithNetifd(r)
	const wan = `wan: #R.uapi_network_interface & {id: "wan", proto: "dhcp", device: "eth9"}` + "\n"
	e := estate.Of(r, wan+`$router: $guard: timeout: 10`)
	check.Contains(t, e.Apply(1), "interface wan is down", "add wan to allow_down", "rolled back (cause: deadline)")
	e.Declare(wan + `$router: $guard: allow_down: ["wan"]`)
	check.Contains(t, e.Apply(0), "which is allowed", "acked")
}

func TestFleetWaitsForHealthUnlessAllowed(t *testing.T) {
	for _, allowed := range []string{"allow_down: [wan]", "guard: {allow_down: [wan]}"} {
		t.Run(allowed, func(t *testing.T) {
			t.Parallel()
			s := estate.NewSquad(t, "gw")
			ubusd.WithNetifd(s.Routers["gw"])
			s.Layer("base", 1, "type: NetworkInterface\nname: wan\ndesired: {proto: dhcp, device: eth9}")
			s.Bind("guard: {timeout: 10}")
			check.Contains(t, s.Fleet(1, "apply", "--auto-approve"), "interface wan is down")
			s.Bind(allowed)
			s.Fleet(0, "apply", "--auto-approve")
			check.Contains(t, s.Routers["gw"].File("network"), "eth9")
		})
	}
}

func TestGuardIsNotFooledByAServiceThatLoops(t *testing.T) {
	r := rig.Started(t)
	// From the check on, dnsmasq is dead at two looks in three, and at the first.
	looks := 0
	ubusd.On(r, nil).Answer("service list", func() ubusd.Blob {
		instance := ubusd.Table("a", ubusd.True("running"), ubusd.Int("pid", 7))
		if r.Exists("/looping") {
			looks++
			if looks/4%3 != 2 {
				instance = ubusd.Table("a", ubusd.Int("exit_code", 1))
			}
		}
		return ubusd.Table("dnsmasq", ubusd.Table("instances", instance))
	})
	out := check.Exits(t, 70, r.Guard(`patch /dhcp/dnsmasq {"domain":"x"}`, "--timeout", "15", "--check", "touch "+r.Path("/looping")))
	check.Contains(t, out, "the window ended while service dnsmasq is down")
}

// dnsmasq binds the addresses of interfaces, and its own trigger restarts it when they change.
func TestServiceThatANetworkChangeKillsIsSeenAndRevived(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["network"]`)
	r.AddRoute("any").OK()
	r.Write("/sandbox/dnsmasq.crashed", "")
	check.Equal(t, "down", down(r.Caller, token), []string{"service dnsmasq"})
	r.Rollback(token).OK()
	r.WantReloads("network", "odhcpd", "network", "odhcpd", "dnsmasq")
	check.Equal(t, "dnsmasq runs", serviceRuns(r, "dnsmasq"), true)
}

func TestWindowOfAnOlderReleaseSaysWhatIsNotWatched(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["network"]`)
	records, err := filepath.Glob(r.Path("/etc/apply-confirm/pending/" + token + "/*.json"))
	check.Must(t, err)
	record := strings.TrimPrefix(records[0], r.Dir)
	r.Write(record, strings.Replace(r.Read(record), `"baseline"`, `"unknown"`, 1))
	check.Contains(t, strings.Join(r.Window(token).Warnings, "\n"), "neither interfaces nor SSH are watched")
	r.Ack(token).OK()
}

// On OpenWrt, dnsmasq was seen to fall silent on the LAN when its address changed, or moved to a VLAN.
func TestGuardRestartsADnsmasqThatNoLongerListens(t *testing.T) {
	const (
		same, moved      = `{"metric":5}`, `{"ipaddrs":["192.168.2.1"]}`
		plain, restarted = "network odhcpd", "network odhcpd dnsmasq"
	)
	socketOn := func(subnet byte) string {
		return fmt.Sprintf("   0: %08X:0035 00000000:0000 07\n", binary.NativeEndian.Uint32([]byte{192, 168, subnet, 1}))
	}
	for name, c := range map[string]struct {
		change, afterReload, afterRestart, says, reloads string
		code                                             int
	}{
		"which helps":        {same, "", socketOn(1), "acked", restarted, 0},
		"in vain":            {same, "", "", "no longer listens on 192.168.1.1", restarted + " " + restarted, 70},
		"at a new address":   {moved, "", socketOn(2), "acked", restarted, 0},
		"unless it followed": {moved, socketOn(2), "", "acked", plain, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.Started(t)
			ubusd.WithNetifd(r)
			r.Write("/proc/net/udp", socketOn(1))
			for service, table := range map[string]string{"odhcpd": c.afterReload, "dnsmasq": c.afterRestart} {
				r.Write("/sandbox/"+service+".udp", table)
				r.Write("/sandbox/"+service+".hook", "#!/bin/sh\ncp \"${0%.hook}.udp\" \"$1/proc/net/udp\"\n")
			}
			guard := r.Guard("patch /network/interfaces/lan "+c.change, "--timeout", "15")
			check.Contains(t, check.Exits(t, c.code, guard), c.says)
			r.WantReloads(strings.Fields(c.reloads)...)
		})
	}
}
