package confirm

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

func TestArmDescribesTheWindow(t *testing.T) {
	r := rig.Started(t)
	a := r.Call("POST", "/confirm", `{"resources":["firewall:rules","network"],"timeout":60,"reason":"two\nlines"}`).Want(202)
	w := rig.Decode[client.Window](a)
	a.Has("X-Confirm-Token", w.Token).Has("X-Confirm-Deadline", strconv.FormatInt(w.Deadline, 10))
	check.Equal(t, "window", w, client.Window{
		Token: w.Token, Phase: "armed", Packages: []string{"firewall", "network"}, Timeout: 60, Deadline: w.ArmedAt + 60,
		Remaining: w.Remaining, Reload: "each", Reason: "two lines", ArmedBy: "admin", ArmedAt: w.ArmedAt,
		Health: &client.Health{Watched: []string{"ssh"}},
	})
	check.Contains(t, r.Call("POST", "/confirm", `{"resources":["dhcp"]}`).Refused(409, "already_armed").Message, w.Token)

	r.Ack(w.Token).OK()
	second := r.Arm(`"resources":["raw:anything"]`)
	all := rig.Decode[[]client.Window](r.Get("/confirm").OK())
	check.Equal(t, "the list", []string{all[0].Token, all[1].Token}, []string{second, w.Token})
}

func TestConfirmRefusesBadRequests(t *testing.T) {
	r := rig.Started(t)
	for _, body := range []string{
		``, `[]`, `{"resources":[]}`, `{"resources":"firewall"}`, `{"resources":["firewal"]}`, `{"resources":["firewall:rw"]}`,
		`{"resources":["raw:uapi"]}`, `{"resources":["raw:../shadow"]}`, `{"resources":["system:password"]}`,
		`{"resources":["*"],"timeout":0}`, `{"resources":["*"],"timeout":1.5}`, `{"resources":["*"],"timeout":"9"}`,
		`{"resources":["*"],"reload":"never"}`, `{"resources":["*"],"packages":["network"]}`,
	} {
		r.Call("POST", "/confirm", body).Refused(400, "bad_request")
	}
	r.Get("/confirm/nonsense").Refused(400, "bad_request")
	r.Get("/confirm/ac_1_00000000").Refused(404, "not_found")
	r.Ack("ac_1_00000000").Refused(409, "confirm_window_closed")
	check.Equal(t, "windows", r.Get("/confirm").OK().Body, "[ ]\n")

	before := r.Files()
	check.Contains(t, r.Call("POST", "/firewall/rules?confirm=30", rig.Rule("r")).Refused(400, "bad_request").Message, "POST /confirm")
	r.AddRule("r", "X-Uapi-Confirm", "30").Refused(400, "bad_request")
	r.Call("POST", "/firewall/rules?dry_run=yes", rig.Rule("r")).Refused(400, "bad_request")
	r.WantFiles(before)

	token := r.Arm(`"resources":["firewall"]`)
	r.Renew(token, 0).Refused(400, "bad_request")
	r.Call("POST", "/confirm/"+token, `{"timeout":30}`).Refused(400, "bad_request")
	check.Equal(t, "phase", r.Window(token).Phase, client.Armed)
}

func TestConfirmWithoutItsProgram(t *testing.T) {
	r := rig.NewRouter(t)
	r.Bin = t.TempDir()
	t.Setenv("PATH", "/usr/bin:/bin")
	check.Must(t, os.Link(rig.Bin+"/uapi", r.Bin+"/uapi"))
	check.Must(t, r.StartAPI())
	admin := r.Token("admin", "*:rw")
	admin.Call("POST", "/confirm", `{"resources":["*"]}`).Refused(501, "confirm_unavailable")
	admin.AddRule("plain").OK()
}

