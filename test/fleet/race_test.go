package fleet

import (
	"net/http"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

func TestOfTwoFirstAppliesAtOnceTheSecondChangesNothing(t *testing.T) {
	s, r := gateway(t)
	s.Layer("base", 0, estate.FleetRule("web", "80"))
	other := cloneOf(s)
	other.Layer("base", 0, lease("nas", "01", "192.168.1.11"))
	other.Put(".bindings.yaml", r.Binding("gw", r.Bearer))
	bindThrough(s, func(req *http.Request) bool {
		if req.URL.Query().Has("dry_run") {
			return other.Command("fleet", "apply", "--auto-approve", "--bindings", ".bindings.yaml").Run() == nil
		}
		return true
	})
	check.Contains(t, s.Fleet(1, "apply", "--auto-approve"), "the router has changed since the plan")
	check.Lacks(t, r.File("firewall")+r.Read("/etc/uapi/ledger"), "web")
}

func TestATakeOverMovesOnlyWhatIsDeclaredToTheOtherFleet(t *testing.T) {
	s, r := gateway(t)
	s.Put("fleet.yaml", estate.Documents("type: Fleet\nname: old"))
	s.Layer("base", 0, estate.FleetRule("web", "80"), estate.FleetRule("mail", "25"))
	s.Fleet(0, "apply", "--auto-approve")
	other := another(s)
	other.Put("fleet.yaml", estate.Documents("type: Fleet\nname: new", "type: Host\nname: gw"))
	other.Layer("base", 0, estate.FleetRule("web", "81"))
	other.Fleet(0, "apply", "--auto-approve", "--take-over")
	check.Contains(t, r.Read("/etc/uapi/ledger"), "new\tsection firewall rule web", "old\tsection firewall rule mail")
	out := s.Fleet(1, "plan")
	check.Contains(t, out, "belongs to fleet new")
	check.Lacks(t, out, "another name")
}
