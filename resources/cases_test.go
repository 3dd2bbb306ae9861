package resources_test

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
)

// A readCase is a section without its "config", and a part of the JSON that it must read as.
type readCase struct{ path, section, want string }

func checkReads(t *testing.T, cases []readCase) {
	t.Helper()
	for _, c := range cases {
		p, _ := everywhere(t, "config "+c.section+"\n")("")
		if got := string(find(t, c.path).View(p.Sections()[0]).JSON); !strings.Contains(got, c.want) {
			t.Errorf("%q reads as %s, want %s", c.section, got, c.want)
		}
	}
}

// A writeCase patches section s, or creates one if it gives none. want is the faults as field:code, or else the
// stored section.
type writeCase struct{ path, section, body, want string }

const smallRouter = "config zone\noption name lan\nconfig interface lan\nconfig interface wg0\noption proto wireguard\n"

// checkWrites runs each case on a router that has the sections of around in every package, and no files.
func checkWrites(t *testing.T, around string, cases []writeCase) {
	t.Helper()
	checkWritesWith(t, around, nil, cases)
}

// checkWritesWith is checkWrites on a router that has exactly these files.
func checkWritesWith(t *testing.T, around string, files resources.Files, cases []writeCase) {
	t.Helper()
	for _, c := range cases {
		w := resources.Write{Verb: resources.Create, Body: []byte(c.body), ULID: "0", Privileged: true, Files: files}
		text := around
		if c.section != "" {
			w.Verb, w.ID = resources.Merge, "s"
			text += "config " + c.section + "\n"
		}
		_, s, err := find(t, c.path).Apply(w, everywhere(t, text))
		if diff := cmp.Diff(c.want, describe(s, err)); diff != "" {
			t.Errorf("%s %s: %v\n%s", c.path, c.body, err, diff)
		}
	}
}

// files are a router's, by their absolute paths.
type files map[string]string

func (f files) Stat(path string) (fs.FileInfo, error) {
	_, err := f.ReadText(path)
	return nil, err
}

func (f files) ReadText(path string) (string, error) {
	text, ok := f[path]
	if !ok {
		return "", fs.ErrNotExist
	}
	return text, nil
}

func find(t *testing.T, path string) *resources.Resource {
	t.Helper()
	all := resources.All()
	i := slices.IndexFunc(all, func(r *resources.Resource) bool { return r.Path == path })
	if i < 0 {
		t.Fatalf("there is no %s", path)
	}
	return all[i]
}

// everywhere gives the same text for every package.
func everywhere(t *testing.T, text string) resources.Config {
	t.Helper()
	p, err := uci.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return func(string) (*uci.Package, error) { return p, nil }
}

func describe(s *uci.Section, err error) string {
	var parts []string
	if faults, ok := errors.AsType[resources.Invalid](err); ok {
		for _, e := range faults {
			parts = append(parts, e.Field+":"+string(e.Code))
		}
		slices.Sort(parts)
	} else if err == nil {
		parts = append(parts, s.Type)
		for _, o := range s.Options {
			if o.List {
				parts = append(parts, o.Name+"=["+s.Get(o.Name)+"]")
			} else {
				parts = append(parts, o.Name+"="+s.Get(o.Name))
			}
		}
	}
	return strings.Join(parts, " ")
}
