package importer

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/transact"
)

const (
	lanZone = "config zone\n option name lan\n option input ACCEPT\n"
	sshRule = "config rule ssh\n option src lan\n option proto tcp\n option dest_port 22\n option target ACCEPT\n"
	webRule = "config rule web\n option src lan\n option proto tcp\n option dest_port 80\n option target ACCEPT\n"

	zoneDocument = "type: FirewallZone\nname: lan\ndesired: {name: lan, input: ACCEPT}"
	sshDocument  = "type: FirewallRule\nname: ssh\ndesired: {target: ACCEPT, match: {src_zone: lan, proto: [tcp], dest_port: [22]}}"
	webDocument  = "type: FirewallRule\nname: web\ndesired: {target: ACCEPT, match: {src_zone: lan, proto: [tcp], dest_port: [80]}}"
)

// body returns a layer's documents after the first, on one line, without what each has.
func body(text string) string {
	_, rest, _ := strings.Cut(text, "---\n")
	return strings.Join(strings.Fields(strings.ReplaceAll(rest, "datum: v1alpha1", "")), " ")
}

func TestImportReproducesARouterOnASpare(t *testing.T) {
	for name, tt := range map[string]struct {
		router, spare map[string]string
		// has is in the layer, and warns in its warnings.
		has, warns string
	}{
		"a queue with its interface": {router: map[string]string{
			"network": "config interface dsl\n option proto pppoe\n option device eth5\n option username me",
			"sqm":     "config queue shape\n option interface pppoe-dsl\n option enabled 1\n option download 400\n option upload 80",
		}, has: "type: SqmQueue"},
		"an option without a field": {router: map[string]string{"firewall": lanZone + sshRule + " list colour red"}, has: "extra: colour: [red]"},
		"includes in their order": {router: map[string]string{
			"firewall": "config include z\n option path /etc/z.sh\nconfig include a\n option path /etc/a.sh",
		}, has: "type: UciOrder", warns: "create the file first"},
		"a table by its name": {router: map[string]string{
			"network": "config route sink\n option target 198.51.100.0/24\n option type blackhole\n option table office",
		}, has: "office"},
		"bytes that are not UTF-8": {router: map[string]string{
			"wireless": "config wifi-device r\n option type mac80211\nconfig wifi-iface w\n option device r\n option ssid Caf\xe9",
		}, has: "ssid: {base64: Q2Fm6Q==}"},
		"an unknown package": {router: map[string]string{"own": "config thing\n option password " + secretValue}, has: "password: {secret: imported.own.thing.password}"},
		"a made-up name that the spare uses": {
			router: map[string]string{"network": "config device\n option name eth5\n option mtu 1400"},
			spare:  map[string]string{"network": "config interface eth5\n option proto none"}, has: "name: eth5",
		},
		"an optional field":    {router: map[string]string{"mwan3": "config interface cable\n option enabled 1\n list track_ip 198.51.100.7"}, has: "cable"},
		"unset zone policies":  {router: map[string]string{"firewall": "config defaults\n option input ACCEPT\nconfig zone\n option name lan"}, spare: map[string]string{"firewall": "config defaults"}, has: "desired: name: lan adopts"},
		"a modem":              {router: map[string]string{"network": "config interface mobile\n option proto qmi\n option device /dev/cdc-wdm0\n option apn x.example"}, has: "type: NetworkInterface"},
		"an unset log_remote":  {router: map[string]string{"system": "config system\n option log_ip 192.0.2.14"}, spare: map[string]string{"system": "config system\n option log_remote 0"}, has: "type: System name: main"},
		"an SNMP community":    {router: map[string]string{"snmpd": "config com2sec\n option secname ro\n option source default\n option community " + secretValue + "\nconfig trap2sink noc\n option community " + secretValue}, has: "{secret: imported.snmpd.noc.community}"},
		"a named singleton":    {router: map[string]string{"dhcp": "config dnsmasq inside\nconfig dnsmasq\n option port 54"}, spare: map[string]string{"dhcp": "config dnsmasq"}, has: "id: inside"},
		"a rule of the spare":  {router: map[string]string{"firewall": lanZone}, spare: map[string]string{"firewall": lanZone + sshRule}, has: "type: FirewallZone"},
		"a stale reference":    {router: map[string]string{"dhcp": "config dhcp attic\n option interface attic"}, has: "name: dhcp.attic", warns: "interface must name"},
		"a name that uci made": {router: map[string]string{"own": "config thing\nconfig thing cfg0a1b2c\n option x 1"}, has: "name: own.thing_2", warns: "imported as one"},
		"a list for an option": {router: map[string]string{"system": "config led\n option sysfs blue\n option trigger netdev\n option dev eth0\n list mode link"}, has: "mode: [link]", warns: "mode in another form"},
		"a list of secrets": {
			router: map[string]string{"acme": "config cert it\n list domains a.example\n list credentials " + secretValue},
			has:    "domains: [a.example] credentials: {secret: imported.acme.it.credentials}",
		},
		"a list of secrets in a UciSection": {
			router: map[string]string{"acme": "config cert it\n option use_staging 0\n list domains a.example\n list credentials " + secretValue},
			has:    "type: UciSection", warns: "use_staging",
		},
		"a radio that is on": {
			router: map[string]string{"wireless": "config wifi-device r\n option type mac80211"},
			spare:  map[string]string{"wireless": "config wifi-device r\n option type mac80211\n option disabled 1"}, has: "type: WirelessDevice",
		},
	} {
		t.Run(name, func(t *testing.T) {
			original, spare, files := newRouter(t, tt.router), newRouter(t, tt.spare), newRepository()
			original.jobs = []transact.CronJob{{Schedule: "0 4 * * *", Command: "/sbin/reboot"}}
			layer := files.layerOf("a", original, true)
			text := files.write(t, layer)
			if !strings.Contains(body(text), tt.has) || strings.Contains(text, secretValue) {
				t.Errorf("the layer lacks %q, or has a secret:\n%s", tt.has, text)
			}
			if warnings := strings.Join(layer.Warnings, "\n"); !strings.Contains(warnings, tt.warns) {
				t.Errorf("the warnings lack %q: %s", tt.warns, warnings)
			}
			files.wantConverged("a", original)

			spare.secrets = secretsOf(layer)
			files.apply("a", spare)
			if tt.warns == "imported as one" {
				original.put("own", "config thing\nconfig thing\n option x 1")
			}
			spare.wantSameAs(original)
			files.wantConverged("a", spare)
		})
	}
}

