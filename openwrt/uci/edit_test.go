package uci_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/openwrt/uci"
)

const handWritten = `# Ask before changing.
config zone   lan   # trusted
    option input "ACCEPT"  # for now
    # the office
    list network lan  # wired
    list network wifi # radio
    option old yes

# Keep this rule last.
config rule
    option name Ping
`

func TestUpdateTouchesOnlyWhatChanged(t *testing.T) {
	p := parse(t, handWritten)
	next := p.Section("lan").Clone()
	next.Set("input", "it's\nconfig evil")
	next.SetList("network", []string{"wifi", "guest"})
	next.Delete("old")
	next.Set("masq", "1")
	got, err := p.Update(p.Section("lan"), next)
	wantText(t, got, err, `# Ask before changing.
config zone   lan   # trusted
	option input 'it'\''s
config evil' # for now
    # the office
	list network 'wifi' # radio
	list network 'guest'
	option masq '1'

# Keep this rule last.
config rule
    option name Ping
`)
}

func TestRemoveKeepsTheCommentsAround(t *testing.T) {
	p := parse(t, handWritten)
	got, err := p.Remove(p.Section("lan"))
	wantText(t, got, err, "# Ask before changing.\n\n# Keep this rule last.\nconfig rule\n    option name Ping\n")
}

func TestAddFollowsTheFileAndRemoveUndoesIt(t *testing.T) {
	for before, after := range map[string]string{
		"":                      "\nconfig t 'n'\n",
		"\nconfig a 'b'\n\n":    "\nconfig a 'b'\n\nconfig t 'n'\n\n",
		"config a\r\n# end\r\n": "config a\r\n# end\r\n\r\nconfig t 'n'\r\n",
	} {
		added, err := parse(t, before).Add(&uci.Section{Type: "t", Name: "n"})
		wantText(t, added, err, after)
		removed, err := added.Remove(added.Section("n"))
		wantText(t, removed, err, before)
	}
}

func TestAddRefusesWhatWouldNotStayText(t *testing.T) {
	p := parse(t, handWritten)
	for _, s := range []uci.Section{
		{Type: "a\nconfig b", Name: "n"},
		{Type: "a#b", Name: "n"},
		{Type: "t", Name: "n' x"},
		{Type: "t", Name: "cfg0592bd"},
		{Type: "zone", Name: "lan"},
		{Type: "t", Name: "n", Options: []uci.Option{{Name: "a b", Values: []string{"v"}}}},
		{Type: "t", Name: "n", Options: []uci.Option{{Name: "a", Values: []string{"v\x00"}}}},
	} {
		if got, err := p.Add(&s); err == nil {
			t.Errorf("Add(%+v) gave\n%s", s, got.Text())
		}
	}
}

func TestRemoveRefusesToMergeTwoSections(t *testing.T) {
	// Without the first section the anonymous rule would be cfg0192bd too.
	p := parse(t, "config zone\nconfig rule\nconfig rule cfg0192bd\n")
	if got, err := p.Remove(p.Sections()[0]); err == nil {
		t.Errorf("Remove gave\n%s", got.Text())
	}
}

func wantText(t *testing.T, got *uci.Package, err error, want string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got.Text()); diff != "" {
		t.Error(diff)
	}
}
