package test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/uapi/uapi/uapi/client"
)

// armedAndChanged arms over everything and changes three packages, one of which
// was hand-written and one of which did not exist.
func armedAndChanged(t *testing.T) (r *router, token string, before map[string]string) {
	r = started(t)
	r.appendTo("firewall", "# mine\r\nconfig rule   keep # this comment\n  option target DROP")
	must(t, os.Chmod(r.Path("/etc/config/firewall"), 0o640))
	r.remove("/etc/config/sqm")
	before = r.files()
	token = r.arm(`"resources":["*"],"timeout":600`)
	r.addRule("new").ok().has("X-Confirm-Token", token)
	r.call("DELETE", "/firewall/rules/keep", "").want(204)
	r.call("PATCH", "/dhcp/dnsmasq", `{"domain":"home.arpa"}`).ok()
	r.write("/etc/config/sqm", "config queue\n")
	must(t, os.Chmod(r.Path("/etc/config/firewall"), 0o600))
	r.write("/reloads.log", "")
	return r, token, before
}

func TestDeadlineRestores(t *testing.T) {
	r, token, before := armedAndChanged(t)
	changed := r.file("firewall")
	r.expire(token)
	w := r.awaitEnd(token, "deadline")
	r.wantFiles(before)
	r.wantReloads("dnsmasq", "odhcpd", "firewall", "sqm")
	equal(t, "discarded", w.Discarded, []string{"dhcp", "firewall", "sqm"})
	equal(t, "the discarded file", r.read("/etc/apply-confirm/discarded/firewall"), changed)
	r.ack(token).refused(409, "confirm_window_closed")
	contains(t, r.Supervisor.Log(), token+" rolled back (cause: deadline")
}

func TestDeleteRestores(t *testing.T) {
	r, token, before := armedAndChanged(t)
	r.rollback(token).ok()
	r.wantFiles(before)
	equal(t, "closed by", r.awaitEnd(token, "request").ClosedBy, "admin")
	reloads := r.Reloads()
	r.rollback(token).ok()
	r.wantReloads(reloads...)
}

func TestSupervisorAloneRestoresAfterBothAreKilled(t *testing.T) {
	r, token, before := armedAndChanged(t)
	r.renew(token, 2).ok()
	r.Stop()
	contains(t, r.file("firewall"), "'new'")
	must(t, r.StartSupervisor())
	eventually(t, "the rollback", func() bool { return r.run("apply-confirm", "history") != "" })
	r.wantFiles(before)
	contains(t, r.run("apply-confirm", "history"), token+"\trolledback\tdeadline")
}

func TestKillIsNotTakenForAReboot(t *testing.T) {
	r, token, _ := armedAndChanged(t)
	r.Stop()
	r.run("apply-confirm", "recover")
	must(t, r.Start())
	r.token("other", "*:rw").addRule("theirs").refused(423, "locked")
	r.ack(token).ok()
	contains(t, r.file("firewall"), "'new'")
}

func TestRebootRestoresWithoutStartingServices(t *testing.T) {
	r, token, before := armedAndChanged(t)
	r.call("PATCH", "/system", `{"hostname":"changed"}`).ok()
	r.write("/reloads.log", "")
	for _, service := range []string{"firewall", "dnsmasq", "odhcpd", "sqm", "log", "sysntpd", "system"} {
		r.write("/sandbox/"+service+".stopped", "")
	}
	must(t, r.Reboot())
	r.wantFiles(before)
	r.wantReloads("system") // it has run before the recovery does
	must(t, r.Start())
	r.awaitEnd(token, "reboot")
	r.addRule("unguarded").refused(409, "confirm_window_closed")
}

func TestAckedChangeSurvivesReboot(t *testing.T) {
	r, token, _ := armedAndChanged(t)
	r.ack(token).ok()
	after := r.files()
	must(t, r.Reboot())
	must(t, r.Start())
	r.wantFiles(after)
	r.wantReloads()
	r.awaitEnd(token, "committed")
	r.ack(token).ok()
	r.rollback(token).refused(409, "confirm_window_closed")
}

func TestLateAckLosesWithNoSupervisor(t *testing.T) {
	r, token, before := armedAndChanged(t)
	r.renew(token, 2).ok()
	r.Supervisor.Kill()
	eventually(t, "the deadline", func() bool { return r.window(token).Remaining == 0 })
	r.addRule("late").refused(409, "confirm_window_closed")
	r.ack(token).refused(409, "confirm_window_closed")
	r.wantFiles(before)
}

func TestArmStartsASupervisorIfNoneIsAlive(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			r := started(t)
			must(t, r.Supervisor.Signal(signal))
			time.Sleep(3500 * time.Millisecond) // until its last beat is stale
			before := r.files()
			token := r.arm(`"resources":["firewall"]`)
			r.addRule("new").ok()
			r.expire(token)
			r.awaitEnd(token, "deadline")
			r.wantFiles(before)
			r.awaitSpawnedSupervisor()
		})
	}
}

