package catalogue

import (
	"net/netip"
	"strings"

	"github.com/uapi/uapi/internal/netconfig"
	"github.com/uapi/uapi/openwrt/uci"
)

// networkDevicePrefixes has, as PROTO=PREFIX, the protos whose device is named by a prefix and the interface's id.
const networkDevicePrefixes Words = `ppp=ppp- pppoe=pppoe- pppoa=pppoa- pptp=pptp- l2tp=l2tp- 3g=3g- 6in4=6in4- 6rd=6rd-
6to4=6to4- dslite=ds- ipip6=ipip6- map=map- 464xlat=464- gre=gre4- gretap=gre4t- grev6=gre6- grev6tap=gre6t- ipip=ipip-
vti=vti- vti6=vti6- wireguard= xfrm= vxlan= vxlan6= batadv=`

// networkProtoNeeds has, as PROTO=FIELD, what a proto does not come up without.
const networkProtoNeeds Words = `pptp=server l2tp=server 3g=device ncm=device directip=device modemmanager=device
mbim=apn 6in4=peeraddr 6rd=peeraddr 6rd=tunnel_prefix 6rd=ip6prefixlen dslite=peeraddr ipip6=peeraddr gre=peeraddr
gretap=peeraddr grev6=peer6addr grev6tap=peer6addr ipip=peeraddr vti=peeraddr vti6=peer6addr xfrm=ifid
batadv_hardif=master`

// networkEntries returns what one of those tables has for a proto.
func networkEntries(table Words, proto string) (values []string) {
	for entry := range strings.FieldsSeq(string(table)) {
		if key, value, _ := strings.Cut(entry, "="); key == proto {
			values = append(values, value)
		}
	}
	return values
}

// networkDeviceOfID returns the device that is named after an interface's id, or "".
func networkDeviceOfID(iface *uci.Section) string {
	proto := iface.Get("proto")
	renamed := networkPPP.Has(proto) && iface.Get("pppname") != "" || proto == "6in4" && iface.Get("device") != ""
	if prefix := networkEntries(networkDevicePrefixes, proto); prefix != nil && !renamed {
		return prefix[0] + iface.Name
	}
	if iface.Get("type") == "bridge" {
		return "br-" + iface.Name
	}
	return ""
}

func newInterfaceID(proto, ulid string) string {
	switch {
	case proto == "wireguard":
		return "wg_" + randomEnd(ulid, 11)
	// The last two run pppd for some modems.
	case networkEntries(networkDevicePrefixes, proto) != nil, proto == "wwan", proto == "modemmanager":
		return "i_" + randomEnd(ulid, maxDeviceName-len("pppoe-i_"))
	default:
		return ""
	}
}

// keepInterfaceAddress stops a client that takes ipaddr for writable from leaving an interface with IPv6 alone.
// With no IPv6 either, checkStaticAddresses refuses that.
func keepInterfaceAddress(d Draft) {
	mistaken := d.Value("proto") == "static" && d.Sent("ipaddr") && !d.Sent("ipaddrs")
	if mistaken && d.Has("ip6addrs", "ip6assign", "ip6prefix") {
		d.Require("ipaddrs", "to give an IPv4 address; ipaddr is read-only")
	}
}

func checkInterface(d Draft) {
	proto := d.Value("proto")
	checkInterfaceDevice(d, proto)
	checkInterfaceIPv6(d, proto)
	checkTunnelEnds(d, proto)
	needed := "for proto " + proto + ", or the interface stays down"
	for _, field := range networkEntries(networkProtoNeeds, proto) {
		d.Require(field, needed)
	}
	switch proto {
	case "static":
		checkStaticAddresses(d)
		checkStatic(d)
	case "wireguard":
		d.CheckEnabling(wireguardPeers, "interface", d.Section().Name)
	case "dhcp", "dhcpv6":
		if id := d.Value("clientid"); id != "" && !networkClientID.Valid(id) {
			d.InvalidFormat("clientid", "must be %s, or 25.12 ignores it and 24.10 gets no lease", networkClientID.Noun)
		}
	case "qmi", "mbim":
		if !d.Has("devpath") {
			d.Require("device", needed)
		}
	case "relay":
		if !d.Has("ifname") {
			d.Require("network", needed)
		}
	case "gretap", "grev6tap":
		if len(d.Values("network")) > 1 {
			d.Conflict("network", "must have one item for proto %s, or netifd ignores it", proto)
		}
	case "l2tp":
		for _, field := range [...]string{"username", "password"} {
			if strings.ContainsAny(d.Value(field), `"\`) {
				d.InvalidFormat(field, `must have no " or \ for proto l2tp, or pppd takes the rest for its own options`)
			}
		}
	}
}

