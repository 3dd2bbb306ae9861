package model_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

const (
	head  = "datum: v1alpha1\n"
	hosts = head + "type: Host\nname: gw\nlabels: {role: ap}\n---\n" + head + "type: Host\nname: x-ray\n"
	layer = head + "type: Layer\nname: l\n"
	rule  = head + "type: FirewallRule\nname: r\ndesired: {target: DROP}\n"
)

// treeOf takes names and texts in turn, and adds the hosts.
func treeOf(pairs ...string) model.Tree {
	files := map[string][]byte{"hosts.yaml": []byte(hosts)}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = []byte(pairs[i+1])
	}
	return model.TreeOf(files)
}

func contains(t *testing.T, input string, err error, want string) {
	t.Helper()
	if got := fmt.Sprint(err); !strings.Contains(got, want) {
		t.Errorf("%q\ngot  %s\nwant %s", input, got, want)
	}
}

func TestASlipInWhoGetsALayerIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"match: {labels: {role:ap}}":                              "l.yaml:4: label role:ap has no value",
		"match: {labels: {role: ap,gw}}":                          "l.yaml:4: label gw has no value",
		"match: {oneOf: {role: ap,gw}}":                           "l.yaml:4: label gw has no value",
		"match:\n  noneOf:\n    role:\n    # - ap":                "l.yaml:6: label role has no value",
		"match:\n  labels:\n    role: #ap":                        "l.yaml:6: label role has no value",
		"match:\n  labels:\n    # role: ap":                       "l.yaml:5: labels has nothing under it",
		"match:\n  oneOf:\n    # role: [ap]":                      "l.yaml:5: oneOf has nothing under it",
		"match:\n  has:\n    # - role":                            "l.yaml:5: has has nothing under it",
		"match:\n  missing:":                                      "l.yaml:5: missing has nothing under it",
		"match:\n  # labels: {role: ap}":                          "l.yaml:4: match has nothing under it",
		"match:\n  labels:\n    role:ap":                          "l.yaml:6: labels must be a map",
		"match: {labels: {datum/host: GW}}":                       "l.yaml:1: layer l names host GW, which is not declared; did you mean gw?",
		"match: {oneOf: {datum/host: [gw, far]}}":                 "names host far,",
		"match: {noneOf: {datum/host: far}}":                      "names host far,",
		"---\n" + head + "type: Host\nname: h\nlabels:":           "l.yaml:8: labels has nothing under it",
		"---\n" + head + "type: Host\nname: h\nlabels: {role:ap}": "l.yaml:8: label role:ap has no value",

		"match: {}":   "<nil>",
		"match: null": "<nil>",
		"match: {labels: {}, noneOf: {a: []}, has: []}": "<nil>",
		`match: {labels: {"a:b": ""}}`:                  "<nil>",
	} {
		contains(t, text, model.Load(treeOf("l.yaml", layer+text+"\n")).Faults.Err(), want)
	}
}

func TestADocumentIsNeverPassedOver(t *testing.T) {
	// Its source may be any file.
	const file = head + "type: File\nname: f\ndesired: {path: /f, source: '{{ host }}'}\n"
	for text, want := range map[string]string{
		"Datum: v1alpha1\nType: File\nName: g\nDesired: {path: /g}\n": "r.yaml:1: Datum must be in lower case: datum",
		head + "TYPE: File\nname: g\n":                                "r.yaml:2: TYPE must be in lower case: type",
		"datum:v1alpha1\ntype:File\nname:g\n":                         "r.yaml:1: a document needs datum",
		"{datum:v1alpha1, type:File, name:g}\n":                       "r.yaml:1: a document needs datum",
		"g:\n  datum: v1alpha1\n  type: File\n  name: g\n":            "r.yaml:1: a document needs datum",
		rule + "\tabsent: true\n":                                     "Indent with spaces",
		rule + "\n# caf\xe9\n":                                        "r.yaml:6: it is not UTF-8",
		"d\x00a\x00t\x00u\x00m\x00:\x00v1alpha1":                      "r.yaml:1: it is not UTF-8",
		rule + "# \u009b\n":                                           "r.yaml:5: it has a control character",
		rule + "\"a\\nb\\u202e\": 1\n":                                `r.yaml:5: a FirewallRule has no field a\nb\u202e`,

		"Type: of a source\n": "<nil>",
		"a source: [\xe9\n":   "<nil>",
	} {
		repo := model.Load(treeOf("l.yaml", layer+"---\n"+file, "r.yaml", text))
		contains(t, text, repo.Faults.Err(), want)
	}
}

func TestWhatIsMoreOftenASlipIsWarnedOf(t *testing.T) {
	for want, files := range map[string][]string{
		"": {"l.yaml", layer + "match: {labels: {role: ap}}", "old.yaml.bak", rule, "notes.yaml.txt", "text"},
		"l.yaml:1: layer l selects no host, so no router keeps what it made: none has role=aps; did you mean ap?": {
			"l.yaml", layer + "match: {labels: {role: aps}}",
		},
		"l.yaml:1: layer l selects no host, so no router keeps what it made":                   {"l.yaml", layer + "match: {has: rack}"},
		"r.yaml.txt has documents, but is not read, as its name does not end in .yaml or .yml": {"r.yaml.txt", rule},
		"r.ymal has documents, but is not read, as its name does not end in .yaml or .yml":     {"r.ymal", rule},
	} {
		if got := strings.Join(model.Load(treeOf(files...)).Slips(nil), "\n"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAStoredLayerMayNameAHostThatIsGone(t *testing.T) {
	repo := model.LoadStored(treeOf("l.yaml", layer+"match: {oneOf: {datum/host: [gw, gone]}}"))
	warnings := repo.Slips(nil)
	if repo.Faults != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "host gone") {
		t.Errorf("faults %q, warnings %q", repo.Faults, warnings)
	}
}

func TestAliasesInDocumentsAreRefusedOnce(t *testing.T) {
	long := layer + "x-a: &a " + strings.Repeat("a", 16<<10) + "\nmatch: {has: [" + strings.Repeat("*a,", 100_000) + "]}\n"
	contains(t, "a long text", model.Load(treeOf("l.yaml", long)).Faults.Err(), "expand to more than 32 MiB")

	small := "x-0: &n0 [a]\n"
	for i := range 5 {
		small += fmt.Sprintf("x-%d: &n%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*n%d,", i), 10))
	}
	var files []string
	for i := range 5000 {
		files = append(files, fmt.Sprint(i, ".yaml"), small)
	}
	contains(t, "small files", model.Load(treeOf(files...)).Faults.Err(), "expand to more than 32 MiB")
}
