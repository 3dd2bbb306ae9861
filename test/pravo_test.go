package test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// An estate is a root that pravo manages, with a home of its own.
type estate struct {
	t   testing.TB
	dir string
	env []string
	// run prepares commands.
	run func(args ...string) *exec.Cmd
}

func newEstate(t testing.TB, env ...string) *estate {
	return &estate{
		t: t, dir: t.TempDir(), env: append([]string{"HOME=" + t.TempDir()}, env...),
		run: func(args ...string) *exec.Cmd { return exec.Command(args[0], args[1:]...) },
	}
}

const routerHead = `package main

import "pravo.dev/providers/builtin/uapi"

$router: uapi.#Provider
#R: $router.#Resource
`

// estate manages the router, whose settings come from the environment.
func (r *router) estate(body string) *estate {
	r.t.Helper()
	e := newEstate(r.t, r.Env(r.bearer)...)
	e.declare(body)
	e.pravo(0, "init")
	return e
}

func (e *estate) put(name, text string) {
	e.t.Helper()
	must(e.t, os.MkdirAll(filepath.Dir(filepath.Join(e.dir, name)), 0o755))
	must(e.t, os.WriteFile(filepath.Join(e.dir, name), []byte(text), 0o755))
}

func (e *estate) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(e.dir, name)) // an absent one is empty
	return string(data)
}

func (e *estate) declare(body string) { e.put("main.cue", routerHead+body) }

func (e *estate) command(args ...string) *exec.Cmd {
	cmd := e.run(append([]string{bin + "/pravo"}, args...)...)
	cmd.Dir, cmd.Env = e.dir, slices.Concat(cmd.Environ(), e.env)
	return cmd
}

func (e *estate) pravo(code int, args ...string) string {
	e.t.Helper()
	return exits(e.t, code, e.command(args...))
}

func (e *estate) apply(code int) string {
	e.t.Helper()
	return e.pravo(code, "apply", "--auto-approve")
}

// wantConverged reads every record.
func (e *estate) wantConverged() {
	e.t.Helper()
	contains(e.t, e.pravo(0, "plan", "--refresh=all", "--detailed-exitcode"), "Your infrastructure matches")
	lacks(e.t, e.pravo(0, "drift"), "outside pravo")
}

type record struct {
	Addr       string          `json:"addr"`
	Attributes json.RawMessage `json:"attributes"`
	ConfigHash string          `json:"config_hash"`
	Revision   int             `json:"revision"`
}

func (e *estate) records() []record {
	e.t.Helper()
	return decode[struct{ Resources []record }](answer{t: e.t, body: e.pravo(0, "state", "pull")}).Resources
}

// wantRolledBack checks that the records are as they were, with higher revisions.
func (e *estate) wantRolledBack(before []record) {
	e.t.Helper()
	now := e.records()
	for i := range min(len(now), len(before)) {
		equal(e.t, "a higher revision of "+now[i].Addr, now[i].Revision > before[i].Revision, true)
		now[i].Revision = before[i].Revision
	}
	equal(e.t, "records", now, before)
}

// paused starts an apply, and returns when it has come to the check that "pause" declares.
func (e *estate) paused() *exec.Cmd {
	e.t.Helper()
	cmd := e.command("apply", "--auto-approve")
	must(e.t, cmd.Start())
	e.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	eventually(e.t, "the check", func() bool { return e.read("paused") != "" })
	return cmd
}

// pause is a check that lasts as long as pravo does.
const pause = `
$router: $guard: checks: [["sh", "-c", "echo yes >paused; while kill -0 $PPID; do sleep 0.1; done"]]
`

func kill(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	must(t, cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
}

func wantLines(t testing.TB, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Fatalf("nothing matches %q in:\n%s", pattern, text)
		}
	}
}
