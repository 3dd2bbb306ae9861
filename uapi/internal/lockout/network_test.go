package lockout_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/uapi/uapi/uapi/internal/lockout"
)

func TestRoutesOutsideTheMainTable(t *testing.T) {
	const (
		wide   = "network route wide target=192.168.0.0/16 "
		tunnel = "network wireguard_wg0 exit route_allowed_ips=1 allowed_ips=0.0.0.0/0"
		narrow = "network route narrow interface=guest target=192.168.1.48/28"
	)
	atTheEnd := path("192.168.1.63", "192.168.1.1", "br-lan.10", "lan1")
	for _, c := range []change{
		{"a wider route loses to the link", cabled, "", wide + "interface=lan", "safe"},
		{"so does a black hole", cabled, "", wide + "type=blackhole", "safe"},
		{"local", cabled, "", wide + "interface=lan type=local", "unknown"},
		{"broadcast", cabled, "", wide + "interface=lan type=broadcast", "unknown"},
		{"anycast", cabled, "", wide + "interface=lan type=anycast", "unknown"},
		{"nat", cabled, "", wide + "interface=lan type=nat", "unknown"},
		{"local by its number", cabled, "", wide + "interface=lan type=2", "unknown"},
		{"everything is local", cabled, "", "network route all interface=lan target=0.0.0.0/0 type=local", "unknown"},
		{"something else is local", cabled, "", "network route far interface=lan target=10.0.0.0/8 type=local", "safe"},
		{"IPv6 with a netmask", cabled6, staticLAN, "network route6 all target=fd00:: netmask=8 type=local", "unknown"},

		{"the interface has a table", cabled, "guest ip4table=9", wide + "interface=guest", "unknown"},
		{"a table of the other family", cabled, "guest ip6table=9", wide + "interface=guest", "safe"},
		{"a wider subnet", cabled, "", "guest ipaddr=192.168.2.1/16", "safe"},
		{"a wider subnet in a table", cabled, "", "guest ipaddr=192.168.2.1/16 ip4table=9", "unknown"},
		{"a wider subnet on loopback", cabled, "",
			"network interface any device=lo proto=static ipaddr=192.168.9.1/16", "unknown"},
		{"a gateway in a table", cabled, "guest ip4table=9", "guest gateway=192.168.2.9", "unknown"},
		{"a peer's default route", cabled, "", tunnel, "safe"},
		{"a peer's default route in a table", cabled, "wg0 ip4table=9", tunnel, "unknown"},
		{"a route comes up with its interface", cabled, "guest disabled=1; " + narrow, "guest disabled=0", "unknown"},
		{"a point-to-point address", cabled, "", "guest ipaddr=192.168.2.1/32 ptpaddr=192.168.1.50", "unknown"},

		{"a narrower link", cabled, "", "lan ipaddr=192.168.1.1/26", "safe"},
		{"the caller's address ends the link", atTheEnd, "", "lan ipaddr=192.168.1.1/26", "unknown"},
		{"the caller's address is for broadcasts", cabled, "", "guest broadcast=192.168.1.50", "unknown"},
	} {
		c.check(t)
	}
}

func TestAStaticInterfaceThatFails(t *testing.T) {
	for _, option := range []string{
		"ip6prefix=fd00:9::", "ip6prefix=fd00:9::/80", "ip6addr=ff02::1/64", "ip6addr=fd00:9::1/129",
		"broadcast=1", "ptpaddr=x", "gateway=192.168.1.254/24", "netmask=255.255.255.O",
		"ipaddr=192.168.1.1/24,fd00:9::1/64",
	} {
		v := change{option, cabled, "", "lan " + option, "lockout network.lan"}.check(t)
		if name, _, _ := strings.Cut(option, "="); !strings.Contains(v.Reason, name) {
			t.Errorf("%s: the reason does not name it: %s", option, v.Reason)
		}
	}

	const (
		alias  = "network interface more device=@lan proto=static ipaddr=192.168.1.2/24"
		uplink = "wan proto=static ipaddr=203.0.113.1/24"
	)
	linkLocal := path("fe80::50", "[fe80::1]", "br-lan.10", "lan1")
	for _, c := range []change{
		{"sound values", cabled, "", "lan ip6prefix=fd00:9::/48 ip6addr=fd00:8::1/64 gateway=192.168.1.254", "safe"},
		{"a gateway that is not read", cabled, "", "lan ip6gw=nonsense", "safe"},
		{"another interface fails", cabled, "", "guest gateway=nonsense", "safe"},
		{"an IPv4 fault takes IPv6 with it", cabled6, staticLAN, "lan gateway=x", "lockout network.lan"},
		{"an alias goes with its parent", cabled, alias, "lan gateway=x", "lockout network.lan"},
		{"a link-local address may outlive it", linkLocal, "", "lan gateway=x", "unknown"},
		{"a tunnel's uplink fails", tunneled, uplink, "wan ip6prefix=fd00:9::", "unknown"},
		{"a tunnel may run over IPv6", tunneled, uplink + " ip6addr=2001:db8::1/64",
			"wan ip6addr=2001:db8::2/64", "unknown"},
		{"a mended interface may take the gateway's address", remote, "guest ipaddr=203.0.113.254/24 ip6prefix=x",
			"guest ip6prefix=fd00:9::/48", "unknown"},
		{"a length in hexadecimal", cabled, "", "guest ipaddr=192.168.2.1/0x10", "safe"},
	} {
		c.check(t)
	}
}

