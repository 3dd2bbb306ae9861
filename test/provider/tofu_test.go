//go:build e2e

package provider

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// A workspace is a directory in which real OpenTofu manages a router.
type workspace struct {
	*rig.Router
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

// newWorkspace installs the provider as docs/terraform.md says, in a home of its own.
func newWorkspace(r *rig.Router, config string) *workspace {
	r.T.Helper()
	check.Need(r.T, "tofu")
	home := r.T.TempDir()
	w := &workspace{Router: r, dir: r.T.TempDir(), env: []string{"HOME=" + home, "TF_CLI_CONFIG_FILE=", "TF_CLI_ARGS=-no-color", "TF_INPUT=0"}}
	plugins := filepath.Join(home, ".terraform.d/plugins/pravo.dev/builtin/uapi", release.Version, runtime.GOOS+"_"+runtime.GOARCH)
	check.Must(r.T, os.MkdirAll(plugins, 0o755))
	check.Must(r.T, os.Symlink(rig.Bin+"/terraform-provider-uapi", plugins+"/terraform-provider-uapi"))
	w.put("versions.tf", requireProvider)
	w.tofu(0, "init")
	w.configure(config)
	return w
}

func (w *workspace) put(name, text string) {
	w.T.Helper()
	check.Must(w.T, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

func (w *workspace) configure(config string) { w.put("main.tf", config) }

func (w *workspace) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	if w.run != nil {
		cmd = w.run(args...)
	}
	cmd.Dir, cmd.Env = w.dir, slices.Concat(cmd.Environ(), w.Env(w.Bearer), w.env)
	return cmd
}

// tofu returns the output with its white space squeezed, as diagnostics are wrapped.
func (w *workspace) tofu(code int, args ...string) string {
	w.T.Helper()
	return strings.Join(strings.Fields(check.Exits(w.T, code, w.command(append([]string{"tofu"}, args...)...))), " ")
}

// apply also checks that nothing is left to do.
func (w *workspace) apply(flags ...string) string {
	w.T.Helper()
	out := w.tofu(0, append([]string{"apply", "-auto-approve"}, flags...)...)
	w.wantPlan()
	return out
}

func (w *workspace) guardedApply(code int, flags ...string) string {
	w.T.Helper()
	return check.Exits(w.T, code, w.command(slices.Concat([]string{rig.Bin + "/uapictl", "guard"}, flags, []string{"--", "tofu", "apply", "-auto-approve"})...))
}

// plan returns lines such as "update uapi_system.it", sorted. It must not write to the router.
func (w *workspace) plan() (changes []string) {
	w.T.Helper()
	before := w.Files()
	for line := range strings.Lines(check.Exits(w.T, 0, w.command("tofu", "plan", "-json"))) {
		var message struct {
			Type   string
			Change struct {
				Action   string
				Resource struct{ Addr string }
			}
		}
		check.Must(w.T, json.Unmarshal([]byte(line), &message))
		if message.Type == "planned_change" {
			changes = append(changes, message.Change.Action+" "+message.Change.Resource.Addr)
		}
	}
	w.WantFiles(before)
	return slices.Sorted(slices.Values(changes))
}

func (w *workspace) wantPlan(want ...string) {
	w.T.Helper()
	if got := w.plan(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		check.Equal(w.T, "plan:\n"+check.Exits(w.T, 0, w.command("tofu", "plan")), got, slices.Sorted(slices.Values(want)))
	}
}

func (w *workspace) state() string {
	w.T.Helper()
	data, err := os.ReadFile(filepath.Join(w.dir, "terraform.tfstate"))
	check.Must(w.T, err)
	return string(data)
}
