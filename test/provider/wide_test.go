//go:build e2e

package provider

import (
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestE2EProviderWarnsOnlyOfWhatIsNotGuarded(t *testing.T) {
	r := rig.Started(t).WithSystemTools()
	file := block("uapi_file", `path = "/etc/motd"; content = "hello"`)
	w := newWorkspace(r, file+block("uapi_package", `name = "curl"`))
	check.Lacks(t, w.guardedApply(0), "Not guarded")

	w.configure(file)
	check.Contains(t, w.guardedApply(0), "does not undo the removal", "The router says that a rollback")

	// Only the router knows that this window is narrow.
	w.env = append(w.env, "UAPI_CONFIRM_TOKEN="+r.Arm(`"resources":["firewall"]`))
	w.configure(block("uapi_file", `path = "/etc/motd"; content = "again"`))
	check.Lacks(t, w.tofu(0, "plan"), "Not guarded")
	check.Contains(t, w.apply(), "will not undo this change to a uapi_file")
}

func TestE2EProviderReloadsTheServiceThatAFileNames(t *testing.T) {
	r := rig.Started(t)
	file := func(more string) string { return block("uapi_file", `path = "/etc/lldpd.conf"; `+more) }
	w := newWorkspace(r, file(`content = "a"`))
	w.apply()
	w.configure(file(`content = "a"; service = "lldpd"`))
	w.apply()
	r.WantReloads()
	w.configure(file(`content = "b"; service = "lldpd"`))
	w.apply()
	w.tofu(0, "destroy", "-auto-approve")
	r.WantReloads("lldpd", "lldpd")

	// The file can still be deleted once its service has gone.
	w.apply()
	r.Remove("/etc/init.d/lldpd")
	w.tofu(0, "destroy", "-auto-approve")
	check.Equal(t, "the file", r.Exists("/etc/lldpd.conf"), false)
}

func TestE2EProviderDefersTheStartOfAServiceThatItsFileNames(t *testing.T) {
	r := rig.Started(t)
	r.Write("/sandbox/lldpd.stopped", "")
	config := func(content string) string {
		return block("uapi_file", `path = "/etc/lldpd.conf"; service = "lldpd"; content = "`+content+`"`) +
			block("uapi_service", `name = "lldpd"; running = true; restart_on = { file = uapi_file.it.write_id }`)
	}
	w := newWorkspace(r, config("a"))
	w.guardedApply(70, "--check", "false")
	check.Equal(t, "stopped again", r.Exists("/sandbox/lldpd.stopped") && !r.Exists("/etc/lldpd.conf"), true)
	r.WantReloads("lldpd")

	for _, content := range []string{"b", "c"} {
		w.configure(config(content))
		check.Contains(t, w.guardedApply(0), "acked")
		w.wantPlan()
	}
	r.WantReloads("lldpd", "lldpd", "lldpd")
}
