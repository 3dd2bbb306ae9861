package test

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

	"github.com/uapi/uapi/uapi/client"
)

func (r *router) uapictl(args ...string) *exec.Cmd {
	cmd := r.Command("uapictl", args...)
	cmd.Env = append(cmd.Env, r.Env(r.bearer)...)
	return cmd
}

// guard wraps steps, as scriptVariable describes them.
func (r *router) guard(steps string, flags ...string) *exec.Cmd {
	self, err := os.Executable()
	must(r.t, err)
	cmd := r.uapictl(append(append([]string{"guard"}, flags...), "--", self)...)
	cmd.Env = append(cmd.Env, scriptVariable+"="+steps)
	return cmd
}

// background starts a wrapper and returns once its command is waiting. finish
// checks the exit code, and returns the output.
func (r *router) background(cmd *exec.Cmd) (finish func(code int) string) {
	r.t.Helper()
	out, err := os.Create(r.Path("/guard.log"))
	must(r.t, err)
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	must(r.t, cmd.Start())
	eventually(r.t, "the command", func() bool { return strings.Contains(r.read("/guard.log"), "waiting\n") })
	return func(code int) string {
		r.t.Helper()
		_ = cmd.Wait()
		equal(r.t, "exit code after\n"+r.read("/guard.log"), cmd.ProcessState.ExitCode(), code)
		return r.read("/guard.log")
	}
}

func (r *router) latestWindow() string {
	r.t.Helper()
	return decode[[]client.Window](r.get("/confirm").ok())[0].Token
}

func TestGuardMakesAHundredWritesOneReload(t *testing.T) {
	r := started(t)
	r.write("/sandbox/firewall.delay", "0.2\n")
	contains(t, exits(t, 0, r.guard("hundred")), "loopback address", "acked")
	equal(t, "rules", r.countWritten(), 100)
	r.wantReloads("firewall")
	r.awaitEnd(r.latestWindow(), "committed")
}

func TestGuardAcksWhateverTheExitCode(t *testing.T) {
	r := started(t)
	contains(t, exits(t, 3, r.guard("route kept, exit 3", "--check", "true")), "to settle", "checking: true")
	contains(t, r.file("network"), "kept")
}

func TestGuardRenewsForALongCommand(t *testing.T) {
	r := started(t)
	exits(t, 0, r.guard("rule a, sleep 7, rule b", "--timeout", "5", "--reload", "each"))
	r.wantReloads("firewall", "firewall")
	equal(t, "rules", r.countWritten(), 2)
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
			r := started(t)
			r.write("/sandbox/firewall.reject", "poison")
			before := r.files()
			contains(t, exits(t, 70, r.guard(c.steps, strings.Fields(c.flags)...)), c.says, "restored firewall", "-refresh-only")
			r.wantFiles(before)
			r.awaitEnd(r.latestWindow(), c.cause)
			r.addRule("next_run").ok()
		})
	}
}

func TestGuardInterruptsItsCommandWhenTheWindowCloses(t *testing.T) {
	r := started(t)
	before := r.files()
	finish := r.background(r.guard("rule r, wait"))
	r.run("apply-confirm", "rollback")
	contains(t, finish(70), "interrupted\n")
	r.wantFiles(before)
}

func TestGuardInterruptsItsCommandAtMaxTimeout(t *testing.T) {
	r := started(t)
	r.write("/etc/config/apply-confirm", "config apply-confirm 'main'\n\toption max_timeout 5\n")
	contains(t, exits(t, 70, r.guard("rule r, wait", "--timeout", "4")), "max_timeout", "interrupted\n", "cause: deadline")
}

func TestGuardPassesASignalOnAndStillAcks(t *testing.T) {
	r := started(t)
	cmd := r.guard("rule r, wait")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	finish := r.background(cmd)
	must(t, cmd.Process.Signal(os.Interrupt))
	contains(t, finish(130), "interrupted\n", "acked")
}

func TestGuardNeverAssumesTheOutcome(t *testing.T) {
	r := started(t)
	before := r.files()
	finish := r.background(r.guard("rule r, await "+r.Path("/go"), "--timeout", "4", "--wait", "1"))
	r.API.Kill()
	r.write("/go", "")
	contains(t, finish(71), "did not reach the router", "uapictl status ac_")
	eventually(t, "the rollback", func() bool { return r.run("apply-confirm", "history") != "" })
	r.wantFiles(before)
}

