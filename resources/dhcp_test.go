package resources_test

import (
	"strconv"
	"strings"
	"testing"
)

const dhcpRouter = `
config dnsmasq one
config dnsmasq two
config interface lan
	option proto static
	option ipaddr 192.168.0.1
	option netmask 255.255.254.0
config interface guest
	option proto static
	list ipaddr 10.0.0.1/25
`

func TestDHCPReads(t *testing.T) {
	checkReads(t, []readCase{
		{"dhcp/dnsmasq", "dnsmasq", `"domainneeded":false,"boguspriv":true,"authoritative":false,"readethers":false`},
		{"dhcp/dnsmasq", "dnsmasq", `"leasefile":"/tmp/dhcp.leases"`},
		{"dhcp/dnsmasq", "dnsmasq", `"cachesize":150,"port":53`},
		{"dhcp/dnsmasq", "dnsmasq\noption server 192.0.2.53\noption address /a/#", `"server":null,"address":null`},
		{"dhcp/dnsmasq", "dnsmasq\noption dhcp_option '3 6'", `"dhcp_option":["3","6"]`},
		{"dhcp/hosts", "host\noption match_tag a", `"match_tag":null,"dns":false,"broadcast":false`},
		{"dhcp/hosts", "host\noption enable 0", `"enable":false`},
		{"dhcp/hosts", "host\nlist duid 0001\nlist duid 0002", `"duid":"0001 0002"`},
		{"dhcp/servers", "dhcp", `"leasetime":"12h"`},
		{"dhcp/servers", "dhcp", `"ra":"disabled","dhcpv6":null,"dhcpv4":null,"ra_default":0`},
		{"dhcp/servers", "dhcp\noption ra_slaac off", `"ra_slaac":true`},
		{"dhcp/servers", "dhcp\noption ignore yes", `"ignore":true`},
		{"dhcp/servers", "dhcp\noption ra_management 2", `"ra_slaac":null`},
		{"dhcp/servers", "dhcp\noption ra_management 2\nlist ra_flags none", `"ra_slaac":true`},
		{"dhcp/odhcpd", "odhcpd\noption maindhcp yes", `"maindhcp":false`},
		{"dhcp/odhcpd", "odhcpd", `"loglevel":4`},
	})
}

func TestDHCPPools(t *testing.T) {
	const path, pool = "dhcp/servers", "dhcp s\noption interface lan"
	checkWrites(t, dhcpRouter, []writeCase{
		{path, pool, `{"start":256,"limit":255}`, "dhcp interface=lan start=256 limit=255"},
		{path, pool, `{"start":512}`, "start:out_of_range"},
		{path, pool, `{"start":512,"netmask":"22"}`, "dhcp interface=lan start=512 netmask=22"},
		{path, "", `{"interface":"guest","start":128}`, "start:out_of_range"},
		{path, pool, `{"limit":0}`, "limit:out_of_range"},
		{path, pool, `{"limit":0,"ignore":true}`, "dhcp interface=lan limit=0 ignore=1"},
		{path, pool, `{"dhcp_option":["3","192.0.2.53"]}`, "dhcp_option[1]:invalid_format"},
		{path, pool + "\nlist dhcp_option typo", `{"limit":5}`, "dhcp interface=lan dhcp_option=[typo] limit=5"},
		{path, pool, `{"domain":"a,b"}`, "domain:invalid_format"},
		{path, pool, `{"domain":"a b"}`, "dhcp interface=lan domain=a b"},
		{path, pool, `{"ntp":["time.example","::"],"dns":["::"]}`, "dns[0]:invalid_format ntp[1]:invalid_format"},
		{
			path, pool, `{"ra_mininterval":451,"ra_lifetime":599}`,
			"ra_lifetime:out_of_range ra_mininterval:out_of_range",
		},
		{path, pool, `{"ra_mininterval":450,"ra_lifetime":0}`, "dhcp interface=lan ra_mininterval=450 ra_lifetime=0"},
		{path, pool, `{"ra_pref64":"64:ff9b::/95"}`, "ra_pref64:invalid_format"},
		{path, pool, `{"dnr":["1 dns.example ::1 alpn=dot"]}`, "dhcp interface=lan dnr=[1 dns.example ::1 alpn=dot]"},
		{path, pool, `{"dnr":["0 dns.example"]}`, "dnr[0]:invalid_format"},
	})
}

