//go:build e2e

package cli

import (
	"os"
	"os/exec"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/ubusd"
)

func guardScript(r *rig.Router, steps string, env ...string) *exec.Cmd {
	check.Need(r.T, "curl")
	self, err := os.Executable()
	check.Must(r.T, err)
	cmd := exec.Command("../../examples/guard.sh", self)
	cmd.Env = append(cmd.Environ(), r.Env(r.Bearer)...)
	cmd.Env = append(cmd.Env, "UAPI_CURL_PIN="+r.Run("uapi", "fingerprint", "--curl"), rig.ScriptVariable+"="+steps, "GUARD_TIMEOUT=6")
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

func TestE2EShellGuardKeepsAChange(t *testing.T) {
	r := rig.Started(t)
	check.Exits(t, 3, guardScript(r, "rule a, sleep 7, route b, exit 3"))
	r.AwaitEnd(r.LatestWindow(), "committed")
	r.WantReloads("firewall", "network", "odhcpd")
}

func TestE2EShellGuardReportsARollback(t *testing.T) {
	r := rig.Started(t)
	r.Write("/sandbox/firewall.reject", "poison")
	before := r.Files()
	check.Contains(t, check.Exits(t, 70, guardScript(r, "rule poison")), "rejected", "rolled back")
	r.WantFiles(before)
	check.Exits(t, 69, guardScript(r, "exit 0", "GUARD_RESOURCE=nonsense"))
}

func TestE2EKilledShellGuardLetsTheWindowRunOut(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	cmd := guardScript(r, "rule r, await "+r.Path("/go"))
	finish := r.Background(cmd)
	check.Must(t, cmd.Process.Kill())
	finish(-1)
	r.AwaitEnd(r.LatestWindow(), "deadline")
	r.Write("/go", "")
	r.WantFiles(before)
}

func TestE2EShellGuardDoesNotAckWhileAnInterfaceIsDown(t *testing.T) {
	r := rig.Started(t)
	ubusd.WithNetifd(r)
	before := r.Files()
	check.Contains(t, check.Exits(t, 70, guardScript(r, ubusd.BreakWAN)), "NO_DEVICE", "rolled back")
	r.WantFiles(before)
}
