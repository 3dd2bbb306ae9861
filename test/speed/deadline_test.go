package speed

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/measure"
)

// BenchmarkDeadline times a rollback from its deadline: until it begins, which is when the
// supervisor renames the window's marker, and until the last file is back. Both are seen by
// polling from outside, so they err on the late side.
func BenchmarkDeadline(b *testing.B) {
	for _, files := range []int{0, 20} {
		b.Run(fmt.Sprint("touched=", files), func(b *testing.B) { timeDeadlines(b, files) })
	}
}

func timeDeadlines(b *testing.B, files int) {
	r, clock := withRules(b, 200), openwrt.SystemClock()
	// A rollback restores uci first, and then the files backwards.
	last := "/etc/config/firewall"
	for n := files; n > 0; n-- {
		last = fmt.Sprint("/opt/", n)
		r.Write(last, strings.Repeat("x", 4<<10))
	}
	root, err := openwrt.NewRoot(r.Dir)
	check.Must(b, err)
	var begun, restored []float64
	for round := range rounds {
		token := r.Arm(`"resources":["firewall"],"wide":true`)
		r.AddRule(fmt.Sprint("new", round)).OK()
		for n := 1; n <= files; n++ {
			r.Call("PUT", fmt.Sprint("/files/opt/", n), `{"content":"new"}`).OK().Has("X-Confirm-Token", token)
		}
		changed, err := os.Stat(r.Path(last))
		check.Must(b, err)
		r.Renew(token, 2).OK()
		w, err := applyconfirm.NewStore(root, clock).Current()
		check.Must(b, err)
		millisecondsUntil := func(done func() bool) float64 {
			for ; !done(); time.Sleep(200 * time.Microsecond) {
				if clock().Since(w.Deadline) > time.Minute {
					b.Fatal("the window was not rolled back")
				}
			}
			return clock().Since(w.Deadline).Seconds() * 1000
		}
		time.Sleep(w.Left(clock()) - 10*time.Millisecond)
		begun = append(begun, millisecondsUntil(func() bool { return !r.Exists("/var/run/apply-confirm/window.armed.") }))
		restored = append(restored, millisecondsUntil(func() bool {
			now, err := os.Stat(r.Path(last))
			return err == nil && !os.SameFile(now, changed)
		}))
		r.AwaitEnd(token, "deadline")
	}
	b.ReportMetric(measure.Median(begun), "ms-begun")
	b.ReportMetric(slices.Max(begun), "ms-begun-worst")
	b.ReportMetric(measure.Median(restored), "ms-restored")
	b.ReportMetric(slices.Max(restored), "ms-restored-worst")
}
