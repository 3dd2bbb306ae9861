package cli

import (
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestGuardMakesAHundredWritesOneReload(t *testing.T) {
	r := rig.Started(t)
	r.Write("/sandbox/firewall.delay", "0.2\n")
	check.Contains(t, check.Exits(t, 0, r.Guard("hundred")), "loopback address", "acked")
	check.Equal(t, "rules", r.CountWritten(), 100)
	r.WantReloads("firewall")
	r.AwaitEnd(r.LatestWindow(), "committed")
}

func TestGuardAcksWhateverTheExitCode(t *testing.T) {
	r := rig.Started(t)
	check.Contains(t, check.Exits(t, 3, r.Guard("route kept, exit 3", "--check", "true")), "to settle", "checking: true")
	check.Contains(t, r.File("network"), "kept")
}

func TestGuardRenewsForALongCommand(t *testing.T) {
	r := rig.Started(t)
	check.Exits(t, 0, r.Guard("rule a, sleep 7, rule b", "--timeout", "5", "--reload", "each"))
	r.WantReloads("firewall", "firewall")
	check.Equal(t, "rules", r.CountWritten(), 2)
}

func TestGuardRollsBack(t *testing.T) {
	for name, c := range map[string]struct {
		steps, flags, cause, says string
	}{
		"on request after a failure": {"rule r, exit 1", "--rollback-on-failure", "request", "exited with code 1"},
		"after a failed check":       {"rule r", "--check false", "request", "the check false"},
		"after a failed reload":      {"rule poison", "", "reload_failed", "rejected the line above"},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.Started(t)
			r.Write("/sandbox/firewall.reject", "poison")
			before := r.Files()
			check.Contains(t, check.Exits(t, 70, r.Guard(c.steps, strings.Fields(c.flags)...)), c.says, "restored firewall", "-refresh-only")
			r.WantFiles(before)
			r.AwaitEnd(r.LatestWindow(), c.cause)
			r.AddRule("next_run").OK()
		})
	}
}

func TestGuardInterruptsItsCommandWhenTheWindowCloses(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	finish := r.Background(r.Guard("rule r, wait"))
	r.Run("apply-confirm", "rollback")
	check.Contains(t, finish(70), "interrupted\n")
	r.WantFiles(before)
}

func TestGuardInterruptsItsCommandAtMaxTimeout(t *testing.T) {
	r := rig.Started(t)
	r.Write("/etc/config/apply-confirm", "config apply-confirm 'main'\n\toption max_timeout 5\n")
	check.Contains(t, check.Exits(t, 70, r.Guard("rule r, wait", "--timeout", "4")), "max_timeout", "interrupted\n", "cause: deadline")
}

func TestGuardPassesASignalOnAndStillAcks(t *testing.T) {
	r := rig.Started(t)
	cmd := r.Guard("rule r, wait")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	finish := r.Background(cmd)
	check.Must(t, cmd.Process.Signal(os.Interrupt))
	check.Contains(t, finish(130), "interrupted\n", "acked")
}

func TestGuardNeverAssumesTheOutcome(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	finish := r.Background(r.Guard("rule r, await "+r.Path("/go"), "--timeout", "4", "--wait", "1"))
	r.API.Kill()
	r.Write("/go", "")
	check.Contains(t, finish(71), "did not reach the router", "uapictl status ac_")
	check.Eventually(t, "the rollback", func() bool { return r.Run("apply-confirm", "history") != "" })
	r.WantFiles(before)
}

// forward is a second address of the router. Until cut exists it relays; from
// then on it swallows everything, as a vanished address does.
func forward(r *rig.Router, cut string) (endpoint string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(r.T, err)
	r.T.Cleanup(func() { l.Close() })
	relay := func(to, from net.Conn) {
		defer from.Close()
		buffer := make([]byte, 32<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			if !r.Exists(cut) {
				_, _ = to.Write(buffer[:n])
			}
		}
	}
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			if far, err := net.Dial("tcp", strings.Split(r.Endpoint, "/")[2]); err == nil {
				go relay(near, far)
				go relay(far, near)
			}
		}
	}()
	return "https://" + l.Addr().String()
}

// The first reload cuts the address, and the second, the rollback's, mends it.
const togglesAddress = "#!/bin/sh\nif [ -e \"$1/cut\" ]; then rm \"$1/cut\"; else : >\"$1/cut\"; fi\n"

func TestGuardAcksAtTheNewAddress(t *testing.T) {
	r := rig.Started(t)
	r.Write("/sandbox/firewall.hook", togglesAddress)
	check.Exits(t, 0, r.Guard("rule moved", "--timeout", "12", "--endpoint", forward(r, "/cut"), "--ack-endpoint", r.Endpoint))
	r.WantReloads("firewall")
	r.AwaitEnd(r.LatestWindow(), "committed")
}

