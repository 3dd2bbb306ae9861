// Package sandbox makes a router out of a directory: a whole /etc/config, init
// scripts that are real executables, and the real programs running on loopback.
package sandbox

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
)

var (
	//go:embed config
	config embed.FS
	//go:embed init.sh
	initScript []byte
)

// A Router is a directory that the router programs take for "/".
type Router struct {
	Dir string
	// Bin holds the programs.
	Bin string
	// Wrap, if set, is a command through which they all run.
	Wrap []string

	// Set by StartAPI. The addresses stay the same when it is started again.
	Endpoint, PlainEndpoint, Fingerprint string

	// Via, if set, is the way that host programs take.
	Via string

	API, Supervisor *Daemon
}

// New lays a router out in dir.
func New(dir, bin string) (*Router, error) {
	r := &Router{Dir: dir, Bin: bin}
	err := os.CopyFS(r.Path("/etc"), config)
	for _, name := range []string{"/etc/init.d", "/sandbox", "/tmp", "/var"} {
		err = errors.Join(err, os.Mkdir(r.Path(name), 0o755))
	}
	err = errors.Join(err, r.WriteFile("/sandbox/init", string(initScript), 0o755), r.WriteFile("/reloads.log", "", 0o644))
	scripts := map[string]bool{openwrt.Service("cron").Script(): true}
	for _, resource := range resources.All() {
		for _, service := range resource.Reloads {
			scripts[openwrt.Service(service).Script()] = true
		}
	}
	for script := range scripts {
		err = errors.Join(err, os.Link(r.Path("/sandbox/init"), r.Path(script)))
	}
	// Most routers have no DSL modem.
	for _, service := range []string{"dsl_control", "br2684ctl"} {
		err = errors.Join(err, r.WriteFile("/sandbox/"+service+".stopped", "", 0o644))
	}
	// As on most routers, dnsmasq is the resolver.
	return r, errors.Join(err, r.WriteFile("/sandbox/unbound.stopped", "", 0o644))
}

// Path returns where a router path is on this machine.
func (r *Router) Path(name string) string { return filepath.Join(r.Dir, name) }

// WriteFile creates or overwrites a file on the router.
func (r *Router) WriteFile(name, content string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(r.Path(name)), 0o755); err != nil {
		return err
	}
	// A child forked while a script is open for writing makes running it fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(r.Path(name), []byte(content), mode)
}

// Reloads lists every service reload so far, in order.
func (r *Router) Reloads() []string {
	log, _ := os.ReadFile(r.Path("/reloads.log"))
	return strings.Fields(string(log))
}

// Command prepares one of the programs to run on the router.
func (r *Router) Command(program string, args ...string) *exec.Cmd {
	args = slices.Concat(r.Wrap, []string{filepath.Join(r.Bin, program)}, args)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(cmd.Environ(), "UAPI_ROOT="+r.Dir)
	return cmd
}

// Output runs a program on the router, and returns what it printed.
func (r *Router) Output(program string, args ...string) (string, error) {
	out, err := r.Command(program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s %s: %w: %s", program, args[0], err, exit.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// Env is what host programs need to reach the router with a bearer.
func (r *Router) Env(bearer string) []string {
	return []string{"UAPI_ENDPOINT=" + r.Endpoint, "UAPI_TOKEN=" + bearer, "UAPI_FINGERPRINT=" + r.Fingerprint, "UAPI_VIA=" + r.Via}
}

// Binding is a line of pravo's bindings, with further members such as "secrets: {...}".
func (r *Router) Binding(host, bearer string, more ...string) string {
	if r.Via != "" {
		more = append([]string{fmt.Sprintf("via: %q", r.Via)}, more...)
	}
	return fmt.Sprintf("%s: {endpoint: %q, token: %q, fingerprint: %q, %s}\n", host, r.Endpoint, bearer, r.Fingerprint, strings.Join(more, ", "))
}

// Reboot kills both daemons, loses what was in RAM, and runs the boot's recovery.
// It starts nothing.
func (r *Router) Reboot() error {
	r.Stop()
	for _, name := range []string{"/var", "/tmp"} {
		if err := errors.Join(os.RemoveAll(r.Path(name)), os.Mkdir(r.Path(name), 0o755)); err != nil {
			return err
		}
	}
	_, err := r.Output("apply-confirm", "recover")
	return err
}
