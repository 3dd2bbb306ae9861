//go:build e2e

package packaging

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/chroot"
	"github.com/uapi/uapi/test/internal/rig"
)

// A box is a router in a chroot, with a network namespace of its own.
type box struct{ *chroot.Router }

func newBox(t *testing.T) *box {
	t.Parallel()
	return &box{chroot.New(t, "unshare", "--net")}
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
		outer := unpacked(t, ipkFile(t, rig.HostArch, name))
		return unpacked(t, outer+"/data.tar.gz"), unpacked(t, outer+"/control.tar.gz")
	}
	dir := unpacked(t, apkFile(t, rig.HostArch, name))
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
		m.Sh(env + "/tmp/script " + args)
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
