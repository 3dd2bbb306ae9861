package resources_test

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
)

func TestServiceReads(t *testing.T) {
	checkReads(t, []readCase{
		{"dropbear/instances", "dropbear\noption PasswordAuth off", `"password_auth":false`},
		{"openvpn/instances", "openvpn\noption remote 'vpn.example 443'", `"remote":["vpn.example 443"]`},
		{"dropbear/instances", "dropbear", `"port":22,`},
		{"dropbear/instances", "dropbear", `"sshkeepalive":300,"idletimeout":0,"maxauthtries":3,"recvwindowsize":null`},
		{"uhttpd/instances", "uhttpd", `"max_requests":3,"max_connections":100,"script_timeout":60`},
		{"uhttpd/certs", "cert", `"commonname":"OpenWrt","days":397,"bits":2048`},
		{"unbound/server", "unbound", `"recursion":"passive","resource_limits":"small","protocol":"mixed"`},
		{"unbound/server", "unbound", `"interface_auto":true,"localservice":true,"hide_binddata":true`},
		{"prometheus_node_exporter_lua/config", "x", `"listen_interface":"loopback","listen_port":9100`},
		{"usteer/config", "usteer", `"enabled":true,"network":null,"syslog":false`},
		{"mwan3/interfaces", "interface", `"enabled":false,"family":"ipv4"`},
		{"mwan3/interfaces", "interface\noption interval 3", `"failure_interval":3,"recovery_interval":3`},
		{"sqm/queues", "queue", `"enabled":false,"download":14698,"upload":2302,"qdisc":"fq_codel"`},
		{"sqm/queues", "queue\noption script layer_cake.qos", `"qdisc":"cake"`},
		{"openvpn/instances", "openvpn", `"enabled":false`},
		{"openvpn/instances", "openvpn\noption enabled 0\noption enable yes", `"enabled":true`},

		// These scripts compare a switch with a number.
		{"sqm/queues", "queue\noption enabled true", `"enabled":false`},
		{"usteer/config", "usteer\noption enabled true", `"enabled":false`},
		{"mwan3/rules", "rule\noption sticky on", `"sticky":false`},

		// No daemon has ever read these spellings.
		{"unbound/server", "unbound\noption dnssec_enabled 1", `"dnssec_enabled":false`},
		{"unbound/server", "unbound\noption validator 1", `"dnssec_enabled":true`},
		{"lldpd/config", "lldpd\noption lldp_capabilities 0", `"lldp_capabilities":true`},
		{"mwan3/interfaces", "interface\noption track_ip 192.0.2.1", `"track_ip":null`},
		{"mwan3/interfaces", "interface\noption flush_conntrack ifup", `"flush_conntrack":null`},
		{"mwan3/policies", "policy\noption use_member m", `"use_members":null`},
		{"vnstat/config", "vnstat\noption interface eth0", `"interfaces":null`},
		{"usteer/config", "usteer\noption ssid_list home", `"ssid_list":null`},
		{"uhttpd/instances", "uhttpd\noption ucode_prefix /a=/b", `"ucode_prefix":null`},
		{"openvpn/instances", "openvpn\noption ncp_ciphers A:B", `"ncp_ciphers":null`},
	})
}

func TestServiceWrites(t *testing.T) {
	checkWrites(t, smallRouter, []writeCase{
		{"system/timeservers", "", `{"use_dhcp":false}`, "server:required"},
		{"unbound/server", "unbound s\noption dnssec_enabled 1", `{"dnssec_enabled":true}`, "unbound validator=1"},
		{"unbound/ext", "other s", `{"enabled":true}`, "unbound_ext enabled=1"},
	})
}

