//go:build e2e

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/chroot"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/sandbox"
)

const bindingsFile = ".pravo-bindings.yaml"

// An enroller is an operator with an empty directory.
type enroller struct {
	*operator
	fleet *estate.Estate
	// printed is all that pravo has said.
	printed strings.Builder
	// secrets are all that the bindings have ever had, and none may be printed.
	secrets []string
}

func newEnroller(t *testing.T) *enroller {
	t.Helper()
	e := &enroller{operator: newOperator(t, new(chroot.Stock)), fleet: estate.New(t)}
	e.fleet.Prepare = e.command
	t.Cleanup(func() {
		for _, secret := range e.secrets {
			check.Lacks(t, e.printed.String(), secret)
		}
	})
	return e
}

// another starts a further stock router, which ssh knows by an alias.
func (e *enroller) another(alias string) *chroot.Stock {
	router := new(chroot.Stock).Start(e.t, e.user)
	e.user.Know(alias, router.SSH)
	return router
}

var boundSecret = regexp.MustCompile(`(?:token: "?|hub://\w+:)([0-9a-f]{32,})`)

// pravo runs "pravo fleet ARGS", which must end with a code.
func (e *enroller) pravo(code int, args ...string) string {
	e.t.Helper()
	out := e.fleet.Pravo(code, append([]string{"fleet"}, args...)...)
	e.printed.WriteString(out)
	for _, found := range boundSecret.FindAllStringSubmatch(e.bindings(), -1) {
		e.secrets = append(e.secrets, found[1])
	}
	return out
}

func (e *enroller) enroll(code int, args ...string) string {
	e.t.Helper()
	return e.pravo(code, append([]string{"enroll"}, args...)...)
}

func (e *enroller) bindings() string { return e.fleet.Read(bindingsFile) }

func (e *enroller) wantEmptyPlan() {
	e.t.Helper()
	check.Lacks(e.t, e.pravo(0, "plan", "--detailed-exitcode"), "Warning")
}

func (e *enroller) wantOneToken() {
	e.t.Helper()
	check.Lines(e.t, e.Sh("uapi token list"), `\Apravo_[0-9a-f]{8}\tscopes=\*:rw[^\n]*\z`)
}

// refusedOn wants an enrolment to fail with some words, and to leave a router and the fleet as they were.
func (e *enroller) refusedOn(router *chroot.Stock, words string, args ...string) {
	e.t.Helper()
	state, files := router.State(), check.EverythingIn(e.t, e.fleet.Dir)
	check.Contains(e.t, e.enroll(1, args...), words)
	check.Equal(e.t, "the router", router.State(), state)
	check.Equal(e.t, "the fleet", check.EverythingIn(e.t, e.fleet.Dir), files)
}

func (e *enroller) remove(name string) {
	check.Must(e.t, os.RemoveAll(filepath.Join(e.fleet.Dir, name)))
}

func (e *enroller) git(args ...string) string {
	e.t.Helper()
	check.Need(e.t, "git")
	cmd := exec.Command("git", slices.Concat([]string{"-c", "user.name=t", "-c", "user.email=t@example.com"}, args)...)
	cmd.Dir = e.fleet.Dir
	return check.Exits(e.t, 0, cmd)
}

// killAfter kills an enrolment once a command on the router that has some words has ended there.
func (e *enroller) killAfter(words string, args ...string) {
	e.t.Helper()
	dir := e.t.TempDir()
	const script = `#!/bin/sh
case "$*" in
*"$WORDS"*) "$SSH" "$@"; kill -9 $PPID ;;
*) exec "$SSH" "$@" ;;
esac
`
	wrapper := &rig.Router{T: e.t, Router: &sandbox.Router{Dir: dir}}
	wrapper.Write("/ssh", script)
	cmd := e.fleet.Command(append([]string{"fleet", "enroll"}, args...)...)
	cmd.Env = append(cmd.Env, "PATH="+dir+":"+os.Getenv("PATH"), "SSH="+e.user.Path("bin/ssh"), "WORDS="+words)
	check.Exits(e.t, -1, cmd)
}
