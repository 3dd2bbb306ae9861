package test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A squad is a fleet repository with sandbox routers. Its bindings are outside it.
type squad struct {
	*estate
	routers  map[string]*router
	bindings string
}

// documents gives each its "datum".
func documents(docs ...string) string {
	return "datum: v1alpha1\n" + strings.Join(docs, "\n---\ndatum: v1alpha1\n") + "\n"
}

// newSquad declares the hosts, each with the label role=web, and starts their routers.
func newSquad(t testing.TB, hosts ...string) *squad {
	s := &squad{routers: map[string]*router{}, bindings: filepath.Join(t.TempDir(), "bindings.yaml")}
	s.estate = newEstate(t, "PRAVO_BINDINGS="+s.bindings)
	for _, host := range hosts {
		s.routers[host] = newRouter(t).start()
		s.put("hosts/"+host+".yaml", documents("type: Host\nname: "+host+"\nlabels: {role: web}"))
	}
	s.bind()
	return s
}

// bind gives every binding the same further members.
func (s *squad) bind(more ...string) {
	var text strings.Builder
	for host, r := range s.routers {
		text.WriteString(r.Binding(host, r.bearer, more...))
	}
	must(s.t, os.WriteFile(s.bindings, []byte(text.String()), 0o600))
}

// layer writes one that selects every host.
func (s *squad) layer(name string, precedence int, docs ...string) {
	s.put(name+"/layer.yaml", documents(append([]string{fmt.Sprintf("type: Layer\nname: %s\nprecedence: %d", name, precedence)}, docs...)...))
}

func (s *squad) fleet(code int, args ...string) string {
	s.t.Helper()
	return s.pravo(code, append([]string{"fleet"}, args...)...)
}

type hostReport struct {
	Host, Outcome, Error string
	Actions              []struct{ Resource, Action, Reason string }
}

// reports runs a plan or an apply.
func (s *squad) reports(code int, args ...string) []hostReport {
	s.t.Helper()
	cmd := s.command(append([]string{"fleet", "--json"}, args...)...)
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != code {
		s.t.Fatalf("%v: got %v, want exit code %d\n%s", args, err, code, out)
	}
	return decode[struct{ Hosts []hostReport }](answer{t: s.t, body: string(out)}).Hosts
}

func outcomes(reports []hostReport) map[string]int {
	counts := map[string]int{}
	for _, r := range reports {
		counts[r.Outcome]++
	}
	return counts
}

func changesOf(r hostReport) (all []string) {
	for _, a := range r.Actions {
		if a.Action != "none" {
			all = append(all, strings.TrimSpace(a.Action+" "+a.Resource+" "+a.Reason))
		}
	}
	return all
}

// wantIdle checks that an apply does nothing to any router.
func (s *squad) wantIdle() {
	s.t.Helper()
	files, reloads := map[string]map[string]string{}, map[string][]string{}
	for host, r := range s.routers {
		files[host], reloads[host] = r.files(), r.Reloads()
	}
	contains(s.t, s.fleet(0, "apply", "--auto-approve", "--detailed-exitcode"), "0 to create, 0 to update, 0 to remove, 0 to skip")
	for host, r := range s.routers {
		r.wantFiles(files[host])
		r.wantReloads(reloads[host]...)
	}
}

func fleetRule(name, port string) string {
	return "type: FirewallRule\nname: " + name + "\ndesired: {target: ACCEPT, match: {src_zone: wan, proto: [tcp], dest_port: [" + port + "]}}"
}

// webServer is a squad of one, whose role has nginx.
func webServer(t *testing.T) (*squad, *router) {
	t.Parallel()
	s := newSquad(t, "web1")
	r := s.routers["web1"].withSystemTools()
	must(t, os.Link(r.Path("/sandbox/init"), r.Path("/etc/init.d/nginx")))
	r.write("/etc/nginx/nginx.conf", "# as packaged\n")
	s.put("web/nginx.conf", "worker_processes 1;\n")
	s.layer("web", 30,
		"type: Package\nname: nginx\ndesired: {state: present}",
		"type: File\nname: nginx-config\nrequires: ['Package[nginx]']\ndesired: {path: /etc/nginx/nginx.conf, mode: \"0640\", source: nginx.conf}",
		"type: Service\nname: nginx\nrestartOn: ['File[nginx-config]']\ndesired: {state: running, enabled: true}")
	s.layer("web1", 50, "type: File\nname: nginx-config\ndesired: {mode: \"0600\"}")
	return s, r
}

