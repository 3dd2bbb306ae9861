package catalogue

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// This file has what the declarations of dropbear, sqm, mwan3 and the other services share.

// servicesInterfaces is for options that an init script splits into words, and looks up in netifd.
var servicesInterfaces = &Reference{
	Package: "network", Type: "interface", Noun: "an interface",
	Names: func(_ *uci.Section, value string) []string { return strings.Fields(value) },
	Also:  servicesKnowsInterface,
}

// servicesKnowsInterface includes ID_4 and ID_6, which protos such as pppoe and qmi add at run time.
func servicesKnowsInterface(network *uci.Package, name string) bool {
	exists := func(id string) bool {
		s := network.Section(id)
		return s != nil && s.Type == "interface" && s.Name == id && !s.Anonymous
	}
	return exists(name) || exists(strings.TrimSuffix(name, "_4")) || exists(strings.TrimSuffix(name, "_6"))
}

const (
	servicesTrue Words = "1 true on yes enabled"

	// servicesSelfNamed are the protos whose device has the id of the interface, and servicesPrefixed those whose
	// device is PROTO-ID.
	servicesSelfNamed Words = "wireguard amneziawg vxlan vxlan6 batadv xfrm unet"
	servicesPrefixed  Words = "pppoe pppoa ppp pptp l2tp 3g 6in4 6rd 6to4 map"
)

// servicesCheckDevice refuses an interface's id where a program wants a kernel device. Any other name passes, as
// Wi-Fi, modems and VPNs have devices that uci does not name, and that may not be up.
func servicesCheckDevice(d Draft, field, name, consequence string) {
	s := d.Package("network").Section(name)
	if s == nil || s.Type != "interface" || servicesSelfNamed.Has(s.Get("proto")) || servicesIsDevice(d, name) {
		return
	}
	d.Conflict(field, "names an interface, not a kernel device, so %s; use %s", consequence, servicesDeviceOf(s))
}

func servicesIsDevice(d Draft, name string) bool {
	names := func(s *uci.Section) bool {
		all := strings.Fields(s.Get("name") + " " + s.Get("device") + " " + s.Get("ifname") + " " + s.Get("ports"))
		return slices.ContainsFunc(all, func(device string) bool {
			return device == name || strings.HasPrefix(device, name+".") // a VLAN on it
		})
	}
	namesWifi := func(s *uci.Section) bool { return s.Get("ifname") == name }
	return slices.ContainsFunc(d.Package("network").Sections(), names) ||
		d.ReadFile("/sys/class/net/"+name+"/ifindex") != "" ||
		slices.ContainsFunc(d.Package("wireless").Sections(), namesWifi)
}

func servicesDeviceOf(iface *uci.Section) string {
	device := cmp.Or(iface.Get("device"), iface.Get("ifname"))
	switch {
	case servicesPrefixed.Has(iface.Get("proto")):
		return iface.Get("proto") + "-" + iface.Name
	case iface.Get("type") == "bridge":
		return "br-" + iface.Name
	case deviceName.Valid(device) && device[0] != '@':
		return device
	default:
		return "the l3_device that `ifstatus " + iface.Name + "` shows"
	}
}

// servicesRefuseValues refuses those of a released field's values that do not work.
func servicesRefuseValues(d Draft, field string, values Words, message string) {
	if values.Has(d.Value(field)) {
		d.InvalidFormat(field, "is %s, %s", d.Value(field), message)
	}
}

// servicesNumber is the value of an Int field. One that is unset or refused is not ok.
func servicesNumber(d Draft, field string) (n int, ok bool) {
	n, err := strconv.Atoi(d.Value(field))
	return n, err == nil
}

// servicesIfSet is the InForce of a field whose former option the daemon never read.
func servicesIfSet(s *uci.Section, option, stored string) string {
	if s.Get(option) == "" {
		return ""
	}
	return stored
}

// servicesQuoted is for text that an init script puts between double quotes.
var servicesQuoted = &Format{Noun: `text without " or \`, Pattern: `[^"\\]*`}
