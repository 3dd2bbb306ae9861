// Package lifecycle has, for each resource of the catalogue, the bodies that create and change one.
package lifecycle

import (
	"github.com/uapi/uapi/test/internal/rig"
)

// A Lifecycle is what one resource is sent, and what uci must then hold. A
// singleton has no create.
type Lifecycle struct {
	Create, Created string
	Patch, Patched  string
}

// All is keyed by the resource's path.
var All = map[string]Lifecycle{
	"firewall/zones":       {`"name":"guest","output_policy":"ACCEPT","network":["lan"]`, "name=guest output=ACCEPT network=[lan]", `"masq":true`, "masq=1"},
	"firewall/rules":       {`"target":"ACCEPT","limit":"10/second","match":{"src_zone":"wan","proto":["icmp"],"icmp_type":["echo-request"]}`, "target=ACCEPT limit=10/second src=wan proto=[icmp] icmp_type=[echo-request]", `"enabled":false`, "enabled=0"},
	"firewall/redirects":   {`"target":"DNAT","match":{"src_zone":"wan"}`, "target=DNAT src=wan", `"name":"web"`, "name=web"},
	"firewall/nat":         {`"target":"MASQUERADE"`, "target=MASQUERADE", `"name":"out"`, "name=out"},
	"firewall/forwardings": {`"src":"wan","dest":"lan"`, "src=wan dest=lan", `"family":"ipv6"`, "family=ipv6"},
	"firewall/ipsets":      {`"name":"blocked","match":["src_net"],"entry":["192.0.2.0/24"]`, "name=blocked match=[src_net] entry=[192.0.2.0/24]", `"maxelem":64`, "maxelem=64"},
	"firewall/defaults":    {Patch: `"drop_invalid":true`, Patched: "drop_invalid=1"},

	"network/interfaces":      {`"device":"eth9","proto":"pppoe","username":"me@isp","password":"it's secret"`, "device=eth9 proto=pppoe username=me@isp password=it's secret", `"mtu":1492`, "mtu=1492"},
	"network/devices":         {`"name":"br-guest","type":"bridge","ports":["lan4"]`, "name=br-guest type=bridge ports=[lan4]", `"mtu":9000`, "mtu=9000"},
	"network/routes":          {`"interface":"lan","target":"10.9.0.0/16"`, "interface=lan target=10.9.0.0/16", `"metric":5`, "metric=5"},
	"network/rules":           {`"src":"10.9.0.0/16","lookup":100`, "src=10.9.0.0/16 lookup=100", `"in":"lan"`, "in=lan"},
	"network/bridge_vlans":    {`"device":"br-lan","vlan":30`, "device=br-lan vlan=30", `"ports":["lan1:t"]`, "ports=[lan1:t]"},
	"network/wireguard_peers": {`"interface":"wg0","public_key":"` + rig.WireGuardKey("E") + `"`, "public_key=" + rig.WireGuardKey("E"), `"description":"phone"`, "description=phone"},

	"wireless/devices":    {`"type":"mac80211","channel":"auto"`, "type=mac80211 channel=auto", `"country":"DE"`, "country=DE"},
	"wireless/interfaces": {`"device":"radio0","ssid":"guest","encryption":"psk2","key":"long enough"`, "device=radio0 ssid=guest encryption=psk2 key=long enough", `"mode":"ap"`, "mode=ap"},

	"dhcp/hosts":   {`"macs":["02:00:00:00:00:09"],"ip":"192.168.1.9"`, "mac=02:00:00:00:00:09 ip=192.168.1.9", `"name":"nas"`, "name=nas"},
	"dhcp/domains": {`"name":"nas.lan","ip":"192.168.1.9"`, "name=nas.lan ip=192.168.1.9", `"ip":"fd00::9"`, "ip=fd00::9"},
	"dhcp/servers": {`"interface":"eth1","start":10`, "interface=eth1 start=10", `"leasetime":"1h"`, "leasetime=1h"},
	"dhcp/dnsmasq": {Patch: `"server":["192.0.2.53"]`, Patched: "server=[192.0.2.53]"},
	"dhcp/odhcpd":  {Patch: `"loglevel":7`, Patched: "loglevel=7"},

	"system":             {Patch: `"hostname":"edge"`, Patched: "hostname=edge"},
	"system/timeservers": {`"server":["ntp.example.org"]`, "server=[ntp.example.org]", `"enable_server":true`, "enable_server=1"},
	"dropbear/instances": {`"port":2222`, "Port=2222", `"password_auth":false`, "PasswordAuth=0"},
	"uhttpd/instances":   {`"listen_http":["0.0.0.0:8080"]`, "listen_http=[0.0.0.0:8080]", `"home":"/srv"`, "home=/srv"},
	"uhttpd/certs":       {`"commonname":"edge"`, "commonname=edge", `"days":90`, "days=90"},
	"unbound/server":     {Patch: `"dnssec_enabled":true`, Patched: "validator=1"},
	"unbound/srv":        {Patch: `"srv_line":["verbosity: 2"]`, Patched: "srv_line=[verbosity: 2]"},
	"unbound/ext":        {Patch: `"ext_line":["forward-zone:"]`, Patched: "ext_line=[forward-zone:]"},
	"sqm/queues":         {`"interface":"eth0","download":5000`, "interface=eth0 download=5000", `"qdisc":"cake"`, "qdisc=cake"},

	"snmpd/agents":   {`"agentaddress":["UDP:1161"]`, "agentaddress=[UDP:1161]", `"agentaddress":["UDP:2161"]`, "agentaddress=[UDP:2161]"},
	"snmpd/com2secs": {`"secname":"ro","source":"default","community":"look"`, "secname=ro source=default community=look", `"source":"localhost"`, "source=localhost"},
	"snmpd/groups":   {`"group":"readers"`, "group=readers", `"version":"v2c"`, "version=v2c"},
	"snmpd/accesses": {`"group":"public"`, "group=public", `"read":"all"`, "read=all"},
	"snmpd/system":   {Patch: `"sys_location":"attic"`, Patched: "sysLocation=attic"},

	"lldpd/config":                        {Patch: `"lldp_class":2`, Patched: "lldp_class=2"},
	"prometheus_node_exporter_lua/config": {Patch: `"listen_port":9200`, Patched: "listen_port=9200"},
	"vnstat/config":                       {Patch: `"interfaces":["eth1"]`, Patched: "interface=[eth1]"},
	"vnstat/interfaces":                   {`"interface":"eth0"`, "interface=eth0", `"enabled":false`, "enabled=0"},

	"mwan3/globals":     {Patch: `"logging":true`, Patched: "logging=1"},
	"mwan3/interfaces":  {`"family":"ipv4"`, "family=ipv4", `"probe_count":3`, "count=3"},
	"mwan3/members":     {`"interface":"wan"`, "interface=wan", `"weight":2`, "weight=2"},
	"mwan3/policies":    {`"use_members":["wan_m1_w3"]`, "use_member=[wan_m1_w3]", `"last_resort":"default"`, "last_resort=default"},
	"mwan3/rules":       {`"use_policy":"wan_only"`, "use_policy=wan_only", `"proto":"tcp"`, "proto=tcp"},
	"usteer/config":     {Patch: `"debug_level":3`, Patched: "debug_level=3"},
	"openvpn/instances": {`"dev":"tun1"`, "dev=tun1", `"client":true`, "client=1"},
}
