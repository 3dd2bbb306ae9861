package upgrade

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/internal/upgradewire"
	"github.com/uapi/uapi/test/internal/check"
)

func TestRollbackUndoesAMembershipThatOnlyLooksWhole(t *testing.T) {
	s, r := single(t, apk)
	hub := behindHub(s, r)
	r.Write("/sandbox/new-uapi", `sed -i 's/"name":"gw1"/"name":"gw2"/' "$UAPI_ROOT/etc/uapi/hub.json"`)
	before := r.flash()
	background(s, hasty...)
	r.wantRolledBack(upgradewire.ByDeadline, before)
	awaitAtHub(hub, release.Version)
}

func TestRollbackKeepsTheHubsNewKey(t *testing.T) {
	s, r := single(t, apk)
	behindHub(s, r)
	withholdAck(s)
	background(s, patient...)
	id := r.awaitPhase(upgradewire.Trial).Last.ID
	// As the daemon stores one that its hub has announced.
	newKey := strings.Repeat("ab", 32)
	const membership = "/etc/uapi/hub.json"
	r.Write(membership, strings.Replace(r.Read(membership), `"hub_keys":[`, `"hub_keys":["`+newKey+`",`, 1))
	r.Call("DELETE", upgradewire.DaemonsPath+"/"+id, "").OK()
	r.awaitPhase(upgradewire.RolledBack)
	check.Contains(t, r.Read(membership), newKey)
}

// The hub would forget the key that a rollback puts back.
func TestNoJoinDuringAnUpgrade(t *testing.T) {
	_, r := single(t, apk)
	r.Write(record, `{"format":1,"id":"a","phase":"trial"}`)
	check.Contains(t, check.Exits(t, 1, r.Command("uapi", "join", "x")), "the daemons are being upgraded")
}

func TestDaemonFindsAGuardForAnUpgradeThatHasNone(t *testing.T) {
	_, r := single(t, apk)
	before := r.flash()
	// The daemon has died between writing the record and starting the guard.
	r.killAll()
	r.Write(record, `{"format":1,"id":"a","phase":"pending","to":"9.0.0-r1","timeout":5,"steady":1}`)
	for _, dir := range []string{"/usr/lib/uapi/upgrade", "/var/run/uapi/upgrade"} {
		check.Must(t, os.MkdirAll(r.Path(dir), 0o700))
	}
	check.Must(t, os.Link(r.Path("/usr/sbin/uapi"), r.Path("/usr/lib/uapi/upgrade/guard")))
	r.Write("/etc/init.d/uapi-upgrade", "")
	r.Write("/sandbox/midway", "exit 1")
	r.startDaemons()
	r.wantRolledBack(upgradewire.ByFailure, before)
}

// Their timer has gone with the process that took them.
func TestUploadsDoNotOutlastTheirDaemon(t *testing.T) {
	_, r := single(t, apk)
	r.Call("PUT", upgradewire.UploadsPath+"uapi?offset=0", "abc").OK()
	r.startDaemons()
	check.Equal(t, "uploads", r.Exists("/var/run/uapi/uploads"), false)
}

// "sysupgrade -o" keeps all of the overlay but the packages' files and their manager's directory.
func TestNoDatabaseIsRestoredOnOtherFirmware(t *testing.T) {
	t.Parallel()
	for name, m := range map[string]manager{"apk": apk, "opkg": opkg} {
		t.Run(name, func(t *testing.T) {
			s, r := single(t, m)
			withholdAck(s)
			background(s, patient...)
			r.awaitPhase(upgradewire.Trial)
			r.killAll()
			r.Remove(filepath.Dir(m.info))
			r.Write(m.database, "new-firmware 1\n")

			r.reboot()
			r.awaitTidy()
			check.Equal(t, "the database", r.Read(m.database), "new-firmware 1\n")
			r.AddRule("a").OK()
		})
	}
}
