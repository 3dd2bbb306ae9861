//go:build e2e

package pravo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/measure"
)

// condaPlugins is where conda-forge puts HashiCorp's providers: beside the tofu that is on PATH.
func condaPlugins(t testing.TB) string {
	check.Need(t, "tofu")
	tofu, _ := exec.LookPath("tofu")
	dir := filepath.Join(filepath.Dir(tofu), "..", "plugins")
	if _, err := os.Stat(dir + "/registry.terraform.io/hashicorp/random"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	return dir
}

// told is the lines of the log and of the summary, without what differs from run to run.
func told(output string) string {
	wanted := regexp.MustCompile(`^(\+\d+\.\d{3}s debug |Plan:|Graph:|Apply|No changes|Policy)`)
	varying := regexp.MustCompile(`^\S+ debug | (dir|path|location|took|version)=\S+| why=".*"| \[txn \S+\]`)
	var lines []string
	for line := range strings.Lines(output) {
		if wanted.MatchString(line) {
			lines = append(lines, varying.ReplaceAllString(line, ""))
		}
	}
	return "\n" + strings.Join(lines, "")
}

func TestE2EPravoRunsTheExampleOnRealProviders(t *testing.T) {
	t.Parallel()
	e := estate.New(t, "TF_PLUGIN_CACHE_DIR="+condaPlugins(t))
	check.Must(t, os.CopyFS(e.Dir, os.DirFS("../../examples/estate")))
	out := e.Pravo(0, "init", "--offline")
	check.Lines(t, out, `\AConfiguration does not load yet; generating schemas for the declared providers first.
Created cue.mod/module.cue
Providers:
  local = hashicorp/local v\S+
  random = hashicorp/random v\S+
pravo has been initialised. Run "pravo plan" to see what it would do.$`)
	check.Equal(t, "apply", told(e.Pravo(0, "-v", "apply", "-auto-approve")), `
loaded managed=2 data=0 ephemeral=0 calls=0 outputs=0 providers=2 moves=0 imports=0
state opened backend=local nodes=0
plan refresh=age full=false destroy=false tasks=2
graph built tasks=2
provider started provider=random
task addr=port phase=plan outcome=ok action=create
provider started provider=local
task addr=web phase=plan outcome=ok action=create
Plan: 2 to add, 0 to change, 0 to destroy.
Graph: planned 2 of 2.
apply changes=2 destroy=false
task addr=port phase=apply outcome=ok action=create
task addr=web phase=apply outcome=ok action=create
Apply complete! Resources: 2 added, 0 changed, 0 destroyed.
`)
	check.Equal(t, "web.conf", e.Read("web.conf"), "port = 26720\n")
	const noChanges = "No changes. The specification matches the state. " +
		"2 records were not read; run pravo drift to compare them with the infrastructure."
	check.Equal(t, "plan", told(e.Pravo(0, "-v", "plan", "--policy", "policy/no-delete.cue")), `
loaded managed=2 data=0 ephemeral=0 calls=0 outputs=0 providers=2 moves=0 imports=0
state opened backend=local nodes=2
plan refresh=age full=false destroy=false tasks=2
graph built tasks=2
task addr=port phase=plan outcome=ok action=no-op skipped=true unread=true
task addr=web phase=plan outcome=ok action=no-op skipped=true unread=true
`+noChanges+`
Graph: planned 0 of 2, 2 unchanged and skipped, 2 not read.
Policy policy/no-delete.cue (sha256:a66a4e4c547d) is satisfied.
`)
	e.Put("web.conf", "by hand")
	e.Pravo(2, "drift")
	e.Apply(0)
	e.WantConverged()
	refusal := e.Pravo(5, "destroy", "--auto-approve", "--policy", "policy/no-delete.cue")
	check.Contains(t, refusal, "web: delete is not allowed")
}

// integers has n resources in each layer. Each of a later layer takes its minimum from one of the layer before.
func integers(b *testing.B, n, layers int) *estate.Estate {
	e := estate.New(b, "TF_PLUGIN_CACHE_DIR="+condaPlugins(b))
	root := fmt.Sprintf(`package main
import ("list", "pravo.dev/providers/hashicorp/random")
$random: random.#Provider
first: *"a" | string @tag(first)
l0: {for i in list.Range(0, %d, 1) {
	"r\(i)": $random.#Resource.random_integer & {min: 1, max: 1000 + i, if i == 0 {seed: first}}
}}
`, n)
	const layer = "l%d: {for k, v in l%d {(k): $random.#Resource.random_integer & {min: v.result, max: %[1]d00000}}}\n"
	for l := 1; l < layers; l++ {
		root += fmt.Sprintf(layer, l, l-1)
	}
	e.Put("main.cue", root)
	e.Pravo(0, "init", "--offline")
	return e
}

func BenchmarkPravoBesideOpenTofu(b *testing.B) {
	const n = 2000
	ours, theirs := integers(b, n, 1), estate.New(b, "TF_CLI_CONFIG_FILE=")
	theirs.Put("main.tf", fmt.Sprintf(`terraform {
  required_providers {
    random = { source = "registry.terraform.io/hashicorp/random" }
  }
}
variable "first" { default = "a" }
resource "random_integer" "r" {
  count = %d
  min   = 1
  max   = 1000 + count.index
  seed  = count.index == 0 ? var.first : null
}`, n))
	theirs.Prepare = func(args ...string) *exec.Cmd { return exec.Command("tofu", args[1:]...) }
	theirs.Pravo(0, "init", "-plugin-dir", condaPlugins(b))
	for _, c := range []struct{ name, ours, theirs string }{
		{"apply", "apply -auto-approve", "apply -auto-approve"}, {"plan", "plan", "plan"},
		{"one-change", "plan -t first=b", "plan -var first=b"}, {"refresh", "plan --refresh=all", "plan"},
	} {
		slow, _ := measure.Cost(b, theirs.Command(strings.Fields(c.theirs)...))
		fast, _ := measure.Cost(b, ours.Command(strings.Fields(c.ours)...))
		b.ReportMetric(slow/fast, c.name+"-x-faster")
		b.ReportMetric(fast, c.name+"-s")
	}
}

func BenchmarkPravoAtTenTimesTheSize(b *testing.B) {
	for _, layers := range []int{1, 3} {
		b.Run(fmt.Sprint(layers, "-layers"), func(b *testing.B) {
			small, large := integers(b, 501/layers, layers), integers(b, 5010/layers, layers)
			for _, c := range []struct {
				name, args string
				runs       int
			}{{"first-plan", "plan", 3}, {"apply", "apply -auto-approve", 1}, {"plan", "plan", 3}} {
				var times, sizes, peaks []float64
				for range c.runs {
					smallTime, smallSize := measure.Cost(b, small.Command(strings.Fields(c.args)...))
					largeTime, largeSize := measure.Cost(b, large.Command(strings.Fields(c.args)...))
					times = append(times, largeTime/smallTime)
					sizes = append(sizes, largeSize/smallSize)
					peaks = append(peaks, largeSize)
				}
				b.ReportMetric(measure.Median(times), c.name+"-x-time")
				b.ReportMetric(measure.Median(sizes), c.name+"-x-memory")
				b.ReportMetric(measure.Median(peaks), c.name+"-MB")
			}
		})
	}
}
