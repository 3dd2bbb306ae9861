package fleet_test

import (
	"fmt"
	"strings"
	"testing"
)

// perRow is a document over one row, in which column v is blank.
func perRow(typ, desired string) string {
	return "type: " + typ + "\nname: s{{ each.n }}\nforEach: {csv: c.csv}\ndesired: " + desired
}

func withOneRow(vars, doc string) files {
	return files{"a/l.yaml": layer("a", 0, "vars: "+vars, doc), "a/c.csv": "n,v\n1,\n"}
}

func TestNothingEmptyWidensARouter(t *testing.T) {
	const blank, empty = "row 2 of a/c.csv: column v is blank, and ", "match.src_ip is empty for host gw"
	for doc, want := range map[string]string{
		perRow("FirewallRule", `{match: {src_ip: "{{ vars.none }}"}}`):   empty,
		perRow("FirewallRule", `{match: {src_ip: ["{{ vars.none }}"]}}`): empty,
		perRow("FirewallNat", `{match: {src_ip: "{{ vars.text }}"}}`):    empty,
		perRow("FirewallRule", `{extra: {src_ip: "{{ each.v }}"}}`):      blank + "without extra.src_ip",
		perRow("WirelessInterface", `{encryption: "{{ each.v }}"}`):      blank + "without encryption",
		perRow("CronJob", `{command: "find /srv/{{ each.v }} -delete"}`): blank + "the text of command needs it",

		perRow("UciSection", `{package: firewall, options: {src: "{{ each.v }}"}}`): blank + "without options.src",

		perRow("UciSection", `{package: p, type: t, options: {src: "{{ each.v }}"}}`): `^UciSection\[s1\] {"package"`,
		perRow("NetworkInterface", `{proto: dhcp, dns: "{{ vars.none }}"}`):           `"dns":\[\]`,
	} {
		matches(t, desiredOf(t, load(t, withOneRow(`{none: [], text: ""}`, doc)), "gw"), want)
	}
}

func TestAMisspeltKeyOfAnItemIsNoBlankCell(t *testing.T) {
	const doc = `type: DhcpHost
name: "{{ each.name }}"
forEach: {list: [{name: a, addr: 10.0.0.1, room: hall}, {name: b, adr: 10.0.0.2}]}
desired: {name: "{{ each.name }}", ip: "{{ each.addr }}"}`
	got := desiredOf(t, load(t, withOneRow("{}", doc)), "gw")
	matches(t, got, `^a/l.yaml:\d+: nothing uses column adr; did you mean addr\?$`)
}

func TestAnUnknownVariableIsOneFaultForAllRows(t *testing.T) {
	given := withOneRow("{}", perRow("DhcpHost", `{name: "{{ vars.x }}"}`))
	given["a/c.csv"] = "n\n1\n2\n"
	matches(t, desiredOf(t, load(t, given), "gw"), `^a/l.yaml:\d+: host gw \S+ has no vars.x$`)
}

func TestWhatAForEachMakesIsBounded(t *testing.T) {
	given := withOneRow("{big: "+strings.Repeat("x", 1<<20)+"}", perRow("DhcpHost", `{extra: {x: "{{ vars.big }}"}}`))
	for n := range 40 {
		given["a/c.csv"] += fmt.Sprintln(n + 2)
	}
	matches(t, desiredOf(t, load(t, given), "gw"), "forEach makes more than 32 MiB$")
}

func TestAMisspeltVariableIsWarnedOf(t *testing.T) {
	given := withOneRow("{lan: 192.168.1, spare: x}", perRow("DhcpHost", `{name: a, ip: "{{ vars.lan }}.2"}`))
	given["gw.yaml"] = documents("type: Host\nname: gw\nvars: {Lan: 10.7.0}")
	equal(t, "warnings", fmt.Sprint(load(t, given).Warnings()),
		"[gw.yaml:4: nothing uses the variable Lan; did you mean lan?]")
}

func TestAPasswordInAURLIsNotStoredThroughACell(t *testing.T) {
	given := withOneRow("{}", perRow("UciSection", `{package: ddns, type: service, options: {url: "{{ each.v }}"}}`))
	given["a/c.csv"] = "n,v\n1,https://example.net/\n2,https://me:HUSH@example.net/\n"
	matches(t, fmt.Sprint(load(t, given).CheckNoSecrets()),
		`^a/l.yaml:\d+: row 3 of a/c.csv: UciSection\[s2\]: options.url is a secret[^\n]*$`)
}
