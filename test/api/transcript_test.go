package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// An exchange is one line of a transcript.
type exchange struct {
	Request struct {
		Method, Path string
		Body         json.RawMessage
		RawBody      string `json:"raw_body"`
		Headers      map[string]string
		Scopes       *[]string // nil means *:rw, and none means no token
	}
	Status  int
	Headers map[string]string // null, and so "", means absent
	Body    json.RawMessage
	Absent  []string
	UCI     *struct {
		Package, Section string
		Type             string // "" if the section must not exist
		Options          map[string]json.RawMessage
	}
}

// errata are the lines that record a fault of the original: a PATCH of [] was
// answered with [], but the stored list stayed. Here the list is removed.
var errata = []struct {
	scenario    string
	first, last int
	wrong       string // a regular expression
	right       string
}{
	{"mwan3-interfaces", 5, 5, `,"flush_conntrack":\["[^]]*\]`, ""},
	{"openvpn-instances", 5, 5, `,"route":\["[^]]*\]`, ""},
	{"usteer-config", 5, 10, `,"ssid_list":\["[^]]*\]`, ""},
	{"usteer-config", 11, 11, `"ssid_list":\["[^]]*\]`, `"ssid_list":[]`},
	{"usteer-config", 11, 11, `etag5`, `etag4`},
}

func corrected(t *testing.T, scenario string, number int, line string) string {
	for _, e := range errata {
		if e.scenario == scenario && e.first <= number && number <= e.last {
			wrong := regexp.MustCompile(e.wrong)
			check.Equal(t, fmt.Sprintf("matches of %s in line %d", wrong, number), len(wrong.FindAllString(line, -1)), 1)
			line = wrong.ReplaceAllLiteralString(line, e.right)
		}
	}
	return line
}

