package fleet

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

func outcomes(reports []estate.HostReport) map[string]int {
	counts := map[string]int{}
	for _, r := range reports {
		counts[r.Outcome]++
	}
	return counts
}

func changesOf(r estate.HostReport) (all []string) {
	for _, a := range r.Actions {
		if a.Action != "none" {
			all = append(all, strings.TrimSpace(a.Action+" "+a.Resource+" "+a.Reason))
		}
	}
	return all
}

// webServer is a squad of one, whose role has nginx.
func webServer(t *testing.T) (*estate.Squad, *rig.Router) {
	t.Parallel()
	s := estate.NewSquad(t, "web1")
	r := s.Routers["web1"].WithSystemTools()
	check.Must(t, os.Link(r.Path("/sandbox/init"), r.Path("/etc/init.d/nginx")))
	r.Write("/etc/nginx/nginx.conf", "# as packaged\n")
	s.Put("web/nginx.conf", "worker_processes 1;\n")
	s.Layer("web", 30,
		"type: Package\nname: nginx\ndesired: {state: present}",
		`type: File
name: nginx-config
requires: ['Package[nginx]']
desired: {path: /etc/nginx/nginx.conf, mode: "0640", source: nginx.conf}`,
		"type: Service\nname: nginx\nrestartOn: ['File[nginx-config]']\ndesired: {state: running, enabled: true}")
	s.Layer("web1", 50, "type: File\nname: nginx-config\ndesired: {mode: \"0600\"}")
	return s, r
}

func TestFleetConvergesAPackageAFileAndAService(t *testing.T) {
	s, r := webServer(t)
	const conf = "/etc/nginx/nginx.conf"
	wantServed := func() {
		t.Helper()
		info, err := os.Stat(r.Path(conf))
		check.Must(t, err)
		check.Equal(t, "nginx.conf", info.Mode().String()+r.Read(conf), "-rw-------worker_processes 1;\n")
	}
	twoUpdates := []string{"update File[nginx-config]", "update Service[nginx] restartOn File[nginx-config]"}
	first := s.Reports(2, "plan", "--detailed-exitcode")[0]
	check.Equal(t, "plan", changesOf(first), []string{twoUpdates[0], "create Package[nginx]", twoUpdates[1]})
	check.Equal(t, "the file after a plan", r.Read(conf), "# as packaged\n")
	s.Fleet(0, "apply", "--auto-approve")
	wantServed()
	check.Equal(t, "installed", r.Exists("/sandbox/db/nginx"), true)
	r.WantReloads("nginx")
	s.WantIdle()
	check.Lines(t, s.Fleet(0, "explain", "web1", "File[nginx-config]"),
		`^mode +"0600" +from web1 +web1/layer.yaml:9$`,
		`displaced +"0640" +from web `,
		"it selects every host")

	check.Must(t, os.Chmod(r.Path(conf), 0o644))
	r.Write(conf, "by hand\n")
	check.Equal(t, "plan", changesOf(s.Reports(0, "plan")[0]), twoUpdates)
	check.Lines(t, s.Fleet(0, "plan"),
		`^host +web1$`,
		`^manifest +sha256:`,
		`mode +"0644" -> "0600"`,
		`from +web, web1`,
		`reason +restartOn File\[nginx-config\]`,
		`^0 to create, 2 to update, 0 to remove, 0 to skip, 1 unchanged$`)
	check.Lines(t, s.Fleet(0, "status"), `^web1 .* File\[nginx-config\], Service\[nginx\]$`)
	s.Fleet(0, "apply", "--auto-approve")
	wantServed()
	r.WantReloads("nginx", "nginx")
	s.WantIdle()

	// Even root cannot make a file under a file.
	r.Remove("/etc/nginx")
	r.Write("/etc/nginx", "in the way")
	s.Layer("rules", 10, estate.FleetRule("allow_web", "80"))
	report := s.Reports(1, "apply", "--auto-approve")[0]
	check.Equal(t, "outcome", report.Outcome, "failed")
	check.Contains(t, report.Error, conf)
	check.Lacks(t, r.File("firewall"), "allow_web")
	r.WantReloads("nginx", "nginx")

	r.Remove("/etc/nginx")
	check.Must(t, os.Mkdir(r.Path("/etc/nginx"), 0o755))
	s.Fleet(0, "apply", "--auto-approve")
	wantServed()
	r.WantReloads("nginx", "nginx", "nginx", "firewall")
}

func TestFleetVerifyCatchesAServiceThatDies(t *testing.T) {
	for name, seconds := range map[string]string{"at its restart": "0", "after its restart was watched": "2.5"} {
		t.Run(name, func(t *testing.T) {
			s, r := webServer(t)
			crash := "sleep " + seconds + `; : >"$1/sandbox/nginx.crashed"`
			r.Write("/sandbox/nginx.hook", "#!/bin/sh\n("+crash+") >/dev/null 2>&1 &\n")
			s.Layer("rules", 10, estate.FleetRule("allow_web", "80"))
			before := r.Files()
			report := s.Reports(1, "apply", "--auto-approve")[0]
			check.Equal(t, "outcome", report.Outcome, "rolled_back")
			check.Contains(t, report.Error, "nginx")
			check.Lacks(t, report.Error, transact.PartlyWritten)
			check.Equal(t, "installed", r.Exists("/sandbox/db/nginx"), false)
			check.Equal(t, "nginx.conf", r.Read("/etc/nginx/nginx.conf"), "# as packaged\n")
			r.WantFiles(before)
		})
	}
}

