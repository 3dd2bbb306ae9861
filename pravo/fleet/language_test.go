package fleet_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/pravo/fleet"
)

type files = map[string]string

func load(t *testing.T, given files) *fleet.Repository {
	t.Helper()
	tree := map[string][]byte{"gw.yaml": []byte(documents("type: Host\nname: gw\nlabels: {site: north}"))}
	for name, text := range given {
		tree[name] = []byte(text)
	}
	repo, err := fleet.Load(fleet.TreeOf(tree), nil)
	must(t, err)
	return repo
}

// desiredOf has a line for each resource of a host, or is its faults.
func desiredOf(t *testing.T, repo *fleet.Repository, host string) string {
	t.Helper()
	manifests, err := repo.Resolve(repo.Host(host))
	if err != nil {
		return err.Error()
	}
	resources := manifests[0].Describe(fleet.Revision{}).Resources
	var lines []string
	for _, id := range slices.Sorted(maps.Keys(resources)) {
		lines = append(lines, id+" "+jsonOf(t, resources[id].Desired))
	}
	return strings.Join(lines, "\n")
}

func layer(name string, precedence int, more string, docs ...string) string {
	head := fmt.Sprintf("type: Layer\nname: %s\nprecedence: %d\n%s", name, precedence, more)
	return documents(append([]string{head}, docs...)...)
}

// showing is a resource whose one option is a text with placeholders.
func showing(value string) string {
	return "type: UciSection\nname: s\ndesired: {package: p, type: t, options: {o: " + value + "}}"
}

func TestVarsMergeAsResourcesDo(t *testing.T) {
	for _, tt := range []struct{ low, high, host, use, want string }{
		{low: "{a: 1}", use: `"x{{ vars.a }}"`, want: `"o":"x1"`},
		{low: "{a: 1}", high: "{a: 2}", use: `"{{vars.a}}"`, want: `"o":"2"`},
		{low: "{a: 1}", high: "{a: 2}", host: "{a: 010}", use: `"{{ vars.a }}"`, want: `"o":"010"`},
		{low: "{v: {a: 1, b: 2}}", high: "{v: {b: 3}}", use: `"{{ vars.v.a }}.{{ vars.v.b }}"`, want: `"o":"1.3"`},
		{low: "{l: [a, b]}", high: "{l: [c]}", use: `"{{ vars.l }}"`, want: `"o":\["c"\]`},
		{
			low: "{l: [a, b]}", host: "{l: {append: [c], remove: [a]}}", use: `[x, "{{ vars.l }}"]`,
			want: `"o":\["x","b","c"\]`,
		},
		{low: "{l: []}", use: `[x, "{{ vars.l }}"]`, want: `"o":\["x"\]`},
		{low: `{a: "{{ host }}.{{ labels.site }}"}`, use: `"{{ vars.a }}"`, want: `"o":"gw.north"`},
		{low: `{a: '{{ "{{" }} host }}'}`, use: `"{{ vars.a }}"`, want: `"o":"{{ host }}"`},
		{low: "{a: wifi}", use: `{secret: "{{ vars.a }}"}`, want: `"o":{"secret":"wifi"}`},

		{
			low: "{vlan: 1}", use: `"{{ vars.vlna }}"`,
			want: `^low/l.yaml:\d+: host gw \(gw.yaml:1\) has no vars.vlna; did you mean vars.vlan\?$`,
		},
		{low: "{a: 1}", high: "{a: null}", use: `"{{ vars.a }}"`, want: "has no vars.a$"},
		{low: "{v: {a: 1}}", high: "{v: 2}", use: `"{{ vars.v.a }}"`, want: "has no vars.v.a"},
		{
			low: "{v: 2}", high: "{v: {a: 1}}", use: `"{{ vars.v }}"`,
			want: "vars.v is a map; name one of its members, such as vars.v.a",
		},
		{low: "{l: [a]}", use: `"x{{ vars.l }}"`, want: "vars.l is a list, so it cannot stand inside a text"},
		{low: `{a: 1, b: "{{ vars.a }}"}`, use: "x", want: "a variable cannot use another"},
		{low: "{a: {secret: wifi}}", use: "x", want: "vars.a cannot be a secret"},
		{low: "{a.b: 1}", use: "x", want: "has no dot"},
		{low: "{a b: 1}", use: "x", want: "the name of a variable has letters"},
		{low: "{a: }", use: "x", want: "vars.a has no value"},
		{
			low: "{a: " + strings.Repeat("x", 2000) + "}", use: `"` + strings.Repeat("{{ vars.a }}", 600) + `"`,
			want: "more than 1 MiB",
		},
		{use: `"{{ each.a }}"`, want: "needs a forEach"},
	} {
		repo := load(t, files{
			"gw.yaml":     documents("type: Host\nname: gw\nlabels: {site: north}\nvars: " + tt.host),
			"low/l.yaml":  layer("low", 0, "vars: "+tt.low, showing(tt.use)),
			"high/l.yaml": layer("high", 9, "vars: "+tt.high),
			"else/l.yaml": layer("else", 20, "match: {labels: {site: south}}\nvars: {a: south}"),
		})
		matches(t, desiredOf(t, repo, "gw"), tt.want)
	}
}