func TestTranscriptsOfTheOriginalReplay(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/transcripts/*.jsonl")
	check.Must(t, err)
	check.Equal(t, "scenarios", len(files), 57)
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".jsonl")
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(file)
			check.Must(t, err)
			s := &scenario{Router: rig.Started(t), variables: map[string]string{}, callers: map[string]*rig.Caller{}}
			if name == "unbound-server" {
				s.Remove("/sandbox/unbound.stopped") // a stopped service would be left alone
			}
			for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
				var e exchange
				check.Must(t, json.Unmarshal([]byte(corrected(t, name, i+1, line)), &e))
				s.where = fmt.Sprintf("line %d, %s %s", i+1, e.Request.Method, e.Request.Path)
				s.replay(e)
			}
		})
	}
}

type scenario struct {
	*rig.Router
	where     string
	variables map[string]string
	callers   map[string]*rig.Caller
}

func (s *scenario) callerWith(scopes *[]string) *rig.Caller {
	if scopes == nil {
		return s.V2()
	} else if len(*scopes) == 0 {
		return s.Bearing("").V2()
	}
	key := strings.Join(*scopes, " ")
	if s.callers[key] == nil {
		s.callers[key] = s.Token(fmt.Sprint("scoped", len(s.callers)), *scopes...).V2()
	}
	return s.callers[key]
}

func (s *scenario) replay(e exchange) {
	headers := []string{"Content-Type", "application/json"}
	for name, value := range e.Request.Headers {
		headers = append(headers, name, s.fill(value))
	}
	a := s.callerWith(e.Request.Scopes).Call(e.Request.Method, s.fill(e.Request.Path), s.fill(string(e.Request.Body)+e.Request.RawBody), headers...)
	if a.Status != e.Status {
		s.T.Errorf("%s: status %d, want %d: %s", s.where, a.Status, e.Status, a.Body)
		return
	}
	s.compare("body", e.Body, json.RawMessage(strings.TrimSpace(a.Body)))
	for name, want := range e.Headers {
		s.compareText("header "+name, want, a.Header.Get(name))
	}
	for _, name := range e.Absent {
		check.Lacks(s.T, a.Body, `"`+name+`":`)
	}
	if e.UCI == nil {
		return
	}
	typ, options := "", map[string]json.RawMessage{}
	if section := s.Parsed(e.UCI.Package).Section(s.fill(e.UCI.Section)); section != nil {
		typ = section.Type
		for _, o := range section.Options {
			options[o.Name] = rig.Encode(s.T, o.Values[0])
			if o.List {
				options[o.Name] = rig.Encode(s.T, o.Values)
			}
		}
	}
	s.compareText("stored type", e.UCI.Type, typ)
	s.compareText("stored options", fmt.Sprint(slices.Sorted(maps.Keys(e.UCI.Options))), fmt.Sprint(slices.Sorted(maps.Keys(options))))
	for name, want := range e.UCI.Options {
		s.compare("stored "+name, want, options[name])
	}
}

func (s *scenario) compare(what string, want, got json.RawMessage) {
	var wantObject, gotObject map[string]json.RawMessage
	var wantList, gotList []json.RawMessage
	var wantText, gotText string
	switch {
	case bytes.HasPrefix(want, []byte("{")) && json.Unmarshal(want, &wantObject) == nil && json.Unmarshal(got, &gotObject) == nil:
		for name := range wantObject {
			s.compare(what+"."+name, wantObject[name], gotObject[name])
		}
	case bytes.HasPrefix(want, []byte("[")) && bytes.HasPrefix(got, []byte("[")) &&
		json.Unmarshal(want, &wantList) == nil && json.Unmarshal(got, &gotList) == nil && len(wantList) == len(gotList):
		if strings.HasSuffix(what, ".errors") {
			slices.SortFunc(wantList, byFieldAndCode)
			slices.SortFunc(gotList, byFieldAndCode)
		}
		for i := range wantList {
			s.compare(fmt.Sprintf("%s[%d]", what, i), wantList[i], gotList[i])
		}
	case bytes.HasPrefix(want, []byte(`"`)) && bytes.HasPrefix(got, []byte(`"`)):
		check.Must(s.T, json.Unmarshal(want, &wantText))
		check.Must(s.T, json.Unmarshal(got, &gotText))
		s.compareText(what, wantText, gotText)
	case what == "body" && string(want) == "null" && len(got) == 0:
	case !bytes.Equal(want, got):
		s.T.Errorf("%s: %s is %s, want %s", s.where, what, got, want)
	}
}

func byFieldAndCode(a, b json.RawMessage) int {
	var x, y struct{ Field, Code string }
	_, _ = json.Unmarshal(a, &x), json.Unmarshal(b, &y) // compare reports one that is not a fault
	return strings.Compare(x.Field+" "+x.Code, y.Field+" "+y.Code)
}

var (
	variable = regexp.MustCompile(`\{\{([a-z]+)\d+\}\}`)
	shapes   = map[string]string{"etag": "[0-9a-f]{12}", "ulid": "[0-9a-hjkmnp-tv-z]{26}", "rand": "[0-9a-hjkmnp-tv-z]{11}", "bearer": "[0-9a-f]{32}"}
)

func (s *scenario) fill(text string) string {
	for name, value := range s.variables {
		text = strings.ReplaceAll(text, name, value)
	}
	return text
}

// compareText binds the variable that want has, if it is new.
func (s *scenario) compareText(what, want, got string) {
	want = s.fill(want)
	if v := variable.FindStringSubmatch(want); v != nil {
		before, after, _ := strings.Cut(want, v[0])
		found := regexp.MustCompile("^" + regexp.QuoteMeta(before) + "(" + shapes[v[1]] + ")" + regexp.QuoteMeta(after) + "$").FindStringSubmatch(got)
		if found != nil && !slices.Contains(slices.Collect(maps.Values(s.variables)), found[1]) {
			s.variables[v[0]] = found[1]
			return
		}
	}
	if got != want {
		s.T.Errorf("%s: %s is %q, want %q", s.where, what, got, want)
	}
}
