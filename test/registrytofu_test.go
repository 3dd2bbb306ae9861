//go:build e2e

package test

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	requiringInTofu = `terraform {
	required_providers {
		fake = {source = %q, version = %q}
	}
}
`
	requiringInCUE = `package main
import "pravo.dev/providers/%s"
$p: fake.#Provider & {$version: %q}
`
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
		"a port":                     {source: "example.com:8443/acme/fake", constraint: "1.10.0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRegistry(t)
			r.publish(fakeProgram, r.key)
			r.files.Store(fakeReleases+"versions", `{"versions": [{"version": "1.10.0"}, {"version": "2.0.0"}]}`)
			if test.unsigned {
				answer, _ := r.files.Load(fakeBuild)
				r.files.Store(fakeBuild, regexp.MustCompile(`\[.*\]`).ReplaceAllString(answer.(string), "[]"))
			}
			e := newEstate(t, r.env...)
			e.env = append(e.env, "TF_TOKEN_example_com=hush", "TF_TOKEN_example_com:8443=hush")
			e.env = append(e.env, "TF_CLI_CONFIG_FILE=", "TF_PLUGIN_CACHE_DIR=")
			e.put("main.tf", fmt.Sprintf(requiringInTofu, test.source, test.constraint))
			e.put("main.cue", fmt.Sprintf(requiringInCUE, strings.Replace(test.source, ":", "_", 1), test.constraint))

			tofu := exec.Command("tofu", "init")
			tofu.Dir, tofu.Env = e.dir, slices.Concat(tofu.Environ(), e.env)
			for _, cmd := range []*exec.Cmd{tofu, e.command("init")} {
				lacks(t, exits(t, test.exit, cmd), "hush")
				_, sent := r.tokens.LoadAndDelete("Bearer hush")
				equal(t, cmd.Path+" sent the token", sent, strings.HasPrefix(test.source, "example.com"))
			}
			if test.exit == 0 {
				lacks(t, e.pravo(0, "plan"), "Warning")
				theirs := e.read(".terraform.lock.hcl")
				contains(t, theirs, `"1.10.0"`, "h1:")
				contains(t, e.read("pravo.lock.cue"), `"1.10.0"`, regexp.MustCompile(`"h1:.*"`).FindString(theirs))
			}
		})
	}
}
