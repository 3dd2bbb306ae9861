package resources_test

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
)

const firewallRouter = `
config interface lan
	option proto static
	option ipaddr 10.0.0.1/24
	option ip6assign 60
config interface wan
	option proto dhcp
config interface bare
config interface down
	option proto dhcp
	option disabled 1
config zone inside
	option name lan
	list network lan
config zone
	option name wan
	list network wan
	option masq 1
config zone
	option name six
	list subnet fd00::/8
config zone
	option name off
	option enabled 0
config ipset hosts
	option name hosts
	list match src_ip
config ipset
	option name ports
	list match dest_port
config ipset
	option name macs
	list match mac
`

func TestFirewallTakesFw4sSpellings(t *testing.T) {
	checkWrites(t, firewallRouter, []writeCase{
		{"firewall/rules", "", `{"target":"acc","match":{"family":"4"}}`, "rule target=acc family=4"},
		{"firewall/rules", "", `{"target":"dn"}`, "target:not_in_enum"},
		{"firewall/rules", "", `{"log":"1","match":{"proto":["TCP","ipip"]}}`, "rule proto=[TCP ipip] log=1"},
		{"firewall/rules", "", `{"match":{"src_ip":["!lan","wan_6"]}}`, "rule src_ip=[!lan wan_6]"},
		{
			"firewall/rules", "",
			`{"match":{"src_mac":["!2-0-0-0-0-a"],"weekdays":"!sat Su"}}`,
			"rule src_mac=[!2-0-0-0-0-a] weekdays=!sat Su",
		},
		{
			"firewall/rules", "",
			`{"match":{"weekdays":"Funday","start_time":"24:00"}}`,
			"match.start_time:invalid_format match.weekdays:invalid_format",
		},
		{"firewall/forwardings", "", `{"src":"*","dest":"*","family":"inet"}`, "forwarding src=* dest=* family=inet"},
		{
			"firewall/redirects", "",
			`{"target":"snat","match":{"dest_zone":"wan","src_dip":"192.0.2.1"}}`,
			"redirect target=snat dest=wan src_dip=192.0.2.1",
		},
		{"firewall/redirects", "", `{"target":"d","match":{"src_zone":"wan"}}`, "target:not_in_enum"},
		{"firewall/nat", "", `{"match":{"proto":["all"],"dest_port":"53"}}`, "nat dest_port=53 proto=[all]"},
		{
			"firewall/zones", "",
			`{"name":"z","input":"drop","device":["tun+","!eth0"]}`,
			"zone name=z input=drop device=[tun+ !eth0]",
		},
		{
			"firewall/zones", "",
			`{"name":"z","device":["*","1.2"]}`,
			"device[0]:invalid_format device[1]:invalid_format",
		},
	})
}

