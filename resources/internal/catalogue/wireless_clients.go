package catalogue

import (
	"cmp"
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
)

// This file has the sections that sort an access point's clients. Their lists are Joined, because 24.10 overlooks
// a real list, and would then apply the section to every network or client.

const wifiIfaceDoc = "Networks to apply it to; all if unset. One at most until 24.10."

var wirelessVLANs = &Resource{
	Path:    "wireless/vlans",
	Package: "wireless",
	Type:    "wifi-vlan",
	Prefix:  "v",
	Later:   true,
	Dialect: Blobmsg,
	Reloads: "network",
	Across:  wifiCheckVLAN,
	Sees:    "wireless.wifi-iface wireless.wifi-device",
	Doc:     "VLANs within a wireless network, for clients that RADIUS or wireless/stations puts there.",
	Fields: []Field{
		{Name: "iface", Kind: List, Loose: true, Joined: true, Format: word, Refers: wifiSSIDIDs, Doc: wifiIfaceDoc},
		{
			Name: "name", Required: true, Format: wifiDeviceName, Range: &Range{1, 13},
			Doc: "End of its device's name, as in phy0-ap0-NAME, which has up to 15 bytes.",
		},
		{Name: "vid", Kind: Int, Required: true, Range: &Range{1, 4094}, Doc: "VLAN id."},
		{
			Name: "network", Kind: List, Loose: true, Compact: true, Format: word, Refers: wifiNetworkIDs,
			Doc: "Interfaces that it is attached to.",
		},
		{Name: "network_vlan", Kind: List, Format: wifiBridgeVLAN, Doc: "Further VLANs of its bridge port."},
		{Name: "bridge_isolate", Kind: Bool, Default: off, Doc: "Keep clients from other isolated ports."},
		{Name: "multicast_to_unicast", Kind: Bool, Doc: "Have the bridge send multicast as unicast."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Turn the VLAN off."},
	},
}

func wifiCheckVLAN(d Draft) {
	if d.Value("disabled") == on {
		return
	}
	wifiCheckOnlyOne(d, "iface")
	for _, ssid := range wifiAccessPointsOf(d) {
		if room := 15 - wifiShortestName(d, ssid) - len("-"); len(d.Value("name")) > room {
			d.OutOfRange("name", "must be at most %d bytes long on %s, or its device's name is too long for Linux",
				max(room, 0), ssid.Name)
			return
		}
	}
}

// wifiShortestName is the least length of an access point's device name, which may depend on the board.
func wifiShortestName(d Draft, ssid *uci.Section) int {
	if name := ssid.Get("ifname"); name != "" {
		return len(name)
	}
	prefix := ""
	if radios := wifiRadiosOf(d, ssid); len(radios) > 0 {
		prefix = radios[0].Get("ifname_prefix")
	}
	return len(cmp.Or(prefix, "wl0-") + "ap0")
}

var wirelessStations = &Resource{
	Path:    "wireless/stations",
	Package: "wireless",
	Type:    "wifi-station",
	Prefix:  "s",
	Later:   true,
	Dialect: Blobmsg,
	Reloads: "network",
	Rules:   wifiCheckStationKey,
	Across:  wifiCheckStation,
	Sees:    "wireless.wifi-iface",
	Doc:     "Further keys of a psk or sae network, each for some clients or for a VLAN.",
	Fields: []Field{
		{Name: "iface", Kind: List, Loose: true, Joined: true, Format: word, Refers: wifiSSIDIDs, Doc: wifiIfaceDoc},
		{
			Name: "mac", Kind: List, Loose: true, Joined: true, Format: macAddress,
			Doc: "Clients that may use the key; all if unset. One at most until 24.10.",
		},
		{Name: "key", Required: true, Secret: true, Doc: "Passphrase, of 8 to 63 bytes unless only for sae."},
		{Name: "vid", Kind: Int, Range: &Range{1, 4094}, Doc: "VLAN for these clients, from wireless/vlans."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Turn the key off."},
	},
}

var wifiSAEParameter = &Format{Noun: "a key with a parameter", Pattern: `.*\|(mac|vlanid|id|pk)=.*`}

func wifiCheckStationKey(d Draft) {
	if wifiSAEParameter.Valid(d.Value("key")) {
		d.InvalidFormat("key", "must have no |mac=, |vlanid=, |id= or |pk=, which hostapd takes for its end")
	}
}

func wifiCheckStation(d Draft) {
	if d.Value("disabled") == on {
		return
	}
	wifiCheckOnlyOne(d, "iface")
	wifiCheckOnlyOne(d, "mac")
	offersPSK := func(ssid *uci.Section) bool { return wifiWithPSK.Has(wifiSecurity(ssid.Get("encryption"))) }
	key := d.Value("key")
	if key != "" && !wifiPSK.Valid(key) && slices.ContainsFunc(wifiAccessPointsOf(d), offersPSK) {
		d.OutOfRange("key", "must be %s, "+wifiFatal, wifiPSK.Noun)
	}
}

func wifiCheckOnlyOne(d Draft, field string) {
	if len(d.Values(field)) > 1 && wifiRunsShell(d) {
		d.OutOfRange(field, "must have one item at most, as this OpenWrt reads no more; add a section for each")
	}
}

// wifiAccessPointsOf returns those that are on, and that a VLAN or a station applies to.
func wifiAccessPointsOf(d Draft) []*uci.Section {
	return slices.DeleteFunc(d.Package("wireless").OfType("wifi-iface"), func(ssid *uci.Section) bool {
		isOff := Words("1 true").Has(ssid.Get("disabled"))
		return isOff || ssid.Get("mode") != "ap" || d.Refused("iface") || !wifiAppliesTo(d.Section(), ssid)
	})
}

func wifiAppliesTo(s, ssid *uci.Section) bool {
	return s.Get("iface") == "" || Words(s.Get("iface")).Has(ssid.Name)
}
