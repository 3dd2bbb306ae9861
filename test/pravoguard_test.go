package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/uapi/client"
)

const (
	firstRules = `
changed: #R.uapi_firewall_rule & {id: "changed", target: "ACCEPT"}
removed: #R.uapi_firewall_rule & {id: "removed", target: "ACCEPT"}
`
	secondRules = `
changed: #R.uapi_firewall_rule & {id: "changed", target: "REJECT"}
added: #R.uapi_dhcp_domain & {name: "nas", ip: "192.168.1.9"}
`
)

func TestPravoGuardsAHundredResourcesWithOneReloadEach(t *testing.T) {
	r := started(t)
	e := r.estate(`
for i in [0, 1, 2, 3, 4] for j in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] {
	hosts: "h\(i)\(j)": #R.uapi_dhcp_host & {macs: ["02:00:00:00:77:\(i)\(j)"], ip: "192.168.1.1\(i)\(j)"}
	rules: "r\(i)\(j)": #R.uapi_firewall_rule & {
		target: "ACCEPT"
		match: {src_zone: "wan", dest_ip: [hosts["h\(i)\(j)"].ip]}
	}
}
motd: #R.uapi_file & {path: "/etc/motd", content: "hello"}`)
	before := r.files()
	r.remove("/etc/init.d/unbound")
	wantLines(t, e.pravo(0, "plan"),
		`guarded: +dhcp, firewall$`, `reloads: +dnsmasq, firewall, odhcpd$`, `verdict: +unknown: .*loopback`,
		`not guarded: motd$`, `motd \(uapi_file\) will be created\n  # \(not guarded\)`)
	r.wantFiles(before)
	contains(t, e.apply(0), "over dhcp, firewall", "acked", "101 added")
	equal(t, "reloads", slices.Sorted(slices.Values(r.Reloads())), []string{"dnsmasq", "firewall", "odhcpd"})
	e.wantConverged()
	e.pravo(0, "destroy", "--auto-approve")
	r.wantFiles(before)
}

func TestPravoRefusesABadValueAtItsLine(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	e.declare("")
	e.pravo(0, "init")
	for _, body := range []string{
		`x: #R.uapi_firewall_rule & {target: "ALLOW"}`,
		`x: #R.uapi_network_bridge_vlan & {device: "br-lan", vlan: 5000}`,
		`x: #R.uapi_firewall_rule & {target: "DROP", match: proto: ["tpc"]}`,
		`x: #R.uapi_file & {path: "/x", mode: "rw"}`,
		`$router: $guard: timeuot: 5`,
	} {
		e.declare(body)
		contains(t, e.pravo(6, "validate"), "main.cue:7:")
	}
}

func TestPravoRollbackLeavesTheRecordsAsBefore(t *testing.T) {
	r := started(t)
	e := r.estate(firstRules)
	e.apply(0)
	files, records := r.files(), e.records()
	e.declare(secondRules + `
$router: $guard: checks: [["sh", "-c", "echo no route; exit 3"]]
zfile: #R.uapi_file & {path: "/etc/motd", content: "hello"}`)
	out := e.apply(1)
	contains(t, out, "the check sh failed", "no route", "rolled back")
	contains(t, out, "not guarded, and still in place: zfile", "1 added, 0 changed, 0 destroyed")
	r.wantFiles(files)
	e.pravo(0, "state", "rm", "zfile")
	e.wantRolledBack(records)

	e.declare(secondRules)
	contains(t, e.apply(0), "1 added, 1 changed, 1 destroyed")
	e.wantConverged()
}

func TestPravoKeepsThePartThatSucceeded(t *testing.T) {
	r := started(t)
	e := r.estate(`
zone: #R.uapi_firewall_zone & {name: "guest"}
bad: #R.uapi_firewall_forwarding & {src: zone.name, dest: "nowhere"}`)
	contains(t, e.apply(1), "the router refused a dry run", "must name a zone", "acked", "1 added")
	contains(t, e.pravo(0, "plan", "--refresh"), "Plan: 1 to add")
}

