//go:build e2e

package pravo

import (
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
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

// overloadedOnce fails each program's first request for the versions.
func overloadedOnce() registryFault {
	var asked atomic.Int32
	return func(w http.ResponseWriter, req *http.Request) bool {
		if req.URL.Path != fakeReleases+"versions" || asked.Add(1)%2 == 0 {
			return false
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	}
}

// movedAway leaves example.com nothing but a redirect of its discovery.
func movedAway(w http.ResponseWriter, req *http.Request) bool {
	switch {
	case req.Host != "example.com":
		return false
	case req.URL.Path == "/.well-known/terraform.json":
		http.Redirect(w, req, "https://registry.opentofu.org"+req.URL.Path, http.StatusFound)
	default:
		http.NotFound(w, req)
	}
	return true
}

// Both programs reach only the mock, whatever host they ask for.
func TestE2EInitInstallsWhatOpenTofuDoes(t *testing.T) {
	t.Parallel()
	check.Need(t, "tofu")
	for name, test := range map[string]struct {
		source, constraint string
		unsigned           bool
		fault              registryFault
		exit               int
	}{
		"no key on the default host": {source: "registry.opentofu.org/acme/fake", constraint: "1.10.0", unsigned: true},
		"no key on another host":     {source: "example.com/acme/fake", constraint: "1.10.0", unsigned: true, exit: 1},
		"only a major version":       {source: "example.com/acme/fake", constraint: "~> 1"},
		"a capital letter":           {source: "example.com/Acme/fake", constraint: "1.10.0"},
		"a port":                     {source: "example.com:8443/acme/fake", constraint: "1.10.0"},
		"one 503":                    {source: "example.com/acme/fake", constraint: "1.10.0", fault: overloadedOnce()},
		"a redirected discovery":     {source: "example.com/acme/fake", constraint: "1.10.0", fault: movedAway},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRegistry(t)
			r.publish(fakeProgram, r.key)
			r.files.Store(fakeReleases+"versions", `{"versions": [{"version": "1.10.0"}, {"version": "2.0.0"}]}`)
			if test.fault != nil {
				r.fault.Store(&test.fault)
			}
			if test.unsigned {
				answer, _ := r.files.Load(fakeBuild)
				r.files.Store(fakeBuild, regexp.MustCompile(`\[.*\]`).ReplaceAllString(answer.(string), "[]"))
			}
			e := estate.New(t, r.env...)
			e.Env = append(e.Env, "TF_TOKEN_example_com=hush", "TF_TOKEN_example_com:8443=hush")
			e.Env = append(e.Env, "TF_CLI_CONFIG_FILE=", "TF_PLUGIN_CACHE_DIR=")
			e.Put("main.tf", fmt.Sprintf(requiringInTofu, test.source, test.constraint))
			e.Put("main.cue", fmt.Sprintf(requiringInCUE, strings.Replace(test.source, ":", "_", 1), test.constraint))

			tofu := exec.Command("tofu", "init")
			tofu.Dir, tofu.Env = e.Dir, slices.Concat(tofu.Environ(), e.Env)
			for _, cmd := range []*exec.Cmd{tofu, e.Command("init")} {
				check.Lacks(t, check.Exits(t, test.exit, cmd), "hush")
				_, sent := r.tokens.LoadAndDelete("Bearer hush")
				check.Equal(t, cmd.Path+" sent the token", sent, strings.HasPrefix(test.source, "example.com"))
			}
			if test.exit == 0 {
				check.Lacks(t, e.Pravo(0, "plan"), "Warning")
				theirs := e.Read(".terraform.lock.hcl")
				check.Contains(t, theirs, `"1.10.0"`, "h1:")
				hashOfFiles := regexp.MustCompile(`"h1:.*"`).FindString(theirs)
				check.Contains(t, e.Read("pravo.lock.cue"), `"1.10.0"`, hashOfFiles)
			}
		})
	}
}
