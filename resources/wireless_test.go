package resources_test

import (
	"strings"
	"testing"
)

func TestWirelessReads(t *testing.T) {
	checkReads(t, []readCase{
		{"wireless/devices", "wifi-device\noption channel auto", `"channel":"auto"`},
		{"wireless/devices", "wifi-device\noption channel 36", `"channel":36`},
	})
}

func TestWirelessWrites(t *testing.T) {
	checkWrites(t, smallRouter, []writeCase{
		{"wireless/devices", "", `{"type":"mac80211","channel":"36"}`, "channel:invalid_format"},
		{
			"wireless/devices",
			"wifi-device s\noption disabled 1\nconfig wifi-iface\noption device s\noption encryption psk2",
			`{"disabled":false}`,
			"disabled:conflict",
		},
		{
			"wireless/interfaces", "",
			`{"device":"r","ssid":"` + strings.Repeat("é", 17) + `","encryption":"sae"}`,
			"key:required ssid:out_of_range",
		},
		{
			"wireless/interfaces", "wifi-iface s\noption device r\nlist r0kh a\nlist r1kh b",
			`{"r0kh":[],"r1kh":null}`,
			"wifi-iface device=r r1kh=[b]",
		},
	})
}
