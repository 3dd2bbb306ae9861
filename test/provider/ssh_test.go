//go:build e2e

package provider

import (
	"fmt"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/sshd"
)

// OpenTofu makes ten calls at once, and dropbear turns away all but five logins at a time from one address.
func TestE2EProviderOutlastsDropbearsLimitOnLogins(t *testing.T) {
	r, user := rig.Started(t), sshd.NewUser(t)
	dropbear := (&sshd.Server{Address: fmt.Sprint("127.0.0.1:", rig.FreePort())}).Start(t, user)
	// A router's processor takes a second for a login.
	user.Know("gw", dropbear, "KnownHostsCommand /bin/sleep 0.5")
	r.Via = "ssh://gw"
	w := newWorkspace(r, block("uapi_firewall_rule", `count = 30; target = "DROP"; name = "through ssh ${count.index}"`))
	w.env = append(w.env, user.Env()...)
	r.Write("/sandbox/firewall.delay", "0.5\n")

	w.apply("-parallelism=10")
	check.Equal(t, "some logins were turned away", user.Runs() > dropbear.Logins(), true)
	check.Equal(t, "rules", strings.Count(r.File("firewall"), "through ssh"), 30)
	check.Eventually(t, "every ssh to end", func() bool { return len(user.Processes()) == 0 })
}
