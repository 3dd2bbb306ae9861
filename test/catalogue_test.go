package test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/resources"
)

// A lifecycle is what one resource is sent, and what uci must then hold. A
// singleton has no create.
type lifecycle struct {
	create, created string
	patch, patched  string
}

var lifecycles = map[string]lifecycle{
	"firewall/zones":       {`"name":"guest","output_policy":"ACCEPT","network":["lan"]`, "name=guest output=ACCEPT network=[lan]", `"masq":true`, "masq=1"},
	"firewall/rules":       {`"target":"ACCEPT","limit":"10/second","match":{"src_zone":"wan","proto":["icmp"],"icmp_type":["echo-request"]}`, "target=ACCEPT limit=10/second src=wan proto=[icmp] icmp_type=[echo-request]", `"enabled":false`, "enabled=0"},
	"firewall/redirects":   {`"target":"DNAT","match":{"src_zone":"wan"}`, "target=DNAT src=wan", `"name":"web"`, "name=web"},
	"firewall/nat":         {`"target":"MASQUERADE"`, "target=MASQUERADE", `"name":"out"`, "name=out"},
	"firewall/forwardings": {`"src":"wan","dest":"lan"`, "src=wan dest=lan", `"family":"ipv6"`, "family=ipv6"},
	"firewall/ipsets":      {`"name":"blocked","match":["src_net"],"entry":["192.0.2.0/24"]`, "name=blocked match=[src_net] entry=[192.0.2.0/24]", `"maxelem":64`, "maxelem=64"},
	"firewall/defaults":    {patch: `"drop_invalid":true`, patched: "drop_invalid=1"},

	"network/interfaces":      {`"device":"eth9","proto":"pppoe","username":"me@isp","password":"it's secret"`, "device=eth9 proto=pppoe username=me@isp password=it's secret", `"mtu":1492`, "mtu=1492"},
	"network/devices":         {`"name":"br-guest","type":"bridge","ports":["lan4"]`, "name=br-guest type=bridge ports=[lan4]", `"mtu":9000`, "mtu=9000"},
	"network/routes":          {`"interface":"lan","target":"10.9.0.0/16"`, "interface=lan target=10.9.0.0/16", `"metric":5`, "metric=5"},
	"network/rules":           {`"src":"10.9.0.0/16","lookup":100`, "src=10.9.0.0/16 lookup=100", `"in":"lan"`, "in=lan"},
	"network/bridge_vlans":    {`"device":"br-lan","vlan":30`, "device=br-lan vlan=30", `"ports":["lan1:t"]`, "ports=[lan1:t]"},
	"network/wireguard_peers": {`"interface":"wg0","public_key":"` + key("E") + `"`, "public_key=" + key("E"), `"description":"phone"`, "description=phone"},

	"wireless/devices":    {`"type":"mac80211","channel":"auto"`, "type=mac80211 channel=auto", `"country":"DE"`, "country=DE"},
	"wireless/interfaces": {`"device":"radio0","ssid":"guest","encryption":"psk2","key":"long enough"`, "device=radio0 ssid=guest encryption=psk2 key=long enough", `"mode":"ap"`, "mode=ap"},

	"dhcp/hosts":   {`"macs":["02:00:00:00:00:09"],"ip":"192.168.1.9"`, "mac=02:00:00:00:00:09 ip=192.168.1.9", `"name":"nas"`, "name=nas"},
	"dhcp/domains": {`"name":"nas.lan","ip":"192.168.1.9"`, "name=nas.lan ip=192.168.1.9", `"ip":"fd00::9"`, "ip=fd00::9"},
	"dhcp/servers": {`"interface":"eth1","start":10`, "interface=eth1 start=10", `"leasetime":"1h"`, "leasetime=1h"},
	"dhcp/dnsmasq": {patch: `"server":["192.0.2.53"]`, patched: "server=[192.0.2.53]"},
	"dhcp/odhcpd":  {patch: `"loglevel":7`, patched: "loglevel=7"},

	"system":             {patch: `"hostname":"edge"`, patched: "hostname=edge"},
	"system/timeservers": {`"server":["ntp.example.org"]`, "server=[ntp.example.org]", `"enable_server":true`, "enable_server=1"},
	"dropbear/instances": {`"port":2222`, "Port=2222", `"password_auth":false`, "PasswordAuth=0"},
	"uhttpd/instances":   {`"listen_http":["0.0.0.0:8080"]`, "listen_http=[0.0.0.0:8080]", `"home":"/srv"`, "home=/srv"},
	"uhttpd/certs":       {`"commonname":"edge"`, "commonname=edge", `"days":90`, "days=90"},
	"unbound/server":     {patch: `"dnssec_enabled":true`, patched: "validator=1"},
	"unbound/srv":        {patch: `"srv_line":["verbosity: 2"]`, patched: "srv_line=[verbosity: 2]"},
	"unbound/ext":        {patch: `"ext_line":["forward-zone:"]`, patched: "ext_line=[forward-zone:]"},
	"sqm/queues":         {`"interface":"eth0","download":5000`, "interface=eth0 download=5000", `"qdisc":"cake"`, "qdisc=cake"},

	"snmpd/agents":   {`"agentaddress":["UDP:1161"]`, "agentaddress=[UDP:1161]", `"agentaddress":["UDP:2161"]`, "agentaddress=[UDP:2161]"},
	"snmpd/com2secs": {`"secname":"ro","source":"default","community":"look"`, "secname=ro source=default community=look", `"source":"localhost"`, "source=localhost"},
	"snmpd/groups":   {`"group":"readers"`, "group=readers", `"version":"v2c"`, "version=v2c"},
	"snmpd/accesses": {`"group":"public"`, "group=public", `"read":"all"`, "read=all"},
	"snmpd/system":   {patch: `"sys_location":"attic"`, patched: "sysLocation=attic"},

	"lldpd/config":                        {patch: `"lldp_class":2`, patched: "lldp_class=2"},
	"prometheus_node_exporter_lua/config": {patch: `"listen_port":9200`, patched: "listen_port=9200"},
	"vnstat/config":                       {patch: `"interfaces":["eth1"]`, patched: "interface=[eth1]"},
	"vnstat/interfaces":                   {`"interface":"eth0"`, "interface=eth0", `"enabled":false`, "enabled=0"},

	"mwan3/globals":     {patch: `"logging":true`, patched: "logging=1"},
	"mwan3/interfaces":  {`"family":"ipv4"`, "family=ipv4", `"probe_count":3`, "count=3"},
	"mwan3/members":     {`"interface":"wan"`, "interface=wan", `"weight":2`, "weight=2"},
	"mwan3/policies":    {`"use_members":["wan_m1_w3"]`, "use_member=[wan_m1_w3]", `"last_resort":"default"`, "last_resort=default"},
	"mwan3/rules":       {`"use_policy":"wan_only"`, "use_policy=wan_only", `"proto":"tcp"`, "proto=tcp"},
	"usteer/config":     {patch: `"debug_level":3`, patched: "debug_level=3"},
	"openvpn/instances": {`"dev":"tun1"`, "dev=tun1", `"client":true`, "client=1"},
}

