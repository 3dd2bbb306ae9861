package resources_test

import (
	"testing"

	"github.com/uapi/uapi/resources"
)

func TestPolicyRuleActions(t *testing.T) {
	for path, typ := range map[string]string{"network/rules": "rule", "network/rules6": "rule6"} {
		checkReads(t, []readCase{
			{path, typ + "\noption lookup vpn", `"action":"lookup"`},
			{path, typ + "\noption lookup vpn", `"lookup_name":"vpn"`},
			{path, typ + "\noption lookup 7\noption goto 9", `"action":"goto"`},
			{path, typ, `"action":null`},
		})
		stored := typ + " s\noption lookup 7"
		checkWrites(t, smallRouter, []writeCase{
			{path, "", `{"action":"lookup","lookup":7}`, typ + " lookup=7"},
			{path, "", `{"action":"lookup","lookup_name":"main"}`, typ + " lookup=main"},
			{path, "", `{"action":"goto","goto":40001,"priority":40000}`, typ + " priority=40000 goto=40001"},
			{path, "", `{"action":"goto","lookup":7}`, "goto:required"},
			{path, "", `{"action":"lookup","goto":7}`, "lookup:required"},
			{path, "", `{"action":"lookup","lookup":7,"goto":9}`, "goto:conflict"},
			{path, "", `{"action":"prohibit","goto":9}`, "goto:conflict"},
			{path, "", `{"action":null}`, "lookup:required"},
			{path, "", `{"goto":9,"priority":9}`, "goto:out_of_range"},
			{path, stored, `{"lookup":null}`, "lookup:required"},
			{path, stored + "\noption action prohibit", `{"action":"lookup"}`, typ + " lookup=7"},
			{path, stored + "\noption action lookup", `{"priority":5}`, typ + " lookup=7 priority=5"},
			{path, stored + "\noption action lookup", `{"action":"lookup"}`, typ + " lookup=7"},
		})
	}
}

