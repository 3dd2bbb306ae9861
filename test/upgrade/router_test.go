package upgrade

import (
	"bytes"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/internal/upgradewire"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/later"
	"github.com/uapi/uapi/test/internal/rig"
)

var (
	//go:embed testdata/service.sh
	serviceScript string
	//go:embed testdata/manager.sh
	managerScript string

	daemons = []string{"apply-confirm", "uapi"}
)

const (
	bootLink = "/etc/rc.d/S12uapi-upgrade"
	record   = "/usr/lib/uapi/upgrade.json"
)

// A manager is where apk or opkg keeps things.
type manager struct{ program, database, info string }

var (
	apk  = manager{"/usr/bin/apk", "/lib/apk/db/installed", "/lib/apk/packages"}
	opkg = manager{"/bin/opkg", "/usr/lib/opkg/status", "/usr/lib/opkg/info"}
)

// A router is a sandbox with programs of its own, which its init scripts run.
type router struct {
	*rig.Router
	manager manager
}

func newRouter(t *testing.T, m manager) router {
	t.Helper()
	r := router{rig.NewRouter(t), m}
	t.Cleanup(r.killAll)
	r.Write(m.program, managerScript)
	r.Write("/etc/openwrt_release", "DISTRIB_RELEASE='25.12.0'\nDISTRIB_ARCH='x86_64'\n")
	r.Write("/etc/config/apply-confirm", "")
	r.Write("/lib/apk/db/lock", "")
	r.Write("/sandbox/later", later.Version()+"-r1\n")
	r.claimVersion(release.Version)
	for _, dir := range []string{"/usr/sbin", "/usr/share", "/etc/rc.d"} {
		check.Must(t, os.MkdirAll(r.Path(dir), 0o755))
	}
	for _, name := range daemons {
		program, err := os.ReadFile(filepath.Join(rig.Bin, name))
		check.Must(t, err)
		check.Must(t, r.WriteFile("/usr/sbin/"+name, string(program), 0o755))
		r.Write("/etc/init.d/"+name, serviceScript)
		r.Write(m.info+"/"+name+".list", fmt.Sprintf("/usr/sbin/%s\n/etc/init.d/%[1]s\n/etc/config/%[1]s\n", name))
		check.Must(t, os.Symlink("../init.d/"+name, r.Path("/etc/rc.d/S50"+name)))
	}
	secure, plain := fmt.Sprint("127.0.0.1:", rig.FreePort()), fmt.Sprint("127.0.0.1:", rig.FreePort())
	r.Endpoint, r.PlainEndpoint = "https://"+secure+"/api/v3", "http://"+plain+"/api/v3"
	r.Write("/sandbox/uapi.arguments", "serve --https "+secure+" --http "+plain+"\n")
	r.Write("/sandbox/apply-confirm.arguments", "supervise\n")
	r.Caller = r.Token("admin", "*:rw")
	r.Fingerprint = r.Run("uapi", "fingerprint")
	r.startDaemons()
	return r
}

// claimVersion sets what the package manager says of both packages.
func (r router) claimVersion(version string) {
	r.Write(r.manager.database, fmt.Sprintf("apply-confirm %s-r1\nuapi %[1]s-r1\n", version))
}

func (r router) startDaemons() {
	r.T.Helper()
	for _, name := range daemons {
		check.Must(r.T, exec.Command(r.Path("/etc/init.d/"+name), "restart").Run())
	}
	check.Eventually(r.T, "the daemon", func() bool { return r.Get("/auth/salt").Status == 200 })
}

// processes are those of this sandbox, by their command lines.
func (r router) processes() map[int]string {
	all := map[int]string{}
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		environment, _ := os.ReadFile("/proc/" + e.Name() + "/environ")
		pid, err := strconv.Atoi(e.Name())
		if err == nil && bytes.Contains(environment, []byte("UAPI_ROOT="+r.Dir+"\x00")) {
			line, _ := os.ReadFile("/proc/" + e.Name() + "/cmdline")
			all[pid] = string(line)
		}
	}
	return all
}

// killAll stops them all first, so that none acts on another's death.
func (r router) killAll() {
	for running := r.processes(); len(running) > 0; running = r.processes() {
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for pid := range running {
				_ = syscall.Kill(pid, signal) // it may have ended
			}
		}
	}
}

// reboot runs the upgrade's own boot script, if it has left one, and then the daemons.
func (r router) reboot() {
	r.T.Helper()
	r.killAll()
	for _, dir := range []string{"/var", "/tmp"} {
		r.Remove(dir)
		check.Must(r.T, os.Mkdir(r.Path(dir), 0o755))
	}
	if r.Exists(bootLink) {
		boot := exec.Command("sh", "-c", `. "$0"; PROG=$UAPI_ROOT$PROG; start() { exit 1; }; boot`, r.Path(bootLink))
		boot.Env = append(boot.Environ(), "UAPI_ROOT="+r.Dir)
		check.Exits(r.T, 0, boot)
	}
	r.startDaemons()
}

