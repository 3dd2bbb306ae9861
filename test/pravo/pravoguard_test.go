package pravo

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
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
	r := rig.Started(t)
	e := estate.Of(r, `
for i in [0, 1, 2, 3, 4] for j in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] {
	hosts: "h\(i)\(j)": #R.uapi_dhcp_host & {macs: ["02:00:00:00:77:\(i)\(j)"], ip: "192.168.1.1\(i)\(j)"}
	rules: "r\(i)\(j)": #R.uapi_firewall_rule & {
		target: "ACCEPT"
		match: {src_zone: "wan", dest_ip: [hosts["h\(i)\(j)"].ip]}
	}
}
motd: #R.uapi_file & {path: "/etc/motd", content: "hello"}`)
	before := r.Files()
	r.Remove("/etc/init.d/unbound")
	check.Lines(t, e.Pravo(0, "plan"),
		`guarded: +dhcp, firewall, files$`, `reloads: +dnsmasq, firewall, odhcpd$`, `verdict: +unknown: .*loopback`)
	r.WantFiles(before)
	check.Contains(t, e.Apply(0), "over dhcp, firewall", "acked", "101 added")
	check.Equal(t, "reloads", slices.Sorted(slices.Values(r.Reloads())), []string{"dnsmasq", "firewall", "odhcpd"})
	e.WantConverged()
	e.Pravo(0, "destroy", "--auto-approve")
	r.WantFiles(before)
}

func TestPravoPlansAnUntouchedWriteOnlySecretWithoutItsRouter(t *testing.T) {
	r := rig.Started(t).WithSystemTools()
	const password = `pw: #R.uapi_system_password & {user: "root", password_wo: "long enough", password_wo_version: %d}`
	e := estate.Of(r, fmt.Sprintf(password, 1))
	e.Apply(0)
	e.Declare(fmt.Sprintf(password, 2))
	check.Contains(t, e.Apply(0), "1 changed")
	r.Stop()
	check.Contains(t, e.Pravo(0, "plan"), "No changes")
}

func TestPravoRefusesABadValueAtItsLine(t *testing.T) {
	t.Parallel()
	e := estate.New(t)
	e.Declare("")
	e.Pravo(0, "init")
	for _, body := range []string{
		`x: #R.uapi_firewall_rule & {target: "ALLOW"}`,
		`x: #R.uapi_network_bridge_vlan & {device: "br-lan", vlan: 5000}`,
		`x: #R.uapi_firewall_rule & {target: "DROP", match: proto: ["tpc"]}`,
		`x: #R.uapi_file & {path: "/x", mode: "rw"}`,
		`$router: $guard: timeuot: 5`,
	} {
		e.Declare(body)
		check.Contains(t, e.Pravo(6, "validate"), "main.cue:7:")
	}
}

func TestPravoRollbackLeavesTheRecordsAsBefore(t *testing.T) {
	r := rig.Started(t)
	e := estate.Of(r, firstRules)
	e.Apply(0)
	files, records := r.Files(), e.Records()
	e.Declare(secondRules + `
$router: $guard: checks: [["sh", "-c", "echo no route; exit 3"]]
zfile: #R.uapi_file & {path: "/etc/motd", content: "hello"}`)
	out := e.Apply(1)
	check.Contains(t, out, "the check sh failed", "no route", "rolled back")
	check.Contains(t, out, "0 added, 0 changed, 0 destroyed")
	r.WantFiles(files)
	e.WantRolledBack(records)

	e.Declare(secondRules)
	check.Contains(t, e.Apply(0), "1 added, 1 changed, 1 destroyed")
	e.WantConverged()
}

func TestPravoKeepsThePartThatSucceeded(t *testing.T) {
	r := rig.Started(t)
	e := estate.Of(r, `
zone: #R.uapi_firewall_zone & {name: "guest"}
bad: #R.uapi_firewall_rule & {target: "MARK", match: src_zone: zone.name}`)
	check.Contains(t, e.Apply(1), "the router refused a dry run", "set_mark is required", "acked", "1 added")
	check.Contains(t, e.Pravo(0, "plan", "--refresh"), "Plan: 1 to add")
}

func TestPravoJudgesReferencesOnTheResult(t *testing.T) {
	r := rig.Started(t)
	const out = `out: #R.uapi_firewall_forwarding & {src: "guest", dest: "wan"}`
	e := estate.Of(r, out+`
zone: #R.uapi_firewall_zone & {id: "first", name: "guest", extra: knob: "1", extra_lists: knobs: ["a", "b"]}`)
	e.Apply(0)
	check.Equal(t, "zone", r.Options("firewall", "first"), []string{"name=guest", "knob=1", "knobs=[a,b]"})
	e.Declare(out + `
zone: #R.uapi_firewall_zone & {id: "second", name: "guest"}`)
	check.Lacks(t, e.Apply(0), "refused a dry run")
	e.WantConverged()

	before := r.Files()
	e.Declare(out)
	check.Contains(t, e.Apply(1), "the router refused a dry run", "would break firewall/forwardings/", "rolled back")
	r.WantFiles(before)
}

