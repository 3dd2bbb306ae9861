//go:build compat

package compat

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/uapi/uapi/openwrt"
)

// tokensSample also has the settings, the certificate and the key of the digests.
var tokensSample = sample{
	write: func(w *world) {
		for name, flags := range map[string]string{
			"reader": "--scope firewall:ro --scope dhcp:hosts:rw --expires-in 36500d " +
				"--allowed-cidr 127.0.0.0/8 --rate 70 --burst 90",
			"elsewhere": "--scope *:ro --allowed-cidr 192.0.2.0/24",
			"expired":   "--scope *:ro --expires-in 1s",
		} {
			w.vars[name] = w.run(0, "uapi token create --name "+name+" "+flags)
		}
		minted := w.call(200, "POST /tokens", `{"name": "minted", "scopes": ["system:ro"]}`)
		w.vars["minted"] = decode[struct{ Bearer string }](w.t, minted).Bearer
		w.call(200, "GET /auth/salt", "")
		w.call(200, "GET /wireless/interfaces?view=stored", "")
		time.Sleep(time.Second)
	},
	uses: map[string]func(*world){"authenticate": func(w *world) {
		w.want(w.run(0, "uapi fingerprint"), w.vars["UAPI_FINGERPRINT"])
		for _, name := range []string{"admin", "reader", "elsewhere", "expired", "minted"} {
			for line := range strings.Lines(w.run(0, "uapi token show "+name)) {
				w.facts.offer("uapi token show %s prints %s", name, strings.TrimSpace(line))
			}
		}
		w.boot()
		w.run(0, "uapictl status")
		w.noteValues("tokens", w.call(200, "GET /tokens", ""), "last_used_at")
		w.noteValues("salt", w.call(200, "GET /auth/salt", ""))
		w.noteValues("digests", w.want(w.call(200, "GET /wireless/interfaces?view=stored", ""), "key_digest"), "etag")

		// A write of the store keeps the others.
		w.run(0, "uapi token create --name later --scope *:ro")
		as := func(name string, status int, method, path string) string {
			return w.request(status, method, w.router.PlainEndpoint+path, w.vars[name], "")
		}
		w.noteValues("whoami", as("reader", 200, "GET", "/auth/whoami"), "last_used_at")
		as("reader", 200, "GET", "/firewall/rules")
		as("reader", 403, "DELETE", "/firewall/rules/none")
		as("reader", 404, "DELETE", "/dhcp/hosts/none")
		as("minted", 200, "GET", "/system")
		as("minted", 403, "GET", "/firewall/rules")
		as("elsewhere", 401, "GET", "/system")
		as("expired", 401, "GET", "/system")
	}},
}

// keepConfig copies packages to work/before, and gives the first a mode that a restore must bring back.
func (w *world) keepConfig(packages ...string) {
	must(w.t, os.Chmod(w.path("router/etc/config/"+packages[0]), 0o640))
	for _, pkg := range packages {
		w.write("work/before/"+pkg, w.read("router/etc/config/"+pkg))
	}
}

// wantRestored checks what keepConfig has kept.
func (w *world) wantRestored(packages ...string) {
	w.t.Helper()
	for _, pkg := range packages {
		if now := w.read("router/etc/config/" + pkg); now != w.read("work/before/"+pkg) {
			w.t.Fatalf("%s has not restored %s:\n%s", w.host.name, pkg, now)
		}
	}
	info, err := os.Stat(w.path("router/etc/config/" + packages[0]))
	must(w.t, err)
	w.want(info.Mode().String(), "-rw-r-----")
}

// reloads notes the services that have been reloaded, and returns them.
func (w *world) reloads() string {
	for _, service := range w.router.Reloads() {
		w.facts.offer("%s is reloaded", service)
	}
	return strings.Join(w.router.Reloads(), " ")
}

const lease = `{"id": "nas", "name": "nas", "macs": ["02:00:00:00:00:30"], "ip": "192.168.1.30"}`

