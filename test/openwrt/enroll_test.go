//go:build openwrt

package openwrt

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/lab"
	"github.com/uapi/uapi/test/internal/sandbox"
	"github.com/uapi/uapi/test/internal/sshd"
	"github.com/uapi/uapi/test/internal/vm"
)

const shutRule = `{name: shut, target: DROP, match: {src_zone: "*", proto: [all]}}`

// accepts is a probe that a host can open a connection to one of the router's ports.
func accepts(from *lab.Namespace, address, port string) func() error {
	return func() error {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		conn, err := from.DialContext(ctx, "tcp", net.JoinHostPort(address, port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

func TestEnrollAStockRouterAndManageItWithItsFirewallShut(t *testing.T) {
	r := startFrom(t, stock)
	user := sshd.NewUser(t)
	pravo := func(host *lab.Namespace, args ...string) string {
		t.Helper()
		cmd := host.Command(append([]string{filepath.Join(bin, "pravo"), "fleet"}, args...)...)
		cmd.Dir, cmd.Env = r.home, append(user.Env(), "HOME="+r.home, "UAPI_FEED="+dist)
		out, err := cmd.CombinedOutput()
		t.Logf("$ pravo fleet %s\n%s", strings.Join(args, " "), out)
		must(t, err)
		return string(out)
	}
	enroll := []string{"enroll", "gw", "--ssh", "root@" + vm.RouterLAN}

	equal(t, "what is installed", r.sh("which uapi apply-confirm || true"), "")
	before := r.config()
	contains(t, pravo(machine.LAN, enroll...), "installed uapi", vm.Endpoint(vm.RouterLAN), "Its plan is empty")
	pravo(machine.LAN, "plan", "--detailed-exitcode")
	r.wantConfig(before)
	contains(t, pravo(machine.LAN, append(enroll, "--via", "ssh")...), "reached at ssh://"+vm.RouterLAN)

	hub := &sandbox.Hub{Dir: t.TempDir(), Bin: bin, Wrap: machine.WAN.Enter(), Listen: vm.HostWAN + ":8444"}
	must(t, hub.Start())
	t.Cleanup(hub.Kill)
	contains(t, pravo(machine.LAN, "enroll", "gw", "--hub", hub.Dir), "joined the hub", "reached at hub://")
	r.wantConfig(before)

	// The WAN's ports are opened first, so that it is the rule that shuts each of these.
	r.putDocument("FirewallRule", "open", `{name: open, target: ACCEPT, match: {src_zone: wan, proto: [tcp]}}`)
	contains(t, pravo(machine.WAN, "apply", "--auto-approve"), "gw: applied")
	ports := map[string]func() error{
		"LAN 22":   accepts(machine.LAN, vm.RouterLAN, "22"),
		"LAN 53":   accepts(machine.LAN, vm.RouterLAN, "53"),
		"LAN 8443": accepts(machine.LAN, vm.RouterLAN, "8443"),
		"WAN 22":   accepts(machine.WAN, vm.RouterWAN, "22"),
		"WAN 8443": accepts(machine.WAN, vm.RouterWAN, "8443"),
	}
	for _, open := range ports {
		eventually(t, open)
	}
	r.putDocument("FirewallRule", "shut", shutRule)
	contains(t, pravo(machine.WAN, "apply", "--auto-approve"), "gw: applied")
	wantShut := func() {
		t.Helper()
		for name, open := range ports {
			must(t, not(open, name+" is still open")())
		}
	}
	wantShut()

	r.put("site/printer.yaml", "{datum: v1alpha1, type: DhcpDomain, name: printer, desired: {name: printer, ip: 192.168.1.9}}")
	contains(t, pravo(machine.WAN, "apply", "--auto-approve", "--reason", "add the printer"), "gw: applied")
	pravo(machine.WAN, "plan", "--detailed-exitcode")
	// Only a window that was acked is in the log.
	contains(t, pravo(machine.WAN, "log"), "add the printer")
	wantShut()

	must(t, os.Remove(filepath.Join(r.home, "site/printer.yaml")))
	r.putDocument("DhcpDomain", "printer", "{name: printer, ip: 192.168.1.9}")
	contains(t, pravo(machine.WAN, "apply", "--auto-approve"), "gw: applied")
	eventually(t, r.admitsSSH, r.knowsPrinter)
}
