package catalogue

var networkRoutes = &Resource{
	Path:    "network/routes",
	Package: "network",
	Type:    "route",
	Prefix:  "r",
	Dialect: Blobmsg,
	Reloads: reloadNetwork,
	Rules:   checkIPv4Route,
	Across:  checkRouteTable,
	V2:      networkRoutesInV2,
	Doc:     "Static IPv4 routes.",
	Fields: []Field{
		{
			Name: "interface", Format: sectionID, Refers: interfaceID,
			Doc: "Outgoing interface. Required unless `type` rejects the traffic.",
		},
		{Name: "target", Required: true, Format: networkMaskedIPv4, Doc: "Destination."},
		{Name: "netmask", Format: networkMask, Doc: "Netmask, if the target has no prefix length."},
		{Name: "gateway", Format: ipv4Address, Doc: "Next hop."},
		{Name: "table", Kind: Int, Range: tableRange, Quirks: &Quirks{Names: tableNames}, Doc: "Routing table."},
		{Name: "metric", Kind: Int, Range: unsigned32, Doc: "Metric. Unset is the interface's."},
		{Name: "mtu", Kind: Int, Range: mtuRange, Doc: "MTU in bytes."},
		{Name: "source", Format: ipv4Network, Doc: "Preferred source address."},
		{Name: "type", Default: "unicast", Enum: networkRouteTypes, Doc: "Kind of route."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Ignore the route."},
	},
	LaterFields: []Field{
		{
			Name: "table_name", Option: "table", Format: networkTableWord, Quirks: &Quirks{NameOf: "table"},
			Doc: "Routing table, by name.",
		},
		{Name: "onlink", Kind: Bool, Default: off, Doc: "Take the gateway to be on the link."},
		{
			Name: "proto", Kind: IntOrString, Enum: "unspec kernel boot static", Range: networkByte,
			Doc: "Origin to label the route with.",
		},
		{Name: "valid", Kind: Int, Doc: "Seconds until the route expires."},
	},
}

var networkRoutes6 = &Resource{
	Path:    "network/routes6",
	Package: "network",
	Type:    "route6",
	Prefix:  "r",
	Later:   true,
	Dialect: Blobmsg,
	Reloads: reloadNetwork,
	Rules:   checkRouteInterface,
	Across:  checkRouteTable,
	Doc:     "Static IPv6 routes.",
	Fields: []Field{
		{
			Name: "interface", Format: sectionID, Refers: interfaceID,
			Doc: "Outgoing interface. Required unless `type` rejects the traffic.",
		},
		{Name: "target", Required: true, Format: ipv6Network, Doc: "Destination."},
		{Name: "gateway", Format: ipv6Address, Doc: "Next hop."},
		{Name: "table", Kind: Int, Range: tableRange, Quirks: &Quirks{Names: tableNames}, Doc: "Routing table."},
		{Name: "metric", Kind: Int, Range: unsigned32, Doc: "Metric. Unset is the interface's."},
		{Name: "mtu", Kind: Int, Range: mtuRange, Doc: "MTU in bytes."},
		{Name: "source", Format: ipv6Network, Doc: "Sources that the route is for."},
		{Name: "type", Default: "unicast", Enum: networkRouteTypes, Doc: "Kind of route."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Ignore the route."},
		{
			Name: "table_name", Option: "table", Format: networkTableWord, Quirks: &Quirks{NameOf: "table"},
			Doc: "Routing table, by name.",
		},
		{Name: "onlink", Kind: Bool, Default: off, Doc: "Take the gateway to be on the link."},
		{
			Name: "proto", Kind: IntOrString, Enum: "unspec kernel boot static", Range: networkByte,
			Doc: "Origin to label the route with.",
		},
		{Name: "valid", Kind: Int, Doc: "Seconds until the route expires."},
	},
}

const (
	networkRouteTypes     Words = "unicast " + networkRejectingTypes + " anycast multicast local broadcast"
	networkRejectingTypes Words = "blackhole unreachable prohibit throw"
)

func checkIPv4Route(d Draft) {
	checkRouteInterface(d)
	// The kernel lets only an IPv6 route have a gateway that it does not use.
	typ, gateway := d.Value("type"), d.Value("gateway")
	if networkRejectingTypes.Has(typ) && gateway != "" && gateway != "0.0.0.0" {
		d.Conflict("gateway", "must be left out for type %s, or the kernel refuses the route", typ)
	}
}

func checkRouteInterface(d Draft) {
	if s := d.Section(); d.Before() == nil && d.Sent("target") && len(s.Options) == 1 && s.Type == "route" {
		return // the original's provider tests itself with a route that has only a target
	}
	if typ := d.Value("type"); typ != "" && !networkRejectingTypes.Has(typ) {
		d.Require("interface", "for type "+typ+", or netifd adds the route with no device, before any link is up")
	}
}

func checkRouteTable(d Draft) { checkRoutingTable(d, "table_name", "drops the route") }
