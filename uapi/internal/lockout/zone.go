package lockout

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// inZone matches the connection against a zone's devices and subnets. A zone with
// only one of the two asks nothing of the other, and one with neither is empty.
func (f *firewall) inZone(zone *uci.Section) truth {
	devices, sure := f.devicesOf(zone)
	subnets := items(zone, "subnet")
	onDevice := among(devices, func(pattern string) truth {
		if prefix, wildcard := strings.CutSuffix(pattern, "+"); strings.ContainsAny(prefix, "*+ ") || prefix == "" {
			return maybe
		} else if wildcard {
			return truthOf(strings.HasPrefix(f.Device, prefix))
		}
		return truthOf(pattern == f.Device)
	})
	if onDevice = min(onDevice, truthOf(len(devices)+len(subnets) > 0)); !sure {
		onDevice = maybe
	}
	return min(f.loads(zone), zoneGrammar.applies(zone, f.From), onDevice, addressIn(subnets, f.From))
}

// loads is maybe for a zone that fw4 might skip over one of the values that it checks.
func (f *firewall) loads(zone *uci.Section) truth {
	name := zone.Get("name")
	valid := name != "" && (name[0] > '9' || name[0] == '_') && uci.ValidPackage(strings.ReplaceAll(name, ".", "_")) && strings.Trim(zone.Get("log"), "0123456789") == ""
	for _, policy := range []string{"input", "output", "forward"} {
		valid = valid && slices.Contains([]string{"", "accept", "reject", "drop"}, strings.ToLower(zone.Get(policy)))
	}
	return max(truthOf(valid), maybe)
}

// devicesOf resolves a zone's networks. It is not sure if one of them may or may not count as the caller's device.
func (f *firewall) devicesOf(zone *uci.Section) (devices []string, sure bool) {
	names, sure := slices.Clone(items(zone, "network")), true
	for _, iface := range f.network.interfaces() {
		if iface.Get("zone") == zone.Get("name") && f.network.deviceOf(iface) == f.Device {
			sure = false // only some protocols pass the option on
		}
	}
	for _, name := range names {
		name, negated := strings.CutPrefix(strings.TrimSpace(name), "!")
		iface := f.network.find(strings.TrimSpace(name))
		switch {
		case iface == nil && f.Devices[name] == f.Device && f.network.Section(name) == nil && strings.Contains(name, "_"):
			sure = false // made by a protocol handler, such as wan_6
		case iface == nil || f.network.deviceOf(iface) == "":
		case !isPlain(iface) && f.network.carrierOf(iface) == f.Device:
			sure = false // while it is down, fw4 takes the device beneath it
		case negated:
			devices = append(devices, "!"+f.network.deviceOf(iface))
		default:
			devices = append(devices, f.network.deviceOf(iface))
		}
	}
	return append(devices, items(zone, "device")...), sure
}
