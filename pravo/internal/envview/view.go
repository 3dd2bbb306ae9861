// Package envview writes environments, changes and requests for people.
package envview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/uapi/uapi/pravo/env"
	"github.com/uapi/uapi/pravo/internal/render"
)

func short(commit string) string { return commit[:min(len(commit), 12)] }

func subject(message string) string {
	first, _, _ := strings.Cut(message, "\n")
	return first
}

// Environments writes one line for each.
func Environments(p render.Printer, all []env.Listed) {
	rows := [][]string{{"NAME", "HEAD", "FROM", "NOTES", "LAST CHANGE"}}
	for _, e := range all {
		var notes []string
		for i, holds := range []bool{e.Protected, e.Inherits, e.Drifted, e.CanUndo, e.CanRedo} {
			if holds {
				notes = append(notes, []string{"protected", "inherits", "drifted", "can undo", "can redo"}[i])
			}
		}
		rows = append(rows, []string{e.Name, short(e.Head), cmp.Or(e.BranchedFrom, "-"), cmp.Or(strings.Join(notes, ", "), "-"), e.Subject})
	}
	p.Columns(rows...)
}

func counts(r env.Report) string {
	return fmt.Sprintf("%d added, %d changed, %d removed, %d unchanged", len(r.Added), len(r.Changed), len(r.Removed), len(r.Unchanged))
}

func report(p render.Printer, r env.Report, diffs bool) {
	for i, paths := range [][]string{r.Added, r.Changed, r.Removed} {
		for _, name := range paths {
			p.Printf("%s %s\n", p.Paint([]string{render.Green, render.Yellow, render.Red}[i], []string{"added  ", "changed", "removed"}[i]), render.Clean(name))
			for line := range strings.Lines(map[bool]string{true: r.Diffs[name]}[diffs]) {
				if line = render.Clean(strings.TrimSuffix(line, "\n")); line[0] != ' ' {
					line = p.Paint(map[byte]string{'+': render.Green, '-': render.Red}[line[0]], line)
				}
				p.Printf("    %s\n", line)
			}
		}
	}
	for _, name := range r.Conflicts {
		p.Printf("%s %s: both sides have changed it, and the source wins\n", p.Paint(render.Red, "conflict"), render.Clean(name))
	}
	for _, name := range r.Kept {
		p.Printf("kept     %s: it stays as the target has it, unlike the source\n", render.Clean(name))
	}
	if r.Note != "" {
		p.Printf("Note: %s.\n", r.Note)
	}
	p.Printf("%s\n", counts(r))
}

// Result writes the diffs only of a dry run.
func Result(p render.Printer, r env.Result) {
	report(p, r.Report, r.Status == env.Previewed)
	p.Printf("%s\n", map[env.Status]string{
		env.Applied:   fmt.Sprintf("Applied: %s is at %s.", r.Env, short(r.Head)),
		env.Proposed:  fmt.Sprintf("Proposed as request %s. %s stays as it is until another member approves it.", r.Request, r.Env),
		env.Previewed: "A dry run: nothing was changed.",
		env.Unchanged: fmt.Sprintf("Nothing to change: %s stays at %s.", r.Env, short(r.Head)),
	}[r.Status])
}

// Requests writes one line for each.
func Requests(p render.Printer, all []env.Request) {
	if len(all) == 0 {
		p.Printf("No request is open.\n")
		return
	}
	rows := [][]string{{"ID", "STATUS", "INTO", "CHANGE", "BY", "OBJECTS", "MESSAGE"}}
	for _, r := range all {
		objects := fmt.Sprintf("+%d ~%d -%d", len(r.Report.Added), len(r.Report.Changed), len(r.Report.Removed))
		rows = append(rows, []string{r.ID, string(r.Status), r.Env, strings.TrimSpace(string(r.Op) + " " + r.From), r.Author, objects, subject(r.Message)})
	}
	p.Columns(rows...)
}

// Request writes all that an approval would do.
func Request(p render.Printer, r env.Request) {
	p.Printf("%s (%s): %s asks to %s %s into %s at %s\n\n%s\n\n", p.Paint(render.Bold, "Request "+r.ID), r.Status, r.Author, r.Op,
		strings.TrimSpace(r.From+" "+short(r.Source)), r.Env, short(r.Head), render.Clean(r.Message))
	report(p, r.Report, true)
}

// Branches writes those of the remote.
func Branches(p render.Printer, all map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		p.Printf("%s %s\n", short(all[name]), render.Clean(name))
	}
}

// Members writes one line for each.
func Members(p render.Printer, all []env.Assignment) {
	rows := [][]string{{"NAME", "ROLE", "DOMAINS"}}
	for _, a := range all {
		rows = append(rows, []string{a.Name, a.Role, cmp.Or(strings.Join(a.Domains, ", "), "all")})
	}
	p.Columns(rows...)
}

// Audit writes one line for each entry.
func Audit(p render.Printer, all []env.Entry) {
	rows := [][]string{{"AT", "MEMBER", "ENVIRONMENT", "ACTION", "DETAIL"}}
	for _, e := range all {
		rows = append(rows, []string{e.At.Format(time.RFC3339), e.Member, cmp.Or(e.Env, "-"), e.Action, e.Detail})
	}
	p.Columns(rows...)
}
