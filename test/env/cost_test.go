//go:build e2e

package env

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/estate"
)

// memoryCap is for the server and its workers together. Past it the server is killed, as in a container.
const memoryCap = 1e9

// resident returns the bytes that the server and its workers hold, but for mapped files, which the kernel can drop.
func (m *team) resident() (total int) {
	for _, pid := range append(m.workers(), fmt.Sprint(m.server.Process.Pid)) {
		// Until a worker has started its program, it shares the server's memory. And it may have ended.
		arguments, _ := os.ReadFile("/proc/" + pid + "/cmdline")
		if pid != fmt.Sprint(m.server.Process.Pid) && !strings.Contains(string(arguments), "serve-worker") {
			continue
		}
		statm, _ := os.ReadFile("/proc/" + pid + "/statm")
		var size, pages, ofFiles int
		_, _ = fmt.Sscan(string(statm), &size, &pages, &ofFiles)
		total += (pages - ofFiles) * os.Getpagesize()
	}
	return total
}

// peakUntil holds the server to memoryCap.
func (m *team) peakUntil(ctx context.Context) (peak int) {
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		peak = max(peak, m.resident())
		if peak > memoryCap {
			_ = m.server.Process.Kill() // it may have died by itself
			break
		}
	}
	return peak
}

// slowestPushUntil has ada push one small tree after another.
func (m *team) slowestPushUntil(ctx context.Context) (slowest time.Duration) {
	for i := 0; ctx.Err() == nil; i++ {
		body := pushBody(m.T, map[string]string{"gw.yaml": estate.Documents(fmt.Sprint("type: Host\nname: gw", i))})
		began := time.Now()
		answer := m.try(ctx, "ada", "POST", "/environments/lab/push", body)
		slowest = max(slowest, time.Since(began))
		if ctx.Err() == nil && !strings.HasPrefix(answer, "200") {
			m.T.Errorf("another member's push: %s", answer)
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return slowest
}

// measureLoad reports what a developer's requests cost, and what another member feels of them.
func measureLoad(b *testing.B, want string, load func(context.Context, *team) string) {
	m := newTeam(b, "")
	m.join("bob", "developer")
	m.do(0, "env create lab")
	m.as("bob", 0, "env create scratch")

	ctx, stop := context.WithTimeout(b.Context(), 40*time.Second)
	var watchers sync.WaitGroup
	var peak int
	var slowest time.Duration
	watchers.Go(func() { peak = m.peakUntil(ctx) })
	watchers.Go(func() { slowest = m.slowestPushUntil(ctx) })
	began := time.Now()
	answer := load(ctx, m)
	took := time.Since(began)
	stop()
	watchers.Wait()

	b.ReportMetric(took.Seconds(), "s")
	b.ReportMetric(float64(peak)/1e6, "peak-MB")
	b.ReportMetric(slowest.Seconds(), "others-s")
	if peak > memoryCap || !strings.Contains(answer, want) {
		b.Fatalf("after %s and %d MB, with others waiting %s, the answer was: %s", took, peak/1e6, slowest, answer)
	}
}

const scratchPush = "/environments/scratch/push"

func measurePush(b *testing.B, want string, files map[string]string) {
	body := pushBody(b, files)
	measureLoad(b, want, func(ctx context.Context, m *team) string {
		return m.try(ctx, "bob", "POST", scratchPush, body)
	})
}

// fleetOf gives every host every rule.
func fleetOf(hosts, rules int) map[string]string {
	files := map[string]string{"base/layer.yaml": estate.Documents("type: Layer\nname: base")}
	for i := range hosts {
		files[fmt.Sprint("hosts/", i, ".yaml")] = estate.Documents(fmt.Sprint("type: Host\nname: h", i))
	}
	for i := range rules {
		files[fmt.Sprint("base/", i, ".yaml")] = estate.Documents(estate.FleetRule(fmt.Sprint("r", i), "80"))
	}
	return files
}

// heavyTree has files that together are nearly as large as a tree may be.
func heavyTree() map[string]string {
	const file = "type: File\nname: f%d\ndesired: {path: /f%[1]d, source: f%[1]d.txt}"
	files := fleetOf(1, 0)
	for i := range 340 {
		files[fmt.Sprint("base/f", i, ".yaml")] = estate.Documents(fmt.Sprintf(file, i))
		files[fmt.Sprint("base/f", i, ".txt")] = fmt.Sprintln(i) + strings.Repeat("0123456789abcde\n", 12_000)
	}
	return files
}

// atOnce makes n requests, and returns the last answer.
func atOnce(n int, request func(i int) string) string {
	answers := make([]string, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { answers[i] = request(i) })
	}
	all.Wait()
	return answers[n-1]
}

func BenchmarkCostlyInput(b *testing.B) {
	slow := []costlyFile{
		{"policy/loops.cue", endlessPolicy, "need more than"},
		{"policy/range.cue", "import \"list\"\nx: list.Range(0, 10000000000, 1)\n", "need more than"},
	}
	for _, f := range append(slow, costlyFiles()...) {
		b.Run(path.Base(f.name), func(b *testing.B) { measurePush(b, f.want, map[string]string{f.name: f.text}) })
	}
	b.Run("many pushes", func(b *testing.B) {
		slow := pushBody(b, map[string]string{"policy/loops.cue": endlessPolicy})
		large := pushBody(b, map[string]string{"notes.txt": strings.Repeat("x", 700<<10)})
		measureLoad(b, "", func(ctx context.Context, m *team) string {
			ctx, hangUp := context.WithTimeout(ctx, 5*time.Second)
			defer hangUp()
			go m.try(ctx, "bob", "POST", scratchPush, slow)
			return atOnce(500, func(int) string { return m.try(ctx, "bob", "POST", scratchPush, large) })
		})
	})
}

func BenchmarkLargestModels(b *testing.B) {
	b.Run("2000 hosts of 1000 rules", func(b *testing.B) { measurePush(b, "200", fleetOf(2000, 1000)) })
	b.Run("30000 rules", func(b *testing.B) { measurePush(b, "200", fleetOf(1, 30_000)) })
	b.Run("63 MiB", func(b *testing.B) { measurePush(b, "200", heavyTree()) })
	b.Run("63 MiB in every use at once", func(b *testing.B) {
		body := pushBody(b, heavyTree())
		measureLoad(b, "200", func(ctx context.Context, m *team) string {
			m.try(ctx, "bob", "POST", scratchPush, body)
			return atOnce(6, func(i int) string {
				switch i {
				case 0:
					return m.try(ctx, "bob", "POST", scratchPush, body)
				case 5:
					return m.try(ctx, "bob", "GET", "/environments/scratch/export", "")
				default:
					return m.try(ctx, "bob", "POST", "/environments/scratch/plan", "")
				}
			})
		})
	})
}
