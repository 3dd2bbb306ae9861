//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

// fleetSince is the commit that brought /state, /transaction and the ledger.
const fleetSince = "97e0247"

const (
	firstRelease = "87b8dab"
	// typedScopes are all that the first release's fleets needed.
	typedScopes = "--scope firewall:rw --scope wireless:rw --scope dhcp:rw --scope network:rw --scope system:rw " +
		"--scope files:rw --scope services:rw --scope uapi:confirm:rw"
	upgradeWarning = "upgrade it for a ledger"

	planFleet  = "pravo fleet -C model plan --detailed-exitcode"
	applyFleet = "pravo fleet -C model apply --auto-approve"

	passwd    = "#!/bin/sh\nread -r password\necho \"$1:hash of $password:0:::::\" >\"${0%/bin/passwd}/etc/shadow\"\n"
	publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
)

// eachTokenAndOlderRelease runs a test with each release that has no ledger, and a token with raw scopes. With the
// first and the last of those it also runs with one that has none.
func eachTokenAndOlderRelease(t *testing.T, test func(t *testing.T, release build, scopes string)) {
	eachRelease(t, func(t *testing.T, release build) {
		if release.has(t, fleetSince) {
			t.Skip("it has a ledger")
		}
		if release.name == "7c538a2" {
			test(t, release, "--scope *:rw")
			return
		}
		for name, scopes := range map[string]string{"raw": "--scope *:rw", "typed": typedScopes} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, release, scopes)
			})
		}
	})
}

// newFleetWorld has the hand-made sections, and a rule named mine.
func newFleetWorld(t *testing.T, host, router build, scopes string) *world {
	w := newWorld(t, host, router)
	w.noSettling()
	w.addHandMade()
	must(t, w.router.WriteFile("/bin/passwd", passwd, 0o755))
	w.vars["UAPI_TOKEN"] = w.run(0, "uapi token create --name fleet --rate 10000 --burst 10000 "+scopes)
	w.boot()
	w.call(200, "POST /firewall/rules", rule("mine"))
	w.bindWithSecret()
	return w
}

func (w *world) bindWithSecret() { w.bind("secrets: {wifi: not a real key}") }

// declare makes the layer of the host gw. A document is given as "TYPE NAME DESIRED".
func (w *world) declare(documents ...string) {
	layer := fleetLayer
	for _, document := range documents {
		words := strings.SplitN(document, " ", 3)
		layer += fmt.Sprintf("---\ndatum: v1alpha1\ntype: %s\nname: %s\ndesired: %s\n", words[0], words[1], words[2])
	}
	w.write("work/model/gw.yaml", fleetHost)
	w.write("work/model/base/layer.yaml", layer)
}

func ruleDocument(name string, port int) string {
	return fmt.Sprintf(`FirewallRule %s {target: ACCEPT, match: {src_zone: wan, proto: [tcp], dest_port: ["%d"]}}`, name, port)
}

func leaseDocument(name string, host int) string {
	return fmt.Sprintf(`DhcpHost %s {name: %[1]s, macs: ["02:00:00:00:00:%02x"], ip: 192.168.1.%d}`, name, name[0], host)
}

func (w *world) converge() {
	w.t.Helper()
	w.run(0, applyFleet)
	w.run(0, planFleet)
}

func (w *world) wantFile(name string, exists bool) {
	w.t.Helper()
	if _, err := os.Stat(w.path("router" + name)); (err == nil) != exists {
		w.t.Fatalf("want %s to exist: %t; got %v", name, exists, err)
	}
}

func (w *world) upgradeHost() { w.host = today(w.t) }

func (w *world) upgradeRouter() {
	w.router.Stop()
	w.router.Bin = today(w.t).bin
	w.boot()
}

