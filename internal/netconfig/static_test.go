package netconfig_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/netconfig"
	"github.com/uapi/uapi/openwrt/uci"
)

// section takes uci statements with ";" between them. "option" may be left out.
func section(t *testing.T, typ, statements string) *uci.Section {
	t.Helper()
	var text strings.Builder
	for statement := range strings.SplitSeq(statements, "; ") {
		if !strings.HasPrefix(statement, "list ") {
			text.WriteString("option ")
		}
		text.WriteString(statement + "\n")
	}
	p, err := uci.Parse("config " + typ + "\n" + text.String())
	if err != nil {
		t.Fatal(err)
	}
	return p.First(typ)
}

// Each case wants the addresses, or else the items at fault.
var staticCases = []struct{ options, want string }{
	{"ipaddr 10.0.0.1", "10.0.0.1/32"},
	{"ipaddr '10.0.0.1  10.1.0.1/16'; netmask 255.255.255.0", "10.0.0.1/24 10.1.0.1/16"},
	{"ipaddr 10.0.0.1; netmask 24; ip6addr fd00::1", "10.0.0.1/24 fd00::1/128"},
	{"ipaddr 10.0.0.1/255.255.0.0", "10.0.0.1/16"},
	{"ipaddr 10.0.0.1/024", "10.0.0.1/20"},
	{"ipaddr 10.0.0.1/0x18", "10.0.0.1/24"},
	{"ipaddr 10.0.0.1/", "10.0.0.1/0"},
	{"ipaddr 10.0.0.1; netmask 255.0.255.0", "10.0.0.1/8"},
	{"ipaddr 10.0.0.1; netmask 255.255.255", "10.0.0.1/16"},
	{"ipaddr 10.0.0.1; list netmask 255.255.255.0", "10.0.0.1/32"},
	{"ipaddr 10.0.0.1/24; netmask 255.255.255.O", "netmask[0]"},
	{"ipaddr 10.0.0.1/24; netmask 255.255.256.0", "netmask[0]"},
	{"ipaddr 10.0.0.1/24; netmask 33", "netmask[0]"},
	{"ipaddr 10.0.0.1/33", "ipaddr[0]"},
	{"ipaddr 10.0.0.01/24", "ipaddr[0]"},
	{"list ipaddr 10.0.0.1/24; list ipaddr fd00::1/64", "ipaddr[1]"},
	{"list ipaddr '10.0.0.1/24 10.1.0.1/24'", "ipaddr[0]"},
	{"ipaddr 10.0.0.1/24; broadcast 1", "broadcast[0]"},
	{"ipaddr 10.0.0.1/24; ptpaddr 10.0.0.2/32", "ptpaddr[0]"},

	{"ipaddr 10.0.0.1/24; ip6addr fd00::1/129", "ip6addr[0]"},
	{"ipaddr 10.0.0.1/24; ip6addr ff02::1/64", "ip6addr[0]"},
	{"ipaddr 10.0.0.1/24; ip6addr fe80::1%eth0", "ip6addr[0]"},
	{"ipaddr 10.0.0.1/24; ip6addr 10.0.0.2", "ip6addr[0]"},
	{"ipaddr 10.0.0.1/24; ip6addr fd00::1/255.0.0.0", "ip6addr[0]"},

	{"ipaddr 10.0.0.1/24; gateway 10.0.0.254/24", "gateway[0]"},
	{"ipaddr 10.0.0.1/24; list gateway nonsense", "10.0.0.1/24"},
	{"ipaddr 10.0.0.1/24; ip6gw nonsense", "10.0.0.1/24"},
	{"ip6addr fd00::1/64; gateway nonsense", "fd00::1/64"},
	{"ip6addr fd00::1/64; ip6gw 10.0.0.254", "ip6gw[0]"},

	{"ipaddr 10.0.0.1/24; ip6prefix fd00:9::/64", "10.0.0.1/24"},
	{"ipaddr 10.0.0.1/24; ip6prefix fd00:9::/48x", "10.0.0.1/24"},
	{"ipaddr 10.0.0.1/24; ip6prefix fd00:9::/304", "10.0.0.1/24"},
	{"ipaddr 10.0.0.1/24; ip6prefix fd00:9::/48,600,900,class=x,excluded=fd00:9::/64", "10.0.0.1/24"},
	{"ipaddr 10.0.0.1/24; ip6prefix fd00:9::/48,600,900,excluded=fd00:9::", "ip6prefix[0]"},
	{"ipaddr 10.0.0.1/24; ip6prefix fd00:9::", "ip6prefix[0]"},
	{"ipaddr 10.0.0.1/24; ip6prefix fd00:9::/0", "ip6prefix[0]"},
	{"ipaddr 10.0.0.1/24; ip6prefix 'fd00:8::/48 fd00:9::/65'", "ip6prefix[1]"},
	{"ipaddr 10.0.0.1/24; ip6prefix 10.9.0.0/16", "ip6prefix[0]"},
}

func TestStatic(t *testing.T) {
	for _, c := range staticCases {
		addresses, faults := netconfig.Static(section(t, "interface", c.options))
		var got []string
		for _, address := range addresses {
			got = append(got, address.String())
		}
		for _, fault := range faults {
			got = append(got, fmt.Sprintf("%s[%d]", fault.Option, fault.Index))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.options, got, c.want)
		}
	}
}

func TestTarget(t *testing.T) {
	for _, c := range []struct{ typ, options, want string }{
		{"route", "target 10.0.0.0; netmask 255.0.0.0", "10.0.0.0/8"},
		{"route", "target 10.0.0.0/16; netmask 255.0.0.0", "10.0.0.0/16"},
		{"route", "target 10.0.0.9", "10.0.0.9/32"},
		{"route6", "target fd00::; netmask 8", "fd00::/8"},
		{"route", "target fd00::/8", ""},
		{"route", "target 10.0.0.0/16; netmask wide", ""},
		{"route", "netmask 0", ""},
	} {
		got := ""
		if target, ok := netconfig.Target(section(t, c.typ, c.options)); ok {
			got = target.String()
		}
		if got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.typ, c.options, got, c.want)
		}
	}
}
