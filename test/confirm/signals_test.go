package confirm

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

// awaitLook returns when the supervisor has looked at the window, from one beat to the next.
func awaitLook(r *rig.Router) {
	r.T.Helper()
	for range 2 {
		last := r.Read("/var/run/apply-confirm/supervisor")
		check.Eventually(r.T, "a beat", func() bool { return r.Read("/var/run/apply-confirm/supervisor") != last })
	}
}

// procd's default is to give up on a service after five respawns.
func TestSupervisorKilledSevenTimesInOneWindow(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	token := r.Arm(`"resources":["firewall"],"timeout":600`)
	record := "/etc/apply-confirm/pending/" + token + "/window.json"
	for i := range 4 {
		r.Supervisor.Kill()
		r.AddRule(fmt.Sprint("r", i)).OK()
		was := r.Read(record)
		check.Must(t, r.StartSupervisor())
		awaitLook(r)
		check.Equal(t, "the record after a respawn", r.Read(record), was)
	}

	changed := r.File("firewall")
	r.Write("/reloads.log", "")
	release := r.HoldFirewall()
	r.Expire(token)
	for i := range 3 {
		r.AwaitReloads(i + 1)
		r.Supervisor.Kill()
		r.WantFiles(before)
		check.Equal(t, "phase while the reload is owed", r.Window(token).Phase, client.Armed)
		if i == 2 {
			release()
		}
		check.Must(t, r.StartSupervisor())
	}
	check.Equal(t, "discarded", r.AwaitEnd(token, "deadline").Discarded, []string{"firewall"})
	check.Equal(t, "the discarded file", r.Read("/etc/apply-confirm/discarded/firewall"), changed)
	check.Equal(t, "outcomes", len(rig.Decode[[]client.Window](r.Get("/confirm").OK())), 1)
	r.WantReloads("firewall", "firewall", "firewall", "firewall")
}

func TestDaemonStoppedWithALockCannotHoldUpTheRollback(t *testing.T) {
	for name, stalled := range map[string]struct{ method, path, body string }{
		"in a further change": {"POST", "/firewall/rules", rig.Rule("second")},
		// The restored file is then just what the write made, which it may take for its own to undo.
		"in a change back": {"DELETE", "/firewall/rules/first", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.Started(t)
			before := r.Files()
			token := r.Arm(`"resources":["firewall"],"timeout":600`)
			r.AddRule("first").OK()
			release := r.HoldFirewall()
			write := r.Async(stalled.method, stalled.path, stalled.body)
			r.AwaitReloads(2)
			check.Must(t, r.API.Signal(syscall.SIGSTOP))
			release()
			r.Run("apply-confirm", "extend", token, "--timeout", "1")

			check.Eventually(t, "the rollback", func() bool { return r.Exists("/etc/apply-confirm/history/000000001-" + token) })
			r.WantFiles(before)
			r.WantReloads("firewall", "firewall", "firewall")
			check.Contains(t, r.Supervisor.Log(), "rolling back regardless", "package firewall is locked")

			check.Must(t, r.API.Signal(syscall.SIGCONT))
			check.Equal(t, "restore error", (<-write).Refused(409, "confirm_window_closed").RestoreError, "")
			r.WantFiles(before)
			r.AwaitEnd(token, "deadline")
			r.Token("other", "*:rw").AddRule("later").OK()
			check.Lacks(t, r.File("firewall"), "'first'")
		})
	}
}