func TestDnsmasqSettings(t *testing.T) {
	const path, bare = "dhcp/dnsmasq", "dnsmasq s"
	checkWritesWith(t, "", files{"/etc/leases": ""}, []writeCase{
		{path, bare + "\noption server 192.0.2.53", `{"server":["192.0.2.53"]}`, "dnsmasq server=[192.0.2.53]"},
		{path, bare, `{"fqdn":true,"enable_tftp":true}`, "domain:required tftp_root:required"},
		{path, bare, `{"fqdn":false,"enable_tftp":false}`, "dnsmasq fqdn=0 enable_tftp=0"},
		{path, bare, `{"minport":2000,"maxport":1999}`, "maxport:out_of_range"},
		{path, bare, `{"minport":2000,"maxport":2000}`, "dnsmasq minport=2000 maxport=2000"},
		{path, bare, `{"dnssec":true}`, "dnssec:conflict"},
		{path, bare, `{"dhcphostsfile":"/etc/none"}`, "dhcphostsfile:conflict"},
		{path, bare, `{"dhcphostsfile":"/etc/leases"}`, "dnsmasq dhcphostsfile=/etc/leases"},
	})
	checkWritesWith(t, "", files{"/usr/share/dnsmasq/trust-anchors.conf": ""}, []writeCase{
		{path, bare, `{"dnssec":true}`, "dnsmasq dnssec=1"},
		{path, bare, `{"dnssec":true,"cachesize":149}`, "cachesize:out_of_range"},
	})
}

func TestWhatTheBasicDnsmasqLacks(t *testing.T) {
	for _, list := range []string{"/lib/apk/packages/dnsmasq.list", "/usr/lib/opkg/info/dnsmasq.list"} {
		checkWritesWith(t, dhcpRouter, files{list: "/usr/sbin/dnsmasq\n"}, []writeCase{
			{"dhcp/servers", "", `{"interface":"lan","dhcp_option":["option6:23,[::]"]}`, "dhcp_option:conflict"},
			{"dhcp/tags", "", `{"dhcp_option":["option6:23,[::]"]}`, "dhcp_option:conflict"},
			{"dhcp/tags", "", `{"dhcp_option":["3"]}`, "tag dhcp_option=[3]"},
			{"dhcp/ipsets", "", `{"name":["vpn"],"domain":["a"]}`, "name:conflict"},
			{"dhcp/relays", "", `{"local_addr":"2001:db8::7","server_addr":"2001:db8::9"}`, "local_addr:conflict"},
			{"dhcp/dnsmasq", "dnsmasq s", `{"dbus":true}`, "dbus:conflict"},
			{"dhcp/dnsmasq", "dnsmasq s", `{"connmark_allowlist_enable":1}`, "connmark_allowlist_enable:conflict"},
		})
	}
}

func TestDnsmasqSyntax(t *testing.T) {
	// dnsmasq would read the end of so long a line as a setting of its own.
	long := strings.Repeat("/a", 512)
	for _, c := range []struct {
		field     string
		good, bad []string
	}{
		{"domain", []string{"lan", "#", "lan,10.0.0.0/8,local"}, []string{"my lan", "/lan/", "lan," + long}},
		{"local", []string{"/lan/", "/a/b/", "//"}, []string{"lan", "/lan", long + "/"}},
		{"leasefile", []string{"/tmp/l"}, []string{`/tmp/"l`, long}},
		{
			"server[0]",
			[]string{
				"8.8.8.8#53", "/a/b/::1", "/*.a/#", "/a/", "fe80::1%eth0", "1.1.1.1@eth0@10.0.0.1#5", "dns.example",
			},
			[]string{
				"8.8.8.8:53", "[::1]:53", "8.8.8", "1.1.1.1#65536", "1.1.1.1@::1", "https://a/b", "1.1.1.1,8.8.8.8",
			},
		},
		{"address[0]", []string{"/a/1.2.3.4", "/#/::", "/a/#", "/a/"}, []string{"/a/b", "a/1.2.3.4", "/é/#"}},
		{"rev_server[0]", []string{"10.0.0.0/8,10.0.0.53#53"}, []string{"lan,10.0.0.53", "::/0,::1"}},
		{"filter_rr[0]", []string{"https", "A,65"}, []string{"AAA"}},
		{"interface[0]", []string{"br-lan"}, []string{strings.Repeat("a", 1024)}},
		{"pxe_service[0]", []string{`tag:a,x86PC,"A, B",pxelinux`}, []string{"x86,A", `x86PC,"A`}},
		{
			"dhcp_option[0]",
			[]string{
				"3", "6,10.0.0.1, 10.0.0.2", "tag:!a,option:Router,0.0.0.0", "121,10.0.0.0/8,10.0.0.1", "66,1.2",
				"vendor:MSFT,2,1i", "encap:175,6,a", "option6:dns-server,[::]", "43,01:02", `252,"\n"`, `224,"1.2"`,
			},
			[]string{
				"10.0.0.1", "dns-server,10.0.0.1", "option:dns,10.0.0.1", "option:6,10.0.0.1",
				"6,dns.example", "6,::1", "3,",
				"43,1", "option6:24,a/b", "option6:56,[1:2]",
				"256,a", "224,1.2", `15,"a`, "15,a #b", "option6:23,10.0.0.1", "15," + strings.Repeat("a", 256),
			},
		},
	} {
		name, isList := strings.CutSuffix(c.field, "[0]")
		write := func(value string) writeCase {
			text := strconv.Quote(value)
			if isList {
				text, value = "["+text+"]", "["+value+"]"
			}
			body := `{"` + name + `":` + text + `}`
			return writeCase{"dhcp/dnsmasq", "dnsmasq s", body, "dnsmasq " + name + "=" + value}
		}
		var cases []writeCase
		for _, value := range c.good {
			cases = append(cases, write(value))
		}
		for _, value := range c.bad {
			refused := write(value)
			refused.want = c.field + ":invalid_format"
			cases = append(cases, refused)
		}
		checkWrites(t, "", cases)
	}
}

