//go:build e2e

package fleet

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/measure"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/uapi/client"
)

// numberFrom returns a variable of the environment, or if that is empty the usual number.
func numberFrom(b *testing.B, name string, usual int) int {
	if os.Getenv(name) == "" {
		return usual
	}
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil || n < 1 {
		b.Fatalf("%s must be a number above 0", name)
	}
	return n
}

// squadOf runs the programs in bin, on the host and on the routers. Their init scripts do not use procd,
// so there is no health to wait for.
func squadOf(b *testing.B, bin string, hosts ...string) *estate.Squad {
	s := estate.NewSquad(b)
	s.Prepare = func(args ...string) *exec.Cmd { return exec.Command(filepath.Join(bin, "pravo"), args[1:]...) }
	for _, host := range hosts {
		r := rig.NewRouter(b)
		r.Bin = bin
		r.Write("/sandbox/init", "#!/bin/sh\necho \"Syntax: $0 [command]\"\n")
		s.Routers[host] = r.Start()
		s.Put("hosts/"+host+".yaml", estate.Documents("type: Host\nname: "+host))
	}
	s.Bind()
	return s
}

// familyMB is the memory of a process and its children.
func familyMB(pid string) float64 {
	statm, _ := os.ReadFile("/proc/" + pid + "/statm") // it may have ended
	var size, resident int
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	total := float64(resident*os.Getpagesize()) / 1e6
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, name := range threads {
		children, _ := os.ReadFile(name)
		for child := range strings.FieldsSeq(string(children)) {
			total += familyMB(child)
		}
	}
	return total
}

// A cost is that of a command with its children. The memory is sampled.
type cost struct{ seconds, cpu, megabytes float64 }

// costOf runs a fleet command that must end with code.
func costOf(s *estate.Squad, code int, args ...string) (c cost) {
	var output bytes.Buffer
	cmd := s.Command(append([]string{"fleet"}, args...)...)
	cmd.Stdout, cmd.Stderr = &output, &output
	began, ended := time.Now(), make(chan error)
	check.Must(s.T, cmd.Start())
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			if cmd.ProcessState.ExitCode() != code {
				s.T.Fatalf("%v: got %v, want exit code %d\n%s", args, err, code, output.Bytes()[max(0, output.Len()-2000):])
			}
			c.seconds = time.Since(began).Seconds()
			c.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
			return c
		case <-time.After(50 * time.Millisecond):
			c.megabytes = max(c.megabytes, familyMB(fmt.Sprint(cmd.Process.Pid)))
		}
	}
}

func (c cost) report(b *testing.B, name string) {
	b.ReportMetric(c.seconds, name+"-s")
	b.ReportMetric(c.cpu, name+"-cpu-s")
	b.ReportMetric(c.megabytes, name+"-MB")
}

// changeOneRule gives every host something to plan.
func changeOneRule(s *estate.Squad) { s.Layer("change", 10, estate.FleetRule("rule1", "8443")) }

// applyAndPlan is the first apply to some routers, and then a plan with a change on each.
func applyAndPlan(b *testing.B, name, bin string, routers int) (apply, plan cost) {
	s := squadOf(b, bin, numbered(routers)...)
	s.Layer("base", 0, manyResources(100)...)
	last := s.Routers[numbered(routers)[routers-1]]
	before := requests(last)
	apply = costOf(s, 0, "apply", "--auto-approve")
	b.ReportMetric(float64(requests(last)-before), name+"-apply-requests")
	changeOneRule(s)
	plan = costOf(s, 2, "plan", "--detailed-exitcode")
	for _, r := range s.Routers {
		r.Stop()
	}
	apply.report(b, name+"-apply")
	plan.report(b, name+"-plan")
	return apply, plan
}

// BenchmarkFleetBesideTheFirstRelease gives each release routers of its own.
func BenchmarkFleetBesideTheFirstRelease(b *testing.B) {
	first := os.Getenv("UAPI_TEST_PREVIOUS_BIN")
	if first == "" {
		b.Skip(`UAPI_TEST_PREVIOUS_BIN is not set; run "make bench"`)
	}
	routers := numberFrom(b, "ROUTERS", 20)
	apply, plan := applyAndPlan(b, "now", rig.Bin, routers)
	oldApply, oldPlan := applyAndPlan(b, "old", first, routers)
	b.ReportMetric(oldApply.seconds/apply.seconds, "x-apply")
	b.ReportMetric(oldApply.cpu/apply.cpu, "x-apply-cpu")
	b.ReportMetric(oldPlan.seconds/plan.seconds, "x-plan")
	b.ReportMetric(oldPlan.cpu/plan.cpu, "x-plan-cpu")
}

