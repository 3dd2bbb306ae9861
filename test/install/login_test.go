//go:build e2e

package install

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/chroot"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/sshd"
)

func (o *operator) hostKeyFingerprint() string {
	keygen := exec.Command("ssh-keygen", "-l", "-f", "-")
	keygen.Stdin = strings.NewReader(o.SSH.HostKey())
	return strings.Fields(check.Exits(o.t, 0, keygen))[1]
}

func TestE2EANewHostKeyIsRecordedAndAChangedOneRefused(t *testing.T) {
	o := newOperator(t, new(chroot.Stock))
	address, knownAs := o.byAddress()
	_, port, _ := net.SplitHostPort(o.SSH.Address)
	o.user.Configure("strict", "HostName 127.0.0.1", "Port "+port, "StrictHostKeyChecking yes")
	o.refused([]string{"strict"}, "StrictHostKeyChecking yes", o.hostKeyFingerprint())

	_, said := o.install(0, address)
	check.Contains(t, said, "the SSH host key of "+knownAs+" is new", o.hostKeyFingerprint())
	_, said = o.install(0, "ssh://"+address)
	check.Lacks(t, said, "host key")

	o.SSH.Reset()
	logins := o.SSH.Logins()
	remove := fmt.Sprintf("ssh-keygen -R '%s' -f '%s'", knownAs, o.user.Path("known_hosts"))
	o.refused([]string{address}, "has changed, so nothing was sent", o.hostKeyFingerprint(), remove, "--host-key-alias")
	check.Equal(t, "logins", o.SSH.Logins(), logins)

	o.install(0, address, "--host-key-alias", "shop")
	check.Contains(t, o.knownHosts(), "shop "+o.SSH.HostKey())
	check.Exits(t, 0, exec.Command("sh", "-c", remove))
	o.install(0, address)

	// Not even a configuration that checks nothing lets a changed key pass.
	o.user.Know("lax", o.SSH, "StrictHostKeyChecking no")
	o.SSH.Reset()
	o.refused([]string{"lax"}, "the SSH host key of lax has changed")
}

func TestE2EBehindAJumpHostTheWayIsSSH(t *testing.T) {
	o := newOperator(t, new(chroot.Stock))
	jump := (&sshd.Server{Address: fmt.Sprint("127.0.0.1:", rig.FreePort())}).Start(t, o.user)
	o.user.Know("jump", jump)
	// Each of these would break a plain "ssh HOST COMMAND", or outlive it.
	o.user.Know("far", o.SSH, "ProxyJump jump", "RemoteCommand top", "RequestTTY force",
		"ControlMaster auto", "ControlPersist 600", "ControlPath "+o.user.Path("master"))
	exports, _ := o.install(0, "root@far", "--unattended")
	check.Contains(t, exports, "export UAPI_VIA='ssh://root@far'\n")
	o.wantAccess(exports)

	exports, _ = o.install(0, "router", "--via", "ssh", "--token-name", "second")
	check.Contains(t, exports, "export UAPI_VIA='ssh://router'\n")
	o.wantAccess(exports)

	jump.Reset()
	o.refused([]string{"far"}, "the SSH host key of the jump host jump has changed")
}

func TestE2EAnAPIThatIsShutOffIsReachedThroughSSH(t *testing.T) {
	o := newOperator(t, alone(t, "opkg"))
	// ssh gets in at this address, and the API does not.
	o.Write("/etc/config/uapi", "config server\n\tlist listen_https '127.0.0.1:8443'\n")
	_, said := o.install(1, "root@127.0.0.2", "--via", "direct")
	check.Contains(t, said, "uapi is installed, but its API cannot be reached", "connection refused")
	check.Equal(t, "tokens", o.Sh("uapi token list"), "")

	exports, _ := o.install(0, "root@127.0.0.2")
	check.Contains(t, exports, "export UAPI_VIA='ssh://root@127.0.0.2'\n")
	o.wantAccess(exports)
}

func TestE2EALoginThatFailsSaysWhy(t *testing.T) {
	o := newOperator(t, new(chroot.Stock))
	o.refused([]string{fmt.Sprint("root@127.0.0.1:", rig.FreePort())}, "Connection refused")
	o.refused([]string{"admin@router"}, "SSH refuses the user admin; put root@")

	// The key now needs a passphrase, which a program gives and counts.
	check.Exits(t, 0, exec.Command("ssh-keygen", "-q", "-p", "-N", "sesame", "-f", o.user.Path("key")))
	o.Write("/sandbox/askpass", "#!/bin/sh\necho asked >>\"$0.log\"\necho sesame\n")
	o.env = []string{"SSH_ASKPASS=" + o.Path("/sandbox/askpass"), "SSH_ASKPASS_REQUIRE=force"}
	o.refused([]string{"router", "--unattended"}, "no password can be asked for here")
	check.Equal(t, "questions", o.Read("/sandbox/askpass.log"), "")
	o.install(0, "router")
	check.Equal(t, "questions", o.Read("/sandbox/askpass.log"), "asked\n")

	check.Must(t, os.WriteFile(o.user.Path("config"), []byte("Typo yes\n"), 0o600))
	o.refused(router, "ssh cannot read its configuration", "typo")
}
