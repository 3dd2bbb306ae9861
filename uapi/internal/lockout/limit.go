package lockout

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A limit is a rate in packets a second, and the burst that may exceed it.
type limit struct{ rate, burst float64 }

// stockLimit is what fw4 allows of SYN packets unless it is told otherwise. A caller can live with it.
var stockLimit = limit{rate: 25, burst: 50}

// rateOf reads a value such as 10/minute, whose unit may be cut short. One that it cannot read lets nothing pass.
func rateOf(text string) float64 {
	count, unit, _ := strings.Cut(text, "/")
	n, err := strconv.ParseUint(count, 10, 32)
	if err != nil || strings.HasSuffix(text, "/") {
		return 0
	}
	seconds := []float64{1, 60, 60 * 60, 24 * 60 * 60}
	for i, name := range []string{"second", "minute", "hour", "day"} {
		if strings.HasPrefix(name, unit) {
			return float64(n) / seconds[i]
		}
	}
	return 0
}

// synLimit is what every new connection meets before any rule, whoever makes it.
func synLimit(defaults *uci.Section) limit {
	if flag(defaults, "synflood_protect", flag(defaults, "syn_flood", no)) == no {
		return limit{math.Inf(1), math.Inf(1)}
	}
	// A burst of 0 stands for nftables' own, which is small as well.
	burst, _ := strconv.ParseUint(cmp.Or(defaults.Get("synflood_burst"), "50"), 10, 32)
	return limit{rateOf(cmp.Or(defaults.Get("synflood_rate"), "25/second")), float64(burst)}
}

// tightens is true of a limit that lets less pass than both the present one and the stock one.
// The ack may then get in, and the connection after it not.
func (l limit) tightens(present limit) bool {
	return l.rate < min(present.rate, stockLimit.rate) || l.burst < min(present.burst, stockLimit.burst)
}
