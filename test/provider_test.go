//go:build e2e

package test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// block makes a resource named it. Semicolons part its attributes.
func block(typ, attributes string) string {
	return fmt.Sprintf("resource %q \"it\" {\n%s\n}\n", typ, strings.ReplaceAll(attributes, ";", "\n"))
}

func TestE2EProviderPutsFaultsOnTheirAttributes(t *testing.T) {
	r := started(t)
	before := r.files()
	w := r.workspace(block("uapi_network_bridge_vlan", `device = "br-lan"; vlan = 5000`) +
		block("uapi_firewall_rule", `target = "ALLOW"; match = { dest_port = ["22", "x"] }`) +
		block("uapi_network_interface", `proto = "dhcp"; listen_port = 1`) +
		block("uapi_network_wireguard_peer", `interface = "wg0"; public_key = "`+key("E")+`"; preshared_key_wo = "hunter2"`) +
		block("uapi_cron_job", `schedule = "@daily"; command = "reboot"`))
	contains(t, w.tofu(1, "validate"), "vlan = 5000 vlan must be from 1 to 4094", `"ALLOW" target must be one of ACCEPT`, "match.dest_port[1] must be",
		"listen_port = 1 listen_port is not used by proto dhcp", "Invalid preshared_key_wo", "Invalid schedule")

	w.configure(block("uapi_firewall_forwarding", `src = "lan"; dest = "nowhere"`))
	contains(t, w.tofu(1, "apply", "-auto-approve"), `dest = "nowhere" dest must name a zone`)
	r.wantFiles(before)
}

func TestE2EProviderRemovesWhatTheConfigurationDrops(t *testing.T) {
	r := started(t)
	config := func(rule, ssid, radio, lan string) string {
		return block("uapi_firewall_rule", `id = "ssh"; target = "ACCEPT";`+rule) + block("uapi_wireless_interface", `id = "guest"; device = "radio0";`+ssid) +
			block("uapi_wireless_device", `id = "radio0"; type = "mac80211";`+radio) + block("uapi_network_interface", `id = "lan"; proto = "static";`+lan)
	}
	lan := r.options("network", "lan")
	w := r.workspace(config(`name = ""; enabled = true; match = { src_zone = "wan", proto = [] }`, `encryption = "psk2"; key = "long enough"`, `channel = 11`, `mtu = 1400`))
	w.apply()
	equal(t, "rule", r.options("firewall", "ssh"), []string{"target=ACCEPT", "enabled=1", "src=wan"})

	// Only a section that was created is managed whole.
	r.call("PATCH", "/firewall/rules/ssh", `{"limit":"1/second"}`).ok()
	r.call("PATCH", "/wireless/devices/radio0", `{"txpower":10}`).ok()
	w.wantPlan("update uapi_firewall_rule.it")

	w.configure(config("", "", `channel = "auto"`, ""))
	w.apply()
	equal(t, "rule", r.options("firewall", "ssh"), []string{"target=ACCEPT"})
	equal(t, "ssid", r.options("wireless", "guest"), []string{"device=radio0"})
	equal(t, "lan", r.options("network", "lan"), lan)
	contains(t, strings.Join(r.options("wireless", "radio0"), " "), "channel=auto", "txpower=10", "path=")
}

func TestE2EProviderSeesDriftInSecretsThatItNeverStores(t *testing.T) {
	r := started(t).withSystemTools()
	config := func(version int) string {
		wo := func(name, value string) string {
			return fmt.Sprintf("%s_wo = %s; %[1]s_wo_version = %[3]d", name, value, version)
		}
		return "variable \"secret\" { ephemeral = true }\n" +
			block("uapi_wireless_interface", `id = "guest"; device = "radio0"; encryption = "psk2";`+wo("key", "var.secret")) +
			block("uapi_file", `path = "/etc/key";`+wo("content", "var.secret")) + block("uapi_system_password", `user = "root";`+wo("password", "var.secret")) +
			block("uapi_uci_section", `package = "system"; type = "agent"; id = "agent";`+wo("secret_options", "{ code = var.secret }"))
	}
	all := []string{"update uapi_file.it", "update uapi_system_password.it", "update uapi_uci_section.it", "update uapi_wireless_interface.it"}
	places := []string{"/etc/config/wireless", "/etc/config/system", "/etc/key", "/etc/shadow"}
	w := r.workspace(config(1))
	wantStored := func(secret string) {
		out := w.apply() + w.state()
		for _, place := range places {
			contains(t, r.read(place), secret)
		}
		lacks(t, out, secret)
		lacks(t, out, "by hand")
		lacks(t, out, fmt.Sprintf("%x", sha256.Sum256([]byte(secret)))[:12])
	}
	w.env = append(w.env, "TF_VAR_secret=first secret")
	wantStored("first secret")

	for _, place := range places {
		r.write(place, strings.ReplaceAll(r.read(place), "first secret", "changed by hand"))
	}
	w.wantPlan(all...)
	wantStored("first secret")

	r.API.Kill()
	must(t, r.StartAPI())
	w.env = append(w.env, "TF_VAR_secret=second secret")
	w.wantPlan()
	w.configure(config(2))
	wantStored("second secret")
}