func TestVarsOfEqualLayersMustAgree(t *testing.T) {
	repo := load(t, files{
		"a/l.yaml": layer("a", 0, "vars: {x: 1, same: 1}"),
		"b/l.yaml": layer("b", 0, "vars: {x: 2, same: 1}"),
	})
	matches(t, desiredOf(t, repo, "gw"), `^b/l.yaml:5: vars: layers a \(a/l.yaml:5\) and b .* disagree on vars.x$`)
}

func TestAVariableIsTypedByItsField(t *testing.T) {
	const vlan = "type: NetworkBridgeVlan\nname: v\ndesired: {device: br-lan, vlan: \"{{ vars.id }}\"}"
	for id, want := range map[string]string{"20": `"vlan":20`, "x": "vlan must be a whole number"} {
		repo := load(t, files{"a/l.yaml": layer("a", 0, "vars: {id: "+id+"}", vlan)})
		matches(t, desiredOf(t, repo, "gw"), want)
	}
}

const leases = `type: DhcpHost
name: "lease_{{ each.name }}"
forEach: {csv: "{{ labels.site }}.csv"}
desired: {name: "{{ each.name }}", macs: ["{{ each.MAC }}"], ip: "{{ each.ip }}"}`

func withLeases(t *testing.T, csv string) *fleet.Repository {
	t.Helper()
	return load(t, files{"a/l.yaml": layer("a", 0, "", leases), "a/north.csv": csv})
}

func TestACSVAsSpreadsheetsSaveIt(t *testing.T) {
	const want = `DhcpHost[lease_nas] {"ip":"10.0.0.2","macs":["02:00:00:00:00:02"],"name":"nas"}
DhcpHost[lease_tv] {"macs":["02:00:00:00:00:03"],"name":"tv"}`
	for _, csv := range []string{
		"name,mac,ip\nnas,02:00:00:00:00:02,10.0.0.2\ntv,02:00:00:00:00:03,\n",
		"\ufeffLeases, north;;\r\n;;\r\nName;MAC;IP;Note\r\n" +
			" nas ;02:00:00:00:00:02;10.0.0.2;a, b\r\n;;;\r\n\"tv\";02:00:00:00:00:03",
		"ip\tname\tmac\n\n10.0.0.2\tnas\t02:00:00:00:00:02\n\ttv\t02:00:00:00:00:03\n",
	} {
		equal(t, csv, desiredOf(t, withLeases(t, csv), "gw"), want)
	}
}

