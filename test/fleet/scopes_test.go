package fleet

import (
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

// bindNarrowly gives the gateway a token with only some scopes.
func bindNarrowly(s *estate.Squad, scopes ...string) {
	r := s.Routers["gw"]
	r.Bearer = r.Token("narrow", scopes...).Bearer
	s.Bind()
}

func TestATokenThatCannotSeeARevokedKeyDoesNotCallTheRouterConverged(t *testing.T) {
	s, _ := gateway(t)
	s.Layer("base", 0, estate.FleetRule("web", "80"), annsKey(rig.PublicKey))
	s.Fleet(0, "apply", "--auto-approve")
	bindNarrowly(s, "firewall:rw", "uapi:confirm:rw")
	s.Layer("base", 0, estate.FleetRule("web", "80"))
	check.Contains(t, s.Fleet(1, "plan"), "it lacks system:authorized_keys:ro")
}

func TestAnExclusiveTypeThatTheTokenCannotSeeFailsThePlan(t *testing.T) {
	s, _ := gateway(t)
	bindNarrowly(s, "firewall:zones:rw")
	for name, want := range map[string]string{
		"DhcpHost": "may not read package dhcp", "FirewallRule": "lacks firewall:rules:ro", "firewall.rule": "lacks firewall:rules:ro",
	} {
		s.Put("base/layer.yaml", estate.Documents("type: Layer\nname: base\nexclusive: ["+name+"]"))
		check.Contains(t, s.Fleet(1, "plan"), want)
	}
}

func TestANarrowTokenAppliesAndKeepsOffOtherBaselines(t *testing.T) {
	s, r := gateway(t)
	s.Layer("base", 0, estate.FleetRule("web", "80"))
	s.Fleet(0, "apply", "--auto-approve")
	bindNarrowly(s, "firewall:rw", "uapi:confirm:rw")
	s.Layer("base", 0, estate.FleetRule("mail", "25"))
	s.Fleet(0, "apply", "--auto-approve")
	check.Contains(t, r.Read("/etc/uapi/ledger"), "FirewallRule[mail]", "found @keys")

	read := r.Get("/state").OK().Body
	check.Contains(t, read, "found firewall")
	check.Lacks(t, read, "found @keys")
	check.Lacks(t, read, "found network")
	r.Call("POST", "/transaction", `{"ledgers":{"":{"entries":{"found @keys":null}}}}`).Refused(403, "insufficient_scope")
}