func TestAuthorityMatchesTheBlastRadius(t *testing.T) {
	r := rig.Started(t)
	narrow := r.Token("narrow", "network:routes:rw", "uapi:confirm:rw")
	wide := r.Token("wide", "network:*:rw", "uapi:confirm:rw")
	const ask = `"resources":["network:routes"]`
	lacking := []string{"network:interfaces:rw", "network:devices:rw", "network:rules:rw", "network:bridge_vlans:rw", "network:wireguard_peers:rw"}

	refusal := narrow.Call("POST", "/confirm", "{"+ask+"}").Refused(403, "insufficient_scope")
	check.Equal(t, "missing", refusal.MissingScopes, lacking)
	check.Contains(t, refusal.Message, lacking...)
	token := wide.Arm(ask)
	for _, a := range []rig.Answer{narrow.Renew(token, 30), narrow.Reload(token), narrow.Ack(token), narrow.Rollback(token)} {
		check.Equal(t, a.Request, a.Refused(403, "insufficient_scope").MissingScopes, lacking)
	}
	check.Equal(t, "phase", r.Token("watcher", "uapi:confirm:ro").Window(token).Phase, client.Armed)
	r.Token("blind", "network:rw").Get("/confirm").Refused(403, "insufficient_scope")
	wide.Renew(token, 30).OK()
	wide.Reload(token).OK()
	wide.Ack(token).OK()
	wide.Rollback(wide.Arm(ask)).OK()

	for i, c := range []struct {
		resource      string
		held, missing []string
	}{
		{"firewall", []string{"firewall:rw"}, []string{"uapi:confirm:rw"}},
		{"firewall:zones", []string{"*:rw", "firewall:rules:ro"}, []string{"firewall:rules:rw"}},
		{"dhcp:hosts", []string{"*:rw", "dhcp:leases:ro"}, []string{"dhcp:leases:rw"}},
		{"raw:network", []string{"uapi:rw", "network:*:rw"}, []string{"raw:network:rw", "network:rw"}},
		{"raw:ttyd", []string{"uapi:rw", "raw:rw"}, []string{"ttyd:rw"}},
	} {
		a := r.Token(fmt.Sprint("t", i), c.held...).Call("POST", "/confirm", `{"resources":["`+c.resource+`"]}`)
		check.Equal(t, c.resource, a.Refused(403, "insufficient_scope").MissingScopes, c.missing)
	}
}

func TestRenewalKeepsTheFirstSnapshotAndIsClamped(t *testing.T) {
	r := rig.Started(t)
	r.Write("/etc/config/apply-confirm", "config apply-confirm 'main'\n\toption max_timeout 500\n")
	before := r.Files()
	token := r.Arm(`"resources":["firewall"],"timeout":100`)
	r.AddRule("first").OK()
	check.Equal(t, "timeout", rig.Decode[client.Window](r.Renew(token, 200).OK()).Timeout, 200)
	if w := rig.Decode[client.Window](r.Renew(token, 9999).OK()); w.Remaining > 500 || w.Remaining < 400 {
		t.Errorf("remaining is %d, want just under max_timeout", w.Remaining)
	}
	r.AddRule("second").OK()
	r.Rollback(token).OK()
	r.WantFiles(before)
	r.Renew(token, 10).Refused(409, "confirm_window_closed")
}

func TestAckNeedsANewConnection(t *testing.T) {
	r := rig.Started(t)
	old := r.KeptAlive()
	token := old.Arm(`"resources":["firewall"]`)
	for i, attempt := range []func() rig.Answer{func() rig.Answer { return old.Renew(token, 60) }, func() rig.Answer { return old.Ack(token) }} {
		old.AddRule(fmt.Sprint("r", i)).OK()
		a := attempt().Has("Retry-After", "1")
		a.Refused(409, "stale_connection")
		check.Equal(t, "connection closed", a.Closed, true)
		attempt().OK()
	}
}

