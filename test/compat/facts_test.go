//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// facts are sentences about a build that someone may rely on. A later build may add to them.
type facts struct {
	offers map[string]bool
	// demands are what a caller must give, each with the offer that it is a condition of.
	demands map[string]string
}

func newFacts() facts { return facts{offers: map[string]bool{}, demands: map[string]string{}} }

func (f facts) offer(format string, args ...any) string {
	fact := fmt.Sprintf(format, args...)
	f.offers[fact] = true
	return fact
}

// breaks lists what a later build has taken away, and what it newly demands for something old.
func (f facts) breaks(later facts) []string {
	var all []string
	for fact := range f.offers {
		if !later.offers[fact] {
			all = append(all, "no longer true: "+fact)
		}
	}
	for demand, offer := range later.demands {
		if f.offers[offer] && f.demands[demand] == "" {
			all = append(all, "newly required: "+demand)
		}
	}
	slices.Sort(all)
	return all
}

func wantKept(t *testing.T, release, later facts) {
	t.Helper()
	if len(release.offers) == 0 {
		t.Fatal("nothing was learnt about the release, so the comparison would prove nothing")
	}
	t.Logf("%d facts compared", len(release.offers))
	const shown = 40
	if breaks := release.breaks(later); len(breaks) > 0 {
		t.Errorf("breaks of the release's promise (%d):\n%s", len(breaks), strings.Join(breaks[:min(len(breaks), shown)], "\n"))
	}
}

// compare holds today's tree to what learn finds in each release.
func compare(t *testing.T, learn func(*testing.T, build) facts) {
	eachRelease(t, func(t *testing.T, release build) { wantKept(t, learn(t, release), learn(t, today(t))) })
}

// offerJSON notes each member of a JSON value with its type, and with its value if exact says so of its path.
func (f facts) offerJSON(label, path string, value any, exact func(path string) bool) {
	kind := ""
	switch value := value.(type) {
	case map[string]any:
		f.offer("%s: %s is an object", label, path)
		for _, name := range slices.Sorted(maps.Keys(value)) {
			f.offer("%s: %s has %s", label, path, name)
			f.offerJSON(label, path+"."+name, value[name], exact)
		}
		return
	case []any:
		f.offer("%s: %s is an array", label, path)
		for _, item := range value {
			f.offerJSON(label, path+"[]", item, exact)
		}
		return
	case nil:
		return
	case string:
		kind = "string"
	case json.Number:
		kind = "number"
	case bool:
		kind = "boolean"
	}
	if exact(path) {
		f.offer("%s: %s is the %s %v", label, path, kind, value)
	} else {
		f.offer("%s: %s is a %s", label, path, kind)
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func TestOnlyALossOrANewDemandIsABreak(t *testing.T) {
	release, later := newFacts(), newFacts()
	release.offer("kept")
	release.offer("lost")
	release.demands["a dropped demand"] = "kept"
	later.demands["a demand on the old"] = later.offer("kept")
	later.demands["a demand on the new"] = later.offer("added")
	want := []string{"newly required: a demand on the old", "no longer true: lost"}
	if got := release.breaks(later); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
