package fleet

import (
	"net/http"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

func packageNamed(name string) string {
	return "type: Package\nname: " + name + "\ndesired: {state: present}"
}

func TestAnInstallDeletesNothingThatCameAfterThePlan(t *testing.T) {
	s, r := gateway(t)
	r.WithSystemTools()
	s.Put("base/layer.yaml", estate.Documents("type: Layer\nname: base\nexclusive: [FirewallRule]", packageNamed("htop")))
	bindThrough(s, func(req *http.Request) bool {
		if req.URL.Query().Has("dry_run") {
			r.AppendTo("firewall", "config rule 'late'\n\toption target DROP\n")
		}
		return true
	})
	check.Contains(t, s.Fleet(1, "apply", "--auto-approve"), "the router has changed since the plan")
	check.Contains(t, r.File("firewall"), "'late'")
	check.Equal(t, "installed", r.Exists("/sandbox/db/htop"), false)
}

func TestWhatAPackageBringsToAnExclusivePlaceIsRemovedAndNamed(t *testing.T) {
	s, r := gateway(t)
	r.WithSystemTools().Remove("/etc/config/sqm")
	s.Put("base/layer.yaml", estate.Documents("type: Layer\nname: base\nexclusive: [sqm]", packageNamed("sqm")))
	check.Contains(t, s.Fleet(0, "apply", "--auto-approve"), "if an install brings sections", "also had to remove SqmQueue[q]")
	check.Lacks(t, r.File("sqm"), "queue")
}