func TestFleetConvergesAPackageAFileAndAService(t *testing.T) {
	s, r := webServer(t)
	const conf = "/etc/nginx/nginx.conf"
	wantServed := func() {
		t.Helper()
		info, err := os.Stat(r.Path(conf))
		must(t, err)
		equal(t, "nginx.conf", info.Mode().String()+r.read(conf), "-rw-------worker_processes 1;\n")
	}
	twoUpdates := []string{"update File[nginx-config]", "update Service[nginx] restartOn File[nginx-config]"}
	equal(t, "plan", changesOf(s.reports(2, "plan", "--detailed-exitcode")[0]), slices.Insert(slices.Clone(twoUpdates), 1, "create Package[nginx]"))
	equal(t, "the file after a plan", r.read(conf), "# as packaged\n")
	s.fleet(0, "apply", "--auto-approve")
	wantServed()
	equal(t, "installed", r.exists("/sandbox/db/nginx"), true)
	r.wantReloads("nginx")
	s.wantIdle()
	wantLines(t, s.fleet(0, "explain", "web1", "File[nginx-config]"), `^mode +"0600" +from web1 +web1/layer.yaml:9$`, `displaced +"0640" +from web `, "it selects every host")

	must(t, os.Chmod(r.Path(conf), 0o644))
	r.write(conf, "by hand\n")
	equal(t, "plan", changesOf(s.reports(0, "plan")[0]), twoUpdates)
	wantLines(t, s.fleet(0, "plan"), `^host +web1$`, `^manifest +sha256:`, `mode +"0644" -> "0600"`, `from +web, web1`, `reason +restartOn File\[nginx-config\]`,
		`^0 to create, 2 to update, 0 to remove, 0 to skip, 1 unchanged$`)
	wantLines(t, s.fleet(0, "status"), `^web1 .* File\[nginx-config\], Service\[nginx\]$`)
	s.fleet(0, "apply", "--auto-approve")
	wantServed()
	r.wantReloads("nginx", "nginx")
	s.wantIdle()

	// Even root cannot make a file under a file.
	r.remove("/etc/nginx")
	r.write("/etc/nginx", "in the way")
	s.layer("rules", 10, fleetRule("allow_web", "80"))
	report := s.reports(1, "apply", "--auto-approve")[0]
	equal(t, "outcome", report.Outcome, "partial")
	contains(t, strings.Join(changesOf(report), "\n"), "skip Service[nginx]", "create FirewallRule[allow_web]")
	contains(t, r.file("firewall"), "allow_web")
	r.wantReloads("nginx", "nginx", "firewall")

	// The restart is still owed.
	r.remove("/etc/nginx")
	must(t, os.Mkdir(r.Path("/etc/nginx"), 0o755))
	s.fleet(0, "apply", "--auto-approve")
	wantServed()
	r.wantReloads("nginx", "nginx", "firewall", "nginx")
}

func TestFleetVerifyCatchesAServiceThatDies(t *testing.T) {
	for name, seconds := range map[string]string{"at its restart": "0", "after its restart was watched": "2.5"} {
		t.Run(name, func(t *testing.T) {
			s, r := webServer(t)
			r.write("/sandbox/nginx.hook", "#!/bin/sh\n(sleep "+seconds+"; : >\"$1/sandbox/nginx.crashed\") >/dev/null 2>&1 &\n")
			s.layer("rules", 10, fleetRule("allow_web", "80"))
			before := r.files()
			report := s.reports(1, "apply", "--auto-approve")[0]
			equal(t, "outcome", report.Outcome, "rolled_back")
			contains(t, report.Error, "Service[nginx]: verify: it", "still in place: File[nginx-config]")
			r.wantFiles(before)
		})
	}
}

