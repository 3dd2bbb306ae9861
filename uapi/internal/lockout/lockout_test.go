package lockout_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/lockout"
)

// The lab checks rules and addresses against packets. These are the cases that it cannot build.

const discovery = "neighbour-solicitation,neighbour-advertisement"

// router has one section on each line: package, type, name, options. A comma makes a list.
const router = `
firewall defaults defaults input=REJECT output=ACCEPT
firewall zone inside name=lan network=lan,wg0 input=ACCEPT
firewall zone outside name=wan network=wan input=DROP
firewall rule admin src=wan proto=tcp dest_port=8443 target=ACCEPT
firewall rule icmp6 src=wan proto=icmp icmp_type=` + discovery + ` limit=1000/sec target=ACCEPT
network device bridge name=br-lan type=bridge ports=lan1,lan2,lan3
network bridge-vlan office device=br-lan vlan=10 ports=lan1:u*,lan2:t
network bridge-vlan guests device=br-lan vlan=20 ports=lan3:u*,lan2:t
network interface lan device=br-lan.10 proto=static ipaddr=192.168.1.1/24
network interface guest device=br-lan.20 proto=static ipaddr=192.168.2.1/24
network interface wan device=eth0 proto=dhcp
network interface wg0 proto=wireguard addresses=10.9.0.1/24
network wireguard_wg0 laptop allowed_ips=10.9.0.2/32
network wireguard_wg0 phone allowed_ips=10.9.0.3/32
wireless wifi-iface ssid network=lan ssid=home
dropbear dropbear main Port=22
dhcp dnsmasq dnsmasq domain=lan
dhcp dhcp pool interface=lan start=100
unbound unbound resolver protocol=default
system system system hostname=a`

// configure applies edits: "name option=value..." to a section, "-name" to remove it, or a whole new line.
func configure(t *testing.T, edits string) lockout.Config {
	t.Helper()
	texts := map[string]string{}
	for line := range strings.Lines(strings.TrimSpace(router) + "\n" + strings.ReplaceAll(edits, ";", "\n")) {
		words := strings.Fields(line)
		if len(words) < 4 || strings.Contains(words[1], "=") || strings.Contains(edits+";", "-"+words[2]+";") {
			continue
		}
		values := map[string]string{}
		options := words[3:]
		for edit := range strings.SplitSeq(edits, ";") {
			if more, ok := strings.CutPrefix(strings.TrimSpace(edit), words[2]+" "); ok {
				options = append(options, strings.Fields(more)...)
			}
		}
		for _, option := range options {
			name, value, _ := strings.Cut(option, "=")
			values[name] = value
		}
		texts[words[0]] += "config " + words[1] + " " + words[2] + "\n"
		for name, value := range values {
			keyword := "option "
			if strings.Contains(value, ",") {
				keyword = "list "
			}
			for item := range strings.SplitSeq(value, ",") {
				texts[words[0]] += keyword + name + " '" + item + "'\n"
			}
		}
	}
	config := lockout.Config{"mwan3": &uci.Package{}}
	for pkg, text := range texts {
		var err error
		if config[pkg], err = uci.Parse(text); err != nil {
			t.Fatal(err)
		}
	}
	return config
}

func path(from, to, device, port string) lockout.Path {
	return lockout.Path{
		From:       netip.MustParseAddr(from),
		To:         netip.MustParseAddrPort(to + ":8443"),
		Device:     device,
		BridgePort: port,
	}
}

var (
	cabled   = path("192.168.1.50", "192.168.1.1", "br-lan.10", "lan1")
	cabled6  = path("fd00:1:2::50", "[fd00:1:2::1]", "br-lan.10", "lan1")
	anywhere = path("192.168.1.50", "192.168.1.1", "br-lan.10", "")
	tunneled = path("10.9.0.2", "10.9.0.1", "wg0", "")
	remote   = path("198.51.100.7", "203.0.113.1", "eth0", "")
	remote6  = path("2001:db8:5::7", "[2001:db8::1]", "eth0", "")
)

// A change is edits to the router, which has had the edits in given already.
type change struct {
	name               string
	path               lockout.Path
	given, edits, want string
}

func (c change) configs(t *testing.T) (before, after lockout.Config) {
	t.Helper()
	return configure(t, c.given), configure(t, c.given+"; "+c.edits)
}

func (c change) check(t *testing.T) lockout.Verdict {
	t.Helper()
	before, after := c.configs(t)
	v := lockout.Judge(&c.path, before, after)
	got := string(v.Kind)
	if v.Kind == lockout.Lockout || v.Kind == lockout.Moved {
		got += " " + v.Section
	}
	if got != c.want {
		t.Errorf("%s: got %s (%s), want %s", c.name, got, v.Reason, c.want)
	}
	return v
}

