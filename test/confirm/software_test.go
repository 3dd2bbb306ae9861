package confirm

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

// beforeApk has the stand-in run a line of shell first, with $root and its arguments.
func beforeApk(r *rig.Router, line string) {
	const anchor = `case "$1 $2" in`
	r.Write("/usr/bin/apk", strings.Replace(r.Read("/usr/bin/apk"), anchor, line+"\n"+anchor, 1))
}

func install(r *rig.Router, name string) rig.Answer {
	return r.Call("POST", "/packages/installed", `{"name":"`+name+`"}`)
}

func wantPackages(r *rig.Router, want ...string) {
	r.T.Helper()
	check.Equal(r.T, "packages", r.Get("/packages/installed").OK().IDs(), want)
}

func TestARollbackRemovesWhatCameWithAPackage(t *testing.T) {
	r := furnished(t)
	r.Write("/sandbox/db/curl", "")
	beforeApk(r, `[ "$1 $2" != "add banip" ] || { : >"$root/sandbox/db/gawk"; cp -p "$root/sandbox/init" "$root/etc/init.d/banip"; }
[ "$1 $2" != "del banip" ] || { [ -e "$root/sandbox/banip.stopped" ] || exit 1; rm "$root/etc/config/lldpd"; }`)
	files := r.Files()
	token := r.Arm(wide)
	install(r, "banip").OK()
	install(r, "curl").OK()
	install(r, "broken").Want(500)
	r.Rollback(token).OK()
	wantPackages(r, "base-files", "curl")
	r.WantFiles(files)
}

func TestARemovalIsRetriedAfterTheWindow(t *testing.T) {
	r := furnished(t)
	beforeApk(r, `[ "$1" != del ] || [ ! -e "$root/sandbox/stuck" ] || exit 99`)
	token := r.Arm(wide)
	install(r, "sqm").OK()
	r.Write("/sandbox/stuck", "")
	check.Contains(t, check.Exits(t, 0, r.Uapictl("rollback")), "still trying to remove sqm")
	install(r, "sqm").Refused(423, "locked")
	r.Ack(r.Arm(wide)).OK() // it is in no other window's way

	check.Must(t, r.Reboot())
	check.Must(t, r.StartDaemons())
	check.Equal(t, "left", r.Window(token).Removing, []string{"sqm"})
	r.Remove("/sandbox/stuck")
	check.Eventually(t, "the removal", func() bool { return r.Window(token).Removing == nil })
	wantPackages(r, "base-files")
}

// A real apk takes seconds, in which the guard's own polls see the window closed.
func TestAnUndoWaitsForASlowRemoval(t *testing.T) {
	r := furnished(t)
	token := acked(r, func(string) { install(r, "sqm").OK() })
	beforeApk(r, `[ "$1" != del ] || { echo waiting >>"$root/guard.log"; until [ -e "$root/tmp/go" ]; do sleep 0.02; done; }`)
	finish := r.Background(r.Uapictl("undo", token))
	defer r.Write("/tmp/go", "")
	check.Eventually(t, "word of the ack", func() bool { return strings.Contains(r.Read("/guard.log"), "remove sqm") })
	r.Write("/tmp/go", "")
	check.Lacks(t, finish(0), "still trying")
	wantPackages(r, "base-files")
}

func TestAPackageThatOthersNeedIsReported(t *testing.T) {
	r := furnished(t)
	beforeApk(r, `[ "$1" != del ] || exit 0`)
	token := r.Arm(wide)
	install(r, "libfoo").OK()
	w := rig.Decode[client.Window](r.Rollback(token).OK())
	check.Contains(t, w.Error, "libfoo", "other packages need them")
	check.Equal(t, "left to retry", w.Removing, nil)
}

func TestAnInstallThatOutlastsItsWindowIsRemoved(t *testing.T) {
	r := furnished(t)
	beforeApk(r, `[ "$1" != add ] || { : >"$root/tmp/adding"; until [ -e "$root/tmp/go" ]; do sleep 0.02; done; }`)
	token := r.Arm(wide)
	r.Call("PUT", "/files/etc/motd", `{"content":"x"}`).OK()
	answer := r.Async("POST", "/packages/installed", `{"name":"slow"}`)
	check.Eventually(t, "the install", func() bool { return r.Exists("/tmp/adding") })
	r.Rollback(token).OK()
	check.Equal(t, "the file", r.Read("/etc/motd"), "hello\n")
	r.Write("/tmp/go", "")
	(<-answer).Refused(409, "confirm_window_closed")
	wantPackages(r, "base-files")
}

