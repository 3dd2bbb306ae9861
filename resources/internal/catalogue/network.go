package catalogue

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/netconfig"
	"github.com/uapi/uapi/openwrt/uci"
)

var network = []*Resource{
	networkInterfaces,
	networkDevices,
	networkRoutes,
	networkRoutes6,
	networkRules,
	networkRules6,
	bridgeVLANs,
	wireguardPeers,
	networkGlobals,
	networkSwitches,
	networkSwitchVLANs,
	networkSwitchPorts,
	networkDSL,
	networkATMBridges,
}

var networkGlobals = &Resource{
	Path:    "network/globals",
	Package: "network",
	Type:    "globals",
	Later:   true,
	Dialect: DigitOnly,
	Reloads: reloadNetwork,
	Creates: "globals",
	Rules:   checkNetworkGlobals,
	Doc:     "Settings of the whole network. Steering follows when an interface next goes up or down.",
	Fields: []Field{
		{Name: "ula_prefix", Format: ipv6Network, Doc: "Private IPv6 prefix to assign from."},
		{Name: "dhcp_default_duid", Format: networkHex, Doc: "DUID of the DHCP clients, in hexadecimal. Since 25.12."},
		{
			Name: "packet_steering", Kind: Int, Range: &Range{0, 2},
			Doc: "Spread packets over CPUs: 0 no, 1 yes, 2 over all. Unset is the platform's choice.",
		},
		{
			Name: "steering_flows", Kind: Int, Default: "0",
			Doc: "Flows for each queue that are steered to their program.",
		},
		{Name: "tcp_l3mdev", Kind: Bool, Doc: "Let TCP services answer in every VRF."},
		{Name: "udp_l3mdev", Kind: Bool, Doc: "Let UDP services answer in every VRF."},
	},
}

func checkNetworkGlobals(d Draft) {
	prefix := d.Value("ula_prefix")
	if _, ok := netconfig.RoutedPrefix(prefix); prefix != "" && !ok {
		d.InvalidFormat("ula_prefix", "must have a length from 1 to 64, such as /48, or netifd assigns nothing from it")
	}
	for _, field := range [...]string{"ula_prefix", "tcp_l3mdev", "udp_l3mdev"} {
		if d.Has(field) && d.Section().Name != "globals" {
			d.Conflict(field, "is read by netifd only from a section named globals; rename this one in uci")
		}
	}
}

const (
	reloadNetwork Words = "network odhcpd?"
	// maxDeviceName is the kernel's limit.
	maxDeviceName = 15

	networkPathPattern = `/[A-Za-z0-9_./:@+-]+`
)

var (
	mtuRange    = &Range{68, math.MaxUint16}
	vlanRange   = &Range{1, 4094}
	tableRange  = &Range{1, math.MaxUint32}
	networkByte = &Range{0, math.MaxUint8}

	tableName = &Format{
		Noun: "a routing table's name, or its number from 1", Pattern: `[1-9][0-9]{0,9}|[A-Za-z][A-Za-z0-9_-]*`,
	}
	tableNames = map[string]string{"prelocal": "128", "default": "253", "main": "254", "local": "255"}

	networkHex        = &Format{Noun: "pairs of hexadecimal digits", Pattern: `(` + hexByte + `)+`}
	networkKernelName = &Format{
		Noun: "a device name of at most 15 characters", Pattern: `[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}`,
	}
	networkPath      = &Format{Noun: "an absolute path of letters, digits and _ . : @ + -", Pattern: networkPathPattern}
	networkTableWord = &Format{Noun: "a routing table's name", Pattern: `[A-Za-z_][A-Za-z0-9_.-]*`}
	networkTOS       = &Format{Noun: "inherit, or a byte in hexadecimal", Pattern: `inherit|(0x)?[0-9A-Fa-f]{1,2}`}

	networkMask       = &Format{Noun: "a netmask such as 255.255.255.0, or its length", Check: isNetworkMask}
	networkMaskedIPv4 = &Format{
		Noun: "an IPv4 address or CIDR",
		Check: func(s string) bool {
			address, mask, masked := strings.Cut(s, "/")
			return family(address) == 4 && (!masked || isNetworkMask(mask))
		},
	}

	// networkQuerier follows igmp_snooping unless it is set.
	networkQuerier = &Quirks{InForce: func(bridge *uci.Section, stored string) string {
		if Words("1 true").Has(bridge.Get("igmp_snooping")) {
			return cmp.Or(stored, on)
		}
		return cmp.Or(stored, off)
	}}

	interfaceID       = &Reference{Package: "network", Type: "interface", Noun: "an interface"}
	interfaceOrDevice = &Reference{
		Package: "network", Type: "interface", Also: namesDevice,
		Noun: "an interface, or a device that the network configuration has",
	}
	// networkLogical is for options that netifd resolves once the interface is there.
	networkLogical = &Reference{Package: "network", Type: "interface", Also: namesSpawned, Noun: "an interface"}
)

// isNetworkMask refuses a length with a leading zero, which netifd would read as octal.
func isNetworkMask(s string) bool { return isNetmask(s) || networkFamily("0.0.0.0/"+s) == 4 }

// namesDevice also knows the devices that netifd makes for an interface, such as pppoe-wan.
func namesDevice(network *uci.Package, name string) bool {
	return slices.ContainsFunc(network.Sections(), func(s *uci.Section) bool {
		if s.Type == "interface" && (name == s.Get("proto")+"-"+s.Name || name == networkDeviceOfID(s)) {
			return true
		}
		named := s.Get("name") + " " + s.Get("device") + " " + s.Get("ifname") + " " + s.Get("ports")
		return Words(named + " " + s.Get("pppname")).Has(name)
	})
}

// namesSpawned knows the interfaces that protos start beside their own, such as wan_6 and wan6_4.
func namesSpawned(network *uci.Package, name string) bool {
	parent := strings.TrimSuffix(strings.TrimSuffix(name, "_6"), "_4")
	return slices.ContainsFunc(network.OfType("interface"), func(s *uci.Section) bool {
		chosen := []string{s.Get("iface6rd"), s.Get("iface_dslite"), s.Get("iface_map"), s.Get("iface_464xlat")}
		return s.Name == parent || slices.Contains(chosen, name)
	})
}

// checkDeviceName lets a name be long if netifd replaces it: that of an interface after @, or of a VLAN after a dot.
func checkDeviceName(d Draft, field, name string) {
	if parent, vlan, _ := strings.Cut(name, "."); strings.Trim(vlan, "0123456789.") != "" {
		name = parent
	}
	if len(name) > maxDeviceName && name[0] != '@' {
		d.OutOfRange(field, "must be at most %d bytes long, or the kernel can have no such device", maxDeviceName)
	}
}

// checkRoutingTable refuses a table's name that netifd cannot resolve. The outcome says what netifd then does.
func checkRoutingTable(d Draft, field, outcome string) {
	const path = "/etc/iproute2/rt_tables"
	name := d.Value(field)
	if !networkTableWord.Valid(name) || Words("default main local").Has(name) {
		return
	}
	tables := d.ReadFile(path)
	for line := range strings.Lines(tables) {
		words := strings.Fields(line)
		// The number is decimal, and 0 is no table.
		if len(words) > 1 && words[1] == name && strings.IndexAny(strings.TrimLeft(words[0], "0"), "123456789") == 0 {
			return
		}
	}
	if tables != "" {
		d.Conflict(field, "must name a table in %s, or netifd %s; add it there, or give its number", path, outcome)
	}
}
