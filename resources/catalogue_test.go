package resources_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
)

func find(t *testing.T, path string) *resources.Resource {
	t.Helper()
	all := resources.All()
	i := slices.IndexFunc(all, func(r *resources.Resource) bool { return r.Path == path })
	if i < 0 {
		t.Fatalf("there is no %s", path)
	}
	return all[i]
}

// everywhere gives the same text for every package.
func everywhere(t *testing.T, text string) resources.Config {
	t.Helper()
	p, err := uci.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return func(string) (*uci.Package, error) { return p, nil }
}

func TestDeclarationsAreWhole(t *testing.T) {
	for _, r := range resources.All() {
		if r.Doc == "" || len(r.Reloads) == 0 || !uci.ValidPackage(r.Package) {
			t.Errorf("%s is incomplete", r.Path)
		}
		seen := map[string]bool{}
		for _, f := range r.Fields {
			if f.Doc == "" || seen[f.Name] || !uci.ValidName(f.StoredAs()) {
				t.Errorf("%s: %s is undocumented, repeated or unstorable", r.Path, f.Name)
			}
			if f.Default != "" && f.Enum != nil && !slices.Contains(f.Enum, f.Default) {
				t.Errorf("%s: the default of %s is not in its enum", r.Path, f.Name)
			}
			seen[f.Name] = true
		}
		view := r.View(&uci.Section{Type: r.Type}).AppendTo(nil, nil)
		if !json.Valid(view) || strings.Count(string(view), `"match"`) > 1 {
			t.Errorf("%s reads as %s", r.Path, view)
		}
	}
}

func TestReadsFollowTheDaemon(t *testing.T) {
	for _, c := range []struct{ path, section, want string }{
		{"firewall/zones", "zone\noption masq yes", `"masq":true`},
		{"firewall/zones", "zone\noption masq enabled", `"masq":false`},
		{"firewall/zones", "zone\noption network 'wan  wan6'", `"network":["wan","wan6"]`},
		{"firewall/defaults", "defaults\noption synflood_rate 25/s", `"synflood_rate":25`},
		{"network/devices", "device\noption ipv6 no", `"ipv6":true`},
		{"network/devices", "device\noption ipv6 false", `"ipv6":false`},
		{"network/interfaces", "interface\noption disabled true", `"disabled":false`},
		{
			"network/interfaces", "interface\noption proto static\nlist ipaddr 10.0.0.1/8\nlist ipaddr 10.0.0.2/8",
			`"ipaddr":"10.0.0.1/8"`,
		},
		{"network/interfaces", "interface\noption proto dhcp\noption broadcast 1", `"broadcast_flag":true`},
		{
			"network/routes", "route\noption table main\noption metric 0x10\noption mtu 010",
			`"table":254,"metric":16,"mtu":8`,
		},
		{"network/routes", "route\noption metric high", `"metric":null`},
		{"network/wireguard_peers", "wireguard_wg_0", `"interface":"wg_0"`},
		{"wireless/devices", "wifi-device\noption channel auto", `"channel":"auto"`},
		{"wireless/devices", "wifi-device\noption channel 36", `"channel":36`},
		{"dropbear/instances", "dropbear\noption PasswordAuth off", `"password_auth":false`},
		{"openvpn/instances", "openvpn\noption remote 'vpn.example 443'", `"remote":["vpn.example 443"]`},
		{"unbound/server", "unbound\noption dnssec_enabled 1", `"dnssec_enabled":true`},
	} {
		p, _ := everywhere(t, "config "+c.section+"\n")("")
		if got := string(find(t, c.path).View(p.Sections()[0]).JSON); !strings.Contains(got, c.want) {
			t.Errorf("%q reads as %s, want %s", c.section, got, c.want)
		}
	}
}

const zeroKey = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="

