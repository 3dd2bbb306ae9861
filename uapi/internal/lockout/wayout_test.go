package lockout_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/uapi/uapi/uapi/internal/lockout"
)

// dialling is a router's way out by its default route.
func dialling(far, own, device, gateway string) lockout.Path {
	to := netip.MustParseAddrPort(far)
	return lockout.Path{
		From:      to.Addr(),
		To:        netip.AddrPortFrom(netip.MustParseAddr(own), 40000),
		Device:    device,
		Holder:    device,
		NextHop:   netip.MustParseAddr(gateway),
		ByDefault: true,
		Out:       &lockout.Out{Port: to.Port()},
	}
}

// byName gives the hub a name, and the router some servers to ask.
func byName(p lockout.Path, servers ...lockout.Path) lockout.Path {
	p.Out = &lockout.Out{Port: p.Out.Port, Name: "hub.example.net"}
	for _, server := range servers {
		server.Out = &lockout.Out{Port: server.Out.Port, Lookup: true}
		p.Out.Resolvers = append(p.Out.Resolvers, &server)
	}
	return p
}

var (
	// The carrier's subnet is close to the router's own, as behind a second router.
	hub     = dialling("198.51.100.10:8444", "192.168.0.7", "eth0", "192.168.0.1")
	hub6    = dialling("[2001:db8:5::10]:8444", "2001:db8::7", "eth0", "fe80::1")
	carrier = dialling("198.51.100.53:53", "192.168.0.7", "eth0", "192.168.0.1")
	named   = byName(hub, carrier)
)

const (
	staticWAN = "wan proto=static ipaddr=192.168.0.7/24 gateway=192.168.0.1"
	renewals  = "firewall rule renew src=wan proto=udp dest_port=68 family=ipv4 target=ACCEPT"
	leased6   = "network interface wan6 device=eth0 proto=dhcpv6; icmp6 icmp_type=" + discovery +
		",router-advertisement; firewall rule dhcp6 src=wan proto=udp dest_port=546 family=ipv6 target=ACCEPT"
	secondWAN = "network interface wan2 device=eth2 proto=dhcp metric=20"
	loopback  = "network interface loopback device=lo proto=static ipaddr=127.0.0.1/8"
	out       = "firewall rule out target=DROP "
)

// Operators would learn to ignore a verdict that doubted these.
func TestEverydayChangesAreSafeEveryWay(t *testing.T) {
	viaSSH := loggedIn(remote, lockout.Login{Dropbear: true})
	viaSSH.Holder, viaSSH.NextHop = "eth0", netip.MustParseAddr("203.0.113.254")
	dialUp, modem := hub, hub
	dialUp.Device, dialUp.Holder = "pppoe-wan", "pppoe-wan"
	modem.Device, modem.Holder, modem.Devices = "wwan0", "wwan0", map[string]string{"wan": "wwan0"}
	for name, way := range map[string]change{
		"SSH from afar":      {path: viaSSH, given: admitSSH},
		"SSH from the LAN":   {path: loggedIn(cabled, lockout.Login{Dropbear: true})},
		"a hub":              {path: hub, given: renewals},
		"a hub over IPv6":    {path: hub6, given: leased6},
		"a hub with a name":  {path: named, given: renewals},
		"a hub over PPPoE":   {path: dialUp, given: "wan proto=pppoe"},
		"a hub over a modem": {path: modem, given: "wan proto=qmi device=/dev/cdc-wdm0"},
	} {
		for _, edits := range []string{
			forward,
			"firewall rule web src=wan proto=tcp dest_port=443 target=ACCEPT",
			"firewall rule kids src=lan dest=wan proto=all target=REJECT",
			"-admin",
			"dhcp host printer name=printer mac=02:00:00:00:00:09 ip=192.168.1.9",
			"pool start=50",
			"network bridge-vlan things device=br-lan vlan=30 ports=lan2:t;" +
				"network interface iot device=br-lan.30 proto=static ipaddr=192.168.3.1/24 ip6assign=64;" +
				"firewall zone third name=iot network=iot input=REJECT output=ACCEPT;" +
				"firewall forwarding onward src=iot dest=wan; dhcp dhcp more interface=iot",
			"network wireguard_wg0 tablet allowed_ips=10.9.0.4/32 route_allowed_ips=1",
			"ssid ssid=other",
		} {
			change{name + ": " + edits, way.path, way.given, edits, "safe"}.check(t)
		}
	}
}

