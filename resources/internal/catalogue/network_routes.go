package catalogue

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/netconfig"
	"github.com/uapi/uapi/openwrt/uci"
)

var networkRoutes = &Resource{
	Path:    "network/routes",
	Package: "network",
	Type:    "route",
	Prefix:  "r",
	Dialect: Blobmsg,
	Reloads: reloadNetwork,
	Rules:   checkIPv4Route,
	Across:  checkRouteOnRouter,
	V2:      networkRoutesInV2,
	Doc:     "Static IPv4 routes.",
	Fields: []Field{
		{
			Name: "interface", Format: sectionID, Refers: interfaceID,
			Doc: "Outgoing interface. Required unless `type` rejects the traffic.",
		},
		{Name: "target", Required: true, Format: networkMaskedIPv4, Doc: "Destination."},
		{Name: "netmask", Format: networkMask, Doc: "Netmask, if the target has no prefix length."},
		{Name: "gateway", Format: ipv4Address, Doc: "Next hop, on the interface's subnet unless `onlink`."},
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
	Across:  checkRouteOnRouter,
	Doc:     "Static IPv6 routes.",
	Fields: []Field{
		{
			Name: "interface", Format: sectionID, Refers: interfaceID,
			Doc: "Outgoing interface. Required unless `type` rejects the traffic.",
		},
		{Name: "target", Required: true, Format: ipv6Network, Doc: "Destination."},
		{Name: "gateway", Format: ipv6Address, Doc: "Next hop, on the interface's subnet unless `onlink`."},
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
	if d.Value("onlink") == on {
		d.Require("gateway", "with onlink, or the kernel refuses the route")
	}
	// The kernel lets only an IPv6 route have a gateway that it does not use.
	typ, gateway := d.Value("type"), d.Value("gateway")
	if typ != "unicast" && networkRouteTypes.Has(typ) && gateway != "" && gateway != "0.0.0.0" {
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

func checkRouteOnRouter(d Draft) {
	checkRoutingTable(d, "table_name", "drops the route")
	// Without netifd, the addresses in uci say nothing of the kernel's.
	if d.Lacks("/sbin/netifd") || d.Value("disabled") == on {
		return
	}
	network := d.Package("network")
	subnets, known := networkSubnetsOnLink(network, d.Value("interface"))
	if !known {
		return
	}
	gateway, err := netip.ParseAddr(d.Value("gateway"))
	needsSubnet := err == nil && !gateway.IsUnspecified() && !gateway.IsLinkLocalUnicast() && d.Value("onlink") == off
	if needsSubnet && !slices.ContainsFunc(subnets, func(p netip.Prefix) bool { return p.Contains(gateway) }) {
		d.Conflict("gateway", "is on no subnet of %s, so the kernel refuses the route; mend it, or set onlink",
			d.Value("interface"))
	}
	text, _, _ := strings.Cut(d.Value("source"), "/")
	if source, err := netip.ParseAddr(text); err == nil && source.Is4() && !networkHasAddress(network, source) {
		d.Conflict("source", "is no address of the router, so the kernel refuses the route")
	}
}

// networkSubnetsOnLink returns what an interface reaches without a gateway. That is known only if it, and all that
// share its device, have fixed addresses.
func networkSubnetsOnLink(network *uci.Package, name string) (subnets []netip.Prefix, known bool) {
	own := network.Section(name)
	device := own.Get("device")
	if device == "" || device[0] == '@' {
		return nil, false
	}
	for _, s := range network.Sections() {
		switch {
		case s.Type == "interface" && (s.Get("device") == device || s.Get("device") == "@"+name):
			if proto := s.Get("proto"); proto != "static" && proto != "none" && proto != "" || s.Get("ptpaddr") != "" {
				return nil, false
			}
			addresses, _ := netconfig.Static(s)
			subnets = append(subnets, addresses...)
			if s.Get("ip6assign") != "" {
				subnets = append(subnets, netip.MustParsePrefix("2000::/3"), netip.MustParsePrefix("fc00::/7"))
			}
		case strings.HasPrefix(s.Type, "route") && s.Get("interface") == name && s.Get("gateway") == "":
			inMainTable := s.Get("table") == "" && cmp.Or(s.Get("type"), "unicast") == "unicast"
			if target, ok := netconfig.Target(s); ok && inMainTable {
				subnets = append(subnets, target)
			}
		}
	}
	return subnets, true
}

func networkHasAddress(network *uci.Package, address netip.Addr) bool {
	return slices.ContainsFunc(network.OfType("interface"), func(s *uci.Section) bool {
		fixed, _ := netconfig.Static(s)
		return slices.ContainsFunc(fixed, func(p netip.Prefix) bool { return p.Addr() == address }) ||
			strings.Contains(" "+s.Get("addresses"), " "+address.String())
	})
}
