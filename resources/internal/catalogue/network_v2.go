package catalogue

import "github.com/uapi/uapi/openwrt/uci"

// This file keeps, for API v2, the limits that release 2.3 had, and the sparse bodies that its clients send.

func networkInterfacesInV2(r *Resource) {
	r.field("proto").Enum = networkFirstProtos
	r.field("netmask").Format = netmask
	r.field("private_key").Format = wireguardKey
	r.field("addresses").Required = true
	r.field("nohostroute").Dialect = Shell
}

func networkRoutesInV2(r *Resource) {
	r.Rules = nil
	r.field("interface").Refers = routeInterface
}

// routeInterface holds only for a unicast route.
var routeInterface = &Reference{
	Package: "network", Type: "interface", Noun: "an interface",
	Names: func(route *uci.Section, name string) []string {
		if typ := route.Get("type"); typ != "" && typ != "unicast" {
			return nil
		}
		return []string{name}
	},
}

func networkRulesInV2(r *Resource) {
	r.field("priority").Range = &Range{0, 32766}
	r.field("goto").Range = &Range{0, 32766}
}
