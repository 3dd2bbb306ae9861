package health

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// A network is the two packages that netifd reads.
type network struct{ wired, wireless *uci.Package }

// affected names the interfaces, in the order of after, that the step from before can
// bring down. An outage anywhere else has another cause, which a rollback would not mend.
func affected(before, after network) []string {
	var names []string
	var tunnels []string
	for _, iface := range after.wired.OfType("interface") {
		if !slices.EqualFunc(before.dependencies(iface.Name), after.dependencies(iface.Name), sameSection) {
			names = append(names, iface.Name)
		} else if isTunnel(iface) {
			tunnels = append(tunnels, iface.Name)
		}
	}
	// A tunnel runs over whichever interface has a route to its far end.
	if names != nil || !slices.EqualFunc(before.routing(), after.routing(), sameSection) {
		names = append(names, tunnels...)
	}
	return names
}

func sameSection(a, b *uci.Section) bool { return a.Type == b.Type && a.SameOptions(b) }

// isTunnel reports whether an interface makes its own device, as all do but those that
// get an address on one.
func isTunnel(iface *uci.Section) bool {
	switch iface.Get("proto") {
	case "", "none", "static", "dhcp", "dhcpv6":
		return false
	default:
		return deviceOf(iface) == ""
	}
}

// routing lists the sections that decide where a packet leaves.
func (n network) routing() []*uci.Section {
	return slices.DeleteFunc(slices.Clone(n.wired.Sections()), func(s *uci.Section) bool {
		return !slices.Contains([]string{"interface", "route", "route6", "rule", "rule6"}, s.Type)
	})
}

// dependencies lists every section that an interface stands on, its own included.
func (n network) dependencies(name string) []*uci.Section {
	w := walk{network: n, seen: map[string]bool{}}
	w.visit("@" + name)
	return w.found
}

// A walk goes from an interface down through its devices.
type walk struct {
	network
	seen  map[string]bool
	found []*uci.Section
}

// visit takes a device's name, or "@" and an interface's.
func (w *walk) visit(device string) {
	if device == "" || w.seen[device] {
		return
	}
	w.seen[device] = true
	if name, ok := strings.CutPrefix(device, "@"); ok && !strings.Contains(name, ".") {
		w.visitInterface(name)
		return
	}
	if parent, _, tagged := cutLast(device, "."); tagged {
		w.visit(parent)
	}
	for _, s := range w.wired.Sections() {
		switch {
		case s.Type == "device" && s.Get("name") == device:
			w.found = append(w.found, s)
			for _, lower := range lowerDevices(s) {
				w.visit(lower)
			}
		case s.Type == "device" && slices.Contains(lowerDevices(s), device):
			w.found = append(w.found, s) // a bridge takes its ports for itself
		case s.Type == "bridge-vlan" && s.Get("device") == device:
			w.found = append(w.found, s)
		case s.Type == "interface" && s.Name == device:
			w.visit("@" + s.Name) // a tunnel's device can have its name
		case strings.HasPrefix(s.Type, "switch") || strings.HasPrefix(s.Type, "atm-") || s.Type == "dsl":
			w.found = append(w.found, s) // which device these feed depends on the board
		}
	}
}

func (w *walk) visitInterface(name string) {
	iface := w.iface(name)
	if iface == nil {
		return
	}
	w.found = append(w.found, iface)
	w.found = append(w.found, w.wired.OfType(openwrt.PeerTypePrefix+name)...)
	for _, ssid := range w.ssids(name) {
		w.found = append(w.found, ssid)
		w.found = append(w.found, w.radios(ssid)...)
	}
	for device := range strings.FieldsSeq(deviceOf(iface)) {
		w.visit(device)
	}
	if over := iface.Get("tunlink"); over != "" {
		w.visit("@" + over)
	}
}

func cutLast(text, separator string) (before, after string, found bool) {
	at := strings.LastIndex(text, separator)
	if at < 0 {
		return text, "", false
	}
	return text[:at], text[at+len(separator):], true
}

func (n network) iface(name string) *uci.Section {
	if s := n.wired.Section(name); s != nil && s.Type == "interface" {
		return s
	}
	return nil
}

// deviceOf also reads ifname, its name before OpenWrt 21.02, which netifd still accepts.
func deviceOf(iface *uci.Section) string {
	return strings.TrimSpace(iface.Get("device") + " " + iface.Get("ifname"))
}

// lowerDevices are a bridge's ports, or the device under a VLAN or a macvlan.
func lowerDevices(device *uci.Section) []string {
	return strings.Fields(device.Get("ports") + " " + device.Get("ifname"))
}

// ssids lists the wireless networks that are attached to an interface.
func (n network) ssids(name string) []*uci.Section {
	return slices.DeleteFunc(n.wireless.OfType("wifi-iface"), func(s *uci.Section) bool {
		return !slices.Contains(strings.Fields(s.Get("network")), name)
	})
}
