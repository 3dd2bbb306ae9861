//go:build openwrt

package openwrt

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/test/internal/vm"
)

// put writes a file where host programs run.
func (r router) put(name, text string) {
	r.t.Helper()
	path := filepath.Join(r.home, name)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(r.t, os.WriteFile(path, []byte(text), 0o600))
}

const tofuSite = `
terraform {
  required_providers {
    uapi = { source = "pravo.dev/builtin/uapi" }
  }
}

resource "uapi_firewall_rule" "ssh" {
  target = "ACCEPT"
  match  = { src_zone = "wan", proto = ["tcp"], dest_port = ["22"] }
}

resource "uapi_dhcp_domain" "printer" {
  name = "printer"
  ip   = "192.168.1.9"
}

resource "uapi_network_route" "lab" {
  interface = "lan"
  target    = "10.7.0.0/24"
  gateway   = "192.168.1.2"
}`

func TestTofuApplyUnderAGuard(t *testing.T) {
	need(t, "tofu")
	r := start(t)
	const provider = "terraform-provider-uapi"
	platform := runtime.GOOS + "_" + runtime.GOARCH
	plugins := filepath.Join(r.home, ".terraform.d/plugins/pravo.dev/builtin/uapi", release.Version, platform)
	must(t, os.MkdirAll(plugins, 0o755))
	must(t, os.Symlink(filepath.Join(bin, provider), filepath.Join(plugins, provider)))
	r.put("main.tf", tofuSite)
	r.run("tofu", "init")
	apply := []string{"tofu", "apply", "-auto-approve", "-no-color"}

	r.guardCommand(kept, "", apply)
	eventually(t, r.fromWAN().admitsSSH, r.knowsPrinter, r.holds("ip route | grep '10.7.0.0/24 via 192.168.1.2'"))
	r.run("tofu", "plan", "-detailed-exitcode", "-no-color")

	before := r.config()
	r.put("dns.tf", `resource "uapi_dhcp_dnsmasq" "it" { port = 22 }`)
	contains(t, r.guardCommand(rolledBack, "", apply), portTaken)
	r.wantConfig(before)
	eventually(t, r.knowsPrinter)
}

// startFleet makes the router the host "gateway" of an empty fleet.
func startFleet(t *testing.T) router {
	t.Helper()
	r := start(t)
	r.put("hosts/gateway.yaml", "{datum: v1alpha1, type: Host, name: gateway}")
	r.put(".bindings.yaml", fmt.Sprintf("gateway: {endpoint: %q, token: %q, fingerprint: %q, guard: {timeout: 30}}",
		vm.Endpoint(r.address), r.access.Token, r.access.Fingerprint))
	return r
}

// putDocument gives the host a layer with one resource.
func (r router) putDocument(kind, name, desired string) {
	r.t.Helper()
	r.put("site/layer.yaml", "{datum: v1alpha1, type: Layer, name: site, precedence: 10}\n---\n"+
		fmt.Sprintf("{datum: v1alpha1, type: %s, name: %s, desired: %s}", kind, name, desired))
}

func fleet(args ...string) []string {
	return append([]string{"pravo", "fleet", "--bindings", ".bindings.yaml"}, args...)
}

func TestFleetImportAndApply(t *testing.T) {
	r := startFleet(t)
	before := r.config()

	r.run(fleet("import", "gateway")...)
	contains(t, r.run("grep", "-rh", "^type:", "hosts/gateway/imported"), "NetworkInterface", "FirewallZone")
	r.run(fleet("apply", "--auto-approve", "--detailed-exitcode")...)
	r.wantConfig(before)

	r.putDocument("DhcpDomain", "printer", "{name: printer, ip: 192.168.1.9}")
	contains(t, r.run(fleet("apply", "--auto-approve")...), "gateway: applied")
	eventually(t, r.knowsPrinter, r.forwards)
	r.run(fleet("plan", "--detailed-exitcode")...)
}

func TestFleetRollsBackAChangeThatBreaksTheRouter(t *testing.T) {
	for _, tt := range []struct{ kind, name, desired, complaint string }{
		{"DhcpDnsmasq", "dnsmasq", "{port: 22}", portTaken},
		{"NetworkInterface", "wan", "{proto: dhcp, device: eth9}", "wan is down"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := startFleet(t)
			before := r.config()
			r.putDocument(tt.kind, tt.name, tt.desired)

			out, err := r.command(fleet("apply", "--auto-approve")...).CombinedOutput()
			if err == nil {
				t.Error("the apply succeeded")
			}
			contains(t, string(out), "gateway: rolled back", tt.complaint)
			r.wantConfig(before)
			eventually(t, r.resolves, r.forwards)
		})
	}
}