func TestE2EProviderAdoptsTheAnonymousSectionThatWasImported(t *testing.T) {
	r := started(t)
	const dropped = "config rule\n\toption target 'DROP'\n"
	r.write("/etc/config/firewall", dropped+"config rule\n\toption target 'ACCEPT'\n"+"config rule\n\toption target 'REJECT'\n"+
		"config include\n\toption path '/etc/a'\n\toption password 'hunter2'\n"+"config include\n\toption path '/etc/b'\n")
	before := r.files()
	config := func(more string) string {
		return block("uapi_firewall_rule", `id = "mine"; target = "ACCEPT";`+more) +
			block("uapi_uci_section", `package = "firewall"; type = "include"; options = { path = "/etc/a" }`)
	}
	w := r.workspace(config(`name = "mine"`))
	w.tofu(0, "import", "uapi_firewall_rule.it", "@rule[1]")
	w.tofu(0, "import", "uapi_uci_section.it", "firewall.@include[0]")
	r.wantFiles(before)

	// The neighbours move into their places, first before the plan and then after it.
	r.write("/etc/config/firewall", strings.TrimPrefix(r.file("firewall"), dropped))
	w.wantPlan("update uapi_firewall_rule.it", "update uapi_uci_section.it")
	w.tofu(0, "plan", "-out", "saved")
	r.write("/etc/config/firewall", dropped+r.file("firewall"))
	window := r.arm(`"resources":["firewall"],"timeout":600`)
	w.apply("saved")
	wantAdopted := func() {
		equal(t, "the rule", r.options("firewall", "mine"), []string{"target=ACCEPT", "name=mine"})
		contains(t, r.file("firewall"), dropped, "config rule\n\toption target 'REJECT'\nconfig include 'u_", "'hunter2'\nconfig include\n")
		equal(t, "sections", len(r.parsed("firewall").Sections()), 5)
		lacks(t, w.state(), "hunter2")
	}
	wantAdopted()

	// A rollback makes them anonymous again, and they must not be taken for deleted.
	r.rollback(window).ok()
	w.wantPlan("update uapi_firewall_rule.it", "update uapi_uci_section.it")
	w.apply()
	wantAdopted()

	w.configure(config(`on_destroy = "delete"`))
	w.apply()
	w.tofu(0, "destroy", "-auto-approve")
	lacks(t, r.file("firewall"), "ACCEPT")
	contains(t, r.file("firewall"), "/etc/a")
}

func TestE2EProviderReleasesWhatWasThereBefore(t *testing.T) {
	r := started(t).withSystemTools()
	r.write("/sandbox/db/curl", "")
	r.write("/etc/banner", "old")
	w := r.workspace(block("uapi_network_interface", `id = "lan"; proto = "static"; mtu = 1400`) + block("uapi_system", `hostname = "edge"`) +
		block("uapi_package", `name = "curl"`) + block("uapi_file", `path = "/etc/banner"; content = "new"`) +
		block("uapi_dhcp_domain", `name = "nas"; ip = "192.168.1.9"; on_destroy = "keep"`) +
		block("uapi_dhcp_odhcpd", `loglevel = 7; on_destroy = "delete"`))
	w.apply()
	applied := r.files()
	contains(t, w.tofu(0, "destroy", "-auto-approve"), "was taken over, so a destroy only releases it")
	lacks(t, r.file("dhcp"), "loglevel")
	contains(t, r.file("dhcp"), "config odhcpd", "'nas'")
	applied["dhcp"] = r.files()["dhcp"]
	r.wantFiles(applied)
	equal(t, "curl and the banner", []bool{r.exists("/sandbox/db/curl"), r.read("/etc/banner") == "new"}, []bool{true, true})
}

func TestE2EProviderKeepsChangesMadeSinceThePlan(t *testing.T) {
	r := started(t)
	w := r.workspace(block("uapi_system", `hostname = "a"`))
	w.apply()
	w.configure(block("uapi_system", `hostname = "b"`))
	w.tofu(0, "plan", "-out", "saved")
	r.call("PATCH", "/system", `{"hostname":"theirs"}`).ok()
	contains(t, w.tofu(1, "apply", "saved"), "hostname: it has changed on the router since the plan")
	contains(t, r.file("system"), "'theirs'")

	w.tofu(0, "plan", "-out", "saved")
	r.call("PATCH", "/system", `{"notes":"not ours"}`).ok()
	w.apply("saved")
	contains(t, r.file("system"), "'b'", "'not ours'")
}

