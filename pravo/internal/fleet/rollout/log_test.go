package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/uapi/client"
)

func TestRecordsOfARouter(t *testing.T) {
	window := func(token, verb, undoes string, phase client.Phase) client.Window {
		reason := "by hand"
		if verb != "" {
			reason = Reason{Verb: verb, Run: "run" + token, Machine: "m", PID: 1}.String()
		}
		return client.Window{Token: token, Reason: reason, Undoes: undoes, Phase: phase}
	}
	first := window("1", "apply", "", client.Committed)
	for name, test := range map[string]struct {
		windows []client.Window
		want    string
	}{
		"only a checkpoint": {nil, "run1 kept true"},
		"no checkpoint":     {[]client.Window{window("2", "apply", "", client.Committed), first}, "run2 kept false, run1 kept true"},
		"open":              {[]client.Window{window("2", "apply", "", client.Armed)}, "run2 applying false, run1 kept true"},
		"undone by hand":    {[]client.Window{window("2", "", "1", client.Committed), first}, "run1 undone true"},
		"a failed undo":     {[]client.Window{window("2", "undo", "1", client.RolledBack)}, "run2 rolled_back false, run1 kept true"},
		"an undone undo": {
			[]client.Window{window("3", "", "2", client.Committed), window("2", "undo", "1", client.Committed)},
			"run2 undone false, run1 kept true",
		},
	} {
		var got []string
		for _, r := range recordsOf(test.windows, []client.Checkpoint{{Token: "1", Reason: first.Reason}}) {
			got = append(got, fmt.Sprintf("%s %s %t", r.reason.Run, r.Outcome, r.Checkpoint))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestARoutersOrderWinsOverTheClocks(t *testing.T) {
	router := func(runs ...string) (records []Record) {
		for _, run := range runs {
			records = append(records, Record{Window: "w", reason: Reason{Run: run}})
		}
		return records
	}
	for want, records := range map[string][][]Record{
		"3 2 1": {router("1"), router("3"), router("2")},
		"2 1 3": {router("1", "3"), router("2")},
		"1 3 2": {router("2", "3"), router("3", "2"), router("1")},
	} {
		var all []*Rollout
		for i := range int64(3) {
			all = append(all, &Rollout{Run: fmt.Sprint(i + 1), Started: time.Unix(i, 0)})
		}
		var got []string
		for _, r := range newestFirst(all, records) {
			got = append(got, r.Run)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
