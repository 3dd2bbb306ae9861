package fleet

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

func numbered(n int) (hosts []string) {
	for i := range n {
		hosts = append(hosts, fmt.Sprintf("r%03d", i))
	}
	return hosts
}

func TestFleetConvergesAroundOfflineRouters(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, numbered(50)...)
	offline := []string{"r000", "r001", "r017", "r030", "r049"}
	// Their ports stay taken, so that no router of another test can answer for them.
	for _, host := range offline {
		server := httptest.NewUnstartedServer(nil)
		server.Config.ConnState = func(c net.Conn, _ http.ConnState) { c.Close() }
		server.Start()
		t.Cleanup(server.Close)
		s.Routers[host].Stop()
		s.Routers[host].Endpoint = "https://" + server.Listener.Addr().String() + "/api/v3"
	}
	s.Bind()
	s.Put("hosts/spare.yaml", estate.Documents("type: Host\nname: spare"))
	s.Layer("base", 0, estate.FleetRule("allow_web", "80"))
	reports := s.Reports(1, "apply", "--auto-approve")
	check.Equal(t, "outcomes", outcomes(reports), map[string]int{"applied": 45, "offline": 5, "unbound": 1})
	for host, r := range s.Routers {
		hasRule := strings.Contains(r.File("firewall"), "allow_web")
		check.Equal(t, host+" has the rule", hasRule, !slices.Contains(offline, host))
	}
	out := s.Fleet(1, "plan")
	check.Equal(t, "plans shown for the 45", strings.Count(out, "1 unchanged"), 1)
	check.Lines(t, out, `^r017 .* offline$`, `^45 converged, 5 offline, 1 unbound$`)
	s.Fleet(0, "plan", "--host", "r002", "--detailed-exitcode")
	s.Fleet(1, "plan", "--host", "spare")
}

func TestFleetStopsAtTheCanaryAndAtTheFailureLimit(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, numbered(7)...)
	before := s.Routers["r000"].Files()
	s.Layer("base", 0, estate.FleetRule("allow_web", "6666"))
	s.Routers["r000"].Write("/sandbox/firewall.reject", "6666\n")
	reports := s.Reports(1, "apply", "--auto-approve", "--max-failures", "5")
	check.Equal(t, "outcomes", outcomes(reports), map[string]int{"rolled_back": 1, "skipped": 6})
	for host, r := range s.Routers {
		r.WantFiles(before)
		if host != "r000" {
			r.WantReloads()
			check.Equal(t, "windows on "+host, len(rig.Decode[[]struct{}](r.Get("/confirm"))), 0)
		}
	}
	check.Lines(t, s.Fleet(0, "status"), `^r000 .* rolled back `, `^r001 .* never applied `)

	// The canary, and then the others until the second has failed.
	s.Routers["r000"].Remove("/sandbox/firewall.reject")
	s.Routers["r001"].Write("/sandbox/firewall.reject", "6666\n")
	s.Routers["r004"].Write("/sandbox/firewall.reject", "6666\n")
	var got []string
	for _, r := range s.Reports(1, "apply", "--auto-approve", "--parallel", "1", "--max-failures", "2") {
		got = append(got, r.Outcome)
	}
	want := []string{"applied", "rolled_back", "applied", "applied", "rolled_back", "skipped", "skipped"}
	check.Equal(t, "outcomes", got, want)
}

func TestFleetDoesNotWaitForItsSlowestHost(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "a", "b", "c")
	s.Layer("base", 0, estate.FleetRule("allow_web", "80"))
	release := s.Routers["a"].HoldFirewall()
	cmd := s.Command("fleet", "apply", "--auto-approve", "--canary", "0", "--parallel", "2")
	check.Must(t, cmd.Start())
	s.Routers["c"].AwaitReloads(1)
	check.Lacks(t, s.Routers["a"].Get("/confirm").Body, `"committed"`)
	release()
	check.Must(t, cmd.Wait())
}

func TestFleetTriesEachLayersChangeOnACanary(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "a", "b", "c")
	const north = "type: Layer\nname: north\nmatch: {labels: {datum/host: a}}"
	const south = "type: Layer\nname: south\nmatch: {noneOf: {datum/host: a}}"
	s.Put("north/layer.yaml", estate.Documents(north, estate.FleetRule("web", "80")))
	s.Put("south/layer.yaml", estate.Documents(south, estate.FleetRule("web", "6666")))
	s.Routers["b"].Write("/sandbox/firewall.reject", "6666\n")
	reports := s.Reports(1, "apply", "--auto-approve")
	check.Equal(t, "outcomes", outcomes(reports), map[string]int{"applied": 1, "rolled_back": 1, "skipped": 1})
}

