package fleet_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/uapi/uapi/pravo/fleet"
)

func faultsOf(t *testing.T, files map[string][]byte) string {
	t.Helper()
	repo, err := fleet.Load(fleet.TreeOf(files), nil)
	must(t, err)
	_, err = repo.Resolve()
	return fmt.Sprint(err)
}

func TestAliasesAreLimitedByBytesOverTheTree(t *testing.T) {
	// Each file expands to 10 MB, in a hundred values.
	file := "x-text: &text " + strings.Repeat("a", 100_000) + "\nx-list: [" + strings.Repeat("*text,", 100) + "]\n"
	files := map[string][]byte{"a.yaml": []byte(file), "b.yaml": []byte(file), "c.yaml": []byte(file)}
	equal(t, "three files", faultsOf(t, files), "<nil>")

	files["d.yaml"] = []byte(file)
	files["e.yaml"] = []byte(documents("type: Host\nname: gw"))
	equal(t, "four files", faultsOf(t, files), "d.yaml:1: the aliases of all files together expand to more than 32 MiB")
}

func TestAliasesOfEmptyValuesAreLimited(t *testing.T) {
	file := "x-0: &n0 []\n"
	for i := range 9 {
		file += fmt.Sprintf("x-%d: &n%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*n%d,", i), 10))
	}
	matches(t, faultsOf(t, map[string][]byte{"a.yaml": []byte(file)}), `^a.yaml:\d+: .* expand to more than 32 MiB$`)
}

func TestAFileOfTooManyValuesIsNotParsed(t *testing.T) {
	for name, text := range map[string]string{
		"flow list":  "[" + strings.Repeat("a,", 1_100_000) + "]",
		"block list": strings.Repeat("- a\n", 1_100_000),
		"keys":       strings.Repeat("?\n", 1_100_000),
	} {
		files := map[string][]byte{"a.yaml": []byte(text)}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		faults := faultsOf(t, files)
		runtime.ReadMemStats(&after)
		if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 50 {
			t.Fatalf("%s: reading it took %d MiB", name, used)
		}
		matches(t, faults, `^a.yaml:1: it has more than 1000000 `)
	}
}
