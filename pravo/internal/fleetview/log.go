package fleetview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/uapi/uapi/pravo/fleet"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
	"github.com/uapi/uapi/pravo/internal/render"
)

// Log writes one line for each rollout, and then the hosts that could not be asked.
func Log(p render.Printer, log *rollout.Log) {
	rows := [][]string{{"RUN", "WHAT", "FROM", "HOSTS", "REASON"}}
	for _, r := range log.Rollouts {
		var results []rollout.Result
		lost := 0
		for _, h := range r.Hosts {
			results = append(results, rollout.Result{Outcome: h.Outcome})
			if h.Outcome == rollout.Kept && !h.Checkpoint {
				lost++
			}
		}
		hosts := tally(render.Printer{}, results)
		if lost > 0 {
			hosts += fmt.Sprintf(" (%d without a checkpoint)", lost)
		}
		what, machine := oneLine(r.Verb+" "+r.Undoes), cmp.Or(oneLine(r.Machine), "-")
		rows = append(rows, []string{r.Run, what, machine, hosts, cmp.Or(oneLine(r.Reason), "-")})
	}
	if len(log.Rollouts) == 0 {
		p.Printf("No router that has answered remembers a rollout.\n")
	} else {
		p.Columns(rows...)
	}
	Errors(p, log.Hosts)
}

// UndoPlan writes what a rollout has done, once for all the hosts on which that was the same.
func UndoPlan(p render.Printer, u *rollout.Undo) {
	p.Printf("undo    %s\n", p.Paint(render.Bold, oneLine(u.Undoes)))
	if u.Reason != "" {
		p.Printf("reason  %s\n", oneLine(u.Reason))
	}
	var texts []string
	hosts := map[string][]string{}
	for _, h := range u.Waiting() {
		var text strings.Builder
		for _, e := range h.Edits {
			text.WriteString("  " + render.Line(e.String()) + "\n")
		}
		if hosts[text.String()] == nil {
			texts = append(texts, text.String())
		}
		hosts[text.String()] = append(hosts[text.String()], h.Host)
	}
	for _, text := range texts {
		names := p.Paint(render.Bold, strings.Join(hosts[text], ", "))
		p.Printf("\nOn %s, these edits are taken back:\n%s", names, text)
	}
	p.Printf("\n")
	for _, h := range u.Hosts {
		if h.Error != "" {
			outcome := paint(p, fleet.Outcome(h.Outcome))
			p.Printf("%s is left as it is (%s): %s\n\n", h.Host, outcome, render.Clean(h.Error))
		}
	}
}

// UndoTable closes an undo.
func UndoTable(p render.Printer, run string, results []rollout.Result) {
	rows := [][]string{{"HOST", "OUTCOME"}}
	for _, r := range results {
		rows = append(rows, []string{r.Host, inWords(fleet.Outcome(r.Outcome))})
	}
	p.Columns(rows...)
	Warnings(p, results)
	Errors(p, results)
	p.Printf("\n")
	if run != "" {
		p.Printf("run %s\n", run)
	}
	p.Printf("%s\n", tally(p, results))
}