func TestAFaultNamesItsRow(t *testing.T) {
	const head, mac = "Title\n\nname,mac,ip\n", ",02:00:00:00:00:02,"
	for csv, want := range map[string]string{
		head + "nas" + mac + "10.0.0.256": `^a/l.yaml:\d+: row 4 of a/north.csv: DhcpHost: ip `,
		head + "a" + mac + "\nb,,\na" + mac: `row 6 of a/north.csv: DhcpHost\[lease_a\] is declared twice ` +
			`in layer a; the other is at a/l.yaml:7: row 4 of`,
		head + mac:                             "row 4 of a/north.csv: column name is blank, and the name needs it",
		head + "a-b" + mac:                     `row 4 of a/north.csv: DhcpHost\[lease_a-b\] names a uci section`,
		head + "a]" + mac:                      "row 4 of a/north.csv: a name has up to 200",
		head + "a" + mac + ",more":             "a/north.csv: row 4: column 4 has a value but no header",
		head + `"a` + mac:                      "a/north.csv: row 4: a quotation mark",
		"Title\nname;macs;ip\na;b;c":           `^a/l.yaml:\d+: a/north.csv has no column mac; did you mean macs\?$`,
		"":                                     "a/north.csv: no row is a header",
		head + strings.Repeat("a,,\n", 10_001): "more than 10000 rows",
	} {
		matches(t, desiredOf(t, withLeases(t, csv), "gw"), want)
	}
	err := withLeases(t, head+"a"+mac+"10.0.0.2\nb,02:00:00:00:00:03,10.0.0.2").Validate()
	matches(t, fmt.Sprint(err), "row 5 of a/north.csv")
}

func TestACellStaysText(t *testing.T) {
	doc := perRow("UciSection", `{package: p, type: t, options: {o: "{{ each.v }}"}}`)
	for _, cell := range []string{
		"{{ host }}", "{{ vars.x }}", "null", "[a, b]", "{secret: wifi}", "*a", "a: b # c", "010", "a\nb",
	} {
		repo := load(t, files{
			"a/l.yaml": layer("a", 0, "", doc),
			"a/c.csv":  "n,v\n1,\"" + cell + "\"\n",
		})
		want := `UciSection[s1] {"options":{"o":` + jsonOf(t, cell) + `},"package":"p","type":"t"}`
		equal(t, cell, desiredOf(t, repo, "gw"), want)
	}
}

func TestForEachOverAList(t *testing.T) {
	rules := func(each, name, match string) string {
		return fmt.Sprintf("type: FirewallRule\nname: %q\nforEach: %s\ndesired: {target: ACCEPT, match: %s}",
			name, each, match)
	}
	const byValue, byMap = `{dest_port: "{{ each.value }}"}`, `{dest_port: "{{ each.ports }}"}`
	for _, tt := range []struct{ doc, want string }{
		{rules("{list: [22, 80]}", "p{{ each }}", byValue), `^FirewallRule\[p22\] .*\["22"\].*\nFirewallRule\[p80\]`},
		{
			rules(`{list: "{{ vars.ports }}"}`, "p{{ each.value }}", byValue),
			`^FirewallRule\[p1\].*\nFirewallRule\[p2\]`,
		},
		{
			rules(`{list: [{Name: web, ports: [80, "{{ vars.ports }}"]}]}`, "{{ each.name }}", byMap),
			`^FirewallRule\[web\] .*\["80","1","2"\]`,
		},
		{rules("{list: []}", "p{{ each.name }}", byMap), "^$"},

		{
			rules("{list: [{name: a, ports: 1}, {name: b}]}", "{{ each.name }}", byMap),
			"item 2 of its list: column ports is blank, and without match.dest_port the router may allow more",
		},
		{
			rules("{list: [{name: a, port: 1}]}", "{{ each.name }}", byMap),
			`its list has no column ports; did you mean port\?`,
		},
		{rules("{list: [a]}", "{{ each.name }}", byValue), "its items are single values"},
		{rules("{list: [1, 1]}", "p{{ each }}", byValue), "item 2 of its list: .* is declared twice"},
		{
			rules("{list: [1]}", "one", byValue),
			"^[^\n]*each row would make FirewallRule.one.; put a column into the name[^\n]*$",
		},
		{rules("{list: [a, {name: b}]}", "{{ each.name }}", "{}"), "each item must be a map"},
		{rules("{list: [a], csv: a.csv}", "{{ each }}", "{}"), "either csv"},
		{rules("", "{{ each }}", "{}"), "either csv"},
		{rules("{csv: ../../x.csv}", "{{ each.a }}", "{}"), "inside the repository"},
		{rules("{csv: x.csv}", "{{ each.a }}", "{}"), "its csv a/x.csv cannot be read"},
	} {
		repo := load(t, files{"a/l.yaml": layer("a", 0, "vars: {ports: [1, 2]}", tt.doc)})
		matches(t, desiredOf(t, repo, "gw"), tt.want)
	}
}

