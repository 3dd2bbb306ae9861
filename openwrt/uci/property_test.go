package uci_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/uapi/uapi/openwrt/uci"
)

// TestMain seeds the property tests. -rapid.seed and -rapid.checks still override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var (
	optionName = rapid.SampledFrom([]string{"a", "b", "c", "long_name"})
	anyValue   = rapid.Custom(func(t *rapid.T) string {
		piece := rapid.SampledFrom([]string{
			"x", "'", `"`, `\`, "\n", "\r\n", "#", ";", " ", "\t", "é", "\xff", "\nconfig evil\n",
		})
		return strings.Join(rapid.SliceOfN(piece, 0, 5).Draw(t, "pieces"), "")
	})
)

// block draws one section's text, in the ways that people and programs write it.
func block(t *rapid.T, n int) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "form") }
	end := func() string { return pick("\n", "\r\n", " # note\n", "#x\n", "\n\n", "\n  # aside\n") }
	text := pick("config", "c", " config\t") + " " + pick("rule", "'zone'", "wifi-iface") +
		pick("", fmt.Sprintf(" s%d", n), fmt.Sprintf(` "s%d"`, n)) + end()
	for range rapid.IntRange(0, 5).Draw(t, "options") {
		text += pick("\t", "    ", "") + pick("option", "list", "o", "l") + " " + optionName.Draw(t, "name") + " " +
			pick("v", "'two words'", `"q\"q"`, `'it'\''s'`, "''", "'line\nbreak'", "a\\\nb",
				"1; option b lost", "'1'; option c 2") + end()
	}
	return text
}

// edit applies a random edit, and returns the sections that it should leave and
// the index of the one that it was aimed at.
func edit(t *rapid.T, p *uci.Package) (got *uci.Package, want []*uci.Section, at int) {
	want = slices.Clone(p.Sections())
	next := &uci.Section{Type: "added", Name: "fresh", Anonymous: rapid.Bool().Draw(t, "anonymous")}
	if at = rapid.IntRange(0, len(want)).Draw(t, "section"); at < len(want) {
		next = want[at].Clone()
	}
	for range rapid.IntRange(0, 4).Draw(t, "changes") {
		switch rapid.IntRange(0, 3).Draw(t, "change") {
		case 0:
			next.Set(optionName.Draw(t, "name"), anyValue.Draw(t, "value"))
		case 1:
			next.SetList(optionName.Draw(t, "name"), rapid.SliceOfN(anyValue, 0, 3).Draw(t, "values"))
		case 2:
			next.Name, next.Anonymous = "renamed", false
		case 3:
			next.Type = "retyped"
		}
	}
	var err error
	switch {
	case at == len(want):
		got, err = p.Add(next)
		want = append(want, next)
	case rapid.Bool().Draw(t, "remove"):
		got, err = p.Remove(want[at])
		want = slices.Delete(want, at, at+1)
	default:
		got, err = p.Update(want[at], next)
		want[at] = next
	}
	if err != nil {
		t.Fatalf("editing %q: %v", p.Text(), err)
	}
	return got, want, at
}

func readsBack(t *rapid.T, text string, want []*uci.Section) {
	again, err := uci.Parse(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	withoutID := cmp.Transformer("withoutID", func(s *uci.Section) uci.Section {
		c := *s
		if c.Anonymous {
			c.Name = ""
		}
		return c
	})
	byName := cmpopts.SortSlices(func(a, b uci.Option) bool { return a.Name < b.Name })
	if diff := cmp.Diff(want, again.Sections(), withoutID, byName, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%q:\n%s", text, diff)
	}
}

func TestAnyEditReadsBackAndChangesNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		blocks := make([]string, rapid.IntRange(0, 5).Draw(t, "sections"))
		for i := range blocks {
			blocks[i] = fmt.Sprintf("# section %d\n", i) + block(t, i)
		}
		p, err := uci.Parse(strings.Join(blocks, ""))
		if err != nil {
			t.Fatal(err)
		}
		got, want, at := edit(t, p)
		readsBack(t, got.Text(), want)
		readsBack(t, got.Text(), got.Sections())

		before, after := strings.Join(blocks[:at], ""), ""
		if at < len(blocks) {
			before += fmt.Sprintf("# section %d\n", at)
			after = strings.Join(blocks[at+1:], "")
		} else if strings.HasSuffix(before, "\n\n") {
			before, after = before[:len(before)-1], "\n"
		}
		rest, ok := strings.CutPrefix(got.Text(), before)
		if !ok || !strings.HasSuffix(rest, after) {
			t.Fatalf("other sections' bytes changed:\nbefore %q\nafter  %q", p.Text(), got.Text())
		}
	})
}

// The conformance cases hold what block does not draw: reopened sections,
// several sections on a line, and files that end in mid-statement.
func TestAnyEditOfAnOddFileReadsBack(t *testing.T) {
	files, _ := filepath.Glob("testdata/cases/*.uci")
	texts := []string{"config a\noption k '1';", "config a\noption k v\\\n", "config a x; config b ; option k 1"}
	for _, file := range files {
		texts = append(texts, read(t, file))
	}
	texts = append(texts, "config a 'x'; option a 1 ; config b 'y'; option b 2 # both\nconfig a x\noption c 3")
	var valid []*uci.Package
	for _, text := range texts {
		if p, err := uci.Parse(text); err == nil {
			valid = append(valid, p)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		got, want, _ := edit(t, valid[rapid.IntRange(0, len(valid)-1).Draw(t, "file")])
		readsBack(t, got.Text(), want)
	})
}

// An edit in place moves the offsets that the next one goes by.
func TestUpdatesInARowReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPackage(t)
		want := slices.Clone(p.Sections())
		for range 4 {
			at := rapid.IntRange(0, len(want)-1).Draw(t, "section")
			want[at] = want[at].Clone()
			want[at].Set(optionName.Draw(t, "name"), anyValue.Draw(t, "value"))
			var err error
			if p, err = p.Update(p.Sections()[at], want[at]); err != nil {
				t.Fatal(err)
			}
			readsBack(t, p.Text(), want)
		}
	})
}

func TestAnyMoveReordersAndLosesNoLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPackage(t)
		all := append(slices.Clone(p.Sections()), nil)
		s, before := rapid.SampledFrom(p.Sections()).Draw(t, "section"), rapid.SampledFrom(all).Draw(t, "before")
		got, err := p.Move(s, before)
		if err != nil {
			t.Fatalf("%q: %v", p.Text(), err)
		}
		if s != before {
			all = slices.DeleteFunc(all, func(other *uci.Section) bool { return other == s })
			all = slices.Insert(all, slices.Index(all, before), s)
		}
		readsBack(t, got.Text(), all[:len(all)-1])
		was, now := slices.Sorted(strings.Lines(p.Text())), slices.Sorted(strings.Lines(got.Text()))
		if diff := cmp.Diff(was, now); diff != "" {
			t.Fatal(diff)
		}
	})
}

func drawPackage(t *rapid.T) *uci.Package {
	text := ""
	for i := range rapid.IntRange(1, 5).Draw(t, "sections") {
		text += fmt.Sprintf("# section %d\n", i) + block(t, i)
	}
	p, err := uci.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}
