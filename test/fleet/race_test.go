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