// site has two hosts that read one CSV with different vars, and a higher layer that changes what one row has made.
var site = files{
	"gw.yaml": documents("type: Host\nname: gw\nlabels: {site: north}\nvars: {net: {lan: 10.0.7}}",
		"type: Host\nname: ap\nlabels: {site: north}"),
	"a/l.yaml": layer("a", 0, "vars: {net: {lan: 10.0.0}, psk: HUSH, dns: [a]}",
		strings.Replace(leases, "{{ each.ip }}", "{{ vars.net.lan }}.{{ each.n }}", 1),
		"type: File\nname: \"{{ each.f }}\"\nforEach: {list: [{f: motd, l: [x]}]}\n"+
			"desired: {path: \"/etc/{{ each.f }}\", source: \"{{ each.f }}\"}"),
	"a/north.csv": "name,mac,n\nnas,02:00:00:00:00:02,2\n\ntv,02:00:00:00:00:03,3\n",
	"a/south.csv": "no host has that site",
	"a/motd":      "hello",
	"b/l.yaml": layer("b", 5, "vars: {dns: {append: [b]}, gone: null}",
		"type: DhcpHost\nname: lease_nas\nabsent: true"),
}

func TestHostsShareRowsOnlyWhereTheirValuesAgree(t *testing.T) {
	repo := load(t, site)
	for host, ip := range map[string]string{"gw": "10.0.7.3", "ap": "10.0.0.3"} {
		matches(t, desiredOf(t, repo, host), `^DhcpHost\[lease_tv\] {"ip":"`+ip+`".*\nFile\[motd\] {"content":"hello"`)
	}
	equal(t, "sources", fmt.Sprint(repo.Sources()), "[a/motd a/north.csv]")
}

func TestEntitiesKeepVarsAndForEach(t *testing.T) {
	repo := load(t, site)
	entities, err := repo.Entities()
	must(t, err)
	stored := files{"gw.yaml": ""}
	for i, e := range entities {
		dir := "hosts"
		if e.Layer != nil {
			dir = e.Layer.Dir()
		}
		stored[fmt.Sprintf("%s/%d.yaml", dir, i)] = string(e.Text)
	}
	for _, name := range repo.Sources() {
		stored[name] = site[name]
	}
	equal(t, "resources", desiredOf(t, load(t, stored), "gw"), desiredOf(t, repo, "gw"))
}

func explain(t *testing.T, repo *fleet.Repository, id string) string {
	t.Helper()
	manifests, err := repo.Resolve(repo.Host("gw"))
	must(t, err)
	e, err := repo.Explain(manifests[0], id)
	must(t, err)
	return jsonOf(t, e)
}

func TestExplainFollowsAValueToItsRowAndItsLayers(t *testing.T) {
	repo := load(t, site)
	matches(t, explain(t, repo, "DhcpHost[lease_tv]"), `"field":"ip","value":"10.0.7.3",[^[]*\[`+
		`{"name":"each.n","row":{"file":"a/north.csv","number":4}},`+
		`{"name":"vars.net.lan","statements":\[{"value":"10.0.7","layer":"host gw","file":"gw.yaml","line":5},`+
		`{"value":"10.0.0","layer":"a"`)
	matches(t, explain(t, repo, "DhcpHost[lease_nas]"), `"absent":true,.*"row":{"file":"a/north.csv","number":2}`)
}

func TestASecretMadeOfAVariableIsNotShownOrStored(t *testing.T) {
	for _, doc := range []string{
		"type: WirelessInterface\nname: s\n" +
			"desired: {device: radio0, ssid: s, encryption: psk2, key: \"{{ vars.psk }}\"}",
		"type: UciSection\nname: s\ndesired: {package: p, type: t, options: {password: \"{{ vars.psk }}\"}}",
	} {
		repo := load(t, files{"a/l.yaml": layer("a", 0, "vars: {psk: HUSHHUSH}", doc)})
		id := strings.Fields(doc)[1] + "[s]"
		shown := explain(t, repo, id) + desiredOf(t, repo, "gw")
		equal(t, "the secret is in "+shown, strings.Contains(shown, "HUSH"), false)
		matches(t, fmt.Sprint(repo.CheckNoSecrets()), "may not be written out")
	}
}
