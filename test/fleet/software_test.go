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

func TestOpkgUpgradesOnlyToTheVersionOfThePlan(t *testing.T) {
	s, r := gateway(t)
	r.Write("/sandbox/htop", "1.0\n")
	r.Write("/usr/bin/opkg", `#!/bin/sh
version=${0%/usr/bin/*}/sandbox/htop
case $1 in
list-installed) echo "htop - $(cat "$version")" ;;
list-upgradable) echo "htop - $(cat "$version") - 3.0" ;;
install) echo 3.0 >"$version" ;;
esac
`)
	s.Layer("base", 0, "type: Package\nname: htop\ndesired: {state: present, version: '2.0'}")
	check.Contains(t, s.Fleet(1, "apply", "--auto-approve"), "only upgrade to the newest version")
	check.Equal(t, "version", r.Read("/sandbox/htop"), "1.0\n")
	s.Layer("base", 0, "type: Package\nname: htop\ndesired: {state: present, version: '3.0'}")
	s.Fleet(0, "apply", "--auto-approve")
	check.Equal(t, "version", r.Read("/sandbox/htop"), "3.0\n")
}