func TestAckWaitsForTheNetworkToSettle(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["network"]`)
	r.AddRoute("office").OK()
	early := r.KeptAlive()
	early.Renew(token, 60).OK()
	a := r.Ack(token)
	a.Refused(409, "stale_connection")
	wait, err := strconv.Atoi(a.Header.Get("Retry-After"))
	check.Must(t, err)
	time.Sleep(time.Duration(wait) * time.Second)
	early.Ack(token).Refused(409, "stale_connection")
	r.Ack(token).OK()
}

func TestOtherWritersDuringAWindow(t *testing.T) {
	r := rig.Started(t)
	other := r.Token("other", "*:rw")
	token := r.Arm(`"resources":["firewall"]`)
	const header = "X-Confirm-Token"

	r.AddRule("owner").OK().Has(header, token)
	other.AddRule("guest", header, token).OK().Has(header, token)
	other.AddRoute("unguarded").OK().Has(header, "")
	r.AddRoute("outside", header, token).Refused(409, "outside_confirm_window")
	r.AddRule("r", header, "ac_1_00000000").Refused(409, "confirm_window_closed")
	r.AddRule("r", header, "junk").Refused(400, "bad_request")

	// The refusal does not wait in the queue.
	release := r.HoldFirewall()
	slow := r.Async("POST", "/firewall/rules", rig.Rule("slow"))
	r.AwaitReloads(5)
	other.AddRule("stranger").Has("Retry-After", "1").Refused(423, "locked")
	release()
	(<-slow).OK()

	r.Rollback(token).OK()
	check.Lacks(t, r.File("firewall"), "guest")
	check.Contains(t, r.File("network"), "unguarded")
	other.AddRoute("late", header, token).Refused(409, "confirm_window_closed")
	r.AddRule("asked_for_it").OK()
}

func TestEveryoneJoinsACommandLineWindow(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	token := r.Run("apply-confirm", "stage", "--package", "firewall")
	r.AddRule("r").OK().Has("X-Confirm-Token", token)
	r.Token("zones", "firewall:zones:rw", "uapi:confirm:rw").Ack(token).Refused(403, "insufficient_scope")
	r.Run("apply-confirm", "rollback")
	r.WantFiles(before)
}

func TestRunThatLostItsWindowIsStopped(t *testing.T) {
	r := rig.Started(t)
	other := r.Token("other", "*:rw")
	lose := func() string {
		token := r.Arm(`"resources":["firewall"]`)
		other.Rollback(token).OK()
		check.Contains(t, r.AddRule("unguarded").Refused(409, "confirm_window_closed").Message, token)
		return token
	}
	token := lose()
	r.API.Kill()
	check.Must(t, r.StartAPI())
	r.AddRule("unguarded").Refused(409, "confirm_window_closed")
	r.AddRoute("elsewhere").OK()
	other.AddRule("theirs").OK()
	r.Rollback(token).OK()
	r.AddRule("after_delete").OK()

	lose()
	r.Ack(r.Arm(`"resources":["dhcp"]`)).OK()
	r.AddRule("after_arm").OK()
}

func TestDeferredWindowReloadsOnce(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("uapi", "config confirm\n\toption settle 0\n")
	token := r.Arm(`"resources":["firewall","network"],"reload":"deferred"`)
	for _, id := range []string{"a", "b"} {
		r.AddRule(id).OK().Has("X-Reload-Status", "deferred").Has("X-Reload-Services", "")
		r.AddRoute(id).OK()
	}
	// Wireless is not guarded, but its reload would load the half-made network.
	const hide = `{"hidden":true}`
	r.Token("other", "*:rw").Call("PATCH", "/wireless/interfaces/default_radio0", hide).Refused(423, "locked")
	r.Call("PATCH", "/wireless/interfaces/default_radio0", hide).OK().Has("X-Reload-Status", "deferred").Has("X-Confirm-Status", "not guarded")
	r.WantReloads()

	r.API.Kill()
	check.Must(t, r.StartAPI())
	check.Equal(t, "pending", r.Window(token).PendingReloads, []string{"firewall", "network", "odhcpd"})
	r.Ack(token).Refused(409, "reload_pending")
	check.Exits(t, 7, r.Command("apply-confirm", "ack", token))
	r.Reload(token).OK().Has("X-Reload-Status", "ok").Has("X-Reload-Services", "firewall,network,odhcpd")
	r.Reload(token).OK().Has("X-Reload-Status", "no_reload")
	r.Ack(token).OK()
	r.WantReloads("firewall", "network", "odhcpd")
}

func TestFailedDeferredReloadRollsBack(t *testing.T) {
	r := rig.Started(t)
	r.Write("/sandbox/firewall.reject", "poison")
	before := r.Files()
	token := r.Arm(`"resources":["*"],"reload":"deferred"`)
	r.AddRoute("fine").OK()
	r.AddRule("poison").OK()
	check.Contains(t, r.Reload(token).Refused(500, "reload_failed_restored").ReloadError, "firewall", "exit code 1", "rejected")
	r.WantFiles(before)
	r.AwaitEnd(token, "reload_failed")
}

func TestReloadThatDoesNotFinishCannotBeAcked(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("uapi", "config limits\n\toption reload_budget_s 1\n")
	token := r.Arm(`"resources":["firewall"]`)
	release := r.HoldFirewall()
	r.AddRule("slow").OK().Has("X-Reload-Status", "unverified")
	r.Ack(token).Refused(409, "reload_pending")
	release()
	r.Reload(token).OK()
	r.Ack(token).OK()
}

func TestRollbackReloadsWhatWasLoadedEvenIfTheFileIsBack(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["*"],"reload":"deferred"`)
	r.AddRule("brief").OK()
	r.Reload(token).OK()
	r.Call("DELETE", "/firewall/rules/brief", "").Want(204)
	check.Equal(t, "discarded", rig.Decode[client.Window](r.Rollback(token).OK()).Discarded, nil)
	r.WantReloads("firewall", "firewall")
}

