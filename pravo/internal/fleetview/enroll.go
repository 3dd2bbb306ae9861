package fleetview

import (
	"cmp"
	"strconv"

	"github.com/uapi/uapi/pravo/internal/fleet/enroll"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
	"github.com/uapi/uapi/pravo/internal/render"
)

// Enrolment says all that was done to one router. It leaves the error to the caller.
func Enrolment(p render.Printer, r enroll.Result) {
	for _, done := range r.Done {
		p.Printf("%s: %s\n", r.Host, render.Line(done))
	}
	Warnings(p, []rollout.Result{r.Result})
	if !r.OK() {
		return
	}
	ImportedSecrets(p, r.Host, r.Secrets)
	state := "is enrolled"
	if r.Outcome == enroll.Unchanged {
		state = "lacks nothing"
	}
	plan := "Its plan is empty."
	if r.Pending > 0 {
		plan = "Its plan has " + render.Count(r.Pending, "change", "changes") + `; see "pravo fleet plan".`
	}
	if len(r.Done)+len(r.Warnings) > 0 {
		p.Printf("\n")
	}
	p.Printf("%s %s, and is reached at %s. %s\n", r.Host, state, render.Line(r.Way), plan)
}

// ImportedSecrets lists those that an import has left on the router, if there are any.
func ImportedSecrets(p render.Printer, host string, names []string) {
	if len(names) == 0 {
		return
	}
	p.Printf("\n%s has %s that no file holds. Before you apply to a spare, add to the binding's secrets:\n",
		host, render.Count(len(names), "secret", "secrets"))
	for _, name := range names {
		p.Printf("  %s\n", name)
	}
}

// Enrolments writes a line for each router.
func Enrolments(p render.Printer, all []enroll.Result) {
	rows := [][]string{{"HOST", "WAY", "PACKAGES", "PENDING", "OUTCOME"}}
	var results []rollout.Result
	for _, r := range all {
		pending := "-"
		if r.OK() {
			pending = strconv.Itoa(r.Pending)
		}
		rows = append(rows, []string{
			r.Host, cmp.Or(oneLine(r.Way), "-"), cmp.Or(oneLine(r.Version), "-"), pending, string(r.Outcome),
		})
		results = append(results, r.Result)
	}
	p.Columns(rows...)
	Warnings(p, results)
	Errors(p, results)
	p.Printf("\n%s\n", tally(p, results))
}