// forward is a second address of the router. Until cut exists it relays; from
// then on it swallows everything, as a vanished address does.
func (r *router) forward(cut string) (endpoint string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(r.t, err)
	r.t.Cleanup(func() { l.Close() })
	relay := func(to, from net.Conn) {
		defer from.Close()
		buffer := make([]byte, 32<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			if !r.exists(cut) {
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
	r := started(t)
	r.write("/sandbox/firewall.hook", togglesAddress)
	exits(t, 0, r.guard("rule moved", "--timeout", "12", "--endpoint", r.forward("/cut"), "--ack-endpoint", r.Endpoint))
	r.wantReloads("firewall")
	r.awaitEnd(r.latestWindow(), "committed")
}

func TestGuardLearnsOfTheRollbackAfterALockout(t *testing.T) {
	r := started(t)
	before := r.files()
	r.write("/sandbox/firewall.hook", togglesAddress)
	contains(t, exits(t, 70, r.guard("rule lockout", "--timeout", "5", "--endpoint", r.forward("/cut"))), "cause: deadline")
	r.wantFiles(before)
}

func TestGuardRunsNothingWithoutAWindow(t *testing.T) {
	r := started(t)
	with := func(variable string) *exec.Cmd {
		cmd := r.guard("exit 5")
		cmd.Env = append(cmd.Env, variable)
		return cmd
	}
	contains(t, exits(t, 69, with("UAPI_FINGERPRINT="+strings.Repeat("0", 64))), "does not match", r.Fingerprint)
	contains(t, exits(t, 69, with("UAPI_FINGERPRINT=")), "set UAPI_FINGERPRINT")
	contains(t, exits(t, 69, with("UAPI_TOKEN="+r.token("narrow", "firewall:rw").bearer)), "uapi:confirm:rw")
	contains(t, exits(t, 64, with("UAPI_ENDPOINT=")), "UAPI_ENDPOINT")
	contains(t, exits(t, 64, r.guard("exit 5", "--check", "a | b")), "without a shell")
	exits(t, 127, r.uapictl("guard", "--", "no-such-program"))
	equal(t, "windows", r.get("/confirm").body, "[ ]\n")
	token := r.arm(`"resources":["dhcp"]`)
	contains(t, exits(t, 69, r.guard("exit 5")), token)
}

func TestGuardCountsDownOnATerminal(t *testing.T) {
	r := started(t)
	cmd := r.guard("rule r, sleep 3", "--timeout", "60")
	cmd.Env = append(cmd.Env, "TERM=xterm")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 30, Cols: 100})
	must(t, err)
	defer terminal.Close()
	screen, _ := io.ReadAll(terminal)
	must(t, cmd.Wait())
	seen := map[string]bool{}
	for _, figure := range regexp.MustCompile(`rollback in \d+s`).FindAll(screen, -1) {
		seen[string(figure)] = true
	}
	if len(seen) < 2 {
		t.Errorf("no countdown in %q", screen)
	}
	contains(t, string(screen), "\x1b[1;29r", "to reload: firewall", "\x1b[r")
	lacks(t, exits(t, 0, r.guard("exit 0")), "\x1b")
}

func TestGuardOnATerminalReachesAllThatItsCommandStarted(t *testing.T) {
	r := started(t)
	cmd := r.guard("wait")
	// The shell stays as the parent, as a deployment script does.
	cmd.Args = slices.Insert(cmd.Args, len(cmd.Args)-1, "sh", "-c", `read -r answer && "$0" >"$UAPI_ROOT/$answer"; exit`)
	terminal, err := pty.Start(cmd)
	must(t, err)
	defer terminal.Close()
	screen := make(chan []byte)
	go func() { text, _ := io.ReadAll(terminal); screen <- text }()
	_, err = terminal.WriteString("typed\n")
	must(t, err)
	eventually(t, "the command", func() bool { return r.read("/typed") != "" })
	_, err = terminal.WriteString("\x1a") // Ctrl-Z
	must(t, err)
	r.run("apply-confirm", "rollback")
	contains(t, string(<-screen), "cannot be suspended", "rolled back")
	_ = cmd.Wait()
	equal(t, "exit code", cmd.ProcessState.ExitCode(), 70)
	equal(t, "the grandchild", r.read("/typed"), "waiting\ninterrupted\n")
}

func TestStatusAckAndRollbackCommands(t *testing.T) {
	r := started(t)
	contains(t, exits(t, 0, r.uapictl("status")), "No window is armed")
	contains(t, exits(t, 1, r.uapictl("ack")), "no window is armed")

	kept := r.arm(`"resources":["firewall"],"reload":"deferred","reason":"first"`)
	r.addRule("kept").ok()
	contains(t, exits(t, 0, r.uapictl("status")), kept, "armed (to reload: firewall)", "s left", "first")
	contains(t, exits(t, 1, r.uapictl("ack")), "--reload")
	exits(t, 0, r.uapictl("ack", "--reload"))

	undone := r.arm(`"resources":["firewall"]`)
	r.addRule("undone").ok()
	contains(t, exits(t, 0, r.uapictl("rollback")), "restored firewall")
	exits(t, 70, r.uapictl("ack", undone))
	exits(t, 1, r.uapictl("rollback", kept))
	contains(t, exits(t, 0, r.uapictl("status", "--json", undone)), `"cause":"request"`)
	equal(t, "rules", r.get("/firewall/rules?managed=true").ids(), []string{"kept"})
}