func TestImportWritesOnlyWhatDiffers(t *testing.T) {
	for name, tt := range map[string]struct{ firewall, more, want string }{
		"nothing":   {firewall: lanZone + sshRule + webRule},
		"a field":   {firewall: lanZone + strings.Replace(sshRule, "22", "2222", 1) + webRule, want: `type: FirewallRule name: ssh desired: match: dest_port: ["2222"]`},
		"an option": {firewall: lanZone + strings.Replace(sshRule, " option proto tcp\n", "", 1) + webRule, want: "type: FirewallRule name: ssh desired: match: proto: null"},
		"a section": {firewall: lanZone + sshRule, want: "type: FirewallRule name: web absent: true"},
		"a listed section": {
			firewall: lanZone + sshRule, more: "type: FirewallRuleOrder\nname: all\ndesired: {ids: [web, ssh]}",
			want: "type: FirewallRule name: web desired: state: absent",
		},
		"the order": {
			firewall: lanZone + webRule + sshRule,
			want:     "type: UciOrder name: firewall desired: package: firewall sections: - FirewallZone[lan] - FirewallRule[web] - FirewallRule[ssh]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			docs := []string{zoneDocument, sshDocument, webDocument}
			if tt.more != "" {
				docs = append(docs, tt.more)
			}
			files, r := newRepository(docs...), newRouter(t, map[string]string{"firewall": tt.firewall})
			if got := body(files.write(t, files.layerOf("a", r, false))); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
			files.wantConverged("a", r)
		})
	}
}

func TestImportOverridesASecretOnlyIfItDiffers(t *testing.T) {
	files := newRepository("type: UciSection\nname: own.it\ndesired: {package: own, type: thing, id: it, options: {password: {secret: shared}}}")
	r := newRouter(t, map[string]string{"own": "config thing it\n option password " + secretValue})
	for bound, want := range map[string]string{secretValue: "", "": "", "another": "imported.own.it.password"} {
		r.secrets = map[string]string{"shared": bound}
		if got := strings.Join(files.layerOf("a", r, false).Secrets(), " "); got != want {
			t.Errorf("with %q bound: got %q, want %q", bound, got, want)
		}
	}
}

