package pravo

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

const (
	motd = `
motd: #R.uapi_file & {path: "/etc/motd", content: "new"}`
	oneOfEach = motd + `
key:  #R.uapi_authorized_key & {key: "` + rig.PublicKey + `"}
pw:   #R.uapi_system_password & {user: "root", password: "long enough"}
job:  #R.uapi_cron_job & {schedule: "0 4 * * *", command: "reboot"}
feed: #R.uapi_package_feed & {name: "mine", url: "https://feed.example/packages.adb"}
pkg:  #R.uapi_package & {name: "curl"}
lldp: #R.uapi_service & {name: "lldpd", running: false}`
	failingCheck = `
$router: $guard: checks: [["false"]]`
	telnetOff = `
telnet: #R.uapi_package & {name: "telnet", installed: false}`
)

// stocked returns a running router that has these packages.
func stocked(t *testing.T, packages ...string) *rig.Router {
	t.Helper()
	r := rig.Started(t).WithSystemTools()
	r.Write("/etc/motd", "old")
	r.Write("/etc/shadow", "root:old-hash:0:::::\n")
	for _, name := range packages {
		r.Write("/sandbox/db/"+name, "")
	}
	return r
}

// beforeApk has the stand-in run a line of shell first, with $root and its arguments.
func beforeApk(r *rig.Router, line string) {
	const anchor = `case "$1 $2" in`
	r.Write("/usr/bin/apk", strings.Replace(r.Read("/usr/bin/apk"), anchor, line+"\n"+anchor, 1))
}

func wantPackages(r *rig.Router, want ...string) {
	r.T.Helper()
	check.Equal(r.T, "packages", r.Get("/packages/installed").OK().IDs(), append([]string{"base-files"}, want...))
}

func wantRecords(e *estate.Estate, want ...string) {
	e.T.Helper()
	var addrs []string
	for _, record := range e.Records() {
		addrs = append(addrs, record.Addr)
	}
	check.Equal(e.T, "records", addrs, want)
}

// eachRollback runs a test with an apply whose check fails, and with one that is killed and then settled.
func eachRollback(t *testing.T, test func(t *testing.T, rollBack func(e *estate.Estate, body string) string)) {
	t.Parallel()
	t.Run("a check fails", func(t *testing.T) {
		test(t, func(e *estate.Estate, body string) string {
			e.Declare(body + failingCheck)
			defer e.Declare(body)
			return e.Apply(1)
		})
	})
	t.Run("killed", func(t *testing.T) {
		test(t, func(e *estate.Estate, body string) string {
			e.Declare(body + estate.Pause)
			estate.Kill(e.T, e.Paused())
			e.Declare(body)
			return e.Pravo(0, "plan")
		})
	})
}

func TestPravoRollsBackWhatIsNotUCI(t *testing.T) {
	eachRollback(t, func(t *testing.T, rollBack func(*estate.Estate, string) string) {
		r := stocked(t)
		e := estate.Of(r, oneOfEach)
		out := rollBack(e, oneOfEach)
		check.Lines(t, out, `guarded: +cron jobs, feeds, files, keys, package installs, passwords, services$`)
		check.Lacks(t, out, "not guarded")
		wantRecords(e)
		check.Eventually(t, "the removal", func() bool { return !r.Exists("/sandbox/db/curl") })
		check.Equal(t, "the files", r.Read("/etc/motd")+r.Read("/etc/shadow"), "oldroot:old-hash:0:::::\n")
		for _, name := range []string{"/etc/dropbear/authorized_keys", "/etc/crontabs/root", "/sandbox/lldpd.stopped"} {
			check.Equal(t, name, r.Exists(name), false)
		}
		check.Equal(t, "feeds", r.Get("/packages/feeds").OK().IDs(), nil)

		check.Contains(t, e.Apply(0), "acked", "7 added")
		e.WantConverged()
	})
}