func TestPravoRollsBackWhatDoesNotReadBack(t *testing.T) {
	r := started(t)
	before := r.files()
	r.write("/sandbox/firewall.hook", "#!/bin/sh\nsed -i s/by_pravo/by_hook/ \"$1/etc/config/firewall\"\n")
	e := r.estate(`x: #R.uapi_firewall_rule & {name: "by_pravo", target: "DROP"}`)
	contains(t, e.apply(1), "x: verify: its name is no longer as applied", "rolled back")
	r.wantFiles(before)
	equal(t, "records", e.records(), nil)
}

func TestPravoSettlesTheWindowOfARunThatWasKilled(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(r *router, token string)
		said      string
	}{
		"still armed": {func(*router, string) {}, "rolled back"},
		"run out": {func(r *router, token string) {
			r.expire(token)
			r.awaitEnd(token, "deadline")
		}, "rolled back"},
		"acked": {func(r *router, token string) { r.ack(token).ok() }, "kept"},
		"forgotten": {func(r *router, token string) {
			r.rollback(token).ok()
			r.remove("/etc/apply-confirm/history")
		}, "lost"},
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t)
			e := r.estate(firstRules)
			e.apply(0)
			files, records := r.files(), e.records()
			e.declare(secondRules + pause)
			running := e.paused()
			contains(t, e.pravo(0, "plan"), "another apply has a window open")
			kill(t, running)
			c.meanwhile(r, r.latestWindow())

			e.declare(secondRules)
			out := e.pravo(0, "plan")
			contains(t, out, "its guarded changes were "+c.said)
			if c.said == "kept" {
				e.wantConverged()
				return
			}
			contains(t, out, "Plan: 1 to add, 1 to change, 1 to destroy")
			r.wantFiles(files)
			if c.said == "rolled back" {
				e.wantRolledBack(records)
			}
			e.apply(0)
			e.wantConverged()
		})
	}
}

func TestPravoCanGiveUpOnARouterThatIsGone(t *testing.T) {
	r := started(t)
	e := r.estate(firstRules + pause)
	kill(t, e.paused())
	r.Stop()
	e.declare(firstRules + "$router: $guard: {timeout: 1, wait: 1}")
	contains(t, e.pravo(1, "plan"), "its outcome is not known", "pravo state give-up uapi")
	e.pravo(0, "state", "give-up", "uapi")
	lacks(t, e.pravo(0, "state", "pull"), "refreshed_at")
}

func TestPravoInterruptRollsBack(t *testing.T) {
	r := started(t)
	before, e := r.files(), r.estate(firstRules+pause)
	running := e.paused()
	must(t, running.Process.Signal(os.Interrupt))
	_ = running.Wait()
	equal(t, "exit code", running.ProcessState.ExitCode(), 1)
	r.wantFiles(before)
	equal(t, "records", e.records(), nil)
}

func TestPravoProvesEveryRouterBeforeItAcksAny(t *testing.T) {
	a, b := started(t), newRouter(t).start()
	e := newEstate(t)
	root := "package main\nimport \"pravo.dev/providers/builtin/uapi\"\n"
	for name, r := range map[string]*router{"a": a, "b": b} {
		config := client.ConfigFromEnv(func(key string) (value string) {
			for _, entry := range r.Env(r.bearer) {
				if rest, ok := strings.CutPrefix(entry, key+"="); ok {
					value = rest
				}
			}
			return value
		})
		root += fmt.Sprintf("$routers: %s: uapi.#Provider & {endpoint: %q, token: %q, fingerprint: %q}\n",
			name, config.Endpoint, config.Token, config.Fingerprint)
	}
	e.put("main.cue", root+`for name, p in $routers {
	rules: (name): p.#Resource.uapi_firewall_rule & {id: "shared", target: "DROP"}
}`)
	e.pravo(0, "init")
	before := a.files()
	b.write("/sandbox/firewall.reject", "shared\n")
	contains(t, e.apply(1), "provider uapi.$routers.b: the change was refused")
	a.wantFiles(before)
	equal(t, "records", e.records(), nil)

	b.remove("/sandbox/firewall.reject")
	equal(t, "acks", strings.Count(e.apply(0), "acked"), 2)
}

func TestPravoCanGoWithoutAGuard(t *testing.T) {
	r := started(t)
	lacks(t, r.estate(firstRules+"$router: $guard: enabled: false").apply(0), "uard")
	equal(t, "windows", r.get("/confirm").ok().body, "[ ]\n")
}
