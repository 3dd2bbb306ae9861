package revert

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/openwrt/uci"
)

// parse reads sections written as "NAME option=value list+=value; ...". The name _ is an anonymous one.
func parse(t *testing.T, short string) *uci.Package {
	t.Helper()
	var text strings.Builder
	for section := range strings.SplitSeq(short, ";") {
		for i, word := range strings.Fields(section) {
			name, value, _ := strings.Cut(word, "=")
			switch list, isList := strings.CutSuffix(name, "+"); {
			case i == 0:
				fmt.Fprintln(&text, "config rule", strings.TrimPrefix(word, "_"))
			case isList:
				fmt.Fprintln(&text, "\tlist", list, value)
			default:
				fmt.Fprintln(&text, "\toption", name, value)
			}
		}
	}
	p, err := uci.Parse(text.String())
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// meaning leaves out the order of options, and the ids of anonymous sections.
func meaning(p *uci.Package) (sections []string) {
	for _, s := range p.Sections() {
		var words []string
		for _, o := range s.Options {
			words = append(words, fmt.Sprint(o))
		}
		slices.Sort(words)
		if !s.Anonymous {
			words = append(words, s.Name)
		}
		sections = append(sections, strings.Join(words, " "))
	}
	return sections
}

func TestPackage(t *testing.T) {
	for name, c := range map[string]struct{ before, after, now, want, conflicts string }{
		"another option":       {before: "a x=1", after: "a x=2", now: "a x=2 y=3", want: "a x=1 y=3"},
		"added and unset":      {before: "a x=1", after: "a y=2", now: "a y=2; b", want: "a x=1; b"},
		"a list":               {before: "a l+=1 l+=2", after: "a l=3", now: "b; a l=3", want: "b; a l+=1 l+=2"},
		"already changed back": {before: "a x=1 y=1", after: "a x=2 y=2", now: "a x=1 y=2", want: "a x=1 y=1"},
		"added section":        {before: "a", after: "a; b x=1", now: "a; b x=1; c", want: "a; c"},
		"removed section":      {before: "a; b x=1; c", after: "a; c", now: "z; a; c; d", want: "z; a; b x=1; c; d"},
		"removed first":        {before: "_ x=1; _ x=2; a", after: "a", now: "a y=1", want: "_ x=1; _ x=2; a y=1"},
		"moved":                {before: "a; b; c", after: "c; a; b", now: "c; a; b; d", want: "a; b; c; d"},
		"anonymous, shifted":   {before: "a; _ x=1", after: "a; _ x=2", now: "_ x=2", want: "_ x=1"},
		"adopted":              {before: "_ x=1", after: "a x=1", now: "a x=1; b", want: "_ x=1; b"},
		"adopted later":        {before: "_ x=1", after: "_ x=2", now: "a x=2", want: "a x=1"},
		"known by its name":    {before: "a; _ name=n x=1", after: "a; _ name=n", now: "a; _ name=n y=1 z=1", want: "a; _ name=n x=1 y=1 z=1"},
		"alone of its type":    {before: "_ x=1", after: "_ x=2", now: "_ x=2 y=1 z=1", want: "_ x=1 y=1 z=1"},
		"one of two is back":   {before: "_ x=1; _ x=1; a", after: "a", now: "_ x=1; a", want: "_ x=1; _ x=1; a"},

		"another in its place":   {before: "a; _ x=1 y=1", after: "a; _ x=2 y=1", now: "a; _ x=2 z=1", conflicts: "cfg0292bd"},
		"back, and edited":       {before: "_ name=n x=1", after: "", now: "b name=n x=2", conflicts: "b"},
		"the same option":        {before: "a x=1", after: "a x=2", now: "a x=3", conflicts: "a.x"},
		"an added one edited":    {before: "", after: "a x=1", now: "a x=1 y=1", conflicts: "a.y"},
		"an edited one removed":  {before: "a x=1; b", after: "a x=2; b", now: "b", conflicts: "a"},
		"an added one renamed":   {before: "", after: "a x=1", now: "b x=1", conflicts: "a"},
		"the name is taken":      {before: "a x=1", after: "", now: "a x=2", conflicts: "a"},
		"moved again":            {before: "a; b; c; d", after: "d; a; b; c", now: "a; b; d; c", conflicts: "d"},
		"anonymous, lost anyway": {before: "a; _ x=1", after: "a; _ x=2", now: "_ x=2 y=1", conflicts: "cfg0292bd"},
	} {
		got, conflicts, err := Package(parse(t, c.before), parse(t, c.after), parse(t, c.now))
		if err != nil || strings.Join(conflicts, " ") != c.conflicts {
			t.Errorf("%s: conflicts %q, error %v; want %q", name, conflicts, err, c.conflicts)
		} else if diff := cmp.Diff(meaning(parse(t, c.want)), meaning(got)); c.conflicts == "" && diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// Whatever a change did, taking it out from under a later addition leaves the old sections and that addition.
func TestPackageUndoesAnyChange(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 16))
	generate := func() string {
		var sections []string
		for _, n := range random.Perm(8)[:random.IntN(8)] {
			name := []string{"_", fmt.Sprint("s", n)}[min(random.IntN(3), 1)]
			option := []string{"", "x=1", "x=2", "x+=1 x+=2", "y=1"}[random.IntN(5)]
			sections = append(sections, fmt.Sprint(name, " n=", n, " ", option))
		}
		return strings.Join(sections, ";")
	}
	for range 3000 {
		before, after := generate(), generate()
		got, conflicts, err := Package(parse(t, before), parse(t, after), parse(t, after+"; later z=1"))
		if err != nil || conflicts != nil {
			t.Fatalf("%s -> %s: conflicts %q, error %v", before, after, conflicts, err)
		}
		if diff := cmp.Diff(meaning(parse(t, before+"; later z=1")), meaning(got)); diff != "" {
			t.Fatalf("%s -> %s (-want +got):\n%s", before, after, diff)
		}
	}
}

func TestLines(t *testing.T) {
	for _, c := range []struct{ before, after, now, want, conflict string }{
		{before: "a", after: "a\nb\n", now: "a\nb\n", want: "a"},
		{before: "a\nb\n", after: "c\nb\n", now: "z\nc\nb", want: "z\na\nb\n"},
		{before: "a\nb\n", after: "b\n", now: "b\nc\n", want: "b\nc\na\n"},
		{before: "a\n", after: "", now: "a\nb\n", want: "a\nb\n"},
		{before: "a\n", after: "b\n", now: "c\n", want: "c\n", conflict: "b"},
	} {
		got, conflicts := Lines(c.before, c.after, c.now)
		if got != c.want || strings.Join(conflicts, " ") != c.conflict {
			t.Errorf("%+v: got %q, conflicts %q", c, got, conflicts)
		}
	}
}