func TestDropbearWrites(t *testing.T) {
	const path = "dropbear/instances"
	checkWritesWith(t, smallRouter, files{"/etc/banner": ""}, []writeCase{
		{path, "", `{}`, "dropbear"},
		{path, "", `{"banner_file":"/etc/banner"}`, "dropbear BannerFile=/etc/banner"},
		{path, "", `{"banner_file":"/etc/nosuch"}`, "banner_file:conflict"},
		{path, "", `{"keyfile":["/etc/banner","/no"],"rsakeyfile":"/no"}`, "keyfile[1]:conflict rsakeyfile:conflict"},
		{path, "dropbear s\noption BannerFile /no", `{"port":2}`, "dropbear BannerFile=/no Port=2"},
		{path, "dropbear s\noption enable 0\noption BannerFile /no", `{"enable":true}`, "banner_file:conflict"},
		{path, "", `{"interface":"lan wg0"}`, "dropbear Interface=lan wg0"},
		{path, "", `{"interface":"lan_6"}`, "dropbear Interface=lan_6"},
		{path, "", `{"interface":"lan guest"}`, "interface:conflict"},
		{path, "", `{"directinterface":"guest"}`, "directinterface:conflict"},
	})
}

func TestUhttpdWrites(t *testing.T) {
	const path = "uhttpd/instances"
	checkWrites(t, "config httpauth me\n", []writeCase{
		{path, "", `{}`, "uhttpd"},
		{path, "", `{"listen_https":["443"]}`, "cert:required key:required"},
		{path, "", `{"listen_https":["443"],"cert":"/c","key":"/k"}`, "uhttpd listen_https=[443] cert=/c key=/k"},
		{
			path, "", `{"error_page":"e","index_page":["i","/i"]}`,
			"error_page:invalid_format index_page[1]:invalid_format",
		},
		{path, "", `{"error_page":"/e","max_requests":1}`, "uhttpd error_page=/e max_requests=1"},
		{path, "", `{"max_requests":0}`, "max_requests:out_of_range"},
		{path, "", `{"lua_prefix":["/a"],"ucode_prefix":["/a=/b"]}`, "lua_prefix[0]:invalid_format"},
		{path, "uhttpd s\noption lua_prefix /a", `{"lua_handler":"/b"}`, "uhttpd lua_prefix=/a lua_handler=/b"},
		{path, "", `{"httpauth":["me"]}`, "uhttpd httpauth=[me]"},
		{path, "", `{"httpauth":["you"]}`, "httpauth[0]:conflict"},
		{path, "", `{"httpauth":["me"],"config":"/c"}`, "httpauth:conflict"},
		{"uhttpd/certs", "", `{"bits":256}`, "bits:out_of_range"},
		{"uhttpd/certs", "", `{"bits":256,"key_type":"ec"}`, "cert bits=256 key_type=ec"},
	})
}

func TestUnboundWrites(t *testing.T) {
	const (
		server, zones = "unbound/server", "unbound/zones"
		forward       = "zone s\noption enabled 1\noption zone_type forward_zone\nlist zone_name .\nlist server a"
		stored        = "zone enabled=1 zone_type=forward_zone zone_name=[.] "
	)
	checkWrites(t, smallRouter, []writeCase{
		{server, "unbound s", `{"listen_port":853,"ttl_min":1801}`, "listen_port:out_of_range ttl_min:out_of_range"},
		{server, "unbound s", `{"listen_port":1024,"ttl_min":1800}`, "unbound listen_port=1024 ttl_min=1800"},
		{server, "unbound s", `{"rate_limit":10}`, "rate_limit:out_of_range"},
		{server, "unbound s", `{"rate_limit":11}`, "unbound rate_limit=11"},
		{server, "unbound s", `{"resource_limits":"huge"}`, "resource_limits:invalid_format"},
		{server, "unbound s", `{"domain_type":"redirect"}`, "domain_type:invalid_format"},
		{server, "unbound s", `{"iface_lan":["lan","guest"]}`, "iface_lan[1]:conflict"},
		{zones, "", `{}`, "zone"},
		{zones, "", `{"enabled":true}`, "server:required zone_name:required zone_type:required"},
		{zones, forward, `{"server":null,"resolv_conf":true}`, stored + "resolv_conf=1"},
		{zones, forward, `{"server":["192.0.2.1@853#dns.example"]}`, stored + "server=[192.0.2.1@853#dns.example]"},
		{zones, forward, `{"server":["127.0.0.1@5053"]}`, "server[0]:conflict"},
		{zones, forward, `{"server":["::1"],"dns_assist":"nsd"}`, stored + "server=[::1] dns_assist=nsd"},
		{
			zones, forward, `{"zone_type":"stub_zone","tls_upstream":true}`,
			"server[0]:invalid_format tls_upstream:conflict",
		},
	})
}