func TestPrefixesAreDealtAmongAllInterfaces(t *testing.T) {
	const (
		dealt = "network globals globals ula_prefix=fd00:1:2::/48; lan ip6assign=60"
		added = "network interface attic device=eth5 proto=static ipaddr=10.5.0.1/24 "
	)
	global := path("2001:db8:1::50", "[2001:db8:1::1]", "br-lan.10", "lan1")
	for _, c := range []change{
		{"a new interface asks for nothing", cabled6, dealt, added, "safe"},
		{"a new interface comes first by its name", cabled6, dealt, added + "ip6assign=60", "unknown"},
		{"a new interface has a hint", cabled6, dealt, added + "ip6assign=64 ip6hint=0", "unknown"},
		{"a length", cabled6, dealt + "; guest ip6assign=64", "guest ip6assign=60", "unknown"},
		{"a weight", cabled6, dealt + "; guest ip6assign=60", "guest ip6weight=9", "unknown"},
		{"a class", cabled6, dealt + "; guest ip6assign=60", "guest ip6class=wan6", "unknown"},
		{"a prefix", cabled6, dealt, "guest ip6prefix=fd00:9::/48", "unknown"},
		{"an interface leaves the deal", cabled6, dealt + "; guest ip6assign=60", "-guest", "unknown"},
		{"an interface is disabled", cabled6, dealt + "; guest ip6assign=60", "guest disabled=1", "unknown"},
		{"the prefix goes down with its interface", cabled6, dealt + "; guest ip6prefix=fd00:9::/48",
			"guest auto=0", "unknown"},
		{"a share stays as it is", cabled6, dealt + "; guest ip6assign=60", "guest ipaddr=192.168.3.1/24", "safe"},
		{"an IPv4 caller", cabled, dealt, "guest ip6assign=60", "safe"},

		{"the file gives the address", cabled6, staticLAN, "guest ip6assign=60", "safe"},
		{"the file's subnet may be dealt to another", cabled6, staticLAN + "; " + dealt,
			"guest ip6assign=60", "unknown"},
		{"the provider's prefix may hold it", global, "lan ip6addr=2001:db8:1::1/64; wan proto=dhcpv6",
			"guest ip6assign=60", "unknown"},
	} {
		c.check(t)
	}
}

func TestTwoWaysBack(t *testing.T) {
	holding := func(device, address string) lockout.Path {
		p := cabled
		p.Own = []lockout.Address{
			{Device: p.Device, Prefix: netip.MustParsePrefix("192.168.1.1/24")},
			{Device: device, Prefix: netip.MustParsePrefix(address)},
		}
		return p
	}
	shared, apart := holding("eth0", "192.168.1.77/24"), holding("eth0", "203.0.113.1/24")
	for _, c := range []change{
		{"one way", apart, "", "lan metric=20", "safe"},
		{"the uplink's metric, with one way", apart, "wan metric=10", "wan metric=0", "safe"},
		{"the uplink has a lease in the link", shared, "wan metric=10", "lan metric=20", "unknown"},
		{"the uplink moves ahead", shared, "lan metric=5; wan metric=10", "wan metric=0", "unknown"},
		{"the uplink restarts", shared, "", "wan hostname=b", "unknown"},
		{"a name server restarts nothing", shared, "", "lan dns=9.9.9.9", "safe"},
		{"the file has the other address", cabled, "guest ipaddr=192.168.1.2/24 metric=10", "lan metric=20", "unknown"},
		{"a route is the other way", cabled, "network route spare interface=wan target=192.168.1.0/24 metric=10",
			"lan metric=20", "unknown"},
	} {
		c.check(t)
	}
}

// The main table leads into the VPN, and a rule sends the answers back through the uplink.
func TestACallerMayArriveBesideAVPN(t *testing.T) {
	p := remote
	p.Device, p.Holder = "tun0", "eth0"
	const given = "firewall zone vpn name=vpn device=tun0 input=ACCEPT"
	change{"the VPN's zone closes", p, given, "vpn input=DROP", "unknown"}.check(t)
}
