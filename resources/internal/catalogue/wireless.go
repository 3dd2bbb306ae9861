package catalogue

import (
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// This file has what the wireless resources share.

var wireless = []*Resource{wirelessDevices, wirelessInterfaces, wirelessVLANs, wirelessStations}

// wifiSchema comes with the ucode scripts of 25.12. The shell scripts of 24.10 have none.
const wifiSchema = "/usr/share/schema/wireless.wifi-station.json"

// wifiRunsUcode and wifiRunsShell are both false where the router's files cannot be seen. What works in either
// release is then accepted.
func wifiRunsUcode(d Draft) bool { return d.ReadFile(wifiSchema) != "" }

func wifiRunsShell(d Draft) bool { return d.Lacks(wifiSchema) && !d.Lacks("/lib/netifd/hostapd.sh") }

var (
	wifiRadioIDs = &Reference{
		Package: "wireless", Type: "wifi-device", Names: wifiNames, Also: wifiAwaitsRadio, Noun: "a radio",
	}
	wifiNetworkIDs = &Reference{Package: "network", Type: "interface", Names: wifiNames, Noun: "an interface"}
	wifiSSIDIDs    = &Reference{Package: "wireless", Type: "wifi-iface", Noun: "a wireless interface"}

	wifiDetectedName = &Format{Noun: "a name such as radio0", Pattern: `radio[0-9]+`}
	wifiDeviceName   = &Format{Noun: "a name of letters, digits, _, . and -", Pattern: `[A-Za-z0-9_.-]+`}
	wifiNumber       = &Format{Noun: "a number", Pattern: `[0-9]{1,6}`}
	wifiBridgeVLAN   = &Format{Noun: "a VLAN such as 10 or 10:t", Pattern: `[0-9]{1,4}(-[0-9]{1,4})?(:[tu*]+)?`}
	wifiHexKey       = &Format{Noun: "64 hexadecimal digits", Pattern: `[0-9A-Fa-f]{64}`}
	wifiPSK          = &Format{
		Noun: "8 to 63 bytes long, or 64 hexadecimal digits",
		Check: func(s string) bool {
			return len(s) >= 8 && len(s) <= 63 || wifiHexKey.Valid(s)
		},
	}

	wifiZeroToTwo = &Range{0, 2}
	wifiSignal    = &Range{-128, 0}
	wifiClients   = &Range{0, 2007}
	wifiSSIDBytes = &Range{1, 32}
)

func wifiNames(_ *uci.Section, value string) []string { return strings.Fields(value) }

// wifiAwaitsRadio admits the names that OpenWrt will give its radios, while it has detected none.
func wifiAwaitsRadio(wireless *uci.Package, name string) bool {
	return wireless.First("wifi-device") == nil && wifiDetectedName.Valid(name)
}

// wifiRadiosOf returns those of an SSID's radios that exist.
func wifiRadiosOf(d Draft, ssid *uci.Section) (radios []*uci.Section) {
	for name := range strings.FieldsSeq(ssid.Get("device")) {
		if radio := d.Package("wireless").Section(name); radio != nil && radio.Type == "wifi-device" {
			radios = append(radios, radio)
		}
	}
	return radios
}

// The encryptions, by what they have in common.
const (
	wifiEncryptions = "none wep owe psk psk2 psk-mixed sae sae-mixed sae-compat wpa wpa2 wpa3 wpa3-mixed " +
		"psk3 psk3-mixed wpa-mixed wpa3-192"

	wifiWithPSK    Words = "psk psk2 psk-mixed psk3-mixed sae-mixed sae-compat"
	wifiOnlySAE    Words = "sae psk3"
	wifiEnterprise Words = "wpa wpa2 wpa-mixed wpa3 wpa3-mixed wpa3-192"
	wifiBeforeWPA2 Words = "none psk wpa"
	wifiWPA2       Words = "psk2 psk-mixed wpa2 wpa-mixed"
	wifiTransition Words = "psk3-mixed sae-mixed wpa3-mixed"
)

// wifiSecurity is an encryption without its ciphers.
func wifiSecurity(encryption string) string {
	security, _, _ := strings.Cut(encryption, "+")
	return security
}