func TestAnEditedReadOfARuleStoresNoAction(t *testing.T) {
	r := find(t, "network/rules")
	wants := map[string]string{"lookup": "rule lookup=7 priority=5", "goto": "rule goto=7 priority=5"}
	for option, want := range wants {
		body := `{"action":"` + option + `","` + option + `":7,"priority":5}`
		w := resources.Write{Verb: resources.Replace, ID: "s", Body: []byte(body)}
		_, s, err := r.Apply(w, everywhere(t, "config rule s\noption "+option+" 7\n"))
		if got := describe(s, err); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestPolicyRuleMatches(t *testing.T) {
	v4 := func(body, want string) writeCase {
		return writeCase{"network/rules", "rule s\noption lookup 7", body, want}
	}
	checkWrites(t, smallRouter, []writeCase{
		v4(`{"action":"throw"}`, "action:conflict"),
		v4(`{"src":"fd00::/8","dest":"fd00::1"}`, "dest:invalid_format src:invalid_format"),
		v4(`{"sport":"1000:2000","dport":"1024-65535"}`, "dport:out_of_range sport:invalid_format"),
		v4(`{"dport":"1-65534"}`, "rule lookup=7 dport=1-65534"),
		v4(`{"ipproto":0}`, "ipproto:invalid_format"),
		v4(`{"ipproto":"TCP"}`, "ipproto:invalid_format"),
		v4(`{"ipproto":"tcp","tos":28}`, "rule lookup=7 tos=28 ipproto=tcp"),
		v4(`{"tos":32,"uidrange":"9-1"}`, "tos:out_of_range uidrange:out_of_range"),
		v4(`{"in":"gone","out":"lan_6"}`, "in:conflict"),
		{"network/rules6", "", `{"lookup":7,"tos":32,"src":"fd00::/8"}`, "rule6 src=fd00::/8 lookup=7 tos=32"},
		{"network/rules6", "", `{"lookup":7,"tos":2,"src":"10.0.0.0/8"}`, "src:invalid_format tos:out_of_range"},
	})
}

func TestRouteWrites(t *testing.T) {
	checkWrites(t, smallRouter, []writeCase{
		{"network/routes", "", `{"target":"10.0.0.0/8","gateway":"10.0.0.1"}`, "interface:required"},
		{"network/routes6", "", `{"target":"fd00::/8"}`, "interface:required"},
		{"network/routes6", "", `{"target":"fd00::/8","type":"throw"}`, "route6 target=fd00::/8 type=throw"},
		{"network/routes", "", `{"target":"10.0.0.0/8","type":"throw","gateway":"10.0.0.1"}`, "gateway:conflict"},
		{"network/routes", "", `{"target":"10.0.0.0/8"}`, "route target=10.0.0.0/8"},
		{"network/routes", "", `{"target":"10.0.0.0/8","gateway":"192.0.2.1"}`, "interface:required"},
		{"network/routes", "route s\noption target 10.0.0.0/8", `{"metric":1}`, "route target=10.0.0.0/8 metric=1"},
	})
}

func TestTablesByName(t *testing.T) {
	const route = "route s\noption interface lan"
	tables := files{"/etc/iproute2/rt_tables": "0\tunspec\n#1\told\n100 vpn # ours\n"}
	checkWritesWith(t, smallRouter, tables, []writeCase{
		{"network/routes", route, `{"table_name":"vpn"}`, "route interface=lan table=vpn"},
		{"network/routes", route, `{"table_name":"main"}`, "route interface=lan table=main"},
		{"network/routes", route, `{"table_name":"old"}`, "table_name:conflict"},
		{"network/routes", route, `{"table_name":"unspec"}`, "table_name:conflict"},
		{"network/routes", route + "\noption table old", `{"metric":1}`, "route interface=lan table=old metric=1"},
		{"network/routes6", "", `{"target":"::/0","interface":"lan","table_name":"old"}`, "table_name:conflict"},
		{"network/rules", "", `{"lookup_name":"old"}`, "lookup_name:conflict"},
		{"network/rules6", "", `{"lookup_name":"vpn"}`, "rule6 lookup=vpn"},
		{"network/interfaces", "", `{"proto":"dhcp","ip4table":"old","ip6table":"7"}`, "ip4table:conflict"},
		{"network/devices", "", `{"name":"red","type":"vrf","table":"old"}`, "table:conflict"},
	})
	// Without the file, nothing is known.
	checkWritesWith(t, smallRouter, files{}, []writeCase{
		{"network/rules", "", `{"lookup_name":"old"}`, "rule lookup=old"},
	})
}

func TestRoutesThatTheKernelWouldRefuse(t *testing.T) {
	const (
		around = "config interface lan\noption proto static\noption device br\noption ipaddr 192.0.2.1/24\n" +
			"config interface wan\noption proto dhcp\noption device eth1\n" +
			"config interface idle\noption proto none\noption device br\n" +
			"config route\noption interface lan\noption target 203.0.113.9\n"
		route  = "route s\noption interface lan\noption target 10.0.0.0/8"
		stored = "route interface=lan target=10.0.0.0/8 "
	)
	checkWritesWith(t, around, files{"/sbin/netifd": ""}, []writeCase{
		{"network/routes", route, `{"gateway":"192.0.2.9"}`, stored + "gateway=192.0.2.9"},
		{"network/routes", route, `{"gateway":"203.0.113.9"}`, stored + "gateway=203.0.113.9"},
		{"network/routes", route, `{"gateway":"198.51.100.9"}`, "gateway:conflict"},
		{"network/routes", route, `{"gateway":"198.51.100.9","onlink":true}`, stored + "gateway=198.51.100.9 onlink=1"},
		{"network/routes", route, `{"gateway":"192.0.2.9","type":"local"}`, "gateway:conflict"},
		{"network/routes", route, `{"onlink":true}`, "gateway:required"},
		{"network/routes", route, `{"source":"192.0.2.1"}`, stored + "source=192.0.2.1"},
		{"network/routes", route, `{"source":"192.0.2.7"}`, "source:conflict"},
		{
			"network/routes", route, `{"interface":"wan","gateway":"198.51.100.9"}`,
			"route interface=wan target=10.0.0.0/8 gateway=198.51.100.9",
		},
		{"network/routes6", "", `{"interface":"lan","target":"::/0","gateway":"2001:db8::9"}`, "gateway:conflict"},
		{
			"network/routes6", "", `{"interface":"lan","target":"::/0","gateway":"fe80::9"}`,
			"route6 interface=lan target=::/0 gateway=fe80::9",
		},
	})
}

func TestATableGoesFromItsNameToItsNumber(t *testing.T) {
	const route = "route s\noption interface lan\noption target 10.0.0.0/8\noption table default"
	checkWrites(t, smallRouter, []writeCase{
		{"network/routes", route, `{"table":253,"table_name":null}`, "route interface=lan target=10.0.0.0/8 table=253"},
		{"network/routes", route, `{"table":100,"table_name":"main"}`, "table_name:conflict"},
		{"network/rules", "rule s\noption lookup main", `{"lookup":254,"lookup_name":null}`, "rule lookup=254"},
	})
}
