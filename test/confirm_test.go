package test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/uapi/client"
)

func TestArmDescribesTheWindow(t *testing.T) {
	r := started(t)
	a := r.call("POST", "/confirm", `{"resources":["firewall:rules","network"],"timeout":60,"reason":"two\nlines"}`).want(202)
	w := decode[client.Window](a)
	a.has("X-Confirm-Token", w.Token).has("X-Confirm-Deadline", strconv.FormatInt(w.Deadline, 10))
	equal(t, "window", w, client.Window{
		Token: w.Token, Phase: "armed", Packages: []string{"firewall", "network"}, Timeout: 60, Deadline: w.ArmedAt + 60,
		Remaining: w.Remaining, Reload: "each", Reason: "two lines", ArmedBy: "admin", ArmedAt: w.ArmedAt,
		Health: &client.Health{Watched: []string{"ssh"}},
	})
	contains(t, r.call("POST", "/confirm", `{"resources":["dhcp"]}`).refused(409, "already_armed").Message, w.Token)

	r.ack(w.Token).ok()
	second := r.arm(`"resources":["raw:anything"]`)
	all := decode[[]client.Window](r.get("/confirm").ok())
	equal(t, "the list", []string{all[0].Token, all[1].Token}, []string{second, w.Token})
}

func TestConfirmRefusesBadRequests(t *testing.T) {
	r := started(t)
	for _, body := range []string{
		``, `[]`, `{"resources":[]}`, `{"resources":"firewall"}`, `{"resources":["firewal"]}`, `{"resources":["firewall:rw"]}`,
		`{"resources":["raw:uapi"]}`, `{"resources":["raw:../shadow"]}`, `{"resources":["system:password"]}`,
		`{"resources":["*"],"timeout":0}`, `{"resources":["*"],"timeout":1.5}`, `{"resources":["*"],"timeout":"9"}`,
		`{"resources":["*"],"reload":"never"}`, `{"resources":["*"],"packages":["network"]}`,
	} {
		r.call("POST", "/confirm", body).refused(400, "bad_request")
	}
	r.get("/confirm/nonsense").refused(400, "bad_request")
	r.get("/confirm/ac_1_00000000").refused(404, "not_found")
	r.ack("ac_1_00000000").refused(409, "confirm_window_closed")
	equal(t, "windows", r.get("/confirm").ok().body, "[ ]\n")

	before := r.files()
	contains(t, r.call("POST", "/firewall/rules?confirm=30", rule("r")).refused(400, "bad_request").Message, "POST /confirm")
	r.addRule("r", "X-Uapi-Confirm", "30").refused(400, "bad_request")
	r.call("POST", "/firewall/rules?dry_run=yes", rule("r")).refused(400, "bad_request")
	r.wantFiles(before)

	token := r.arm(`"resources":["firewall"]`)
	r.renew(token, 0).refused(400, "bad_request")
	r.call("POST", "/confirm/"+token, `{"timeout":30}`).refused(400, "bad_request")
	equal(t, "phase", r.window(token).Phase, client.Armed)
}

func TestConfirmWithoutItsProgram(t *testing.T) {
	r := newRouter(t)
	r.Bin = t.TempDir()
	t.Setenv("PATH", "/usr/bin:/bin")
	must(t, os.Link(bin+"/uapi", r.Bin+"/uapi"))
	must(t, r.StartAPI())
	admin := r.token("admin", "*:rw")
	admin.call("POST", "/confirm", `{"resources":["*"]}`).refused(501, "confirm_unavailable")
	admin.addRule("plain").ok()
}