// journalSample is a batch on two packages, cut short in its first reload.
var journalSample = sample{
	write: func(w *world) {
		w.keepConfig("firewall", "dhcp")
		must(w.t, w.router.WriteFile("/sandbox/firewall.hook", cutScript, 0o755))
		w.call(207, "POST /batch", `{"operations": [
			{"method": "POST", "path": "/firewall/rules", "body": `+rule("cut")+`},
			{"method": "POST", "path": "/dhcp/hosts", "body": `+lease+`}]}`)
		w.only("cut/router/etc/uapi/journal/*.json")
	},
	uses: map[string]func(*world){
		"undone at boot": func(w *world) {
			w.wantConfig("firewall", "'cut'")
			w.run(0, "apply-confirm recover")
			w.wantRestored("firewall", "dhcp")
			w.want(w.reloads(), "dnsmasq")
		},
		"undone by the daemon": func(w *world) {
			w.boot()
			w.call(200, "POST /firewall/rules", rule("later"))
			w.wantConfig("firewall", "'later'", "!'cut'")
			w.wantConfig("dhcp", "!192.168.1.30")
			w.want(w.reloads(), "firewall", "dnsmasq")
		},
		"a later edit stands": func(w *world) {
			w.replace("router/etc/config/dhcp", "192.168.1.30", "192.168.1.31")
			w.run(0, "apply-confirm recover")
			w.wantRestored("firewall")
			w.wantConfig("dhcp", "192.168.1.31")
		},
	},
}

const (
	windowRecord = "router/etc/apply-confirm/pending/*/window.json"
	firmwareFile = "router/etc/openwrt_release"
)

// windowSample is an open window of format 1 in which dhcp was changed and loaded, firewall was changed and
// not loaded, the package dawn was created, and system is as it was.
var windowSample = sample{
	write: func(w *world) {
		w.write(firmwareFile, "DISTRIB_RELEASE='25.12.0'\nDISTRIB_REVISION='r1'\n")
		w.keepConfig("firewall", "dhcp")
		w.arm(`{"resources": ["firewall", "dhcp", "system", "raw:dawn"], "timeout": 600, "reason": "frozen",
			"reload": "deferred", "wrapper": true}`)
		w.call(200, "POST /dhcp/hosts", lease)
		w.write("router/etc/config/dawn", "config local\n")
		w.call(200, "POST /confirm/$W/reload", "{}")
		w.call(200, "POST /firewall/rules", rule("owed"))
		w.noteUptime()
	},
	uses: map[string]func(*world){
		"acked": func(w *world) {
			w.resume(0)
			w.boot()
			w.noteValues("the window", w.call(200, "GET /confirm/$W", ""), "remaining", "deadline", "warnings")
			w.call(409, "POST /confirm/$W", "")
			other := w.run(0, "uapi token create --name other --scope *:rw")
			w.request(423, "POST", w.router.PlainEndpoint+"/firewall/rules", other, rule("other"))
			w.call(200, "PATCH /confirm/$W", `{"timeout": 300}`)
			w.run(0, "uapictl ack --reload")
			w.want(w.reloads(), "firewall")
			must(w.t, w.router.Reboot())
			w.wantConfig("firewall", "'owed'")
			w.wantOutcome("committed")
		},
		"written in": func(w *world) {
			shift := w.resume(0)
			w.boot()
			before := w.read(w.only(windowRecord))
			w.call(200, "PATCH /system", `{"hostname": "later"}`)
			after := w.read(w.only(windowRecord))
			if after == before {
				w.t.Fatal("the write did not store the record again, so this shows nothing")
			}
			w.noteValues("the record, stored again", shiftUptimes(after, -shift))
		},
		"rolled back on request": func(w *world) {
			w.resume(0)
			w.boot()
			w.call(200, "DELETE /confirm/$W", "")
			w.wantRolledBack("request")
			// Its owner is a wrapper, whose command may not know.
			w.call(409, "POST /firewall/rules", rule("late"))
		},
		"rolled back at its deadline": func(w *world) {
			w.resume(601 * time.Second)
			w.run(4, "apply-confirm ack $W")
			w.run(0, "apply-confirm recover")
			w.wantRolledBack("deadline")
		},
		"rolled back after a reboot": func(w *world) {
			w.want(w.read(w.only(windowRecord)), `"format":1,`)
			must(w.t, w.router.Reboot())
			w.wantRolledBack("reboot")
		},
		"abandoned under other firmware": func(w *world) {
			w.replace(firmwareFile, "r1", "r2")
			must(w.t, w.router.Reboot())
			w.wantOutcome("abandoned")
			w.wantConfig("firewall", "'owed'")
		},
		"abandoned out of a backup": func(w *world) {
			w.remove(w.only("router/etc/apply-confirm.armed/*"))
			must(w.t, w.router.Reboot())
			w.wantOutcome("abandoned")
			w.wantConfig("firewall", "'owed'")
		},
	},
}