func TestTheWayOutThroughTheFirewall(t *testing.T) {
	secondary := hub
	secondary.Own = []lockout.Address{
		{Device: "eth0", Prefix: netip.MustParsePrefix("192.168.0.6/24")},
		{Device: "eth0", Prefix: netip.MustParsePrefix("192.168.0.7/24")},
	}
	const snat = "firewall nat mask src=wan target=SNAT snat_ip=192.168.0.9 "
	for _, c := range []change{
		{"the zone's policy", hub, "", "outside output=DROP", "lockout firewall.outside"},
		{"another zone's", hub, "", "inside output=DROP", "safe"},
		{"the default policy", hub, "", "defaults output=REJECT", "lockout firewall.outside"},
		{"in no zone", hub, "-outside;", "defaults output=DROP", "lockout firewall.defaults"},
		{"a rule without zones", hub, "", out + "dest_port=8444", "lockout firewall.out"},
		{"a rule to the zone", hub, "", out + "dest=wan dest_ip=198.51.100.0/24", "lockout firewall.out"},
		{"a rule to another zone", hub, "", out + "dest=lan", "safe"},
		{"a rule for another source", hub, "", out + "dest=* src_ip=192.168.1.0/24", "safe"},
		{"a rule for the device", hub, "", out + "device=eth0 direction=out", "lockout firewall.out"},
		{"a device that is an input", hub, "", out + "device=eth0", "safe"},
		{"a source port", hub, "", out + "src_port=1024-65535", "unknown"},
		{"an exception", hub, staticWAN,
			"outside output=DROP; firewall rule let dest=wan proto=tcp dest_port=8444 target=ACCEPT", "safe"},
		{"nothing gets in", hub, staticWAN, "-admin; -icmp6; firewall rule shut src=* proto=all target=DROP", "safe"},
		{"a forward of every port", hub, staticWAN,
			"firewall redirect dmz src=wan proto=all dest_ip=192.168.1.9", "safe"},
		{"the limit on connections that come in", hub, "", "defaults syn_flood=1 synflood_rate=1/hour", "safe"},
		{"a new route may lead past the refusal", hub, "", "outside output=DROP;" + secondWAN, "unknown"},

		{"untracked answers", hub, "", "firewall rule raw src=wan proto=tcp target=NOTRACK", "unknown"},
		{"something else is untracked", hub, "", "firewall rule raw src=wan src_port=53 target=NOTRACK", "safe"},
		{"a mark", hub, "", "firewall rule m target=MARK set_mark=1", "unknown"},
		{"another source address", hub, "", snat, "unknown"},
		{"it goes", hub, snat, "-mask", "unknown"},
		{"it stays", hub, snat, "-admin", "safe"},
		{"it is for the LAN's hosts", hub, "", snat + "src_ip=192.168.1.0/24", "safe"},
		{"the older form", hub, "", "firewall redirect r target=SNAT dest=wan src_dip=192.168.0.9", "unknown"},
		{"masquerading, with one address", hub, "", "outside masq=1", "safe"},
		{"masquerading, with two", secondary, "", "outside masq=1", "unknown"},

		{"a lease cannot be renewed", hub, renewals, "-renew", "unknown"},
		{"nor asked for", hub, renewals, out + "proto=udp", "unknown"},
		{"there is no lease", hub, renewals + ";" + staticWAN, "-renew", "safe"},
		{"DHCPv6", hub6, leased6, "-dhcp6", "unknown"},
		{"advertisements", hub6, leased6, "icmp6 icmp_type=" + discovery, "unknown"},
		{"neighbour discovery", hub6, leased6, "-icmp6", "unknown"},
	} {
		v := c.check(t)
		if v.Kind == lockout.Lockout && !strings.Contains(v.Reason, "s the way out to the hub at 198.51.100.10:8444") {
			t.Errorf("%s: %s", c.name, v.Reason)
		}
	}
}