func TestFirewallRulesMatchNoMoreThanTheySay(t *testing.T) {
	checkWrites(t, firewallRouter, []writeCase{
		{"firewall/rules", "", `{"match":{"icmp_type":["ping"]}}`, "match.icmp_type:conflict"},
		{"firewall/rules", "", `{"match":{"icmp_type":["ping"],"proto":["icmp","all"]}}`, "match.icmp_type:conflict"},
		{
			"firewall/rules", "",
			`{"match":{"icmp_type":["pang","256","any"],"proto":["icmp"]}}`,
			"match.icmp_type[0]:invalid_format match.icmp_type[1]:invalid_format match.icmp_type[2]:invalid_format",
		},
		{
			"firewall/rules", "",
			`{"match":{"icmp_type":["no-route"],"proto":["icmp"]}}`,
			"rule proto=[icmp] icmp_type=[no-route]",
		},
		{
			"firewall/rules", "",
			`{"match":{"icmp_type":["no-route"],"proto":["icmp"],"family":"ipv4"}}`,
			"match.icmp_type:conflict",
		},
		{
			"firewall/rules", "",
			`{"match":{"icmp_type":["no-route"],"proto":["icmp","58"],"family":"any"}}`,
			"match.icmp_type:conflict",
		},
		{
			"firewall/rules", "",
			`{"match":{"icmp_type":["source-quench"],"proto":["icmpv6"]}}`,
			"match.icmp_type:conflict",
		},
		{
			"firewall/rules", "",
			`{"match":{"icmp_type":["source-quench"],"proto":["1"],"src_zone":"six"}}`,
			"match.icmp_type:conflict",
		},

		{"firewall/rules", "", `{"match":{"proto":["tcp","all"],"dest_port":["22"]}}`, "match.proto:conflict"},
		{
			"firewall/rules", "",
			`{"match":{"proto":["tcp","gre"],"dest_port":["22"]}}`,
			"rule dest_port=[22] proto=[tcp gre]",
		},
		{"firewall/rules", "", `{"limit":"!10/second"}`, "limit:invalid_format"},
		{
			"firewall/rules", "",
			`{"target":"MARK","set_mark":"1","match":{"src_zone":"six"}}`,
			"match.src_zone:conflict",
		},
		{
			"firewall/rules", "",
			`{"target":"NOTRACK","match":{"src_zone":"lan","dest_zone":"wan"}}`,
			"match.dest_zone:conflict",
		},
		{
			"firewall/rules", "",
			`{"match":{"src_ip":["bare","down","gone"]}}`,
			"match.src_ip[0]:conflict match.src_ip[1]:conflict match.src_ip[2]:conflict",
		},
		{"firewall/rules", "", `{"extra":{"monthdays":"1"}}`, "extra.monthdays:conflict"},
		{"firewall/rules", "rule s\noption extra -m\noption enabled 0", `{"enabled":true}`, "extra.extra:conflict"},
		{"firewall/rules", "rule s\noption extra -m", `{"name":"n"}`, "rule extra=-m name=n"},
		{"firewall/zones", "", `{"name":"z","masq":true,"masq_src":["fd00::/8"]}`, "masq_src:conflict"},
		{"firewall/zones", "", `{"name":"z","masq":true,"masq_src":["lan"]}`, "zone name=z masq=1 masq_src=[lan]"},
	})
}

func TestFirewallRefusesWhatFw4SkipsOrNftRejects(t *testing.T) {
	checkWrites(t, firewallRouter, []writeCase{
		{"firewall/rules", "", `{"target":"NOTRACK","match":{"src_zone":"*"}}`, "match.src_zone:conflict"},
		{"firewall/rules", "", `{"target":"HELPER"}`, "match.src_zone:required set_helper:required"},
		{"firewall/rules", "", `{"limit":"0/s","set_mark":"4294967296"}`, "limit:out_of_range set_mark:out_of_range"},
		{"firewall/rules", "", `{"name":"$x","log":"1"}`, "log:conflict"},
		{"firewall/rules", "", `{"match":{"src_ip":["10.0.0.9-10.0.0.1"]}}`, "match.src_ip[0]:invalid_format"},
		{"firewall/rules", "", `{"match":{"proto":["112","vrrp"]}}`, "match.proto[1]:invalid_format"},
		{
			"firewall/rules", "",
			`{"match":{"start_date":"2031","stop_date":"2030-12-31T8"}}`,
			"match.stop_date:conflict",
		},
		{"firewall/rules", "", `{"match":{"start_date":"2030-02-31"}}`, "match.start_date:invalid_format"},
		{"firewall/rules", "", `{"match":{"src_zone":"off"}}`, "match.src_zone:conflict"},
		{"firewall/rules", "", `{"enabled":false,"match":{"src_zone":"off"}}`, "rule enabled=0 src=off"},
		{"firewall/zones", "", `{"name":"z","network":["!lan","wan_6","gone"]}`, "network[2]:conflict"},
		{"firewall/zones", "", `{"name":"z","masq":true,"subnet":["fd00::/8"]}`, "subnet:conflict"},

		{"firewall/rules", "", `{"match":{"ipset":"!hosts dest"}}`, "rule ipset=!hosts dest"},
		{"firewall/rules", "", `{"match":{"ipset":"gone"}}`, "match.ipset:conflict"},
		{"firewall/rules", "", `{"match":{"ipset":"hosts,src"}}`, "match.ipset:invalid_format"},
		{"firewall/rules", "", `{"match":{"ipset":"macs dest"}}`, "match.ipset:conflict"},
		{"firewall/rules", "", `{"match":{"ipset":"ports","proto":["tcp","icmp"]}}`, "match.ipset:conflict"},
		{"firewall/rules", "", `{"match":{"ipset":"ports","proto":["*"]}}`, "rule proto=[*] ipset=ports"},
	})
}