// flash describes each file that outlasts a reboot, but for the record of the last upgrade.
func (r router) flash() map[string]string {
	r.T.Helper()
	all := map[string]string{}
	for _, dir := range []string{"/etc", "/usr", "/lib", "/bin"} {
		_ = filepath.WalkDir(r.Path(dir), func(path string, entry fs.DirEntry, _ error) error {
			name := strings.TrimPrefix(path, r.Dir)
			if entry != nil && !entry.IsDir() && name != record && !strings.HasPrefix(entry.Name(), ".uapi.") {
				all[name] = describe(path)
			}
			return nil
		})
	}
	return all
}

// describe knows a program by its inode, so a copy is not taken for it.
func describe(path string) string {
	info, err := os.Lstat(path)
	if err != nil {
		return err.Error()
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && info.Size() > 1<<20 {
		return fmt.Sprint(info.Mode(), " inode ", stat.Ino, " size ", info.Size())
	}
	if target, err := os.Readlink(path); err == nil {
		return "link to " + target
	}
	data, _ := os.ReadFile(path)
	var kept strings.Builder
	for line := range strings.Lines(string(data)) {
		if !strings.Contains(line, "last_used_") { // the daemon notes that when it likes
			kept.WriteString(line)
		}
	}
	return fmt.Sprint(info.Mode(), " ", kept.String())
}

// awaitPhase returns the status of whichever daemon first answers with it.
func (r router) awaitPhase(phase upgradewire.Phase) (status upgradewire.Status) {
	r.T.Helper()
	check.Eventually(r.T, "phase "+string(phase), func() bool {
		if !strings.Contains(r.Read(record), `"phase":"`+string(phase)) {
			return false
		}
		answer := r.Get(upgradewire.DaemonsPath)
		if answer.Status == 200 {
			status = rig.Decode[upgradewire.Status](answer)
		}
		return answer.Status == 200
	})
	return status
}

func (r router) awaitTidy() {
	r.T.Helper()
	check.Eventually(r.T, "the guard to leave", func() bool { return !r.Exists("/etc/init.d/uapi-upgrade") })
	for _, name := range []string{"/usr/lib/uapi/upgrade", "/var/run/uapi/uploads", bootLink} {
		check.Equal(r.T, name+" exists", r.Exists(name), false)
	}
}

// wantRolledBack checks that the old daemon says so, that flash is as it was, and that a guarded change works.
func (r router) wantRolledBack(cause upgradewire.Cause, before map[string]string) {
	r.T.Helper()
	status := r.awaitPhase(upgradewire.RolledBack)
	check.Equal(r.T, "daemon and cause", []string{status.Daemon, string(status.Last.Cause)},
		[]string{release.Version, string(cause)})
	r.awaitTidy()
	check.Equal(r.T, "flash", r.flash(), before)
	r.Rollback(r.Arm(`"resources":["firewall"]`)).OK()
}

func (r router) wantUpgraded() {
	r.T.Helper()
	check.Equal(r.T, "daemon", r.awaitPhase(upgradewire.Committed).Daemon, later.Version())
	r.awaitTidy()
	check.Contains(r.T, r.Get("/packages/installed/apply-confirm").OK().Body, later.Version())
}

// fleetOf runs the test in parallel, on a fleet of routers named gw1, gw2 and so on.
func fleetOf(t *testing.T, managers ...manager) (*estate.Squad, []router) {
	t.Helper()
	t.Parallel()
	check.Must(t, buildFeed())
	s := estate.NewSquad(t)
	s.Env = append(s.Env, "UAPI_FEED="+shared)
	var routers []router
	for i, m := range managers {
		name := fmt.Sprint("gw", i+1)
		routers = append(routers, newRouter(t, m))
		s.Routers[name] = routers[i].Router
		s.Put("hosts/"+name+".yaml", estate.Documents("type: Host\nname: "+name))
	}
	s.Bind()
	return s, routers
}

func single(t *testing.T, m manager) (*estate.Squad, router) {
	t.Helper()
	s, routers := fleetOf(t, m)
	return s, routers[0]
}

// behindHub leaves the fleet no other way to gw1.
func behindHub(s *estate.Squad, r router) *rig.Hub {
	h := rig.StartedHub(r.T)
	h.Admit(r.Router, "gw1")
	r.Endpoint = ""
	s.Bind()
	return h
}

// The arguments of an upgrade that should be acked, and of one whose deadline the test waits for.
var (
	patient = []string{"upgrade", "--daemons", "--auto-approve", "--steady=1"}
	hasty   = []string{"upgrade", "--daemons", "--auto-approve", "--steady=1", "--timeout=5"}
)

// background starts a fleet command. wait returns all that it has printed, and its exit code.
func background(s *estate.Squad, args ...string) (cmd *exec.Cmd, wait func() (string, int)) {
	s.T.Helper()
	cmd = s.Command(append([]string{"fleet"}, args...)...)
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	check.Must(s.T, cmd.Start())
	s.T.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd, func() (string, int) {
		_ = cmd.Wait() // its exit code says it
		return out.String(), cmd.ProcessState.ExitCode()
	}
}

// withholdAck binds a check that lasts as long as pravo does.
func withholdAck(s *estate.Squad) {
	s.Bind(`guard: {checks: [[sh, -c, "while kill -0 $PPID; do sleep 0.2; done"]]}`)
}