// Each case patches section s, or creates one if it gives none. want is the faults
// as field:code, or else the stored section.
func TestWrites(t *testing.T) {
	const around = "config zone\noption name lan\nconfig interface lan\nconfig interface wg0\noption proto wireguard\n"
	for _, c := range []struct{ path, section, body, want string }{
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
		{"network/interfaces", "", `{"proto":"static","ipaddr":"10.0.0.1"}`, "ipaddrs:required"},
		{
			"network/interfaces", "",
			`{"proto":"dhcp","netmask":"255.0.0.0","nohostroute":false,"gateway":null}`,
			"netmask:conflict",
		},
		{
			"network/interfaces", "",
			`{"proto":"static","ipaddrs":["10.0.0.1"],"netmask":"255.0.255.0","mtu":67}`,
			"mtu:out_of_range netmask:invalid_format",
		},
		{
			"network/interfaces", "",
			`{"proto":"dhcpv6","ip6prefix":"2001:db8::/48"}`,
			"interface proto=dhcpv6 ip6prefix=[2001:db8::/48]",
		},
		{
			"network/interfaces", "",
			`{"id":"sixteen_letters_","proto":"wireguard"}`,
			"addresses:required id:invalid_format private_key:required",
		},
		{
			"network/interfaces", "interface s\noption proto 6in4\noption peeraddr x",
			`{"mtu":1280}`,
			"interface proto=6in4 peeraddr=x mtu=1280",
		},
		{"network/interfaces", "interface s\noption proto 6in4", `{"proto":"6in4"}`, "proto:not_in_enum"},
		{
			"network/interfaces", "interface s\noption proto dhcp\noption broadcast 1\noption mtu 1400",
			`{"proto":"static","ip6addrs":["fd00::1/64"]}`,
			"interface proto=static mtu=1400 ip6addr=[fd00::1/64]",
		},
		{
			"network/interfaces",
			"interface s\noption proto wireguard\noption disabled 1\nconfig wireguard_s\noption public_key short",
			`{"disabled":false}`,
			"disabled:conflict",
		},
		{
			"network/routes", "",
			`{"target":"10.0.0.0/8","type":"blackhole","interface":"gone","table":0}`,
			"table:out_of_range",
		},
		{"network/rules", "", `{"src":"10.0.0.0/8"}`, "lookup:required"},
		{"network/rules", "", `{"goto":5,"ipproto":6,"priority":1.0}`, "priority:invalid_type"},
		{
			"network/wireguard_peers", "wireguard_old s\noption public_key " + zeroKey,
			`{"interface":"wg0"}`,
			"wireguard_wg0 public_key=" + zeroKey,
		},
		{"network/wireguard_peers", "", `{"interface":"lan","public_key":"` + zeroKey + `"}`, "interface:conflict"},
		{"wireless/devices", "", `{"type":"mac80211","channel":"36"}`, "channel:invalid_format"},
		{
			"wireless/devices",
			"wifi-device s\noption disabled 1\nconfig wifi-iface\noption device s\noption encryption psk2",
			`{"disabled":false}`,
			"disabled:conflict",
		},
		{
			"wireless/interfaces", "",
			`{"device":"r","ssid":"` + strings.Repeat("é", 17) + `","encryption":"sae"}`,
			"key:required ssid:out_of_range",
		},
		{
			"wireless/interfaces", "wifi-iface s\noption device r\nlist r0kh a\nlist r1kh b",
			`{"r0kh":[],"r1kh":null}`,
			"wifi-iface device=r r1kh=[b]",
		},
		{"dhcp/hosts", "", `{"macs":["02:00:00:00:00:01"],"tag":["a"]}`, "host mac=02:00:00:00:00:01 tag=[a]"},
		{"dhcp/hosts", "", `{"duid":"0001","name":"a,b","tag":[""]}`, "name:invalid_format tag[0]:invalid_format"},
		{"system/timeservers", "", `{"use_dhcp":false}`, "server:required"},
		{"unbound/server", "unbound s\noption dnssec_enabled 1", `{"dnssec_enabled":true}`, "unbound validator=1"},
		{"unbound/ext", "other s", `{"enabled":true}`, "unbound_ext enabled=1"},
	} {
		w := resources.Write{Verb: resources.Create, Body: []byte(c.body), ULID: "0"}
		text := around
		if c.section != "" {
			w.Verb, w.ID = resources.Merge, "s"
			text += "config " + c.section + "\n"
		}
		_, s, err := find(t, c.path).Apply(w, everywhere(t, text))
		if diff := cmp.Diff(c.want, describe(s, err)); diff != "" {
			t.Errorf("%s %s: %v\n%s", c.path, c.body, err, diff)
		}
	}
}

func describe(s *uci.Section, err error) string {
	var parts []string
	if faults, ok := errors.AsType[resources.Invalid](err); ok {
		for _, e := range faults {
			parts = append(parts, e.Field+":"+string(e.Code))
		}
		slices.Sort(parts)
	} else if err == nil {
		parts = append(parts, s.Type)
		for _, o := range s.Options {
			if o.List {
				parts = append(parts, o.Name+"=["+s.Get(o.Name)+"]")
			} else {
				parts = append(parts, o.Name+"="+s.Get(o.Name))
			}
		}
	}
	return strings.Join(parts, " ")
}