func TestFirewallFamiliesMustAgree(t *testing.T) {
	checkWrites(t, firewallRouter, []writeCase{
		{"firewall/rules", "", `{"match":{"family":"ipv4","src_ip":["fd00::1"]}}`, "match.src_ip:conflict"},
		{"firewall/rules", "", `{"match":{"src_ip":["10.0.0.1"],"dest_ip":["fd00::1"]}}`, "match.dest_ip:conflict"},
		{
			"firewall/rules", "",
			`{"match":{"src_ip":["10.0.0.1","::1"],"dest_ip":["::2"]}}`,
			"rule src_ip=[10.0.0.1 ::1] dest_ip=[::2]",
		},
		{"firewall/rules", "", `{"match":{"src_ip":["10.0.0.1"],"proto":["icmpv6"]}}`, "match.proto:conflict"},
		{"firewall/rules", "", `{"match":{"family":"6","src_ip":["wan"]}}`, "match.src_ip:conflict"},
		{"firewall/rules", "", `{"match":{"family":"6","helper":"irc"}}`, "match.helper:conflict"},
		{"firewall/rules", "", `{"match":{"src_zone":"six","ipset":"hosts"}}`, "match.ipset:conflict"},
		{
			"firewall/redirects", "",
			`{"match":{"src_zone":"wan","family":"ipv6","dest_ip":"10.0.0.2"}}`,
			"match.dest_ip:conflict",
		},
		{"firewall/nat", "", `{"match":{"src_zone":"six","src_ip":"10.0.0.0/8"}}`, "match.src_zone:conflict"},
		{"firewall/forwardings", "", `{"src":"lan","dest":"six","family":"ipv4"}`, "dest:conflict"},
		{"firewall/zones", "", `{"name":"z","family":"ipv6","subnet":["10.0.0.0/8"]}`, "subnet:conflict"},
	})
}