func TestAReplacementOutlivesTheRollback(t *testing.T) {
	r := furnished(t)
	for _, name := range []string{"dnsmasq", "ip-tiny", "wpad-basic"} {
		r.Write("/sandbox/db/"+name, "")
	}
	beforeApk(r, `[ "$1 $2" != "add hostapd" ] || rm "$root/sandbox/db/wpad-basic"`)
	token := r.Arm(wide)
	r.Call("DELETE", "/packages/installed/dnsmasq", "").Want(204).Has("X-Confirm-Status", "not guarded")
	install(r, "dnsmasq-full").OK().Has("X-Confirm-Status", "not guarded")
	install(r, "ip-full").OK()
	r.Call("DELETE", "/packages/installed/ip-tiny", "").Want(204)
	install(r, "hostapd").OK().Has("X-Confirm-Status", "not guarded")
	install(r, "tcpdump").OK()
	install(r, "nano").OK()
	r.Call("DELETE", "/packages/installed/nano", "").Want(204).Has("X-Confirm-Token", token)
	check.Contains(t, strings.Join(r.Window(token).Warnings, "\n"), "package dnsmasq was removed, which is not guarded")
	r.Rollback(token).OK()
	wantPackages(r, "base-files", "dnsmasq-full", "hostapd", "ip-full")
}

func TestWhatTheWayInNeedsIsNotRemoved(t *testing.T) {
	r := furnished(t)
	for _, name := range []string{"dropbear", "netifd", "wireguard-tools"} {
		r.Write("/sandbox/db/"+name, "")
	}
	r.AppendTo("network", "config interface tunnel\n\toption proto wireguard\n")
	remove := func(name string) rig.Answer { return r.Call("DELETE", "/packages/installed/"+name, "") }
	remove("netifd").Refused(409, "conflict")
	check.Contains(t, remove("wireguard-tools").Refused(409, "conflict").Message, "interface")

	token := r.Arm(wide)
	r.Write("/etc/config/network", "")
	remove("wireguard-tools").Refused(409, "conflict") // a rollback would bring the tunnel back
	remove("dropbear?force=1").Refused(409, "conflict")
	check.Exits(t, 0, r.Uapictl("ack", "--reload", token))
	remove("wireguard-tools").Want(204)
	remove("dropbear?force=1").Want(204)
}

// opkg upgrades a package that it is asked to install again.
func TestAnUpgradeIsNotGuarded(t *testing.T) {
	r := furnished(t)
	r.Write("/sandbox/db/curl", "")
	beforeApk(r, `[ "$1 $2" != "add curl" ] || : >"$root/tmp/upgraded"
[ "$1" != list ] || [ ! -e "$root/tmp/upgraded" ] || { echo "base-files-1.2.3-r4 [installed]"; echo "curl-2.0-r1 [installed]"; exit; }`)
	token := r.Arm(wide)
	install(r, "base-files").OK().Has("X-Confirm-Token", token)
	install(r, "curl").OK().Has("X-Confirm-Status", "not guarded")
	r.Rollback(token).OK()
	wantPackages(r, "base-files", "curl")
}

func TestAPackagesOwnFileGoesWithItThoughItWasChanged(t *testing.T) {
	r := furnished(t)
	beforeApk(r, `[ "$1" != add ] || echo stock >"$root/etc/banip.feeds"
[ "$1" != del ] || rm "$root/etc/banip.feeds" "$root/etc/motd"`)
	before := everything(r)
	token := r.Arm(wide)
	r.Call("PUT", "/files/etc/motd", `{"content":"x"}`).OK()
	install(r, "banip").OK()
	r.Call("PUT", "/files/etc/banip.feeds", `{"content":"x"}`).OK()
	r.Call("PUT", "/files/etc/sysctl.conf", `{"content":"x"}`).OK()
	r.Rollback(token).OK()
	check.Equal(t, "the router", everything(r), before)
}