func TestJudge(t *testing.T) {
	second := remote
	second.Holder = "eth1"
	masked := cabled
	masked.NetworkMasked = true
	overridden := remote
	overridden.FirewallMasked = true
	for _, c := range []struct {
		name        string
		path        lockout.Path
		edits, want string
	}{
		{"a bystander", remote, "system hostname=b", "safe"},
		{"a package that is not modelled", remote, "mwan3 rule all use_policy=x", "unknown"},
		{"the only way in goes", remote, "-admin", "lockout firewall.outside"},
		{"another's way in goes", cabled, "-admin", "safe"},
		{"an override of the firewall", overridden, "-admin", "unknown"},
		{"an ipset", remote, "admin ipset=admins", "unknown"},
		{"a time limit", remote, "admin start_time=09:00", "unknown"},
		{"a rate limit", remote, "admin limit=1/minute", "unknown"},
		{"a time limit on another port", remote,
			"firewall rule night src=wan dest_port=22 start_time=22:00 target=DROP", "safe"},
		{"a forward takes the port", remote,
			"firewall redirect nas src=wan src_dport=8443 dest_ip=192.168.1.9", "lockout firewall.nas"},
		{"a forward leads to a zone of the other family", remote,
			"inside family=ipv6; firewall redirect nas src=wan src_dport=8443 dest_ip=192.168.1.9", "unknown"},
		{"the uplink is disabled", remote, "wan disabled=1", "lockout network.wan"},
		{"neighbour discovery stays", remote6, "admin dest_port=8443,22", "safe"},
		{"neighbour discovery may not come in", remote6, "-icmp6", "unknown"},
		{"neighbour discovery may not go out", remote6, "outside output=DROP", "unknown"},
		{"IPv4 needs no such rule", remote, "-icmp6; outside output=DROP", "safe"},
		{"a default route", remote,
			"network route other interface=lan target=0.0.0.0/0 gateway=192.168.1.9", "unknown"},
		{"a subnet apart from the uplink's", remote, "guest ipaddr=192.168.3.1/24", "safe"},
		{"a subnet that may take the gateway's address", remote, "guest ipaddr=203.0.113.254/24", "unknown"},
		{"a second uplink", second, "-admin", "unknown"},

		{"the VLAN is removed", cabled, "-office", "lockout network.office"},
		{"the VLAN loses the port", cabled, "office ports=lan2:t", "lockout network.office"},
		{"the VLAN loses another port", cabled, "office ports=lan1:u*", "safe"},
		{"the VLAN loses a port, perhaps the caller's", anywhere, "office ports=lan2:t", "unknown"},
		{"the port joins another VLAN", cabled, "office ports=lan2:t; guests ports=lan1:u*,lan3:u*", "unknown"},
		{"another VLAN is removed", cabled, "-guests; -guest", "safe"},
		{"the interface is removed", cabled, "-lan", "lockout network.lan"},
		{"the address moves", cabled, "lan ipaddr=192.168.1.2/24", "moved network.lan"},
		{"the address moves, and the port goes", cabled,
			"lan ipaddr=192.168.1.2/24; office ports=lan2:t", "lockout network.office"},
		{"another interface takes the caller's subnet", cabled, "guest ipaddr=192.168.1.2/25", "unknown"},
		{"the router takes the caller's address", cabled, "lan ipaddr=192.168.1.1/24,192.168.1.50/24", "unknown"},
		{"an override masks the change", masked, "-lan", "unknown"},
		{"the address will come by DHCP", cabled, "lan proto=dhcp", "unknown"},
		{"a radio changes beside the cable", cabled, "ssid ssid=other", "safe"},
		{"a radio changes, perhaps the caller's", anywhere, "ssid ssid=other", "unknown"},

		{"the caller's peer is removed", tunneled, "-laptop", "lockout network.laptop"},
		{"another peer is removed", tunneled, "-phone", "safe"},
		{"the tunnel leaves its zone", tunneled, "inside network=lan", "lockout firewall.defaults"},
		{"the tunnel's own port may close", tunneled, "-admin", "unknown"},
		{"the tunnel is removed", tunneled, "-wg0", "lockout network.wg0"},
		{"the tunnel is renamed", tunneled,
			"-wg0; network interface wg1 proto=wireguard addresses=10.9.0.1/24", "unknown"},
		{"the tunnel's uplink changes", tunneled, "wan proto=pppoe", "unknown"},
	} {
		change{c.name, c.path, "", c.edits, c.want}.check(t)
	}
}