// fetchAll reads each router's whole state over a connection of its own, as many at once as pravo does.
func fetchAll(b *testing.B, c *crowd) (seconds float64) {
	began := time.Now()
	var all errgroup.Group
	all.SetLimit(64)
	for host := range c.routers {
		all.Go(func() error {
			router, err := client.New(client.Config{Endpoint: c.endpoint(host), Token: "any", Fingerprint: c.fingerprint()})
			if err != nil {
				return err
			}
			defer router.Close()
			_, err = router.Do(b.Context(), client.Request{Method: http.MethodPost, Path: "/state", Body: []byte("{}")})
			return err
		})
	}
	check.Must(b, all.Wait())
	return time.Since(began).Seconds()
}

// BenchmarkFleetOfAThousand has one process stand in for the routers.
func BenchmarkFleetOfAThousand(b *testing.B) {
	s := estate.NewSquad(b)
	c := newCrowd(s, numbered(numberFrom(b, "CROWD", 1000)))
	s.Layer("base", 0, manyResources(100)...)
	first := costOf(s, 0, "apply", "--auto-approve")
	b.Run("apply", func(b *testing.B) { first.report(b, "apply") })
	b.Run("idle", func(b *testing.B) { besidePlain(b, s, c, 0, func() string { return ".pravo/state" }) })
	b.Run("fresh", func(b *testing.B) { besidePlain(b, s, c, 0, b.TempDir) })
	changeOneRule(s)
	b.Run("changed", func(b *testing.B) { besidePlain(b, s, c, 2, func() string { return ".pravo/state" }) })
}

// besidePlain lets a plan take turns with the plain fetch and the resolve.
func besidePlain(b *testing.B, s *estate.Squad, c *crowd, code int, state func() string) {
	var plain, seconds, cpu, megabytes []float64
	for range 3 {
		// Without bindings, a plan resolves every host and fails. "validate" checks much more.
		plain = append(plain, fetchAll(b, c)+costOf(s, 1, "plan", "--bindings=").seconds)
		plan := costOf(s, code, "plan", "--detailed-exitcode", "--state", state())
		seconds, cpu, megabytes = append(seconds, plan.seconds), append(cpu, plan.cpu), append(megabytes, plan.megabytes)
	}
	cost{measure.Median(seconds), measure.Median(cpu), slices.Max(megabytes)}.report(b, "plan")
	b.ReportMetric(measure.Ratio(seconds, plain), "x-plain")
}

// BenchmarkFleetOfOneLargeRouter is the first apply of 200 rules and of 2,000, each to a new router.
func BenchmarkFleetOfOneLargeRouter(b *testing.B) {
	seconds := map[int][]float64{}
	var daemonMiB float64
	for range 3 {
		for _, n := range []int{200, 2000} {
			s := squadOf(b, rig.Bin, "gw")
			var rules []string
			for i := range n {
				rules = append(rules, estate.FleetRule(fmt.Sprint("rule", i), fmt.Sprint(1000+i)))
			}
			s.Layer("base", 0, rules...)
			seconds[n] = append(seconds[n], costOf(s, 0, "apply", "--auto-approve").seconds)
			daemonMiB = max(daemonMiB, peakMiB(b, s.Routers["gw"].API.Pid()))
			s.Routers["gw"].Stop()
		}
	}
	b.ReportMetric(measure.Ratio(seconds[2000], seconds[200]), "x-time")
	b.ReportMetric(measure.Median(seconds[2000]), "s-for-2000")
	b.ReportMetric(daemonMiB, "daemon-MiB")
}

func peakMiB(b *testing.B, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check.Must(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	check.Must(b, err)
	return kibibytes / 1024
}

// BenchmarkFleetTraffic counts on a router whose services are watched, so it includes the wait for health.
func BenchmarkFleetTraffic(b *testing.B) {
	s := estate.NewSquad(b, "gw")
	s.Layer("base", 0, manyResources(100)...)
	tap := tapped(s, "gw")
	s.Fleet(0, "apply", "--auto-approve")
	requests, _ := tap.take()
	b.ReportMetric(float64(len(requests)), "apply-requests")
	s.Fleet(0, "plan", "--detailed-exitcode")
	_, answered := tap.take()
	b.ReportMetric(float64(answered), "unchanged-bytes")
}

func BenchmarkFleetResolve(b *testing.B) {
	squads := map[int]*estate.Squad{}
	for _, n := range []int{100, 1000} {
		squads[n] = estate.NewSquad(b)
		squads[n].Layer("base", 0, manyResources(200)...)
		for _, host := range numbered(n) {
			squads[n].Put("hosts/"+host+"/host.yaml", estate.Documents(
				"type: Host\nname: "+host,
				"type: Layer\nname: "+host+"\nprecedence: 50\nmatch: {labels: {datum/host: "+host+"}}",
				estate.FleetRule("rule0", "22"),
			))
		}
	}
	var small, large []float64
	for range 5 {
		few, _ := measure.Cost(b, squads[100].Command("fleet", "validate"))
		many, _ := measure.Cost(b, squads[1000].Command("fleet", "validate"))
		small, large = append(small, few), append(large, many)
	}
	b.ReportMetric(measure.Ratio(large, small), "x-time")
	b.ReportMetric(measure.Median(large), "s-for-1000")
}
