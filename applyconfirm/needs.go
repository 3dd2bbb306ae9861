package applyconfirm

import "path"

// machinery starts apply-confirm at boot, and runs every init script.
var machinery = [...]string{
	"/usr/sbin/apply-confirm", "/etc/init.d/apply-confirm",
	"/sbin/init", "/sbin/procd", "/sbin/ubusd", "/bin/ubus", "/sbin/uci", "/bin/sh", "/etc/inittab", "/etc/preinit",
	"/etc/rc.common", "/lib/functions.sh", "/lib/functions", "/lib/config", "/lib/preinit",
	"/usr/share/libubox/jshn.sh", "/etc/init.d/boot", "/lib/libc.so", "/sbin/mount_root",
}

// Machinery lists the files and directories without which an open window might not be rolled back:
// its own records and locks, and what runs the restore.
func (w *Window) Machinery() []string {
	return append([]string{path.Dir(w.dir), witnessDir, removingDir, runDir, "/var/lock"}, machinery[:]...)
}

// Needs adds the init scripts that a rollback runs. Those may change if the window saves them first.
func (w *Window) Needs() []string {
	needs := w.Machinery()
	for _, s := range w.Services().With(w.Owed).With(w.Reloaded).Services {
		needs = append(needs, s.Script())
	}
	for _, s := range w.Touched.Services {
		needs = append(needs, s.Name.Script())
	}
	return needs
}
