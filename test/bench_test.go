package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// withRules starts a router whose firewall has n rules, named r0 and up.
func withRules(b *testing.B, n int) *router {
	r := newRouter(b)
	text := "config defaults\n\toption input 'REJECT'\n\nconfig zone\n\toption name 'wan'\n"
	for i := range n {
		text += fmt.Sprintf("\nconfig rule 'r%d'\n\toption name 'Allow service %[1]d'\n\toption src 'wan'\n\tlist proto 'tcp'\n\tlist dest_port '%d'\n\toption target 'ACCEPT'\n", i, 1000+i)
	}
	r.write("/etc/config/firewall", text)
	b.ReportMetric(0, "ns/op")
	return r.start()
}

func (c *caller) reading(path string) load {
	return load{10, func(int, int) error { return c.hit("GET", path, "") }}
}

func BenchmarkRead(b *testing.B) {
	small, large := withRules(b, 200), withRules(b, 2000)
	bare := small.bare(small.get("/firewall/rules/r100").ok().body)
	rate := rates(b, bare.reading("/"), small.reading("/firewall/rules/r100"), large.reading("/firewall/rules/r1000"), small.reading("/firewall/rules?limit=200"))
	b.ReportMetric(median(rate[0]), "bare/s")
	b.ReportMetric(ratio(rate[1], rate[0]), "get/bare")
	b.ReportMetric(ratio(rate[2], rate[1]), "get2000/get")
	b.ReportMetric(ratio(rate[3], rate[0]), "list/bare")
}

func (c *caller) patching(clients int) load {
	return load{clients, func(client, n int) error {
		return c.hit("PATCH", fmt.Sprint("/firewall/rules/r", 100+client), fmt.Sprintf(`{"name":"changed %d"}`, n))
	}}
}

// bareWrite is the least that any writer must do.
func (r *router) bareWrite(text string) error {
	f, err := os.Create(r.Path("/etc/config/.bare"))
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Sync(), f.Close(), os.Rename(f.Name(), r.Path("/etc/config/bare")), exec.Command(r.Path("/etc/init.d/firewall"), "reload").Run())
}

func BenchmarkWrite(b *testing.B) {
	small, large := withRules(b, 200), withRules(b, 2000)
	text := small.file("firewall")
	rate := rates(b, load{1, func(int, int) error { return small.bareWrite(text) }}, small.patching(1), small.patching(10), large.patching(1))
	b.ReportMetric(median(rate[0]), "bare/s")
	b.ReportMetric(ratio(rate[0], rate[1]), "patch-time/bare")
	b.ReportMetric(ratio(rate[2], rate[1]), "ten-clients/one")
	b.ReportMetric(ratio(rate[1], rate[3]), "time2000/time200")
}

// statusOf reads one figure from the status file in a directory of /proc.
func statusOf(t testing.TB, dir, field string) float64 {
	status, err := os.ReadFile(dir + "/status")
	must(t, err)
	figure, err := strconv.ParseFloat(regexp.MustCompile(`\n` + field + `:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64)
	must(t, err)
	return figure
}

func (r *router) mebibytes(field string) float64 {
	return statusOf(r.t, fmt.Sprint("/proc/", r.API.Pid()), field) / 1024
}

func BenchmarkMemory(b *testing.B) {
	r := withRules(b, 200)
	r.keptAlive().get("/firewall/rules/r1").ok()
	b.ReportMetric(r.mebibytes("VmRSS"), "MiB-idle")
	rates(b, r.reading("/firewall/rules?limit=200"), r.patching(10))
	b.ReportMetric(r.mebibytes("VmHWM"), "MiB-busy")
	time.Sleep(5 * time.Second)
	b.ReportMetric(r.mebibytes("VmRSS"), "MiB-rested")

	// A third of the connections are idle, a third send nothing more, and a third send the largest body.
	largest := `{"match":{"dest_port":["1"` + strings.Repeat(`,"1"`, (256<<10-40)/4) + `]}}`
	var peers sync.WaitGroup
	for i := range 200 {
		c := r.keptAlive()
		peers.Go(func() {
			switch i % 3 {
			case 0:
				c.get("/firewall/rules")
			case 1:
				fmt.Fprintf(r.dial(), "PATCH /api/v3/system HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", c.bearer, len(largest), largest[:8<<10])
			default:
				if a := c.call("PATCH", "/firewall/rules/r1", largest); a.status >= 500 {
					b.Error(a.body)
				}
			}
		})
	}
	peers.Wait()
	time.Sleep(time.Second)
	b.ReportMetric(r.mebibytes("VmHWM"), "MiB-peak")
}

// Every time that one of its threads goes to sleep counts as a wake-up.
func BenchmarkIdleSupervisor(b *testing.B) {
	r := withRules(b, 1)
	sleeps := func() (n float64) {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", r.Supervisor.Pid()))
		must(b, err)
		for _, thread := range threads {
			n += statusOf(b, thread, "voluntary_ctxt_switches")
		}
		return n
	}
	time.Sleep(time.Second)
	before := sleeps()
	time.Sleep(30 * time.Second)
	b.ReportMetric((sleeps()-before)/30, "wakes/s")
	b.ReportMetric(statusOf(b, fmt.Sprint("/proc/", r.Supervisor.Pid()), "VmRSS")/1024, "MiB")
}
