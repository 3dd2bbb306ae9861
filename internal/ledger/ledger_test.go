package ledger

import (
	"strings"
	"testing"
)

// file takes lines with | between their columns.
func file(lines ...string) string {
	return formatLine + strings.ReplaceAll(strings.Join(lines, "\n"), "|", "\t") + "\n"
}

func TestRevertKeepsWhatCameLaterAndHoldsTheManifest(t *testing.T) {
	before := file("digest|||one", "entry||file /gone|1", "entry||file /edited|1", "entry||file /again|1")
	after := file("digest|||two", "entry||file /new|2", "entry||file /edited|2", "entry||file /again|2")
	now := file("digest|||two", "entry||file /new|2", "entry||file /edited|2", "entry||file /again|3", "entry||file /later|3")
	want := file("digest|||one", "entry||file /again|3", "entry||file /edited|1", "entry||file /gone|1",
		"entry||file /later|3", "held||two|undone")
	if got, err := Revert(before, after, now); got != want || err != nil {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}

func TestParseRefusesWhatItWouldMisread(t *testing.T) {
	for _, text := range []string{"format\t\t\t2\n", "digest\t\t\tone\n", file("entry|file /x|1")} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
