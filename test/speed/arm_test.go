package speed

import (
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/measure"
	"github.com/uapi/uapi/test/internal/rig"
)

// The members of an arm's body, as the first release sends them and as a guard does.
const (
	narrow = `"resources":["*"]`
	wide   = narrow + `,"wide":true`
)

// timeArm returns the milliseconds that an arm takes, and closes its window.
func timeArm(r *rig.Router, members string) float64 {
	start := time.Now()
	token := r.Arm(members)
	took := time.Since(start)
	r.Rollback(token).OK()
	return took.Seconds() * 1000
}

func BenchmarkArm(b *testing.B) {
	r := withRules(b, 200)
	var narrowTimes, wideTimes []float64
	for range 5 * rounds {
		narrowTimes = append(narrowTimes, timeArm(r, narrow))
		wideTimes = append(wideTimes, timeArm(r, wide))
	}
	b.ReportMetric(measure.Median(wideTimes), "ms-wide")
	b.ReportMetric(measure.Ratio(wideTimes, narrowTimes), "wide/narrow")
}
