//go:build openwrt

package openwrt

import (
	"regexp"
	"testing"

	"github.com/uapi/uapi/test/internal/vm"
)

func TestRuntimeFollowsNetifd(t *testing.T) {
	r := start(t)
	wan := get("/network/interfaces/wan")
	contains(t, r.call(200, wan).body,
		`"up": true`, `"l3_device": "eth1"`, `"address": "`+vm.RouterWAN+`"`, `"nexthop": "`+vm.HostWAN+`"`)

	r.sh("ifdown wan")
	eventually(t, r.answers(200, wan, `"up": false`))
}

func TestLeasesAreDnsmasqs(t *testing.T) {
	r := start(t)
	type lease struct{ MAC, IP, Hostname string }

	given := regexp.MustCompile(`lease of (\S+)`).FindStringSubmatch(r.lease())[1]
	leases := decode[[]lease](t, r.call(200, get("/dhcp/leases")))
	if len(leases) != 1 {
		t.Fatalf("got %v, want one lease", leases)
	}
	equal(t, "address", leases[0].IP, given)
	equal(t, "name", leases[0].Hostname, "laptop")
	contains(t, r.run("ip", "link", "show", "lan"), "link/ether "+leases[0].MAC+" ")
	contains(t, r.call(200, get("/dhcp/servers/lan")).body, `"active_leases_v4_box_total": 1`)

	r.call(200, post("/dhcp/hosts", `{"name": "laptop", "macs": ["`+leases[0].MAC+`"], "ip": "192.168.1.50"}`))
	contains(t, r.lease(), "lease of 192.168.1.50 ")
}

func TestServicesAreProcds(t *testing.T) {
	r := start(t)
	const dnsmasq = "/services/dnsmasq"
	isEnabled := r.holds("/etc/init.d/dnsmasq enabled")
	contains(t, r.call(200, get(dnsmasq)).body, `"running": true`, `"enabled": true`)

	r.call(200, patch(dnsmasq, `{"running": false, "enabled": false}`))
	eventually(t, not(r.resolves, "DNS still answers"), not(isEnabled, "dnsmasq is still enabled"))
	contains(t, r.call(200, get(dnsmasq)).body, `"running": false`, `"enabled": false`)

	r.call(200, patch(dnsmasq, `{"running": true, "enabled": true}`))
	eventually(t, r.resolves, isEnabled)

	const readPID = "ubus call service list | jsonfilter -e '@.dnsmasq.instances.*.pid'"
	before := r.sh(readPID)
	r.call(200, post(dnsmasq+"/restart", ""))
	eventually(t, r.resolves)
	if r.sh(readPID) == before {
		t.Error("dnsmasq was not restarted")
	}
}

func TestCronRunsAJob(t *testing.T) {
	r := start(t)
	// A job runs as a minute begins.
	r.sh(`date -s "$(date +%H:%M):50"`)

	got := r.call(200, post("/system/cron_jobs", `{"schedule": "* * * * *", "command": "touch /tmp/ran"}`))
	eventually(t, r.holds("test -e /tmp/ran"))

	r.call(200, remove("/system/cron_jobs/"+decode[struct{ ID string }](t, got).ID))
	r.sh("! grep -r /tmp/ran /etc/crontabs")
	r.call(200, get("/healthz"))
}

func TestSystemSettingsTakeEffect(t *testing.T) {
	r := start(t)

	// This reloads several services, among them the log from which health reads.
	r.guard(kept, "", patch("/system", `{"hostname": "gateway", "log_size": 256}`))
	equal(t, "host name", r.sh("cat /proc/sys/kernel/hostname"), "gateway")
	eventually(t, r.holds("pgrep -f '[l]ogd -S 256'"))
}