var networkClientID = &Format{Noun: "pairs of hexadecimal digits", Pattern: hexByte + `([:-]?` + hexByte + `)*`}

func checkInterfaceDevice(d Draft, proto string) {
	id := d.Section().Name
	if made := networkDeviceOfID(d.Section()); len(made) > maxDeviceName {
		d.InvalidFormat("id", "names the device %s, which the kernel refuses; use at most %d characters",
			made, maxDeviceName-len(made)+len(id))
	}

	switch device := d.Value("device"); {
	case proto == "ppp" || networkModems.Has(proto):
	case !strings.HasPrefix(device, "/"):
		checkDeviceName(d, "device", device)
	case networkFirstProtos.Has(proto) || networkNewerProtos.Has(proto):
		d.InvalidFormat("device", "must be a device's name for proto %s, or the interface stays down", proto)
	}

	if len(d.Values("ifname")) > 1 && !d.Has("type", "device") && proto != "relay" {
		d.Conflict("ifname", "needs type bridge for several devices, or the interface stays down")
	}
}

func checkInterfaceIPv6(d Draft, proto string) {
	if length, _ := networkNumber(d.Value("ip6assign")); length != 0 && (length < 48 || length > 64) {
		d.OutOfRange("ip6assign", "must be from 48 to 64, or netifd assigns no prefix")
	}
	// odhcp6c reads the option too, and has words of its own.
	if suffix := d.Value("ip6ifaceid"); suffix != "" && proto != "dhcpv6" && !isInterfaceSuffix(suffix) {
		d.InvalidFormat("ip6ifaceid", "must be eui64, random or a suffix of 64 bits such as ::2, or netifd uses ::1")
	}
	// For proto static, checkStatic knows a worse outcome.
	if Words("dhcpv6 wireguard 6in4").Has(proto) {
		for i, prefix := range d.Values("ip6prefix") {
			if _, ok := netconfig.RoutedPrefix(prefix); !ok {
				d.InvalidFormat(item("ip6prefix", i), "must have a length from 1 to 64, or netifd drops it")
			}
		}
	}
}

func isInterfaceSuffix(text string) bool {
	if family(text) != 6 {
		return text == "eui64" || text == "random"
	}
	address := netip.MustParseAddr(text).As16()
	return [8]byte(address[:8]) == [8]byte{}
}

func checkStaticAddresses(d Draft) {
	if !d.Has("ip6addrs", "ip6assign", "ip6prefix") {
		d.Require("ipaddrs", "for proto static, unless it has IPv6 addresses; ipaddr is read-only")
	}
	if d.Has("netmask", "ptpaddr") {
		return
	}
	for i, address := range d.Values("ipaddrs") {
		if !strings.Contains(address, "/") {
			d.InvalidFormat(item("ipaddrs", i), "needs a length such as /24, or netmask, or netifd makes it a /32")
		}
	}
}

func checkTunnelEnds(d Draft, proto string) {
	const down = "or the tunnel does not come up"
	field, want := "peeraddr", 6
	switch {
	case networkOverIPv4.Has(proto):
		want = 4
	case networkWithPeer6.Has(proto):
		field = "peer6addr"
	case !networkOverIPv6.Has(proto):
		return
	}
	peer := d.Value(field)
	got := networkFamily(peer)
	resolves := !Words("6rd map vxlan vxlan6").Has(proto)
	wrongPrefix := strings.Contains(peer, "/") && proto != "map"
	if peer != "" && got != want && (got != 0 || !resolves) || wrongPrefix {
		d.InvalidFormat(field, "must be an IPv%d address for proto %s, %s", want, proto, down)
	}
	if (proto == "6rd" || proto == "map") && strings.Contains(d.Value("tunnel_prefix"), "/") {
		d.InvalidFormat("tunnel_prefix", "must leave its length to ip6prefixlen, %s", down)
	}
}

func checkInterfaceTables(d Draft) {
	checkRoutingTable(d, "ip4table", "uses the main table")
	checkRoutingTable(d, "ip6table", "uses the main table")
}
