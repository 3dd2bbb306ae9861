package config_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/pravo/config"
	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/plugin"
)

const schemas = `{
	"provider": {"attributes": {}},
	"resources": {"fake_thing": {"attributes": {
		"name":     {"type": "string", "required": true},
		"value":    {"type": "string", "optional": true},
		"secret":   {"type": "string", "optional": true, "sensitive": true},
		"password": {"type": "string", "optional": true, "write_only": true},
		"id":       {"type": "string", "computed": true}
	}}},
	"data": {},
	"ephemerals": {}
}`

// head is the file head.cue of every root.
const head = `package main

import (
	"pravo.dev/pravo"
	"pravo.dev/providers/acme/fake"
)

$fake: fake.#Provider
#T: $fake.#Resource.fake_thing
#Secret: pravo.#SecretEnv
`

type files = map[string]string

// load writes a module, with the packages that "pravo init" would generate. No provider is run.
func load(t *testing.T, own files, tags ...string) (*config.Root, error) {
	t.Helper()
	provider := &plugin.Provider{Source: "registry.opentofu.org/acme/fake", Version: "1.0.0"}
	must(t, json.Unmarshal([]byte(schemas), &provider.Schemas))
	definitions, err := config.Definitions(provider, config.Refinements{})
	must(t, err)
	const module = "module: \"example.org/site\"\nlanguage: version: \"v0.17.0\"\n"
	all := files{
		"cue.mod/module.cue":                                 module,
		"cue.mod/gen/pravo.dev/pravo/pravo.cue":              config.Builtins,
		"cue.mod/gen/pravo.dev/providers/acme/fake/fake.cue": definitions,
		"head.cue": head,
	}
	maps.Copy(all, own)
	dir := t.TempDir()
	for name, text := range all {
		must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	resolve := func(config.Declaration) (*plugin.Provider, error) { return provider, nil }
	return config.Load(config.Options{Dir: dir, Tags: tags, Resolve: resolve})
}

func loadMain(t *testing.T, body string) (*config.Root, error) {
	t.Helper()
	return load(t, files{"main.cue": "package main\n" + body + "\n"})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// outline has each resource's address, followed by those of the resources that it depends on.
func outline(spec *engine.Spec) string {
	var lines []string
	for _, task := range spec.Tasks {
		if task.Mode != engine.Managed {
			continue
		}
		line := task.Addr
		for _, dep := range task.Deps {
			if dep.Mode == engine.Managed {
				line += " < " + dep.Addr
			}
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func TestNodesAndEdges(t *testing.T) {
	const a = `a: #T & {name: "a"}` + "\n"
	for name, c := range map[string]struct{ body, want string }{
		"addresses":     {`x: "eu-1": #T & {name: "a"}, y: [#T & {name: "b"}]`, `x."eu-1"; y[0]`},
		"no nodes":      {`_a: #T & {name: "a"}, #B: #T & {name: "b"}, c?: #T & {name: "c"}`, ""},
		"loop":          {`for n in ["a", "b"] {(n): #T & {name: n}}`, "a; b"},
		"reference":     {a + `b: #T & {name: a.id}`, "a; b < a"},
		"interpolation": {a + `b: #T & {name: "of \(a.id)"}`, "a; b < a"},
		"let":           {a + "let id = a.id\n" + `b: #T & {name: id}`, "a; b < a"},
		"depends_on":    {a + `b: #T & {name: "b", $depends_on: [a]}`, "a; b < a"},
	} {
		t.Run(name, func(t *testing.T) {
			root, err := loadMain(t, c.body)
			must(t, err)
			if got := outline(root.Spec); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for name, c := range map[string]struct{ body, want string }{
		"unknown attribute": {`a: #T & {name: "a", colour: "red"}`, "main.cue:2"},
		"cycle":             {`a: #T & {name: b.id}, b: #T & {name: a.id}`, "cycle"},
		"ignore_changes":    {`a: #T & {name: "a", $lifecycle: ignore_changes: ["hue"]}`, "hue, which is no attribute"},
		"refresh age":       {`$settings: refresh: "soon"`, "is no age"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := loadMain(t, c.body)
			wantRefusal(t, err, c.want)
		})
	}
}

func TestSecretsAreFollowed(t *testing.T) {
	root, err := loadMain(t, `a: #T & {name: "a", secret: "s"}, b: #T & {name: "b", value: "x\(a.secret)"}`)
	must(t, err)
	b := root.Spec.Tasks[slices.IndexFunc(root.Spec.Tasks, func(task *engine.Task) bool { return task.Addr == "b" })]
	if got := b.Masked(); !slices.Equal(got, []string{"secret", "value"}) {
		t.Errorf("b masks %q", got)
	}

	root, err = loadMain(t, `s: #Secret & {name: "S"}, a: #T & {name: "a", password: s.value}`)
	must(t, err)
	must(t, root.CheckEphemeral())
	root, err = loadMain(t, `s: #Secret & {name: "S"}, a: #T & {name: "a", value: s.value}`)
	must(t, err)
	wantRefusal(t, root.CheckEphemeral(), "a.value would store")
}

func TestFingerprintFollowsTheTextAlone(t *testing.T) {
	fingerprint := func(name string) string {
		root, err := loadMain(t, `a: #T & {name: "`+name+`"}`)
		must(t, err)
		return root.Spec.Fingerprint
	}
	here, elsewhere, edited := fingerprint("a"), fingerprint("a"), fingerprint("b")
	if here != elsewhere || here == edited {
		t.Errorf("here %s, elsewhere %s, edited %s", here, elsewhere, edited)
	}
}
