//go:build openwrt

package openwrt

import (
	"fmt"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/vm"
)

// These changes take something down on purpose, or find it down. To roll one back would be a fault.

var (
	addPrinter = post("/dhcp/domains", `{"name": "printer", "ip": "192.168.1.9"}`)
	addAddress = patch("/network/interfaces/lan", `{"ipaddrs": ["192.168.1.1/24", "192.168.1.254/24"]}`)
)

func (r router) knowsPrinter() error { return r.knows("printer", "192.168.1.9")() }

func TestDisablingTheWANIsKept(t *testing.T) {
	for name, change := range map[string]request{
		"disabled": patch("/network/interfaces/wan", `{"disabled": true}`),
		"manual":   patch("/network/interfaces/wan", `{"auto": false, "metric": 5}`),
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.guard(kept, "", change)
			eventually(t, not(r.forwards, "the WAN is still up"))
		})
	}
}

func TestRestartingTheWANIsKept(t *testing.T) {
	r := start(t)

	// netifd takes the interface down for this, and must get its lease again.
	r.guard(kept, "", patch("/network/interfaces/wan", `{"hostname": "gateway"}`))
	must(t, r.forwards())
	contains(t, r.sh(`cat /proc/"$(pidof udhcpc)"/cmdline`), "hostname:gateway")
}

func TestLANChangeIsKeptWhileTheWANIsDown(t *testing.T) {
	r := start(t)
	r.sh("uci set network.wan.device=eth9; uci commit network; /etc/init.d/network reload")
	eventually(t, not(r.forwards, "the WAN is still up"))

	r.guard(kept, "", addAddress)
	must(t, r.via(machine.LAN, movedAddress).admitsSSH())
}

func TestMovingSSHIsKept(t *testing.T) {
	r := start(t)

	r.guard(kept, "", patch("/dropbear/instances/main", `{"port": 2222}`))
	_, err := vm.SSH(machine.LAN, vm.RouterLAN+":2222", "true")
	must(t, err)
	must(t, not(r.admitsSSH, "SSH is still on port 22")())
}

func TestTurningSSHOffIsKept(t *testing.T) {
	for name, change := range map[string]request{
		"in uci":       patch("/dropbear/instances/main", `{"enable": false}`),
		"as a service": patch("/services/dropbear", `{"running": false, "enabled": false}`),
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.guard(kept, "", change)
			eventually(t, not(r.admitsSSH, "SSH still lets root in"), r.answers(200, get("/healthz")))
		})
	}
}

// dnsmasq's init script restarts it and then sends a SIGHUP, which more often than not kills the new process.
// procd starts it again five seconds later.
func TestRestartingDnsmasqIsKeptEveryTime(t *testing.T) {
	r := start(t)

	for size := 501; size <= 504; size++ {
		r.call(200, patch("/dhcp/dnsmasq", fmt.Sprintf(`{"cachesize": %d}`, size)))
		eventually(t, r.resolves, r.holds(fmt.Sprintf("logread | grep 'dnsmasq.* started.* cachesize %d'", size)))
	}
}

func TestTurningDNSOffIsKept(t *testing.T) {
	r := start(t)

	r.guard(kept, "", patch("/dhcp/dnsmasq", `{"port": 0}`))
	eventually(t, not(r.resolves, "DNS still answers"))
	r.lease()
}

func TestDisablingAServiceUnderAGuardIsKept(t *testing.T) {
	r := start(t)

	r.guard(kept, "", addPrinter, patch("/services/dnsmasq", `{"running": false, "enabled": false}`))
	contains(t, r.config(), "printer")
	r.sh("! /etc/init.d/dnsmasq enabled")
	r.wantDnsmasqLeftStopped()
}

func TestWriteLeavesAStoppedServiceAlone(t *testing.T) {
	for name, script := range map[string]string{
		"stopped":  "/etc/init.d/dnsmasq stop",
		"disabled": "/etc/init.d/dnsmasq stop; /etc/init.d/dnsmasq disable",
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.sh(script)

			got := r.call(200, patch("/dhcp/dnsmasq", `{"cachesize": 500}`))
			equal(t, "X-Reload-Status", got.header.Get("X-Reload-Status"), "no_reload")
			r.wantDnsmasqLeftStopped()
		})
	}
}

func (r router) wantDnsmasqLeftStopped() {
	r.t.Helper()
	// procd would have started it by then.
	time.Sleep(3 * time.Second)
	must(r.t, not(r.holds("pidof dnsmasq"), "dnsmasq runs")())
	r.call(200, get("/healthz"))
}