func TestFleetImportIsFollowedByAnEmptyPlan(t *testing.T) {
	t.Parallel()
	s := newSquad(t, "gw")
	r := s.routers["gw"]
	r.appendTo("network", "\nconfig interface 'dsl'\n\toption proto 'pppoe'\n\toption username 'me'\n\toption password 'pppoe-marker'\n\toption pukcode 'pppoe-marker'\n")
	r.appendTo("firewall", "\nconfig rule\n\toption name 'R&D <lab> {{ x }}'\n\toption src 'lan'\n\toption target 'ACCEPT'\n")
	r.write("/etc/config/snmpd", regexp.MustCompile(`community \S+`).ReplaceAllString(r.file("snmpd"), "community 'snmp-marker'"))
	before := r.files()
	contains(t, s.fleet(0, "import", "gw"), "holds an SNMP community")
	s.wantIdle()
	r.wantFiles(before)

	var secrets []string
	for _, text := range before {
		for _, option := range regexp.MustCompile(`(?m)^\s*option (?:key|password|private_key|preshared_key|community) '([^/].*)'`).FindAllStringSubmatch(text, -1) {
			secrets = append(secrets, option[1])
		}
	}
	contains(t, strings.Join(secrets, " "), "pppoe-marker", "placeholder-passphrase")
	layer := s.read("hosts/gw/imported/layer.yaml")
	contains(t, layer, "type: FirewallRule", "type: UciSection", "type: WirelessInterface")
	for _, secret := range secrets {
		lacks(t, layer, ": "+secret+"\n")
	}
	for _, secret := range []string{"pppoe-marker", "snmp-marker", "placeholder-passphrase", r.bearer} {
		lacks(t, everythingIn(t, s.dir), secret)
	}

	// A clone has no state. Even so an anonymous section is edited where it stands, and the secrets beside it stay.
	must(t, os.RemoveAll(s.dir+"/.pravo"))
	s.fleet(0, "plan", "--detailed-exitcode")
	s.put("hosts/gw/imported/layer.yaml", strings.NewReplacer("Allow-Ping", "Ping", "ssid: OpenWrt", "ssid: Office").Replace(layer))
	s.fleet(0, "apply", "--auto-approve")
	equal(t, "rules", strings.Count(r.file("firewall"), "config rule"), strings.Count(before["firewall"], "config rule"))
	lacks(t, r.file("firewall"), "Allow-Ping")
	contains(t, r.file("wireless"), "'Office'", "placeholder-passphrase")
	s.wantIdle()
	contains(t, s.fleet(1, "import", "gw"), "--force")
}

// everythingIn joins the files under a directory.
func everythingIn(t testing.TB, dir string) string {
	var all strings.Builder
	must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(name)
			all.Write(data)
		}
		return err
	}))
	return all.String()
}

func TestFleetDeletesWhatItMadeAndReleasesTheRest(t *testing.T) {
	t.Parallel()
	s := newSquad(t, "ap")
	r := s.routers["ap"].withSystemTools()
	r.write("/sandbox/db/telnet", "")
	s.layer("base", 0, fleetRule("a", "1"), fleetRule("b", "2"), "type: Package\nname: telnet\ndesired: {state: absent}",
		"type: UciSection\nname: led_wan\ndesired: {package: system, type: led, options: {name: Uplink, sysfs: 'green:wan'}}",
		"type: FirewallZone\nname: guest\ndesired: {name: guest}", "type: FirewallForwarding\nname: a_guest\ndesired: {src: guest, dest: wan}")
	s.fleet(0, "apply", "--auto-approve")
	equal(t, "telnet", r.exists("/sandbox/db/telnet"), false)
	contains(t, r.file("system"), "Uplink")
	s.wantIdle()

	must(t, os.RemoveAll(s.dir+"/base"))
	contains(t, s.fleet(0, "apply", "--auto-approve"), "remove FirewallRule[a]", "only released")
	lacks(t, r.file("firewall"), "guest")
	lacks(t, r.file("firewall"), "rule 'a'")
	contains(t, r.file("system"), "Uplink")
	s.wantIdle()
}

