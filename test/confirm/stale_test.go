package confirm

import (
	"os"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func flash(r *rig.Router, revision string) {
	r.Write("/etc/openwrt_release", "DISTRIB_ID='OpenWrt'\nDISTRIB_RELEASE='25.12.0'\nDISTRIB_REVISION='"+revision+"'\n")
}

// wantAbandoned reboots, and checks that the window's snapshot is put away and not restored.
func wantAbandoned(r *rig.Router, token, snapshot, why string) {
	r.T.Helper()
	newer := r.Files()
	r.Stop()
	r.Remove("/var/run")
	check.Contains(r.T, check.Exits(r.T, 0, r.Command("apply-confirm", "recover")), token+" is not rolled back", why)
	r.WantFiles(newer)
	check.Equal(r.T, "kept snapshot", r.Read("/etc/apply-confirm/abandoned/firewall"), snapshot)
	check.Must(r.T, r.StartDaemons())
	check.Equal(r.T, "phase", r.Window(token).Phase, "abandoned")
	r.Ack(r.Arm(`"resources":["firewall"]`)).OK()
}

func TestSnapshotIsNotRestoredUnderOtherFirmware(t *testing.T) {
	r := rig.Started(t)
	flash(r, "r1")
	snapshot, token := r.File("firewall"), r.Arm(`"resources":["firewall"]`)
	r.AddRule("migrated").OK()
	flash(r, "r2")
	wantAbandoned(r, token, snapshot, "firmware 25.12.0 r1")
}

// backUpWindow arms and acks a window, and returns what restores the backup made in it.
func backUpWindow(r *rig.Router) (token string, restore func()) {
	token = r.Arm(`"resources":["firewall"]`)
	backup := r.T.TempDir()
	check.Must(r.T, os.CopyFS(backup, os.DirFS(r.Path("/etc/apply-confirm/pending"))))
	r.Ack(token).OK()
	r.Remove("/etc/apply-confirm/history")
	r.AddRule("newer").OK()
	// It comes back in one step: a supervisor that met half a record would take it for a damaged one.
	return token, func() {
		check.Must(r.T, os.Rename(backup+"/"+token, r.Path("/etc/apply-confirm/pending/"+token)))
	}
}

func TestSnapshotFromABackupIsNotRestored(t *testing.T) {
	r := rig.Started(t)
	snapshot := r.File("firewall")
	token, restoreBackup := backUpWindow(r)
	restoreBackup()
	wantAbandoned(r, token, snapshot, "backup")
}

func TestSnapshotFromABackupDoesNotDisturbAWindow(t *testing.T) {
	r := rig.Started(t)
	flash(r, "r1")
	_, restoreBackup := backUpWindow(r)
	before, token := r.Files(), r.Arm(`"resources":["firewall"]`)
	r.AddRule("unconfirmed").OK()
	restoreBackup()
	check.Must(t, r.Reboot())
	r.WantFiles(before)
	history := r.Run("apply-confirm", "history")
	check.Contains(t, strings.Split(history, "\n")[0], token, "rolledback")
	check.Contains(t, history, "abandoned")
}
