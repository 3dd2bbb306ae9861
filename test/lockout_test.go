//go:build e2e

package test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/uapi/client"
)

const (
	dropRule  = `{"id":"no_api","target":"DROP","match":{"src_zone":"lan","proto":["tcp"],"dest_port":["8443"]}}`
	dropAPI   = `api POST /firewall/rules '` + dropRule + `'`
	moveLAN   = `api PATCH /network/interfaces/lan '{"ipaddrs":["192.168.1.2"]}'`
	moved     = "192.168.1.2:8443"
	shortWait = "--timeout 8 --wait 30"
)

// watch connects again and again. stop returns how often that failed.
func (l *labRouter) watch(address string) (stop func() (failed int)) {
	ctx, cancel := context.WithCancel(l.t.Context())
	failures := make(chan int, 1)
	go func() {
		failed := 0
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if !l.connects(address, 900*time.Millisecond) { // a lost SYN is repeated after a second
				failed++
			}
		}
		failures <- failed
	}()
	return func() int { cancel(); return <-failures }
}

// wantAsBefore checks the record, the bytes and the packets after a rollback.
func (l *labRouter) wantAsBefore(files map[string]string, cause string) {
	l.t.Helper()
	l.awaitEnd(l.latestWindow(), cause)
	l.wantFiles(files)
	l.awaitOpen(lanAddress)
}

var lockouts = map[string]struct{ step, section string }{
	"a rule drops the port":     {dropAPI, "firewall.no_api"},
	"the interface is disabled": {`api PATCH /network/interfaces/lan '{"disabled":true}'`, "network.lan"},
	"the bridge loses the port": {`api PATCH /network/devices/bridge '{"ports":["lan2"]}'`, "network.bridge"},
}

func TestE2ELabRefusesALockoutThatItForesees(t *testing.T) {
	for name, c := range lockouts {
		t.Run(name, func(t *testing.T) {
			l := startedLab(t)
			before, failures := l.files(), l.watch(lanAddress)
			contains(t, exits(t, 70, l.guardScript(shortWait, c.step)), "would lock you out", c.section, "--force")
			l.wantAsBefore(before, "request")
			equal(t, "failed connections", failures(), 0)
		})
	}
}

func TestE2ELabUndoesAForcedLockout(t *testing.T) {
	for name, c := range lockouts {
		t.Run(name, func(t *testing.T) {
			l := startedLab(t)
			before := l.files()
			finish := l.background(l.guardScript(shortWait+" --force", c.step, "echo waiting"))
			l.awaitCut(lanAddress)
			contains(t, finish(70), "did not reach the router", "cause: deadline")
			l.wantAsBefore(before, "deadline")
		})
	}
}

func TestE2ELabAnOldConnectionCannotAck(t *testing.T) {
	l := startedLab(t)
	before, old := l.files(), l.from(lanAddress)
	token := old.arm(`"resources":["firewall"],"timeout":300`)
	old.call("POST", "/firewall/rules", dropRule).ok()
	l.awaitCut(lanAddress)
	old.get("/firewall/rules/no_api").ok()
	old.ack(token).refused(409, "stale_connection")
	l.expire(token)
	l.wantAsBefore(before, "deadline")
}

func TestE2ELabAcksAtTheNewAddress(t *testing.T) {
	l := startedLab(t)
	contains(t, exits(t, 0, l.guardScript("--timeout 20 --ack-endpoint https://"+moved, moveLAN)), "acked")
	l.awaitEnd(l.latestWindow(), "committed")
	contains(t, l.file("network"), "192.168.1.2")
	l.awaitOpen(moved)
	l.awaitCut(lanAddress)
}

func TestE2ELabMovesBackWithoutAnAck(t *testing.T) {
	l := startedLab(t)
	before := l.files()
	finish := l.background(l.guardScript(shortWait, moveLAN, "echo waiting"))
	l.awaitOpen(moved)
	contains(t, finish(70), "cause: deadline")
	l.wantAsBefore(before, "deadline")
	l.awaitCut(moved)
}

func TestE2ELabNeverRunsTheHalfWayState(t *testing.T) {
	l := startedLab(t)
	failures := l.watch(lanAddress)
	contains(t, exits(t, 0, l.guardScript(shortWait,
		`api PATCH /firewall/zones/lan '{"input":"DROP"}'`,
		"sleep 2",
		`api POST /firewall/rules '`+strings.NewReplacer("DROP", "ACCEPT", "no_api", "api").Replace(dropRule)+`'`)), "acked")
	equal(t, "failed connections", failures(), 0)
	equal(t, "the zone's policy", l.parsed("firewall").Section("lan").Get("input"), "DROP")
	l.wantReloads("firewall")
	contains(t, exits(t, 0, l.inside.Command("nft", "list", "ruleset")), "8443 accept", `"br-lan" drop`)
}

