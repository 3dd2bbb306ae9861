package test

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/openwrt/uci"
)

// down lists what a window shows as down, each as "KIND NAME".
func (c *caller) down(token string) (all []string) {
	c.router.t.Helper()
	for _, outage := range c.window(token).Health.Down {
		all = append(all, outage.Kind+" "+outage.Name)
	}
	return all
}

// withNetifd stands in for netifd, as it was seen to answer on OpenWrt. Every interface
// of the file as last loaded is up, unless it is disabled, its device is eth9, or
// /sandbox/NAME.pending exists.
func (r *router) withNetifd() *bus {
	r.write("/sandbox/network.loaded", r.file("network"))
	r.write("/sandbox/network.hook", "#!/bin/sh\n"+
		`cp "$1/etc/config/network" "$1/sandbox/network.next" && mv "$1/sandbox/network.next" "$1/sandbox/network.loaded"`+"\n")
	b := r.withUbus(nil)
	b.answer("network.interface dump", func() blob {
		loaded, _ := uci.Parse(r.read("/sandbox/network.loaded"))
		var all []blob
		for _, iface := range loaded.OfType("interface") {
			state := blobTrue("up")
			switch {
			case iface.Get("disabled") == "1":
				continue
			case iface.Get("device") == "eth9":
				state = blobArray("errors", blobTable("", blobText("code", "NO_DEVICE")))
			case r.exists("/sandbox/" + iface.Name + ".pending"):
				state = blobTrue("pending")
			}
			addresses := blobArray("ipv4-address", blobTable("", blobText("address", iface.Get("ipaddr"))))
			all = append(all, blobTable("", blobText("interface", iface.Name), state, addresses))
		}
		return blobArray("interface", all...)
	})
	return b
}

const breakWAN = `patch /network/interfaces/wan {"device":"eth9"}`

func TestGuardLetsTheWindowRunOutWhileAnInterfaceIsDown(t *testing.T) {
	r := started(t)
	r.withNetifd()
	before := r.files()
	contains(t, exits(t, 70, r.guard(breakWAN, "--timeout", "10")),
		"not acked: the window ended while interface wan is down (netifd reports NO_DEVICE)", "--allow-down wan")
	r.awaitEnd(r.latestWindow(), "deadline")
	r.wantFiles(before)
}

