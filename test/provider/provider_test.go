//go:build e2e

package provider

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// block makes a resource named it. Semicolons part its attributes.
func block(typ, attributes string) string {
	return fmt.Sprintf("resource %q \"it\" {\n%s\n}\n", typ, strings.ReplaceAll(attributes, ";", "\n"))
}

func TestE2EProviderPutsFaultsOnTheirAttributes(t *testing.T) {
	r := rig.Started(t)
	before := r.Files()
	w := newWorkspace(r, block("uapi_network_bridge_vlan", `device = "br-lan"; vlan = 5000`)+
		block("uapi_firewall_rule", `target = "ALLOW"; match = { dest_port = ["22", "x"] }`)+
		block("uapi_network_interface", `proto = "dhcp"; listen_port = 1`)+
		block("uapi_network_wireguard_peer", `interface = "wg0"; public_key = "`+rig.WireGuardKey("E")+`"; preshared_key_wo = "hunter2"`)+
		block("uapi_cron_job", `schedule = "@daily"; command = "reboot"`))
	check.Contains(t, w.tofu(1, "validate"), "vlan = 5000 vlan must be from 1 to 4094", `"ALLOW" target must be one of ACCEPT`, "match.dest_port[1] must be",
		"listen_port = 1 listen_port is not used by proto dhcp", "Invalid preshared_key_wo", "Invalid schedule")

	w.configure(block("uapi_firewall_forwarding", `src = "lan"; dest = "nowhere"`))
	check.Contains(t, w.tofu(1, "apply", "-auto-approve"), `dest = "nowhere" dest must name a zone`)
	r.WantFiles(before)
}

func TestE2EProviderRemovesWhatTheConfigurationDrops(t *testing.T) {
	r := rig.Started(t)
	config := func(rule, ssid, radio, lan string) string {
		return block("uapi_firewall_rule", `id = "ssh"; target = "ACCEPT";`+rule) + block("uapi_wireless_interface", `id = "guest"; device = "radio0";`+ssid) +
			block("uapi_wireless_device", `id = "radio0"; type = "mac80211";`+radio) + block("uapi_network_interface", `id = "lan"; proto = "static";`+lan)
	}
	lan := r.Options("network", "lan")
	w := newWorkspace(r, config(`name = ""; enabled = true; match = { src_zone = "wan", proto = [] }`, `encryption = "psk2"; key = "long enough"`, `channel = 11`, `mtu = 1400`))
	w.apply()
	check.Equal(t, "rule", r.Options("firewall", "ssh"), []string{"target=ACCEPT", "enabled=1", "src=wan"})

	// Only a section that was created is managed whole.
	r.Call("PATCH", "/firewall/rules/ssh", `{"limit":"1/second"}`).OK()
	r.Call("PATCH", "/wireless/devices/radio0", `{"txpower":10}`).OK()
	w.wantPlan("update uapi_firewall_rule.it")

	w.configure(config("", "", `channel = "auto"`, ""))
	w.apply()
	check.Equal(t, "rule", r.Options("firewall", "ssh"), []string{"target=ACCEPT"})
	check.Equal(t, "ssid", r.Options("wireless", "guest"), []string{"device=radio0"})
	check.Equal(t, "lan", r.Options("network", "lan"), lan)
	check.Contains(t, strings.Join(r.Options("wireless", "radio0"), " "), "channel=auto", "txpower=10", "path=")
}

func TestE2EProviderSeesDriftInSecretsThatItNeverStores(t *testing.T) {
	r := rig.Started(t).WithSystemTools()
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
	w := newWorkspace(r, config(1))
	wantStored := func(secret string) {
		out := w.apply() + w.state()
		for _, place := range places {
			check.Contains(t, r.Read(place), secret)
		}
		check.Lacks(t, out, secret)
		check.Lacks(t, out, "by hand")
		check.Lacks(t, out, fmt.Sprintf("%x", sha256.Sum256([]byte(secret)))[:12])
	}
	w.env = append(w.env, "TF_VAR_secret=first secret")
	wantStored("first secret")

	for _, place := range places {
		r.Write(place, strings.ReplaceAll(r.Read(place), "first secret", "changed by hand"))
	}
	w.wantPlan(all...)
	wantStored("first secret")

	r.API.Kill()
	check.Must(t, r.StartAPI())
	w.env = append(w.env, "TF_VAR_secret=second secret")
	w.wantPlan()
	w.configure(config(2))
	wantStored("second secret")
}

