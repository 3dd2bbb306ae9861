//go:build e2e

package reach

import (
	"bufio"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/lab"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/sshd"
)

// An sshLab is a router that its operator reaches only through a jump host:
//
//	desk ------------ jump host ------------ router
//	10.0.0.2     10.0.0.1   192.168.1.50     192.168.1.1
type sshLab struct {
	*rig.LabRouter
	desk     *lab.Namespace
	user     *sshd.User
	dropbear *sshd.Server
}

// noSSH is a rule that is ready to be switched on.
const noSSH = `
config rule 'no_ssh'
	option src 'lan'
	option proto 'tcp'
	option dest_port '22'
	option target 'DROP'
	option enabled '0'
`

func startSSHLab(t *testing.T) *sshLab {
	l := &sshLab{LabRouter: rig.StartedLab(t), desk: rig.NewNamespace(t), user: sshd.NewUser(t)}
	check.Must(t, l.desk.Cable("desk", l.Operator))
	check.Must(t, l.desk.IP("address add 10.0.0.2/24 dev desk"))
	check.Must(t, l.Operator.IP("address add 10.0.0.1/24 dev desk"))
	l.user.Wrap = l.desk.Enter()
	jump := &sshd.Server{Address: "10.0.0.1:22", Wrap: l.Operator.Enter()}
	l.user.Know("jump", jump.Start(t, l.user))
	l.dropbear = &sshd.Server{Address: "192.168.1.1:22", Wrap: l.Inside.Enter()}
	l.user.Know("gw", l.dropbear.Start(t, l.user),
		"ProxyJump jump", "ControlMaster auto", "ControlPersist 300", "ControlPath "+l.user.Path("master-%p"))
	l.Write("/sandbox/dropbear.hook", l.dropbear.ReloadHook())
	l.AppendTo("firewall", noSSH)
	l.Via = "ssh://gw"
	return l
}

func (l *sshLab) atDesk(args ...string) *exec.Cmd {
	cmd := l.desk.Command(args...)
	cmd.Env = append(append(cmd.Environ(), l.Env(l.Bearer)...), l.user.Env()...)
	return cmd
}

// session logs in, as the shared master connection. The function runs a command in that one session.
func (l *sshLab) session() func(command string) string {
	cmd := l.user.Command("-T", "-o", "ControlPersist=no", "gw")
	input, err := cmd.StdinPipe()
	check.Must(l.T, err)
	output, err := cmd.StdoutPipe()
	check.Must(l.T, err)
	check.Must(l.T, cmd.Start())
	l.T.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	lines := bufio.NewReader(output)
	run := func(command string) string {
		fmt.Fprintln(input, command)
		line, err := lines.ReadString('\n')
		check.Must(l.T, err)
		return strings.TrimSpace(line)
	}
	run("echo")
	return run
}

// awaitNoTunnels wants every ssh to end that a host program has started.
func awaitNoTunnels(t testing.TB, user *sshd.User, others map[int]string) {
	t.Helper()
	var left map[int]string
	defer func() {
		if t.Failed() {
			t.Log("still running:", left)
		}
	}()
	check.Eventually(t, "every ssh to end", func() bool {
		left = user.Processes()
		return len(left) == len(others)
	})
}

func TestE2ESSHRollsBackAClosedPortWhileOldSessionsAreAlive(t *testing.T) {
	l := startSSHLab(t)
	before, inOldSession, sessions := l.Files(), l.session(), l.user.Processes()
	finish := l.Background(rig.GuardAt(t, l.atDesk, forced, `patch /firewall/rules/no_ssh {"enabled":true}, await /`))

	l.AwaitCut("192.168.1.1:22")
	check.Equal(t, "the old session", inOldSession("echo alive"), "alive")
	overMaster := check.Exits(t, 0, l.user.Command("gw", "echo $SSH_CONNECTION"))
	check.Equal(t, "a new session's connection", strings.TrimSpace(overMaster), inOldSession("echo $SSH_CONNECTION"))

	check.Contains(t, finish(70), "did not reach the router", "cause: deadline")
	l.WantAsBefore(before, "deadline")
	check.Contains(t, check.Exits(t, 0, rig.GuardAt(t, l.atDesk, "", "rule later")), "acked")
	l.AwaitEnd(l.LatestWindow(), "committed")
	awaitNoTunnels(t, l.user, sessions)
}

func TestE2ESSHAcksAtTheNewPort(t *testing.T) {
	l := startSSHLab(t)
	const move = `patch /dropbear/instances/main {"port":2222}`
	check.Contains(t, check.Exits(t, 0, rig.GuardAt(t, l.atDesk, "--ack-via ssh://gw:2222", move)), "acked")
	l.AwaitEnd(l.LatestWindow(), "committed")
	l.AwaitOpen("192.168.1.1:2222")
	l.AwaitCut("192.168.1.1:22")
}

// The lab's network follows its reload a second late. A slow login that begins within that second
// opens its tunnel when all has settled, and the router cannot tell it from a new one.
func TestE2ESSHAckStraightAfterAReloadNeedsALaterLogin(t *testing.T) {
	l := startSSHLab(t)
	token := l.Arm(`"resources":["network"],"timeout":300`)
	l.AddRoute("good").OK()
	check.Exits(t, 0, l.atDesk(rig.Bin+"/uapictl", "ack", token))
	l.AwaitEnd(token, "committed")

	l.user.Know("gw", l.dropbear, "ProxyJump jump", "KnownHostsCommand /bin/sleep 2.5")
	// The network's reload loads this too.
	rejectSSH := strings.NewReplacer("enabled '0'", "enabled '1'", "DROP", "REJECT")
	l.Write("/etc/config/firewall", rejectSSH.Replace(l.File("firewall")))
	token = l.Arm(`"resources":["network"],"timeout":300`)
	l.AddRoute("bad").OK()
	check.Contains(t, check.Exits(t, 1, l.atDesk(rig.Bin+"/uapictl", "ack", token)), "ssh://gw")
	check.Equal(t, "the window is still open", l.Window(token).Live(), true)
}
