//go:build e2e

package test

import (
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// Both programs reach only the mock, whatever host they ask for.
func TestE2EInitInstallsWhatOpenTofuDoes(t *testing.T) {
	t.Parallel()
	need(t, "tofu")
	for name, test := range map[string]struct {
		source, constraint string
		unsigned           bool
		exit               int
	}{
		"no key on the default host": {source: "registry.opentofu.org/acme/fake", constraint: "1.10.0", unsigned: true},
		"no key on another host":     {source: "example.com/acme/fake", constraint: "1.10.0", unsigned: true, exit: 1},
		"only a major version":       {source: "example.com/acme/fake", constraint: "~> 1"},
		"a capital letter":           {source: "example.com/Acme/fake", constraint: "1.10.0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRegistry(t)
			r.publish(fakeProgram, r.key)
			r.files.Store("/v1/providers/acme/fake/versions", `{"versions": [{"version": "1.10.0"}, {"version": "2.0.0"}]}`)
			if test.unsigned {
				build := "/v1/providers/acme/fake/1.10.0/download/" + runtime.GOOS + "/" + runtime.GOARCH
				answer, _ := r.files.Load(build)
				r.files.Store(build, regexp.MustCompile(`\[.*\]`).ReplaceAllString(answer.(string), "[]"))
			}
			e := newEstate(t, append(r.env, "TF_TOKEN_example_com=hush", "TF_CLI_CONFIG_FILE=", "TF_PLUGIN_CACHE_DIR=")...)
			e.put("main.tf", fmt.Sprintf("terraform {\nrequired_providers {\nfake = {source = %q, version = %q}\n}\n}\n",
				test.source, test.constraint))
			e.put("main.cue", fmt.Sprintf("package main\nimport \"pravo.dev/providers/%s\"\n$p: fake.#Provider & {$version: %q}\n",
				test.source, test.constraint))

			tofu := exec.Command("tofu", "init")
			tofu.Dir, tofu.Env = e.dir, slices.Concat(tofu.Environ(), e.env)
			for _, cmd := range []*exec.Cmd{tofu, e.command("init")} {
				lacks(t, exits(t, test.exit, cmd), "hush")
				_, sent := r.tokens.LoadAndDelete("Bearer hush")
				equal(t, cmd.Path+" sent the token", sent, strings.HasPrefix(test.source, "example.com/"))
			}
			if test.exit == 0 {
				theirs := e.read(".terraform.lock.hcl")
				contains(t, theirs, `"1.10.0"`, "h1:")
				contains(t, e.read("pravo.lock.cue"), `"1.10.0"`, regexp.MustCompile(`"h1:.*"`).FindString(theirs))
			}
		})
	}
}
