package confirm

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

// armedAndChanged arms over everything and changes three packages, one of which
// was hand-written and one of which did not exist.
func armedAndChanged(t *testing.T) (r *rig.Router, token string, before map[string]string) {
	r = rig.Started(t)
	r.AppendTo("firewall", "# mine\r\nconfig rule   keep # this comment\n  option target DROP")
	check.Must(t, os.Chmod(r.Path("/etc/config/firewall"), 0o640))
	r.Remove("/etc/config/sqm")
	before = r.Files()
	token = r.Arm(`"resources":["*"],"timeout":600`)
	r.AddRule("new").OK().Has("X-Confirm-Token", token)
	r.Call("DELETE", "/firewall/rules/keep", "").Want(204)
	r.Call("PATCH", "/dhcp/dnsmasq", `{"domain":"home.arpa"}`).OK()
	r.Write("/etc/config/sqm", "config queue\n")
	check.Must(t, os.Chmod(r.Path("/etc/config/firewall"), 0o600))
	r.Write("/reloads.log", "")
	return r, token, before
}

func TestDeadlineRestores(t *testing.T) {
	r, token, before := armedAndChanged(t)
	changed := r.File("firewall")
	r.Expire(token)
	w := r.AwaitEnd(token, "deadline")
	r.WantFiles(before)
	r.WantReloads("dnsmasq", "odhcpd", "firewall", "sqm")
	check.Equal(t, "discarded", w.Discarded, []string{"dhcp", "firewall", "sqm"})
	check.Equal(t, "the discarded file", r.Read("/etc/apply-confirm/discarded/firewall"), changed)
	r.Ack(token).Refused(409, "confirm_window_closed")
	check.Contains(t, r.Supervisor.Log(), token+" rolled back (cause: deadline")
}

func TestDeleteRestores(t *testing.T) {
	r, token, before := armedAndChanged(t)
	r.Rollback(token).OK()
	r.WantFiles(before)
	check.Equal(t, "closed by", r.AwaitEnd(token, "request").ClosedBy, "admin")
	reloads := r.Reloads()
	r.Rollback(token).OK()
	r.WantReloads(reloads...)
}

func TestSupervisorAloneRestoresAfterBothAreKilled(t *testing.T) {
	r, token, before := armedAndChanged(t)
	r.Renew(token, 2).OK()
	r.Stop()
	check.Contains(t, r.File("firewall"), "'new'")
	check.Must(t, r.StartSupervisor())
	check.Eventually(t, "the rollback", func() bool { return r.Run("apply-confirm", "history") != "" })
	r.WantFiles(before)
	check.Contains(t, r.Run("apply-confirm", "history"), token+"\trolledback\tdeadline")
}

func TestKillIsNotTakenForAReboot(t *testing.T) {
	r, token, _ := armedAndChanged(t)
	r.Stop()
	r.Run("apply-confirm", "recover")
	check.Must(t, r.StartDaemons())
	r.Token("other", "*:rw").AddRule("theirs").Refused(423, "locked")
	r.Ack(token).OK()
	check.Contains(t, r.File("firewall"), "'new'")
}

func TestRebootRestoresWithoutStartingServices(t *testing.T) {
	r, token, before := armedAndChanged(t)
	r.Call("PATCH", "/system", `{"hostname":"changed"}`).OK()
	r.Write("/reloads.log", "")
	for _, service := range []string{"firewall", "dnsmasq", "odhcpd", "sqm", "log", "sysntpd", "system"} {
		r.Write("/sandbox/"+service+".stopped", "")
	}
	check.Must(t, r.Reboot())
	r.WantFiles(before)
	r.WantReloads("system") // it has run before the recovery does
	check.Must(t, r.StartDaemons())
	r.AwaitEnd(token, "reboot")
	r.AddRule("unguarded").Refused(409, "confirm_window_closed")
}

func TestAckedChangeSurvivesReboot(t *testing.T) {
	r, token, _ := armedAndChanged(t)
	r.Ack(token).OK()
	after := r.Files()
	check.Must(t, r.Reboot())
	check.Must(t, r.StartDaemons())
	r.WantFiles(after)
	r.WantReloads()
	r.AwaitEnd(token, "committed")
	r.Ack(token).OK()
	r.Rollback(token).Refused(409, "confirm_window_closed")
}

func TestLateAckLosesWithNoSupervisor(t *testing.T) {
	r, token, before := armedAndChanged(t)
	r.Renew(token, 2).OK()
	r.Supervisor.Kill()
	check.Eventually(t, "the deadline", func() bool { return r.Window(token).Remaining == 0 })
	r.AddRule("late").Refused(409, "confirm_window_closed")
	r.Ack(token).Refused(409, "confirm_window_closed")
	r.WantFiles(before)
}

func TestArmStartsASupervisorIfNoneIsAlive(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			r := rig.Started(t)
			check.Must(t, r.Supervisor.Signal(signal))
			time.Sleep(3500 * time.Millisecond) // until its last beat is stale
			before := r.Files()
			token := r.Arm(`"resources":["firewall"]`)
			r.AddRule("new").OK()
			r.Expire(token)
			r.AwaitEnd(token, "deadline")
			r.WantFiles(before)
			awaitSpawnedSupervisor(r)
		})
	}
}