func TestPravoRemovesAPackageOnlyAfterTheAck(t *testing.T) {
	r := stocked(t, "telnet")
	e := estate.Of(r, `nano: #R.uapi_package & {name: "nano"}`)
	e.Apply(0)
	e.Declare(motd + telnetOff + failingCheck)
	out := e.Apply(1)
	check.Lines(t, out, `guarded: +files$`, `not guarded: telnet, nano$`, `will be destroyed\n  # \(not guarded\)`)
	check.Lacks(t, out, "still in place")
	wantPackages(r, "nano", "telnet")
	wantRecords(e, "nano")

	// This removal fails whenever it comes, and the other if it comes while a window is open.
	beforeApk(r, `[ "$1 $2" != "del nano" ] || [ -e "$root/sandbox/mended" ] || exit 1
[ "$1" != del ] || [ -z "$(ls "$root/etc/apply-confirm/pending")" ] || exit 1`)
	e.Declare(motd + telnetOff)
	check.Contains(t, e.Apply(1), "acked", "nano: Cannot delete")
	wantPackages(r, "nano")
	wantRecords(e, "motd", "nano", "telnet")
	r.Write("/sandbox/mended", "")
	e.Apply(0)
	e.WantConverged()
}

func TestPravoChecksAgainAfterARemoval(t *testing.T) {
	r := stocked(t, "telnet")
	e := estate.Of(r, motd+telnetOff+`
$router: $guard: checks: [["test", "-e", "`+r.Path("/sandbox/db/telnet")+`"]]`)
	check.Contains(t, e.Apply(1), "acked", "the check test failed")
	wantRecords(e, "motd", "telnet")
}

func TestPravoKeepsARemovalBeforeTheInstallThatWaitsForIt(t *testing.T) {
	const body = motd + `
small: #R.uapi_package & {name: "dnsmasq", installed: false}
full:  #R.uapi_package & {name: "dnsmasq-full", $depends_on: [small]}
tool:  #R.uapi_package & {name: "tcpdump", $depends_on: [small]}`
	eachRollback(t, func(t *testing.T, rollBack func(*estate.Estate, string) string) {
		r := stocked(t, "dnsmasq")
		beforeApk(r, `[ "$1" != add ] || [ ! -e "$root/sandbox/db/dnsmasq" ] || exit 1`)
		e := estate.Of(r, body)
		check.Lines(t, e.Pravo(0, "plan"), `not guarded: small, full$`)
		check.Lines(t, rollBack(e, body), `still in place: (small, full|full, small)$`)
		check.Eventually(t, "the removal", func() bool { return !r.Exists("/sandbox/db/tcpdump") })
		wantPackages(r, "dnsmasq-full")
		wantRecords(e, "full", "small")
		check.Contains(t, e.Apply(0), "2 added")
		e.WantConverged()
	})
}

// No plan can know that the package manager will take another package off.
func TestPravoKeepsTheRecordOfAnInstallThatTheRouterKeeps(t *testing.T) {
	const body = `ap: #R.uapi_package & {name: "hostapd"}`
	eachRollback(t, func(t *testing.T, rollBack func(*estate.Estate, string) string) {
		r := stocked(t, "wpad-basic")
		beforeApk(r, `[ "$1" != add ] || rm "$root/sandbox/db/wpad-basic"`)
		e := estate.Of(r, body)
		check.Contains(t, rollBack(e, body), "not guarded, and still in place: ap")
		wantRecords(e, "ap")
		e.WantConverged()
	})
}

func TestPravoReadsAReplacementThatWasHalfRolledBack(t *testing.T) {
	r := stocked(t)
	e := estate.Of(r, `editor: #R.uapi_package & {name: "nano"}`)
	e.Apply(0)
	e.Declare(failingCheck + `
editor: #R.uapi_package & {name: "vim"}
rc:     #R.uapi_file & {path: "/etc/vimrc", content: "", $depends_on: [editor]}`)
	e.Apply(1)
	check.Eventually(t, "the removal", func() bool { return !r.Exists("/sandbox/db/vim") })
	wantPackages(r)
	check.Contains(t, e.Pravo(0, "plan"), "Plan: 2 to add, 0 to change, 0 to destroy")
}

