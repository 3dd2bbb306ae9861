//go:build openwrt

package openwrt

import (
	"strings"
	"testing"
)

var (
	// dnsmasq passes its configuration test with this, and then finds that SSH has the port.
	dnsOnSSHPort = patch("/dhcp/dnsmasq", `{"port": 22}`)
	// dropbear stops with this, which only a raw write lets through.
	missingBanner = patch("/raw/dropbear/main", `{"BannerFile": "/etc/nosuch"}`)
	// netifd takes this without complaint.
	missingWANDevice = patch("/network/interfaces/wan", `{"device": "eth9"}`)
)

const portTaken = "failed to create listening socket"

func TestGuardRollsBackAChangeThatKillsDnsmasq(t *testing.T) {
	r := start(t)
	before := r.config()

	said := r.guard(rolledBack, "", dnsOnSSHPort)
	contains(t, said, portTaken)
	r.wantConfig(before)
	eventually(t, r.resolves, r.answers(200, get("/healthz")))
	r.lease()
}

// crashDnsmasq breaks dnsmasq behind the API's back, and waits until procd has given up on it.
func (r router) crashDnsmasq() {
	r.t.Helper()
	r.sh(`uci set dhcp.@dnsmasq[0].port=22; uci commit dhcp; /etc/init.d/dnsmasq restart
		for second in $(seq 120); do
			if logread | grep -q 'dnsmasq.* in a crash loop'; then exit 0; fi
			sleep 1
		done
		exit 1`)
}

func TestWriteStartsACrashedService(t *testing.T) {
	r := start(t)
	r.crashDnsmasq()
	if err := r.answers(503, get("/healthz"), "degraded")(); err != nil {
		t.Error(err)
	}

	got := r.call(200, patch("/dhcp/dnsmasq", `{"port": null}`))
	equal(t, "X-Reload-Status", got.header.Get("X-Reload-Status"), "ok")
	eventually(t, r.resolves, r.answers(200, get("/healthz")))
	r.lease()
}

func TestGuardRollsBackAChangeThatKillsSSH(t *testing.T) {
	r := start(t)
	before := r.config()

	said := r.guard(rolledBack, shortWindow, missingBanner)
	contains(t, said, "/etc/nosuch")
	eventually(t, r.admitsSSH)
	r.wantConfig(before)
}

func TestGuardRollsBackAChangeThatTakesTheWANDown(t *testing.T) {
	r := start(t)
	before := r.config()

	said := r.guard(rolledBack, shortWindow, missingWANDevice)
	contains(t, said, "wan is down")
	r.wantConfig(before)
	eventually(t, r.forwards, r.resolves)
}

func TestGuardPrintsTheComplaintOfAServiceThatRefusesItsConfiguration(t *testing.T) {
	r := start(t)
	before := r.config()

	// Only the router can tell that it has no such device.
	said := r.guard(rolledBack, "", patch("/dhcp/dnsmasq", `{"server": ["fe80::1%nosuch0"]}`))
	contains(t, said, "at line")
	r.wantConfig(before)
	eventually(t, r.resolves)
}

func TestPlainWriteThatKillsAServiceIsUndone(t *testing.T) {
	for name, tt := range map[string]struct {
		change    request
		complaint string
	}{
		"dnsmasq":  {dnsOnSSHPort, portTaken},
		"dropbear": {missingBanner, "/etc/nosuch"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			before := r.config()

			contains(t, r.call(500, tt.change).body, "reload_failed_restored", tt.complaint)
			eventually(t, r.resolves, r.admitsSSH)
			r.wantConfig(before)
		})
	}
}

func TestAllowDownLetsAGuardAck(t *testing.T) {
	r := start(t)

	r.guard(kept, "--allow-down=wan", missingWANDevice)
	equal(t, "the WAN's device", r.sh("uci get network.wan.device"), "eth9")
	eventually(t, not(r.forwards, "the WAN is still up"))
}

func TestDaemonLogsThatItListensAsInformation(t *testing.T) {
	r := start(t)

	line := r.sh("logread | grep 'uapi.*listening'")
	contains(t, line, "daemon.info")
	if strings.Contains(line, "daemon.err") {
		t.Errorf("logged as an error: %s", line)
	}
}

func TestGuardNamesOnlyServicesThatAreInstalled(t *testing.T) {
	r := start(t)
	r.sh("test ! -e /etc/init.d/unbound")

	said := r.guard(kept, "", addPrinter)
	contains(t, said, "dnsmasq")
	if strings.Contains(said, "unbound") {
		t.Error("the guard named unbound")
	}
	eventually(t, r.knowsPrinter)
}
