package bindfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/uapi/uapi/pravo/internal/fleet/bindfile"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileWith(t testing.TB, content string) string {
	name := filepath.Join(t.TempDir(), "b.yaml")
	must(t, os.WriteFile(name, []byte(content), 0o644))
	return name
}

func contentOf(t *testing.T, name string) string {
	data, err := os.ReadFile(name)
	must(t, err)
	return string(data)
}

// members reads "token=new via=".
func members(text string) (all []bindfile.Member) {
	for field := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(field, "=")
		all = append(all, bindfile.Member{Name: name, Value: value})
	}
	return all
}

// Each edit is of the host gw.
var edits = []struct{ name, set, before, after string }{
	{"comments", "token=new",
		"# top\n\ngw:   # edge\n    endpoint:  e\n    token:  old  # CI\n\n# end",
		"# top\n\ngw:   # edge\n    endpoint:  e\n    token:  new  # CI\n\n# end"},
	{"flow, after wide characters", "token=new",
		"gw: {secrets: {k: äö€}, token: old, endpoint: e}",
		"gw: {secrets: {k: äö€}, token: new, endpoint: e}"},
	{"quotes and escapes", "token=new endpoint=f",
		`gw: {token: "o\"ld", endpoint: 'e''s' }`,
		`gw: {token: "new", endpoint: f }`},
	{"a byte order mark", "token=new",
		"\ufeffgw: {endpoint: e, token: old}",
		"\ufeffgw: {endpoint: e, token: new}"},
	{"Unicode's line breaks", "token=new",
		"x-a: 'b\u2028 c'\ngw: {endpoint: e, token: old}",
		"x-a: 'b\u2028 c'\ngw: {endpoint: e, token: new}"},
	{"a block scalar", "token=new",
		"gw:\n  token: >-\n    old\n  endpoint: e\n",
		"gw:\n  token: new\n  endpoint: e\n"},
	{"a tag, and a value on its own line", "token=new",
		"gw:\n  token: !!str # why\n    old\n  endpoint: e\n",
		"gw:\n  token: !!str # why\n    new\n  endpoint: e\n"},
	{"a blank", "token=new",
		"gw:\n  token:\n  endpoint: e\n",
		"gw:\n  token: new\n  endpoint: e\n"},
	{"values that need quotes", "token=0123 endpoint=https://[::1]:8443 fingerprint=null",
		"gw: {endpoint: e, token: old}",
		`gw: {endpoint: "https://[::1]:8443", token: "0123", fingerprint: "null"}`},
	{"the second document", "token=new",
		"ap: {endpoint: e, token: old}\n---\ngw: {endpoint: e, token: old}\n",
		"ap: {endpoint: e, token: old}\n---\ngw: {endpoint: e, token: new}\n"},
	{"set and remove with CRLF", "endpoint= via=ssh://root@gw token_env= token=new",
		"gw:\r\n  endpoint: e\r\n  token_env: T # CI\r\n  guard:\r\n    timeout: 9\r\n",
		"gw:\r\n  via: ssh://root@gw\r\n  token: new\r\n  guard:\r\n    timeout: 9\r\n"},
	{"remove in braces", "via= insecure= ca_cert=",
		"gw: {via: ssh://gw, endpoint: e, token: t, insecure: true}",
		"gw: {endpoint: e, token: t}"},
	{"an inherited member", "token=new insecure=",
		"x-all: &all {token: old, insecure: true}\ngw:\n  <<: *all\n  endpoint: e\n",
		"x-all: &all {token: old, insecure: true}\ngw:\n  <<: *all\n  endpoint: e\n  token: new\n  insecure: null\n"},
	{"a removal that would show an inherited member", "via=",
		"x-all: &all {via: ssh://a}\ngw: {<<: *all, via: ssh://b, endpoint: e, token: t}",
		"x-all: &all {via: ssh://a}\ngw: {<<: *all, via: null, endpoint: e, token: t}"},
	{"only inherited members", "token=new",
		"x-all: &all {token: old, endpoint: e}\ngw:\n  <<: [*all]\n",
		"x-all: &all {token: old, endpoint: e}\ngw:\n  token: new\n  <<: [*all]\n"},
	{"an alias for a value", "token=new",
		"ap: {endpoint: e, token: &t old}\ngw: {endpoint: e, token: *t}",
		"ap: {endpoint: e, token: &t old}\ngw: {endpoint: e, token: new}"},
	{"an alias for a binding", "token=new",
		"ap: &ap {endpoint: e, token: old}\ngw: *ap # same\n",
		"ap: &ap {endpoint: e, token: old}\ngw: {<<: *ap, token: new} # same\n"},
	{"an anchor on the value", "token=new",
		"gw: {endpoint: e, token: &t old}\nap: {endpoint: e, token: *t}",
		"gw: {endpoint: e, token: &t new}\nap: {endpoint: e, token: old}"},
	{"an anchor on the binding", "token=new via=ssh://gw",
		"gw: &gw\n  endpoint: e\n  token: old\nap:\n  <<: *gw\nsw: {<<: *gw, token: own}\n",
		"gw: &gw\n  endpoint: e\n  token: new\n  via: ssh://gw\n" +
			"ap:\n  <<: *gw\n  token: old\n  via: null\nsw: {<<: *gw, token: own, via: null}\n"},
	{"JSON", "token=new via=ssh://gw",
		`{"gw":{"endpoint":"e","token":"old"}}`,
		`{"gw":{"endpoint":"e","token":"new", "via": "ssh://gw"}}`},

	{"add to nothing", "endpoint=e token=t via=", "", "gw:\n  endpoint: e\n  token: t\n"},
	{"add after a comment", "endpoint=e token=t", "# none", "# none\ngw:\n  endpoint: e\n  token: t\n"},
	{"add with the same indentation", "endpoint=e token=t",
		" ap:\r\n     endpoint: e\r\n     token: a",
		" ap:\r\n     endpoint: e\r\n     token: a\r\n gw:\r\n     endpoint: e\r\n     token: t\r\n"},
	{"add a line", "endpoint=e token=t",
		"ap: {endpoint: e, token: a}\n",
		"ap: {endpoint: e, token: a}\ngw: {endpoint: e, token: t}\n"},
	{"add after a closed document", "endpoint=e token=t",
		"ap: {endpoint: e, token: a}\n...\n",
		"ap: {endpoint: e, token: a}\n...\n---\ngw: {endpoint: e, token: t}\n"},
	{"add to empty braces", "endpoint=e token=t", "{}\n", `{"gw": {"endpoint": "e", "token": "t"}}` + "\n"},
	{"add to JSON", "endpoint=e token=t",
		"{\n  \"ap\": {}\n}",
		"{\n  \"gw\": {\"endpoint\": \"e\", \"token\": \"t\"},\n  \"ap\": {}\n}"},
}

