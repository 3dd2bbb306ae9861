package scopes_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/scopes"
)

func set(t *testing.T, texts string) scopes.Set {
	t.Helper()
	var all scopes.Set
	for text := range strings.FieldsSeq(texts) {
		s, err := scopes.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	return all
}

func TestAllows(t *testing.T) {
	for _, c := range []struct {
		held string
		path scopes.Path
		want scopes.Verb // the most that is allowed
	}{
		{"", "system", ""},
		{"*:rw", "system", "rw"},
		{"*:ro", "firewall:rules", "ro"},
		{"*:rw firewall:rules:ro", "firewall:rules", "ro"},
		{"*:rw firewall:rules:ro", "firewall:zones", "rw"},
		{"*:rw firewall:ro", "firewall:zones", "ro"},
		{"firewall:ro firewall:rules:rw", "firewall:rules", "rw"},
		{"firewall:*:ro", "firewall", ""},
		{"firewall:rules:rw", "firewall", ""},
		{"firewall:rw firewall:*:ro", "firewall:rules", "ro"},
		{"firewall:rw *:*:ro", "firewall:rules", "ro"},
		{"*:*:rw firewall:*:ro", "firewall:rules", "ro"},
		{"*:rules:ro firewall:*:rw", "firewall:rules", "rw"},
		{"*:rules:rw", "firewall:zones", ""},
		{"system:rw", "system:password", "rw"},
		{"dhcp:rw", "firewall:rules", ""},
	} {
		held := set(t, c.held)
		for range 2 {
			read, write := held.Allows(c.path, scopes.Read), held.Allows(c.path, scopes.ReadWrite)
			if read != (c.want != "") || write != (c.want == "rw") {
				t.Errorf("%v on %s: read %v, write %v; want %q", held, c.path, read, write, c.want)
			}
			slices.Reverse(held)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{
		"", "rw", ":rw", "*", "firewall", "firewall:RW", "Firewall:rw",
		"a:b:c:rw", "a::rw", "1a:rw", "a*:rw", "a b:rw", "a:rw\n",
	} {
		if s, err := scopes.Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v", text, s)
		}
	}
}

func TestKnown(t *testing.T) {
	tree := []scopes.Path{"firewall", "firewall:rules", "files"}
	for text, want := range map[string]bool{
		"*:ro": true, "*:*:ro": true, "*:rules:rw": true, "firewall:*:rw": true, "raw:anything:rw": true,
		"firewall:rule:rw": false, "*:zones:ro": false, "files:*:ro": false, "rules:ro": false,
	} {
		if got := set(t, text)[0].Known(tree); got != want {
			t.Errorf("Known(%s) = %v", text, got)
		}
	}
}
