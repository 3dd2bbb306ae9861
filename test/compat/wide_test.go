//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// wideSince is the commit that brought wide windows and checkpoints.
const wideSince = "98a08e2"

const tooOld = "too old to guard anything but uci packages"

// eachNarrowRelease runs a test with each release that guards only uci.
func eachNarrowRelease(t *testing.T, test func(t *testing.T, release build)) {
	eachRelease(t, func(t *testing.T, release build) {
		if release.has(t, wideSince) {
			t.Skip("it has wide windows")
		}
		test(t, release)
	})
}

// mixed is a router whose two programs are of different builds.
func mixed(t *testing.T, daemon, applyConfirm build) build {
	bin := t.TempDir()
	for program, b := range map[string]build{"uapi": daemon, "apply-confirm": applyConfirm} {
		// A link would not do, as the daemon looks for apply-confirm beside its own file.
		data, err := os.ReadFile(filepath.Join(b.bin, program))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(bin, program), data, 0o755))
	}
	return build{name: "mixed", bin: bin}
}

// said is run, with the standard error too.
func (w *world) said(code int, line string) string {
	w.t.Helper()
	cmd := w.command(line)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		w.t.Fatalf("%s: want exit code %d, got %v\n%s", line, code, err, out)
	}
	return string(out)
}

// guardsOnlyUCI rolls back a run of uapictl and one of pravo, each of which has a rule and a file. It returns pravo's plan.
func guardsOnlyUCI(w *world) (plan string) {
	w.noSettling()
	w.boot()
	w.configureTofu(`
resource "uapi_firewall_rule" "it" {
  id     = "by_tofu"
  target = "ACCEPT"
}
resource "uapi_file" "it" {
  path    = "/etc/motd"
  content = "by tofu"
}`)
	w.want(w.said(70, "uapictl guard --check false -- tofu apply -auto-approve"), tooOld, "Warning: Not guarded")
	w.wantConfig("firewall", "!by_tofu")
	w.want(w.read("router/etc/motd"), "by tofu")

	w.write("work/main.cue", cueRoot)
	w.write("work/check.cue", "package home\n$router: $guard: checks: [[\"false\"]]\n")
	w.run(0, "pravo init --offline")
	plan = w.run(0, "pravo plan")
	w.want(w.said(1, "pravo apply --auto-approve"), tooOld, "not guarded, and still in place: banner")
	w.wantConfig("firewall", "!'8080'")
	w.want(w.run(0, "pravo state list"), "banner")
	w.remove("work/check.cue")
	w.run(0, "pravo apply --auto-approve")

	// A run that has only a file needs no window.
	w.replace("work/main.cue", "welcome", "hello")
	w.run(0, "pravo apply --auto-approve")
	w.want(w.read("router/etc/banner"), "hello")
	w.run(0, "pravo plan --refresh=all --detailed-exitcode")
	return plan
}

func TestHostsFallBackOnAnOlderRouter(t *testing.T) {
	eachNarrowRelease(t, func(t *testing.T, release build) {
		w := newWorld(t, today(t), release)
		w.want(guardsOnlyUCI(w), "not guarded: banner")
	})
}

func TestAnOlderApplyConfirmArmsANarrowWindow(t *testing.T) {
	eachNarrowRelease(t, func(t *testing.T, release build) {
		w := newWorld(t, today(t), mixed(t, today(t), release))
		if plan := guardsOnlyUCI(w); strings.Contains(plan, "not guarded") {
			t.Fatalf("the plan knew, so this does not show that the apply finds out:\n%s", plan)
		}
		w.replace("work/main.cue", "hello", "again")
		w.want(w.said(0, "pravo apply --auto-approve -t port=9090"), "not guarded after all: banner")
	})
}

func TestAnOlderDaemonWorksWithTodaysApplyConfirm(t *testing.T) {
	eachRelease(t, func(t *testing.T, release build) {
		w := newWorld(t, release, mixed(t, release, today(t)))
		w.noSettling()
		tourUapictl(w)
	})
}

// changeWidely changes uci, replaces a file, adds one, adds a cron job and stops a service, in the window $W.
func (w *world) changeWidely() {
	w.write(firmwareFile, "DISTRIB_RELEASE='25.12.0'\n")
	w.keepConfig("firewall")
	w.write("router/etc/motd", "old")
	must(w.t, os.Chmod(w.path("router/etc/motd"), 0o640))
	w.arm(`{"resources": ["firewall"], "wide": true, "timeout": 600, "reason": "frozen"}`)
	w.call(200, "POST /firewall/rules", rule("wide"))
	w.call(200, "PUT /files/etc/motd", `{"content": "new", "mode": "0644", "service": "dnsmasq"}`)
	w.call(200, "PUT /files/etc/added/file", `{"content": "x"}`)
	w.call(200, "POST /system/cron_jobs", `{"schedule": "0 3 * * *", "command": "reboot"}`)
	w.call(200, "PUT /services/lldpd", `{"running": false, "enabled": false}`)
}

// stopLldpd brings back the state of the stand-in, which no sample holds.
func (w *world) stopLldpd() {
	w.write("router/sandbox/lldpd.stopped", "")
	w.write("router/sandbox/lldpd.disabled", "")
}

func (w *world) wantWidelyRestored() {
	w.t.Helper()
	w.wantRestored("firewall")
	info, err := os.Stat(w.path("router/etc/motd"))
	must(w.t, err)
	w.want(info.Mode().String()+w.read("router/etc/motd"), "-rw-r-----old")
	for _, name := range []string{"etc/added/file", "sandbox/lldpd.stopped", "sandbox/lldpd.disabled"} {
		if _, err := os.Stat(w.path("router/" + name)); err == nil {
			w.t.Fatalf("%s has left %s", w.host.name, name)
		}
	}
	if jobs, _ := os.ReadFile(w.path("router/etc/crontabs/root")); len(jobs) > 0 {
		w.t.Fatalf("%s has left the cron job %s", w.host.name, jobs)
	}
	w.want(w.reloads(), "dnsmasq")
}

// wideWindowSample is an open window of format 2.
var wideWindowSample = sample{
	since: wideSince,
	write: func(w *world) {
		w.changeWidely()
		w.want(w.read(w.only(windowRecord)), `"format":2,`)
		w.noteUptime()
	},
	uses: map[string]func(*world){
		"rolled back on request": func(w *world) {
			w.stopLldpd()
			w.resume(0)
			w.boot()
			w.noteValues("the window", w.call(200, "GET /confirm/$W", ""), "remaining", "deadline", "warnings", "settling", "health")
			w.call(200, "DELETE /confirm/$W", "")
			w.wantWidelyRestored()
		},
		"rolled back after a reboot": func(w *world) {
			w.stopLldpd()
			must(w.t, w.router.Reboot())
			w.wantOutcome(`"rolledback"`, `"cause":"reboot"`)
			w.wantWidelyRestored()
		},
	},
}

// checkpointSample is the same change, acked.
var checkpointSample = sample{
	since: wideSince,
	write: func(w *world) {
		w.changeWidely()
		w.run(0, "uapictl ack")
	},
	uses: map[string]func(*world){"shown and undone": func(w *world) {
		w.stopLldpd()
		w.boot()
		w.noteValues("the log", w.want(w.call(200, "GET /checkpoints", ""), w.vars["W"]))
		w.noteValues("the diff", w.want(w.call(200, "GET /checkpoints/$W/diff", ""), "/etc/motd", "lldpd"))
		w.run(0, "uapictl undo $W")
		w.wantWidelyRestored()
	}},
}
