package fleetview

import (
	"cmp"
	"fmt"

	"github.com/uapi/uapi/pravo/fleet"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
	"github.com/uapi/uapi/pravo/internal/render"
)

// Upgrade writes one line for each host, as a plan or as the end of the run.
func Upgrade(p render.Printer, u *rollout.Upgrade) {
	rows := [][]string{{"HOST", "ARCH", "FROM", "TO", "UPLOAD", "OUTCOME"}}
	for _, h := range u.Hosts {
		var upload string
		if h.Upload > 0 {
			upload = fmt.Sprintf("%.1f MB", float64(h.Upload)/1e6)
		}
		row := []string{h.Host, h.Arch, h.From, h.To, upload, inWords(fleet.Outcome(h.Outcome))}
		for i, cell := range row {
			row[i] = cmp.Or(oneLine(cell), "-")
		}
		rows = append(rows, row)
	}
	p.Columns(rows...)
	results := u.Results()
	Warnings(p, results)
	Errors(p, results)
	p.Printf("\n")
	if u.Run != "" {
		p.Printf("run %s\n", u.Run)
	}
	p.Printf("%s\n", tally(p, results))
}
