package applyconfirm

import "path"

// machinery starts apply-confirm at boot, and runs every init script.
var machinery = [...]string{
	"/usr/sbin/apply-confirm", "/etc/init.d/apply-confirm",
	"/sbin/init", "/sbin/procd", "/sbin/ubusd", "/bin/ubus", "/sbin/uci", "/bin/sh", "/etc/inittab", "/etc/preinit",
	"/etc/rc.common", "/lib/functions.sh", "/lib/functions", "/lib/config", "/lib/preinit",
	"/usr/share/libubox/jshn.sh",
}

// Needs lists the files and directories without which an open window might not be rolled back: its own records
// and locks, what runs the restore, and the init scripts that it would reload.
func (w *Window) Needs() []string {
	needs := append([]string{path.Dir(w.dir), witnessDir, runDir, "/var/lock"}, machinery[:]...)
	for _, s := range w.Services().With(w.Owed).With(w.Reloaded).Services {
		needs = append(needs, s.Script())
	}
	return needs
}