// awaitSpawnedSupervisor waits for the one that an arm started to leave by itself.
func (r *router) awaitSpawnedSupervisor() {
	r.t.Helper()
	pid := strings.Fields(r.read("/var/run/apply-confirm/supervisor"))[0]
	eventually(r.t, "the spawned supervisor to exit", func() bool {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestRestoreResumesItsReloadsAfterAKill(t *testing.T) {
	r := started(t)
	before := r.files()
	token := r.run("apply-confirm", "stage", "--package", "firewall", "--package", "dropbear")
	r.appendTo("firewall", "config rule\n")
	r.appendTo("dropbear", "config dropbear\n")
	release := r.holdFirewall()
	r.expire(token)
	r.awaitReloads(1)
	r.Supervisor.Kill()
	r.wantFiles(before)
	release()
	must(t, r.StartSupervisor())
	r.awaitEnd(token, "deadline")
	r.wantReloads("firewall", "firewall", "dropbear")
}

func TestFailedRestoreStaysOpenAndIsRetried(t *testing.T) {
	r := started(t)
	before := r.files()
	token := r.arm(`"resources":["firewall","system"]`)
	r.addRule("new").ok()
	r.remove("/etc/config/system")
	r.write("/etc/config/system/in-the-way", "")

	r.rollback(token).refused(500, "rollback_failed")
	equal(t, "phase", r.window(token).Phase, client.RollbackFailed)
	lacks(t, r.file("firewall"), "'new'")
	r.addRule("more").refused(423, "locked")
	r.ack(token).refused(409, "confirm_window_closed")
	r.call("POST", "/confirm", `{"resources":["dhcp"]}`).refused(409, "already_armed")
	contains(t, exits(t, 8, r.Command("apply-confirm", "rollback")), "/etc/config/system")

	must(t, os.Rename(r.Path("/etc/config/system"), r.Path("/tmp/moved")))
	r.awaitEnd(token, "request")
	r.wantFiles(before)
}

func TestUnreadableRecordRollsBack(t *testing.T) {
	r, token, before := armedAndChanged(t)
	must(t, os.Truncate(r.Path("/etc/apply-confirm/pending/"+token+"/window.json"), 40))
	r.awaitEnd(token, "deadline")
	r.wantFiles(before)
	contains(t, strings.Join(r.Reloads(), " "), "firewall", "dnsmasq")
}

func TestRollbackWaitsForARunningWrite(t *testing.T) {
	r := started(t)
	before := r.files()
	token := r.arm(`"resources":["firewall"]`)
	release := r.holdFirewall()
	write := r.async("POST", "/firewall/rules", rule("slow"))
	r.awaitReloads(1)
	rollback := r.async("DELETE", "/confirm/"+token, "")
	eventually(t, "the request to register", func() bool { return r.window(token).Cause == "request" })
	contains(t, r.file("firewall"), "'slow'")
	release()
	(<-write).refused(409, "confirm_window_closed")
	(<-rollback).ok()
	r.wantFiles(before)
	r.wantReloads("firewall", "firewall")
}

// Each lane hunts for the deadline: an ack that wins is sent later next time, and
// one that loses sooner.
func TestAckRacingTheDeadlineHasOneWinner(t *testing.T) {
	const lanes, rounds = 8, 25
	t.Parallel()
	var won, lost [lanes]int
	t.Cleanup(func() {
		t.Logf("acks won %v and lost %v", won, lost)
		if won == [lanes]int{} || lost == [lanes]int{} {
			t.Error("one side never won, so there was no race")
		}
	})
	for lane := range lanes {
		t.Run(fmt.Sprint(lane), func(t *testing.T) {
			r := started(t)
			delay, step := time.Second, 64*time.Millisecond
			for round := range rounds {
				before := r.file("firewall")
				token := r.arm(`"resources":["firewall"]`)
				r.addRule(fmt.Sprint("r", round)).ok()
				changed := r.file("firewall")
				r.expire(token)
				time.Sleep(delay)
				if a := r.ack(token); a.status == 200 {
					r.rollback(token).refused(409, "confirm_window_closed")
					r.awaitEnd(token, "committed")
					equal(t, "the file after an ack", r.file("firewall"), changed)
					won[lane], delay = won[lane]+1, delay+step
				} else {
					a.refused(409, "confirm_window_closed")
					equal(t, "the file after a late ack", r.file("firewall"), before)
					r.awaitEnd(token, "deadline")
					lost[lane], delay = lost[lane]+1, delay-step
				}
				if won[lane] > 0 && lost[lane] > 0 {
					step = max(step/2, 2*time.Millisecond)
				}
			}
		})
	}
}

func TestRebootFindsAWindowWhoseSettingsAreLost(t *testing.T) {
	r := started(t)
	r.write("/etc/config/apply-confirm", "config apply-confirm 'main'\n\toption state_dir /etc/elsewhere\n")
	before := r.files()
	r.run("apply-confirm", "stage", "--package", "firewall", "--package", "apply-confirm")
	r.addRule("r").ok()
	r.write("/etc/config/apply-confirm", "it's broken")
	must(t, r.Reboot())
	r.wantFiles(before)
}

// A "uci commit" that waits for the file's lock reads through the descriptor that it opened before.
func TestWaitingCommitSeesTheRestoredFile(t *testing.T) {
	r := started(t)
	before := r.file("firewall")
	token := r.arm(`"resources":["firewall"]`)
	r.addRule("undone").ok()
	waiting, err := os.Open(r.Path("/etc/config/firewall"))
	must(t, err)
	defer waiting.Close()
	r.rollback(token).ok()
	seen, err := io.ReadAll(waiting)
	must(t, err)
	equal(t, "what it reads", string(seen), before)
	contains(t, r.read("/etc/apply-confirm/discarded/firewall"), "undone")
}
