//go:build e2e

package upgrade

import (
	"fmt"
	"testing"

	"github.com/uapi/uapi/internal/upgradewire"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/sshd"
)

func TestE2EUpgradeThroughSSH(t *testing.T) {
	s, r := single(t, apk)
	user := sshd.NewUser(t)
	dropbear := (&sshd.Server{Address: fmt.Sprint("127.0.0.1:", rig.FreePort())}).Start(t, user)
	user.Know("gw1", dropbear)
	r.Via = "ssh://gw1"
	s.Bind()
	s.Env = append(s.Env, user.Env()...)

	r.Write("/sandbox/new-uapi", "exit 1")
	before := r.flash()
	check.Contains(t, s.Fleet(1, hasty...), "1 rolled back", "service uapi does not run")
	r.wantRolledBack(upgradewire.ByDeadline, before)

	r.Remove("/sandbox/new-uapi")
	logins := dropbear.Logins()
	check.Contains(t, s.Fleet(0, patient...), "1 upgraded")
	r.wantUpgraded()
	check.Equal(t, "it has logged in", dropbear.Logins() > logins, true)
}
