package test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/test/internal/sandbox"
)

// A router is a sandbox whose methods fail the test. Its own calls use a token
// named admin that may do anything.
type router struct {
	*sandbox.Router
	*caller
	t testing.TB
}

// newRouter lays a router out, and starts nothing.
func newRouter(t testing.TB) *router {
	t.Helper()
	box, err := sandbox.New(t.TempDir(), bin)
	must(t, err)
	r := &router{Router: box, t: t}
	t.Cleanup(func() {
		r.Stop()
		for _, d := range []*sandbox.Daemon{r.API, r.Supervisor} {
			if d != nil && (strings.Contains(d.Log(), "DATA RACE") || strings.Contains(d.Log(), "panic")) {
				t.Errorf("%s:\n%s", d.LogFile, d.Log())
			}
		}
	})
	return r
}

// started runs the test in parallel, on a router with both daemons up.
func started(t *testing.T) *router {
	t.Helper()
	t.Parallel()
	return newRouter(t).start()
}

func (r *router) start() *router {
	r.t.Helper()
	r.write("/etc/config/uapi", "config ratelimit\n\toption rate 1000000\n\toption burst 1000000\n")
	must(r.t, r.Start())
	r.caller = r.token("admin", "*:rw")
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Fatalf("%q is missing from:\n%s", want, text)
		}
	}
}

func lacks(t testing.TB, text, unwanted string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Fatalf("%q should not be in:\n%s", unwanted, text)
	}
}

// eventually's limit only ends a test that has already failed.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *router) write(name, content string) {
	r.t.Helper()
	mode := fs.FileMode(0o600)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	must(r.t, r.Write(name, content, mode))
}

func (r *router) appendTo(pkg, text string) {
	r.t.Helper()
	r.write("/etc/config/"+pkg, r.file(pkg)+text)
}

// read returns "" for an absent file.
func (r *router) read(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(r.Path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		must(r.t, err)
	}
	return string(data)
}

func (r *router) exists(name string) bool {
	_, err := os.Lstat(r.Path(name))
	return err == nil
}

func (r *router) remove(name string) {
	r.t.Helper()
	must(r.t, os.RemoveAll(r.Path(name)))
}

func (r *router) file(pkg string) string {
	r.t.Helper()
	return r.read("/etc/config/" + pkg)
}

func (r *router) parsed(pkg string) *uci.Package {
	r.t.Helper()
	p, err := uci.Parse(r.file(pkg))
	must(r.t, err)
	return p
}

// files returns the mode and bytes of everything in /etc/config but the token store.
func (r *router) files() map[string]string {
	r.t.Helper()
	entries, err := os.ReadDir(r.Path("/etc/config"))
	must(r.t, err)
	all := map[string]string{}
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			all[e.Name()] = info.Mode().String() + "\n" + r.file(e.Name())
		}
	}
	maps.DeleteFunc(all, func(name, _ string) bool { return name == "uapi" || strings.HasPrefix(name, ".uapi.") })
	return all
}

func (r *router) wantFiles(want map[string]string) {
	r.t.Helper()
	equal(r.t, "/etc/config", r.files(), want)
}

func (r *router) wantReloads(want ...string) {
	r.t.Helper()
	equal(r.t, "reloads", r.Reloads(), want)
}

// holdFirewall makes the firewall's reloads wait until release is called.
func (r *router) holdFirewall() (release func()) {
	r.t.Helper()
	r.write("/sandbox/held", "")
	r.write("/sandbox/firewall.hook", "#!/bin/sh\nwhile [ -e \"$1/sandbox/held\" ]; do sleep 0.02; done\n")
	return func() { r.remove("/sandbox/held") }
}

func (r *router) awaitReloads(n int) {
	r.t.Helper()
	eventually(r.t, "a reload", func() bool { return len(r.Reloads()) >= n })
}

// run runs a program that must succeed.
func (r *router) run(program string, args ...string) string {
	r.t.Helper()
	out, err := r.Output(program, args...)
	must(r.t, err)
	return out
}

// exits runs a program that must end with code, and returns all that it printed.
func exits(t testing.TB, code int, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%v: got %v, want exit code %d\n%s", cmd.Args, err, code, out)
	}
	return string(out)
}
