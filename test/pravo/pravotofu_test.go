//go:build e2e

package pravo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// A quirkStep is one apply of a fake_quirk, and what must come of it.
type quirkStep struct {
	// config is JSON, which is both CUE and OpenTofu's other syntax. If it is empty, nothing is declared.
	config string
	// mode is a file that exists during the apply; see fake's quirk.
	mode  string
	fails bool
	// calls are what the provider notes. One that is repeated at once counts once, as pravo plans again to apply.
	calls []string
}

var quirkStories = map[string][]quirkStep{
	"failed create": {
		{config: `{"name": "a"}`, mode: "unready", fails: true, calls: []string{"create a"}},
		{config: `{"name": "a"}`, calls: []string{"delete a", "create a"}},
		{config: `{"name": "a"}`},
	},
	"write-only replacement": {
		{config: `{"name": "a", "password": "1"}`, calls: []string{"create a"}},
		{config: `{"name": "a", "password": "1"}`},
		{config: `{"name": "a", "password": "2"}`, calls: []string{"plan a with private data", "delete a", "create a"}},
	},
	"removed nested attribute": {
		{config: `{"name": "a", "limits": {"rate": "1"}}`, calls: []string{"create a"}},
		{config: `{"name": "a"}`, calls: []string{"update a"}},
		{config: `{"name": "a"}`},
	},
	"result not as planned": {
		{config: `{"name": "a", "value": "1"}`, mode: "lie", fails: true, calls: []string{"create a"}},
		{config: `{"name": "a", "value": "1"}`, calls: []string{"delete a", "create a"}},
		{config: `{"name": "a", "value": "2"}`, mode: "lie", fails: true, calls: []string{"update a"}},
		{config: `{"name": "a", "value": "2"}`, calls: []string{"update a"}},
	},
	"plan not as configured": {
		{config: `{"name": "a", "value": "1"}`, mode: "misplan", fails: true},
	},
	"private data": {
		{config: `{"name": "a"}`, calls: []string{"create a"}},
		{config: `{"name": "b"}`, calls: []string{"plan b with private data", "delete a", "create b"}},
		{calls: []string{"delete b as planned"}},
	},
}

func TestE2EPravoDrivesProvidersAsOpenTofuDoes(t *testing.T) {
	t.Parallel()
	check.Need(t, "tofu")
	for name, steps := range quirkStories {
		t.Run(name+"/tofu", func(t *testing.T) { tellQuirkStory(t, quirksUnderTofu, steps) })
		t.Run(name+"/pravo", func(t *testing.T) { tellQuirkStory(t, quirksUnderPravo, steps) })
	}
	// OpenTofu 1.11 sends no identity, and so fails this one.
	t.Run("identity/pravo", func(t *testing.T) {
		tellQuirkStory(t, quirksUnderPravo, []quirkStep{
			{config: `{"name": "a"}`, calls: []string{"create a"}},
			{config: `{"name": "a", "value": "1"}`, mode: "careless", calls: []string{"update a"}},
		})
	})
}

// A quirkTool is a program that applies a directory.
type quirkTool struct {
	file        string
	source      func(config string) string
	init, apply []string
}

func quirksUnderPravo() quirkTool {
	return quirkTool{
		file: "main.cue",
		source: func(config string) string {
			if config == "" {
				return head
			}
			return head + "it: $fake.#Resource.fake_quirk & " + config + "\n"
		},
		init:  []string{rig.Bin + "/pravo", "init", "--offline"},
		apply: []string{rig.Bin + "/pravo", "apply", "--auto-approve"},
	}
}

func quirksUnderTofu() quirkTool {
	const required = `"terraform": {"required_providers": {"fake": {"source": "acme/fake"}}}`
	return quirkTool{
		file: "main.tf.json",
		source: func(config string) string {
			if config == "" {
				return "{" + required + "}"
			}
			return fmt.Sprintf(`{%s, "resource": {"fake_quirk": {"it": %s}}}`, required, config)
		},
		// With a directory of plugins, OpenTofu asks no registry.
		init:  []string{"tofu", "init", "-plugin-dir=.terraform.d/plugin-cache"},
		apply: []string{"tofu", "apply", "-auto-approve", "-no-color"},
	}
}

func tellQuirkStory(t *testing.T, newTool func() quirkTool, steps []quirkStep) {
	t.Parallel()
	tool, dir := newTool(), t.TempDir()
	put := func(name, text string) { check.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	run := func(code int, args []string) string {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "TF_INPUT=0"}
		return check.Exits(t, code, cmd)
	}
	check.Must(t, shelveFake(filepath.Join(dir, ".terraform.d/plugin-cache"), "1.0.0"))
	put(tool.file, tool.source(steps[0].config))
	run(0, tool.init)
	for i, step := range steps {
		put(tool.file, tool.source(step.config))
		put("calls.log", "")
		if step.mode != "" {
			put(step.mode, "")
		}
		code := 0
		if step.fails {
			code = 1
		}
		out := run(code, tool.apply)
		if step.mode != "" {
			check.Must(t, os.Remove(filepath.Join(dir, step.mode)))
		}
		if got := quirkCalls(t, dir); !slices.Equal(got, step.calls) {
			t.Fatalf("step %d: got calls %q, want %q\n%s", i+1, got, step.calls, out)
		}
	}
}

func quirkCalls(t *testing.T, dir string) (calls []string) {
	data, err := os.ReadFile(filepath.Join(dir, "calls.log"))
	check.Must(t, err)
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "configure ") {
			calls = append(calls, strings.TrimSpace(line))
		}
	}
	return slices.Compact(calls)
}
