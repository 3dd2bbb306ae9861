package catalogue

import (
	"slices"
	"strings"
)

var wireless = []*Resource{wirelessDevices, wirelessInterfaces}

var wirelessDevices = &Resource{
	Path:    "wireless/devices",
	Package: "wireless",
	Type:    "wifi-device",
	Prefix:  "w",
	Dialect: Blobmsg,
	Reloads: "network",
	Rules:   checkRadio,
	Doc:     "Radios.",
	Fields: []Field{
		{Name: "type", Required: true, Enum: "mac80211 broadcom", Doc: "Driver."},
		{Name: "band", Enum: "2g 5g 6g 60g", Doc: "Frequency band."},
		{
			Name: "channel", Kind: IntOrString, Range: between(0, 196),
			Format: pattern(`an integer or "auto"`, `auto`),
			Doc:    "Channel.",
		},
		{Name: "htmode", Format: word, Doc: "Standard and channel width, such as HE80."},
		{Name: "country", Format: country, Doc: "Regulatory domain."},
		{Name: "txpower", Kind: Int, Range: between(0, 30), Doc: "Transmit power in dBm."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Turn the radio off."},
		// Without these the radio no longer finds its hardware.
		{Name: "path", Sticky: true, Format: word, Doc: "The hardware, by its path in sysfs."},
		{Name: "macaddr", Sticky: true, Format: macAddress, Doc: "The hardware, by its MAC address."},
		{Name: "phy", Sticky: true, Format: word, Doc: "The hardware, by its name."},
		{Name: "radio", Kind: Int, Sticky: true, Doc: "Index of the radio within the hardware."},
		{Name: "cell_density", Kind: Int, Range: between(0, 3), Doc: "How many low rates to drop."},
		{Name: "legacy_rates", Kind: Bool, Doc: "Allow 802.11b rates."},
	},
}

func checkRadio(d Draft) {
	d.CheckEnabling(wirelessInterfaces, "device", d.Section().Name)
}

var wirelessInterfaces = &Resource{
	Path:    "wireless/interfaces",
	Package: "wireless",
	Type:    "wifi-iface",
	Prefix:  "w",
	Dialect: Blobmsg,
	Reloads: "network",
	Rules:   checkSSID,
	Doc:     "Wireless networks. The psk, sae and wpa modes need a key.",
	Fields: []Field{
		{Name: "device", Required: true, Doc: "The radio."},
		{Name: "network", Doc: "Interface that the network is attached to."},
		{Name: "mode", Default: "ap", Enum: "ap sta adhoc monitor mesh", Doc: "Role."},
		{Name: "ssid", Range: between(1, 32), Doc: "Network name."},
		{Name: "encryption", Default: "none", Enum: encryptions, Format: withCiphers, Doc: "Security."},
		{Name: "key", Secret: true, Doc: "Passphrase or key."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Turn the network off."},
		{Name: "hidden", Kind: Bool, Default: off, Doc: "Do not announce the name."},
		{Name: "isolate", Kind: Bool, Default: off, Doc: "Keep clients from reaching each other."},
		{Name: "ieee80211r", Kind: Bool, Doc: "Fast roaming."},
		{Name: "ft_over_ds", Kind: Bool, Doc: "Roam through the wired network."},
		{Name: "ft_psk_generate_local", Kind: Bool, Doc: "Derive roaming keys locally."},
		{Name: "mobility_domain", Format: pattern("four hexadecimal digits", `[0-9A-Fa-f]{4}`), Doc: "Roaming domain."},
		{Name: "nasid", Doc: "NAS identifier."},
		{
			Name: "reassociation_deadline", Kind: Int, Range: between(1000, 65535),
			Doc: "Time allowed for reassociation, in units of 1.024 ms.",
		},
		{Name: "r0_key_lifetime", Kind: Int, Doc: "Lifetime of roaming keys, in minutes."},
		{
			Name: "r1_key_holder", Format: pattern("twelve hexadecimal digits", `[0-9A-Fa-f]{12}`),
			Doc: "This access point's key holder id.",
		},
		{Name: "pmk_r1_push", Kind: Bool, Doc: "Push roaming keys to the other access points."},
		{Name: "r0kh", Kind: List, Secret: true, Doc: "R0 key holders. `[]` clears them."},
		{Name: "r1kh", Kind: List, Secret: true, Doc: "R1 key holders. `[]` clears them."},
	},
}

func checkSSID(d Draft) {
	mode, _, _ := strings.Cut(d.Value("encryption"), "+")
	needsKey := strings.HasPrefix(mode, "wpa") || strings.HasPrefix(mode, "psk") || strings.HasPrefix(mode, "sae")
	// These options, which are not modelled, stand in for a key.
	standIns := []string{"auth_secret", "eap_type", "wpa_psk_file", "sae_password"}
	isSet := func(option string) bool { return d.Section().Get(option) != "" }
	if needsKey && !slices.ContainsFunc(standIns, isSet) {
		d.Require("key", "for encryption "+mode)
	}

	// hostapd refuses any other key, and takes the radio's other networks down with this one.
	offersPSK := strings.HasPrefix(mode, "psk") || strings.HasPrefix(mode, "sae-")
	if key := d.Value("key"); key != "" && offersPSK && !pskKey.Valid(key) {
		d.OutOfRange("key", "must be %s", pskKey.Noun)
	}
}

const encryptions = "none wep owe psk psk2 psk-mixed sae sae-mixed sae-compat wpa wpa2 wpa3 wpa3-mixed"

var (
	withCiphers = pattern("one with a cipher, such as psk2+ccmp",
		"("+strings.ReplaceAll(encryptions, " ", "|")+`)(\+(tkip|aes|ccmp|ccmp256|gcmp|gcmp256|open|shared))+`)
	pskKey = pattern("8 to 63 characters, or 64 hexadecimal digits", `.{8,63}|[0-9A-Fa-f]{64}`)
)
