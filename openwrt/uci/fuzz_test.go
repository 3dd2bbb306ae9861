package uci_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/openwrt/uci"
)

// FuzzUCI parses a text, and makes every kind of edit to one of its sections.
func FuzzUCI(f *testing.F) {
	files, _ := filepath.Glob("testdata/cases/*.uci")
	for i, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text), uint8(i), "it's\n# \\")
	}
	f.Add("# top\nconfig a 'x' # head\n\toption k 1 # why\n\nconfig b\r\n\tlist k 'v'\r\nconfig a y; option k 2",
		uint8(0), "v")
	f.Fuzz(func(t *testing.T, text string, pick uint8, value string) {
		p, err := uci.Parse(text)
		if err != nil {
			// Line is libuci's, and one short on an unterminated last line.
			lines := strings.Count(text, "\n") + 1
			e, ok := errors.AsType[*uci.SyntaxError](err)
			if !ok || e.Start < 1 || e.Start > e.Line+1 || max(e.Start, e.Line) > lines {
				t.Fatalf("the error leads nowhere in %q: %v", text, err)
			}
			return
		}
		// A name shaped like an id may merge with an anonymous section, so edits may be refused.
		namedLikeAnID := func(s *uci.Section) bool { return !s.Anonymous && uci.LooksAnonymous(s.Name) }
		if slices.ContainsFunc(p.Sections(), namedLikeAnID) {
			return
		}
		means(t, p.Export(), p.Sections())
		if len(p.Sections()) > 0 && !strings.Contains(value, "\x00") {
			editEveryWay(t, p, int(pick)%len(p.Sections()), value)
		}
	})
}

func editEveryWay(t *testing.T, p *uci.Package, at int, value string) {
	all, old := p.Sections(), p.Sections()[at]
	edited := func(q *uci.Package, err error) *uci.Package {
		t.Helper()
		if err != nil {
			t.Fatalf("editing section %d of %q: %v", at, p.Text(), err)
		}
		means(t, q.Text(), q.Sections())
		return q
	}
	if same := edited(p.Update(old, old.Clone())); same.Text() != p.Text() {
		t.Fatalf("an update that changes nothing made %q of %q", same.Text(), p.Text())
	}

	next := old.Clone()
	if len(old.Options) > 0 {
		next.Set(old.Options[0].Name, value)
	}
	next.SetList("k", []string{value, "v"})
	means(t, edited(p.Update(old, next)).Text(), slices.Concat(all[:at], []*uci.Section{next}, all[at+1:]))

	others := slices.Concat(all[:at], all[at+1:])
	means(t, edited(p.Remove(old)).Text(), others)
	// Sections that share a line cannot be moved.
	if moved, err := p.Move(old, nil); err == nil {
		means(t, moved.Text(), append(others, old))
	}

	fresh := &uci.Section{Type: "added", Anonymous: true, Options: next.Options}
	added := edited(p.Add(fresh)).Text()
	means(t, added, append(all, fresh))
	// Only the last statement may be written anew. Quotes and backslashes carry one over several lines.
	finished := p.Text()[:strings.LastIndex(strings.TrimSpace(p.Text()), "\n")+1]
	continued := strings.HasSuffix(strings.TrimRight(finished, "\r\n"), `\`)
	if _, err := uci.Parse(finished); err == nil && !continued && !strings.HasPrefix(added, finished) {
		t.Fatalf("adding a section made %q of %q", added, p.Text())
	}
}

// means checks what a text parses to, apart from the ids of anonymous sections.
func means(t *testing.T, text string, want []*uci.Section) {
	t.Helper()
	if got := parse(t, text).Sections(); !slices.EqualFunc(got, want, func(a, b *uci.Section) bool {
		return a.Type == b.Type && a.Anonymous == b.Anonymous && (a.Anonymous || a.Name == b.Name) && a.SameOptions(b)
	}) {
		t.Fatalf("%q does not hold the %d sections that it should", text, len(want))
	}
}
