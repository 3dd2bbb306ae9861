package rig

import (
	"os"
	"os/exec"
	"strings"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/uapi/client"
)

// Uapictl prepares a run of uapictl with the admin's token.
func (r *Router) Uapictl(args ...string) *exec.Cmd {
	cmd := r.Command("uapictl", args...)
	cmd.Env = append(cmd.Env, r.Env(r.Bearer)...)
	return cmd
}

// Guard wraps steps, as scriptVariable describes them.
func (r *Router) Guard(steps string, flags ...string) *exec.Cmd {
	self, err := os.Executable()
	check.Must(r.T, err)
	cmd := r.Uapictl(append(append([]string{"guard"}, flags...), "--", self)...)
	cmd.Env = append(cmd.Env, ScriptVariable+"="+steps)
	return cmd
}

// Background starts a wrapper and returns once its command is waiting. finish
// checks the exit code, and returns the output.
func (r *Router) Background(cmd *exec.Cmd) (finish func(code int) string) {
	r.T.Helper()
	out, err := os.Create(r.Path("/guard.log"))
	check.Must(r.T, err)
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	check.Must(r.T, cmd.Start())
	check.Eventually(r.T, "the command", func() bool { return strings.Contains(r.Read("/guard.log"), "waiting\n") })
	return func(code int) string {
		r.T.Helper()
		_ = cmd.Wait()
		check.Equal(r.T, "exit code after\n"+r.Read("/guard.log"), cmd.ProcessState.ExitCode(), code)
		return r.Read("/guard.log")
	}
}

// LatestWindow returns the token of the newest window.
func (r *Router) LatestWindow() string {
	r.T.Helper()
	return Decode[[]client.Window](r.Get("/confirm").OK())[0].Token
}
