package env

import (
	"fmt"
	"strings"
	"testing"
)

func TestAReportsDiffsAreBounded(t *testing.T) {
	was := tree{"a": []byte("old\n")}
	next := tree{"a": []byte("new\n"), "b": []byte(strings.Repeat("\n", 1<<20))}
	for i := range 40 {
		next[fmt.Sprint("c", i)] = []byte(strings.Repeat("x\n", 50_000))
	}
	report := compare(was, next)

	total := 0
	for _, diff := range report.Diffs {
		total += len(diff)
	}
	if total > 1<<20 {
		t.Fatalf("the diffs have %d bytes", total)
	}
	for name, want := range map[string]string{
		"a":  "-old\n+new\n",
		"b":  "+(too long to show: 1048576 bytes, sha256:",
		"c0": "+x\n+x\n",
		"c9": "+(too long to show: 100000 bytes, sha256:",
	} {
		if got := report.Diffs[name]; !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %.80q, want %q", name, got, want)
		}
	}
}

func TestADiffShowsWhatIsInvisible(t *testing.T) {
	report := compare(tree{"a": []byte("ab\n")}, tree{"a": []byte("a\u202e\u009b\rb\n")})
	if got, want := report.Diffs["a"], "-ab\n+a\\u202e\\u009b\\rb\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
