//go:build e2e

package lockout

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

const (
	dropRule  = `{"id":"no_api","target":"DROP","match":{"src_zone":"lan","proto":["tcp"],"dest_port":["8443"]}}`
	dropAPI   = `api POST /firewall/rules '` + dropRule + `'`
	moveLAN   = `api PATCH /network/interfaces/lan '{"ipaddrs":["192.168.1.2"]}'`
	Moved     = "192.168.1.2:8443"
	shortWait = "--timeout 8 --wait 30"
)

// watch connects again and again. stop returns how often that failed.
func watch(l *rig.LabRouter, address string) (stop func() (failed int)) {
	ctx, cancel := context.WithCancel(l.T.Context())
	failures := make(chan int, 1)
	go func() {
		failed := 0
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if !l.Connects(address, 900*time.Millisecond) { // a lost SYN is repeated after a second
				failed++
			}
		}
		failures <- failed
	}()
	return func() int { cancel(); return <-failures }
}

var lockouts = map[string]struct{ step, section string }{
	"a rule drops the port":     {dropAPI, "firewall.no_api"},
	"the interface is disabled": {`api PATCH /network/interfaces/lan '{"disabled":true}'`, "network.lan"},
	"the bridge loses the port": {`api PATCH /network/devices/bridge '{"ports":["lan2"]}'`, "network.bridge"},
}

func TestE2ELabRefusesALockoutThatItForesees(t *testing.T) {
	for name, c := range lockouts {
		t.Run(name, func(t *testing.T) {
			l := rig.StartedLab(t)
			before, failures := l.Files(), watch(l, rig.LANAddress)
			check.Contains(t, check.Exits(t, 70, l.GuardScript(shortWait, c.step)), "would lock you out", c.section, "--force")
			l.WantAsBefore(before, "request")
			check.Equal(t, "failed connections", failures(), 0)
		})
	}
}

func TestE2ELabUndoesAForcedLockout(t *testing.T) {
	for name, c := range lockouts {
		t.Run(name, func(t *testing.T) {
			l := rig.StartedLab(t)
			before := l.Files()
			finish := l.Background(l.GuardScript(shortWait+" --force", c.step, "echo waiting"))
			l.AwaitCut(rig.LANAddress)
			check.Contains(t, finish(70), "did not reach the router", "cause: deadline")
			l.WantAsBefore(before, "deadline")
		})
	}
}

func TestE2ELabAnOldConnectionCannotAck(t *testing.T) {
	l := rig.StartedLab(t)
	before, old := l.Files(), l.From(rig.LANAddress)
	token := old.Arm(`"resources":["firewall"],"timeout":300`)
	old.Call("POST", "/firewall/rules", dropRule).OK()
	l.AwaitCut(rig.LANAddress)
	old.Get("/firewall/rules/no_api").OK()
	old.Ack(token).Refused(409, "stale_connection")
	l.Expire(token)
	l.WantAsBefore(before, "deadline")
}

func TestE2ELabAcksAtTheNewAddress(t *testing.T) {
	l := rig.StartedLab(t)
	check.Contains(t, check.Exits(t, 0, l.GuardScript("--timeout 20 --ack-endpoint https://"+Moved, moveLAN)), "acked")
	l.AwaitEnd(l.LatestWindow(), "committed")
	check.Contains(t, l.File("network"), "192.168.1.2")
	l.AwaitOpen(Moved)
	l.AwaitCut(rig.LANAddress)
}

func TestE2ELabMovesBackWithoutAnAck(t *testing.T) {
	l := rig.StartedLab(t)
	before := l.Files()
	finish := l.Background(l.GuardScript(shortWait, moveLAN, "echo waiting"))
	l.AwaitOpen(Moved)
	check.Contains(t, finish(70), "cause: deadline")
	l.WantAsBefore(before, "deadline")
	l.AwaitCut(Moved)
}

func TestE2ELabNeverRunsTheHalfWayState(t *testing.T) {
	l := rig.StartedLab(t)
	failures := watch(l, rig.LANAddress)
	check.Contains(t, check.Exits(t, 0, l.GuardScript(shortWait,
		`api PATCH /firewall/zones/lan '{"input":"DROP"}'`,
		"sleep 2",
		`api POST /firewall/rules '`+strings.NewReplacer("DROP", "ACCEPT", "no_api", "api").Replace(dropRule)+`'`)), "acked")
	check.Equal(t, "failed connections", failures(), 0)
	check.Equal(t, "the zone's policy", l.Parsed("firewall").Section("lan").Get("input"), "DROP")
	l.WantReloads("firewall")
	check.Contains(t, check.Exits(t, 0, l.Inside.Command("nft", "list", "ruleset")), "8443 accept", `"br-lan" drop`)
}