func TestTheWayOutUnderIncludes(t *testing.T) {
	shut := change{"", hub, staticWAN, "outside output=DROP", "lockout firewall.outside"}
	doubted := change{"", hub, staticWAN, "outside output=DROP", "unknown"}
	unmet := change{"", hub, staticWAN, forward + ";" + otherRule, "safe"}
	files{"chain-post/input_wan": someRule, "chain-post/dstnat": someRule}.check(t, shut, unmet)
	files{"chain-post/output_wan": someRule}.check(t, doubted, unmet)
	for _, chain := range []string{"input", "srcnat_wan", "mangle_output"} {
		added := "firewall include own type=nftables path=/etc/own.nft position=chain-pre chain=" + chain
		files{"/etc/own.nft": someRule}.check(t, change{chain, hub, staticWAN, added, "unknown"})
	}
	files{"chain-pre/raw_prerouting": "notrack"}.check(t, change{"untracked", hub, staticWAN, "-admin", "unknown"})
}

func TestTheWayOutThroughTheNetwork(t *testing.T) {
	const (
		noGateway = "wan proto=static ipaddr=192.168.0.7/24"
		byRoute   = noGateway + "; network route up interface=wan target=0.0.0.0/0 gateway=192.168.0.1"
	)
	narrower := hub
	narrower.ByDefault = false
	// An access point's uplink is its LAN.
	bridged := dialling("198.51.100.10:8444", "192.168.1.1", "br-lan.10", "192.168.1.254")
	bridged.BridgePort = "lan1"
	const accessPoint = "-wan; lan gateway=192.168.1.254"
	onLink := dialling("192.168.1.9:8444", "192.168.1.1", "br-lan.10", "192.168.1.9")
	borrowing := hub6
	borrowing.Holder = "br-lan.10"
	dialUp6 := dialling("[2001:db8:5::10]:8444", "2001:db8::7", "pppoe-wan", "fe80::1")
	dialUp6.Devices = map[string]string{"wan": "pppoe-wan", "wan_6": "pppoe-wan"}
	onRouter := dialling("192.168.1.1:8444", "192.168.1.1", "lo", "192.168.1.1")
	inTunnel := dialling("10.9.0.2:8444", "10.9.0.1", "wg0", "10.9.0.2")
	inOpenVPN := dialling("10.8.0.1:8444", "10.8.0.6", "tun0", "10.8.0.5")
	for _, c := range []change{
		{"the uplink is disabled", hub, "", "wan disabled=1", "lockout network.wan"},
		{"or removed", hub, "", "-wan", "lockout network.wan"},
		{"IPv6 is no way to an IPv4 hub", hub, leased6, "wan disabled=1", "lockout network.wan"},
		{"it takes no default route", hub, "", "wan defaultroute=0", "lockout network.wan"},
		{"its lease has a narrower one", narrower, "", "wan defaultroute=0", "unknown"},
		{"it loses its gateway", hub, staticWAN, "wan gateway=", "lockout network.wan"},
		{"netifd refuses it", hub, staticWAN, "wan ip6prefix=x", "lockout network.wan"},
		{"another gateway", hub, staticWAN, "wan gateway=192.168.0.2", "unknown"},
		{"another address", hub, staticWAN, "wan ipaddr=192.168.0.8/24", "unknown"},
		{"the route goes", hub, byRoute, "-up", "lockout network.up"},
		{"its interface goes", hub, byRoute, "wan disabled=1", "lockout network.wan"},
		{"a route takes the gateway's place", hub, staticWAN, "wan gateway=;" + byRoute, "unknown"},
		{"another uplink may take over", hub, secondWAN, "wan disabled=1", "unknown"},
		{"another uplink comes", hub, "", secondWAN, "unknown"},
		{"another uplink gets its device", hub, "network interface wan2 device=br-wan2 proto=dhcp",
			"network device second name=br-wan2 type=bridge ports=eth2", "unknown"},
		{"a route takes the hub", hub, "", "network route r interface=lan target=198.51.0.0/16", "unknown"},
		{"a route to elsewhere", hub, "", "network route r interface=lan target=10.1.2.3/32", "safe"},
		{"a rule", hub, "", "network rule r lookup=9", "unknown"},
		{"a subnet takes the gateway", hub, "", "guest ipaddr=192.168.0.2/30", "unknown"},
		{"the LAN moves", hub, "", "lan ipaddr=10.0.0.1/24", "safe"},
		{"the LAN goes", hub, "", "-lan; -office", "safe"},
		{"the LAN takes the uplink's port", hub, "", "bridge ports=lan1,lan2,lan3,eth0", "unknown"},
		{"a VLAN of the LAN does", hub, "", "guests ports=lan3:u*,eth0:t", "unknown"},
		{"a tunnel takes everything", hub, "", "phone allowed_ips=0.0.0.0/0 route_allowed_ips=1", "unknown"},
		{"a radio becomes an uplink", hub, "", "wireless wifi-iface up mode=sta network=wan", "unknown"},
		{"name servers, for a hub without a name", hub, "", "wan peerdns=0 dns=9.9.9.9; dnsmasq port=0", "safe"},

		{"a new source address on the hub's link", onLink, "",
			"lan ipaddr=192.168.1.2/24,192.168.1.1/24", "unknown"},
		{"a new one to borrow", borrowing, leased6, "guest ip6addr=2001:db8:5:1::1/64", "unknown"},
		{"the device that lends it goes", borrowing, leased6, "-bridge", "unknown"},
		{"PPPoE's default route is not that of IPv6", dialUp6, "wan proto=pppoe", "wan defaultroute=0", "unknown"},
		{"the hub is on the router", onRouter, loopback, "defaults output=DROP", "unknown"},
		{"the gateway's port goes", bridged, accessPoint, "office ports=lan2:t", "lockout network.office"},
		{"another port goes", bridged, accessPoint, "office ports=lan1:u*", "safe"},
		{"an access point's SSID", bridged, accessPoint, "ssid ssid=other", "safe"},
		{"the tunnel's packets may be stopped", inTunnel, "", "outside output=DROP", "unknown"},
		{"so may OpenVPN's", inOpenVPN, "", "outside output=DROP", "unknown"},
		{"even with an address in the file", inOpenVPN, "network interface vpn device=tun0 proto=static ipaddr=10.8.0.6/24",
			"outside output=DROP", "unknown"},
	} {
		if v := c.check(t); strings.Contains(v.Reason, "caller") {
			t.Errorf("%s: %s", c.name, v.Reason)
		}
	}
}