func TestAFleetKeepsWorkingThroughTheUpgradeOfEach(t *testing.T) {
	const shop = "WirelessInterface shop {device: radio0, network: lan, ssid: shop, encryption: psk2, key: {secret: wifi}}"
	// Each round has one thing that the release made, and one that it took over.
	rounds := [][]string{
		{ruleDocument("a", 8001), ruleDocument("mine", 81), `File one {path: /etc/one, content: "1"}`},
		{
			ruleDocument("b", 8002), "FirewallRule old {name: Old, target: ACCEPT, match: {src_zone: wan}}",
			`File found {path: /etc/found, content: "here"}`, `CronJob nightly {schedule: "0 3 * * *", command: /bin/nightly}`,
			"AuthorizedKey ada {key: " + publicKey + " ada}",
		},
	}
	orders := map[string][]func(*world){
		"host first":   {(*world).upgradeHost, (*world).upgradeRouter},
		"router first": {(*world).upgradeRouter, (*world).upgradeHost},
	}
	eachTokenAndOlderRelease(t, func(t *testing.T, release build, scopes string) {
		for name, upgrades := range orders {
			if name == "router first" && release.name != firstRelease {
				continue
			}
			t.Run(name, func(t *testing.T) {
				w := newFleetWorld(t, release, release, scopes)
				w.write("router/etc/found", "here")
				w.write("router/etc/config/firewall", w.read("router/etc/config/firewall")+
					"config rule\n\toption name 'Old'\n\toption src 'wan'\n\toption target 'ACCEPT'\n")
				kept := []string{shop, ruleDocument("c", 8003), `SystemPassword root {user: root, password: {secret: wifi}}`}
				w.declare(append(append(kept, rounds[0]...), rounds[1]...)...)
				w.converge()
				digest := w.manifestDigest()

				upgrades[0](w)
				w.run(0, planFleet)
				if now := w.manifestDigest(); now != digest {
					t.Errorf("the manifest's digest was %s, and is %s", digest, now)
				}
				w.declare(append(kept, rounds[1]...)...)
				w.converge()
				w.wantConfig("firewall", "!rule 'a'", "rule 'b'", "rule 'mine'")
				w.wantFile("/etc/one", false)

				upgrades[1](w)
				if plan := w.said(0, planFleet); strings.Contains(plan, upgradeWarning) || strings.Contains(plan, "by hand") {
					t.Errorf("after both upgrades, the plan says:\n%s", plan)
				}
				w.declare(kept...)
				w.converge()
				w.wantConfig("firewall", "!rule 'b'", "rule 'c'", "rule 'mine'", "'Old'")
				w.wantConfig("wireless", "'shop'")
				w.wantFile("/etc/found", true)
				if text := w.read("router/etc/crontabs/root") + w.read("router/etc/dropbear/authorized_keys"); strings.Contains(text, "nightly") ||
					strings.Contains(text, "ada") {
					t.Errorf("the job or the key is still there:\n%s", text)
				}
				w.only("work/model/.pravo/state/gw/resources/FirewallRule*Bb%*")

				// The router is the record now.
				w.remove("work/model/.pravo")
				w.declare(kept[2])
				w.converge()
				w.wantConfig("firewall", "!rule 'c'", "rule 'mine'")
				w.wantConfig("wireless", "!'shop'")
				w.wantConfig("system", "zonename 'UTC'")
			})
		}
	})
}

func (w *world) manifestDigest() string {
	return decode[struct{ Manifest string }](w.t, w.run(0, "pravo fleet -C model --json resolve gw")).Manifest
}

func TestARecordAloneDeletesNothing(t *testing.T) {
	t.Parallel()
	w := newFleetWorld(t, released(t, firstRelease), released(t, firstRelease), typedScopes)
	const shop = "WirelessInterface shop {device: radio0, network: lan, ssid: shop, encryption: psk2, key: {secret: wifi}}"
	w.declare(shop, ruleDocument("a", 8001), ruleDocument("b", 8002), `File one {path: /etc/one, content: "1"}`)
	w.converge()
	w.replace("router/etc/config/firewall", "'8002'", "'22'")
	w.write("router/etc/one", "another's")

	w.upgradeHost()
	w.want(w.said(2, "pravo fleet -C model drift --detailed-exitcode"), "FirewallRule[b]", "File[one]")
	w.declare(shop)
	w.bind("secrets: {wifi: another key}")
	w.want(w.said(2, planFleet), "FirewallRule[b] is not as an older pravo recorded it")
	w.converge()
	w.wantConfig("firewall", "!rule 'a'", "rule 'b'")
	w.wantConfig("wireless", "'another key'")
	w.wantFile("/etc/one", true)
}

// killer is a check that kills the pravo that runs it, after its writes and before its ack.
const killer = `guard: {timeout: 10, checks: [[sh, -c, "kill -9 $PPID"]]}`

func TestAKilledRunOfTheFirstReleaseLosesNothing(t *testing.T) {
	t.Parallel()
	w := newFleetWorld(t, released(t, firstRelease), released(t, firstRelease), typedScopes)
	w.declare(ruleDocument("a", 8001))
	w.converge()
	w.declare(ruleDocument("b", 8002))
	w.bind(killer)
	w.run(-1, applyFleet)
	w.only("work/model/.pravo/state/gw/windows/*")

	w.upgradeHost()
	w.bind()
	w.converge()
	w.wantConfig("firewall", "!rule 'a'", "rule 'b'")
}