func TestE2EProviderRestartsAServiceWhenItsFileIsWritten(t *testing.T) {
	r := started(t)
	w := r.workspace(block("uapi_file", `path = "/etc/lldpd.conf"; content = "a"`) +
		block("uapi_service", `name = "lldpd"; running = true; restart_on = { file = uapi_file.it.write_id }`))
	w.apply()
	r.write("/etc/lldpd.conf", "by hand")
	w.apply()
	r.wantReloads("lldpd", "lldpd")

	r.write("/etc/lldpd.conf", "by hand")
	r.write("/sandbox/lldpd.hook", "#!/bin/sh\n: >\"$1/sandbox/lldpd.stopped\"\n")
	contains(t, w.tofu(1, "apply", "-auto-approve"), "it was started, but does not run")
}

func TestE2EProviderReadsLiveStateWithAnEphemeralToken(t *testing.T) {
	r := started(t)
	r.write("/tmp/dhcp.leases", "1718900000 02:00:00:00:00:01 192.168.1.10 laptop *\n")
	w := r.workspace(`
ephemeral "uapi_token" "reader" { scopes = ["dhcp:ro", "system:ro"] }
provider "uapi" {
  alias = "reader"
  token = ephemeral.uapi_token.reader.token
}
data "uapi_whoami" "it" { provider = uapi.reader }
data "uapi_dhcp_leases" "it" { provider = uapi.reader }
data "uapi_dhcp_leases6" "it" {}
data "uapi_healthz" "it" {}
data "uapi_network_interface" "it" { id = "lan" }
output "all" {
  value = join("|", [
    data.uapi_whoami.it.scopes[0], data.uapi_dhcp_leases.it.leases[0].hostname, length(data.uapi_dhcp_leases6.it.leases),
    data.uapi_healthz.it.checks.uci, data.uapi_network_interface.it.ipaddr, data.uapi_network_interface.it.auto,
  ])
}`)
	contains(t, w.tofu(0, "apply", "-auto-approve"), `all = "dhcp:ro|laptop|0|ok|192.168.1.1|true"`)
	lacks(t, r.file("uapi"), "run_")
}

func TestE2EProviderSaysWhatIsWrongWithItsSettings(t *testing.T) {
	r := started(t)
	w := r.workspace(block("uapi_system", `hostname = "a"`) + block("uapi_dhcp_domain", `name = "nas"; ip = "192.168.1.9"`))
	sound := slices.Clone(w.env)
	for setting, want := range map[string]string{
		"UAPI_ENDPOINT=":                                    "no endpoint: set UAPI_ENDPOINT",
		"UAPI_ENDPOINT=" + r.Endpoint + "/other":            "does not lead to uapi",
		"UAPI_ENDPOINT=https://127.0.0.1:1":                 "Check endpoint or UAPI_ENDPOINT",
		"UAPI_TOKEN=wrong":                                  `Set token or UAPI_TOKEN to what "uapi token create" prints`,
		"UAPI_FINGERPRINT=" + strings.Repeat("ab", 32):      `compare with "uapi fingerprint"`,
		"UAPI_FINGERPRINT=":                                 "set UAPI_FINGERPRINT",
		"UAPI_TOKEN=" + r.token("narrow", "dhcp:rw").bearer: "uapi token create --name NAME --scope system:rw",
	} {
		w.env = append(slices.Clone(sound), setting)
		out := w.tofu(1, "apply", "-auto-approve")
		contains(t, out, want)
		equal(t, "errors in "+out, strings.Count(out, "Error:"), 1)
	}
}

func TestE2EProviderHonoursIgnoreChanges(t *testing.T) {
	r := started(t)
	config := func(notes string) string {
		return block("uapi_system", `hostname = "ours"; notes = "`+notes+`"; lifecycle { ignore_changes = [hostname] }`)
	}
	w := r.workspace(config("a"))
	w.apply()
	r.call("PATCH", "/system", `{"hostname":"theirs"}`).ok()
	w.configure(config("b"))
	w.apply()
	contains(t, r.file("system"), "'theirs'", "'b'")
}

func TestE2EProviderKeepsASectionThatIsCreatedBeforeItIsDestroyed(t *testing.T) {
	r := started(t)
	w := r.workspace(block("uapi_dhcp_domain", `id = "mine"; name = "nas"; ip = "192.168.1.9"; lifecycle { create_before_destroy = true }`))
	w.apply()
	w.apply("-replace", "uapi_dhcp_domain.it")
	contains(t, r.file("dhcp"), "'mine'")
}

func TestE2EProviderRemembersAnAdoptionWhoseUpdateFailed(t *testing.T) {
	r := started(t)
	w := r.workspace(block("uapi_firewall_forwarding", `src = "lan"; dest = "wna"`))
	w.tofu(0, "import", "uapi_firewall_forwarding.it", "@forwarding[0]")
	contains(t, w.tofu(1, "apply", "-auto-approve"), "must name a zone")
	w.configure(block("uapi_firewall_forwarding", `src = "lan"; dest = "wan"`))
	w.wantPlan()
}

func TestE2EProviderPlansARemovalAgainAfterItsRollback(t *testing.T) {
	r := started(t)
	w := r.workspace(block("uapi_system", `notes = "a"`))
	w.apply()
	w.configure(block("uapi_system", ""))
	w.guardedApply(70, "--check", "false")
	w.wantPlan("update uapi_system.it")
}