func TestTheLANOfASwitchSharesOnlyItsParent(t *testing.T) {
	const switched = "wan device=eth0.2; bridge ports=eth0.1; -office; -guests; -guest; lan device=br-lan"
	p := dialling("198.51.100.10:8444", "192.168.0.7", "eth0.2", "192.168.0.1")
	change{"the LAN moves", p, switched, "lan ipaddr=10.0.0.1/24", "safe"}.check(t)
	change{"it takes the uplink's VLAN", p, switched, "bridge ports=eth0.1,eth0.2", "unknown"}.check(t)
	change{"it takes the parent", p, switched, "bridge ports=eth0", "unknown"}.check(t)
}

func TestTheLookupOfTheHubsName(t *testing.T) {
	piHole := dialling("192.168.1.9:53", "192.168.1.1", "br-lan.10", "192.168.1.9")
	proxy := dialling("0.0.0.0:0", "0.0.0.0", "eth0", "192.168.0.1")
	for _, c := range []change{
		{"UDP", named, "", out + "proto=udp dest_port=53", "unknown"},
		{"TCP", named, "", out + "proto=tcp dest_port=53", "unknown"},
		{"another server", named, "", out + "dest_port=53 dest_ip=8.8.8.8", "safe"},
		{"the LAN's queries", named, "", "firewall redirect dns src=lan src_dport=53; " + closeLAN, "safe"},
		{"a route takes the server", named, "", "network route r interface=lan target=198.51.100.53/32", "unknown"},
		{"the server is on the LAN", byName(hub, piHole), "", "inside output=DROP", "unknown"},
		{"and its own queries are stopped", byName(hub, piHole), "", out + "src=lan dest=wan dest_port=53", "unknown"},
		{"and the LAN moves", byName(hub, piHole), "", "lan ipaddr=10.0.0.1/24", "unknown"},
		{"a proxy may ask anyone", byName(hub, proxy), "", out + "proto=tcp dest_port=853", "unknown"},
		{"but is no reason to doubt a forward", byName(hub, proxy), "", forward, "safe"},
		{"the hub itself is cut off", named, "", "outside output=DROP; wan peerdns=0", "lockout firewall.outside"},
		{"but its name now leads elsewhere", named, "",
			"outside output=DROP; dhcp domain d name=hub.example.net ip=10.9.0.2", "unknown"},
		{"by dnsmasq's own list", named, "", "wan disabled=1; dnsmasq address=/example.net/192.168.1.9", "unknown"},
		{"the uplink goes with its servers", named, "", "wan disabled=1", "lockout network.wan"},

		{"the uplink's servers", named, "", "wan peerdns=0", "unknown"},
		{"another interface's", named, "", "guest dns=192.168.2.9", "unknown"},
		{"loopback", named, loopback, "-loopback", "unknown"},
		{"unbound", named, "", "resolver protocol=ip6_only", "unknown"},
		{"dnsmasq goes", named, "", "-dnsmasq", "unknown"},
		{"a record for the hub", named, "", "dhcp domain d name=HUB.example.net ip=10.0.0.1", "unknown"},
		{"a lease in its name", named, "", "dhcp host h name=hub ip=192.168.1.9", "unknown"},
		{"a wildcard", named, "", "dhcp cname c cname=*.example.net target=nas", "unknown"},
		{"a record for another", named, "", "dhcp domain d name=nas.example.net ip=10.0.0.1", "safe"},
	} {
		c.check(t)
	}
	for options, want := range map[string]string{
		"server=9.9.9.9": "unknown", "server=/example.net/10.0.0.1": "unknown", "server=/corp.test/10.0.0.1": "safe",
		"address=/#/0.0.0.0": "unknown", "address=/ads.test/net/": "unknown", "address=/ads.test/": "safe",
		"noresolv=1": "unknown", "port=0": "unknown", "localuse=0": "unknown", "rebind_protection=1": "unknown",
		"logqueries=1": "safe",
	} {
		change{options, named, "", "dnsmasq " + options, want}.check(t)
	}
}

