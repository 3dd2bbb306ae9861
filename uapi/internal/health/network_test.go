package health

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/openwrt/uci"
)

const wired = `
config globals 'globals'
	option ula_prefix 'fd12::/48'
config device
	option name 'br-lan'
	option type 'bridge'
	list ports 'lan1'
config bridge-vlan
	option device 'br-lan'
	option vlan '10'
	list ports 'lan1:t'
config interface 'lan'
	option proto 'static'
	option device 'br-lan.10'
config device
	option name 'eth1'
	option mtu '1500'
config interface 'wan'
	option proto 'pppoe'
	option device 'eth1.7'
	option username 'me'
config interface 'wan6'
	option proto 'dhcpv6'
	option device '@wan'
config device
	option name 'br-guest'
	option type 'bridge'
config interface 'guest'
	option proto 'static'
	option device 'br-guest'
config interface 'wg0'
	option proto 'wireguard'
config wireguard_wg0
	option public_key 'A'
config route
	option target '10.1.0.0/16'
`

const wireless = `
config wifi-device 'radio0'
	option channel '1'
config wifi-iface
	option device 'radio0'
	option network 'guest'
	option ssid 'visitors'
`

// edited is the network above with one text replaced, in whichever package has it.
func edited(t *testing.T, old, next string) network {
	t.Helper()
	if !strings.Contains(wired, old) && !strings.Contains(wireless, old) {
		t.Fatalf("there is no %q", old)
	}
	parse := func(text string) *uci.Package {
		p, err := uci.Parse(strings.Replace(text, old, next, 1))
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	return network{parse(wired), parse(wireless)}
}

func TestWhichInterfacesAChangeAffects(t *testing.T) {
	for _, c := range []struct{ what, old, next, affected, switchedOff string }{
		{"a comment", "config route", "# later\nconfig route", "", ""},
		{"a name for an anonymous section", "config bridge-vlan", "config bridge-vlan 'office'", "", ""},
		{"the ULA prefix", "fd12::", "fd13::", "", ""},
		{"a peer", "public_key 'A'", "public_key 'B'", "wg0", ""},
		{"a route", "10.1.0.0", "10.2.0.0", "wg0", ""},
		{"a VLAN of the bridge", "vlan '10'", "vlan '11'", "lan wg0", ""},
		{"a login, with the alias on top", "'me'", "'you'", "wan wan6 wg0", ""},
		{"the device under a tag", "mtu '1500'", "mtu '68'", "wan wan6 wg0", ""},
		{"a bridge that takes the uplink", "list ports 'lan1'", "list ports 'eth1'", "lan wan wan6 wg0", ""},
		{"a radio", "channel '1'", "channel '999'", "guest wg0", ""},
		{"an alias of nothing", "'@wan'", "'@wna'", "wan6 wg0", ""},
		{"an alias of itself", "'@wan'", "'@wan6'", "wan6 wg0", ""},
		{"disabled", "option username 'me'", "option disabled '1'", "wan wan6 wg0", "wan wan6"},
		{"not started at boot", "option username 'me'", "option auto '0'", "wan wan6 wg0", "wan wan6"},
		{"a device switched off", "option mtu '1500'", "option enabled '0'", "wan wan6 wg0", "wan wan6"},
		{"the only radio switched off", "option channel '1'", "option disabled '1'", "guest wg0", "guest"},
		{"the only SSID switched off", "option ssid 'visitors'", "option disabled '1'", "guest wg0", "guest"},
		{"an interface removed", "config interface 'wan'", "config gone", "wan6 wg0", "wan6"},
	} {
		t.Run(c.what, func(t *testing.T) {
			before, after := edited(t, "", ""), edited(t, c.old, c.next)
			got := affected(before, after)
			if !slices.Equal(got, strings.Fields(c.affected)) {
				t.Errorf("affected: got %v, want [%s]", got, c.affected)
			}
			off := slices.DeleteFunc(got, func(name string) bool { return meantUp(before, after, name) })
			if !slices.Equal(off, strings.Fields(c.switchedOff)) {
				t.Errorf("switched off: got %v, want [%s]", off, c.switchedOff)
			}
		})
	}
}

func TestAnSSIDOnSeveralRadiosFollowsEach(t *testing.T) {
	const second = "option ssid 'visitors'\n\tlist device 'radio1'\nconfig wifi-device 'radio1'\n\toption disabled '%d'"
	before := edited(t, "option ssid 'visitors'", fmt.Sprintf(second, 0))
	after := edited(t, "option ssid 'visitors'", fmt.Sprintf(second, 1))
	if !slices.Contains(affected(before, after), "guest") || !meantUp(before, after, "guest") {
		t.Error("guest is not watched after one of its two radios is switched off")
	}
}