func TestEveryResourceIsCreatedReadUpdatedAndDeleted(t *testing.T) {
	t.Parallel()
	for version, catalogue := range map[string][]*resources.Resource{"v3": resources.All(), "v2": resources.V2()} {
		t.Run(version, func(t *testing.T) {
			r := started(t)
			c := r.caller
			if version == "v2" {
				c = c.v2()
			}
			c = c.documented()
			for _, resource := range catalogue {
				l, ok := lifecycles[resource.Path]
				switch {
				case !ok:
					t.Errorf("%s has no lifecycle", resource.Path)
				case resource.Singleton():
					l.update(c, resource, "")
				default:
					l.live(c, resource)
				}
			}
		})
	}
}

func (l lifecycle) live(c *caller, resource *resources.Resource) {
	r, before, path := c.router, c.router.files(), "/"+resource.Path
	stored := func() string { return strings.Join(r.options(resource.Package, "made"), " ") }

	made := c.call("POST", path, `{"id":"made",`+l.create+`}`).ok()
	equal(r.t, path+" created", stored(), l.created)
	equal(r.t, path+" read", c.get(path+"/made").ok().has("ETag", made.header.Get("ETag")).body, made.body)
	shows(made, resource, l.create)
	contains(r.t, strings.Join(c.get(path).ids(), " "), "made")

	l.update(c, resource, "made")
	c.call("PUT", path+"/made", "{"+l.create+"}").ok()
	equal(r.t, path+" replaced", stored(), l.created)

	c.call("DELETE", path+"/made", "").want(204)
	c.get(path+"/made").refused(404, "not_found")
	r.wantFiles(before)
}

// update checks that a PATCH stores one option, and leaves every other alone.
func (l lifecycle) update(c *caller, resource *resources.Resource, id string) {
	r, path := c.router, "/"+resource.Path+"/"+id
	path = strings.TrimSuffix(path, "/")
	section := decode[identified](c.get(path).ok()).ID
	option, _, _ := strings.Cut(l.patched, "=")
	want := slices.DeleteFunc(r.options(resource.Package, section), func(o string) bool { return strings.HasPrefix(o, option+"=") })

	c.call("PATCH", path, "{"+l.patch+"}").ok().has("X-Reload-Status", statusInSandbox(resource))
	equal(r.t, path+" patched", slices.Sorted(slices.Values(r.options(resource.Package, section))), slices.Sorted(slices.Values(append(want, l.patched))))
	shows(c.get(path).ok(), resource, l.patch)
}

// statusInSandbox allows for unbound being stopped there.
func statusInSandbox(resource *resources.Resource) string {
	if len(resource.Reloads) == 1 && strings.TrimSuffix(resource.Reloads[0], "?") == "unbound" {
		return "no_reload"
	}
	return "ok"
}

// shows checks that an answer repeats each plain member that was sent, unless that is secret.
func shows(a answer, resource *resources.Resource, members string) {
	a.t.Helper()
	got := decode[map[string]json.RawMessage](a)
	spaceless := cmp.Transformer("compact", func(raw json.RawMessage) string { return string(encode(a.t, raw)) })
	for name, want := range decode[map[string]json.RawMessage](answer{t: a.t, body: "{" + members + "}"}) {
		if slices.ContainsFunc(resource.Fields, func(f resources.Field) bool { return f.Name == name && f.Secret }) {
			lacks(a.t, a.body, string(want))
			name, want = "has_"+name, json.RawMessage("true")
		}
		if want[0] != '{' && !cmp.Equal(got[name], want, spaceless) {
			a.t.Errorf("%s: %s is %s, want %s", a.request, name, got[name], want)
		}
	}
}
