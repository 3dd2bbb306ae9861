//go:build e2e

package test

import (
	"os"
	"os/exec"
	"testing"
)

func (r *router) guardScript(steps string, env ...string) *exec.Cmd {
	need(r.t, "curl")
	self, err := os.Executable()
	must(r.t, err)
	cmd := exec.Command("../examples/guard.sh", self)
	cmd.Env = append(cmd.Environ(), r.Env(r.bearer)...)
	cmd.Env = append(cmd.Env, "UAPI_CURL_PIN="+r.run("uapi", "fingerprint", "--curl"), scriptVariable+"="+steps, "GUARD_TIMEOUT=6")
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

func TestE2EShellGuardKeepsAChange(t *testing.T) {
	r := started(t)
	exits(t, 3, r.guardScript("rule a, sleep 7, route b, exit 3"))
	r.awaitEnd(r.latestWindow(), "committed")
	r.wantReloads("firewall", "network", "odhcpd")
}

func TestE2EShellGuardReportsARollback(t *testing.T) {
	r := started(t)
	r.write("/sandbox/firewall.reject", "poison")
	before := r.files()
	contains(t, exits(t, 70, r.guardScript("rule poison")), "rejected", "rolled back")
	r.wantFiles(before)
	exits(t, 69, r.guardScript("exit 0", "GUARD_RESOURCE=nonsense"))
}

func TestE2EKilledShellGuardLetsTheWindowRunOut(t *testing.T) {
	r := started(t)
	before := r.files()
	cmd := r.guardScript("rule r, await " + r.Path("/go"))
	finish := r.background(cmd)
	must(t, cmd.Process.Kill())
	finish(-1)
	r.awaitEnd(r.latestWindow(), "deadline")
	r.write("/go", "")
	r.wantFiles(before)
}

func TestE2EShellGuardDoesNotAckWhileAnInterfaceIsDown(t *testing.T) {
	r := started(t)
	r.withNetifd()
	before := r.files()
	contains(t, exits(t, 70, r.guardScript(breakWAN)), "NO_DEVICE", "rolled back")
	r.wantFiles(before)
}