func TestAFleetWritesThroughTheOlderRoutes(t *testing.T) {
	eachTokenAndOlderRelease(t, func(t *testing.T, release build, scopes string) {
		w := newFleetWorld(t, today(t), release, scopes)
		// More than one batch, in which a rule comes before the zone that it names.
		documents := []string{
			`FirewallRule guests {target: ACCEPT, enabled: true, match: {src_zone: guest, proto: [udp]}}`,
			`FirewallZone guest {name: guest, network: [guest]}`, `NetworkInterface guest {proto: none}`,
			"WirelessInterface shop {device: radio0, network: guest, ssid: shop, encryption: psk2, key: {secret: wifi}}",
			leaseDocument("a", 11), leaseDocument("b", 12), "AuthorizedKey ada {key: " + publicKey + " ada}",
		}
		for i := range 55 {
			documents = append(documents, ruleDocument(fmt.Sprintf("r%02d", i), 9000+i))
		}
		w.declare(documents...)
		report := w.firstReport(2, "pravo fleet -C model --json plan --detailed-exitcode")
		if len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], upgradeWarning) {
			t.Errorf("the warnings are %q", report.Warnings)
		}
		if got := strings.Join(report.Guard.NotGuarded, " "); got != "AuthorizedKey[ada] File[banner]" {
			t.Errorf("not guarded: %s", got)
		}
		w.converge()

		// A lease takes the address that a later one gives up, rules move, and an anonymous section gets its name.
		w.declare(leaseDocument("a", 12), leaseDocument("b", 13), ruleDocument("r00", 9000), ruleDocument("r01", 9001),
			ruleDocument("fresh", 1), "FirewallRuleOrder first {ids: [r01, fresh, r00]}",
			"AuthorizedKey ada {key: "+publicKey+" lovelace}",
			"WirelessInterface attic {device: radio0, network: lan, ssid: attic, encryption: none}")
		w.converge()
		w.replace("work/model/base/layer.yaml", "ssid: attic", "ssid: loft")
		w.converge()
		w.wantConfig("firewall", "!guest", "!r02", "rule 'mine'")
		w.wantConfig("network", "!guest")
		w.wantConfig("wireless", "!shop", "wifi-iface 'attic'", "'loft'", "ieee80211k '1'")
		w.want(w.read("router/etc/dropbear/authorized_keys"), "lovelace")
		firewall := w.read("router/etc/config/firewall")
		if at := func(name string) int { return strings.Index(firewall, name) }; at("r01") > at("fresh") || at("fresh") > at("r00") {
			t.Errorf("the rules are not in order:\n%s", firewall)
		}

		// Anonymous sections go too.
		w.replace("work/model/base/layer.yaml", "name: base\n", "name: base\nexclusive: [FirewallRule]\n")
		w.converge()
		w.wantConfig("firewall", "!7070", "!mine", "rule 'fresh'", "config zone")
		if scopes == typedScopes {
			return
		}

		// What only the raw routes can do: later fields, other options and packages, and an import's order.
		w.write("router/etc/config/vendor", "")
		w.declare(`FirewallRule fresh {target: DROP, match: {src_zone: wan, src_mac: ["02:00:00:00:00:01"]}, extra: {knob: "7"}}`,
			`UciSection vendor {package: vendor, type: thing, options: {a: "1", l: [x, z], password: {secret: wifi}}}`)
		w.converge()
		w.replace("work/model/base/layer.yaml", `a: "1", `, "")
		w.converge()
		w.wantConfig("firewall", "knob '7'", "02:00:00:00:00:01")
		w.wantConfig("vendor", "thing 'vendor'", "!option a", "list l 'z'", "'not a real key'")
		w.declare()
		w.converge()
		w.wantConfig("vendor", "!thing")
		w.want(w.said(0, "pravo fleet -C model import gw"), "does not list its packages")
		w.run(0, planFleet)
		for _, pkg := range []string{"firewall", "dhcp"} {
			w.write("router/etc/config/"+pkg, "")
		}
		w.converge()
		w.wantConfig("firewall", "config zone", "config forwarding")
	})
}

type fleetReport struct {
	Outcome, Error string
	Warnings       []string
	Guard          struct {
		NotGuarded []string `json:"not_guarded"`
	}
}

// firstReport takes it from the last value that a line prints.
func (w *world) firstReport(code int, line string) fleetReport {
	w.t.Helper()
	var printed struct{ Hosts []fleetReport }
	out := w.run(code, line)
	for values := json.NewDecoder(strings.NewReader(out)); values.More(); {
		must(w.t, values.Decode(&printed))
	}
	if len(printed.Hosts) == 0 {
		w.t.Fatalf("%s has no report:\n%s", line, out)
	}
	return printed.Hosts[0]
}

