//go:build e2e

package test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/release"
)

// A workspace is a directory in which real OpenTofu manages a router.
type workspace struct {
	*router
	dir string
	env []string
	// run, unless nil, prepares commands somewhere else than here.
	run func(args ...string) *exec.Cmd
}

const requireProvider = `terraform {
  required_providers {
    uapi = { source = "pravo.dev/builtin/uapi" }
  }
}
provider "uapi" {}
`

// workspace installs the provider as docs/terraform.md says, in a home of its own.
func (r *router) workspace(config string) *workspace {
	r.t.Helper()
	need(r.t, "tofu")
	home := r.t.TempDir()
	w := &workspace{router: r, dir: r.t.TempDir(), env: []string{"HOME=" + home, "TF_CLI_CONFIG_FILE=", "TF_CLI_ARGS=-no-color", "TF_INPUT=0"}}
	plugins := filepath.Join(home, ".terraform.d/plugins/pravo.dev/builtin/uapi", release.Version, runtime.GOOS+"_"+runtime.GOARCH)
	must(r.t, os.MkdirAll(plugins, 0o755))
	must(r.t, os.Symlink(bin+"/terraform-provider-uapi", plugins+"/terraform-provider-uapi"))
	w.put("versions.tf", requireProvider)
	w.tofu(0, "init")
	w.configure(config)
	return w
}

func (w *workspace) put(name, text string) {
	w.t.Helper()
	must(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

func (w *workspace) configure(config string) { w.put("main.tf", config) }

func (w *workspace) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	if w.run != nil {
		cmd = w.run(args...)
	}
	cmd.Dir, cmd.Env = w.dir, slices.Concat(cmd.Environ(), w.Env(w.bearer), w.env)
	return cmd
}

// tofu returns the output with its white space squeezed, as diagnostics are wrapped.
func (w *workspace) tofu(code int, args ...string) string {
	w.t.Helper()
	return strings.Join(strings.Fields(exits(w.t, code, w.command(append([]string{"tofu"}, args...)...))), " ")
}

// apply also checks that nothing is left to do.
func (w *workspace) apply(flags ...string) string {
	w.t.Helper()
	out := w.tofu(0, append([]string{"apply", "-auto-approve"}, flags...)...)
	w.wantPlan()
	return out
}

func (w *workspace) guardedApply(code int, flags ...string) string {
	w.t.Helper()
	return exits(w.t, code, w.command(slices.Concat([]string{bin + "/uapictl", "guard"}, flags, []string{"--", "tofu", "apply", "-auto-approve"})...))
}

// plan returns lines such as "update uapi_system.it", sorted. It must not write to the router.
func (w *workspace) plan() (changes []string) {
	w.t.Helper()
	before := w.files()
	for line := range strings.Lines(exits(w.t, 0, w.command("tofu", "plan", "-json"))) {
		var message struct {
			Type   string
			Change struct {
				Action   string
				Resource struct{ Addr string }
			}
		}
		if must(w.t, json.Unmarshal([]byte(line), &message)); message.Type == "planned_change" {
			changes = append(changes, message.Change.Action+" "+message.Change.Resource.Addr)
		}
	}
	w.wantFiles(before)
	return slices.Sorted(slices.Values(changes))
}

func (w *workspace) wantPlan(want ...string) {
	w.t.Helper()
	if got := w.plan(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		equal(w.t, "plan:\n"+exits(w.t, 0, w.command("tofu", "plan")), got, slices.Sorted(slices.Values(want)))
	}
}

func (w *workspace) state() string {
	w.t.Helper()
	data, err := os.ReadFile(filepath.Join(w.dir, "terraform.tfstate"))
	must(w.t, err)
	return string(data)
}