func TestAuthorityMatchesTheBlastRadius(t *testing.T) {
	r := started(t)
	narrow := r.token("narrow", "network:routes:rw", "uapi:confirm:rw")
	wide := r.token("wide", "network:*:rw", "uapi:confirm:rw")
	const ask = `"resources":["network:routes"]`
	lacking := []string{"network:interfaces:rw", "network:devices:rw", "network:rules:rw", "network:bridge_vlans:rw", "network:wireguard_peers:rw"}

	refusal := narrow.call("POST", "/confirm", "{"+ask+"}").refused(403, "insufficient_scope")
	equal(t, "missing", refusal.MissingScopes, lacking)
	contains(t, refusal.Message, lacking...)
	token := wide.arm(ask)
	for _, a := range []answer{narrow.renew(token, 30), narrow.reload(token), narrow.ack(token), narrow.rollback(token)} {
		equal(t, a.request, a.refused(403, "insufficient_scope").MissingScopes, lacking)
	}
	equal(t, "phase", r.token("watcher", "uapi:confirm:ro").window(token).Phase, client.Armed)
	r.token("blind", "network:rw").get("/confirm").refused(403, "insufficient_scope")
	wide.renew(token, 30).ok()
	wide.reload(token).ok()
	wide.ack(token).ok()
	wide.rollback(wide.arm(ask)).ok()

	for i, c := range []struct {
		resource      string
		held, missing []string
	}{
		{"firewall", []string{"firewall:rw"}, []string{"uapi:confirm:rw"}},
		{"firewall:zones", []string{"*:rw", "firewall:rules:ro"}, []string{"firewall:rules:rw"}},
		{"dhcp:hosts", []string{"*:rw", "dhcp:leases:ro"}, []string{"dhcp:leases:rw"}},
		{"raw:network", []string{"uapi:rw", "network:*:rw"}, []string{"raw:network:rw", "network:rw"}},
		{"raw:ddns", []string{"uapi:rw", "raw:rw"}, []string{"ddns:rw"}},
	} {
		a := r.token(fmt.Sprint("t", i), c.held...).call("POST", "/confirm", `{"resources":["`+c.resource+`"]}`)
		equal(t, c.resource, a.refused(403, "insufficient_scope").MissingScopes, c.missing)
	}
}

func TestRenewalKeepsTheFirstSnapshotAndIsClamped(t *testing.T) {
	r := started(t)
	r.write("/etc/config/apply-confirm", "config apply-confirm 'main'\n\toption max_timeout 500\n")
	before := r.files()
	token := r.arm(`"resources":["firewall"],"timeout":100`)
	r.addRule("first").ok()
	equal(t, "timeout", decode[client.Window](r.renew(token, 200).ok()).Timeout, 200)
	if w := decode[client.Window](r.renew(token, 9999).ok()); w.Remaining > 500 || w.Remaining < 400 {
		t.Errorf("remaining is %d, want just under max_timeout", w.Remaining)
	}
	r.addRule("second").ok()
	r.rollback(token).ok()
	r.wantFiles(before)
	r.renew(token, 10).refused(409, "confirm_window_closed")
}

func TestAckNeedsANewConnection(t *testing.T) {
	r := started(t)
	old := r.keptAlive()
	token := old.arm(`"resources":["firewall"]`)
	for i, attempt := range []func() answer{func() answer { return old.renew(token, 60) }, func() answer { return old.ack(token) }} {
		old.addRule(fmt.Sprint("r", i)).ok()
		a := attempt().has("Retry-After", "1")
		a.refused(409, "stale_connection")
		equal(t, "connection closed", a.closed, true)
		attempt().ok()
	}
}