func TestFleetRollsBackAFileAndRemovesAPackageOnlyAfterTheAck(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "a")
	r := s.Routers["a"].WithSystemTools()
	r.Write("/sandbox/db/telnet", "")
	s.Layer("base", 0,
		"type: File\nname: app\ndesired: {path: /etc/app.conf, content: x, service: lldpd}",
		"type: Package\nname: telnet\ndesired: {state: absent}")
	check.Lines(t, s.Fleet(0, "plan"), `^create File\[app\]$`, `Package\[telnet\] \(not guarded\)$`, `guarded: +files$`)
	s.Bind(`guard: {checks: [["false"]]}`)
	check.Equal(t, "outcomes", outcomes(s.Reports(1, "apply", "--auto-approve")), map[string]int{"rolled_back": 1})
	check.Equal(t, "as before", !r.Exists("/etc/app.conf") && r.Exists("/sandbox/db/telnet"), true)
	r.WantReloads("lldpd", "lldpd")

	s.Bind()
	s.Fleet(0, "apply", "--auto-approve")
	check.Equal(t, "as declared", r.Exists("/etc/app.conf") && !r.Exists("/sandbox/db/telnet"), true)
	s.WantIdle()
}

func TestFleetChecksChangesThatAreNotGuarded(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "a", "b")
	s.Bind(`guard: {checks: [["false"]]}`)
	for _, r := range s.Routers {
		r.WithSystemTools().Write("/sandbox/db/app", "")
	}
	s.Layer("base", 0, "type: Package\nname: app\ndesired: {state: absent}")
	reports := s.Reports(1, "apply", "--auto-approve")
	check.Equal(t, "outcomes", outcomes(reports), map[string]int{"partial": 1, "skipped": 1})
	check.Equal(t, "the package on b", s.Routers["b"].Exists("/sandbox/db/app"), true)

	// Nor does reconcile take it further, whether the canary now looks converged, or is gone.
	commitAll(t, s.Dir)
	log := reconciling(s, "enforce")
	log.await("1 held, 1 skipped", 2)
	s.Routers["a"].Stop()
	log.await("1 skipped", 4)
	check.Eventually(t, "the status", func() bool { return strings.Contains(s.Fleet(0, "status"), "unknown: ") })
	check.Equal(t, "the package on b", s.Routers["b"].Exists("/sandbox/db/app"), true)
}

// A reconciler is a running "fleet reconcile".
type reconciler struct {
	*exec.Cmd
	t   testing.TB
	log string
}

// reconciling has each pass written, news or not, so that a test can count them.
func reconciling(s *estate.Squad, mode string) reconciler {
	return startReconcile(s, "-v", "--mode", mode)
}

func startReconcile(s *estate.Squad, flags ...string) reconciler {
	r := reconciler{
		Cmd: s.Command(append([]string{"fleet", "reconcile", "--interval", "50ms"}, flags...)...),
		t:   s.T,
		log: filepath.Join(s.T.TempDir(), "log"),
	}
	log, err := os.Create(r.log)
	check.Must(s.T, err)
	defer log.Close()
	r.Stdout, r.Stderr = log, log
	check.Must(s.T, r.Start())
	s.T.Cleanup(func() { _, _ = r.Process.Kill(), r.Wait() })
	return r
}

func (r reconciler) await(text string, times int) {
	r.t.Helper()
	check.Eventually(r.t, text, func() bool {
		log, _ := os.ReadFile(r.log)
		return strings.Count(string(log), text) >= times
	})
}

func TestFleetSettlesAfterAKill(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	r := s.Routers["gw"]
	s.Layer("base", 0, estate.FleetRule("allow_web", "80"))
	release, cmd := r.HoldFirewall(), s.Command("fleet", "apply", "--auto-approve")
	check.Must(t, cmd.Start())
	r.AwaitReloads(1)
	estate.Kill(t, cmd)
	release()
	check.Lines(t, s.Fleet(0, "status"), `^gw .* applying `)
	check.Contains(t, s.Fleet(0, "apply", "--auto-approve"), "create FirewallRule[allow_web]")
	s.WantIdle()
}

func TestFleetAsksAndJudgesBeforeItWrites(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	before := s.Routers["gw"].Files()
	s.Layer("base", 0, estate.FleetRule("allow_web", "80"))
	s.Fleet(1, "apply")
	s.Put("policy/no-create.cue", "changes: [...{action: !=\"create\"}]\n")
	check.Contains(t, s.Fleet(5, "apply", "--auto-approve", "--policy", "policy/no-create.cue"), "host gw")
	s.Routers["gw"].WantFiles(before)
}

