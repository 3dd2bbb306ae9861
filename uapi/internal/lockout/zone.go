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
	var onDevice truth
	switch {
	case !sure:
		onDevice = maybe
	case len(devices)+len(subnets) == 0:
		onDevice = no
	default:
		onDevice = inSet(devices, f.deviceMatches)
	}
	return min(f.loads(zone), zoneGrammar.applies(zone, f.From), onDevice, addressIn(subnets, f.From))
}

// deviceMatches takes a device's name, or the start of one and a "+".
func (f *firewall) deviceMatches(pattern string) truth {
	prefix, wildcard := strings.CutSuffix(pattern, "+")
	switch {
	case prefix == "" || strings.ContainsAny(prefix, "*+ "):
		return maybe
	case wildcard:
		return truthOf(strings.HasPrefix(f.Device, prefix))
	default:
		return truthOf(pattern == f.Device)
	}
}

// loads is maybe for a zone that fw4 might skip over one of the values that it checks.
func (f *firewall) loads(zone *uci.Section) truth {
	name := zone.Get("name")
	validName := name != "" && name[0] > '9' && uci.ValidPackage(strings.ReplaceAll(name, ".", "_"))
	validLog := strings.Trim(zone.Get("log"), "0123456789") == ""
	if !validName || !validLog {
		return maybe
	}
	for _, policy := range []string{"input", "output", "forward"} {
		if !slices.Contains([]string{"", "accept", "reject", "drop"}, strings.ToLower(zone.Get(policy))) {
			return maybe
		}
	}
	return yes
}

// devicesOf resolves a zone's networks. It is not sure if one of them may or may not count as the caller's device.
func (f *firewall) devicesOf(zone *uci.Section) (devices []string, sure bool) {
	sure = true
	for _, iface := range f.network.interfaces() {
		if iface.Get("zone") == zone.Get("name") && f.network.deviceOf(iface) == f.Device {
			sure = false // only some protocols pass the option on
		}
	}
	for _, name := range items(zone, "network") {
		name, negated := strings.CutPrefix(strings.TrimSpace(name), "!")
		iface := f.network.find(strings.TrimSpace(name))
		undeclared := iface == nil && f.network.Section(name) == nil
		switch {
		case undeclared && f.Devices[name] == f.Device && strings.Contains(name, "_"):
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