func TestFirewallRewrites(t *testing.T) {
	checkWrites(t, firewallRouter, []writeCase{
		{"firewall/redirects", "", `{}`, "match.src_zone:required"},
		{"firewall/redirects", "", `{"match":{"src_zone":"*"}}`, "match.src_zone:conflict"},
		{"firewall/redirects", "", `{"match":{"src_zone":"wan","dest_ip":"!10.0.0.2"}}`, "match.dest_ip:conflict"},
		{
			"firewall/redirects", "",
			`{"match":{"src_zone":"wan","src_dport":"80","dest_port":"!81"}}`,
			"match.dest_port:conflict",
		},
		{"firewall/redirects", "", `{"match":{"src_zone":"wan","src_dport":"!80"}}`, "match.dest_port:required"},
		{"firewall/redirects", "", `{"match":{"src_zone":"wan","dest_port":"80"}}`, "match.src_dport:required"},
		{
			"firewall/redirects", "",
			`{"match":{"src_zone":"wan","src_dport":"80","dest_ip":"::1-::5"}}`,
			"match.dest_ip:conflict",
		},
		{"firewall/redirects", "", `{"match":{"src_zone":"wan","src_dip":"wan"}}`, "redirect src=wan src_dip=wan"},
		{
			"firewall/redirects", "",
			`{"reflection_zone":["lan","off","gone"],"match":{"src_zone":"wan"}}`,
			"reflection_zone[1]:conflict reflection_zone[2]:conflict",
		},
		{
			"firewall/redirects", "",
			`{"target":"SNAT","match":{"dest_zone":"*","src_dip":"!10.0.0.1","helper":"ftp"}}`,
			"match.dest_zone:conflict match.helper:conflict match.src_dip:conflict",
		},

		{"firewall/nat", "", `{"target":"SNAT","snat_ip":"10.0.0.5/24"}`, "snat_ip:conflict"},
		{"firewall/nat", "", `{"target":"SNAT","snat_ip":"lan"}`, "snat_ip:conflict"},
		{
			"firewall/nat", "",
			`{"target":"SNAT","snat_ip":"10.0.0.5-10.0.0.9"}`,
			"nat target=SNAT snat_ip=10.0.0.5-10.0.0.9",
		},
		{
			"firewall/nat", "",
			`{"target":"SNAT","snat_port":"80","match":{"proto":["tcp","esp"]}}`,
			"match.proto:conflict",
		},
		{"firewall/nat", "", `{"match":{"device":"!eth0"}}`, "match.device:invalid_format"},
		{"firewall/nat", "", `{"match":{"device":"eth+"}}`, "match.device:invalid_format"},
		{"firewall/nat", "", `{"match":{"device":"eth*"}}`, "nat device=eth*"},
	})
}

func TestFirewallSets(t *testing.T) {
	checkWrites(t, firewallRouter, []writeCase{
		{"firewall/ipsets", "", `{"name":"s","match":["ip"],"family":"any"}`, "family:conflict"},
		{"firewall/ipsets", "", `{"name":"s","match":["mac"],"family":"any"}`, "ipset name=s match=[mac] family=any"},
		{
			"firewall/ipsets", "",
			`{"name":"list","match":["ip"],"timeout":100000000}`,
			"name:invalid_format timeout:out_of_range",
		},
		{
			"firewall/ipsets", "",
			`{"name":"s","match":["ip"],"entry":["10.0.0.0/8","::1","1.1.1.1 80"]}`,
			"entry[0]:invalid_format entry[1]:invalid_format entry[2]:invalid_format",
		},
		{
			"firewall/ipsets", "",
			`{"name":"s","match":["net"],"entry":["10.0.0.1-10.0.0.9","gone","bare"]}`,
			"entry[0]:invalid_format entry[1]:conflict entry[2]:conflict",
		},
		{
			"firewall/ipsets", "",
			`{"name":"s","match":["port"],"entry":["1-9","80"],"maxelem":1}`,
			"entry[0]:invalid_format maxelem:conflict",
		},
		{
			"firewall/ipsets", "",
			`{"name":"s","match":["N","dest_port"],"entry":["10.0.0.0/8 80","wan 1"]}`,
			"ipset name=s match=[N dest_port] entry=[10.0.0.0/8 80 wan 1]",
		},
	})
}

