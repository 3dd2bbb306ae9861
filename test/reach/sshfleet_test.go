//go:build e2e

package reach

import (
	"fmt"
	"net"
	"testing"

	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/sshd"
)

func freeAddress() string { return fmt.Sprint("127.0.0.1:", rig.FreePort()) }

func TestE2ESSHFleetAppliesThroughAJumpHost(t *testing.T) {
	t.Parallel()
	s, user := estate.NewSquad(t, "a", "b"), sshd.NewUser(t)
	jump := (&sshd.Server{Address: freeAddress()}).Start(t, user)
	user.Know("jump", jump)
	for name, r := range s.Routers {
		user.Know(name, (&sshd.Server{Address: freeAddress()}).Start(t, user), "ProxyJump jump")
		r.Via = "ssh://" + name
	}
	s.Bind()
	s.Env = append(s.Env, user.Env()...)
	s.Layer("base", 10, estate.FleetRule("web", "443"))

	check.Contains(t, s.Fleet(0, "apply", "--auto-approve"), "a: applied", "b: applied")
	for _, r := range s.Routers {
		r.AwaitEnd(r.LatestWindow(), "committed")
		check.Contains(t, r.File("firewall"), "'web'")
	}
	s.WantIdle()
	awaitNoTunnels(t, user, nil)
}

func TestE2ESSHFleetSaysWhyAHostIsNotReached(t *testing.T) {
	t.Parallel()
	user := sshd.NewUser(t)
	start := func(admitted *sshd.User, flags ...string) *sshd.Server {
		return (&sshd.Server{Address: freeAddress(), Flags: flags}).Start(t, admitted)
	}
	good, reset, dead := start(user), start(user), start(user)
	user.Know("changed-key", reset)
	reset.Reset()
	user.Configure("unknown-key", "HostName 127.0.0.1", "Port "+good.Address[len("127.0.0.1:"):])
	user.Know("no-key", start(sshd.NewUser(t)))
	user.Know("no-forwarding", start(user, "-j"))
	user.Know("no-uapi", good)
	user.Know("dead", dead)
	dead.Stop()
	user.Know("dead-jump", good, "ProxyJump dead")
	user.Know("jump", good)
	user.Know("dead-behind-jump", dead, "ProxyJump jump")
	user.Know("unknown-jump", good, "ProxyJump unknown-key")

	wants := map[string]struct{ outcome, advice string }{
		"changed-key":      {"failed", "has changed, so nothing was sent"},
		"unknown-key":      {"failed", "log in once by hand"},
		"unknown-jump":     {"failed", "log in once by hand"},
		"no-key":           {"failed", "needs a key that ssh can use without asking"},
		"no-forwarding":    {"failed", "must allow local port forwarding"},
		"no-uapi":          {"offline", "uapi must run and listen on 127.0.0.1:"},
		"dead-jump":        {"offline", "Connection refused"},
		"dead-behind-jump": {"offline", "Connection refused"},
	}
	s := estate.NewSquad(t)
	s.Env = append(s.Env, user.Env()...)
	for name := range wants {
		r := rig.NewRouter(t)
		r.Caller = &rig.Caller{Bearer: "never-sent"}
		r.Endpoint, r.Via = "https://"+freeAddress(), "ssh://"+name
		s.Routers[name] = r
		s.Put("hosts/"+name+".yaml", estate.Documents("type: Host\nname: "+name))
	}
	s.Bind()
	s.Layer("base", 10, estate.FleetRule("web", "443"))

	reports := s.Reports(1, "plan")
	check.Equal(t, "hosts", len(reports), len(wants))
	for _, report := range reports {
		check.Equal(t, report.Host+": "+report.Error, report.Outcome, wants[report.Host].outcome)
		check.Contains(t, report.Error, wants[report.Host].advice)
	}
	awaitNoTunnels(t, user, nil)
}

// ssh gives none of its options to the ssh that it starts for a jump host, which would wait for ever.
func TestE2ESSHLeavesNoProcessAtASilentJumpHost(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	defer silent.Close()
	_, port, _ := net.SplitHostPort(silent.Addr().String())
	user := sshd.NewUser(t)
	user.Configure("jump", "HostName 127.0.0.1", "Port "+port)
	user.Configure("gw", "HostName 127.0.0.1", "ProxyJump jump")
	t.Setenv("PATH", user.SearchPath())

	tunnel, err := via.SSH{Name: "gw"}.Dial(t.Context(), "gw:8443")
	check.Must(t, err)
	held, err := silent.Accept()
	check.Must(t, err)
	defer held.Close()
	check.Equal(t, "processes", len(user.Processes()), 2)
	check.Must(t, tunnel.Close())
	awaitNoTunnels(t, user, nil)
}
