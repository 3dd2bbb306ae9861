package fleetview

import (
	"time"

	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
	"github.com/uapi/uapi/pravo/internal/render"
)

// Rotation writes one line for each host.
func Rotation(p render.Printer, hosts []rollout.Rotatee) {
	rows := [][]string{{"HOST", "OUTCOME", "EXPIRES"}}
	var results []rollout.Result
	for _, h := range hosts {
		expires := "-"
		if !h.ExpiresAt.IsZero() {
			expires = h.ExpiresAt.Format(time.RFC3339)
		}
		rows = append(rows, []string{h.Host, string(h.Outcome), expires})
		results = append(results, h.Result)
	}
	p.Columns(rows...)
	Warnings(p, results)
	Errors(p, results)
	p.Printf("\n%s\n", tally(p, results))
}
