package catalogue

var networkInterfaces = &Resource{
	Path:    "network/interfaces",
	Package: "network",
	Type:    "interface",
	Prefix:  "i",
	NewID:   newInterfaceID,
	Dialect: Blobmsg,
	Reloads: reloadNetwork,
	Tidy:    keepInterfaceAddress,
	Rules:   checkInterface,
	Across:  checkInterfaceTables,
	V2:      networkInterfacesInV2,
	Doc: "Logical interfaces. A static one needs `ipaddrs`, `ip6addrs`, `ip6assign` or `ip6prefix`. " +
		"Changing `proto` removes the old proto's options. Most protos need a package of their own.",
	LaterFields: networkInterfaceOptions,
	Fields: []Field{
		{Name: "device", Format: networkDeviceOrPath, Doc: "Device that carries the interface, or a modem's path."},
		{
			Name: "proto", Required: true, Default: "none",
			Enum: networkFirstProtos + networkNewerProtos,
			Doc:  "How it gets its addresses.",
		},
		{Name: "dns", Kind: List, Format: ipAddress, Doc: "DNS servers."},
		{Name: "mtu", Kind: Int, Range: mtuRange, Doc: "MTU in bytes."},
		{Name: "auto", Kind: Bool, Default: on, Doc: "Bring it up at boot."},
		{Name: "disabled", Kind: Bool, Default: off, Dialect: DigitOnly, Doc: "Ignore the interface."},
		{Name: "metric", Kind: Int, Default: "0", Range: unsigned32, Doc: "Metric of its routes."},
		{Name: "defaultroute", Kind: Bool, Default: on, Doc: "Install the default route that it learns."},
		{Name: "delegate", Kind: Bool, Default: on, Doc: "Delegate IPv6 prefixes."},
		{Name: "ip4table", Format: tableName, Doc: "Routing table for its IPv4 routes."},
		{Name: "ip6table", Format: tableName, Doc: "Routing table for its IPv6 routes."},
		{Name: "ip6assign", Kind: Int, Range: &Range{0, 128}, Doc: "Prefix length to assign to it: 48 to 64, or 0."},
		{
			Name: "ip6hint", Format: &Format{Noun: "hexadecimal digits", Pattern: `(0x)?[0-9A-Fa-f]{1,16}`},
			Doc: "Preferred subprefix id.",
		},
		{
			Name: "ip6ifaceid", Format: word,
			Doc: "Suffix of its IPv6 addresses: eui64, random or an address such as ::1.",
		},
		{Name: "ip6class", Kind: List, Format: word, Doc: "Prefix classes that it accepts."},
		{Name: "ip6weight", Kind: Int, Default: "0", Doc: "Priority when prefixes are assigned."},

		{
			Name: "ipaddrs", Kind: List, Option: "ipaddr", Format: networkMaskedIPv4, Protos: static,
			Doc: "IPv4 addresses. Each needs a prefix length, or `netmask`.",
		},
		{Name: "ipaddr", Protos: static, Quirks: &Quirks{Derive: firstAddress}, Doc: "The first of `ipaddrs`."},
		{Name: "netmask", Format: networkMask, Protos: static, Doc: "Netmask of addresses that have no prefix length."},
		{
			Name: "gateway", Format: ipv4Address, Protos: static, Quirks: &Quirks{MoreProtos: "relay"},
			Doc: "IPv4 default gateway.",
		},
		{Name: "broadcast", Format: ipv4Address, Protos: static, Doc: "Broadcast address."},
		{Name: "ip6addrs", Kind: List, Option: "ip6addr", Format: ipv6Network, Protos: static, Doc: "IPv6 addresses."},
		{Name: "ip6gw", Format: ipv6Address, Protos: static, Doc: "IPv6 default gateway."},
		{
			Name: "ip6prefix", Kind: List, Loose: true, Format: ipv6Network,
			Protos: "static dhcpv6 wireguard", Quirks: &Quirks{MoreProtos: "6in4"},
			Doc: "Routed prefixes to delegate, each with a length up to 64.",
		},

		{
			Name: "private_key", Required: true, Secret: true, Format: networkKeyOrGenerate, Protos: wireguard,
			Doc: "Private key. The router replaces `generate` with a new one.",
		},
		{Name: "addresses", Kind: List, Format: ipNetwork, Protos: wireguard, Doc: "Addresses inside the tunnel."},
		{Name: "listen_port", Kind: Int, Range: portOrZero, Protos: wireguard, Doc: "UDP port."},
		{
			Name: "nohostroute", Kind: Bool, Dialect: DigitOnly, Default: off, Protos: wireguard,
			Quirks: &Quirks{MoreProtos: "6in4 ipip" + networkGRE},
			Doc:    "Add no route to the peers' endpoints.",
		},

		{Name: "username", Sticky: true, Protos: dialling, Quirks: networkLogins, Doc: "User name at the provider."},
		{Name: "password", Secret: true, Protos: dialling, Quirks: networkLogins, Doc: "Password at the provider."},

		{Name: "hostname", Format: word, Protos: "dhcp", Doc: "Host name to send; * sends none."},
		{
			Name: "broadcast_flag", Kind: Bool, Option: "broadcast", Default: off, Protos: "dhcp",
			Doc: "Ask for broadcast replies.",
		},
		{Name: "clientid", Format: word, Protos: "dhcp dhcpv6", Doc: "Client id to send, in hexadecimal."},
		{
			Name: "reqaddress", Default: "try", Enum: "try force none", Protos: "dhcpv6",
			Doc: "Whether to ask for an address.",
		},
		{
			Name: "reqprefix", Default: "auto", Format: networkPrefixRequest, Protos: delegating,
			Quirks: &Quirks{MoreProtos: "pppoa pptp 3g"},
			Doc:    "Prefix length to ask for. Since 25.12 also a prefix, and :IAID after either.",
		},
		{
			Name: "sourcefilter", Kind: Bool, Default: on, Protos: delegating,
			Quirks: &Quirks{MoreProtos: "pppoa pptp 3g" + networkCellular},
			Doc:    "Restrict IPv6 routes to the delegated prefixes.",
		},
		{
			Name: "peerdns", Kind: Bool, Default: on, Protos: "dhcp dhcpv6 pppoe ppp wwan",
			Quirks: &Quirks{MoreProtos: "static wireguard none" + networkNewerProtos},
			Doc:    "Use the DNS servers that it learns.",
		},
	},
}

