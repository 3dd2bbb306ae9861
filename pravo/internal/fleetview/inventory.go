package fleetview

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
	"github.com/uapi/uapi/pravo/internal/render"
)

// Inventory writes one line for each host.
func Inventory(p render.Printer, items []rollout.Item) {
	rows := [][]string{{"HOST", "STATE", "MODEL", "RELEASE", "UPTIME", "DAEMON", "LAST SEEN"}}
	for _, it := range items {
		row := []string{it.Host, string(it.Outcome), it.Model, it.Release, uptime(it.Uptime), it.Daemon, lastSeen(it)}
		for i, cell := range row {
			row[i] = cmp.Or(oneLine(cell), "-")
		}
		rows = append(rows, row)
	}
	p.Columns(rows...)
}

func uptime(seconds int64) string {
	switch minutes, hours := seconds/60, seconds/3600; {
	case seconds <= 0:
		return ""
	case hours >= 24:
		return fmt.Sprintf("%dd %dh", hours/24, hours%24)
	default:
		return fmt.Sprintf("%dh %dm", hours, minutes%60)
	}
}

func lastSeen(it rollout.Item) string {
	if it.LastSeen.IsZero() {
		return ""
	}
	return it.LastSeen.UTC().Format(time.RFC3339)
}

// InventoryCSV has the uptime in seconds.
func InventoryCSV(w io.Writer, items []rollout.Item) error {
	rows := [][]string{{"host", "outcome", "model", "release", "uptime", "daemon", "last_seen"}}
	for _, it := range items {
		var seconds string
		if it.Uptime > 0 {
			seconds = strconv.FormatInt(it.Uptime, 10)
		}
		rows = append(rows, []string{
			asText(it.Host), string(it.Outcome), asText(it.Model), asText(it.Release), seconds,
			asText(it.Daemon), lastSeen(it),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// asText puts an apostrophe before what a spreadsheet would take for a formula, or for a number such as 24.1.
func asText(text string) string {
	text = oneLine(text)
	_, err := strconv.ParseFloat(text, 64)
	if err == nil || strings.IndexAny(text, "=+-@") == 0 {
		return "'" + text
	}
	return text
}
