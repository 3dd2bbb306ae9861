//go:build openwrt

package openwrt

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/test/internal/sshd"
	"github.com/uapi/uapi/test/internal/vm"
)

// installWith runs "uapictl install" as a user does, and returns what it said. The router then has the exports.
func (r *router) installWith(user *sshd.User, feed string) string {
	r.t.Helper()
	script := `eval "$("$0/uapictl" install --feed "$1" root@` + vm.RouterLAN + `)"; echo "$UAPI_TOKEN $UAPI_FINGERPRINT"`
	cmd := r.command("sh", "-c", script, bin, feed)
	cmd.Env = append(cmd.Env, user.Env()...)
	var said strings.Builder
	cmd.Stderr = &said
	out, err := cmd.Output()
	must(r.t, err)
	r.t.Log(said.String())
	r.access.Token, r.access.Fingerprint, _ = strings.Cut(strings.TrimSpace(string(out)), " ")
	return said.String()
}

func TestInstallOnAStockRouterAndMendIt(t *testing.T) {
	r, user := startFrom(t, stock), sshd.NewUser(t)
	r.access = vm.Access{}
	before := r.config()
	const takePort = "dropbear -p 8443 -P /tmp/other.pid"
	r.sh(takePort)
	contains(t, r.installWith(user, dist), "root has no password", "address already in use", "The router is as it was")
	equal(t, "files left", r.sh("find /etc /usr /lib/apk -name '*uapi*' -o -name '*apply-confirm*'"), "")
	equal(t, "daemons left", r.sh("pidof uapi apply-confirm || true"), "")
	r.sh("kill $(cat /tmp/other.pid)")

	contains(t, r.installWith(user, dist), "installed uapi "+release.Version, "made the token admin")
	r.wantConfig(before)
	r.guard(kept, "", addPrinter)
	eventually(t, r.knowsPrinter)

	const state = "pidof uapi apply-confirm; grep hash /etc/config/uapi; md5sum /lib/apk/db/installed"
	installed := r.sh(state)
	contains(t, r.installWith(user, dist), "installed already", "kept the token admin")
	equal(t, "the router", r.sh(state), installed)

	r.sh("rm /usr/sbin/uapi; service apply-confirm disable; service apply-confirm stop")
	contains(t, r.installWith(user, dist), "enabled apply-confirm", "reinstalled uapi", "kept the token admin")
	r.sh("service apply-confirm enabled; test -e $(readlink /proc/$(pidof uapi)/exe)")
}

func TestInstallUpgradesAndLeavesLaterUpgradesToAFeed(t *testing.T) {
	r, user := startFrom(t, stock), sshd.NewUser(t)
	r.installWith(user, previousDist)
	contains(t, r.installWith(user, dist), "upgraded uapi from", "kept the token admin")
	eventually(t, r.answers(200, get("/healthz"), release.Version))
	r.guard(kept, "", addPrinter)

	r = startFrom(t, stock)
	contains(t, r.installWith(user, previousDist), "made the token admin")
	must(t, machine.UseFeed(dist))
	r.sh("apk upgrade")
	eventually(t, r.answers(200, get("/healthz"), release.Version))
}