func TestE2ELabOutlastsALinkThatIsDownForAWhile(t *testing.T) {
	l := startedLab(t)
	finish := l.background(l.guardScript("--timeout 20", "api POST /firewall/rules '"+rule("kept")+"'", "pause"))
	must(t, l.operator.IP("link set lan1 down"))
	l.awaitCut(lanAddress)
	l.resume()
	eventually(t, "the wrapper to notice", func() bool { return strings.Contains(l.read("/guard.log"), "cannot renew") })
	must(t, l.operator.IP("link set lan1 up"))
	contains(t, finish(0), "acked")
	l.awaitEnd(l.latestWindow(), "committed")
	contains(t, l.file("firewall"), "kept")
	contains(t, exits(t, 0, l.inside.Command("nft", "list", "ruleset")), "dport 22 accept")
}

func TestE2ELabRollsBackWhenTheWrapperIsKilled(t *testing.T) {
	l := startedLab(t)
	before := l.files()
	wrapper := l.guardScript(shortWait+" --reload each", dropAPI, "pause")
	finish := l.background(wrapper)
	must(t, wrapper.Process.Kill())
	lacks(t, finish(-1), "acked")
	l.resume()
	l.awaitCut(lanAddress)
	l.wantAsBefore(before, "deadline")
}

// The script sends no X-Confirm-Token, like any client that knows nothing of windows.
func TestE2ELabRefusesACommandThatOutlivesItsWindow(t *testing.T) {
	l := startedLab(t)
	l.write("/etc/config/apply-confirm", "config apply-confirm 'main'\n\toption max_timeout 6\n")
	before := l.files()
	finish := l.background(l.guardScript("--timeout 5", "trap '' INT TERM", "api POST /firewall/rules '"+rule("early")+"'", "pause", dropAPI))
	eventually(t, "the rollback", func() bool { return l.window(l.latestWindow()).Phase == client.RolledBack })
	l.resume()
	contains(t, finish(70), "max_timeout", "confirm_window_closed")
	l.wantAsBefore(before, "deadline")
}

func TestE2ELabWarnsOfAWriteToTheCallersOwnWay(t *testing.T) {
	l := startedLab(t)
	operator := l.from(lanAddress)
	operator.arm(`"resources":["network"],"reload":"deferred"`)
	const header = "X-Mgmt-Path-Warning"
	operator.call("PATCH", "/network/interfaces/wan", `{"disabled":true}`).ok().has(header, "")
	operator.call("PATCH", "/network/interfaces/lan", `{"dns":["9.9.9.9"]}`).ok().has(header, "")
	operator.call("PATCH", "/network/interfaces/lan", `{"ipaddrs":["192.168.1.2"]}`).ok().has(header, "interface=lan changed=ipaddrs")
	equal(t, "verdict", operator.verdict().Verdict, "moved")
	operator.call("DELETE", "/network/devices/bridge", "").want(204).has(header, "device=br-lan")
	operator.call("DELETE", "/network/interfaces/lan", "").want(204).has(header, "interface=lan changed=removed")
}

// The verdict also goes by what only the running router knows: its includes, and the addresses that it has been given.
func TestE2ELabVerdictsSeeTheRunningRouter(t *testing.T) {
	l := startedLab(t)
	operator := l.from(lanAddress)
	wantVerdict := func(want, method, path, body string) dryRun {
		t.Helper()
		v := decode[dryRun](operator.call(method, path+"?dry_run=1", body).ok())
		equal(t, "verdict on "+body+" ("+v.Reason+")", v.Verdict, want)
		return v
	}

	wantVerdict("unknown", "POST", "/network/routes", `{"interface":"lan","target":"192.168.0.0/16","type":"local"}`)
	wantVerdict("lockout", "PATCH", "/raw/network/lan", `{"gateway":"192.168.1.254/24"}`)
	operator.call("PATCH", "/network/interfaces/lan", `{"ip6prefix":["fd00:9::"]}`).invalid("ip6prefix[0]:invalid_format")

	wantVerdict("safe", "PATCH", "/network/interfaces/lan", `{"metric":20}`)
	must(t, l.inside.IP("address add 192.168.1.77/24 dev wan metric 10"))
	wantVerdict("unknown", "PATCH", "/network/interfaces/lan", `{"metric":20}`)

	l.write(includesDir+"chain-post/forward/own.nft", "drop\n")
	wantVerdict("lockout", "PATCH", "/firewall/zones/lan", `{"input":"DROP"}`)
	l.write(includesDir+"chain-post/input_lan/own.nft", "tcp dport 22 accept\n")
	wantVerdict("safe", "PATCH", "/network/interfaces/lan", `{"dns":["9.9.9.9"]}`)
	v := wantVerdict("unknown", "PATCH", "/firewall/zones/lan", `{"input":"DROP"}`)
	equal(t, "section", v.Section, "firewall.lan")
	contains(t, v.Reason, "drops connections", "unless "+includesDir+"chain-post/input_lan/own.nft admits")
}