func TestDNSRecords(t *testing.T) {
	const (
		aliases = "config cname\noption cname www,ftp\noption target nas\noption instance one\n"
		sip     = `"srv":"_sip._udp","target":"a","port":1,"weight":5`
	)
	domains := strings.Repeat(`"video.example",`, 80) + `"a"`
	checkWrites(t, dhcpRouter+aliases, []writeCase{
		{"dhcp/domains", "", `{"name":"a b.lan","ip":"::1"}`, "domain name=a b.lan ip=::1"},
		{"dhcp/cnames", "", `{"cname":"FTP.","target":"a"}`, "cname:conflict"},
		{"dhcp/cnames", "", `{"cname":"a,a","target":"b"}`, "cname:conflict"},
		{"dhcp/cnames", "", `{"cname":"ftp","target":"a","instance":"two"}`, "cname cname=ftp target=a instance=two"},
		{"dhcp/cnames", "", `{"cname":"nas","target":"www"}`, "target:conflict"},
		{"dhcp/cnames", "", `{"cname":"*.a","target":"www"}`, "cname cname=*.a target=www"},
		{"dhcp/srvhosts", "", `{` + sip + `}`, "class:required"},
		{"dhcp/srvhosts", "", `{` + sip + `,"class":0}`, "srvhost srv=_sip._udp target=a port=1 class=0 weight=5"},
		{"dhcp/hostrecords", "", `{"name":["a"],"ip":["10.0.0.1","::1"]}`, "hostrecord name=a ip=[10.0.0.1 ::1]"},
		{"dhcp/hostrecords", "", `{"name":["60"],"ip":["::1","::2"]}`, "ip:conflict name[0]:invalid_format"},
		{
			"dhcp/dnsrrs", "", `{"rrname":"a","rrnumber":0,"hexdata":"0x1"}`,
			"hexdata:invalid_format rrnumber:out_of_range",
		},
		{"dhcp/ipsets", "", `{"name":["vpn"],"domain":[` + domains + `]}`, "domain:out_of_range"},
		{"dhcp/ipsets", "", `{"name":["vpn"],"domain":["a"]}`, "ipset name=[vpn] domain=[a]"},
	})
}

func TestDHCPClientClasses(t *testing.T) {
	const relay = `"local_addr":"10.0.0.1",`
	checkWrites(t, dhcpRouter, []writeCase{
		{"dhcp/tags", "", `{"dhcp_option":["6,10.0.0.1, 10.0.0.2"]}`, "dhcp_option[0]:invalid_format"},
		{"dhcp/tags", "", `{"dhcp_option":["6,10.0.0.1,10.0.0.2"]}`, "tag dhcp_option=[6,10.0.0.1,10.0.0.2]"},
		{"dhcp/matches", "", `{"networkid":"64","match":"PXEClient"}`, "match:invalid_format networkid:invalid_format"},
		{
			"dhcp/matches", "", `{"networkid":"a","match":"option:hostname,tv"}`,
			"match networkid=a match=option:hostname,tv",
		},
		{"dhcp/vendorclasses", "", `{"networkid":"a","vendorclass":"A, Inc"}`, "vendorclass:invalid_format"},
		{"dhcp/userclasses", "", `{"networkid":"a","userclass":"\"A, B\""}`, `userclass networkid=a userclass="A, B"`},
		{"dhcp/boots", "", `{"filename":"a","serveraddress":"10.0.0.2"}`, "servername:required"},
		{"dhcp/boots", "", `{"filename":"a","networkid":"!ipxe"}`, "boot filename=a networkid=!ipxe"},
		{"dhcp/relays", "", `{` + relay + `"server_addr":"::1"}`, "server_addr:conflict"},
		{"dhcp/relays", "", `{` + relay + `"server_addr":"eth0","interface":"lan"}`, "server_addr:conflict"},
		{"dhcp/relays", "", `{` + relay + `"server_addr":"eth0"}`, "relay local_addr=10.0.0.1 server_addr=eth0"},
	})
}
