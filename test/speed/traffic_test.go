//go:build e2e

package speed

import (
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// counters count whole IP packets at the router's uplink.
const counters = `table ip traffic {
	chain sent { type filter hook postrouting priority 0; oifname "wan" counter; }
	chain received { type filter hook prerouting priority 0; iifname "wan" counter; }
}`

func BenchmarkHubIdleTraffic(b *testing.B) {
	const watched = 5 * time.Minute
	n := rig.StartedBehindNAT(b)
	check.Exits(b, 0, n.Inside.Command("nft", counters))
	time.Sleep(watched)
	check.Equal(b, "the router", n.Hub.Listing("gw").State, "online")
	for _, chain := range []string{"sent", "received"} {
		listed := check.Exits(b, 0, n.Inside.Command("nft", "list", "chain", "ip", "traffic", chain))
		bytes, err := strconv.ParseFloat(regexp.MustCompile(`bytes (\d+)`).FindStringSubmatch(listed)[1], 64)
		check.Must(b, err)
		b.ReportMetric(bytes/1e6*float64(24*time.Hour/watched), "MB-"+chain+"/day")
	}
	b.ReportMetric(0, "ns/op")
}
