//go:build e2e

package fleet

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/measure"
	"github.com/uapi/uapi/uapi/client"
)

// manyResources is half firewall rules and half leases, each tenth made for its host.
func manyResources(n int) (docs []string) {
	const lease = `type: DhcpHost
name: pc%d
desired: {name: '%s-%[1]d', macs: ['02:00:00:00:01:%02[1]x'], ip: 192.168.7.%[3]d}`
	for i := range n / 2 {
		name := "pc"
		if i%5 == 0 {
			name = "{{ host }}"
		}
		rule := estate.FleetRule(fmt.Sprint("rule", i), fmt.Sprint(1000+i))
		docs = append(docs, rule, fmt.Sprintf(lease, i, name, i+1))
	}
	return docs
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

// peakOf runs a command, and samples the memory of its processes.
func peakOf(b *testing.B, cmd *exec.Cmd) (seconds, megabytes float64) {
	began, ended := time.Now(), make(chan error)
	check.Must(b, cmd.Start())
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			check.Must(b, err)
			return time.Since(began).Seconds(), megabytes
		case <-time.After(50 * time.Millisecond):
			megabytes = max(megabytes, familyMB(fmt.Sprint(cmd.Process.Pid)))
		}
	}
}

func BenchmarkFleetPass(b *testing.B) {
	s := estate.NewSquad(b, numbered(200)...)
	s.Layer("base", 0, manyResources(100)...)
	seconds, peak := peakOf(b, s.Command("fleet", "apply", "--auto-approve"))
	b.ReportMetric(seconds, "first-apply-s")
	b.ReportMetric(peak, "first-apply-MB")
	fetch := func() float64 {
		began := time.Now()
		var all errgroup.Group
		all.SetLimit(64)
		for _, r := range s.Routers {
			all.Go(func() error {
				c, err := client.New(client.Config{Endpoint: r.Endpoint, Token: r.Bearer, Fingerprint: r.Fingerprint})
				if err != nil {
					return err
				}
				defer c.Close()
				for _, collection := range []string{"/dhcp/hosts", "/firewall/rules"} {
					path := collection + "?view=stored&limit=500"
					_, failed := c.Do(b.Context(), client.Request{Method: http.MethodGet, Path: path})
					err = errors.Join(err, failed)
				}
				return err
			})
		}
		check.Must(b, all.Wait())
		return time.Since(began).Seconds()
	}
	var plain, passes, peaks []float64
	for range 5 {
		resolve, _ := measure.Cost(b, s.Command("fleet", "validate"))
		plain = append(plain, fetch()+resolve)
		seconds, peak := peakOf(b, s.Command("fleet", "apply", "--auto-approve", "--detailed-exitcode"))
		passes, peaks = append(passes, seconds), append(peaks, peak)
	}
	b.ReportMetric(measure.Ratio(passes, plain), "x-plain")
	b.ReportMetric(measure.Median(passes), "s")
	b.ReportMetric(slices.Max(peaks), "MB")
	before := requests(s.Routers["r100"])
	s.WantIdle()
	b.ReportMetric(float64(requests(s.Routers["r100"])-before), "requests/router")

	// Without its state, a pass has to start a provider for each router.
	seconds, peak = peakOf(b, s.Command("fleet", "plan", "--detailed-exitcode", "--state", b.TempDir()))
	b.ReportMetric(seconds, "stateless-s")
	b.ReportMetric(peak, "stateless-MB")
}
