//go:build openwrt

package openwrt

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/lab"
	"github.com/uapi/uapi/test/internal/vm"
)

// A router is the machine as one host sees it, at one address.
type router struct {
	t       *testing.T
	host    *lab.Namespace
	address string
	access  vm.Access
	// home is the working and the home directory of host programs.
	home string
}

// start returns the router as it was just after uapi was installed, seen from the LAN.
func start(t *testing.T) router {
	t.Helper()
	return startFrom(t, installed)
}

func startFrom(t *testing.T, state string) router {
	t.Helper()
	must(t, machine.Restore(state))
	// A host remembers for a while that an address did not answer.
	must(t, machine.LAN.IP("neighbour flush all"))
	must(t, machine.WAN.IP("neighbour flush all"))

	r := router{t: t, host: machine.LAN, address: vm.RouterLAN, access: access, home: t.TempDir()}
	eventually(t, r.admitsSSH, r.resolves, r.forwards)
	r.sh("logger -t test begins")
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		log, err := machine.Run("logread | sed '1,/ test: begins/d' | grep -v 'dropbear.*192.168.1.2:' | tail -n 60")
		if err != nil {
			log = err.Error()
		}
		t.Logf("the router's log:\n%s", log)
	})
	return r
}

// via returns the same router as another host sees it, or at another address.
func (r router) via(host *lab.Namespace, address string) router {
	r.host, r.address = host, address
	return r
}

// sh runs a script on the router.
func (r router) sh(script string) string {
	r.t.Helper()
	out, err := vm.SSH(r.host, r.address+":22", script)
	must(r.t, err)
	return out
}

// config returns the text of the packages that tests change.
func (r router) config() string {
	r.t.Helper()
	return r.sh("cd /etc/config; cat dhcp dropbear firewall network system")
}

func (r router) wantConfig(want string) {
	r.t.Helper()
	if got := r.config(); got != want {
		r.t.Errorf("the configuration is\n%s\n\nand should be\n%s", got, want)
	}
}

// command prepares a program to run on the host. None of the user's settings reach it.
func (r router) command(args ...string) *exec.Cmd {
	cmd := r.host.Command(args...)
	cmd.Dir = r.home
	cmd.Env = append(r.access.Env(r.address), "HOME="+r.home, "PATH="+bin+":"+os.Getenv("PATH"))
	return cmd
}

// run runs a program on the host, which must succeed, and returns what it printed.
func (r router) run(args ...string) string {
	r.t.Helper()
	out, err := r.command(args...).CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// need skips a test if the host lacks a program that only some tests use.
func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
}

// The rest are probes: each tries once to use the router as a person or a device would.

const probeTimeout = 3 * time.Second

// holds is a probe that a script succeeds on the router.
func (r router) holds(script string) func() error {
	return func() error {
		_, err := vm.SSH(r.host, r.address+":22", script)
		return err
	}
}

func (r router) admitsSSH() error {
	if err := r.holds("true")(); err != nil {
		return fmt.Errorf("SSH: %w", err)
	}
	return nil
}

func (r router) resolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return r.host.DialContext(ctx, network, r.address+":53")
	}}
}

// resolves asks the router for a name that it must get from upstream.
func (r router) resolves() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), probeTimeout)
	defer cancel()
	_, err := r.resolver().LookupTXT(ctx, vm.UpstreamName)
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		// The whole error names this machine's own server, which was not asked.
		return fmt.Errorf("DNS: %s", failure.Err)
	}
	return err
}

// knows is a probe that the router gives a local name an address.
func (r router) knows(name, address string) func() error {
	return func() error {
		ctx, cancel := context.WithTimeout(r.t.Context(), probeTimeout)
		defer cancel()
		found, err := r.resolver().LookupIP(ctx, "ip4", name+".lan.")
		if err != nil {
			return err
		}
		if found[0].String() != address {
			return fmt.Errorf("DNS: %s is %v, not %s", name, found, address)
		}
		return nil
	}
}

// forwards connects through the router to the web server on its WAN.
func (r router) forwards() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), probeTimeout)
	defer cancel()
	conn, err := r.host.DialContext(ctx, "tcp", vm.HostWAN+":80")
	if err != nil {
		return fmt.Errorf("no way out through the WAN: %w", err)
	}
	return conn.Close()
}

// lease asks for an address by DHCP as "laptop", and returns the client's account of it.
func (r router) lease() string {
	r.t.Helper()
	return r.run("busybox", "udhcpc", "-i", "lan", "-f", "-n", "-q", "-t", "10", "-s", "/bin/true", "-x", "hostname:laptop")
}