func TestSqmWantsAKernelDevice(t *testing.T) {
	const (
		path   = "sqm/queues"
		router = "config interface lan\noption device br-lan\nconfig interface wan\noption device wan\n" +
			"config interface dsl\noption proto pppoe\noption device eth1\nconfig interface wg0\noption proto wireguard\n" +
			"config interface usb0\nconfig queue on\noption interface eth8\noption enabled 1\n"
	)
	checkWritesWith(t, router, files{"/sys/class/net/usb0/ifindex": "7\n", "/usr/lib/sqm/own.qos": ""}, []writeCase{
		{path, "", `{"interface":"lan"}`, "interface:conflict"},
		{path, "", `{"interface":"br-lan"}`, "queue interface=br-lan"},
		{path, "", `{"interface":"wan"}`, "queue interface=wan"},
		{path, "", `{"interface":"wg0"}`, "queue interface=wg0"},
		{path, "", `{"interface":"usb0"}`, "queue interface=usb0"},
		{path, "", `{"interface":"phy0-ap0"}`, "queue interface=phy0-ap0"},
		{path, "", `{"interface":"a b"}`, "interface:invalid_format"},
		{path, "queue s\noption interface lan", `{"upload":1}`, "queue interface=lan upload=1"},
		{path, "", `{"interface":"eth8"}`, "queue interface=eth8"},
		{path, "", `{"interface":"eth8","enabled":true,"script":"simple.qos"}`, "interface:conflict"},
		{path, "", `{"interface":"eth0","enabled":true}`, "queue interface=eth0 enabled=1"},
		{path, "", `{"interface":"eth0","qdisc":"htb"}`, "qdisc:invalid_format"},
		{
			path, "", `{"interface":"eth0","qdisc":"sfq","script":"own.qos"}`,
			"queue interface=eth0 qdisc=sfq script=own.qos",
		},
		{path, "", `{"interface":"eth0","script":"other.qos"}`, "script:conflict"},
		{path, "", `{"interface":"eth0","iqdisc_opts":"nat \"x"}`, "iqdisc_opts:invalid_format"},
		{
			path, "queue s\noption enabled true\noption script simplest_tbf.qos", `{"enabled":true}`,
			"queue enabled=1 script=simplest_tbf.qos",
		},
		{"vnstat/config", "vnstat s", `{"interfaces":["wan","lan"]}`, "interfaces[1]:conflict"},
		{"vnstat/config", "vnstat s\noption interface wan", `{"interfaces":["wan"]}`, "vnstat interface=[wan]"},
	})
	for id, device := range map[string]string{"lan": "use br-lan", "dsl": "use pppoe-dsl"} {
		w := resources.Write{Verb: resources.Create, Body: []byte(`{"interface":"` + id + `"}`), ULID: "0"}
		_, _, err := find(t, path).Apply(w, everywhere(t, router))
		if err == nil || !strings.Contains(err.Error(), device) {
			t.Errorf("a queue on %s: got %v, want %q", id, err, device)
		}
	}
}

func TestMonitoringWrites(t *testing.T) {
	const exporter, section = "prometheus_node_exporter_lua/config", "prometheus-node-exporter-lua"
	checkWrites(t, smallRouter, []writeCase{
		{"snmpd/agents", "", `{"agentaddress":["UDP:161","UDP6:161"]}`, "agentaddress:invalid_format"},
		{"snmpd/agents", "", `{"agentaddress":["UDP:161,UDP6:161"]}`, "agent agentaddress=[UDP:161,UDP6:161]"},
		{"lldpd/config", "lldpd s", `{"lldp_description":"19\" rack"}`, "lldp_description:invalid_format"},
		{"lldpd/config", "lldpd s", `{"lldp_description":"rack 2"}`, "lldpd lldp_description=rack 2"},
		{exporter, section + " s", `{"listen_interface":"guest"}`, "listen_interface:conflict"},
		{exporter, section + " s", `{"listen_interface":"*"}`, section + " listen_interface=*"},
		{exporter, section + " s", `{"cert":"/c"}`, "key:required"},
		{exporter, section + " s", `{"cert":"/c","key":"/k"}`, section + " cert=/c key=/k"},
		{"usteer/config", "usteer s", `{"network":"guest"}`, "network:conflict"},
	})
}