func TestE2EProviderAdoptsTheAnonymousSectionThatWasImported(t *testing.T) {
	r := rig.Started(t)
	const dropped = "config rule\n\toption target 'DROP'\n"
	r.Write("/etc/config/firewall", dropped+"config rule\n\toption target 'ACCEPT'\n"+"config rule\n\toption target 'REJECT'\n"+
		"config include\n\toption path '/etc/a'\n\toption password 'hunter2'\n"+"config include\n\toption path '/etc/b'\n")
	before := r.Files()
	config := func(more string) string {
		return block("uapi_firewall_rule", `id = "mine"; target = "ACCEPT";`+more) +
			block("uapi_uci_section", `package = "firewall"; type = "include"; options = { path = "/etc/a" }`)
	}
	w := newWorkspace(r, config(`name = "mine"`))
	w.tofu(0, "import", "uapi_firewall_rule.it", "@rule[1]")
	w.tofu(0, "import", "uapi_uci_section.it", "firewall.@include[0]")
	r.WantFiles(before)

	// The neighbours move into their places, first before the plan and then after it.
	r.Write("/etc/config/firewall", strings.TrimPrefix(r.File("firewall"), dropped))
	w.wantPlan("update uapi_firewall_rule.it", "update uapi_uci_section.it")
	w.tofu(0, "plan", "-out", "saved")
	r.Write("/etc/config/firewall", dropped+r.File("firewall"))
	window := r.Arm(`"resources":["firewall"],"timeout":600`)
	w.apply("saved")
	wantAdopted := func() {
		check.Equal(t, "the rule", r.Options("firewall", "mine"), []string{"target=ACCEPT", "name=mine"})
		check.Contains(t, r.File("firewall"), dropped, "config rule\n\toption target 'REJECT'\nconfig include 'u_", "'hunter2'\nconfig include\n")
		check.Equal(t, "sections", len(r.Parsed("firewall").Sections()), 5)
		check.Lacks(t, w.state(), "hunter2")
	}
	wantAdopted()

	// A rollback makes them anonymous again, and they must not be taken for deleted.
	r.Rollback(window).OK()
	w.wantPlan("update uapi_firewall_rule.it", "update uapi_uci_section.it")
	w.apply()
	wantAdopted()

	w.configure(config(`on_destroy = "delete"`))
	w.apply()
	w.tofu(0, "destroy", "-auto-approve")
	check.Lacks(t, r.File("firewall"), "ACCEPT")
	check.Contains(t, r.File("firewall"), "/etc/a")
}

func TestE2EProviderReleasesWhatWasThereBefore(t *testing.T) {
	r := rig.Started(t).WithSystemTools()
	r.Write("/sandbox/db/curl", "")
	r.Write("/etc/banner", "old")
	w := newWorkspace(r, block("uapi_network_interface", `id = "lan"; proto = "static"; mtu = 1400`)+block("uapi_system", `hostname = "edge"`)+
		block("uapi_package", `name = "curl"`)+block("uapi_file", `path = "/etc/banner"; content = "new"`)+
		block("uapi_dhcp_domain", `name = "nas"; ip = "192.168.1.9"; on_destroy = "keep"`)+
		block("uapi_dhcp_odhcpd", `loglevel = 7; on_destroy = "delete"`))
	w.apply()
	applied := r.Files()
	check.Contains(t, w.tofu(0, "destroy", "-auto-approve"), "was taken over, so a destroy only releases it")
	check.Lacks(t, r.File("dhcp"), "loglevel")
	check.Contains(t, r.File("dhcp"), "config odhcpd", "'nas'")
	applied["dhcp"] = r.Files()["dhcp"]
	r.WantFiles(applied)
	check.Equal(t, "curl and the banner", []bool{r.Exists("/sandbox/db/curl"), r.Read("/etc/banner") == "new"}, []bool{true, true})
}

func TestE2EProviderKeepsChangesMadeSinceThePlan(t *testing.T) {
	r := rig.Started(t)
	w := newWorkspace(r, block("uapi_system", `hostname = "a"`))
	w.apply()
	w.configure(block("uapi_system", `hostname = "b"`))
	w.tofu(0, "plan", "-out", "saved")
	r.Call("PATCH", "/system", `{"hostname":"theirs"}`).OK()
	check.Contains(t, w.tofu(1, "apply", "saved"), "hostname: it has changed on the router since the plan")
	check.Contains(t, r.File("system"), "'theirs'")

	w.tofu(0, "plan", "-out", "saved")
	r.Call("PATCH", "/system", `{"notes":"not ours"}`).OK()
	w.apply("saved")
	check.Contains(t, r.File("system"), "'b'", "'not ours'")
}

func TestE2EProviderRestartsAServiceWhenItsFileIsWritten(t *testing.T) {
	r := rig.Started(t)
	w := newWorkspace(r, block("uapi_file", `path = "/etc/lldpd.conf"; content = "a"`)+
		block("uapi_service", `name = "lldpd"; running = true; restart_on = { file = uapi_file.it.write_id }`))
	w.apply()
	r.Write("/etc/lldpd.conf", "by hand")
	w.apply()
	r.WantReloads("lldpd", "lldpd")

	r.Write("/etc/lldpd.conf", "by hand")
	r.Write("/sandbox/lldpd.hook", "#!/bin/sh\n: >\"$1/sandbox/lldpd.stopped\"\n")
	check.Contains(t, w.tofu(1, "apply", "-auto-approve"), "it stopped after the reload")

	// The router sees nothing wrong with a service that has no process, but it was declared to run.
	w = newWorkspace(r, block("uapi_service", `name = "firewall"; running = true`))
	check.Contains(t, w.tofu(1, "apply", "-auto-approve"), "it was started, but does not run")
}