func TestGuardKeepsAGoodNetworkChange(t *testing.T) {
	for name, c := range map[string]struct{ pending, steps, flags string }{
		"that is allowed to bring an interface down": {"", breakWAN, "--allow-down wan"},
		"that disables an interface":                 {"", `patch /network/interfaces/wan {"disabled":true}`, ""},
		"to an interface that was down before":       {"wan6", `patch /network/interfaces/wan6 {"metric":5}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t)
			r.withNetifd()
			r.write("/sandbox/"+c.pending+".pending", "")
			contains(t, exits(t, 0, r.guard(c.steps, strings.Fields(c.flags)...)), "acked")
		})
	}
}

func TestWindowWatchesOnlyTheInterfacesThatItsChangeAffects(t *testing.T) {
	r := started(t)
	r.withNetifd()
	token := r.arm(`"resources":["*"]`)
	r.write("/sandbox/wan.pending", "") // the provider's outage
	r.addRule("any").ok()
	equal(t, "watched", r.window(token).Health.Watched, []string{"ssh"})
	r.call("PATCH", "/network/interfaces/eth1", `{"metric":5}`).ok()
	equal(t, "watched", slices.Sorted(slices.Values(r.window(token).Health.Watched)), []string{"dnsmasq", "dropbear", "eth1", "odhcpd", "ssh", "uhttpd", "wg0"})
	equal(t, "down", r.down(token), nil)
	r.call("PATCH", "/network/interfaces/wan", `{"metric":5}`).ok()
	equal(t, "down", r.down(token), []string{"interface wan"})
	contains(t, exits(t, 0, r.uapictl("status")), "(down: wan)")
}

func TestGuardAcksOnceASlowInterfaceIsUp(t *testing.T) {
	r := started(t)
	r.withNetifd()
	finish := r.background(r.guard(`patch /network/interfaces/wan {"metric":5}, await ` + r.Path("/go")))
	r.write("/sandbox/wan.pending", "")
	r.write("/go", "")
	eventually(t, "the guard to wait", func() bool { return strings.Contains(r.read("/guard.log"), "interface wan is down") })
	r.remove("/sandbox/wan.pending")
	contains(t, finish(0), "acked")
}

func TestAckWaitsWhileNetifdSetsUpANewInterface(t *testing.T) {
	r := started(t)
	r.appendTo("uapi", "\nconfig confirm\n\toption settle 0\n")
	r.withNetifd()
	r.write("/sandbox/lte.pending", "")
	token := r.arm(`"resources":["network"]`)
	r.call("POST", "/network/interfaces", `{"id":"lte","proto":"dhcp","device":"usb0"}`).ok()
	contains(t, r.ack(token).refused(409, "stale_connection").Message, "netifd is still setting up")
	equal(t, "down", r.down(token), nil)
	// It never gets a lease, and that is no reason to lose the change.
	eventually(t, "the wait to end", func() bool { return r.window(token).Settling == 0 })
	r.ack(token).ok()
}

// listen writes the kernel's table of TCP sockets, with one that listens on a port, in hexadecimal.
func (r *router) listen(port string) {
	r.write("/proc/net/tcp", "  sl  local_address rem_address   st\n"+
		"   0: 00000000:"+port+" 00000000:0000 0A\n"+
		"   1: 0101A8C0:0016 0201A8C0:C350 01\n") // a session, which outlives its listener
}

func TestWindowShowsWhetherSSHListens(t *testing.T) {
	r := started(t)
	r.listen("0016")
	token := r.arm(`"resources":["dropbear"]`)
	r.call("PATCH", "/dropbear/instances/main", `{"port":2222}`).ok()
	r.listen("0050")
	equal(t, "down", r.down(token), []string{"ssh ssh"})
	r.listen("08AE")
	equal(t, "down once it has moved", r.down(token), nil)

	r.write("/sandbox/dropbear.disabled", "") // someone had started it by hand
	r.write("/sandbox/dropbear.crashed", "")
	equal(t, "down once it has died", r.down(token), []string{"ssh ssh"})
	r.call("PATCH", "/services/dropbear", `{"running":false}`).ok()
	equal(t, "down once it is stopped on purpose", r.down(token), nil)
}

func TestGuardLooksAgainAfterItsChecks(t *testing.T) {
	for flags, code := range map[string]int{"--timeout 6": 70, "--allow-down ssh": 0} {
		t.Run(flags, func(t *testing.T) {
			r := started(t)
			check := []string{"--check", "touch " + r.Path("/sandbox/dropbear.crashed")}
			contains(t, exits(t, code, r.guard("rule r", slices.Concat(check, strings.Fields(flags))...)), "SSH is down")
		})
	}
}

func TestPravoWaitsForHealthUnlessAllowed(t *testing.T) {
	r := started(t)
	r.withNetifd()
	const wan = `wan: #R.uapi_network_interface & {id: "wan", proto: "dhcp", device: "eth9"}` + "\n"
	e := r.estate(wan + `$router: $guard: timeout: 10`)
	contains(t, e.apply(1), "interface wan is down", "add wan to allow_down", "rolled back (cause: deadline)")
	e.declare(wan + `$router: $guard: allow_down: ["wan"]`)
	contains(t, e.apply(0), "which is allowed", "acked")
}

func TestFleetWaitsForHealthUnlessAllowed(t *testing.T) {
	for _, allowed := range []string{"allow_down: [wan]", "guard: {allow_down: [wan]}"} {
		t.Run(allowed, func(t *testing.T) {
			t.Parallel()
			s := newSquad(t, "gw")
			s.routers["gw"].withNetifd()
			s.layer("base", 1, "type: NetworkInterface\nname: wan\ndesired: {proto: dhcp, device: eth9}")
			s.bind("guard: {timeout: 10}")
			contains(t, s.fleet(1, "apply", "--auto-approve"), "interface wan is down")
			s.bind(allowed)
			s.fleet(0, "apply", "--auto-approve")
			contains(t, s.routers["gw"].file("network"), "eth9")
		})
	}
}

func TestGuardIsNotFooledByAServiceThatLoops(t *testing.T) {
	r := started(t)
	// From the check on, dnsmasq is dead at two looks in three, and at the first.
	looks := 0
	r.withUbus(nil).answer("service list", func() blob {
		instance := blobTable("a", blobTrue("running"), blobInt("pid", 7))
		if r.exists("/looping") {
			if looks++; looks/4%3 != 2 {
				instance = blobTable("a", blobInt("exit_code", 1))
			}
		}
		return blobTable("dnsmasq", blobTable("instances", instance))
	})
	out := exits(t, 70, r.guard(`patch /dhcp/dnsmasq {"domain":"x"}`, "--timeout", "15", "--check", "touch "+r.Path("/looping")))
	contains(t, out, "the window ended while service dnsmasq is down")
}

// dnsmasq binds the addresses of interfaces, and its own trigger restarts it when they change.
func TestServiceThatANetworkChangeKillsIsSeenAndRevived(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["network"]`)
	r.addRoute("any").ok()
	r.write("/sandbox/dnsmasq.crashed", "")
	equal(t, "down", r.down(token), []string{"service dnsmasq"})
	r.rollback(token).ok()
	r.wantReloads("network", "odhcpd", "network", "odhcpd", "dnsmasq")
	equal(t, "dnsmasq runs", r.runs("dnsmasq"), true)
}

func TestWindowOfAnOlderReleaseSaysWhatIsNotWatched(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["network"]`)
	records, err := filepath.Glob(r.Path("/etc/apply-confirm/pending/" + token + "/*.json"))
	must(t, err)
	record := strings.TrimPrefix(records[0], r.Dir)
	r.write(record, strings.Replace(r.read(record), `"baseline"`, `"unknown"`, 1))
	contains(t, strings.Join(r.window(token).Warnings, "\n"), "neither interfaces nor SSH are watched")
	r.ack(token).ok()
}

// On OpenWrt, dnsmasq was seen to lose the LAN's socket when its address moved to a VLAN.
func TestGuardRestartsADnsmasqThatNoLongerListens(t *testing.T) {
	for name, c := range map[string]struct {
		change, restart, says, reloads string
		code                           int
	}{
		"which helps":                {`{"metric":5}`, "cp", "acked", "network odhcpd dnsmasq", 0},
		"in vain":                    {`{"metric":5}`, ":", "no longer listens on 192.168.1.1", "network odhcpd dnsmasq network odhcpd dnsmasq", 70},
		"unless the address is gone": {`{"ipaddr":"192.168.2.1"}`, "cp", "acked", "network odhcpd", 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t)
			r.withNetifd()
			address := binary.NativeEndian.Uint32([]byte{192, 168, 1, 1})
			table := fmt.Sprintf("   0: %08X:0035 00000000:0000 07\n", address)
			r.write("/proc/net/udp", table)
			r.write("/sandbox/udp", table)
			r.write("/sandbox/odhcpd.hook", "#!/bin/sh\n: >\"$1/proc/net/udp\"\n")
			r.write("/sandbox/dnsmasq.hook", "#!/bin/sh\n"+c.restart+` "$1/sandbox/udp" "$1/proc/net/udp"`+"\n")
			contains(t, exits(t, c.code, r.guard("patch /network/interfaces/lan "+c.change, "--timeout", "15")), c.says)
			r.wantReloads(strings.Fields(c.reloads)...)
		})
	}
}
