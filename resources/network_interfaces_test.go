package resources_test

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
)

const interfacesPath = "network/interfaces"

func TestInterfaceReads(t *testing.T) {
	checkReads(t, []readCase{
		{interfacesPath, "interface\noption proto static", `"force_link":true`},
		{interfacesPath, "interface\noption proto dhcp", `"force_link":false`},
		{interfacesPath, "interface\noption proto dhcp", `"metric":0,"defaultroute":true,"delegate":true`},
		{interfacesPath, "interface\noption proto dhcp\noption ipaddr 10.0.0.9", `"request_ipaddr":"10.0.0.9"`},
		{
			interfacesPath, "interface\noption proto dhcpv6",
			`"reqaddress":"try","reqprefix":"auto","sourcefilter":true,"peerdns":true`,
		},
		{interfacesPath, "interface\noption proto static\noption peerdns 0", `"peerdns":false`},
		{interfacesPath, "interface\noption proto wireguard\noption nohostroute yes", `"nohostroute":false`},
		{interfacesPath, "interface\noption ifname 'eth0 eth1'", `"ifname":["eth0","eth1"]`},
		{interfacesPath, "interface\noption igmp_snooping 1", `"multicast_querier":true`},
		{interfacesPath, "interface\noption proto pppoe\noption pppd_options 'password x'", `"has_pppd_options":true`},
		{interfacesPath, "interface\noption proto qmi\noption pincode 1234", `"has_pincode":true`},
	})
}

// patchedInterface is a case for a stored interface. Further options may follow the proto.
func patchedInterface(proto, body, want string) writeCase {
	return writeCase{interfacesPath, "interface s\noption proto " + proto, body, want}
}

func newInterface(body, want string) writeCase { return writeCase{interfacesPath, "", body, want} }

func TestInterfaceAddresses(t *testing.T) {
	checkWrites(t, smallRouter, []writeCase{
		newInterface(`{"proto":"static","ip6assign":64}`, "interface proto=static ip6assign=64"),
		newInterface(`{"proto":"static","ip6assign":64,"ipaddr":"10.0.0.1/24"}`, "ipaddrs:required"),
		newInterface(`{"proto":"static","ipaddrs":["10.0.0.1/8","10.0.0.2"]}`, "ipaddrs[1]:invalid_format"),
		newInterface(`{"proto":"static","ipaddrs":["10.0.0.1/255.0.0.0"]}`,
			"interface proto=static ipaddr=[10.0.0.1/255.0.0.0]"),
		newInterface(`{"proto":"static","ipaddrs":["10.0.0.1"],"netmask":"8"}`,
			"interface proto=static ipaddr=[10.0.0.1] netmask=8"),
		newInterface(`{"proto":"static","ipaddrs":["10.0.0.1"],"netmask":"024"}`, "netmask:invalid_format"),
		newInterface(`{"proto":"none","ip6assign":47}`, "ip6assign:out_of_range"),
		newInterface(`{"proto":"none","ip6assign":65}`, "ip6assign:out_of_range"),
		newInterface(`{"proto":"none","ip6assign":0}`, "interface proto=none ip6assign=0"),
		newInterface(`{"proto":"none","ip6ifaceid":"fd00::2"}`, "ip6ifaceid:invalid_format"),
		newInterface(`{"proto":"none","ip6ifaceid":"::2"}`, "interface proto=none ip6ifaceid=::2"),
		newInterface(`{"proto":"dhcpv6","ip6prefix":["fd00::"]}`, "ip6prefix[0]:invalid_format"),
		newInterface(`{"proto":"dhcpv6","reqprefix":"2001:db8::/56:1f"}`,
			"interface proto=dhcpv6 reqprefix=2001:db8::/56:1f"),
		newInterface(`{"proto":"dhcp","clientid":"router"}`, "clientid:invalid_format"),
		newInterface(`{"proto":"dhcp","clientid":"01:ab"}`, "interface proto=dhcp clientid=01:ab"),
		newInterface(`{"proto":"dhcp","request_ipaddr":"10.0.0.9"}`, "interface proto=dhcp ipaddr=10.0.0.9"),
		newInterface(`{"proto":"wireguard","private_key":"generate"}`,
			"interface proto=wireguard private_key=generate"),
		// The address that dhcp asked for must not become a static one, nor the reverse.
		patchedInterface("dhcp\noption ipaddr 10.0.0.9", `{"proto":"static"}`, "ipaddrs:required"),
		patchedInterface("static\noption ipaddr 10.0.0.9/8", `{"proto":"dhcp"}`, "interface proto=dhcp"),
	})
}