func TestAckWaitsForTheNetworkToSettle(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["network"]`)
	r.addRoute("office").ok()
	early := r.keptAlive()
	early.renew(token, 60).ok()
	a := r.ack(token)
	a.refused(409, "stale_connection")
	wait, err := strconv.Atoi(a.header.Get("Retry-After"))
	must(t, err)
	time.Sleep(time.Duration(wait) * time.Second)
	early.ack(token).refused(409, "stale_connection")
	r.ack(token).ok()
}

func TestOtherWritersDuringAWindow(t *testing.T) {
	r := started(t)
	other := r.token("other", "*:rw")
	token := r.arm(`"resources":["firewall"]`)
	const header = "X-Confirm-Token"

	r.addRule("owner").ok().has(header, token)
	other.addRule("guest", header, token).ok().has(header, token)
	other.addRoute("unguarded").ok().has(header, "")
	r.addRoute("outside", header, token).refused(409, "outside_confirm_window")
	r.addRule("r", header, "ac_1_00000000").refused(409, "confirm_window_closed")
	r.addRule("r", header, "junk").refused(400, "bad_request")

	// The refusal does not wait in the queue.
	release := r.holdFirewall()
	slow := r.async("POST", "/firewall/rules", rule("slow"))
	r.awaitReloads(5)
	other.addRule("stranger").has("Retry-After", "1").refused(423, "locked")
	release()
	(<-slow).ok()

	r.rollback(token).ok()
	lacks(t, r.file("firewall"), "guest")
	contains(t, r.file("network"), "unguarded")
	other.addRoute("late", header, token).refused(409, "confirm_window_closed")
	r.addRule("asked_for_it").ok()
}

func TestEveryoneJoinsACommandLineWindow(t *testing.T) {
	r := started(t)
	before := r.files()
	token := r.run("apply-confirm", "stage", "--package", "firewall")
	r.addRule("r").ok().has("X-Confirm-Token", token)
	r.token("zones", "firewall:zones:rw", "uapi:confirm:rw").ack(token).refused(403, "insufficient_scope")
	r.run("apply-confirm", "rollback")
	r.wantFiles(before)
}

func TestRunThatLostItsWindowIsStopped(t *testing.T) {
	r := started(t)
	other := r.token("other", "*:rw")
	lose := func() string {
		token := r.arm(`"resources":["firewall"]`)
		other.rollback(token).ok()
		contains(t, r.addRule("unguarded").refused(409, "confirm_window_closed").Message, token)
		return token
	}
	token := lose()
	r.API.Kill()
	must(t, r.StartAPI())
	r.addRule("unguarded").refused(409, "confirm_window_closed")
	r.addRoute("elsewhere").ok()
	other.addRule("theirs").ok()
	r.rollback(token).ok()
	r.addRule("after_delete").ok()

	lose()
	r.ack(r.arm(`"resources":["dhcp"]`)).ok()
	r.addRule("after_arm").ok()
}

func TestDeferredWindowReloadsOnce(t *testing.T) {
	r := started(t)
	r.appendTo("uapi", "config confirm\n\toption settle 0\n")
	token := r.arm(`"resources":["firewall","network"],"reload":"deferred"`)
	for _, id := range []string{"a", "b"} {
		r.addRule(id).ok().has("X-Reload-Status", "deferred").has("X-Reload-Services", "")
		r.addRoute(id).ok()
	}
	// Wireless is not guarded, but its reload would load the half-made network.
	const hide = `{"hidden":true}`
	r.token("other", "*:rw").call("PATCH", "/wireless/interfaces/default_radio0", hide).refused(423, "locked")
	r.call("PATCH", "/wireless/interfaces/default_radio0", hide).ok().has("X-Reload-Status", "deferred").has("X-Confirm-Status", "not guarded")
	r.wantReloads()

	r.API.Kill()
	must(t, r.StartAPI())
	equal(t, "pending", r.window(token).PendingReloads, []string{"firewall", "network", "odhcpd"})
	r.ack(token).refused(409, "reload_pending")
	exits(t, 7, r.Command("apply-confirm", "ack", token))
	r.reload(token).ok().has("X-Reload-Status", "ok").has("X-Reload-Services", "firewall,network,odhcpd")
	r.reload(token).ok().has("X-Reload-Status", "no_reload")
	r.ack(token).ok()
	r.wantReloads("firewall", "network", "odhcpd")
}

func TestFailedDeferredReloadRollsBack(t *testing.T) {
	r := started(t)
	r.write("/sandbox/firewall.reject", "poison")
	before := r.files()
	token := r.arm(`"resources":["*"],"reload":"deferred"`)
	r.addRoute("fine").ok()
	r.addRule("poison").ok()
	contains(t, r.reload(token).refused(500, "reload_failed_restored").ReloadError, "firewall", "exit code 1", "rejected")
	r.wantFiles(before)
	r.awaitEnd(token, "reload_failed")
}

func TestReloadThatDoesNotFinishCannotBeAcked(t *testing.T) {
	r := started(t)
	r.appendTo("uapi", "config limits\n\toption reload_budget_s 1\n")
	token := r.arm(`"resources":["firewall"]`)
	release := r.holdFirewall()
	r.addRule("slow").ok().has("X-Reload-Status", "unverified")
	r.ack(token).refused(409, "reload_pending")
	release()
	r.reload(token).ok()
	r.ack(token).ok()
}

func TestRollbackReloadsWhatWasLoadedEvenIfTheFileIsBack(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["*"],"reload":"deferred"`)
	r.addRule("brief").ok()
	r.reload(token).ok()
	r.call("DELETE", "/firewall/rules/brief", "").want(204)
	equal(t, "discarded", decode[client.Window](r.rollback(token).ok()).Discarded, nil)
	r.wantReloads("firewall", "firewall")
}