// awaitSpawnedSupervisor waits for the one that an arm started to leave by itself.
func awaitSpawnedSupervisor(r *rig.Router) {
	r.T.Helper()
	pid := strings.Fields(r.Read("/var/run/apply-confirm/supervisor"))[0]
	check.Eventually(r.T, "the spawned supervisor to exit", func() bool {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestRestoreResumesItsReloadsAfterAKill(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	token := r.Run("apply-confirm", "stage", "--package", "firewall", "--package", "dropbear")
	r.AppendTo("firewall", "config rule\n")
	r.AppendTo("dropbear", "config dropbear\n")
	release := r.HoldFirewall()
	r.Expire(token)
	r.AwaitReloads(1)
	r.Supervisor.Kill()
	r.WantFiles(before)
	release()
	check.Must(t, r.StartSupervisor())
	r.AwaitEnd(token, "deadline")
	r.WantReloads("firewall", "firewall", "dropbear")
}

func TestFailedRestoreStaysOpenAndIsRetried(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	token := r.Arm(`"resources":["firewall","system"]`)
	r.AddRule("new").OK()
	r.Remove("/etc/config/system")
	r.Write("/etc/config/system/in-the-way", "")

	r.Rollback(token).Refused(500, "rollback_failed")
	check.Equal(t, "phase", r.Window(token).Phase, client.RollbackFailed)
	check.Lacks(t, r.File("firewall"), "'new'")
	r.AddRule("more").Refused(423, "locked")
	r.Ack(token).Refused(409, "confirm_window_closed")
	r.Call("POST", "/confirm", `{"resources":["dhcp"]}`).Refused(409, "already_armed")
	check.Contains(t, check.Exits(t, 8, r.Command("apply-confirm", "rollback")), "/etc/config/system")

	check.Must(t, os.Rename(r.Path("/etc/config/system"), r.Path("/tmp/moved")))
	r.AwaitEnd(token, "request")
	r.WantFiles(before)
}

func TestUnreadableRecordRollsBack(t *testing.T) {
	r, token, before := armedAndChanged(t)
	check.Must(t, os.Truncate(r.Path("/etc/apply-confirm/pending/"+token+"/window.json"), 40))
	r.AwaitEnd(token, "deadline")
	r.WantFiles(before)
	check.Contains(t, strings.Join(r.Reloads(), " "), "firewall", "dnsmasq")
}

func TestRollbackWaitsForARunningWrite(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	token := r.Arm(`"resources":["firewall"]`)
	release := r.HoldFirewall()
	write := r.Async("POST", "/firewall/rules", rig.Rule("slow"))
	r.AwaitReloads(1)
	rollback := r.Async("DELETE", "/confirm/"+token, "")
	check.Eventually(t, "the request to register", func() bool { return r.Window(token).Cause == "request" })
	check.Contains(t, r.File("firewall"), "'slow'")
	release()
	(<-write).Refused(409, "confirm_window_closed")
	(<-rollback).OK()
	r.WantFiles(before)
	r.WantReloads("firewall", "firewall")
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
			r := rig.Started(t)
			delay, step := time.Second, 64*time.Millisecond
			for round := range rounds {
				before := r.File("firewall")
				token := r.Arm(`"resources":["firewall"]`)
				r.AddRule(fmt.Sprint("r", round)).OK()
				changed := r.File("firewall")
				r.Expire(token)
				time.Sleep(delay)
				if a := r.Ack(token); a.Status == 200 {
					r.Rollback(token).Refused(409, "confirm_window_closed")
					r.AwaitEnd(token, "committed")
					check.Equal(t, "the file after an ack", r.File("firewall"), changed)
					won[lane], delay = won[lane]+1, delay+step
				} else {
					a.Refused(409, "confirm_window_closed")
					check.Equal(t, "the file after a late ack", r.File("firewall"), before)
					r.AwaitEnd(token, "deadline")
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
	r := rig.Started(t)
	r.Write("/etc/config/apply-confirm", "config apply-confirm 'main'\n\toption state_dir /etc/elsewhere\n")
	before := r.Files()
	r.Run("apply-confirm", "stage", "--package", "firewall", "--package", "apply-confirm")
	r.AddRule("r").OK()
	r.Write("/etc/config/apply-confirm", "it's broken")
	check.Must(t, r.Reboot())
	r.WantFiles(before)
}

// A "uci commit" that waits for the file's lock reads through the descriptor that it opened before.
func TestWaitingCommitSeesTheRestoredFile(t *testing.T) {
	r := rig.Started(t)
	before := r.File("firewall")
	token := r.Arm(`"resources":["firewall"]`)
	r.AddRule("undone").OK()
	waiting, err := os.Open(r.Path("/etc/config/firewall"))
	check.Must(t, err)
	defer waiting.Close()
	r.Rollback(token).OK()
	seen, err := io.ReadAll(waiting)
	check.Must(t, err)
	check.Equal(t, "what it reads", string(seen), before)
	check.Contains(t, r.Read("/etc/apply-confirm/discarded/firewall"), "undone")
}
