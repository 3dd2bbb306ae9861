package resources_test

import "testing"

func TestFirewallReads(t *testing.T) {
	checkReads(t, []readCase{
		{"firewall/zones", "zone\noption masq yes", `"masq":true`},
		{"firewall/zones", "zone\noption masq enabled", `"masq":false`},
		{"firewall/zones", "zone\noption network 'wan  wan6'", `"network":["wan","wan6"]`},
		{"firewall/defaults", "defaults\noption synflood_rate 25/s", `"synflood_rate":25`},
		{"firewall/defaults", "defaults", `"synflood_burst":50,"synflood_rate":25,"tcp_syncookies":true`},
		{"firewall/defaults", "defaults", `"input":"DROP","output_policy":"DROP","forward":"DROP","syn_flood":false`},
		{"firewall/defaults", "defaults\noption synflood_rate 100/minute", `"synflood_rate":null`},
		{"firewall/defaults", "defaults\noption synflood_rate 100/minute", `"synflood_limit":"100/minute"`},
		{"firewall/defaults", "defaults\noption synflood_protect 1", `"syn_flood":true`},
		{"firewall/defaults", "defaults\noption syn_flood 1\noption synflood_protect 0", `"syn_flood":false`},
		{"firewall/zones", "zone", `"input":null,"output_policy":null,"forward":null`},
		{"firewall/rules", "rule", `"proto":["tcpudp"],"family":"any"`},
		{"firewall/rules", "rule\noption icmp_type no-route", `"family":null`},
		{"firewall/rules", "rule\noption src_mac 02:00:00:00:00:01", `"src_mac":["02:00:00:00:00:01"]`},
		{"firewall/redirects", "redirect", `"family":null`},
		{"firewall/redirects", "redirect", `"reflection":true,"reflection_src":"internal"`},
		{"firewall/nat", "nat", `"proto":["all"]`},
		{"firewall/ipsets", "ipset\noption entry '80 443'", `"family":"ipv4","entry":["80","443"]`},
		{"firewall/includes", "include\noption path /etc/firewall.user", `"fw4_compatible":false`},
	})
}

func TestFirewallWrites(t *testing.T) {
	checkWrites(t, smallRouter, []writeCase{
		{"firewall/rules", "", `{"target":"MARK"}`, "set_mark:required"},
		{"firewall/rules", "", `{"target":"NOTRACK","match":{"dest_zone":"*"}}`, "match.src_zone:required"},
		{
			"firewall/rules", "",
			`{"target":"DSCP","set_dscp":"AF51","match":[]}`,
			"match:invalid_type set_dscp:invalid_format",
		},
		{"firewall/rules", "", `{"target":"DROP","match.src_zone":"lan"}`, "match.src_zone:unknown_field"},
		{"firewall/rules", "", `{"id":"cfg0a92bd","target":"DROP"}`, "id:invalid_format"},
		{
			"firewall/rules", "",
			`{"target":"DROP","match":{"src_ip":["!10.0.0.0/8","10.0.0.1-10.0.0.9","::1/-64"],"proto":["47"]}}`,
			"rule target=DROP src_ip=[!10.0.0.0/8 10.0.0.1-10.0.0.9 ::1/-64] proto=[47]",
		},
		{
			"firewall/rules", "rule s\noption target DROP\noption src gone\noption enabled yes",
			`{"name":"n","enabled":true}`,
			"rule target=DROP src=gone enabled=yes name=n",
		},
		{
			"firewall/rules", "rule s\noption target DROP\noption src lan\noption proto tcp",
			`{"match":null}`,
			"rule target=DROP",
		},
		{
			"firewall/rules", "rule s\noption target DROP\noption proto icmp",
			`{"match":{"dest_port":["22"]}}`,
			"match.proto:conflict",
		},
		{"firewall/zones", "", `{"name":"lan"}`, "name:conflict"},
		{
			"firewall/redirects", "",
			`{"target":"SNAT","match":{"src_zone":"lan"}}`,
			"match.dest_zone:required match.src_dip:required",
		},
		{
			"firewall/redirects", "redirect s\noption src lan\nlist src_dport 80",
			`{"match":{"src_dport":"80"}}`,
			"redirect src=lan src_dport=80",
		},
		{"firewall/nat", "", `{"target":"SNAT"}`, "snat_ip:required"},
		{"firewall/nat", "", `{"snat_port":"80"}`, "snat_port:conflict"},
	})
}

func TestSynFloodSettings(t *testing.T) {
	checkWrites(t, "", []writeCase{
		{
			"firewall/defaults", "defaults s\noption synflood_protect 1",
			`{"syn_flood":false}`,
			"defaults synflood_protect=0 syn_flood=0",
		},
		{
			"firewall/defaults", "defaults s\noption synflood_protect 1",
			`{"syn_flood":null}`,
			"defaults synflood_protect=1",
		},
		{
			"firewall/defaults", "defaults s\noption syn_flood 1",
			`{"managed":true,"syn_flood":false,"synflood_protect":true}`,
			"defaults syn_flood=0 synflood_protect=0",
		},
		{
			"firewall/defaults", "defaults s\noption syn_flood 1",
			`{"managed":true,"syn_flood":true,"synflood_protect":false}`,
			"defaults syn_flood=1 synflood_protect=0",
		},
		{
			"firewall/defaults", "defaults s\noption synflood_rate 9/m",
			`{"managed":true,"synflood_rate":null,"synflood_limit":"9/m"}`,
			"defaults synflood_rate=9/m",
		},
		{
			"firewall/defaults", "defaults s\noption synflood_rate 9/m",
			`{"synflood_rate":9}`,
			"defaults synflood_rate=9",
		},
		{"firewall/defaults", "defaults s", `{"synflood_limit":"100/minute"}`, "defaults synflood_rate=100/minute"},
	})
}
