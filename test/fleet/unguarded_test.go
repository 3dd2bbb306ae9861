package fleet

import (
	"net/http"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

func TestASectionOfTheDaemonsGoesAfterTheAckOrIsRemembered(t *testing.T) {
	s, r := gateway(t)
	r.AppendTo("uapi", "config note 'old'\n\toption text a\n")
	const note = "type: UciSection\ndesired: {package: uapi, type: note, "
	s.Layer("base", 0, estate.FleetRule("web", "80"), note+"state: absent}\nname: old", note+"options: {text: b}}\nname: ours")
	check.Contains(t, s.Fleet(0, "apply", "--auto-approve"), "remove UciSection[old] (not guarded)")
	check.Lacks(t, r.File("uapi"), "'old'")

	// Until it has gone, the ledger must name it.
	s.Layer("base", 0, estate.FleetRule("web", "81"))
	bindThrough(s, func(req *http.Request) bool {
		if strings.HasSuffix(req.URL.Path, "/transaction") && !req.URL.Query().Has("dry_run") && strings.Contains(r.File("uapi"), "'ours'") {
			check.Contains(t, r.Read("/etc/uapi/ledger"), "UciSection[ours]")
		}
		return true
	})
	s.Fleet(0, "apply", "--auto-approve")
	check.Lacks(t, r.File("uapi")+r.Read("/etc/uapi/ledger"), "ours")
}

func TestAPlanPromisesNoWindowThatItsApplyWillNotHave(t *testing.T) {
	s, _ := gateway(t)
	s.Layer("base", 0, estate.FleetRule("web", "80"))
	bindNarrowly(s, "firewall:rw", "system:authorized_keys:rw")
	check.Contains(t, s.Fleet(0, "plan"), "an apply will be refused", "lacks uapi:confirm:rw")
	s.Layer("base", 0, annsKey(secondKey))
	check.Contains(t, s.Fleet(0, "plan"), "AuthorizedKey[ann] (not guarded)")
}