func TestAnEditKeepsEveryOtherByte(t *testing.T) {
	for _, e := range edits {
		t.Run(e.name, func(t *testing.T) {
			name := fileWith(t, e.before)
			must(t, bindfile.New(name).Set(t.Context(), "gw", members(e.set)...))
			if got := contentOf(t, name); got != e.after {
				t.Errorf("got\n%q, want\n%q", got, e.after)
			}
		})
	}
}

func TestARefusedEditWritesNothingAndQuotesNoSecret(t *testing.T) {
	for before, want := range map[string]string{
		"gw: {endpoint: e, token: &t SECRET, secrets: {k: *t}}":        "without changing something else",
		"gw: {endpoint: e, token: &t SECRET}\nap: {secrets: {k: *t}}":  "without changing something else",
		"<<: {gw: {endpoint: e, token: SECRET}}":                       "without changing something else",
		"gw: {endpoint: e, token_env: SECRET}":                         "either token or token_env",
		"gw: {endpoint: e, token: *SECRET}":                            "b.yaml:1: unknown anchor",
		"gw: SECRET":                                                   "is not a map",
		"GW: {endpoint: e, token: SECRET}":                             "spelt GW",
		"gw: {endpoint: e, token: SECRET}\n---\ngw: {token: SECRET}\n": "b.yaml:3: gw is bound twice",
		"- SECRET":      "must be a map",
		"\xff\xfe#\x00": "UTF-16",
	} {
		name := fileWith(t, before)
		file, token := bindfile.New(name), members("token=SECRET2")
		for _, err := range []error{file.Check("gw", token...), file.Set(t.Context(), "gw", token...)} {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("%q: got %v, want %q", before, err, want)
			}
		}
		if got := contentOf(t, name); got != before {
			t.Errorf("%q became %q", before, got)
		}
	}
}

