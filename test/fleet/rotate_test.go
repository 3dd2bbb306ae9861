package fleet

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/uapi/uapi/pravo/fleet"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

// boundAs returns the caller that the file of bindings now makes of a host.
func boundAs(s *estate.Squad, host string) *rig.Caller {
	s.T.Helper()
	all, err := fleet.ReadBindings(s.Bindings, os.Getenv)
	check.Must(s.T, err)
	return s.Routers[host].Bearing(all[host].Token)
}

func bindingsText(s *estate.Squad) string {
	data, err := os.ReadFile(s.Bindings)
	check.Must(s.T, err)
	return string(data)
}

// useToken gives a router the token ci, made with flags, for the bindings that are written next.
func useToken(r *rig.Router, flags string) {
	out := r.Run("uapi", strings.Fields("token create --name ci "+flags)...)
	r.Caller = r.Bearing(regexp.MustCompile(`[0-9a-f]{32}`).FindString(out))
}

// endIn moves the end of every token that has one.
func endIn(r *rig.Router, left time.Duration) {
	at := fmt.Sprintf("expires_at '%d'", time.Now().Add(left).Unix())
	r.Write("/etc/config/uapi", regexp.MustCompile(`expires_at '\d+'`).ReplaceAllString(r.File("uapi"), at))
}

func TestARotationRenewsTheTokenAndChangesNothingElse(t *testing.T) {
	s, r := gateway(t)
	useToken(r, "--scope *:rw --scope uapi:tokens:ro --expires-in 90d --renewable")
	s.Bind("secrets: {wifi: correct-horse}")
	s.Layer("base", 0, guestWifi)
	check.Lacks(t, s.Fleet(0, "apply", "--auto-approve")+s.Fleet(0, "status"), "expires")

	// The router is as the apply has left it, so it answers this plan with 304.
	endIn(r, 5*24*time.Hour+time.Hour)
	const warning = `the token expires in 5 days; rotate it, in a fleet with "pravo fleet token rotate"`
	for _, command := range []string{"plan", "status", "inventory"} {
		check.Contains(t, s.Fleet(0, command), warning)
	}
	s.Layer("base", 0, guestWifi, estate.FleetRule("web", "80"))
	check.Equal(t, "warnings of an apply", strings.Count(s.Fleet(0, "apply", "--auto-approve"), warning), 1)
	guarded, err := r.Uapictl("guard", "--", "true").CombinedOutput()
	check.Must(t, err)
	check.Contains(t, string(guarded), warning)
	s.Layer("base", 0, guestWifi)
	s.Fleet(0, "plan", "--out", "saved")

	before := bindingsText(s)
	out := s.Fleet(0, "token", "rotate")
	now := boundAs(s, "gw")
	check.Contains(t, out, "1 rotated")
	check.Lacks(t, out, now.Bearer)
	check.Lacks(t, out+s.Fleet(0, "status"), "expires")
	check.Equal(t, "the rest of the file", strings.Replace(bindingsText(s), now.Bearer, r.Bearer, 1), before)
	r.Get("/auth/whoami").Refused(401, "invalid_token")

	check.Equal(t, "the saved plan", changesOf(s.Reports(0, "apply", "saved")[0]), []string{"remove FirewallRule[web]"})
	s.WantIdle()
}

// A detour is what a proxy does to one run of a rotation. Its functions may be nil.
type detour struct {
	// older hides the routes that older daemons lack.
	older bool
	// sent is called before the router has a request, and answered after. They say whether pravo is to be killed there.
	sent, answered func(*http.Request) (kill bool)
}

// rotate leaves the binding with the proxy, which later runs only pass through.
func (d detour) rotate(s *estate.Squad) *os.ProcessState {
	started := make(chan struct{})
	var ended atomic.Bool
	cmd := s.Command("fleet", "token", "rotate")
	kills := func(hook func(*http.Request) bool, req *http.Request) bool {
		<-started
		return hook != nil && !ended.Load() && hook(req) && cmd.Process.Kill() == nil
	}
	rewrite := func(req *http.Request) {
		if kills(d.sent, req) || d.older && strings.Contains(req.URL.Path, "/auth/rotate") {
			req.URL.Path += "/no/such/route"
		}
	}
	bindThroughRewriting(s, rewrite, func(req *http.Request) bool { return !kills(d.answered, req) })
	check.Must(s.T, cmd.Start())
	close(started)
	_ = cmd.Wait() // its state says how it has ended
	ended.Store(true)
	return cmd.ProcessState
}

// wantOneBearer checks that the router takes only what the file has, under the name that it had.
func wantOneBearer(s *estate.Squad) {
	s.T.Helper()
	r := s.Routers["gw"]
	check.Contains(s.T, boundAs(s, "gw").Get("/auth/whoami").OK().Body, `"token_id": "admin"`)
	r.Get("/auth/whoami").Refused(401, "invalid_token")
	check.Equal(s.T, "hashes in the store", strings.Count(r.File("uapi"), "hash '"), 1)
}

