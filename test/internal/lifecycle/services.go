package lifecycle

var services = map[string]Lifecycle{
	"system": {Patch: `"hostname":"edge"`, Patched: "hostname=edge"},
	"system/timeservers": {
		ID:      "ntp",
		Create:  `"server":["ntp.example.org"]`,
		Created: "server=[ntp.example.org]",
		Patch:   `"enable_server":true`, Patched: "enable_server=1",
	},
	"dropbear/instances": {
		Create:  `"port":2222`,
		Created: "Port=2222",
		Patch:   `"password_auth":false`, Patched: "PasswordAuth=0",
	},
	"uhttpd/instances": {
		Create:  `"listen_http":["0.0.0.0:8080"]`,
		Created: "listen_http=[0.0.0.0:8080]",
		Patch:   `"home":"/srv"`, Patched: "home=/srv",
	},
	"uhttpd/certs": {
		Create:  `"commonname":"edge"`,
		Created: "commonname=edge",
		Patch:   `"days":90`, Patched: "days=90",
	},
	"unbound/server": {Patch: `"dnssec_enabled":true`, Patched: "validator=1"},
	"unbound/zones": {
		Create:  `"enabled":true,"zone_type":"forward_zone","zone_name":["."],"server":["192.0.2.53"]`,
		Created: "enabled=1 zone_type=forward_zone zone_name=[.] server=[192.0.2.53]",
		Patch:   `"tls_upstream":true`, Patched: "tls_upstream=1",
	},
	"unbound/srv": {Patch: `"srv_line":["verbosity: 2"]`, Patched: "srv_line=[verbosity: 2]"},
	"unbound/ext": {Patch: `"ext_line":["forward-zone:"]`, Patched: "ext_line=[forward-zone:]"},
	"sqm/queues": {
		Create:  `"interface":"eth0","download":5000`,
		Created: "interface=eth0 download=5000",
		Patch:   `"qdisc":"cake"`, Patched: "qdisc=cake",
	},
	"snmpd/agents": {
		Create:  `"agentaddress":["UDP:1161"]`,
		Created: "agentaddress=[UDP:1161]",
		Patch:   `"agentaddress":["UDP:2161"]`, Patched: "agentaddress=[UDP:2161]",
	},
	"snmpd/com2secs": {
		Create:  `"secname":"ro","source":"default","community":"look"`,
		Created: "secname=ro source=default community=look",
		Patch:   `"source":"localhost"`, Patched: "source=localhost",
	},
	"snmpd/groups": {
		Create:  `"group":"readers"`,
		Created: "group=readers",
		Patch:   `"version":"v2c"`, Patched: "version=v2c",
	},
	"snmpd/accesses": {
		Create:  `"group":"public"`,
		Created: "group=public",
		Patch:   `"read":"all"`, Patched: "read=all",
	},
	"snmpd/system":                        {Patch: `"sys_location":"attic"`, Patched: "sysLocation=attic"},
	"lldpd/config":                        {Patch: `"lldp_class":2`, Patched: "lldp_class=2"},
	"prometheus_node_exporter_lua/config": {Patch: `"listen_port":9200`, Patched: "listen_port=9200"},
	"vnstat/config":                       {Patch: `"interfaces":["eth1"]`, Patched: "interface=[eth1]"},
	"vnstat/interfaces": {
		Create:  `"interface":"eth0"`,
		Created: "interface=eth0",
		Patch:   `"enabled":false`, Patched: "enabled=0",
	},
	"mwan3/globals": {Patch: `"logging":true`, Patched: "logging=1"},
	"mwan3/interfaces": {
		ID:      "wan6",
		Create:  `"family":"ipv4"`,
		Created: "family=ipv4",
		Patch:   `"probe_count":3`, Patched: "count=3",
	},
	"mwan3/members": {
		Create:  `"interface":"wan"`,
		Created: "interface=wan",
		Patch:   `"weight":2`, Patched: "weight=2",
	},
	"mwan3/policies": {
		Create:  `"use_members":["wan_m1_w3"]`,
		Created: "use_member=[wan_m1_w3]",
		Patch:   `"last_resort":"default"`, Patched: "last_resort=default",
	},
	"mwan3/rules": {
		Create:  `"use_policy":"wan_only"`,
		Created: "use_policy=wan_only",
		Patch:   `"proto":"tcp"`, Patched: "proto=tcp",
	},
	"usteer/config": {Patch: `"debug_level":3`, Patched: "debug_level=3"},
	"openvpn/instances": {
		Create:  `"dev":"tun1"`,
		Created: "dev=tun1",
		Patch:   `"client":true`, Patched: "client=1",
	},
}
