package rig

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/sandbox"
	"github.com/uapi/uapi/uapi/client"
)

// A Router is a sandbox whose methods fail the test. Its own calls use a token
// named admin that may do anything.
type Router struct {
	*sandbox.Router
	*Caller
	T testing.TB
}

// NewRouter lays a router out, and starts nothing.
func NewRouter(t testing.TB) *Router {
	t.Helper()
	box, err := sandbox.New(t.TempDir(), Bin)
	check.Must(t, err)
	r := &Router{Router: box, T: t}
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

// Started runs the test in parallel, on a router with both daemons up.
func Started(t *testing.T) *Router {
	t.Helper()
	t.Parallel()
	return NewRouter(t).Start()
}

// Start starts both daemons, with no limit on the rate of requests, and makes the admin's token.
func (r *Router) Start() *Router {
	r.T.Helper()
	r.Write("/etc/config/uapi", "config ratelimit\n\toption rate 1000000\n\toption burst 1000000\n")
	check.Must(r.T, r.StartDaemons())
	r.Caller = r.Token("admin", "*:rw")
	return r
}

// Write writes one of the router's files. A script is made executable.
func (r *Router) Write(name, content string) {
	r.T.Helper()
	mode := fs.FileMode(0o600)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	check.Must(r.T, r.WriteFile(name, content, mode))
}

// AppendTo adds text to a uci file, behind the daemon's back.
func (r *Router) AppendTo(pkg, text string) {
	r.T.Helper()
	r.Write("/etc/config/"+pkg, r.File(pkg)+text)
}

// Read returns "" for an absent file.
func (r *Router) Read(name string) string {
	r.T.Helper()
	data, err := os.ReadFile(r.Path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		check.Must(r.T, err)
	}
	return string(data)
}

// Exists is true of a broken link too.
func (r *Router) Exists(name string) bool {
	_, err := os.Lstat(r.Path(name))
	return err == nil
}

// Remove removes a file or a tree.
func (r *Router) Remove(name string) {
	r.T.Helper()
	check.Must(r.T, os.RemoveAll(r.Path(name)))
}

// File returns the text of a uci package.
func (r *Router) File(pkg string) string {
	r.T.Helper()
	return r.Read("/etc/config/" + pkg)
}

// Parsed returns a uci package, which must be well formed.
func (r *Router) Parsed(pkg string) *uci.Package {
	r.T.Helper()
	p, err := uci.Parse(r.File(pkg))
	check.Must(r.T, err)
	return p
}

// Files returns the mode and bytes of everything in /etc/config but the token store.
func (r *Router) Files() map[string]string {
	r.T.Helper()
	entries, err := os.ReadDir(r.Path("/etc/config"))
	check.Must(r.T, err)
	all := map[string]string{}
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			all[e.Name()] = info.Mode().String() + "\n" + r.File(e.Name())
		}
	}
	maps.DeleteFunc(all, func(name, _ string) bool { return name == "uapi" || strings.HasPrefix(name, ".uapi.") })
	return all
}

// WantFiles compares /etc/config with what Files returned.
func (r *Router) WantFiles(want map[string]string) {
	r.T.Helper()
	check.Equal(r.T, "/etc/config", r.Files(), want)
}

// WantReloads checks every reload so far, in order.
func (r *Router) WantReloads(want ...string) {
	r.T.Helper()
	check.Equal(r.T, "reloads", r.Reloads(), want)
}

// HoldFirewall makes the firewall's reloads wait until release is called.
func (r *Router) HoldFirewall() (release func()) {
	r.T.Helper()
	r.Write("/sandbox/held", "")
	r.Write("/sandbox/firewall.hook", "#!/bin/sh\nwhile [ -e \"$1/sandbox/held\" ]; do sleep 0.02; done\n")
	return func() { r.Remove("/sandbox/held") }
}

// AwaitReloads waits until there have been n reloads in all.
func (r *Router) AwaitReloads(n int) {
	r.T.Helper()
	check.Eventually(r.T, "a reload", func() bool { return len(r.Reloads()) >= n })
}

// Run runs a program that must succeed.
func (r *Router) Run(program string, args ...string) string {
	r.T.Helper()
	out, err := r.Output(program, args...)
	check.Must(r.T, err)
	return out
}

// AwaitFailedReloads waits for a rollback that put the files back, but could not load them all.
func (r *Router) AwaitFailedReloads(token string) (w client.Window) {
	r.T.Helper()
	check.Eventually(r.T, "the window to close", func() bool { w = r.Window(token); return w.Closed() })
	check.Equal(r.T, "phase", w.Phase, client.RolledBackReloadFailed)
	return w
}

// Options renders a section as "name=value", with brackets around a list.
func (r *Router) Options(pkg, section string) (all []string) {
	r.T.Helper()
	s := r.Parsed(pkg).Section(section)
	if s == nil {
		r.T.Fatalf("there is no %s.%s", pkg, section)
	}
	for _, o := range s.Options {
		value := strings.Join(o.Values, ",")
		if o.List {
			value = "[" + value + "]"
		}
		all = append(all, o.Name+"="+value)
	}
	return all
}
