package test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt"
)

// BenchmarkDeadline times a rollback from its deadline: until it begins, which is when the
// supervisor renames the window's marker, and until the file is back. Both are seen by
// polling from outside, so they err on the late side.
func BenchmarkDeadline(b *testing.B) {
	r, clock := withRules(b, 200), openwrt.SystemClock()
	root, err := openwrt.NewRoot(r.Dir)
	must(b, err)
	var begun, restored []float64
	for round := range rounds {
		token := r.arm(`"resources":["firewall"]`)
		r.addRule(fmt.Sprint("new", round)).ok()
		changed, err := os.Stat(r.Path("/etc/config/firewall"))
		must(b, err)
		r.renew(token, 2).ok()
		w, err := applyconfirm.NewStore(root, clock).Current()
		must(b, err)
		millisecondsUntil := func(done func() bool) float64 {
			for ; !done(); time.Sleep(200 * time.Microsecond) {
				if clock().Since(w.Deadline) > time.Minute {
					b.Fatal("the window was not rolled back")
				}
			}
			return clock().Since(w.Deadline).Seconds() * 1000
		}
		time.Sleep(w.Left(clock()) - 10*time.Millisecond)
		begun = append(begun, millisecondsUntil(func() bool { return !r.exists("/var/run/apply-confirm/window.armed.") }))
		restored = append(restored, millisecondsUntil(func() bool {
			now, err := os.Stat(r.Path("/etc/config/firewall"))
			return err == nil && !os.SameFile(now, changed)
		}))
		r.awaitEnd(token, "deadline")
	}
	b.ReportMetric(median(begun), "ms-begun")
	b.ReportMetric(slices.Max(begun), "ms-begun-worst")
	b.ReportMetric(median(restored), "ms-restored")
	b.ReportMetric(slices.Max(restored), "ms-restored-worst")
}