func TestFleetKeepsTheObjectOfARenamedDocument(t *testing.T) {
	t.Parallel()
	s := newSquad(t, "gw")
	r := s.routers["gw"]
	declare := func(name, rule string) {
		s.layer("base", 0, rule, "type: File\nname: "+name+"\ndesired: {path: /etc/motd, content: "+name+"}",
			"type: AuthorizedKey\nname: "+name+"\ndesired: {key: '"+publicKey+"'}", "type: CronJob\nname: "+name+"\ndesired: {schedule: '0 4 * * *', command: reboot}",
			"type: UciSection\nname: "+name+"\ndesired: {package: system, type: led, id: mine, options: {name: Mine}}")
		s.fleet(0, "apply", "--auto-approve")
		contains(t, r.read("/etc/motd")+r.read("/etc/dropbear/authorized_keys")+r.read("/etc/crontabs/root")+r.file("system")+r.file("firewall"), name, publicKey, "reboot", "'mine'", "rule 'web'")
		s.wantIdle()
	}
	declare("before", "type: UciSection\nname: web\ndesired: {package: firewall, type: rule, options: {src: wan, target: ACCEPT}}")
	declare("after", fleetRule("web", "80"))
	s.layer("base", 0)
	s.fleet(0, "apply", "--auto-approve")
	equal(t, "what the fleet made under the old name", r.exists("/etc/motd"), false)
}

func TestFleetOrdersRulesAcrossLayers(t *testing.T) {
	t.Parallel()
	s := newSquad(t, "gw")
	r := s.routers["gw"]
	wantOrder := func(want ...string) {
		t.Helper()
		s.fleet(0, "apply", "--auto-approve")
		equal(t, "order", slices.DeleteFunc(r.get("/firewall/rules").ids(), func(id string) bool { return len(id) > 1 }), want)
		s.wantIdle()
	}
	s.layer("base", 0, fleetRule("b", "2"), fleetRule("a", "1"))
	s.layer("site", 10, fleetRule("z", "3"))
	wantOrder("z", "a", "b")
	s.layer("host", 20, "type: FirewallRuleOrder\nname: first\ndesired: {ids: [b]}")
	wantOrder("b", "z", "a")
	r.call("PATCH", "/firewall/rules/a?before=b", "{}").ok()
	contains(t, s.fleet(2, "plan", "--detailed-exitcode"), "FirewallRuleOrder", "9 sections that no document manages stand before FirewallRule[b]")
	wantOrder("b", "z", "a")
	must(t, os.RemoveAll(s.dir+"/host"))
	s.layer("base", 0)
	wantOrder("z")
}

func TestFleetKeepsSecretsInTheBindings(t *testing.T) {
	t.Parallel()
	s := newSquad(t, "ap")
	r := s.routers["ap"]
	s.layer("wifi", 0, "type: WirelessInterface\nname: guest\ndesired: {device: radio0, ssid: Guest, encryption: psk2, key: {secret: wifi}}")
	contains(t, s.fleet(1, "plan"), "its binding has no secret wifi")
	for _, key := range []string{"first-marker", "second-marker"} {
		s.bind("secrets: {wifi: " + key + "}")
		lacks(t, s.fleet(0, "resolve", "ap", "--json")+s.fleet(0, "plan", "--json")+s.fleet(0, "-vv", "apply", "--auto-approve")+everythingIn(t, s.dir), "marker")
		contains(t, r.file("wireless"), key)
		s.wantIdle()
	}
	r.caller = r.token("another", "*:rw")
	s.bind("secrets: {wifi: second-marker}")
	s.wantIdle()
	r.write("/etc/config/wireless", strings.ReplaceAll(r.file("wireless"), "second-marker", "changed-by-hand"))
	wantLines(t, s.fleet(0, "apply", "--auto-approve"), `key +\(sensitive\) -> \(sensitive\)`)
	contains(t, r.file("wireless"), "second-marker")
}

func TestFleetPageWorksAsShown(t *testing.T) {
	r := started(t)
	followPage(newEstate(t, r.Env(r.bearer)...), "../docs/pravo/fleet.md")
}