func TestOpenvpnWrites(t *testing.T) {
	const path = "openvpn/instances"
	checkWritesWith(t, "", files{"/a.ovpn": ""}, []writeCase{
		{path, "", `{"ping":0}`, "openvpn ping=0"},
		{path, "", `{"enabled":true}`, "openvpn enabled=1"},
		{path, "", `{"enabled":true,"config":"/a.ovpn"}`, "openvpn enabled=1 config=/a.ovpn"},
		{path, "", `{"enabled":true,"config":"/b.ovpn"}`, "config:conflict"},
		{path, "openvpn s\noption enable 1", `{"enabled":false}`, "openvpn enabled=0"},
		{path, "openvpn s\noption enable 1\noption enabled 0", `{"enabled":false}`, "openvpn enabled=0"},
		{path, "openvpn s\noption enable 1", `{"verb":4}`, "openvpn enable=1 verb=4"},
		{path, "openvpn s\noption ncp_ciphers A:B", `{"ncp_ciphers":"A:B"}`, "openvpn ncp_ciphers=[A:B]"},
		{path, "", `{"ncp_ciphers":"A B","ncp_disable":true}`, "ncp_ciphers:invalid_format ncp_disable:conflict"},
		{path, "", `{"server":"10.8.0.0/24","keepalive":"10 19"}`, "keepalive:invalid_format server:invalid_format"},
		{path, "", `{"keepalive":"10 20","resolv_retry":"infinite"}`, "openvpn keepalive=10 20 resolv_retry=infinite"},
		{path, "", `{"password":"p"}`, "username:required"},
		{path, "", `{"username":"u","password":"p"}`, "openvpn username=u password=p"},
		{path, "", `{"username":"u","cert_password":"p"}`, "cert_password:conflict"},
	})
}

func TestAnEditedReadSwitchesNothingOn(t *testing.T) {
	for _, c := range []struct{ path, section, from, to, want string }{
		{"openvpn/instances", "openvpn s\noption verb 3", `"verb":3`, `"verb":4`, "openvpn verb=4"},
		{"sqm/queues", "queue s\noption interface a", `"upload":2302`, `"upload":9`, "queue interface=a upload=9"},
		{"mwan3/interfaces", "interface s", `"up":5`, `"up":2`, "interface up=2"},
	} {
		r, config := find(t, c.path), everywhere(t, "config "+c.section+"\n")
		p, _ := config(r.Package)
		body := strings.Replace(string(r.View(p.Section("s")).JSON), c.from, c.to, 1)
		_, s, err := r.Apply(resources.Write{Verb: resources.Replace, ID: "s", Body: []byte(body)}, config)
		if got := describe(s, err); got != c.want {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
}

func TestSomeNamesAreSecretOnlyInTheirPackage(t *testing.T) {
	for where, want := range map[string]bool{
		"snmpd com2sec community": true, "snmpd com2sec6 community": true, "snmpd trap_HostIP Community": true,
		"snmpd access_default CommunityName": true, "snmpd trapsess trapsess": true,
		"frpc conf sk": true, "frps conf sk": true,
		"snmpd com2sec source": false, "freifunk public community": false, "other conf sk": false,
	} {
		w := strings.Fields(where)
		if got := resources.IsSecret(w[0], w[1], w[2]); got != want {
			t.Errorf("%s is secret: %t, want %t", where, got, want)
		}
	}
	checkReads(t, []readCase{{"snmpd/com2secs", "com2sec\noption community look", `"community":"look"`}})
}