func TestE2EProviderReadsLiveStateWithAnEphemeralToken(t *testing.T) {
	r := rig.Started(t)
	r.Write("/tmp/dhcp.leases", "1718900000 02:00:00:00:00:01 192.168.1.10 laptop *\n")
	w := newWorkspace(r, `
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
	check.Contains(t, w.tofu(0, "apply", "-auto-approve"), `all = "dhcp:ro|laptop|0|ok|192.168.1.1|true"`)
	check.Lacks(t, r.File("uapi"), "run_")
}

func TestE2EProviderSaysWhatIsWrongWithItsSettings(t *testing.T) {
	r := rig.Started(t)
	w := newWorkspace(r, block("uapi_system", `hostname = "a"`)+block("uapi_dhcp_domain", `name = "nas"; ip = "192.168.1.9"`))
	sound := slices.Clone(w.env)
	for setting, want := range map[string]string{
		"UAPI_ENDPOINT=":                                    "no endpoint: set UAPI_ENDPOINT",
		"UAPI_ENDPOINT=" + r.Endpoint + "/other":            "does not lead to uapi",
		"UAPI_ENDPOINT=https://127.0.0.1:1":                 "Check endpoint or UAPI_ENDPOINT",
		"UAPI_TOKEN=wrong":                                  `Set token or UAPI_TOKEN to what "uapi token create" prints`,
		"UAPI_FINGERPRINT=" + strings.Repeat("ab", 32):      `compare with "uapi fingerprint"`,
		"UAPI_FINGERPRINT=":                                 "set UAPI_FINGERPRINT",
		"UAPI_TOKEN=" + r.Token("narrow", "dhcp:rw").Bearer: "uapi token create --name NAME --scope system:rw",
	} {
		w.env = append(slices.Clone(sound), setting)
		out := w.tofu(1, "apply", "-auto-approve")
		check.Contains(t, out, want)
		check.Equal(t, "errors in "+out, strings.Count(out, "Error:"), 1)
	}
}

func TestE2EProviderWarnsOfATokenNearItsEnd(t *testing.T) {
	r := rig.Started(t)
	w := newWorkspace(r, `data "uapi_healthz" "it" {}`)
	expiring := fmt.Sprintf("option expires_at %d\n\toption hash", time.Now().Add(73*time.Hour).Unix())
	r.Write("/etc/config/uapi", strings.Replace(r.File("uapi"), "option hash", expiring, 1))
	check.Contains(t, w.tofu(0, "plan"), "the token expires in 3 days")
}

func TestE2EProviderHonoursIgnoreChanges(t *testing.T) {
	r := rig.Started(t)
	config := func(notes string) string {
		return block("uapi_system", `hostname = "ours"; notes = "`+notes+`"; lifecycle { ignore_changes = [hostname] }`)
	}
	w := newWorkspace(r, config("a"))
	w.apply()
	r.Call("PATCH", "/system", `{"hostname":"theirs"}`).OK()
	w.configure(config("b"))
	w.apply()
	check.Contains(t, r.File("system"), "'theirs'", "'b'")
}

func TestE2EProviderKeepsASectionThatIsCreatedBeforeItIsDestroyed(t *testing.T) {
	r := rig.Started(t)
	w := newWorkspace(r, block("uapi_dhcp_domain", `id = "mine"; name = "nas"; ip = "192.168.1.9"; lifecycle { create_before_destroy = true }`))
	w.apply()
	w.apply("-replace", "uapi_dhcp_domain.it")
	check.Contains(t, r.File("dhcp"), "'mine'")
}

func TestE2EProviderRemembersAnAdoptionWhoseUpdateFailed(t *testing.T) {
	r := rig.Started(t)
	w := newWorkspace(r, block("uapi_firewall_forwarding", `src = "lan"; dest = "wna"`))
	w.tofu(0, "import", "uapi_firewall_forwarding.it", "@forwarding[0]")
	check.Contains(t, w.tofu(1, "apply", "-auto-approve"), "must name a zone")
	w.configure(block("uapi_firewall_forwarding", `src = "lan"; dest = "wan"`))
	w.wantPlan()
}

func TestE2EProviderPlansARemovalAgainAfterItsRollback(t *testing.T) {
	r := rig.Started(t)
	w := newWorkspace(r, block("uapi_system", `notes = "a"`))
	w.apply()
	w.configure(block("uapi_system", ""))
	w.guardedApply(70, "--check", "false")
	w.wantPlan("update uapi_system.it")
}
