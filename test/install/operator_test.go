//go:build e2e

package install

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/chroot"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/sshd"
)

// An operator has a feed, and a stock router that ssh knows as "router".
type operator struct {
	*chroot.Stock
	t    *testing.T
	user *sshd.User
	feed string
	// env is added to that of the programs.
	env []string
}

func newOperator(t *testing.T, router *chroot.Stock) *operator {
	t.Helper()
	t.Parallel()
	o := &operator{t: t, user: sshd.NewUser(t), feed: rig.Feed(t)}
	o.Stock = router.Start(t, o.user)
	o.user.Know("router", o.SSH)
	if o.Net != nil {
		o.user.Configure("router", "HostName 127.0.0.1")
	}
	return o
}

func withEachManager(t *testing.T, test func(*testing.T, *operator)) {
	t.Parallel()
	for _, manager := range []string{"apk", "opkg"} {
		t.Run(manager, func(t *testing.T) { test(t, newOperator(t, &chroot.Stock{Manager: manager})) })
	}
}

// byAddress returns the router's address, of which ssh knows nothing.
func (o *operator) byAddress() (address, knownAs string) {
	host, port, _ := net.SplitHostPort(o.SSH.Address)
	return "root@" + o.SSH.Address, "[" + host + "]:" + port
}

// command prepares a program in the router's network.
func (o *operator) command(args ...string) *exec.Cmd {
	args = slices.Concat(o.SSH.Wrap, args)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = slices.Concat(o.user.Env(), []string{"UAPI_FEED=" + o.feed, "TMPDIR=" + o.user.Path("")}, o.env)
	return cmd
}

func (o *operator) installCommand(args ...string) *exec.Cmd {
	return o.command(append([]string{filepath.Join(rig.Bin, "uapictl"), "install"}, args...)...)
}

// install runs "uapictl install ARGS", which must end with a code and leave nothing on this machine.
func (o *operator) install(code int, args ...string) (exports, said string) {
	o.t.Helper()
	var stdout, stderr strings.Builder
	cmd := o.installCommand(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		o.t.Fatalf("install %v: got %v, want exit code %d\n%s%s", args, err, code, &stdout, &stderr)
	}
	o.t.Logf("install %v\n%s", args, &stderr)
	left, _ := filepath.Glob(o.user.Path("uapi-ssh-*"))
	check.Equal(o.t, "what is left of the login", left, nil)
	return stdout.String(), stderr.String()
}

// refused wants an install to fail with some words, and to leave the router as it was.
func (o *operator) refused(args []string, words ...string) {
	o.t.Helper()
	before := o.State()
	exports, said := o.install(1, args...)
	check.Contains(o.t, said, words...)
	check.Equal(o.t, "exports", exports, "")
	check.Equal(o.t, "the router", o.State(), before)
}

var router = []string{"router"}

// inShell runs a script in a shell that has evaluated the exports.
func (o *operator) inShell(code int, exports, script string) string {
	o.t.Helper()
	cmd := o.command("sh", "-c", `eval "$(cat)"; PATH=$0:$PATH; `+script, rig.Bin)
	cmd.Stdin = strings.NewReader(exports)
	return check.Exits(o.t, code, cmd)
}

// wantAccess wants the exports to lead to the API, with a token that it takes.
func (o *operator) wantAccess(exports string) {
	o.t.Helper()
	check.Contains(o.t, o.inShell(0, exports, "uapictl log"), "No acked change is kept.")
}

// keep puts the exports in the environment of later runs.
func (o *operator) keep(exports string) {
	o.env = strings.Fields(o.inShell(0, exports, "env | grep ^UAPI_"))
}

// pretendVersion makes the installed packages seem to be of another version.
func (o *operator) pretendVersion(other string) {
	o.Sh("sed -i 's/[0-9][0-9.]*-r1$/" + other + "/' /sandbox/packages/*/version " +
		map[string]string{"apk": "/lib/apk/db/installed", "opkg": "/usr/lib/opkg/status"}[o.Manager])
}

func (o *operator) knownHosts() string {
	text, err := os.ReadFile(o.user.Path("known_hosts"))
	check.Must(o.t, err)
	return string(text)
}
