package health

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// maxAliases ends a chain of aliases that leads back to itself.
const maxAliases = 8

// meantUp reports whether the configuration after still asks for an interface to be up.
// It does not if the interface, or the only thing that it runs on, is switched off.
func meantUp(before, after network, name string) bool {
	for range maxAliases {
		iface := after.iface(name)
		if iface == nil || iface.Get("disabled") == "1" || isFalse(iface.Get("auto")) {
			return false
		}
		device := deviceOf(iface)
		parent, isAlias := strings.CutPrefix(device, "@")
		if !isAlias {
			return !after.deviceOff(device) && !wirelessOff(before, after, iface)
		}
		name, _, _ = strings.Cut(parent, ".")
		// An alias of an interface that never existed is a slip of the pen.
		if before.iface(name) == nil && after.iface(name) == nil {
			return true
		}
	}
	return true
}

// isFalse and isTrue read a boolean as netifd does.
func isFalse(value string) bool { return value == "0" || value == "false" }
func isTrue(value string) bool  { return value == "1" || value == "true" }

func (n network) device(name string) *uci.Section {
	for _, s := range n.wired.OfType("device") {
		if s.Get("name") == name {
			return s
		}
	}
	return nil
}

func (n network) deviceOff(name string) bool {
	parent, _, _ := strings.Cut(name, ".")
	return name != "" && (isFalse(n.device(name).Get("enabled")) || isFalse(n.device(parent).Get("enabled")))
}

// wirelessOff reports whether an interface ran on Wi-Fi alone, all of which is now switched off or gone.
func wirelessOff(before, after network, iface *uci.Section) bool {
	was := before.iface(iface.Name)
	if was == nil || before.hasWire(was) || after.hasWire(iface) || len(before.ssids(iface.Name)) == 0 {
		return false
	}
	return !slices.ContainsFunc(after.ssids(iface.Name), func(ssid *uci.Section) bool {
		radios := after.radios(ssid)
		isOn := func(s *uci.Section) bool { return !isTrue(s.Get("disabled")) }
		return isOn(ssid) && (radios == nil || slices.ContainsFunc(radios, isOn))
	})
}

// radios returns those of an SSID that exist. With MLO it has several.
func (n network) radios(ssid *uci.Section) (found []*uci.Section) {
	for name := range strings.FieldsSeq(ssid.Get("device")) {
		if radio := n.wireless.Section(name); radio != nil {
			found = append(found, radio)
		}
	}
	return found
}

// hasWire reports whether an interface names a device, other than a bridge with no ports.
func (n network) hasWire(iface *uci.Section) bool {
	name := deviceOf(iface)
	device := n.device(name)
	return name != "" && (device.Get("type") != "bridge" || len(lowerDevices(device)) > 0)
}
