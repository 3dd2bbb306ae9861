package test

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/uapi/client"
)

// awaitFailedReloads waits for a rollback that put the files back, but could not load them all.
func (r *router) awaitFailedReloads(token string) (w client.Window) {
	r.t.Helper()
	eventually(r.t, "the window to close", func() bool { w = r.window(token); return w.Closed() })
	equal(r.t, "phase", w.Phase, client.RolledBackReloadFailed)
	return w
}

func TestHungReloadDoesNotHoldUpTheRestOfARollback(t *testing.T) {
	r := started(t)
	r.appendTo("uapi", "config limits\n\toption reload_budget_s 1\n")
	before := r.files()
	token := r.arm(`"resources":["firewall","network"],"timeout":600`)
	defer r.holdFirewall()()
	r.addRule("hangs").ok().has("X-Reload-Status", "unverified")
	r.appendTo("network", "config route\n")
	r.expire(token)
	equal(t, "error", r.awaitFailedReloads(token).Error, "firewall: did not finish in time")
	r.wantFiles(before)
	r.wantReloads("firewall", "firewall", "network", "odhcpd")

	next := r.arm(`"resources":["system"]`)
	r.expire(next)
	r.awaitEnd(next, "deadline")
}

// An init script answers nothing while an earlier call of it hangs, and that does not
// mean that its service is stopped.
func TestServiceThatDoesNotAnswerIsNotTakenForStopped(t *testing.T) {
	silence := func(r *router) (release func()) {
		r.remove("/etc/init.d/dnsmasq")
		r.write("/sandbox/held", "")
		r.write("/etc/init.d/dnsmasq", `#!/bin/sh
root=${0%/etc/init.d/*}
while [ -e "$root/sandbox/held" ]; do sleep 0.1; done
[ "$1" != reload ] || echo dnsmasq >>"$root/reloads.log"
`)
		return func() { r.remove("/sandbox/held") }
	}
	t.Run("by a rollback", func(t *testing.T) {
		r := started(t)
		token := r.run("apply-confirm", "stage", "--package", "dhcp", "--service", "dnsmasq?")
		r.appendTo("dhcp", "config host\n")
		release := silence(r)
		r.expire(token)
		equal(t, "error", r.awaitFailedReloads(token).Error, "dnsmasq: did not finish in time")
		release()
		r.awaitReloads(1)
	})
	t.Run("by a write", func(t *testing.T) {
		r := started(t)
		r.appendTo("uapi", "config limits\n\toption reload_budget_s 7\n") // longer than a status query may take
		release := silence(r)
		r.call("PATCH", "/dhcp/dnsmasq", `{"domain":"home.arpa"}`).ok().has("X-Reload-Status", "unverified")
		release()
		r.awaitReloads(1)
	})
}

func TestDeferredReloadThatFailsAgainOnRestore(t *testing.T) {
	r := started(t)
	before := r.files()
	token := r.arm(`"resources":["firewall"],"reload":"deferred"`)
	r.addRule("new").ok()
	r.write("/sandbox/firewall.reject", "config")
	contains(t, r.reload(token).refused(500, "reload_failed_unrecovered").RestoreError, "/etc/init.d/firewall reload: exit code 1")
	equal(t, "cause", r.awaitFailedReloads(token).Cause, "reload_failed")
	r.wantFiles(before)
	r.wantReloads("firewall", "firewall")
	contains(t, r.run("apply-confirm", "list"), token)
}

func TestRollbackDoesNotTakeExitZeroForProof(t *testing.T) {
	r := started(t)
	before := r.files()
	token := r.arm(`"resources":["firewall","dhcp"]`)
	r.addRule("new").ok()
	r.call("PATCH", "/dhcp/dnsmasq", `{"domain":"home.arpa"}`).ok()
	r.write("/sbin/fw4", "#!/bin/sh\nexit 1\n")
	r.write("/usr/sbin/dnsmasq", "#!/bin/sh\nexit 1\n")
	r.write("/reloads.log", "")
	r.expire(token)
	contains(t, r.awaitFailedReloads(token).Error, "fw4 check: exit code 1", "dnsmasq --test: exit code 1")
	r.wantFiles(before)
	contains(t, strings.Join(r.Reloads(), " "), "firewall", "dnsmasq")
}

// On a slow router the reloads of one window can take longer than the budget, at every try.
func TestGuardOutwaitsReloadsThatOutlastTheBudget(t *testing.T) {
	for rule, c := range map[string]struct {
		code    int
		says    string
		reloads []string
	}{
		"good":   {0, "acked", []string{"firewall"}},
		"poison": {70, "rejected the line above", []string{"firewall", "firewall"}},
	} {
		t.Run(rule, func(t *testing.T) {
			r := started(t)
			r.appendTo("uapi", "config limits\n\toption reload_budget_s 3\n")
			r.write("/sandbox/firewall.delay", "4\n")
			r.write("/sandbox/firewall.reject", "poison")
			contains(t, exits(t, c.code, r.guard("rule "+rule)), c.says)
			r.wantReloads(c.reloads...)
		})
	}
}

func TestSlowReloadDoesNotVouchForALaterWrite(t *testing.T) {
	r := started(t)
	r.appendTo("uapi", "config limits\n\toption reload_budget_s 1\n")
	token := r.arm(`"resources":["firewall"],"reload":"deferred"`)
	r.addRule("early").ok()
	release := r.holdFirewall()
	r.reload(token).ok().has("X-Reload-Status", "unverified")
	r.addRule("late").ok()
	release()
	eventually(t, "the reloads", func() bool { return len(decode[client.Window](r.reload(token).ok()).PendingReloads) == 0 })
	r.wantReloads("firewall", "firewall")
}