func TestFleetImportIsFollowedByAnEmptyPlan(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	r := s.Routers["gw"]
	r.AppendTo("network", `
config interface 'dsl'
	option proto 'pppoe'
	option username 'me'
	option password 'pppoe-marker'
	option pukcode 'pppoe-marker'
`)
	r.AppendTo("firewall", `
config rule
	option name 'R&D <lab> {{ x }}'
	option src 'lan'
	option target 'ACCEPT'
`)
	community := regexp.MustCompile(`community \S+`)
	r.Write("/etc/config/snmpd", community.ReplaceAllString(r.File("snmpd"), "community 'snmp-marker'"))
	before := r.Files()
	check.Contains(t, s.Fleet(0, "import", "gw"), "imported.network.dsl.password", ".community")
	s.WantIdle()
	r.WantFiles(before)

	secretOption := regexp.MustCompile(`(?m)^\s*option (?:key|password|private_key|preshared_key|community) '([^/].*)'`)
	var secrets []string
	for _, text := range before {
		for _, option := range secretOption.FindAllStringSubmatch(text, -1) {
			secrets = append(secrets, option[1])
		}
	}
	check.Contains(t, strings.Join(secrets, " "), "pppoe-marker", "placeholder-passphrase")
	layer := s.Read("hosts/gw/imported/layer.yaml")
	check.Contains(t, layer, "type: FirewallRule", "type: UciSection", "type: WirelessInterface")
	for _, secret := range secrets {
		check.Lacks(t, layer, ": "+secret+"\n")
	}
	for _, secret := range []string{"pppoe-marker", "snmp-marker", "placeholder-passphrase", r.Bearer} {
		check.Lacks(t, check.EverythingIn(t, s.Dir), secret)
	}

	// A clone has no state. Even so an anonymous section is edited where it stands, and the secrets beside it stay.
	check.Must(t, os.RemoveAll(s.Dir+"/.pravo"))
	s.Fleet(0, "plan", "--detailed-exitcode")
	edits := strings.NewReplacer("Allow-Ping", "Ping", "ssid: OpenWrt", "ssid: Office")
	s.Put("hosts/gw/imported/layer.yaml", edits.Replace(layer))
	s.Fleet(0, "apply", "--auto-approve")
	rulesIn := func(firewall string) int { return strings.Count(firewall, "config rule") }
	check.Equal(t, "rules", rulesIn(r.File("firewall")), rulesIn(before["firewall"]))
	check.Lacks(t, r.File("firewall"), "Allow-Ping")
	check.Contains(t, r.File("wireless"), "'Office'", "placeholder-passphrase")
	s.WantIdle()
	check.Contains(t, s.Fleet(1, "import", "gw"), "--force")
}

func TestFleetDeletesWhatItMadeAndReleasesTheRest(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "ap")
	r := s.Routers["ap"].WithSystemTools()
	r.Write("/sandbox/db/telnet", "")
	s.Layer("base", 0,
		estate.FleetRule("a", "1"),
		estate.FleetRule("b", "2"),
		"type: Package\nname: telnet\ndesired: {state: absent}",
		`type: UciSection
name: led_wan
desired: {package: system, type: led, options: {name: Uplink, sysfs: 'green:wan'}}`,
		"type: FirewallZone\nname: guest\ndesired: {name: guest}",
		"type: FirewallForwarding\nname: a_guest\ndesired: {src: guest, dest: wan}")
	s.Fleet(0, "apply", "--auto-approve")
	check.Equal(t, "telnet", r.Exists("/sandbox/db/telnet"), false)
	check.Contains(t, r.File("system"), "Uplink")
	s.WantIdle()

	check.Must(t, os.RemoveAll(s.Dir+"/base"))
	check.Contains(t, s.Fleet(0, "apply", "--auto-approve"), "remove FirewallRule[a]", "only released")
	check.Lacks(t, r.File("firewall"), "guest")
	check.Lacks(t, r.File("firewall"), "rule 'a'")
	check.Contains(t, r.File("system"), "Uplink")
	s.WantIdle()
}

