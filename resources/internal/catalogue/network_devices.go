package catalogue

import (
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var networkDevices = &Resource{
	Path:    "network/devices",
	Package: "network",
	Type:    "device",
	Prefix:  "d",
	Dialect: Blobmsg,
	Reloads: reloadNetwork,
	Rules:   checkDevice,
	Across:  checkDeviceTable,
	Doc:     "Bridges, VLANs and other devices. An option without a default leaves the kernel's setting alone.",
	Fields: []Field{
		{Name: "name", Required: true, Unique: true, Format: deviceName, Doc: "Kernel name, up to 15 bytes."},
		{
			Name: "type", Enum: "bridge 8021q 8021ad macvlan veth tun tap bonding vrf tunnel",
			Doc: "Kind of device to create. Unset configures one that exists, as tun and tap devices need.",
		},
		{Name: "ports", Kind: List, Format: deviceName, Doc: "Members of a bridge, bond or VRF."},
		{Name: "vid", Kind: Int, Range: vlanRange, Doc: "VLAN id. Required for 8021q and 8021ad."},
		{Name: "ifname", Format: deviceName, Doc: "Parent device. Required for 8021q, 8021ad and macvlan."},
		{Name: "mtu", Kind: Int, Range: mtuRange, Doc: "MTU in bytes."},
		{Name: "macaddr", Format: macAddress, Doc: "MAC address."},
		{Name: "ipv6", Kind: Bool, Doc: "Whether IPv6 is enabled."},
	},
	LaterFields: []Field{
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Use the device."},
		{Name: "mtu6", Kind: Int, Range: &Range{1280, 65535}, Doc: "MTU for IPv6, in bytes."},
		{Name: "txqueuelen", Kind: Int, Doc: "Length of the transmit queue, in packets."},
		{Name: "promisc", Kind: Bool, Doc: "Receive all frames."},
		{Name: "multicast", Kind: Bool, Doc: "Carry multicast."},
		{Name: "rpfilter", Enum: "strict loose 0 1 2", Doc: "Reverse path filter; 0 is off."},
		{Name: "acceptlocal", Kind: Bool, Doc: "Accept packets with a local source address."},
		{Name: "sendredirects", Kind: Bool, Doc: "Send ICMP redirects."},
		{Name: "arp_accept", Kind: Bool, Doc: "Learn from gratuitous ARP."},
		{Name: "drop_gratuitous_arp", Kind: Bool, Doc: "Drop gratuitous ARP."},
		{Name: "drop_unsolicited_na", Kind: Bool, Doc: "Drop unsolicited neighbour advertisements."},
		{Name: "drop_v4_unicast_in_l2_multicast", Kind: Bool, Doc: "Drop IPv4 unicast in multicast frames."},
		{Name: "drop_v6_unicast_in_l2_multicast", Kind: Bool, Doc: "Drop IPv6 unicast in multicast frames."},
		{Name: "ip6segmentrouting", Kind: Bool, Doc: "Accept IPv6 segment routing."},
		{Name: "dadtransmits", Kind: Int, Doc: "Probes for a duplicate IPv6 address."},
		{Name: "igmpversion", Kind: Int, Range: &Range{1, 3}, Doc: "IGMP version to force."},
		{Name: "mldversion", Kind: Int, Range: &Range{1, 2}, Doc: "MLD version to force."},
		{Name: "neighreachabletime", Kind: Int, Doc: "Milliseconds that a neighbour counts as reachable."},
		{Name: "neighgcstaletime", Kind: Int, Doc: "Seconds to keep a stale neighbour."},
		{Name: "neighlocktime", Kind: Int, Doc: "Hundredths of a second before an ARP entry may change."},

		{Name: "speed", Kind: Int, Doc: "Link speed in Mbit/s."},
		{Name: "duplex", Kind: Bool, Doc: "Full duplex."},
		{Name: "autoneg", Kind: Bool, Doc: "Negotiate the link."},
		{Name: "pause", Kind: Bool, Doc: "Advertise flow control."},
		{Name: "asym_pause", Kind: Bool, Doc: "Advertise one-way flow control."},
		{Name: "rxpause", Kind: Bool, Doc: "Obey pause frames."},
		{Name: "txpause", Kind: Bool, Doc: "Send pause frames."},
		{Name: "eee", Kind: Bool, Doc: "Energy-efficient Ethernet."},
		{Name: "gro", Kind: Bool, Doc: "Generic receive offload."},
		{Name: "conduit", Format: networkKernelName, Doc: "CPU port of a DSA port."},

		{Name: "isolate", Kind: Bool, Doc: "Isolate it from other isolated bridge ports."},
		{Name: "learning", Kind: Bool, Doc: "Learn addresses on this bridge port."},
		{Name: "unicast_flood", Kind: Bool, Doc: "Flood unknown unicast to this bridge port."},
		{Name: "multicast_to_unicast", Kind: Bool, Doc: "Send multicast as unicast on this bridge port."},
		{Name: "multicast_fast_leave", Kind: Bool, Doc: "Leave groups at once on this bridge port."},
		{
			Name: "multicast_router", Kind: Int, Range: &Range{0, 2},
			Doc: "Multicast router on this port: 0 never, 1 learn, 2 always.",
		},
		{Name: "auth", Kind: Bool, Doc: "Block this bridge port until 802.1X admits it."},

		{Name: "bridge_empty", Kind: Bool, Default: off, Doc: "Bring a bridge up without ports."},
		{Name: "vlan_filtering", Kind: Bool, Doc: "Filter VLANs. Unset is on if the bridge has any."},
		{Name: "stp", Kind: Bool, Default: off, Doc: "Spanning tree."},
		{Name: "priority", Kind: Int, Default: "32767", Range: portOrZero, Doc: "Spanning tree priority."},
		{
			Name: "forward_delay", Kind: Int, Default: "8", Range: &Range{0, 30},
			Doc: "Spanning tree delay, in seconds.",
		},
		{
			Name: "hello_time", Kind: Int, Default: "1", Range: &Range{1, 10},
			Doc: "Seconds between spanning tree hellos.",
		},
		{Name: "max_age", Kind: Int, Default: "10", Range: &Range{6, 40}, Doc: "Seconds that a hello stays valid."},
		{Name: "ageing_time", Kind: Int, Doc: "Seconds to remember an address."},
		{Name: "igmp_snooping", Kind: Bool, Default: off, Doc: "Multicast snooping."},
		{Name: "multicast_querier", Kind: Bool, Quirks: networkQuerier, Doc: "Send multicast queries."},
		{Name: "hash_max", Kind: Int, Default: "512", Doc: "Most multicast groups."},
		{Name: "robustness", Kind: Int, Doc: "Multicast queries that may be lost."},
		{Name: "query_interval", Kind: Int, Doc: "Hundredths of a second between multicast queries."},
		{Name: "query_response_interval", Kind: Int, Doc: "Hundredths of a second to answer one."},
		{Name: "last_member_interval", Kind: Int, Doc: "Hundredths of a second to answer after a leave."},

		{
			Name: "ingress_qos_mapping", Kind: List, Format: networkQoSMapping,
			Doc: "A VLAN's priorities, from frame to kernel.",
		},
		{
			Name: "egress_qos_mapping", Kind: List, Format: networkQoSMapping,
			Doc: "A VLAN's priorities, from kernel to frame.",
		},
		{Name: "mode", Enum: networkMacvlanModes + networkTunnelModes, Doc: "Mode of a macvlan, or kind of tunnel."},
		{Name: "peer_name", Format: networkKernelName, Doc: "Name of a veth's other end."},
		{Name: "peer_macaddr", Format: macAddress, Doc: "MAC address of a veth's other end."},
		{Name: "table", Format: tableName, Doc: "A VRF's routing table. Unset is 10."},
		{Name: "local", Format: ipAddress, Doc: "A tunnel's own end."},
		{Name: "remote", Format: ipAddress, Doc: "A tunnel's far end."},
		{Name: "link", Format: sectionID, Refers: networkLogical, Doc: "Interface that carries a tunnel."},
		{Name: "ttl", Kind: Int, Range: networkByte, Doc: "Hop limit of outer packets."},
		{Name: "tos", Format: networkTOS, Doc: "Type of service of outer packets."},
		{Name: "df", Kind: Bool, Doc: "Forbid fragmenting outer packets."},

		{
			Name: "policy", Enum: "balance-rr active-backup balance-xor broadcast 802.3ad balance-tlb balance-alb",
			Doc: "How a bond uses its ports. Unset is balance-rr.",
		},
		{
			Name: "xmit_hash_policy", Enum: "layer2 layer2+3 layer3+4 encap2+3 encap3+4 vlan+srcmac",
			Doc: "What a bond balances by.",
		},
		{Name: "all_ports_active", Kind: Bool, Doc: "Accept frames on inactive ports."},
		{Name: "min_links", Kind: Int, Doc: "Ports that 802.3ad needs for a carrier."},
		{Name: "lacp_rate", Enum: "slow fast", Doc: "Rate of LACP packets."},
		{Name: "ad_select", Enum: "stable bandwidth count", Doc: "How 802.3ad chooses its aggregate."},
		{Name: "ad_actor_system", Format: macAddress, Doc: "MAC address in LACP packets."},
		{Name: "ad_actor_sys_prio", Kind: Int, Range: portNumber, Doc: "Priority in LACP packets."},
		{Name: "packets_per_port", Kind: Int, Range: portOrZero, Doc: "Packets before balance-rr moves on."},
		{Name: "dynamic_lb", Kind: Bool, Doc: "Let balance-tlb move flows by load."},
		{Name: "primary", Format: deviceName, Doc: "Port that a bond prefers."},
		{Name: "primary_reselect", Enum: "always better failure", Doc: "When to return to `primary`."},
		{Name: "failover_mac", Enum: "none active follow", Doc: "How a bond's MAC address fails over."},
		{Name: "monitor_mode", Enum: "mii arp", Doc: "How a bond watches its ports. Unset is mii."},
		{Name: "monitor_interval", Kind: Int, Doc: "Milliseconds between checks of the ports."},
		{Name: "arp_target", Kind: List, Format: ipv4Address, Doc: "Addresses that a bond probes."},
		{Name: "arp_all_targets", Kind: Bool, Doc: "Every target must answer."},
		{
			Name: "arp_validate", Enum: "none active backup all filter filter_active filter_backup",
			Doc: "Which ports check ARP replies.",
		},
		{Name: "use_carrier", Kind: Bool, Doc: "Trust the driver's carrier state."},
		{Name: "updelay", Kind: Int, Doc: "Milliseconds before a port is used."},
		{Name: "downdelay", Kind: Int, Doc: "Milliseconds before a port is dropped."},
	},
}

const (
	networkMacvlanModes Words = "private vepa bridge passthru"
	networkTunnelModes  Words = " sit ipip ipip6 greip gretapip greip6 gretapip6 vtiip vtiip6"
)

var networkQoSMapping = &Format{Noun: "two priorities, such as 0:6", Pattern: `[0-9]{1,10}:[0-9]{1,10}`}

func checkDevice(d Draft) {
	checkDeviceName(d, "name", d.Value("name"))
	checkDeviceName(d, "ifname", d.Value("ifname"))
	for i, port := range d.Values("ports") {
		checkDeviceName(d, item("ports", i), port)
	}
	switch typ, mode := d.Value("type"), d.Value("mode"); typ {
	case "tun", "tap":
		d.Conflict("type", "cannot be %s, as netifd makes no such device; leave it out to configure one", typ)
	case "8021q", "8021ad":
		d.Require("vid", "for type "+typ)
		d.Require("ifname", "for type "+typ+", or netifd never makes the device")
	case "macvlan":
		d.Require("ifname", "for type macvlan, or netifd never makes the device")
		if networkTunnelModes.Has(mode) {
			d.Conflict("mode", "must be one of %s for a macvlan, or netifd ignores it", networkMacvlanModes)
		}
	case "tunnel":
		d.Require("mode", "for type tunnel, or netifd never makes the device")
		if networkMacvlanModes.Has(mode) {
			d.Conflict("mode", "must be one of%s for a tunnel, or netifd never makes it", networkTunnelModes)
		}
	}
}

func checkDeviceTable(d Draft) {
	if d.Value("type") == "vrf" {
		checkRoutingTable(d, "table", "uses table 10")
	}
}

var bridgeVLANs = &Resource{
	Path:    "network/bridge_vlans",
	Package: "network",
	Type:    "bridge-vlan",
	Prefix:  "b",
	Dialect: Blobmsg,
	Reloads: reloadNetwork,
	Across:  checkBridgeVLANIsAlone,
	Doc:     "VLANs of a bridge. The first one turns filtering on, and untagged traffic then needs a VLAN too.",
	Fields: []Field{
		{Name: "device", Required: true, Refers: bridgeName, Doc: "The bridge."},
		{Name: "vlan", Kind: Int, Required: true, Range: vlanRange, Doc: "VLAN id."},
		{Name: "ports", Kind: List, Format: bridgePort, Doc: "Ports: t is tagged, u untagged, * the primary VLAN."},
	},
	LaterFields: []Field{
		{Name: "local", Kind: Bool, Default: on, Doc: "The router itself is in the VLAN."},
		{Name: "alias", Kind: List, Format: sectionID, Doc: "Names that stand for the id, as in br-lan.NAME."},
	},
}

func checkBridgeVLANIsAlone(d Draft) {
	bridge, id := d.Value("device"), d.Value("vlan")
	for _, other := range d.Others() {
		if id != "" && other.Get("vlan") == id && other.Get("device") == bridge {
			d.Conflict("vlan", "is already defined by %s, and netifd keeps only one; add the ports there", other.Name)
			return
		}
	}
}

var (
	bridgePort = &Format{Noun: "a port such as lan1, lan1:t or lan1:u*", Pattern: `[A-Za-z0-9_.@-]+(:[tu*]+)?`}
	bridgeName = &Reference{
		Package: "network", Type: "device", By: "name", Where: [2]string{"type", "bridge"},
		Also: namesInterfaceBridge, Noun: "a bridge",
	}
)

// namesInterfaceBridge knows the bridge of an interface that has type bridge.
func namesInterfaceBridge(network *uci.Package, name string) bool {
	id, ok := strings.CutPrefix(name, "br-")
	iface := network.Section(id)
	return ok && iface != nil && iface.Type == "interface" && iface.Get("type") == "bridge"
}
