// Package render writes plans and progress for people. It masks what is sensitive.
package render

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/escape"
)

// A Printer writes text, in colour or not.
type Printer struct {
	io.Writer
	Color bool
}

// Printf ignores errors, as a closed pipe must not end an apply.
func (p Printer) Printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

// The colours.
const (
	Bold   = "1"
	Red    = "31"
	Green  = "32"
	Yellow = "33"
	Cyan   = "36"
)

// Paint colours a word or a line. It escapes it as Line does, but for tabs.
func (p Printer) Paint(colour, text string) string {
	text = strings.ReplaceAll(Clean(text), "\n", `\n`)
	if !p.Color || colour == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

func (p Printer) marker(symbol string) string {
	return p.Paint(map[string]string{"+": Green, "-": Red, "~": Yellow, "-/+": Red, "<=": Cyan}[symbol], symbol)
}

var actions = map[engine.Action]struct{ marker, verb string }{
	engine.Create:  {"+", "will be created"},
	engine.Update:  {"~", "will be updated in-place"},
	engine.Replace: {"-/+", "must be replaced"},
	engine.Delete:  {"-", "will be destroyed"},
	engine.Read:    {"<=", "will be read"},
	engine.Rename:  {"", "will be moved"},
	engine.NoOp:    {"", "will stay as it is"},
}

// Plan writes the whole plan.
func (p Printer) Plan(plan *engine.Plan) {
	for _, c := range plan.Changes {
		if c.Shown() {
			p.change(c)
		} else if len(c.Warnings) > 0 {
			p.Printf("%s %s: %s\n\n", p.Paint(Yellow, "Warning:"), Line(c.Addr), Clean(strings.Join(c.Warnings, "\n")))
		}
	}
	p.outputs(plan.Outputs)
	for _, g := range plan.Guards {
		p.Guard(g)
	}
	for _, hint := range plan.Hints {
		p.Printf("Hint: %s\n", Clean(hint))
	}
	s := plan.Summary()
	switch unread := plan.Stats.NotRead; {
	case plan.HasChanges() || s.Add+s.Change+s.Destroy > 0:
		p.Printf("%s %d to add, %d to change, %d to destroy.\n", p.Paint(Bold, "Plan:"), s.Add, s.Change, s.Destroy)
	case unread > 0:
		pronoun := "them"
		if unread == 1 {
			pronoun = "it"
		}
		p.Printf("No changes. The specification matches the state. ")
		p.Printf("%s; run pravo drift to compare %s with the infrastructure.\n",
			Count(unread, "record was not read", "records were not read"), pronoun)
	case plan.Refresh == engine.RefreshNone:
		p.Printf("No changes. The specification matches the state.\n")
	default:
		p.Printf("No changes. Your infrastructure matches the configuration.\n")
	}
	p.Printf("%s\n", Graph(plan.Stats))
}

// Count puts a number before a word.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// Graph is the line that says how much was planned.
func Graph(s engine.Stats) string {
	parts := []string{fmt.Sprintf("Graph: planned %d of %d", s.Reached, s.Total)}
	add := func(n int, label string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", label))
		}
	}
	add(s.Skipped, "unchanged and skipped")
	add(s.Removed, "removed from the specification")
	add(s.Refreshed, "refreshed")
	add(s.Drifted, "drifted")
	add(s.Fresh, "within refresh age")
	add(s.NotRead, "not read")
	add(s.Opened, "ephemeral opened")
	add(s.Called, "functions called")
	add(s.Imported, "imported")
	add(s.Moved, "moved")
	return strings.Join(parts, ", ") + "."
}

func (p Printer) change(c *engine.Change) {
	p.Printf("%s\n", p.Paint(Bold, fmt.Sprintf("  # %s (%s) %s", c.Addr, c.Type, actions[c.Action].verb)))
	hidden := hiddenCauses(c)
	for _, note := range []struct {
		holds bool
		text  string
	}{
		{c.MovedFrom != "", "moved from " + c.MovedFrom},
		{c.Imported != nil, "imported"},
		{c.Drifted, "changed outside pravo"},
		{c.Tainted, "tainted, as its creation failed"},
		{hidden != nil, "replacement forced by " + strings.Join(hidden, ", ")},
		{c.Forced, "replaced as requested"},
		{c.Deposed > 0, "an object that it replaced will be destroyed"},
		{c.Unguarded, "not guarded"},
		{c.Applied, "applied already"},
	} {
		if note.holds {
			p.Printf("  # (%s)\n", Line(note.text))
		}
	}
	if symbol := actions[c.Action].marker; symbol != "" {
		p.Printf("%*s%s %s {\n", 3-len(symbol), "", p.marker(symbol), Line(c.Addr))
		p.Diff(c.Prior, c.Planned, c.Sensitive, c.RequiresReplace)
		p.Printf("    }\n")
	}
	for _, warning := range c.Warnings {
		p.Printf("  %s %s\n", p.Paint(Yellow, "Warning:"), Clean(warning))
	}
	p.Printf("\n")
}

// hiddenCauses returns what forces a replacement but shows in no line of the diff, as a write-only attribute does.
func hiddenCauses(c *engine.Change) (paths []string) {
	for _, path := range c.RequiresReplace {
		differences := Differences(c.Prior, c.Planned, c.Sensitive)
		if !slices.ContainsFunc(differences, func(d Difference) bool { return d.concerns(path) }) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (p Printer) outputs(all map[string]engine.OutputChange) {
	unchanged := func(name string) bool { return all[name].Action == engine.NoOp }
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), unchanged)
	if len(names) == 0 {
		return
	}
	p.Printf("Changes to outputs:\n")
	for _, name := range names {
		o, value := all[name], ""
		if o.Action != engine.Delete {
			value = " = " + Spell(o.Value.Value, o.Sensitive)
		}
		p.Printf("  %s %s%s\n", p.marker(actions[o.Action].marker), Line(name), value)
	}
	p.Printf("\n")
}

// Guard writes what a guard says of a plan.
func (p Printer) Guard(g engine.Preview) {
	p.Printf("%s\n", p.Paint(Bold, "Guard of "+g.Provider+":"))
	if guarded := slices.Concat(g.Packages, g.Covers); len(guarded) > 0 {
		p.Printf("  guarded:     %s\n", Line(strings.Join(guarded, ", ")))
	}
	if len(g.Services) > 0 {
		p.Printf("  reloads:     %s\n", Line(strings.Join(g.Services, ", ")))
	}
	if g.Verdict != "" {
		verdict := p.Paint(map[string]string{"safe": Green, "lockout": Red}[g.Verdict], g.Verdict)
		p.Printf("  verdict:     %s\n", strings.TrimSuffix(verdict+": "+Clean(g.Reason), ": "))
	}
	if len(g.NotGuarded) > 0 {
		p.Printf("  not guarded: %s\n", Line(strings.Join(g.NotGuarded, ", ")))
	}
	p.Printf("\n")
}

// Clean keeps text from elsewhere from steering the terminal. It leaves newlines, and so is for whole messages.
func Clean(text string) string { return escape.Text(text) }

// Line is Clean for a name or a value, which must stay on its line.
func Line(text string) string { return escape.Line(text) }

// Columns writes a table. Each cell is escaped as by Line, and so cannot be painted.
func (p Printer) Columns(rows ...[]string) {
	var table bytes.Buffer // a tabwriter writes each cell and each gap by itself
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Line(cell)
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	w.Flush()
	p.Printf("%s", table.Bytes())
}