// The groups of protos that begin with a space are there to be added to others.
const (
	static     Words = "static"
	wireguard  Words = "wireguard"
	dialling   Words = "pppoe ppp wwan"
	delegating Words = "dhcpv6 pppoe ppp"

	networkFirstProtos Words = "static dhcp dhcpv6 pppoe ppp wwan wireguard none"
	networkNewerProtos Words = " pppoa pptp l2tp 3g" + networkCellular +
		" 6in4 6rd 6to4 dslite ipip6 map 464xlat" + networkGRE + " ipip vti vti6 xfrm" + networkVXLAN +
		" relay batadv batadv_hardif batadv_vlan"

	networkPPP      Words = " ppp pppoe pppoa pptp 3g"
	networkCellular Words = " qmi mbim ncm directip modemmanager"
	networkModems   Words = " 3g wwan" + networkCellular
	networkGRE      Words = " gre gretap grev6 grev6tap"
	networkVXLAN    Words = " vxlan vxlan6"
	// These tunnels have a peeraddr of one family.
	networkOverIPv4 Words = " 6in4 6rd gre gretap ipip vti vxlan"
	networkOverIPv6 Words = " dslite ipip6 map"
	// These have a peer6addr instead.
	networkWithPeer6 Words = " grev6 grev6tap vti6 vxlan6"
)

var (
	networkLogins = &Quirks{MoreProtos: "pppoa pptp l2tp 3g 6in4" + networkCellular}

	// Scripts leave a modem's path unquoted, and ncm's evaluates it.
	networkDeviceOrPath = &Format{
		Noun:    "a device name, or a path such as /dev/ttyUSB0",
		Pattern: `[A-Za-z0-9_@][A-Za-z0-9_.:@+*-]*|` + networkPathPattern,
	}
	networkPrefixRequest = &Format{
		Noun:    "auto, no, a prefix length or a prefix such as 2001:db8::/56",
		Pattern: `auto|no|([0-9A-Fa-f:]*/)?[0-9]{1,3}(:[0-9A-Fa-f]{1,8})?`,
	}
	networkKeyOrGenerate = &Format{
		Noun: "a WireGuard key of 44 base64 characters, or generate",
		Check: func(s string) bool {
			return s == "generate" || wireguardKey.Valid(s)
		},
	}
)

func firstAddress(read func(string) []string) []string { return firstOf(read("ipaddrs")) }