// noteUptime is for resume.
func (w *world) noteUptime() {
	w.vars["UPTIME"] = strconv.FormatInt(int64(openwrt.SystemClock()().Uptime), 10)
}

// resume moves the frozen window into this boot, as if it had been stored that long ago. It returns the shift.
func (w *world) resume(ago time.Duration) time.Duration {
	frozenAt, err := strconv.ParseInt(w.vars["UPTIME"], 10, 64)
	must(w.t, err)
	now, record := openwrt.SystemClock()(), w.only(windowRecord)
	shift := now.Uptime - ago - time.Duration(frozenAt)
	w.write(record, strings.ReplaceAll(shiftUptimes(w.read(record), shift), frozenBoot, now.Boot))
	return shift
}

var uptimeMember = regexp.MustCompile(`("\w+_ns":)(-?[1-9]\d*)`)

func shiftUptimes(record string, shift time.Duration) string {
	return uptimeMember.ReplaceAllStringFunc(record, func(member string) string {
		parts := uptimeMember.FindStringSubmatch(member)
		uptime, _ := strconv.ParseInt(parts[2], 10, 64)
		return parts[1] + strconv.FormatInt(uptime+int64(shift), 10)
	})
}

func (w *world) wantOutcome(parts ...string) {
	w.t.Helper()
	w.want(w.show("apply-confirm history --json", "closed_at", "error"), parts...)
}

func (w *world) wantRolledBack(cause string) {
	w.t.Helper()
	w.wantOutcome(`"rolledback"`, `"cause":"`+cause+`"`)
	w.wantRestored("firewall", "dhcp")
	w.want(w.reloads(), "dnsmasq")
	if _, err := os.Stat(w.path("router/etc/config/dawn")); err == nil {
		w.t.Fatal("the package dawn was absent at the arm, and is still there")
	}
}

// outcomesSample has a window that was acked, one whose rollback could not reload, and a wrapper's that was rolled back.
var outcomesSample = sample{
	write: func(w *world) {
		w.write(firmwareFile, "DISTRIB_RELEASE='25.12.0'\n")
		w.arm(`{"resources": ["firewall"], "reason": "kept"}`)
		w.call(200, "POST /firewall/rules", rule("kept"))
		w.run(0, "uapictl ack")

		w.run(0, "apply-confirm stage --package firewall --service firewall --reason failed")
		w.replace("router/etc/config/firewall", "'kept'", "'edited'")
		w.write("router/sandbox/firewall.reject", "'kept'\n")
		w.run(5, "apply-confirm rollback")
		w.remove("router/sandbox/firewall.reject")

		w.vars["W"] = w.run(0, "apply-confirm stage --package dhcp --service cron --owner admin --wrapper "+
			"--resource dhcp --reason undone")
		w.call(200, "POST /dhcp/hosts", lease)
		w.call(200, "DELETE /confirm/$W", "")
	},
	uses: map[string]func(*world){"read and added to": func(w *world) {
		w.boot()
		w.want(w.show("apply-confirm history --json"), "committed", `"rolledback"`, "rolledback_reload_failed")
		w.show("apply-confirm list --json")
		w.show("uapictl status --json")
		w.noteValues("GET /confirm", w.call(200, "GET /confirm", ""))

		// Telling the owner stores the outcome again.
		w.call(200, "DELETE /confirm/$W", "")
		record := w.read(w.only("router/etc/apply-confirm/history/*-" + w.vars["W"]))
		w.noteValues("the outcome, stored again", w.want(record, "owner_knows"))

		w.vars["LATER"] = w.run(0, "apply-confirm stage --package system --reason later")
		w.run(0, "apply-confirm ack $LATER")
		var reasons []string
		for _, outcome := range decode[[]struct{ Reason string }](w.t, w.run(0, "apply-confirm history --json")) {
			reasons = append(reasons, outcome.Reason)
		}
		w.want(strings.Join(reasons, " "), "later undone failed kept")
	}},
}
