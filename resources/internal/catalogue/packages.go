package catalogue

import (
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// This file has what the resources of system, ddns, upnpd and multicast share.

var (
	runningInterfaceID = &Reference{Package: "network", Type: "interface", Noun: "an interface", Also: isChildInterface}

	// Packages ship sections that are switched off and name wan, which must not keep anyone from deleting it.
	interfaceIfEnabled = &Reference{
		Package: "network", Type: "interface", Noun: "an interface", Also: isChildInterface, Names: namesIfEnabled,
	}
)

// isChildInterface admits wan_4 and wan_6, which protocols such as PPPoE add to wan while it is up.
func isChildInterface(network *uci.Package, name string) bool {
	isChild := strings.HasSuffix(name, "_4") || strings.HasSuffix(name, "_6")
	return isChild && network.Section(name[:len(name)-2]) != nil
}

func namesIfEnabled(s *uci.Section, name string) []string {
	enabled := s.Get("enabled")
	// miniupnpd runs unless it is switched off, and a ddns service only if it is switched on.
	if Words("1 on true yes enabled").Has(enabled) || enabled == "" && s.Type == "upnpd" {
		return []string{name}
	}
	return nil
}
