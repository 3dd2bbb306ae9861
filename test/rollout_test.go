package test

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
)

func numbered(n int) (hosts []string) {
	for i := range n {
		hosts = append(hosts, fmt.Sprintf("r%03d", i))
	}
	return hosts
}

func TestFleetConvergesAroundOfflineRouters(t *testing.T) {
	t.Parallel()
	s := newSquad(t, numbered(50)...)
	offline := []string{"r000", "r001", "r017", "r030", "r049"}
	// Their ports stay taken, so that no router of another test can answer for them.
	for _, host := range offline {
		server := httptest.NewUnstartedServer(nil)
		server.Config.ConnState = func(c net.Conn, _ http.ConnState) { c.Close() }
		server.Start()
		t.Cleanup(server.Close)
		s.routers[host].Stop()
		s.routers[host].Endpoint = "https://" + server.Listener.Addr().String() + "/api/v3"
	}
	s.bind()
	s.put("hosts/spare.yaml", documents("type: Host\nname: spare"))
	s.layer("base", 0, fleetRule("allow_web", "80"))
	equal(t, "outcomes", outcomes(s.reports(1, "apply", "--auto-approve")), map[string]int{"applied": 45, "offline": 5, "unbound": 1})
	for host, r := range s.routers {
		equal(t, host+" has the rule", strings.Contains(r.file("firewall"), "allow_web"), !slices.Contains(offline, host))
	}
	out := s.fleet(1, "plan")
	equal(t, "plans shown for the 45", strings.Count(out, "1 unchanged"), 1)
	wantLines(t, out, `^r017 .* offline$`, `^45 converged, 5 offline, 1 unbound$`)
	s.fleet(0, "plan", "--host", "r002", "--detailed-exitcode")
	s.fleet(1, "plan", "--host", "spare")
}

func TestFleetStopsAtTheCanaryAndAtTheFailureLimit(t *testing.T) {
	t.Parallel()
	s := newSquad(t, numbered(7)...)
	before := s.routers["r000"].files()
	s.layer("base", 0, fleetRule("allow_web", "6666"))
	s.routers["r000"].write("/sandbox/firewall.reject", "6666\n")
	equal(t, "outcomes", outcomes(s.reports(1, "apply", "--auto-approve", "--max-failures", "5")), map[string]int{"rolled_back": 1, "skipped": 6})
	for host, r := range s.routers {
		if r.wantFiles(before); host != "r000" {
			r.wantReloads()
			equal(t, "windows on "+host, len(decode[[]struct{}](r.get("/confirm"))), 0)
		}
	}
	wantLines(t, s.fleet(0, "status"), `^r000 .* rolled back `, `^r001 .* never applied `)

	// The canary, then waves of two. The second failure is in the second wave.
	s.routers["r000"].remove("/sandbox/firewall.reject")
	s.routers["r001"].write("/sandbox/firewall.reject", "6666\n")
	s.routers["r004"].write("/sandbox/firewall.reject", "6666\n")
	var got []string
	for _, r := range s.reports(1, "apply", "--auto-approve", "--parallel", "2", "--max-failures", "2") {
		got = append(got, r.Outcome)
	}
	equal(t, "outcomes", got, []string{"applied", "rolled_back", "applied", "applied", "rolled_back", "skipped", "skipped"})
}

func TestFleetTriesEachLayersChangeOnACanary(t *testing.T) {
	t.Parallel()
	s := newSquad(t, "a", "b", "c")
	s.put("north/layer.yaml", documents("type: Layer\nname: north\nmatch: {labels: {datum/host: a}}", fleetRule("web", "80")))
	s.put("south/layer.yaml", documents("type: Layer\nname: south\nmatch: {noneOf: {datum/host: a}}", fleetRule("web", "6666")))
	s.routers["b"].write("/sandbox/firewall.reject", "6666\n")
	equal(t, "outcomes", outcomes(s.reports(1, "apply", "--auto-approve")), map[string]int{"applied": 1, "rolled_back": 1, "skipped": 1})
}

func TestFleetChecksChangesThatAreNotGuarded(t *testing.T) {
	t.Parallel()
	s := newSquad(t, "a", "b")
	s.bind(`guard: {checks: [["false"]]}`)
	s.layer("base", 0, "type: File\nname: app\ndesired: {path: /etc/app.conf, content: bad}")
	equal(t, "outcomes", outcomes(s.reports(1, "apply", "--auto-approve")), map[string]int{"partial": 1, "skipped": 1})
	equal(t, "the file on b", s.routers["b"].exists("/etc/app.conf"), false)

	// Nor does reconcile take it further, whether the canary now looks converged, or is gone.
	commitAll(t, s.dir)
	log := s.reconciling("enforce")
	log.await("1 held, 1 skipped", 2)
	s.routers["a"].Stop()
	log.await("1 skipped", 4)
	eventually(t, "the status", func() bool { return strings.Contains(s.fleet(0, "status"), "unknown: ") })
	equal(t, "the file on b", s.routers["b"].exists("/etc/app.conf"), false)
}

// A reconciler is a running "fleet reconcile".
type reconciler struct {
	*exec.Cmd
	t   testing.TB
	log string
}

func (s *squad) reconciling(mode string) reconciler {
	r := reconciler{s.command("fleet", "reconcile", "--interval", "50ms", "--mode", mode), s.t, filepath.Join(s.t.TempDir(), "log")}
	log, err := os.Create(r.log)
	must(s.t, err)
	defer log.Close()
	r.Stdout, r.Stderr = log, log
	must(s.t, r.Start())
	s.t.Cleanup(func() { _, _ = r.Process.Kill(), r.Wait() })
	return r
}

