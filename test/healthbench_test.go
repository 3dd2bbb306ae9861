package test

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// unwatched gives a router init scripts that do not use procd, so that there is no health to wait for.
func (r *router) unwatched() *router {
	r.write("/sandbox/init", "#!/bin/sh\necho \"Syntax: $0 [command]\"\n")
	return r
}

// BenchmarkHealth times guarded changes on a healthy router, beside the same on one where nothing is watched.
func BenchmarkHealth(b *testing.B) {
	watched, baseline := newRouter(b).start(), newRouter(b).unwatched().start()
	watched.withNetifd()
	b.ReportMetric(0, "ns/op")
	for name, step := range map[string]string{
		"dhcp":     `patch /dhcp/dnsmasq {"domain":"round%d"}`,
		"system":   `patch /system {"description":"round %d"}`,
		"network":  `patch /network/interfaces/wan {"metric":%d}`,
		"firewall": `rule round%d`,
	} {
		var added []float64
		for round := 1; round <= 5; round++ {
			timed := func(r *router) float64 {
				start := time.Now()
				exits(b, 0, r.guard(fmt.Sprintf(step, round)))
				return time.Since(start).Seconds()
			}
			added = append(added, timed(watched)-timed(baseline))
		}
		b.ReportMetric(median(added), name+"-s-added")
		b.ReportMetric(slices.Max(added), name+"-s-at-worst")
	}
}