func TestFleetKeepsTheObjectOfARenamedDocument(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	r := s.Routers["gw"]
	declare := func(name, rule string) {
		s.Layer("base", 0, rule, "type: File\nname: "+name+"\ndesired: {path: /etc/motd, content: "+name+"}",
			"type: AuthorizedKey\nname: "+name+"\ndesired: {key: '"+rig.PublicKey+"'}",
			"type: CronJob\nname: "+name+"\ndesired: {schedule: '0 4 * * *', command: reboot}",
			"type: UciSection\nname: "+name+"\ndesired: {package: system, type: led, id: mine, options: {name: Mine}}")
		s.Fleet(0, "apply", "--auto-approve")
		check.Contains(t, r.Read("/etc/motd"), name)
		check.Contains(t, r.Read("/etc/dropbear/authorized_keys"), rig.PublicKey)
		check.Contains(t, r.Read("/etc/crontabs/root"), "reboot")
		check.Contains(t, r.File("system"), "'mine'")
		check.Contains(t, r.File("firewall"), "rule 'web'")
		s.WantIdle()
	}
	declare("before", `type: UciSection
name: web
desired: {package: firewall, type: rule, options: {src: wan, target: ACCEPT}}`)
	declare("after", estate.FleetRule("web", "80"))
	s.Layer("base", 0)
	s.Fleet(0, "apply", "--auto-approve")
	check.Equal(t, "what the fleet made under the old name", r.Exists("/etc/motd"), false)
}

func TestFleetOrdersRulesAcrossLayers(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	r := s.Routers["gw"]
	wantOrder := func(want ...string) {
		t.Helper()
		s.Fleet(0, "apply", "--auto-approve")
		declared := slices.DeleteFunc(r.Get("/firewall/rules").IDs(), func(id string) bool { return len(id) > 1 })
		check.Equal(t, "order", declared, want)
		s.WantIdle()
	}
	s.Layer("base", 0, estate.FleetRule("b", "2"), estate.FleetRule("a", "1"))
	s.Layer("site", 10, estate.FleetRule("z", "3"))
	wantOrder("z", "a", "b")
	s.Layer("host", 20, "type: FirewallRuleOrder\nname: first\ndesired: {ids: [b]}")
	wantOrder("b", "z", "a")
	r.Call("PATCH", "/firewall/rules/a?before=b", "{}").OK()
	plan := s.Fleet(2, "plan", "--detailed-exitcode")
	check.Contains(t, plan, "FirewallRuleOrder", "9 sections that no document manages stand before FirewallRule[b]")
	wantOrder("b", "z", "a")
	check.Must(t, os.RemoveAll(s.Dir+"/host"))
	s.Layer("base", 0)
	wantOrder("z")
}

func TestFleetKeepsSecretsInTheBindings(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "ap")
	r := s.Routers["ap"]
	s.Layer("wifi", 0, `type: WirelessInterface
name: guest
desired: {device: radio0, ssid: Guest, encryption: psk2, key: {secret: wifi}}`)
	check.Contains(t, s.Fleet(1, "plan"), "its binding has no secret wifi")
	for _, key := range []string{"first-marker", "second-marker"} {
		s.Bind("secrets: {wifi: " + key + "}")
		check.Lacks(t, s.Fleet(0, "resolve", "ap", "--json"), "marker")
		check.Lacks(t, s.Fleet(0, "plan", "--json"), "marker")
		check.Lacks(t, s.Fleet(0, "-vv", "apply", "--auto-approve"), "marker")
		check.Lacks(t, check.EverythingIn(t, s.Dir), "marker")
		check.Contains(t, r.File("wireless"), key)
		s.WantIdle()
	}
	r.Caller = r.Token("another", "*:rw")
	s.Bind("secrets: {wifi: second-marker}")
	s.WantIdle()
	r.Write("/etc/config/wireless", strings.ReplaceAll(r.File("wireless"), "second-marker", "changed-by-hand"))
	check.Lines(t, s.Fleet(0, "apply", "--auto-approve"), `key +\(sensitive\) -> \(sensitive\)`)
	check.Contains(t, r.File("wireless"), "second-marker")
}

func TestFleetManagesExtraAndLaterFieldsOneByOne(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	r := s.Routers["gw"]
	s.Bind("secrets: {knob: hunter22}")
	const zone = "type: FirewallZone\nname: iot\ndesired: {name: iot"
	s.Layer("base", 10, zone+", masq6: true, extra: {knob: 1, knobs: [a, b], knob_key: {secret: knob}}}")
	plan := s.Fleet(0, "apply", "--auto-approve")
	check.Contains(t, plan, "extra.knob", "extra.knobs")
	check.Lacks(t, plan, "hunter22")
	check.Equal(t, "zone", r.Options("firewall", "iot"),
		[]string{"knob=1", "knob_key=hunter22", "knobs=[a,b]", "masq6=1", "name=iot"})

	r.Call("PATCH", "/raw/firewall/iot", `{"log":"1","theirs":"x"}`).OK()
	s.WantIdle()
	s.Layer("base", 10, zone+"}")
	s.Fleet(0, "apply", "--auto-approve")
	check.Equal(t, "zone", r.Options("firewall", "iot"), []string{"name=iot", "log=1", "theirs=x"})
}

func TestFleetPageWorksAsShown(t *testing.T) {
	r := rig.Started(t)
	estate.FollowPage(estate.New(t, r.Env(r.Bearer)...), "../../docs/pravo/fleet.md")
}