func TestPravoAppliesFilesWithATokenThatCannotArm(t *testing.T) {
	r := stocked(t)
	e := estate.Of(r, motd+failingCheck)
	e.Pravo(0, "plan", "--out", "guarded")
	e.Env = append(e.Env, "UAPI_TOKEN="+r.Token("files", "files:rw").Bearer)
	check.Lines(t, e.Pravo(0, "plan"), `not guarded: motd$`)

	// This plan has promised a guard.
	out := e.Pravo(1, "apply", "guarded")
	check.Contains(t, out, "not guarded after all: motd", "the check false failed")
	check.Equal(t, "the file", r.Read("/etc/motd"), "new")
	wantRecords(e, "motd")

	e.Declare(strings.Replace(motd, "new", "newer", 1))
	check.Lacks(t, e.Apply(0), "after all")
	e.WantConverged()
}

func TestPravoRollsBackAFileThatItsPlanCalledNotGuarded(t *testing.T) {
	r := stocked(t)
	e := estate.Of(r, firstRules+motd+failingCheck)
	env := e.Env
	e.Env = append(e.Env, "UAPI_TOKEN="+r.Token("files", "files:rw", "firewall:ro").Bearer)
	check.Lines(t, e.Pravo(0, "plan", "--out", "saved"), `not guarded: motd$`)
	e.Env = env
	check.Lacks(t, e.Pravo(1, "apply", "saved"), "still in place")
	check.Equal(t, "the file", r.Read("/etc/motd"), "old")
	wantRecords(e)
}

func TestPravoCallsNoPlanSafeThatWritesWhatTheFirewallIncludes(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("firewall", "config include\n\toption type nftables\n\toption path /etc/mine.nft\n")
	const lease = `nas: #R.uapi_dhcp_domain & {name: "nas", ip: "192.168.1.9"}` + "\n"
	file := func(path string) string { return `f: #R.uapi_file & {path: "` + path + `", content: "x"}` + "\n" }
	e := estate.Of(r, "")
	for body, verdict := range map[string]string{
		lease + file("/etc/motd"):                                         `safe$`,
		lease + file("/etc/nftables.d/x.nft"):                             `unknown: the firewall includes f,`,
		lease + file("/etc/mine.nft"):                                     `unknown: the firewall includes f,`,
		file("/etc/nftables.d/x.nft"):                                     `unknown: the firewall includes f,`,
		lease + `s: #R.uapi_service & {name: "firewall", running: false}`: `unknown: s acts on the service firewall`,
	} {
		e.Declare(body)
		check.Lines(t, e.Pravo(0, "plan"), `verdict: +`+verdict)
	}
}

func TestPravoLoadsAServiceAndItsFileTogether(t *testing.T) {
	declare := func(content, state string) string {
		return `conf: #R.uapi_file & {path: "/etc/lldpd.conf", content: "` + content + `", service: "lldpd"}
lldp: #R.uapi_service & {name: "lldpd", running: ` + state + `, restart_on: file: conf.write_id}`
	}
	r := rig.Started(t)
	r.Write("/sandbox/lldpd.stopped", "")
	e := estate.Of(r, "")
	for _, step := range [][2]string{{"started", "true"}, {"restarted", "true"}, {"stopped", "false"}} {
		e.Declare(declare(step[0], step[1]))
		check.Lines(t, e.Apply(0), `reloads: +lldpd$`, `acked`)
		check.Equal(t, "it is stopped, after it was "+step[0], r.Exists("/sandbox/lldpd.stopped"), step[1] == "false")
		e.WantConverged()
	}
	r.WantReloads("lldpd", "lldpd")
}
