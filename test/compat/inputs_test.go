//go:build compat

package compat

import (
	"fmt"
	"strings"
)

// What users wrote for the first release. Add to it, but change nothing that is here.

const requireProvider = `terraform {
  required_providers {
    uapi = { source = "pravo.dev/builtin/uapi" }
  }
}
provider "uapi" {}
`

// terraformResources has each origin, a secret, an order, and what is not uci.
const terraformResources = `
resource "uapi_firewall_rule" "web" {
  id     = "web"
  target = "ACCEPT"
  match  = { src_zone = "wan", proto = ["tcp"], dest_port = ["8080"] }
}
resource "uapi_firewall_rule" "mail" {
  id         = "mail"
  target     = "ACCEPT"
  match      = { src_zone = "wan", proto = ["tcp"], dest_port = ["2525"] }
  on_destroy = "keep"
}
resource "uapi_firewall_rule_order" "first" {
  ids = [uapi_firewall_rule.mail.id, uapi_firewall_rule.web.id]
}
resource "uapi_system" "it" {
  hostname = "managed"
}
resource "uapi_wireless_interface" "guest" {
  id         = "guest"
  device     = "radio0"
  mode       = "ap"
  ssid       = "guest"
  encryption = "psk2"
  key        = "not a real key"
}
resource "uapi_uci_section" "note" {
  package = "system"
  type    = "note"
  options = { text = "kept" }
}
resource "uapi_file" "banner" {
  path    = "/etc/banner"
  content = "welcome\n"
}
data "uapi_healthz" "it" {}
`

// cueRoot has a reference, a secret, a data source, a tag, outputs, and what is not uci.
const cueRoot = `package home

import (
	"pravo.dev/pravo"
	"pravo.dev/providers/builtin/uapi"
)

port: *"8080" | string @tag(port)

$router: uapi.#Provider

nas: $router.#Resource.uapi_dhcp_host & {id: "nas", name: "nas", macs: ["02:00:00:00:00:30"], ip: "192.168.1.30"}
web: $router.#Resource.uapi_firewall_rule & {
	id:     "web"
	target: "ACCEPT"
	match: {src_zone: "wan", dest_zone: "lan", dest_ip: [nas.ip], proto: ["tcp"], dest_port: [port]}
}
guest: $router.#Resource.uapi_wireless_interface & {
	id: "guest", device: "radio0", mode: "ap", ssid: "guest", encryption: "psk2", key: "not a real key"
}
banner: $router.#Resource.uapi_file & {path: "/etc/banner", content: "welcome\n"}
system: $router.#Data.uapi_system

address: pravo.#Output & {value: nas.ip}
key:     pravo.#Output & {value: guest.key, sensitive: true}
`

const fleetHost = `datum: v1alpha1
type: Host
name: gw
labels: {role: gateway}
`

const fleetLayer = `datum: v1alpha1
type: Layer
name: base
match: {labels: {role: gateway}}
---
datum: v1alpha1
type: System
name: main
desired: {hostname: "{{ host }}"}
---
datum: v1alpha1
type: File
name: banner
desired: {path: /etc/banner, content: "welcome\n"}
`

const fleetRule = `---
datum: v1alpha1
type: FirewallRule
name: %s
desired: {target: ACCEPT, match: {src_zone: wan, proto: [tcp], dest_port: ["%s"]}}
`

// No release guards the removal of a package, so these make a plan say "not_guarded".
const (
	cueRemoval   = "package home\ntelnet: $router.#Resource.uapi_package & {name: \"telnet\", installed: false}\n"
	fleetRemoval = "datum: v1alpha1\ntype: Package\nname: telnet\ndesired: {state: absent}\n"
)

// apkWithTelnet knows one package, which it can remove.
const apkWithTelnet = `#!/bin/sh
case $1 in
list) [ -e "$0.removed" ] || echo "telnet-1.2.3-r4 mips_24kc {origin} (MIT) [installed]" ;;
del) : >"$0.removed" ;;
esac
`

// keepOffTelnet gives the router that package, and writes the file that declares its removal.
func (w *world) keepOffTelnet(name, removal string) {
	must(w.t, w.router.WriteFile("/usr/bin/apk", apkWithTelnet, 0o755))
	w.write(name, removal)
}

// writeFleet makes work/model the host gw and a layer, with rules given as NAME=PORT.
func (w *world) writeFleet(rules ...string) {
	var layer strings.Builder
	layer.WriteString(fleetLayer)
	for _, rule := range rules {
		name, port, _ := strings.Cut(rule, "=")
		fmt.Fprintf(&layer, fleetRule, name, port)
	}
	w.write("work/model/gw.yaml", fleetHost)
	w.write("work/model/base/layer.yaml", layer.String())
}

// bind makes the router the host gw, with further members such as "guard: {...}".
func (w *world) bind(more ...string) {
	w.write("work/bindings.yaml", w.router.Binding("gw", w.vars["UAPI_TOKEN"], more...))
	w.vars["PRAVO_BINDINGS"] = w.path("work/bindings.yaml")
}

// commitFleet makes work/model a git repository if it is none, and commits all of it.
func (w *world) commitFleet() {
	w.run(0, "git -C model init --quiet --template= --initial-branch main")
	w.run(0, "git -C model add gw.yaml base")
	w.run(0, "git -C model -c core.logAllRefUpdates=false -c user.name=operator -c user.email=operator@example.com "+
		"commit -qm edit")
}

// noSettling spares a test the seconds that an ack waits after a network reload.
func (w *world) noSettling() {
	w.write("router/etc/config/uapi", "config confirm 'confirm'\n\toption settle '0'\n")
}