func TestResolvers(t *testing.T) {
	const (
		local   = "search lan\nnameserver 127.0.0.1\nnameserver ::1\n"
		auto    = "# Interface wan\nnameserver 198.51.100.53\nnameserver fe80::1%eth0\nnameserver 192.168.1.1\n"
		unknown = "[0.0.0.0:0 [::]:0]"
	)
	lan := lockout.Address{Device: "br-lan", Prefix: netip.MustParsePrefix("192.168.1.1/24")}
	router := lockout.Router{Own: []lockout.Address{lan}}
	for _, c := range []struct{ own, options, want string }{
		{local, "", "[198.51.100.53:53 [fe80::1%eth0]:53]"},
		{"nameserver 9.9.9.9\n", "", "[9.9.9.9:53]"},
		{local, "noresolv=1 server=9.9.9.9#5353,/corp.test/10.0.0.1,/example.net/10.0.0.2",
			"[9.9.9.9:5353 10.0.0.2:53]"},
		{local, "server=127.0.0.1#5053", unknown},
		{local, "server=192.168.1.1#5353", unknown},
		{local, "server=9.9.9.9@eth2", unknown},
		{local, "port=54", unknown},
		{local, "resolvfile=/etc/own", unknown},
	} {
		got := router.Resolvers("hub.example.net", c.own, auto, configure(t, "dnsmasq "+c.options)["dhcp"])
		if fmt.Sprint(got) != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAnotherAddressOfTheHub(t *testing.T) {
	unrouted := hub6
	unrouted.Device = ""
	for _, c := range []change{
		{"it is refused too", hub6, leased6, "outside output=DROP", "lockout"},
		{"it is not", hub6, leased6, out + "family=ipv4", "unknown"},
		{"it has no route", unrouted, "", "wan disabled=1", "lockout"},
		{"it may get one", unrouted, "", "wan disabled=1;" + leased6, "unknown"},
	} {
		before, after := c.configs(t)
		first := lockout.Judge(&hub, before, after)
		v := lockout.JudgeSpare(first, &c.path, before, after)
		if first.Kind != lockout.Lockout || string(v.Kind) != c.want {
			t.Errorf("%s: got %v, and then %v", c.name, first, v)
		}
	}
}
