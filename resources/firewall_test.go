package resources_test

import "testing"

func TestFirewallReads(t *testing.T) {
	checkReads(t, []readCase{
		{"firewall/zones", "zone\noption masq yes", `"masq":true`},
		{"firewall/zones", "zone\noption masq enabled", `"masq":false`},
		{"firewall/zones", "zone\noption network 'wan  wan6'", `"network":["wan","wan6"]`},
		{"firewall/defaults", "defaults\noption synflood_rate 25/s", `"synflood_rate":25`},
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
