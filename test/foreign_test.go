package test

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// commitTo changes a package as libuci does, by a rename. appendTo writes in place, as vi does.
func (r *router) commitTo(pkg, text string) {
	r.t.Helper()
	r.write("/etc/next", r.file(pkg)+text)
	must(r.t, os.Rename(r.Path("/etc/next"), r.Path("/etc/config/"+pkg)))
}

func TestForeignEditsAreDiscardedKeptAndReported(t *testing.T) {
	r := started(t)
	before := r.files()
	token := r.arm(`"resources":["firewall","dropbear","system"],"timeout":600`)
	r.appendTo("firewall", "# from an editor\n")
	r.addRule("ours").ok()
	r.commitTo("dropbear", "# from LuCI\n")
	r.appendTo("dhcp", "# not guarded\n")
	before["dhcp"] = r.files()["dhcp"]
	edited := map[string]string{"dropbear": r.file("dropbear"), "firewall": r.file("firewall")}
	contains(t, edited["firewall"], "# from an editor", "'ours'")
	r.expire(token)
	r.awaitEnd(token, "deadline")
	r.wantFiles(before)
	r.wantReloads("firewall", "dropbear", "firewall")
	eventually(t, "the log", func() bool {
		return strings.Contains(r.Supervisor.Log(), "the discarded [dropbear firewall] are in /etc/apply-confirm/discarded")
	})

	must(t, r.Reboot())
	contains(t, r.run("apply-confirm", "history", "--json"), `"discarded":["dropbear","firewall"]`)
	for pkg, text := range edited {
		equal(t, "the discarded "+pkg, r.read("/etc/apply-confirm/discarded/"+pkg), text)
	}
}

func TestCommitUnderWayAtTheDeadlineIsNotDiscardedSilently(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["firewall"],"timeout":600`)
	committing, err := os.Open(r.Path("/etc/config/firewall"))
	must(t, err)
	must(t, syscall.Flock(int(committing.Fd()), syscall.LOCK_EX))
	r.expire(token)
	eventually(t, "the restore to begin", func() bool {
		record := r.read("/etc/apply-confirm/pending/" + token + "/window.json")
		return record == "" || strings.Contains(record, `"restoring":true`)
	})
	r.commitTo("firewall", "# theirs\n")
	must(t, committing.Close())
	w := r.awaitEnd(token, "deadline")

	// The restore waits only a second for libuci. A commit that comes later stands.
	stands := strings.Contains(r.file("firewall"), "# theirs")
	kept := strings.Contains(r.read("/etc/apply-confirm/discarded/firewall"), "# theirs")
	equal(t, "kept, reported and reloaded",
		[]bool{kept, slices.Contains(w.Discarded, "firewall"), slices.Contains(r.Reloads(), "firewall")}, []bool{!stands, !stands, !stands})
}

// A restored file is a hard link to its snapshot, and a failed rollback is when an operator reaches for vi.
func TestEditDuringAFailedRollbackDoesNotDamageTheSnapshot(t *testing.T) {
	r := started(t)
	before := r.files()
	token := r.arm(`"resources":["firewall","system"],"timeout":600`)
	r.addRule("new").ok()
	r.Supervisor.Kill()
	r.remove("/etc/config/system")
	must(t, os.Mkdir(r.Path("/etc/config/system"), 0o755))
	r.rollback(token).refused(500, "rollback_failed")
	r.appendTo("firewall", "# theirs\n")
	r.remove("/etc/config/system")
	r.rollback(token).ok()
	r.wantFiles(before)
	contains(t, r.read("/etc/apply-confirm/discarded/firewall"), "# theirs")
}