func TestE2ELabOutlastsALinkThatIsDownForAWhile(t *testing.T) {
	l := rig.StartedLab(t)
	finish := l.Background(l.GuardScript("--timeout 20", "api POST /firewall/rules '"+rig.Rule("kept")+"'", "pause"))
	check.Must(t, l.Operator.IP("link set lan1 down"))
	l.AwaitCut(rig.LANAddress)
	l.Resume()
	check.Eventually(t, "the wrapper to notice", func() bool { return strings.Contains(l.Read("/guard.log"), "cannot renew") })
	check.Must(t, l.Operator.IP("link set lan1 up"))
	check.Contains(t, finish(0), "acked")
	l.AwaitEnd(l.LatestWindow(), "committed")
	check.Contains(t, l.File("firewall"), "kept")
	check.Contains(t, check.Exits(t, 0, l.Inside.Command("nft", "list", "ruleset")), "dport 22 accept")
}

func TestE2ELabRollsBackWhenTheWrapperIsKilled(t *testing.T) {
	l := rig.StartedLab(t)
	before := l.Files()
	wrapper := l.GuardScript(shortWait+" --reload each", dropAPI, "pause")
	finish := l.Background(wrapper)
	check.Must(t, wrapper.Process.Kill())
	check.Lacks(t, finish(-1), "acked")
	l.Resume()
	l.AwaitCut(rig.LANAddress)
	l.WantAsBefore(before, "deadline")
}

// The script sends no X-Confirm-Token, like any client that knows nothing of windows.
func TestE2ELabRefusesACommandThatOutlivesItsWindow(t *testing.T) {
	l := rig.StartedLab(t)
	l.Write("/etc/config/apply-confirm", "config apply-confirm 'main'\n\toption max_timeout 6\n")
	before := l.Files()
	finish := l.Background(l.GuardScript("--timeout 5", "trap '' INT TERM", "api POST /firewall/rules '"+rig.Rule("early")+"'", "pause", dropAPI))
	check.Eventually(t, "the rollback", func() bool { return l.Window(l.LatestWindow()).Phase == client.RolledBack })
	l.Resume()
	check.Contains(t, finish(70), "max_timeout", "confirm_window_closed")
	l.WantAsBefore(before, "deadline")
}

func TestE2ELabWarnsOfAWriteToTheCallersOwnWay(t *testing.T) {
	l := rig.StartedLab(t)
	operator := l.From(rig.LANAddress)
	operator.Arm(`"resources":["network"],"reload":"deferred"`)
	const header = "X-Mgmt-Path-Warning"
	operator.Call("PATCH", "/network/interfaces/wan", `{"disabled":true}`).OK().Has(header, "")
	operator.Call("PATCH", "/network/interfaces/lan", `{"dns":["9.9.9.9"]}`).OK().Has(header, "")
	operator.Call("PATCH", "/network/interfaces/lan", `{"ipaddrs":["192.168.1.2"]}`).OK().Has(header, "interface=lan changed=ipaddrs")
	check.Equal(t, "verdict", verdict(operator).Verdict, "moved")
	operator.Call("DELETE", "/network/devices/bridge", "").Want(204).Has(header, "device=br-lan")
	operator.Call("DELETE", "/network/interfaces/lan", "").Want(204).Has(header, "interface=lan changed=removed")
}

// The verdict also goes by what only the running router knows: its includes, and the addresses that it has been given.
func TestE2ELabVerdictsSeeTheRunningRouter(t *testing.T) {
	l := rig.StartedLab(t)
	operator := l.From(rig.LANAddress)
	wantVerdict := func(want, method, path, body string) rig.DryRun {
		t.Helper()
		v := rig.Decode[rig.DryRun](operator.Call(method, path+"?dry_run=1", body).OK())
		check.Equal(t, "verdict on "+body+" ("+v.Reason+")", v.Verdict, want)
		return v
	}

	wantVerdict("unknown", "POST", "/network/routes", `{"interface":"lan","target":"192.168.0.0/16","type":"local"}`)
	wantVerdict("lockout", "PATCH", "/raw/network/lan", `{"gateway":"192.168.1.254/24"}`)
	operator.Call("PATCH", "/network/interfaces/lan", `{"ip6prefix":["fd00:9::"]}`).Invalid("ip6prefix[0]:invalid_format")

	wantVerdict("safe", "PATCH", "/network/interfaces/lan", `{"metric":20}`)
	check.Must(t, l.Inside.IP("address add 192.168.1.77/24 dev wan metric 10"))
	wantVerdict("unknown", "PATCH", "/network/interfaces/lan", `{"metric":20}`)

	l.Write(includesDir+"chain-post/forward/own.nft", "drop\n")
	wantVerdict("lockout", "PATCH", "/firewall/zones/lan", `{"input":"DROP"}`)
	l.Write(includesDir+"chain-post/input_lan/own.nft", "tcp dport 22 accept\n")
	wantVerdict("safe", "PATCH", "/network/interfaces/lan", `{"dns":["9.9.9.9"]}`)
	v := wantVerdict("unknown", "PATCH", "/firewall/zones/lan", `{"input":"DROP"}`)
	check.Equal(t, "section", v.Section, "firewall.lan")
	check.Contains(t, v.Reason, "drops connections", "unless "+includesDir+"chain-post/input_lan/own.nft admits")
}