func TestALinkIsFollowedToAPrivateFileAndNoDraftStays(t *testing.T) {
	dir := t.TempDir()
	link, target := filepath.Join(dir, "link"), filepath.Join(dir, "vault", "b.yaml")
	must(t, os.Mkdir(filepath.Dir(target), 0o700))
	must(t, os.Symlink("vault/b.yaml", link))
	must(t, bindfile.New(link).Set(t.Context(), "gw", members("endpoint=e token=old")...))

	must(t, os.Chmod(target, 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "vault", ".new-b.yaml"), []byte("of a killed writer"), 0o600))
	must(t, bindfile.New(link).Set(t.Context(), "gw", members("token=new")...))
	info, err := os.Stat(target)
	must(t, err)
	entries, err := os.ReadDir(filepath.Dir(target))
	must(t, err)
	if got := contentOf(t, target); info.Mode() != 0o600 || len(entries) != 1 || !strings.Contains(got, "new") {
		t.Errorf("the target has mode %v and holds %q, among %v", info.Mode(), got, entries)
	}
}

func TestWritersLoseNoEditAndOnlyOneSwaps(t *testing.T) {
	name := fileWith(t, "gw: {endpoint: e, token: old}\n")
	shared := bindfile.New(name)
	swaps := make([]error, 16)
	var writers sync.WaitGroup
	for i := range swaps {
		file := shared
		if i%2 == 0 {
			file = bindfile.New(name) // as another process has
		}
		writers.Go(func() {
			if err := file.Set(t.Context(), fmt.Sprint("ap", i), members("endpoint=e token=t")...); err != nil {
				t.Error(err)
			}
			swaps[i] = file.Swap(t.Context(), "gw", "old", bindfile.Member{Name: "token", Value: fmt.Sprint("t", i)})
		})
	}
	writers.Wait()
	gw, err := shared.Get("gw")
	must(t, err)
	for i, err := range swaps {
		if won := gw["token"] == fmt.Sprint("t", i); won != (err == nil) || !won && !errors.Is(err, bindfile.ErrChanged) {
			t.Errorf("swap %d gave %v, and the token is %s", i, err, gw["token"])
		}
		if ap, _ := shared.Get(fmt.Sprint("ap", i)); ap["token"] != "t" {
			t.Errorf("ap%d is lost", i)
		}
	}
}

func FuzzSet(f *testing.F) {
	for _, e := range edits {
		f.Add(e.before, e.set)
	}
	name := fileWith(f, "")
	f.Fuzz(func(t *testing.T, before, set string) {
		must(t, os.WriteFile(name, []byte(before), 0o600))
		if bindfile.New(name).Set(t.Context(), "gw", members(set)...) != nil {
			if got := contentOf(t, name); got != before {
				t.Errorf("a refused edit has left %q", got)
			}
			return
		}
		got, err := bindfile.New(name).Get("gw")
		must(t, err)
		for _, m := range members(set) {
			if got[m.Name] != m.Value {
				t.Errorf("%s is %q, want %q", m.Name, got[m.Name], m.Value)
			}
		}
	})
}

func BenchmarkSetAmong1000Hosts(b *testing.B) {
	var content strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&content, "h%d:\n  endpoint: https://h%[1]d:8443\n  token: t%031[1]d\n  fingerprint: f%063[1]d\n", i)
	}
	file := bindfile.New(fileWith(b, content.String()))
	for i := 0; b.Loop(); i++ {
		must(b, file.Set(b.Context(), fmt.Sprint("h", i%1000), members(fmt.Sprint("token=n", i))...))
	}
}