func TestAFleetFailsSafelyOnAnOlderRouter(t *testing.T) {
	t.Parallel()
	w := newFleetWorld(t, today(t), released(t, firstRelease), typedScopes)
	w.declare()
	w.converge()
	wantOutcome := func(want string) {
		t.Helper()
		if got := w.firstReport(1, "pravo fleet -C model --json apply --auto-approve"); got.Outcome != want {
			t.Fatalf("want %s, got %+v", want, got)
		}
	}

	// A rule that was rolled back is not the fleet's, and a file that stays is.
	w.bind(`guard: {checks: [["false"]]}`)
	w.declare(ruleDocument("a", 8001))
	wantOutcome("rolled_back")
	w.declare(ruleDocument("a", 8001), `File one {path: /etc/one, content: "1"}`)
	wantOutcome("partial")
	w.wantConfig("firewall", "!rule 'a'")
	w.wantFile("/etc/one", true)
	w.call(200, "POST /firewall/rules", rule("a"))
	w.bind()
	w.declare()
	w.converge()
	w.wantConfig("firewall", "rule 'a'")
	w.wantFile("/etc/one", false)

	// What a run has made is still known, if it is killed as its ack arrives.
	w.bind(strings.Replace(killer, "timeout: 10", "timeout: 60", 1))
	w.declare(ruleDocument("b", 8002), `File two {path: /etc/two, content: "2"}`)
	w.run(-1, applyFleet)
	w.call(200, "POST /confirm/"+decode[[]struct{ Token string }](t, w.call(200, "GET /confirm", ""))[0].Token, "")
	w.wantConfig("firewall", "rule 'b'")
	w.bind()
	w.declare()
	w.converge()
	w.wantConfig("firewall", "!rule 'b'")
	w.wantFile("/etc/two", false)

	for document, complaint := range map[string]string{
		"User ada {shell: /bin/ash}":                                "cannot manage users; upgrade it",
		`Package tcpdump {version: "4.99"}`:                         "cannot choose a package's version; upgrade it",
		`FirewallRule c {target: DROP, extra: {vendor_knob: "7"}}`:  "upgrade it, or give the token raw:firewall:rw",
		`FirewallRule c {target: DROP, match: {src_zone: nowhere}}`: "the router refuses the plan",
	} {
		w.declare(document)
		w.want(w.said(1, planFleet), complaint)
	}

	// A token that may only read gets a plan, with the secrets that were applied taken as they are.
	const shop = "WirelessInterface shop {device: radio0, network: lan, ssid: shop, encryption: psk2, key: {secret: wifi}}"
	w.declare(shop)
	w.bindWithSecret()
	w.converge()
	w.vars["UAPI_TOKEN"] = w.run(0, "uapi token create --name reader --rate 10000 --burst 10000 --scope *:ro")
	w.bindWithSecret()
	w.run(0, planFleet)
	w.declare(shop, ruleDocument("c", 8003))
	w.want(w.said(2, planFleet), "the plan is unchecked", "1 to create, 0 to update")
}

// apk keeps a file for each package. Installing one brings the configuration of sqm.
const apk = `#!/bin/sh
root=${0%/usr/bin/*}
case "$1" in
list) for p in "$root"/db/*; do echo "${p##*/}-1.0-r1 all {origin} (MIT) [installed]"; done ;;
add) : >"$root/db/$2"; : >>"$root/etc/config/sqm" ;;
del) rm "$root/db/$2" ;;
esac
`

func TestAFleetInstallsAndConfiguresAPackageOnAnOlderRouter(t *testing.T) {
	t.Parallel()
	w := newFleetWorld(t, today(t), released(t, firstRelease), "--scope *:rw")
	must(t, w.router.WriteFile("/usr/bin/apk", apk, 0o755))
	w.write("router/db/base-files", "")
	w.remove("router/etc/config/sqm")
	w.declare("Package sqm-scripts {state: present}", "PackageFeed own {url: 'https://feed.example/packages.adb'}",
		"SqmQueue wan {interface: wan, download: 1000, upload: 100}", "Service dnsmasq {enabled: false}")
	w.converge()
	w.wantConfig("sqm", "queue 'wan'")
	w.wantFile("/db/sqm-scripts", true)
	w.declare()
	w.converge()
	w.wantConfig("sqm", "!queue")
	w.wantFile("/db/sqm-scripts", false)
}