func TestInterfaceDevices(t *testing.T) {
	checkWrites(t, smallRouter, []writeCase{
		newInterface(`{"id":"ten_chars_","proto":"pppoe"}`, "id:invalid_format"),
		newInterface(`{"id":"ninechars","proto":"pppoe"}`, "interface proto=pppoe"),
		newInterface(`{"id":"ten_chars_","proto":"pppoe","pppname":"isp"}`, "interface proto=pppoe pppname=isp"),
		newInterface(`{"id":"thirteen_char","proto":"none","type":"bridge"}`, "id:invalid_format"),
		newInterface(`{"proto":"ppp","device":"/dev/ttyUSB0"}`, "interface device=/dev/ttyUSB0 proto=ppp"),
		newInterface(`{"proto":"dhcp","device":"/dev/ttyUSB0"}`, "device:invalid_format"),
		newInterface(`{"proto":"dhcp","device":"br-visitors.4000"}`, "device:out_of_range"),
		newInterface(`{"proto":"dhcp","device":"br-visitors.cameras"}`,
			"interface device=br-visitors.cameras proto=dhcp"),
		newInterface(`{"proto":"none","ifname":["eth0","eth1"]}`, "ifname:conflict"),
		newInterface(`{"proto":"none","ifname":["eth0","eth1"],"type":"bridge"}`,
			"interface proto=none ifname=eth0 eth1 type=bridge"),
	})
}

func TestInterfaceProtos(t *testing.T) {
	checkWrites(t, smallRouter+"config interface bat0\noption proto batadv\n", []writeCase{
		newInterface(`{"proto":"mbim"}`, "apn:required device:required"),
		newInterface(`{"proto":"qmi","devpath":"/sys/x"}`, "interface proto=qmi devpath=/sys/x"),
		newInterface(`{"proto":"3g","device":"/dev/ttyUSB0","apn":"two words"}`, "apn:invalid_format"),
		newInterface(`{"proto":"l2tp","server":"lns:1701","password":"a\"b"}`, "password:invalid_format"),
		newInterface(`{"proto":"pptp","server":"vpn","password":"a\"b"}`,
			`interface proto=pptp password=a"b server=vpn`),
		newInterface(`{"proto":"6rd"}`, "ip6prefixlen:required peeraddr:required tunnel_prefix:required"),
		newInterface(`{"proto":"map","tunnel_prefix":"2001:db8::/32"}`, "tunnel_prefix:invalid_format"),
		newInterface(`{"proto":"map","tunnel_prefix":"2001:db8::","peeraddr":"2001:db8:1::/64","zone":"-"}`,
			"interface proto=map zone=- peeraddr=2001:db8:1::/64 ip6prefix=2001:db8::"),
		newInterface(`{"proto":"gre","peeraddr":"2001:db8::1"}`, "peeraddr:invalid_format"),
		newInterface(`{"proto":"vxlan","peeraddr":"far.example"}`, "peeraddr:invalid_format"),
		newInterface(`{"proto":"gre","peeraddr":"far.example","tunlink":"lan_4"}`,
			"interface proto=gre tunlink=lan_4 peeraddr=far.example"),
		newInterface(`{"proto":"xfrm","ifid":1,"tunlink":"gone","zone":"gone"}`, "tunlink:conflict zone:conflict"),
		newInterface(`{"proto":"gretap","peeraddr":"far","network":["lan","wg0"]}`, "network:conflict"),
		newInterface(`{"proto":"gretap","peeraddr":"far","network":["lan"]}`,
			"interface proto=gretap peeraddr=far network=lan"),
		newInterface(`{"proto":"relay"}`, "network:required"),
		newInterface(`{"proto":"relay","network":["lan","wg0"]}`, "interface proto=relay network=[lan wg0]"),
		newInterface(`{"proto":"batadv_hardif","master":"lan"}`, "master:conflict"),
		newInterface(`{"proto":"batadv_hardif","master":"bat0"}`, "interface proto=batadv_hardif master=bat0"),
	})
}

// A rule that names a field wrongly panics, and a generated id must suit the device that is named after it.
func TestEveryProtoTakesItsGeneratedID(t *testing.T) {
	r := find(t, interfacesPath)
	for _, proto := range r.Fields[1].Enum {
		body := []byte(`{"proto":"` + proto + `"}`)
		w := resources.Write{Verb: resources.Create, Body: body, ULID: strings.Repeat("0", 26)}
		_, _, err := r.Apply(w, everywhere(t, ""))
		for fault := range strings.FieldsSeq(describe(new(uci.Section), err)) {
			if !strings.HasSuffix(fault, ":required") {
				t.Errorf("%s: %v", proto, err)
			}
		}
	}
}