func TestPravoRollsBackWhatDoesNotReadBack(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	r.Write("/sandbox/firewall.hook", "#!/bin/sh\nsed -i s/by_pravo/by_hook/ \"$1/etc/config/firewall\"\n")
	e := estate.Of(r, `x: #R.uapi_firewall_rule & {name: "by_pravo", target: "DROP"}`)
	check.Contains(t, e.Apply(1), "x: verify: its name is no longer as applied", "rolled back")
	r.WantFiles(before)
	check.Equal(t, "records", e.Records(), nil)
}

func TestPravoSettlesTheWindowOfARunThatWasKilled(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(r *rig.Router, token string)
		said      string
	}{
		"still armed": {func(*rig.Router, string) {}, "rolled back"},
		"run out": {func(r *rig.Router, token string) {
			r.Expire(token)
			r.AwaitEnd(token, "deadline")
		}, "rolled back"},
		"acked": {func(r *rig.Router, token string) { r.Ack(token).OK() }, "kept"},
		"forgotten": {func(r *rig.Router, token string) {
			r.Rollback(token).OK()
			r.Remove("/etc/apply-confirm/history")
		}, "lost"},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.Started(t)
			e := estate.Of(r, firstRules)
			e.Apply(0)
			files, records := r.Files(), e.Records()
			e.Declare(secondRules + estate.Pause)
			running := e.Paused()
			check.Contains(t, e.Pravo(0, "plan"), "another apply has a window open")
			estate.Kill(t, running)
			c.meanwhile(r, r.LatestWindow())

			e.Declare(secondRules)
			out := e.Pravo(0, "plan")
			check.Contains(t, out, "its guarded changes were "+c.said)
			if c.said == "kept" {
				e.WantConverged()
				return
			}
			check.Contains(t, out, "Plan: 1 to add, 1 to change, 1 to destroy")
			r.WantFiles(files)
			if c.said == "rolled back" {
				e.WantRolledBack(records)
			}
			e.Apply(0)
			e.WantConverged()
		})
	}
}

func TestPravoCanGiveUpOnARouterThatIsGone(t *testing.T) {
	r := rig.Started(t)
	e := estate.Of(r, firstRules+estate.Pause)
	estate.Kill(t, e.Paused())
	r.Stop()
	e.Declare(firstRules + "$router: $guard: {timeout: 1, wait: 1}")
	check.Contains(t, e.Pravo(1, "plan"), "its outcome is not known", "pravo state give-up uapi")
	e.Pravo(0, "state", "give-up", "uapi")
	check.Lacks(t, e.Pravo(0, "state", "pull"), "refreshed_at")
}

func TestPravoInterruptRollsBack(t *testing.T) {
	r := rig.Started(t)
	before, e := r.Files(), estate.Of(r, firstRules+estate.Pause)
	running := e.Paused()
	check.Must(t, running.Process.Signal(os.Interrupt))
	_ = running.Wait()
	check.Equal(t, "exit code", running.ProcessState.ExitCode(), 1)
	r.WantFiles(before)
	check.Equal(t, "records", e.Records(), nil)
}

func TestPravoProvesEveryRouterBeforeItAcksAny(t *testing.T) {
	a, b := rig.Started(t), rig.NewRouter(t).Start()
	e := estate.New(t)
	root := "package main\nimport \"pravo.dev/providers/builtin/uapi\"\n"
	for name, r := range map[string]*rig.Router{"a": a, "b": b} {
		config := client.ConfigFromEnv(func(key string) (value string) {
			for _, entry := range r.Env(r.Bearer) {
				if rest, ok := strings.CutPrefix(entry, key+"="); ok {
					value = rest
				}
			}
			return value
		})
		root += fmt.Sprintf("$routers: %s: uapi.#Provider & {endpoint: %q, token: %q, fingerprint: %q}\n",
			name, config.Endpoint, config.Token, config.Fingerprint)
	}
	e.Put("main.cue", root+`for name, p in $routers {
	rules: (name): p.#Resource.uapi_firewall_rule & {id: "shared", target: "DROP"}
}`)
	e.Pravo(0, "init")
	before := a.Files()
	b.Write("/sandbox/firewall.reject", "shared\n")
	check.Contains(t, e.Apply(1), "provider uapi.$routers.b: the change was refused")
	a.WantFiles(before)
	check.Equal(t, "records", e.Records(), nil)

	b.Remove("/sandbox/firewall.reject")
	check.Equal(t, "acks", strings.Count(e.Apply(0), "acked"), 2)
}

func TestPravoCanGoWithoutAGuard(t *testing.T) {
	r := rig.Started(t)
	check.Lacks(t, estate.Of(r, firstRules+"$router: $guard: enabled: false").Apply(0), "uard")
	check.Equal(t, "windows", r.Get("/confirm").OK().Body, "[ ]\n")
}
