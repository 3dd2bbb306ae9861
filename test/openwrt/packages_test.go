//go:build openwrt

package openwrt

import (
	"testing"

	"github.com/uapi/uapi/internal/release"
)

func TestPackagesAreApks(t *testing.T) {
	r := start(t)
	url := r.publishFeed()
	const greeting = "/packages/installed/greeting"
	r.call(404, get(greeting))

	r.call(200, post("/packages/feeds", `{"name": "extra", "url": "`+url+`"}`))
	r.call(200, post("/packages/installed", `{"name": "greeting"}`))
	equal(t, "the package's file", r.sh("cat /greeting"), "hello")
	contains(t, r.call(200, get(greeting)).body, `"version": "1.0-r1"`)

	r.call(204, remove(greeting))
	r.sh("test ! -e /greeting")
	r.call(204, remove("/packages/feeds/extra"))
	r.sh("! grep -r " + url + " /etc/apk/repositories.d")
}

func TestUpgradeInsideAWindowKeepsTheWindow(t *testing.T) {
	r := startFrom(t, stock)
	var err error
	r.access, err = machine.Install(previousDist)
	must(t, err)
	const readSums = "sha256sum /usr/sbin/uapi /usr/sbin/apply-confirm"
	oldSums := r.sh(readSums)
	before := r.config()
	window := r.arm(`{"resources": ["firewall"], "timeout": 600}`)
	r.call(200, openSSHToWAN)
	must(t, r.fromWAN().admitsSSH())

	must(t, machine.UseFeed(dist))
	printed := r.sh("apk upgrade uapi apply-confirm")
	if r.sh(readSums) == oldSums {
		t.Fatalf("apk upgraded nothing. Is the version still that of the earlier release?\n%s", printed)
	}
	// A process whose program was replaced reads as "(deleted)".
	eventually(t,
		r.answers(200, get("/healthz"), release.Version),
		r.holds("for pid in $(pidof uapi apply-confirm); do test -e \"$(readlink /proc/$pid/exe)\"; done"))
	contains(t, r.call(200, get(window)).body, `"phase": "armed"`)

	r.call(200, remove(window))
	r.wantConfig(before)
	eventually(t, r.wanIsClosed)

	// The guard has the token and the fingerprint from before the upgrade.
	r.guard(kept, "", addPrinter)
	eventually(t, r.knowsPrinter)
}