func TestFirewallFiles(t *testing.T) {
	present := files{
		"/a": "", "/etc/firewall.user": "", "/sys/module": "", "/sys/module/nf_conntrack_ftp": "",
		"/etc/openwrt_release": "DISTRIB_RELEASE='24.10.2'\n",
	}
	checkWritesWith(t, firewallRouter, present, []writeCase{
		{"firewall/includes", "", `{"path":"/a"}`, "include path=/a"},
		{"firewall/includes", "", `{"path":"/gone"}`, "path:conflict"},
		{"firewall/includes", "", `{"path":"/gone","enabled":false}`, "include path=/gone enabled=0"},
		{"firewall/includes", "", `{"path":"/etc/firewall.user"}`, "fw4_compatible:conflict"},
		{"firewall/includes", "", `{"path":"/a","position":"table-pre"}`, "position:conflict"},
		{"firewall/includes", "", `{"path":"/a","type":"nft","position":"chain-pre"}`, "chain:required"},
		{"firewall/includes", "", `{"path":"/a","type":"nft","chain":"input"}`, "chain:conflict"},
		{
			"firewall/includes", "",
			`{"path":"/a","type":"nft","position":"chain-pre","chain":"input_gone"}`,
			"chain:conflict",
		},
		{
			"firewall/includes", "",
			`{"path":"/a","type":"nft","position":"chain-pre","chain":"raw_prerouting"}`,
			"position:conflict",
		},
		{
			"firewall/includes", "",
			`{"path":"/a","type":"nft","position":"chain-pre","chain":"input_lan"}`,
			"include path=/a type=nft position=chain-pre chain=input_lan",
		},
		{"firewall/ipsets", "", `{"name":"s","match":["ip"],"loadfile":"/gone"}`, "loadfile:conflict"},
		{"firewall/ipsets", "", `{"name":"s","match":["mac"],"family":"any"}`, "family:conflict"},
		{
			"firewall/rules", "",
			`{"target":"HELPER","set_helper":"sip","match":{"src_zone":"lan"}}`,
			"set_helper:conflict",
		},
		{
			"firewall/rules", "",
			`{"target":"HELPER","set_helper":"ftp","match":{"src_zone":"lan"}}`,
			"rule target=HELPER src=lan set_helper=ftp",
		},
	})
}

func TestFirewallNamesFitIntoComments(t *testing.T) {
	long := strings.Repeat("n", 122)
	const forward = `","match":{"src_zone":"wan","dest_ip":"10.0.0.2"}`
	checkWrites(t, firewallRouter, []writeCase{
		{"firewall/rules", "", `{"name":"` + long + `"}`, "rule name=" + long},
		{"firewall/rules", "", `{"name":"n` + long + `"}`, "name:out_of_range"},
		{"firewall/zones", "", `{"name":"` + long[:48] + `"}`, "name:out_of_range"},
		{"firewall/redirects", "", `{"name":"` + long[:110] + forward + `}`, "name:out_of_range"},
		{
			"firewall/redirects", "", `{"name":"` + long + forward + `,"reflection":false}`,
			"redirect name=" + long + " src=wan dest_ip=10.0.0.2 reflection=0",
		},
	})
}

func TestAFirewallWriteCannotBreakAnotherSection(t *testing.T) {
	config := everywhere(t, firewallRouter+"config rule drop\noption src lan\noption ipset hosts\noption dest_ip wan\n")
	for _, c := range []struct {
		path, id string
		verb     resources.Verb
		body     string
	}{
		{"firewall/zones", "inside", resources.Delete, ""},
		{"firewall/zones", "inside", resources.Merge, `{"enabled":false}`},
		{"firewall/zones", "inside", resources.Merge, `{"family":"ipv6"}`},
		{"firewall/ipsets", "hosts", resources.Delete, ""},
		{"firewall/ipsets", "hosts", resources.Merge, `{"enabled":false}`},
		{"network/interfaces", "wan", resources.Merge, `{"proto":"none"}`},
	} {
		_, _, err := find(t, c.path).Apply(resources.Write{Verb: c.verb, ID: c.id, Body: []byte(c.body)}, config)
		if err == nil || !strings.Contains(err.Error(), "firewall/rules/drop") {
			t.Errorf("%s/%s %s: got %v, want the rule to be named", c.path, c.id, c.body, err)
		}
	}
}

func TestICMPTypesDoNotLimitTCPBesideThem(t *testing.T) {
	const rule = "rule s\noption target ACCEPT\noption proto icmp\noption icmp_type echo-request"
	checkWrites(t, smallRouter, []writeCase{
		{"firewall/rules", rule, `{"match":{"proto":["icmp","tcp"]}}`, "match.icmp_type:conflict"},
		{
			"firewall/rules", rule, `{"match":{"proto":["icmp","tcp"],"dest_port":["22"]}}`,
			"rule target=ACCEPT proto=[icmp tcp] icmp_type=echo-request dest_port=[22]",
		},
	})
}
