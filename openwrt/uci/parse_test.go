package uci_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/openwrt/uci"
)

// An answer is what OpenWrt's uci made of a file: see testdata/cases/README.md.
type answer struct {
	OK       bool
	Error    string
	Line     int
	Export   string
	Sections []answerSection
}

type answerSection struct {
	Name, Type string
	Anonymous  bool
	Options    map[string]answerOption
}

type answerOption struct {
	Values []string
	List   bool
}

func (o *answerOption) UnmarshalJSON(data []byte) error {
	if o.List = data[0] == '['; o.List {
		return json.Unmarshal(data, &o.Values)
	}
	o.Values = make([]string, 1)
	return json.Unmarshal(data, &o.Values[0])
}

func TestParseGivesTheAnswerOfUci(t *testing.T) {
	files, _ := filepath.Glob("testdata/cases/*.uci")
	if len(files) != 64 {
		t.Fatalf("found %d cases, want 64", len(files))
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var want answer
			if err := json.Unmarshal([]byte(read(t, strings.TrimSuffix(file, "uci")+"json")), &want); err != nil {
				t.Fatal(err)
			}
			p, err := uci.Parse(read(t, file))
			if !want.OK {
				syntax, ok := errors.AsType[*uci.SyntaxError](err)
				const libuciSays = "Parse error (%s) at line %d,"
				if !ok || !strings.HasPrefix(want.Error, fmt.Sprintf(libuciSays, syntax.Reason, syntax.Line)) {
					t.Fatalf("got %v, want %s", err, want.Error)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			got := answer{OK: true, Export: p.Export(), Sections: []answerSection{}}
			for _, s := range p.Sections() {
				options := map[string]answerOption{}
				for _, o := range s.Options {
					options[o.Name] = answerOption{o.Values, o.List}
				}
				got.Sections = append(got.Sections, answerSection{s.Name, s.Type, s.Anonymous, options})
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestErrorsLeadToTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"config a\n\toption k 'secret\n\n\n":  "at line 4, in the statement that starts on line 2",
		"config a\n\toption k 1 2":            "(too many arguments) at line 2",
		"\ufeffconfig a\n":                    "byte order mark",
		"config a\n\toption k 'sec\x00ret'\n": "(NUL byte) at line 2",
	} {
		_, err := uci.Parse(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sec") {
			t.Errorf("Parse(%q) = %v, want %q and no value", text, err, want)
		}
	}
}

func TestSectionByPosition(t *testing.T) {
	p := parse(t, "config zone a\nconfig rule b\nconfig zone c\n")
	for ref, want := range map[string]string{
		"b": "b", "@zone[1]": "c", "@zone[-2]": "a", "@[1]": "b", "@[-1]": "c",
		"@zone[2]": "", "@zone[-3]": "", "zone[0]": "", "@zone[0": "", "@zone[x]": "", "": "",
	} {
		got := ""
		if s := p.Section(ref); s != nil {
			got = s.Name
		}
		if got != want {
			t.Errorf("Section(%q) = %q, want %q", ref, got, want)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parse(t *testing.T, text string) *uci.Package {
	t.Helper()
	p, err := uci.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}
