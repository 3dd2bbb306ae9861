package cli

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/uapi/uapi/uapi/client"
)

// countdown shows the time left on the terminal's last row. The rows above it
// scroll by themselves, so the command's output and prompts are undisturbed.
func (p *program) countdown(run *client.Run) (stop func()) {
	if !term.IsTerminal(int(p.Stderr.Fd())) || p.Getenv("TERM") == "dumb" {
		return func() {}
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		bar := statusBar{program: p}
		defer bar.remove()
		for {
			bar.draw(statusLine(run.Window()))
			select {
			case <-stopping:
				return
			case <-time.After(200 * time.Millisecond):
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

func statusLine(w client.Window, left time.Duration) string {
	if !w.Live() || left == 0 {
		return "the window has ended"
	}
	line := fmt.Sprintf("rollback in %ds unless renewed or acked", (left+time.Second-1)/time.Second)
	if len(w.PendingReloads) > 0 {
		line += " | to reload: " + strings.Join(w.PendingReloads, ", ")
	}
	if down := namesDown(w); down != "" {
		line += " | down: " + down
	}
	return printable(line)
}

const (
	saveCursor    = "\x1b7"
	restoreCursor = "\x1b8"
	clearRow      = "\x1b[2K"
	scrollAll     = "\x1b[r"
)

type statusBar struct {
	*program
	rows int // when last drawn
	line string
}

func (b *statusBar) draw(line string) {
	columns, rows, err := term.GetSize(int(b.Stderr.Fd()))
	if err != nil || rows < 2 || columns < 2 {
		columns, rows = 80, 24
	}
	if rows == b.rows && line == b.line {
		return
	}
	reserve := ""
	if rows != b.rows {
		// Down and up again makes room, in case the cursor is on the last row.
		reserve = fmt.Sprintf("\x1bD\x1b[A%s\x1b[1;%dr%s", saveCursor, rows-1, restoreCursor)
	}
	b.rows, b.line = rows, line
	text := " uapictl: " + line + " "
	text = text[:min(len(text), columns-1)]
	// One write, so that the command's output cannot land in the middle.
	fmt.Fprintf(b.Stderr, "%s%s\x1b[%d;1H%s\x1b[7m%s\x1b[0m%s",
		reserve, saveCursor, rows, clearRow, text, restoreCursor)
}

func (b *statusBar) remove() {
	fmt.Fprintf(b.Stderr, "%s%s\x1b[%d;1H%s%s", saveCursor, scrollAll, b.rows, clearRow, restoreCursor)
}
