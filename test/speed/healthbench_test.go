package speed

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/measure"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/ubusd"
)

// unwatched gives a router init scripts that do not use procd, so that there is no health to wait for.
func unwatched(r *rig.Router) *rig.Router {
	r.Write("/sandbox/init", "#!/bin/sh\necho \"Syntax: $0 [command]\"\n")
	return r
}

// BenchmarkHealth times guarded changes on a healthy router, beside the same on one where nothing is watched.
func BenchmarkHealth(b *testing.B) {
	watched, baseline := rig.NewRouter(b).Start(), unwatched(rig.NewRouter(b)).Start()
	ubusd.WithNetifd(watched)
	b.ReportMetric(0, "ns/op")
	for name, step := range map[string]string{
		"dhcp":     `patch /dhcp/dnsmasq {"domain":"round%d"}`,
		"system":   `patch /system {"description":"round %d"}`,
		"network":  `patch /network/interfaces/wan {"metric":%d}`,
		"firewall": `rule round%d`,
	} {
		var added []float64
		for round := 1; round <= 5; round++ {
			timed := func(r *rig.Router) float64 {
				start := time.Now()
				check.Exits(b, 0, r.Guard(fmt.Sprintf(step, round)))
				return time.Since(start).Seconds()
			}
			added = append(added, timed(watched)-timed(baseline))
		}
		b.ReportMetric(measure.Median(added), name+"-s-added")
		b.ReportMetric(slices.Max(added), name+"-s-at-worst")
	}
}
