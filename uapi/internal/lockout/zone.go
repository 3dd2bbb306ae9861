package lockout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// mayPass is true of "*", and of the name of a zone that the flow may be in.
func (f *firewall) mayPass(name string) bool {
	return name == "*" || slices.ContainsFunc(f.config.OfType("zone"), func(zone *uci.Section) bool {
		return zone.Get("name") == name && f.inZone(zone) != no
	})
}

// inZone matches the flow's remote end against a zone's devices and subnets. A zone with
// only one of the two asks nothing of the other, and one with neither is empty.
func (f *firewall) inZone(zone *uci.Section) truth {
	remote := f.remote()
	devices, sure := f.devicesOf(zone, remote.device)
	subnets := items(zone, "subnet")
	var onDevice truth
	switch {
	case !sure || remote.device == anyDevice:
		onDevice = maybe
	case len(devices)+len(subnets) == 0:
		onDevice = no
	default:
		onDevice = inSet(devices, remote.deviceMatches)
	}
	return min(f.loads(zone), zoneGrammar.applies(zone, remote.addr), onDevice, addressIn(subnets, remote.addr))
}

// deviceMatches takes a device's name, or the start of one and a "+".
func (e *end) deviceMatches(pattern string) truth {
	prefix, wildcard := strings.CutSuffix(pattern, "+")
	switch {
	case prefix == "" || strings.ContainsAny(prefix, "*+ "):
		return maybe
	case wildcard:
		return truthOf(strings.HasPrefix(e.device, prefix))
	default:
		return truthOf(pattern == e.device)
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
		if !among(strings.ToLower(cmp.Or(zone.Get(policy), "drop")), "accept reject drop") {
			return maybe
		}
	}
	return yes
}

// devicesOf resolves a zone's networks. It is not sure if one of them may or may not count as a given device.
func (f *firewall) devicesOf(zone *uci.Section, device string) (devices []string, sure bool) {
	sure = true
	for _, iface := range f.network.interfaces() {
		if iface.Get("zone") == zone.Get("name") && f.network.deviceOf(iface) == device {
			sure = false // only some protocols pass the option on
		}
	}
	for _, name := range items(zone, "network") {
		name, negated := strings.CutPrefix(strings.TrimSpace(name), "!")
		iface := f.network.find(strings.TrimSpace(name))
		undeclared := iface == nil && f.network.Section(name) == nil
		switch {
		case undeclared && f.path.Devices[name] == device && strings.Contains(name, "_"):
			sure = false // made by a protocol handler, such as wan_6
		case iface == nil || f.network.deviceOf(iface) == "":
		case !isPlain(iface) && f.network.carrierOf(iface) == device:
			sure = false // while it is down, fw4 takes the device beneath it
		case negated:
			devices = append(devices, "!"+f.network.deviceOf(iface))
		default:
			devices = append(devices, f.network.deviceOf(iface))
		}
	}
	return append(devices, items(zone, "device")...), sure
}