func TestWhatTheTokenMayNotReadIsNotTakenForGone(t *testing.T) {
	files := newRepository(zoneDocument, sshDocument)
	from := files.source("a", newRouter(t, map[string]string{"firewall": lanZone}))
	from.Router.Denied, from.Router.Packages["firewall"].Partial = []string{"firewall:rules:ro"}, true

	l, err := files.importer().Import(from, false)
	must(t, err)
	if text := files.write(t, l); body(text) != "" || !strings.Contains(strings.Join(l.Warnings, ""), "firewall:rules:ro") {
		t.Errorf("got the warnings %q, and\n%s", l.Warnings, text)
	}
	if _, err := files.importer().Import(from, true); err == nil || !strings.Contains(err.Error(), "firewall:rules:ro") {
		t.Errorf("an exclusive import gave %v", err)
	}
}

func TestFactorLeavesEachHostWhatIsItsOwn(t *testing.T) {
	files := newRepository()
	var layers []*Layer
	for _, host := range []string{"a", "b"} {
		layers = append(layers, files.layerOf(host, newRouter(t, map[string]string{"system": "config system it\n option timezone UTC\n option hostname " + host}), false))
	}
	shared := files.importer().Shared([]string{"a", "b"})
	shared.Factor(layers)
	for l, want := range map[*Layer]string{shared: "id: it timezone: UTC", layers[0]: "hostname: a", layers[1]: "hostname: b"} {
		if got := body(files.write(t, l)); got != "type: System name: main desired: "+want {
			t.Errorf("%s: got %s, want %s", l.File, got, want)
		}
	}
	if again := files.importer().Shared([]string{"a", "b"}); again.File != shared.File {
		t.Errorf("the same hosts get %s", again.File)
	}
	if other := files.importer().Shared([]string{"b", "c"}); other.File == shared.File || other.precedence <= shared.precedence {
		t.Errorf("other hosts get %s, at %d", other.File, other.precedence)
	}
}

func (files repository) adopt(r *router, id string) string {
	r.t.Helper()
	adoption, err := files.importer().Adopt(files.source("a", r), files.plan("a", r), id)
	must(r.t, err)
	files[adoption.File] = adoption.Text
	return body(string(adoption.Text))
}

func TestAdoptKeepsOneEdit(t *testing.T) {
	const dns = "config rule dns\n option src lan\n option target DROP\n"
	const dnsBody = "type: FirewallRule name: dns desired: target: DROP match: src_zone: lan"
	for name, tt := range map[string]struct{ firewall, id, want string }{
		"a field":         {lanZone + strings.Replace(sshRule, "ACCEPT", "DROP", 1) + webRule, "FirewallRule[ssh]", "type: FirewallRule name: ssh desired: target: DROP"},
		"an option":       {lanZone + sshRule + " option colour red\n" + webRule, "FirewallRule[ssh]", "type: FirewallRule name: ssh desired: extra: colour: red"},
		"a deletion":      {lanZone + sshRule, "FirewallRule[web]", "type: FirewallRule name: web absent: true"},
		"a rule in front": {lanZone + dns + sshRule + webRule, "FirewallRule[dns]", dnsBody},
		"a rule behind": {
			lanZone + sshRule + dns + webRule, "FirewallRule[dns]",
			dnsBody + " --- type: UciOrder name: firewall desired: package: firewall sections: - FirewallZone[lan] - FirewallRule[ssh] - FirewallRule[dns] - FirewallRule[web]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			files, r := newRepository(zoneDocument, sshDocument, webDocument), newRouter(t, map[string]string{"firewall": tt.firewall})
			if got := files.adopt(r, tt.id); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
			files.wantConverged("a", r)

			// Once the edit is taken back and adopted again, the file has nothing to say of it.
			r.put("firewall", lanZone+sshRule+webRule)
			if got := files.adopt(r, tt.id); strings.Contains(got, "type: FirewallRule") {
				t.Errorf("the file still has %s", got)
			}
			files.wantConverged("a", r)
		})
	}
}
