package test

import (
	"os"
	"strings"
	"testing"
)

func (r *router) flash(revision string) {
	r.write("/etc/openwrt_release", "DISTRIB_ID='OpenWrt'\nDISTRIB_RELEASE='25.12.0'\nDISTRIB_REVISION='"+revision+"'\n")
}

// wantAbandoned reboots, and checks that the window's snapshot is put away and not restored.
func (r *router) wantAbandoned(token, snapshot, why string) {
	r.t.Helper()
	newer := r.files()
	r.Stop()
	r.remove("/var/run")
	contains(r.t, exits(r.t, 0, r.Command("apply-confirm", "recover")), token+" is not rolled back", why)
	r.wantFiles(newer)
	equal(r.t, "kept snapshot", r.read("/etc/apply-confirm/abandoned/firewall"), snapshot)
	must(r.t, r.Start())
	equal(r.t, "phase", r.window(token).Phase, "abandoned")
	r.ack(r.arm(`"resources":["firewall"]`)).ok()
}

func TestSnapshotIsNotRestoredUnderOtherFirmware(t *testing.T) {
	r := started(t)
	r.flash("r1")
	snapshot, token := r.file("firewall"), r.arm(`"resources":["firewall"]`)
	r.addRule("migrated").ok()
	r.flash("r2")
	r.wantAbandoned(token, snapshot, "firmware 25.12.0 r1")
}

// backUpWindow arms and acks a window, and returns what restores the backup made in it.
func (r *router) backUpWindow() (token string, restore func()) {
	token = r.arm(`"resources":["firewall"]`)
	backup := r.t.TempDir()
	must(r.t, os.CopyFS(backup, os.DirFS(r.Path("/etc/apply-confirm/pending"))))
	r.ack(token).ok()
	r.remove("/etc/apply-confirm/history")
	r.addRule("newer").ok()
	return token, func() { must(r.t, os.CopyFS(r.Path("/etc/apply-confirm/pending"), os.DirFS(backup))) }
}

func TestSnapshotFromABackupIsNotRestored(t *testing.T) {
	r := started(t)
	snapshot := r.file("firewall")
	token, restoreBackup := r.backUpWindow()
	restoreBackup()
	r.wantAbandoned(token, snapshot, "backup")
}

func TestSnapshotFromABackupDoesNotDisturbAWindow(t *testing.T) {
	r := started(t)
	r.flash("r1")
	_, restoreBackup := r.backUpWindow()
	before, token := r.files(), r.arm(`"resources":["firewall"]`)
	r.addRule("unconfirmed").ok()
	restoreBackup()
	must(t, r.Reboot())
	r.wantFiles(before)
	history := r.run("apply-confirm", "history")
	contains(t, strings.Split(history, "\n")[0], token, "rolledback")
	contains(t, history, "abandoned")
}
