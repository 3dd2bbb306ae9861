package confirm

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

func TestHungReloadDoesNotHoldUpTheRestOfARollback(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("uapi", "config limits\n\toption reload_budget_s 1\n")
	before := r.Files()
	token := r.Arm(`"resources":["firewall","network"],"timeout":600`)
	defer r.HoldFirewall()()
	r.AddRule("hangs").OK().Has("X-Reload-Status", "unverified")
	r.AppendTo("network", "config route\n")
	r.Expire(token)
	check.Equal(t, "error", r.AwaitFailedReloads(token).Error, "firewall: did not finish in time")
	r.WantFiles(before)
	r.WantReloads("firewall", "firewall", "network", "odhcpd")

	next := r.Arm(`"resources":["system"]`)
	r.Expire(next)
	r.AwaitEnd(next, "deadline")
}

// An init script answers nothing while an earlier call of it hangs, and that does not
// mean that its service is stopped.
func TestServiceThatDoesNotAnswerIsNotTakenForStopped(t *testing.T) {
	silence := func(r *rig.Router) (release func()) {
		r.Remove("/etc/init.d/dnsmasq")
		r.Write("/sandbox/held", "")
		r.Write("/etc/init.d/dnsmasq", `#!/bin/sh
root=${0%/etc/init.d/*}
while [ -e "$root/sandbox/held" ]; do sleep 0.1; done
[ "$1" != reload ] || echo dnsmasq >>"$root/reloads.log"
`)
		return func() { r.Remove("/sandbox/held") }
	}
	t.Run("by a rollback", func(t *testing.T) {
		r := rig.Started(t)
		token := r.Run("apply-confirm", "stage", "--package", "dhcp", "--service", "dnsmasq?")
		r.AppendTo("dhcp", "config host\n")
		release := silence(r)
		r.Expire(token)
		check.Equal(t, "error", r.AwaitFailedReloads(token).Error, "dnsmasq: did not finish in time")
		release()
		r.AwaitReloads(1)
	})
	t.Run("by a write", func(t *testing.T) {
		r := rig.Started(t)
		r.AppendTo("uapi", "config limits\n\toption reload_budget_s 7\n") // longer than a status query may take
		release := silence(r)
		r.Call("PATCH", "/dhcp/dnsmasq", `{"domain":"home.arpa"}`).OK().Has("X-Reload-Status", "unverified")
		release()
		r.AwaitReloads(1)
	})
}

func TestDeferredReloadThatFailsAgainOnRestore(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	token := r.Arm(`"resources":["firewall"],"reload":"deferred"`)
	r.AddRule("new").OK()
	r.Write("/sandbox/firewall.reject", "config")
	check.Contains(t, r.Reload(token).Refused(500, "reload_failed_unrecovered").RestoreError, "/etc/init.d/firewall reload: exit code 1")
	check.Equal(t, "cause", r.AwaitFailedReloads(token).Cause, "reload_failed")
	r.WantFiles(before)
	r.WantReloads("firewall", "firewall")
	check.Contains(t, r.Run("apply-confirm", "list"), token)
}

func TestRollbackDoesNotTakeExitZeroForProof(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	token := r.Arm(`"resources":["firewall","dhcp"]`)
	r.AddRule("new").OK()
	r.Call("PATCH", "/dhcp/dnsmasq", `{"domain":"home.arpa"}`).OK()
	r.Write("/sbin/fw4", "#!/bin/sh\nexit 1\n")
	r.Write("/usr/sbin/dnsmasq", "#!/bin/sh\nexit 1\n")
	r.Write("/reloads.log", "")
	r.Expire(token)
	check.Contains(t, r.AwaitFailedReloads(token).Error, "fw4 check: exit code 1", "dnsmasq --test: exit code 1")
	r.WantFiles(before)
	check.Contains(t, strings.Join(r.Reloads(), " "), "firewall", "dnsmasq")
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
			r := rig.Started(t)
			r.AppendTo("uapi", "config limits\n\toption reload_budget_s 3\n")
			r.Write("/sandbox/firewall.delay", "4\n")
			r.Write("/sandbox/firewall.reject", "poison")
			check.Contains(t, check.Exits(t, c.code, r.Guard("rule "+rule)), c.says)
			r.WantReloads(c.reloads...)
		})
	}
}

func TestSlowReloadDoesNotVouchForALaterWrite(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("uapi", "config limits\n\toption reload_budget_s 1\n")
	token := r.Arm(`"resources":["firewall"],"reload":"deferred"`)
	r.AddRule("early").OK()
	release := r.HoldFirewall()
	r.Reload(token).OK().Has("X-Reload-Status", "unverified")
	r.AddRule("late").OK()
	release()
	check.Eventually(t, "the reloads", func() bool { return len(rig.Decode[client.Window](r.Reload(token).OK()).PendingReloads) == 0 })
	r.WantReloads("firewall", "firewall")
}