func TestARotationThatIsKilledLeavesAWorkingTokenAndIsFinished(t *testing.T) {
	t.Parallel()
	for name, older := range map[string]bool{"in place": false, "by minting": true} {
		t.Run(name, func(t *testing.T) {
			s, r := gateway(t)
			for n, ended := int64(1), false; !ended; n++ {
				var moments atomic.Int64
				isDue := func(*http.Request) bool { return moments.Add(1) == n }
				state := detour{older: older, sent: isDue, answered: isDue}.rotate(s)
				ended = moments.Load() < n
				if ended != state.Success() || ended && n < 10 {
					t.Fatalf("at moment %d it ended with %v", n, state)
				}
				boundAs(s, "gw").Get("/auth/whoami").OK()
				s.Fleet(0, "token", "rotate")
				wantOneBearer(s)
				r.Caller = boundAs(s, "gw")
			}
		})
	}
}

func TestTwoRotationsAtOnce(t *testing.T) {
	s, r := gateway(t)
	isBegin := func(req *http.Request) bool { return strings.HasSuffix(req.URL.Path, "/auth/rotate") }
	var second atomic.Pointer[string]
	first := detour{answered: func(req *http.Request) bool {
		if isBegin(req) {
			out, _ := s.Command("fleet", "token", "rotate").CombinedOutput()
			second.Store(new(string(out)))
			// Someone with a copy of the binding begins too, and gets no further.
			_ = r.Call("POST", "/auth/rotate", "")
		}
		return false
	}}.rotate(s)
	check.Equal(t, "exit code of the first", first.ExitCode(), 0)
	check.Contains(t, *second.Load(), "another run is rotating")
	wantOneBearer(s)

	// So many begin that the router drops the bearer between its proof and its commit.
	r.Caller = boundAs(s, "gw")
	first = detour{answered: func(req *http.Request) bool {
		if !strings.HasSuffix(req.Header.Get("Authorization"), r.Bearer) {
			for range 8 {
				_ = r.Call("POST", "/auth/rotate", "")
			}
		}
		return false
	}}.rotate(s)
	check.Equal(t, "exit code", first.ExitCode(), 1)
	check.Equal(t, "bearer", boundAs(s, "gw").Bearer, r.Bearer)
}

func TestARotationInTwoStepsLeavesTimeToReplaceCopies(t *testing.T) {
	s, r := gateway(t)
	for range 2 {
		check.Equal(t, "outcome", s.Reports(0, "token", "rotate", "--keep-old")[0].Outcome, "stored")
	}
	stored := boundAs(s, "gw")
	r.Get("/auth/whoami").OK()
	check.Contains(t, s.Fleet(0, "plan"), "rotation is not finished")
	for _, outcome := range []string{"rotated", "untouched"} {
		check.Equal(t, "outcome", s.Reports(0, "token", "rotate", "--finish")[0].Outcome, outcome)
		check.Equal(t, "bearer", boundAs(s, "gw").Bearer, stored.Bearer)
	}
	wantOneBearer(s)
}

func TestARotationThatIsRefusedChangesNothing(t *testing.T) {
	s, r := gateway(t)
	refused := func(want string, flags ...string) {
		t.Helper()
		before := bindingsText(s)
		cmd := s.Command(append([]string{"fleet", "token", "rotate"}, flags...)...)
		cmd.Env = append(cmd.Env, "GW_TOKEN="+r.Bearer)
		out, _ := cmd.CombinedOutput()
		check.Equal(t, "exit code", cmd.ProcessState.ExitCode(), 1)
		check.Contains(t, string(out), want)
		check.Equal(t, "bindings", bindingsText(s), before)
		check.Lacks(t, r.File("uapi"), "next_hash")
		r.Get("/auth/whoami").OK()
	}
	refused("pravo env bind", "--env", "prod")

	window := r.Arm(`"resources":["firewall"]`)
	refused("its ack may need the old bearer")
	r.Rollback(window).OK()

	fromVariable := regexp.MustCompile(`token: "?\w+"?`).ReplaceAllString(bindingsText(s), "token_env: GW_TOKEN")
	check.Must(t, os.WriteFile(s.Bindings, []byte(fromVariable), 0o600))
	refused("comes from a variable")

	useToken(r, "--scope firewall:rw --expires-in 30d")
	s.Bind()
	refused("may not rotate itself")
}

func TestARotationGoesThroughAHubAndPastAnOfflineRouter(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "ap", "down", "gw", "other")
	rig.StartedHub(t).Admit(s.Routers["gw"], "gw")
	s.Bind()
	check.Contains(t, bindingsText(s), "hub://")
	s.Routers["down"].Stop()
	var outcomes []string
	for _, report := range s.Reports(1, "token", "rotate", "--host", "ap,down,gw") {
		outcomes = append(outcomes, report.Outcome)
	}
	check.Equal(t, "outcomes", outcomes, []string{"rotated", "offline", "rotated"})
	wantOneBearer(s)
	boundAs(s, "ap").Get("/auth/whoami").OK()
	check.Contains(t, bindingsText(s), s.Routers["down"].Bearer, s.Routers["other"].Bearer)
}
