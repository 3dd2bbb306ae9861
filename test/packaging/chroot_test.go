//go:build e2e

package packaging

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// A box is a router in a chroot, with BusyBox and stand-ins for procd, on which
// packages are installed. It has a network namespace of its own.
type box struct {
	*rig.Router
	// holder keeps the namespaces. It is the box's init: its end is that of every process there.
	holder *exec.Cmd
}

func newBox(t *testing.T) *box {
	t.Parallel()
	check.Need(t, "busybox", "unshare", "nsenter")
	check.NeedRoot(t)
	b := &box{Router: rig.NewRouter(t)}
	check.Must(t, os.CopyFS(b.Dir, os.DirFS("testdata/openwrt")))
	for dir := range strings.FieldsSeq("/bin /dev /proc /etc/rc.d /var/run /var/lock") {
		check.Must(t, os.MkdirAll(b.Path(dir), 0o755))
	}
	busybox, _ := exec.LookPath("busybox")
	check.Exits(t, 0, exec.Command("cp", busybox, b.Path("/bin")))
	check.Exits(t, 0, exec.Command("chroot", b.Dir, "/bin/busybox", "--install", "-s", "/bin"))
	b.powerOn()
	t.Cleanup(b.powerOff)
	return b
}

func (b *box) powerOn() {
	b.holder = exec.Command("sh", "-c", `mount -t proc proc "$1/proc" && mount --rbind /dev "$1/dev" && touch "$1/tmp/on" && while :; do sleep 1; done`, "-", b.Dir)
	b.holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS}
	check.Must(b.T, b.holder.Start())
	check.Eventually(b.T, "the box", func() bool { return b.Exists("/tmp/on") })
}

func (b *box) powerOff() { _, _ = b.holder.Process.Kill(), b.holder.Wait() }

// reboot cuts the power, and runs the enabled boot scripts in order.
func (b *box) reboot() {
	b.powerOff()
	for _, dir := range []string{"/tmp", "/var/run", "/var/lock"} {
		b.Remove(dir)
		check.Must(b.T, os.Mkdir(b.Path(dir), 0o755))
	}
	b.Remove("/procd.log")
	b.powerOn()
	b.sh(`for script in /etc/rc.d/S*; do "$script" boot; done`)
}

func (b *box) command(args ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{"-t", strconv.Itoa(b.holder.Process.Pid), "-m", "-p", "-n", "chroot", b.Dir}, args...)...)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	return cmd
}

func (b *box) sh(script string) string {
	b.T.Helper()
	return strings.TrimSpace(check.Exits(b.T, 0, b.command("/bin/sh", "-c", script)))
}

// A manager runs a package's scripts as apk or opkg does.
type manager struct {
	*box
	opkg bool
}

// open returns the directories of a package's files and of its scripts.
func (m manager) open(name string) (files, scripts string) {
	t := m.T.(*testing.T)
	if m.opkg {
		outer := unpacked(t, ipkFile(t, hostArch, name))
		return unpacked(t, outer+"/data.tar.gz"), unpacked(t, outer+"/control.tar.gz")
	}
	dir := unpacked(t, apkFile(t, hostArch, name))
	return dir, dir
}

func (m manager) script(dir, apkName, opkgCall string, upgrade bool) {
	m.T.Helper()
	name, args, env := apkName, "", ""
	if m.opkg {
		name, args, _ = strings.Cut(opkgCall, " ")
		env = "PKG_UPGRADE=0 "
		if upgrade {
			env = "PKG_UPGRADE=1 "
		}
	}
	if name != "" {
		m.Write("/tmp/script", string(content(m.T.(*testing.T), dir+"/"+name)))
		m.sh(env + "/tmp/script " + args)
	}
}

// place copies a package's files, but keeps a configuration that is there.
func (m manager) place(name, files string) {
	list := ""
	check.Must(m.T, filepath.WalkDir(files, func(path string, d fs.DirEntry, err error) error {
		target := strings.TrimPrefix(path, files)
		if err != nil || d.IsDir() || strings.HasPrefix(target, "/.") || target == "/etc/config/"+name && m.Exists(target) {
			return err
		}
		list += target + "\n"
		m.Remove(target)
		check.Must(m.T, os.MkdirAll(filepath.Dir(m.Path(target)), 0o755))
		return os.Rename(path, m.Path(target))
	}))
	if m.opkg {
		m.Write("/usr/lib/opkg/info/"+name+".list", list)
	}
}

func (m manager) install(names ...string) {
	for _, name := range names {
		files, scripts := m.open(name)
		m.script(scripts, ".pre-install", "preinst install", false)
		m.place(name, files)
		m.script(scripts, ".post-install", "postinst configure", false)
	}
}

// upgrade also removes the files that only the old version had.
func (m manager) upgrade(name string, gone ...string) {
	files, scripts := m.open(name)
	m.script(scripts, "", "prerm upgrade", true)
	m.script(scripts, ".pre-upgrade", "preinst upgrade", true)
	m.place(name, files)
	for _, file := range gone {
		m.Remove(file)
	}
	m.script(scripts, ".post-upgrade", "postinst configure", true)
}

func (m manager) uninstall(name string) {
	_, scripts := m.open(name)
	m.script(scripts, ".pre-deinstall", "prerm remove", false)
	m.Remove("/usr/sbin/" + name)
	m.Remove("/etc/init.d/" + name)
}
