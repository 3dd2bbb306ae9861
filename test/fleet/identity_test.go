package fleet

import (
	"os"
	"testing"

	"github.com/go-git/go-git/v5"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

// another is an empty repository for the same routers.
func another(s *estate.Squad) *estate.Squad {
	return &estate.Squad{Estate: estate.New(s.T, "PRAVO_BINDINGS="+s.Bindings), Routers: s.Routers, Bindings: s.Bindings}
}

func cloneOf(s *estate.Squad) *estate.Squad {
	clone := another(s)
	check.Must(s.T, os.CopyFS(clone.Dir, os.DirFS(s.Dir)))
	forgetState(clone)
	return clone
}

func TestABindingThatLeadsToAnotherHostsRouterIsRefused(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "a", "b")
	s.Layer("base", 0, "type: System\nname: main\ndesired: {hostname: '{{ host }}'}")
	s.Fleet(0, "apply", "--auto-approve")
	a, b := s.Routers["a"], s.Routers["b"]
	before := b.Files()

	s.Routers["a"] = b
	s.Bind()
	check.Contains(t, s.Fleet(1, "apply", "--auto-approve", "--host", "a"), "hosts a and b have one endpoint")
	s.Routers["b"] = a
	s.Bind()
	forgetState(s)
	check.Contains(t, s.Fleet(1, "apply", "--auto-approve"), "the router of host b", "the router of host a")
	b.WantFiles(before)

	s.Fleet(0, "apply", "--auto-approve", "--take-over")
	check.Contains(t, b.File("system"), "hostname 'a'")
	s.WantIdle()
}

func TestTheStateOfOneRouterDeletesNothingOnAnother(t *testing.T) {
	s, _ := gateway(t)
	s.Layer("base", 0, estate.FleetRule("web", "80"), estate.FleetRule("mail", "25"))
	s.Fleet(0, "apply", "--auto-approve")
	spare := rig.NewRouter(t).Start()
	spare.AddRule("web").OK()
	s.Routers["gw"] = spare
	s.Bind()
	s.Layer("base", 0, estate.FleetRule("mail", "25"))
	check.Contains(t, s.Fleet(1, "apply", "--auto-approve"), "another router than before", "FirewallRule[web]")
	s.Fleet(0, "apply", "--auto-approve", "--take-over")
	check.Contains(t, spare.File("firewall"), "'web'", "'mail'")
}

func TestTwoFleetsShareARouterOnlyWithNames(t *testing.T) {
	s, r := gateway(t)
	s.Layer("base", 0, estate.FleetRule("web", "80"))
	s.Fleet(0, "apply", "--auto-approve")
	other := another(s)
	other.Put("gw.yaml", estate.Documents("type: Host\nname: gw"))
	other.Layer("base", 0, estate.FleetRule("mail", "25"))
	check.Contains(t, other.Fleet(1, "apply", "--auto-approve"), "shares no state, git history or resource")

	// A fleet that takes a name keeps what it has made.
	s.Put("fleet.yaml", estate.Documents("type: Fleet\nname: web"))
	s.WantIdle()
	other.Put("fleet.yaml", estate.Documents("type: Fleet\nname: mail"))
	other.Fleet(0, "apply", "--auto-approve")
	s.WantIdle()
	other.Layer("more", 0, estate.FleetRule("web", "81"))
	check.Contains(t, other.Fleet(1, "plan"), "FirewallRule[web] belongs to fleet web")

	s.Put("base/layer.yaml", estate.Documents("type: Layer\nname: base\nexclusive: [FirewallRule]"))
	s.Fleet(0, "apply", "--auto-approve")
	check.Equal(t, "rules", r.Get("/firewall/rules").IDs(), []string{"mail"})
}

func TestACheckoutThatIsBehindTheRouterIsRefused(t *testing.T) {
	s, r := gateway(t)
	s.Layer("base", 0, estate.FleetRule("web", "80"))
	commitAll(t, s.Dir)
	stale := cloneOf(s)
	s.Layer("base", 0, estate.FleetRule("mail", "25"))
	commitAll(t, s.Dir)
	s.Fleet(0, "apply", "--auto-approve")

	// It has never seen that commit, and shares only its history.
	check.Contains(t, stale.Fleet(1, "apply", "--auto-approve"), "newer than this checkout")
	stale.Fleet(0, "apply", "--auto-approve", "--allow-older")
	check.Lacks(t, r.File("firewall"), "'mail'")
	s.Fleet(0, "apply", "--auto-approve")

	// Without its history it is taken for another repository.
	check.Must(t, os.RemoveAll(stale.Dir+"/"+git.GitDirName))
	forgetState(stale)
	check.Contains(t, stale.Fleet(1, "plan"), "shares no state, git history or resource")
}
