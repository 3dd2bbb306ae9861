package applyconfirm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// listed is what version 0.1.0 called a record: scripts take exit 4 from status
// to mean that a window has closed well.
func (w *Window) listed() bool { return w.Open() || w.Phase == RolledBackReloadFailed }

func (p *program) statusCommand(args []string) error {
	a, err := parseArgs(args, takesToken, "--json")
	if err != nil {
		return err
	}
	w, err := p.findOrCurrent(a.token)
	if err != nil {
		return err
	}
	if w == nil || !w.listed() {
		return notArmed(a.token, w)
	}
	packages := strings.Join(w.Packages(), " ")
	remaining := w.Remaining(p.clock())
	if a.has("--json") {
		return json.NewEncoder(p.stdout).Encode(struct {
			Token     string `json:"token"`
			Phase     Phase  `json:"phase"`
			Remaining int    `json:"remaining"`
			Packages  string `json:"packages"`
		}{w.Token, w.Phase, remaining, packages})
	}
	_, err = fmt.Fprintf(p.stdout, "%sremaining=%d\n", p.describe(w), remaining)
	return err
}

// describe gives the lines of status, but for the last.
func (p *program) describe(w *Window) []byte {
	snapshot := ""
	if w.Open() {
		snapshot = w.snapshotDir()
	}
	text := fmt.Appendf(nil, "token=%s\nphase=%s\n", w.Token, w.Phase)
	text = fmt.Appendf(text, "deadline=%d\ndeadline_mono=%d\n", w.Deadline.Wall, w.Deadline.Uptime/time.Second)
	text = fmt.Appendf(text, "packages=%s\n", strings.Join(w.Packages(), " "))
	text = fmt.Appendf(text, "services=%s\n", strings.Join(w.Services().Names(), " "))
	text = fmt.Appendf(text, "snapshot_dir=%s\npid=%d\n", snapshot, p.lastBeat(0))
	text = fmt.Appendf(text, "created=%d\nreason=%s\n", w.ArmedAt.Wall, w.Reason)
	for _, optional := range []struct{ key, value string }{
		{"owner", w.Owner},
		{"files", strings.Join(w.Touched.Paths(), " ")},
		{"undoes", w.Undoes},
		{"owed", strings.Join(w.Owed.Names(), " ")},
		{"cause", string(w.Cause)},
		{"error", w.Error},
	} {
		if optional.value != "" {
			text = fmt.Appendf(text, "%s=%s\n", optional.key, optional.value)
		}
	}
	return text
}

type listRow struct {
	Token string `json:"token"`
	Phase Phase  `json:"phase"`
}

func (r listRow) String() string { return r.Token + "\t" + string(r.Phase) }

func (p *program) listCommand(args []string) error {
	open, err := p.Current()
	if err != nil {
		return err
	}
	rows := []fmt.Stringer{}
	if open != nil {
		rows = append(rows, listRow{open.Token, open.Phase})
	}
	for w := range p.History() {
		if w.listed() {
			rows = append(rows, listRow{w.Token, w.Phase})
		}
	}
	return p.printList(args, rows)
}

type historyRow struct {
	listRow
	Cause     Cause    `json:"cause,omitempty"`
	ArmedBy   string   `json:"armed_by"`
	ArmedAt   int64    `json:"armed_at"`
	ClosedBy  string   `json:"closed_by,omitempty"`
	ClosedAt  int64    `json:"closed_at"`
	Packages  []string `json:"packages"`
	Discarded []string `json:"discarded,omitempty"`
	Reason    string   `json:"reason"`
	Error     string   `json:"error,omitempty"`
	Removing  []string `json:"removing,omitempty"`
}

func (r historyRow) String() string {
	return strings.Join([]string{
		r.listRow.String(), cmp.Or(string(r.Cause), "-"), cmp.Or(r.ClosedBy, "-"),
		formatTime(r.ClosedAt), strings.Join(r.Packages, " "), r.Reason,
	}, "\t")
}

func (p *program) historyCommand(args []string) error {
	rows := []fmt.Stringer{}
	for w := range p.History() {
		rows = append(rows, historyRow{
			listRow: listRow{w.Token, w.Phase}, Cause: w.Cause,
			ArmedBy: cmp.Or(w.Owner, byCLI), ArmedAt: w.ArmedAt.Wall, ClosedBy: w.ClosedBy, ClosedAt: w.ClosedAt.Wall,
			Packages: w.Packages(), Discarded: w.Discarded, Reason: w.Reason, Error: w.Error, Removing: w.Removing,
		})
	}
	return p.printList(args, rows)
}

type logRow struct {
	Token   string   `json:"token"`
	AckedAt int64    `json:"acked_at"`
	AckedBy string   `json:"acked_by"`
	Changed []string `json:"changed"`
	Reason  string   `json:"reason"`
	Undoes  string   `json:"undoes,omitempty"`
}

func (r logRow) String() string {
	return strings.Join([]string{r.Token, formatTime(r.AckedAt), r.AckedBy, strings.Join(r.Changed, ", "), r.Reason}, "\t")
}

func formatTime(wall int64) string { return time.Unix(wall, 0).UTC().Format(time.RFC3339) }

func (p *program) logCommand(args []string) error {
	all, err := p.Checkpoints()
	if err != nil {
		return err
	}
	rows := []fmt.Stringer{}
	for _, c := range all {
		rows = append(rows, logRow{c.Token, c.AckedAt, c.AckedBy, c.Changed(), c.Reason, c.Undoes})
	}
	return p.printList(args, rows)
}

func (p *program) diffCommand(args []string) error {
	a, err := parseArgs(args, needsToken, "--json")
	if err != nil {
		return err
	}
	c, err := p.findCheckpoint(a.token)
	if err != nil {
		return err
	}
	edits, err := p.diffOf(c)
	if err != nil {
		return err
	}
	rows := []fmt.Stringer{}
	for _, edit := range edits {
		rows = append(rows, edit)
	}
	return p.printRows(a, rows)
}

func (p *program) printList(args []string, rows []fmt.Stringer) error {
	a, err := parseArgs(args, noToken, "--json")
	if err != nil {
		return err
	}
	return p.printRows(a, rows)
}

func (p *program) printRows(a arguments, rows []fmt.Stringer) error {
	if a.has("--json") {
		return json.NewEncoder(p.stdout).Encode(rows)
	}
	for _, row := range rows {
		if _, err := fmt.Fprintln(p.stdout, row); err != nil {
			return err
		}
	}
	return nil
}
