//go:build e2e

package test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A box is a router in a chroot, with BusyBox and stand-ins for procd, on which
// packages are installed. It has a network namespace of its own.
type box struct {
	*router
	// holder keeps the namespaces. It is the box's init: its end is that of every process there.
	holder *exec.Cmd
}

func newBox(t *testing.T) *box {
	t.Parallel()
	need(t, "busybox", "unshare", "nsenter")
	needRoot(t)
	b := &box{router: newRouter(t)}
	must(t, os.CopyFS(b.Dir, os.DirFS("testdata/openwrt")))
	for dir := range strings.FieldsSeq("/bin /dev /proc /etc/rc.d /var/run /var/lock") {
		must(t, os.MkdirAll(b.Path(dir), 0o755))
	}
	busybox, _ := exec.LookPath("busybox")
	exits(t, 0, exec.Command("cp", busybox, b.Path("/bin")))
	exits(t, 0, exec.Command("chroot", b.Dir, "/bin/busybox", "--install", "-s", "/bin"))
	b.powerOn()
	t.Cleanup(b.powerOff)
	return b
}

func (b *box) powerOn() {
	b.holder = exec.Command("sh", "-c", `mount -t proc proc "$1/proc" && mount --rbind /dev "$1/dev" && touch "$1/tmp/on" && while :; do sleep 1; done`, "-", b.Dir)
	b.holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS}
	must(b.t, b.holder.Start())
	eventually(b.t, "the box", func() bool { return b.exists("/tmp/on") })
}

func (b *box) powerOff() { _, _ = b.holder.Process.Kill(), b.holder.Wait() }

// reboot cuts the power, and runs the enabled boot scripts in order.
func (b *box) reboot() {
	b.powerOff()
	for _, dir := range []string{"/tmp", "/var/run", "/var/lock"} {
		b.remove(dir)
		must(b.t, os.Mkdir(b.Path(dir), 0o755))
	}
	b.remove("/procd.log")
	b.powerOn()
	b.sh(`for script in /etc/rc.d/S*; do "$script" boot; done`)
}

func (b *box) command(args ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{"-t", strconv.Itoa(b.holder.Process.Pid), "-m", "-p", "-n", "chroot", b.Dir}, args...)...)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	return cmd
}

func (b *box) sh(script string) string {
	b.t.Helper()
	return strings.TrimSpace(exits(b.t, 0, b.command("/bin/sh", "-c", script)))
}

// A manager runs a package's scripts as apk or opkg does.
type manager struct {
	*box
	opkg bool
}

// open returns the directories of a package's files and of its scripts.
func (m manager) open(name string) (files, scripts string) {
	t := m.t.(*testing.T)
	if m.opkg {
		outer := unpacked(t, ipkFile(t, hostArch, name))
		return unpacked(t, outer+"/data.tar.gz"), unpacked(t, outer+"/control.tar.gz")
	}
	dir := unpacked(t, apkFile(t, hostArch, name))
	return dir, dir
}

func (m manager) script(dir, apkName, opkgCall string, upgrade bool) {
	m.t.Helper()
	name, args, env := apkName, "", ""
	if m.opkg {
		name, args, _ = strings.Cut(opkgCall, " ")
		env = "PKG_UPGRADE=" + map[bool]string{true: "1 ", false: "0 "}[upgrade]
	}
	if name != "" {
		m.write("/tmp/script", string(content(m.t.(*testing.T), dir+"/"+name)))
		m.sh(env + "/tmp/script " + args)
	}
}

// place copies a package's files, but keeps a configuration that is there.
func (m manager) place(name, files string) {
	list := ""
	must(m.t, filepath.WalkDir(files, func(path string, d fs.DirEntry, err error) error {
		target := strings.TrimPrefix(path, files)
		if err != nil || d.IsDir() || strings.HasPrefix(target, "/.") || target == "/etc/config/"+name && m.exists(target) {
			return err
		}
		list += target + "\n"
		m.remove(target)
		must(m.t, os.MkdirAll(filepath.Dir(m.Path(target)), 0o755))
		return os.Rename(path, m.Path(target))
	}))
	if m.opkg {
		m.write("/usr/lib/opkg/info/"+name+".list", list)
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
		m.remove(file)
	}
	m.script(scripts, ".post-upgrade", "postinst configure", true)
}

func (m manager) uninstall(name string) {
	_, scripts := m.open(name)
	m.script(scripts, ".pre-deinstall", "prerm remove", false)
	m.remove("/usr/sbin/" + name)
	m.remove("/etc/init.d/" + name)
}
