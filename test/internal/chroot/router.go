// Package chroot makes a router on which packages can be installed: BusyBox, with stand-ins for procd and uci.
// It needs root, and its methods fail the test.
package chroot

import (
	"embed"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

//go:embed openwrt
var standIns embed.FS

// A Router has processes and mounts of its own.
type Router struct {
	*rig.Router
	// enter is the words before a command that is to run in its network. Without any, it is this machine's.
	enter []string
	// holder keeps the namespaces. It is the router's init: its end is that of every process there.
	holder *exec.Cmd
}

// New returns a router that has every applet of BusyBox. Enter is the words that put a command in its network.
func New(t testing.TB, enter ...string) *Router {
	t.Helper()
	check.Need(t, "busybox", "unshare", "nsenter")
	check.NeedRoot(t)
	r := &Router{Router: rig.NewRouter(t), enter: enter}
	check.Must(t, fs.WalkDir(standIns, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := standIns.ReadFile(path)
		r.Write(strings.TrimPrefix(path, "openwrt"), string(text))
		return err
	}))
	for dir := range strings.FieldsSeq("/bin /dev /proc /etc/rc.d /var/run /var/lock") {
		check.Must(t, os.MkdirAll(r.Path(dir), 0o755))
	}
	busybox, _ := exec.LookPath("busybox")
	check.Exits(t, 0, exec.Command("cp", busybox, r.Path("/bin")))
	check.Exits(t, 0, exec.Command("chroot", r.Dir, "/bin/busybox", "--install", "-s", "/bin"))
	r.powerOn()
	t.Cleanup(r.powerOff)
	return r
}

// initScript waits in the foreground, so that it also reaps the daemons that have ended.
const initScript = `mount -t proc proc "$1/proc" && mount --rbind /dev "$1/dev" && touch "$1/tmp/on" &&
while :; do sleep 1; done`

func (r *Router) powerOn() {
	args := slices.Concat(r.enter, []string{"sh", "-c", initScript, "-", r.Dir})
	r.holder = exec.Command(args[0], args[1:]...)
	r.holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
	check.Must(r.T, r.holder.Start())
	check.Eventually(r.T, "the chroot", func() bool { return r.Exists("/tmp/on") })
	r.Write("/sandbox/holder", strconv.Itoa(r.holder.Process.Pid))
}

func (r *Router) powerOff() { _, _ = r.holder.Process.Kill(), r.holder.Wait() }

// Reboot cuts the power, and runs the enabled boot scripts in order.
func (r *Router) Reboot() {
	r.powerOff()
	for _, dir := range []string{"/tmp", "/var/run", "/var/lock"} {
		r.Remove(dir)
		check.Must(r.T, os.Mkdir(r.Path(dir), 0o755))
	}
	r.Remove("/procd.log")
	r.powerOn()
	r.Sh(`for script in /etc/rc.d/S*; do "$script" boot; done`)
}

// Sh runs a script inside, which must succeed, and returns what it printed.
func (r *Router) Sh(script string) string {
	r.T.Helper()
	holder := strconv.Itoa(r.holder.Process.Pid)
	cmd := exec.Command("nsenter", "-t", holder, "-m", "-p", "-n", "chroot", r.Dir, "/bin/sh", "-c", script)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	return strings.TrimSpace(check.Exits(r.T, 0, cmd))
}