func TestRollbackWhoseReloadFails(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	token := r.Arm(`"resources":["firewall","network"]`)
	r.AddRule("r").OK()
	r.AddRoute("r").OK()
	r.Write("/sandbox/firewall.reject", "config")
	r.Write("/reloads.log", "")
	r.Rollback(token).Refused(500, "rollback_reload_failed")
	r.WantFiles(before)
	r.WantReloads("firewall", "network", "odhcpd")
	check.Equal(t, "phase", r.Window(token).Phase, client.RolledBackReloadFailed)
	r.Arm(`"resources":["dhcp"]`)
}

func TestHistoryKeepsFifty(t *testing.T) {
	r := rig.Started(t)
	var last string
	for range 52 {
		last = r.Arm(`"resources":["vnstat"]`)
		r.Ack(last).OK()
	}
	all := rig.Decode[[]client.Window](r.Get("/confirm").OK())
	check.Equal(t, "outcomes", len(all), 50)
	check.Equal(t, "the newest", all[0].Token, last)
}

func TestQueuedWriteDiesWithItsWindow(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	token := r.Arm(`"resources":["firewall"]`)
	release := r.HoldFirewall()
	running := r.Async("POST", "/firewall/rules", rig.Rule("running"))
	r.AwaitReloads(1)
	queued := r.Async("POST", "/firewall/rules", rig.Rule("queued"))
	time.Sleep(300 * time.Millisecond) // nothing shows that a write has queued
	rollback := r.Async("DELETE", "/confirm/"+token, "")
	check.Eventually(t, "the window to be doomed", func() bool { return r.Window(token).Cause != "" })
	release()
	(<-rollback).OK()
	(<-running).Refused(409, "confirm_window_closed")
	(<-queued).Refused(409, "confirm_window_closed")
	r.WantFiles(before)
}

func TestWrapperIsFencedUntilItRepeatsTheRollback(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["firewall"],"wrapper":true`)
	r.Rollback(token).OK()
	r.AddRule("second_half").Refused(409, "confirm_window_closed")
	r.Rollback(token).OK()
	r.AddRule("next_run").OK()
}

func TestWriteThatWasRolledBackIsNotReplayed(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["firewall"]`)
	r.AddRule("r", "Idempotency-Key", "k").OK()
	r.AddRule("r", "Idempotency-Key", "k").OK().Has("Idempotent-Replayed", "true")
	r.Rollback(token).OK()
	r.AddRule("r", "Idempotency-Key", "k").Refused(409, "confirm_window_closed")
}

func TestWindowOwesTheReloadOfAForeignEdit(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["system","firewall","raw:firewal"]`)
	check.Contains(t, strings.Join(r.Window(token).Warnings, ";"), "/etc/config/firewal does not exist")
	r.Call("PATCH", "/system/timeservers/ntp", `{"enable_server":true}`).OK()
	check.Equal(t, "pending", r.Window(token).PendingReloads, nil)
	r.AppendTo("firewall", "config rule\n\toption target DROP\n")
	check.Equal(t, "pending", r.Window(token).PendingReloads, []string{"firewall"})
	r.Reload(token).OK().Has("X-Reload-Services", "firewall")
	check.Equal(t, "pending", r.Window(token).PendingReloads, nil)
}
