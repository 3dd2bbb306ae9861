package applyconfirm

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/openwrt"
)

func TestAckKeepsAChangeUntilTheLastNanosecond(t *testing.T) {
	r := newRouter(t)
	token := r.change("--timeout", "30")
	r.pass(30*time.Second - 1)
	r.run(0, "ack", token)

	// The first answer may have been lost, and a rollback may come late.
	r.pass(time.Hour)
	r.run(0, "ack", token)
	r.run(ExitNotArmed, "rollback", token)
	r.want(token, Committed, "", after)
}

func TestWhoeverComesAtTheDeadlineRollsBackFirst(t *testing.T) {
	for name, late := range map[string]func(r *router, token string){
		"ack":     func(r *router, token string) { r.run(ExitNotArmed, "ack", token) },
		"extend":  func(r *router, token string) { r.run(ExitNotArmed, "extend", token, "--timeout", "9") },
		"stage":   func(r *router, _ string) { r.run(0, "stage", "--package", "demo") },
		"recover": func(r *router, _ string) { r.run(0, "recover") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRouter(t)
			token := r.change("--timeout", "30")
			r.pass(30 * time.Second)
			late(r, token)
			r.want(token, RolledBack, ByDeadline, before)
		})
	}
}

func TestLiveWindowOutlastsOtherCommandsAndTheWallClock(t *testing.T) {
	r := newRouter(t)
	token := r.change("--timeout", "30")
	r.now.Wall += 365 * 24 * 3600
	r.run(ExitAlreadyArmed, "stage", "--package", "other")
	r.run(0, "recover")
	r.want(token, Armed, "", after)
}

func TestRenewalsStopAtTheLimitAndKeepTheFirstSnapshot(t *testing.T) {
	r := newRouter(t)
	r.write("/etc/config/apply-confirm", "config apply-confirm main\n\toption max_timeout 100\n")
	token := r.change("--timeout", "60")
	r.pass(59 * time.Second)
	r.run(0, "extend", token, "--timeout", "60")
	if got := r.window(token).Remaining(r.now); got != 41 {
		t.Errorf("%d seconds remain, want 41", got)
	}
	r.pass(41 * time.Second)
	r.run(ExitNotArmed, "ack", token)
	r.want(token, RolledBack, ByDeadline, before)
}

func TestRebootRollsBackHoweverMuchTimeWasLeft(t *testing.T) {
	r := newRouter(t)
	token := r.change("--timeout", "3600")
	r.reboot()
	r.run(0, "recover")
	r.want(token, RolledBack, ByReboot, before)
}

func TestAckNeedsLoadedChangesAndALaterConnection(t *testing.T) {
	r := newRouter(t)
	token := r.change()
	w := r.window(token)
	save := func() {
		if err := r.store.save(w); err != nil {
			t.Fatal(err)
		}
	}

	w.Owed = openwrt.Reloads{Services: []openwrt.Service{"firewall"}}
	save()
	r.run(ExitNotProven, "ack", token)

	w.Owed = openwrt.Reloads{}
	w.SettledAt = 500
	save()
	r.run(ExitNotProven, "ack", token, "--connected-at", "499")
	r.want(token, Armed, "", after)
	r.run(0, "ack", token, "--connected-at", "500")
}

func TestHistoryKeepsTheNewestOutcomesThoughTheClockRunsBack(t *testing.T) {
	r := newRouter(t)
	var tokens []string
	for range historyLength + 2 {
		r.now.Wall--
		token := r.change()
		r.run(0, "ack", token)
		tokens = slices.Insert(tokens, 0, token)
	}
	var kept []string
	for w := range r.store.History() {
		kept = append(kept, w.Token)
	}
	if !slices.Equal(kept, tokens[:historyLength]) {
		t.Errorf("got %v, want %v", kept, tokens[:historyLength])
	}
}

func TestBadSettingsStopAnArmButNoRollback(t *testing.T) {
	for _, option := range []string{"default_timeout 0", "max_timeout soon", "state_dir pending"} {
		t.Run(option, func(t *testing.T) {
			r := newRouter(t)
			token := r.change()
			r.write("/etc/config/apply-confirm", "config apply-confirm main\n\toption "+option+"\n")
			r.run(0, "rollback")
			r.want(token, RolledBack, ByRequest, before)

			name, _, _ := strings.Cut(option, " ")
			if _, said := r.run(ExitState, "stage", "--package", "demo"); !strings.Contains(said, name) {
				t.Errorf("%q does not name %s", said, name)
			}
		})
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	r := newRouter(t)
	for command, want := range map[string]string{
		"stage":                                  "at least one --package",
		"stage --package":                        "--package needs a value",
		"stage --package ../passwd":              "not the name of a uci package",
		"stage --package uapi":                   "revive revoked tokens",
		"stage --package demo --timeout 1.5":     "whole seconds",
		"stage --package demo --service ../halt": "not the name of an init script",
		"stage --package demo --reload never":    "each or deferred",
		"ack":                                    "token is missing",
		"ack ac_1_../../../etc":                  "not a window's token",
		"extend ac_1_0123abcd":                   "needs --timeout",
		"recover --until-idle":                   "unexpected argument",
	} {
		if _, said := r.run(ExitUsage, strings.Fields(command)...); !strings.Contains(said, want) {
			t.Errorf("%s: got %q, want %q", command, said, want)
		}
	}
	r.run(ExitNotArmed, "rollback")
}
