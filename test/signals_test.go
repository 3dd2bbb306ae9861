package test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/uapi/uapi/uapi/client"
)

// awaitLook returns when the supervisor has looked at the window, from one beat to the next.
func (r *router) awaitLook() {
	r.t.Helper()
	for range 2 {
		last := r.read("/var/run/apply-confirm/supervisor")
		eventually(r.t, "a beat", func() bool { return r.read("/var/run/apply-confirm/supervisor") != last })
	}
}

// procd's default is to give up on a service after five respawns.
func TestSupervisorKilledSevenTimesInOneWindow(t *testing.T) {
	r := started(t)
	before := r.files()
	token := r.arm(`"resources":["firewall"],"timeout":600`)
	record := "/etc/apply-confirm/pending/" + token + "/window.json"
	for i := range 4 {
		r.Supervisor.Kill()
		r.addRule(fmt.Sprint("r", i)).ok()
		was := r.read(record)
		must(t, r.StartSupervisor())
		r.awaitLook()
		equal(t, "the record after a respawn", r.read(record), was)
	}

	changed := r.file("firewall")
	r.write("/reloads.log", "")
	release := r.holdFirewall()
	r.expire(token)
	for i := range 3 {
		r.awaitReloads(i + 1)
		r.Supervisor.Kill()
		r.wantFiles(before)
		equal(t, "phase while the reload is owed", r.window(token).Phase, client.Armed)
		if i == 2 {
			release()
		}
		must(t, r.StartSupervisor())
	}
	equal(t, "discarded", r.awaitEnd(token, "deadline").Discarded, []string{"firewall"})
	equal(t, "the discarded file", r.read("/etc/apply-confirm/discarded/firewall"), changed)
	equal(t, "outcomes", len(decode[[]client.Window](r.get("/confirm").ok())), 1)
	r.wantReloads("firewall", "firewall", "firewall", "firewall")
}

func TestDaemonStoppedWithALockCannotHoldUpTheRollback(t *testing.T) {
	for name, stalled := range map[string]struct{ method, path, body string }{
		"in a further change": {"POST", "/firewall/rules", rule("second")},
		// The restored file is then just what the write made, which it may take for its own to undo.
		"in a change back": {"DELETE", "/firewall/rules/first", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := started(t)
			before := r.files()
			token := r.arm(`"resources":["firewall"],"timeout":600`)
			r.addRule("first").ok()
			release := r.holdFirewall()
			write := r.async(stalled.method, stalled.path, stalled.body)
			r.awaitReloads(2)
			must(t, r.API.Signal(syscall.SIGSTOP))
			release()
			r.run("apply-confirm", "extend", token, "--timeout", "1")

			eventually(t, "the rollback", func() bool { return r.exists("/etc/apply-confirm/history/000000001-" + token) })
			r.wantFiles(before)
			r.wantReloads("firewall", "firewall", "firewall")
			contains(t, r.Supervisor.Log(), "rolling back regardless", "package firewall is locked")

			must(t, r.API.Signal(syscall.SIGCONT))
			equal(t, "restore error", (<-write).refused(409, "confirm_window_closed").RestoreError, "")
			r.wantFiles(before)
			r.awaitEnd(token, "deadline")
			r.token("other", "*:rw").addRule("later").ok()
			lacks(t, r.file("firewall"), "'first'")
		})
	}
}