// commitAll makes a directory a repository if need be, and returns the new commit.
func commitAll(t testing.TB, dir string) string {
	repo, err := git.PlainOpen(dir)
	if err != nil {
		repo, err = git.PlainInit(dir, false)
	}
	check.Must(t, err)
	tree, err := repo.Worktree()
	check.Must(t, err)
	check.Must(t, tree.AddWithOptions(&git.AddOptions{All: true}))
	author := &object.Signature{Name: "test", When: time.Now()}
	commit, err := tree.Commit("A change", &git.CommitOptions{Author: author})
	check.Must(t, err)
	return commit.String()
}

func TestFleetReconciles(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "a", "b")
	a, b := s.Routers["a"], s.Routers["b"]
	s.Layer("base", 0, estate.FleetRule("allow_web", "80"))
	first := commitAll(t, s.Dir)
	s.Layer("base", 0, estate.FleetRule("uncommitted", "81"))
	check.Contains(t, s.Fleet(0, "plan"), first+" (dirty)")

	observer := reconciling(s, "observe")
	observer.await("create FirewallRule[allow_web]", 2)
	check.Must(t, observer.Process.Signal(os.Interrupt))
	check.Must(t, observer.Wait())
	a.WantReloads()

	await := reconciling(s, "enforce").await
	await("2 converged", 1)
	check.Lacks(t, a.File("firewall"), "uncommitted")
	check.Contains(t, s.Fleet(0, "status"), first[:12])
	b.Call("DELETE", "/firewall/rules/allow_web", "").Want(204)
	await("1 applied, 1 converged", 1)
	check.Contains(t, b.File("firewall"), "allow_web")

	s.Layer("base", 0, "type: Nonsense\nname: x")
	commitAll(t, s.Dir)
	await("there is no type Nonsense", 2)

	a.Write("/sandbox/firewall.reject", "6666\n")
	s.Layer("base", 0, estate.FleetRule("allow_web", "6666"))
	commitAll(t, s.Dir)
	await("1 held, 1 skipped", 1)
	reloads := a.Reloads()
	await("1 held, 1 skipped", 3)
	a.WantReloads(reloads...)
	check.Lacks(t, b.File("firewall"), "6666")

	s.Layer("base", 0, estate.FleetRule("allow_web", "8080"))
	commitAll(t, s.Dir)
	await("2 applied", 2)
	check.Contains(t, b.File("firewall"), "8080")
}

// requests counts those that the router has answered.
func requests(r *rig.Router) (total int) {
	counter := regexp.MustCompile(`(?m)^uapi_requests_total\{.*\} (\d+)$`)
	for _, count := range counter.FindAllStringSubmatch(r.Get("/metrics").Body, -1) {
		n, _ := strconv.Atoi(count[1])
		total += n
	}
	return total
}

func TestFleetReadsCollectionsNotItems(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	r := s.Routers["gw"]
	var rules []string
	for i := range 40 {
		rules = append(rules, estate.FleetRule(fmt.Sprint("rule", i), fmt.Sprint(1000+i)))
	}
	s.Layer("base", 0, rules...)
	s.Fleet(0, "apply", "--auto-approve")
	r.WantReloads("firewall")
	before := requests(r)
	s.WantIdle()
	check.Equal(t, "requests", requests(r)-before, 1)
}

func TestAFaultInTheModelAsksNoRouter(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	e := estate.New(t)
	e.Put("h.yaml", estate.Documents("type: Host\nname: h", "type: Host\nname: z"))
	e.Put("l0/layer.yaml", estate.Documents(
		"type: Layer\nname: l\nmatch: {labels: {datum/host: z}}",
		"type: FirewallRule\nname: r\ndesired: {target: ALLOW}",
	))
	e.Put("bindings.yaml", "h: {endpoint: '"+server.URL+"', token: t}\n")
	refusal := e.Pravo(6, "fleet", "apply", "--auto-approve", "--bindings", "bindings.yaml")
	check.Contains(t, refusal, "l0/layer.yaml:9: ")
	check.Equal(t, "requests", requests.Load(), 0)
}

func TestExampleFleetIsValid(t *testing.T) {
	t.Parallel()
	e := estate.New(t)
	check.Must(t, os.CopyFS(e.Dir, os.DirFS("../../examples/fleet")))
	check.Contains(t, e.Pravo(0, "fleet", "validate"), "5 hosts, 5 layers")
}
