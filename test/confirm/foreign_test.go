package confirm

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// commitTo changes a package as libuci does, by a rename. appendTo writes in place, as vi does.
func commitTo(r *rig.Router, pkg, text string) {
	r.T.Helper()
	r.Write("/etc/next", r.File(pkg)+text)
	check.Must(r.T, os.Rename(r.Path("/etc/next"), r.Path("/etc/config/"+pkg)))
}

func TestForeignEditsAreDiscardedKeptAndReported(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	token := r.Arm(`"resources":["firewall","dropbear","system"],"timeout":600`)
	r.AppendTo("firewall", "# from an editor\n")
	r.AddRule("ours").OK()
	commitTo(r, "dropbear", "# from LuCI\n")
	r.AppendTo("dhcp", "# not guarded\n")
	before["dhcp"] = r.Files()["dhcp"]
	edited := map[string]string{"dropbear": r.File("dropbear"), "firewall": r.File("firewall")}
	check.Contains(t, edited["firewall"], "# from an editor", "'ours'")
	r.Expire(token)
	r.AwaitEnd(token, "deadline")
	r.WantFiles(before)
	r.WantReloads("firewall", "dropbear", "firewall")
	check.Eventually(t, "the log", func() bool {
		return strings.Contains(r.Supervisor.Log(), "the discarded [dropbear firewall] are in /etc/apply-confirm/discarded")
	})

	check.Must(t, r.Reboot())
	check.Contains(t, r.Run("apply-confirm", "history", "--json"), `"discarded":["dropbear","firewall"]`)
	for pkg, text := range edited {
		check.Equal(t, "the discarded "+pkg, r.Read("/etc/apply-confirm/discarded/"+pkg), text)
	}
}

func TestCommitUnderWayAtTheDeadlineIsNotDiscardedSilently(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["firewall"],"timeout":600`)
	committing, err := os.Open(r.Path("/etc/config/firewall"))
	check.Must(t, err)
	check.Must(t, syscall.Flock(int(committing.Fd()), syscall.LOCK_EX))
	r.Expire(token)
	check.Eventually(t, "the restore to begin", func() bool {
		record := r.Read("/etc/apply-confirm/pending/" + token + "/window.json")
		return record == "" || strings.Contains(record, `"restoring":true`)
	})
	commitTo(r, "firewall", "# theirs\n")
	check.Must(t, committing.Close())
	w := r.AwaitEnd(token, "deadline")

	// The restore waits only a second for libuci. A commit that comes later stands.
	stands := strings.Contains(r.File("firewall"), "# theirs")
	kept := strings.Contains(r.Read("/etc/apply-confirm/discarded/firewall"), "# theirs")
	check.Equal(t, "kept, reported and reloaded",
		[]bool{kept, slices.Contains(w.Discarded, "firewall"), slices.Contains(r.Reloads(), "firewall")}, []bool{!stands, !stands, !stands})
}

// A restored file is a hard link to its snapshot, and a failed rollback is when an operator reaches for vi.
func TestEditDuringAFailedRollbackDoesNotDamageTheSnapshot(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	token := r.Arm(`"resources":["firewall","system"],"timeout":600`)
	r.AddRule("new").OK()
	r.Supervisor.Kill()
	r.Remove("/etc/config/system")
	check.Must(t, os.Mkdir(r.Path("/etc/config/system"), 0o755))
	r.Rollback(token).Refused(500, "rollback_failed")
	r.AppendTo("firewall", "# theirs\n")
	r.Remove("/etc/config/system")
	r.Rollback(token).OK()
	r.WantFiles(before)
	check.Contains(t, r.Read("/etc/apply-confirm/discarded/firewall"), "# theirs")
}