func TestRollbackWhoseReloadFails(t *testing.T) {
	r := started(t)
	before := r.files()
	token := r.arm(`"resources":["firewall","network"]`)
	r.addRule("r").ok()
	r.addRoute("r").ok()
	r.write("/sandbox/firewall.reject", "config")
	r.write("/reloads.log", "")
	r.rollback(token).refused(500, "rollback_reload_failed")
	r.wantFiles(before)
	r.wantReloads("firewall", "network", "odhcpd")
	equal(t, "phase", r.window(token).Phase, client.RolledBackReloadFailed)
	r.arm(`"resources":["dhcp"]`)
}

func TestHistoryKeepsFifty(t *testing.T) {
	r := started(t)
	var last string
	for range 52 {
		last = r.arm(`"resources":["vnstat"]`)
		r.ack(last).ok()
	}
	all := decode[[]client.Window](r.get("/confirm").ok())
	equal(t, "outcomes", len(all), 50)
	equal(t, "the newest", all[0].Token, last)
}

func TestQueuedWriteDiesWithItsWindow(t *testing.T) {
	r := started(t)
	before := r.files()
	token := r.arm(`"resources":["firewall"]`)
	release := r.holdFirewall()
	running := r.async("POST", "/firewall/rules", rule("running"))
	r.awaitReloads(1)
	queued := r.async("POST", "/firewall/rules", rule("queued"))
	time.Sleep(300 * time.Millisecond) // nothing shows that a write has queued
	rollback := r.async("DELETE", "/confirm/"+token, "")
	eventually(t, "the window to be doomed", func() bool { return r.window(token).Cause != "" })
	release()
	(<-rollback).ok()
	(<-running).refused(409, "confirm_window_closed")
	(<-queued).refused(409, "confirm_window_closed")
	r.wantFiles(before)
}

func TestWrapperIsFencedUntilItRepeatsTheRollback(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["firewall"],"wrapper":true`)
	r.rollback(token).ok()
	r.addRule("second_half").refused(409, "confirm_window_closed")
	r.rollback(token).ok()
	r.addRule("next_run").ok()
}

func TestWriteThatWasRolledBackIsNotReplayed(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["firewall"]`)
	r.addRule("r", "Idempotency-Key", "k").ok()
	r.addRule("r", "Idempotency-Key", "k").ok().has("Idempotent-Replayed", "true")
	r.rollback(token).ok()
	r.addRule("r", "Idempotency-Key", "k").refused(409, "confirm_window_closed")
}

func TestWindowOwesTheReloadOfAForeignEdit(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["system","firewall","raw:firewal"]`)
	contains(t, strings.Join(r.window(token).Warnings, ";"), "/etc/config/firewal does not exist")
	r.call("PATCH", "/system/timeservers/ntp", `{"enable_server":true}`).ok()
	equal(t, "pending", r.window(token).PendingReloads, nil)
	r.appendTo("firewall", "config rule\n\toption target DROP\n")
	equal(t, "pending", r.window(token).PendingReloads, []string{"firewall"})
	r.reload(token).ok().has("X-Reload-Services", "firewall")
	equal(t, "pending", r.window(token).PendingReloads, nil)
}
