package uci_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/openwrt/uci"
)

func TestDiff(t *testing.T) {
	// A word is a rule: "a" is anonymous with the option name, "a=" is named, and "a=1" has a port too.
	rules := func(words string) *uci.Package {
		text := ""
		for word := range strings.FieldsSeq(words) {
			name, port, named := strings.Cut(word, "=")
			id := ""
			if named {
				id = name
			}
			text += fmt.Sprintf("config rule %s\n option name %s\n option port '%s'\n", id, name, port)
		}
		return parse(t, text)
	}
	for _, c := range []struct {
		old, next string
		want      []string
	}{
		{"a b c", "a b c", nil},
		{"a b c", "a b c d=", []string{"+d [name]"}},
		{"a b c", "z a b c", []string{"+z [name]"}},
		{"a b c", "b c", []string{"-a [name]"}},
		{"a b c", "a x c", []string{"~x [name]"}},
		{"a b c", "a b= c", []string{"~b []"}},
		{"a= b=1", "a= b=2", []string{"~b [port]"}},
		{"a b c d", "b c d a", []string{"^a []"}},
		{"a b c d", "d a b c", []string{"^d []"}},
	} {
		var got []string
		for _, change := range uci.Diff(rules(c.old), rules(c.next)) {
			sign := "~"
			switch {
			case change.Old == nil:
				sign = "+"
			case change.New == nil:
				sign = "-"
			case change.Moved:
				sign = "^"
			}
			got = append(got, fmt.Sprint(sign, change.Section().Get("name"), " ", change.Options()))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%q to %q:\n%s", c.old, c.next, diff)
		}
	}
}