func (r reconciler) await(text string, times int) {
	r.t.Helper()
	eventually(r.t, text, func() bool { log, _ := os.ReadFile(r.log); return strings.Count(string(log), text) >= times })
}

func TestFleetSettlesAfterAKill(t *testing.T) {
	t.Parallel()
	s := newSquad(t, "gw")
	r := s.routers["gw"]
	s.layer("base", 0, fleetRule("allow_web", "80"))
	release, cmd := r.holdFirewall(), s.command("fleet", "apply", "--auto-approve")
	must(t, cmd.Start())
	r.awaitReloads(1)
	kill(t, cmd)
	release()
	wantLines(t, s.fleet(0, "status"), `^gw .* applying `)
	contains(t, s.fleet(0, "apply", "--auto-approve"), "create FirewallRule[allow_web]")
	s.wantIdle()
}

func TestFleetAsksAndJudgesBeforeItWrites(t *testing.T) {
	t.Parallel()
	s := newSquad(t, "gw")
	before := s.routers["gw"].files()
	s.layer("base", 0, fleetRule("allow_web", "80"))
	s.fleet(1, "apply")
	s.put("policy/no-create.cue", "changes: [...{action: !=\"create\"}]\n")
	contains(t, s.fleet(5, "apply", "--auto-approve", "--policy", "policy/no-create.cue"), "host gw")
	s.routers["gw"].wantFiles(before)
}

// commitAll makes a directory a repository if need be, and returns the new commit.
func commitAll(t testing.TB, dir string) string {
	repo, err := git.PlainOpen(dir)
	if err != nil {
		repo, err = git.PlainInit(dir, false)
	}
	must(t, err)
	tree, err := repo.Worktree()
	must(t, err)
	must(t, tree.AddWithOptions(&git.AddOptions{All: true}))
	commit, err := tree.Commit("A change", &git.CommitOptions{Author: &object.Signature{Name: "test", When: time.Now()}})
	must(t, err)
	return commit.String()
}

func TestFleetReconciles(t *testing.T) {
	t.Parallel()
	s := newSquad(t, "a", "b")
	a, b := s.routers["a"], s.routers["b"]
	s.layer("base", 0, fleetRule("allow_web", "80"))
	first := commitAll(t, s.dir)
	s.layer("base", 0, fleetRule("uncommitted", "81"))
	contains(t, s.fleet(0, "plan"), first+" (dirty)")

	observer := s.reconciling("observe")
	observer.await("create FirewallRule[allow_web]", 2)
	must(t, observer.Process.Signal(os.Interrupt))
	must(t, observer.Wait())
	a.wantReloads()

	await := s.reconciling("enforce").await
	await("2 converged", 1)
	lacks(t, a.file("firewall"), "uncommitted")
	contains(t, s.fleet(0, "status"), first[:12])
	b.call("DELETE", "/firewall/rules/allow_web", "").want(204)
	await("1 applied, 1 converged", 1)
	contains(t, b.file("firewall"), "allow_web")

	s.layer("base", 0, "type: Nonsense\nname: x")
	commitAll(t, s.dir)
	await("there is no type Nonsense", 2)

	a.write("/sandbox/firewall.reject", "6666\n")
	s.layer("base", 0, fleetRule("allow_web", "6666"))
	commitAll(t, s.dir)
	await("1 held, 1 skipped", 1)
	reloads := a.Reloads()
	await("1 held, 1 skipped", 3)
	a.wantReloads(reloads...)
	lacks(t, b.file("firewall"), "6666")

	s.layer("base", 0, fleetRule("allow_web", "8080"))
	commitAll(t, s.dir)
	await("2 applied", 2)
	contains(t, b.file("firewall"), "8080")
}

// requests counts those that the router has answered.
func (r *router) requests() (total int) {
	for _, count := range regexp.MustCompile(`(?m)^uapi_requests_total\{.*\} (\d+)$`).FindAllStringSubmatch(r.get("/metrics").body, -1) {
		n, _ := strconv.Atoi(count[1])
		total += n
	}
	return total
}

func TestFleetReadsCollectionsNotItems(t *testing.T) {
	t.Parallel()
	s := newSquad(t, "gw")
	r := s.routers["gw"]
	var rules []string
	for i := range 40 {
		rules = append(rules, fleetRule(fmt.Sprint("rule", i), fmt.Sprint(1000+i)))
	}
	s.layer("base", 0, rules...)
	s.fleet(0, "apply", "--auto-approve")
	r.wantReloads("firewall")
	before := r.requests()
	s.wantIdle()
	equal(t, "requests", r.requests()-before, 1)
}

func TestAFaultInTheModelAsksNoRouter(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	e := newEstate(t)
	e.put("h.yaml", documents("type: Host\nname: h", "type: Host\nname: z"))
	e.put("l0/layer.yaml", documents("type: Layer\nname: l\nmatch: {labels: {datum/host: z}}", "type: FirewallRule\nname: r\ndesired: {target: ALLOW}"))
	e.put("bindings.yaml", "h: {endpoint: '"+server.URL+"', token: t}\n")
	contains(t, e.pravo(6, "fleet", "apply", "--auto-approve", "--bindings", "bindings.yaml"), "l0/layer.yaml:9: ")
	equal(t, "requests", requests.Load(), 0)
}

func TestExampleFleetIsValid(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	must(t, os.CopyFS(e.dir, os.DirFS("../examples/fleet")))
	contains(t, e.pravo(0, "fleet", "validate"), "5 hosts, 5 layers")
}
