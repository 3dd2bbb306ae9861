package model_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

func readBindings(text string) (map[string]*model.Binding, []string, error) {
	return model.Load(treeOf()).ReadBindings("b.yaml", []byte(text), func(string) string { return "" })
}

func TestAFaultInBindingsQuotesNoSecret(t *testing.T) {
	gw := func(more string) string { return "gw: {endpoint: e, token: t, " + more + "}" }
	for text, want := range map[string]string{
		gw("secrets: {wifi: correct,SECRET}"):        "b.yaml:1: a secret has no value",
		gw("secrets: {wifi: a,SECRET,SECRET}"):       "a key is given twice",
		gw("secrets: {wifi:SECRET}"):                 "a secret has no value",
		gw("secrets: {psk: {SECRET}}"):               "put one that begins with { or [ in quotes",
		gw("secrets: {psk: [SECRET]}"):               "put one that begins with { or [ in quotes",
		gw("secrets: {psk: {env: A, SECRET: b}}"):    "a secret takes only env",
		gw("secrets: {psk: {env: SECRET}}"):          "<nil>",
		gw("secrets: {psk: {env: A, file: SECRET}}"): "only one of env, file and command",
		gw("secrets: {psk: {command: SECRET x}}"):    "a command is a list of words",
		"defaults: [{token: SECRET}]":                "a default takes only match, secrets",
		"defaults: [{secrets: {psk: [SECRET]}}]":     "put one that begins with",
		"defaults: {secrets: {psk: SECRET}}":         "defaults is a list",
		"defaults: [SECRET]\n" + gw(""):              "a default must be a map",
		"defaults: {endpoint: e, token: SECRET}":     "<nil>",
		gw("secrets: {psk: *SECRET}"):                "unknown anchor",
		gw("secrets: {psk: !SECRET }"):               "for a tag",
		gw("secrets: {psk: &SECRET }"):               "a secret has no value",
		gw("secrets: SECRET"):                        "secrets must be a map",
		gw("SECRET: a"):                              "a binding takes only endpoint,",
		gw("x-SECRET"):                               "a key without a value",
		gw("insecure: SECRET"):                       "must be true or false",
		"gw: {endpoint: e, token:SECRET}":            "a key without a value",
		"gw:\n  endpoint: e\n  token_env: SECRET":    "not set: see token_env at b.yaml:3",
		"gw:\n  secrets:\n    psk: #SECRET":          "b.yaml:3: a secret has no value",
		"SECRET":                                     "must be a map",
		"SECRET:":                                    "a binding is a host's name",
		"token: SECRET":                              "a binding is a host's name",

		gw("guard: {timeout: -5}"):         "timeout must be a positive number",
		gw("guard: {timeout: 90s}"):        "timeout must be a whole number",
		gw("guard: {wait: 99999999999}"):   "wait must be a positive number",
		gw("guard: {reload: Each}"):        `reload must be "deferred" or "each"`,
		gw("guard: {checks: [ssh, gw]}"):   "checks is a list of commands",
		gw(`guard: {checks: [[""]]}`):      "checks is a list of commands",
		gw("guard: {timeuot: 5}"):          "did you mean timeout?",
		"GW: {endpoint: e, token: SECRET}": "GW is bound, but the host is spelt gw",

		gw(`secrets: {wifi: "a,SECRET"}, guard: {timeout: 5, reload: each, checks: [["true"]]}`): "<nil>",
	} {
		all, warnings, err := readBindings(text)
		if all["gw"] != nil {
			err = cmp.Or(err, all["gw"].Check())
		}
		contains(t, text, err, want)
		if said := fmt.Sprint(err, warnings); strings.Contains(said, "SECRET") {
			t.Errorf("%q: %s", text, said)
		}
	}
}

func TestWhichEntriesAreBindings(t *testing.T) {
	const whole = "{endpoint: e, token: t}\n"
	for text, want := range map[string]string{
		"x-ray: " + whole:                              "[x-ray] []",
		"x-ray: &a " + whole + "gw: *a":                "[gw x-ray] []",
		"x-all: &a " + whole + "gw: *a":                "[gw] []",
		"x-all: {t: &t t}\ngw: " + whole:               "[gw] []",
		"x-all: &a " + whole + "x-new: *a":             "[x-new] [b.yaml binds x-new, which is not a host of this fleet]",
		"gww: " + whole:                                "[gww] [b.yaml binds gww, which is not a host of this fleet; did you mean gw?]",
		"a: " + whole + "gw: " + whole + "b: " + whole: "[a b gw] [b.yaml binds a and 1 more that are not hosts of this fleet]",
	} {
		all, warnings, err := readBindings(text)
		if got := fmt.Sprint(slices.Sorted(maps.Keys(all)), warnings); got != want || err != nil {
			t.Errorf("%q\ngot  %s, %v\nwant %s", text, got, err, want)
		}
	}
}

func TestABadViaIsNotCalledMissing(t *testing.T) {
	_, _, err := readBindings("gw: {via: root@gw, token: t}")
	if text := fmt.Sprint(err); !strings.Contains(text, "via must be") || strings.Contains(text, "needs an endpoint") {
		t.Error(text)
	}
}

func TestDefaultsGoByLabel(t *testing.T) {
	repository := model.Load(model.TreeOf(map[string][]byte{"hosts.yaml": []byte(`
{datum: v1alpha1, type: Host, name: a, labels: {site: north}}
---
{datum: v1alpha1, type: Host, name: b, labels: {site: ../../etc}}
---
{datum: v1alpha1, type: Host, name: unbound, labels: {site: north}}`)}))
	all, _, err := repository.ReadBindings("b.yaml", []byte(`
a: {endpoint: e, token: t, secrets: {own: a's}, guard: {wait: 5}}
b: {endpoint: e, token: t}
defaults:
  - secrets:
      own: everyone's
      wifi: everyone's
      site: {file: "keys/{{ labels.site }}"}
      vpn: {command: [get, "{{ host }}", "{{.Value}}"]}
    guard: {timeout: 60, wait: 1}
  - match: {labels: {site: north}}
    secrets: {wifi: north's}
    guard: {timeout: 70}
`), func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for host, b := range all {
		site := b.Sources["site"]
		got[host] = fmt.Sprint(b.Secrets, b.Guard.Timeout, b.Guard.Wait, b.Sources["vpn"].Command) +
			cmp.Or(site.Fault, site.File)
	}
	want := map[string]string{
		"a": "map[own:a's wifi:north's] 70 5 [get a {{.Value}}]keys/north",
		"b": "map[own:everyone's wifi:everyone's] 60 1 [get b {{.Value}}]" +
			"it names a label that the host lacks, or whose value is more than letters, digits and . _ -",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSlipsAroundDefaults(t *testing.T) {
	all, warnings, err := readBindings(`defaults:
  - guard: {checks: [[ping]]}
    secrets: {wifi: {command: [derive, "{{ vars.site }}"]}}
  - match: {labels: {role: nobody}}
gw:
  endpoint: e
  token: t
  guard:
    # timeout: 5
`)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(all["gw"].Guard.Checks, all["gw"].Sources["wifi"].Fault, warnings)
	const want = "[[ping]]bindings take only {{ host }} and {{ labels.NAME }}[b.yaml:4: this default selects no host]"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