func TestGuardLearnsOfTheRollbackAfterALockout(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	r.Write("/sandbox/firewall.hook", togglesAddress)
	check.Contains(t, check.Exits(t, 70, r.Guard("rule lockout", "--timeout", "5", "--endpoint", forward(r, "/cut"))), "cause: deadline")
	r.WantFiles(before)
}

func TestGuardRunsNothingWithoutAWindow(t *testing.T) {
	r := rig.Started(t)
	with := func(variable string) *exec.Cmd {
		cmd := r.Guard("exit 5")
		cmd.Env = append(cmd.Env, variable)
		return cmd
	}
	check.Contains(t, check.Exits(t, 69, with("UAPI_FINGERPRINT="+strings.Repeat("0", 64))), "does not match", r.Fingerprint)
	check.Contains(t, check.Exits(t, 69, with("UAPI_FINGERPRINT=")), "set UAPI_FINGERPRINT")
	check.Contains(t, check.Exits(t, 69, with("UAPI_TOKEN="+r.Token("narrow", "firewall:rw").Bearer)), "uapi:confirm:rw")
	check.Contains(t, check.Exits(t, 64, with("UAPI_ENDPOINT=")), "UAPI_ENDPOINT")
	check.Contains(t, check.Exits(t, 64, r.Guard("exit 5", "--check", "a | b")), "without a shell")
	check.Exits(t, 127, r.Uapictl("guard", "--", "no-such-program"))
	check.Equal(t, "windows", r.Get("/confirm").Body, "[ ]\n")
	token := r.Arm(`"resources":["dhcp"]`)
	check.Contains(t, check.Exits(t, 69, r.Guard("exit 5")), token)
}

func TestGuardCountsDownOnATerminal(t *testing.T) {
	r := rig.Started(t)
	cmd := r.Guard("rule r, sleep 3", "--timeout", "60")
	cmd.Env = append(cmd.Env, "TERM=xterm")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 30, Cols: 100})
	check.Must(t, err)
	defer terminal.Close()
	screen, _ := io.ReadAll(terminal)
	check.Must(t, cmd.Wait())
	seen := map[string]bool{}
	for _, figure := range regexp.MustCompile(`rollback in \d+s`).FindAll(screen, -1) {
		seen[string(figure)] = true
	}
	if len(seen) < 2 {
		t.Errorf("no countdown in %q", screen)
	}
	check.Contains(t, string(screen), "\x1b[1;29r", "to reload: firewall", "\x1b[r")
	check.Lacks(t, check.Exits(t, 0, r.Guard("exit 0")), "\x1b")
}

func TestGuardOnATerminalReachesAllThatItsCommandStarted(t *testing.T) {
	r := rig.Started(t)
	cmd := r.Guard("wait")
	// The shell stays as the parent, as a deployment script does.
	cmd.Args = slices.Insert(cmd.Args, len(cmd.Args)-1, "sh", "-c", `read -r answer && "$0" >"$UAPI_ROOT/$answer"; exit`)
	terminal, err := pty.Start(cmd)
	check.Must(t, err)
	defer terminal.Close()
	screen := make(chan []byte)
	go func() { text, _ := io.ReadAll(terminal); screen <- text }()
	_, err = terminal.WriteString("typed\n")
	check.Must(t, err)
	check.Eventually(t, "the command", func() bool { return r.Read("/typed") != "" })
	_, err = terminal.WriteString("\x1a") // Ctrl-Z
	check.Must(t, err)
	r.Run("apply-confirm", "rollback")
	check.Contains(t, string(<-screen), "cannot be suspended", "rolled back")
	_ = cmd.Wait()
	check.Equal(t, "exit code", cmd.ProcessState.ExitCode(), 70)
	check.Equal(t, "the grandchild", r.Read("/typed"), "waiting\ninterrupted\n")
}

func TestStatusAckAndRollbackCommands(t *testing.T) {
	r := rig.Started(t)
	check.Contains(t, check.Exits(t, 0, r.Uapictl("status")), "No window is armed")
	check.Contains(t, check.Exits(t, 1, r.Uapictl("ack")), "no window is armed")

	kept := r.Arm(`"resources":["firewall"],"reload":"deferred","reason":"first"`)
	r.AddRule("kept").OK()
	check.Contains(t, check.Exits(t, 0, r.Uapictl("status")), kept, "armed (to reload: firewall)", "s left", "first")
	check.Contains(t, check.Exits(t, 1, r.Uapictl("ack")), "--reload")
	check.Exits(t, 0, r.Uapictl("ack", "--reload"))

	undone := r.Arm(`"resources":["firewall"]`)
	r.AddRule("undone").OK()
	check.Contains(t, check.Exits(t, 0, r.Uapictl("rollback")), "restored firewall")
	check.Exits(t, 70, r.Uapictl("ack", undone))
	check.Exits(t, 1, r.Uapictl("rollback", kept))
	check.Contains(t, check.Exits(t, 0, r.Uapictl("status", "--json", undone)), `"cause":"request"`)
	check.Equal(t, "rules", r.Get("/firewall/rules?managed=true").IDs(), []string{"kept"})
}
