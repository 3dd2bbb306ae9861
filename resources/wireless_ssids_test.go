package resources_test

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
)

// An ssidCase is the members of a new SSID, on radio r unless they name another, and its faults.
type ssidCase struct{ members, want string }

func checkSSIDs(t *testing.T, release resources.Files, cases []ssidCase) {
	t.Helper()
	for _, c := range cases {
		body := `{"device":"r",` + c.members + `}`
		w := resources.Write{Verb: resources.Create, Body: []byte(body), ULID: "0", Files: release}
		_, _, err := find(t, wifiSSIDs).Apply(w, everywhere(t, wifiRouter))
		if (err == nil) != (c.want == "") || err != nil && describe(nil, err) != c.want {
			t.Errorf("%s: got %v, want %q", body, err, c.want)
		}
	}
}

func TestWirelessKeys(t *testing.T) {
	key := func(encryption, text string, times int) string {
		return `"encryption":"` + encryption + `","key":"` + strings.Repeat(text, times) + `"`
	}
	checkSSIDs(t, nil, []ssidCase{
		{key("wep", "a", 5), "encryption:conflict"},
		{key("wep+shared", "a", 5), "encryption:conflict"},
		{`"key":"long enough"`, "key:conflict"},
		{key("none", "a", 8), ""},
		{`"encryption":"sae","ssid":"` + strings.Repeat("é", 17) + `"`, "key:required ssid:out_of_range"},
		{key("psk2", "é", 40), "key:out_of_range"},
		{key("psk2", "é", 5), ""},
		{key("psk2", "a", 64), ""},
		{key("psk2", "z", 64), "key:out_of_range"},
		{key("psk3-mixed+ccmp", "a", 8), ""},
		{key("sae", "a", 7), "key:out_of_range"},
		{key("psk3", "a", 64), "key:out_of_range"},
		{key("sae", "a", 7) + `,"mode":"sta"`, ""},
		{key("sae", "a", 7) + `,"mode":"mesh","mesh_id":"m"`, ""},
		{key("sae-compat", "a", 8) + `,"mode":"sta"`, "encryption:conflict"},
		{`"encryption":"psk2","wpa_psk_file":"/etc/psks"`, ""},
		{`"encryption":"psk2","wpa_psk_file":"/etc/psks","mode":"sta"`, "key:required"},
	})

	const ssid = "wifi-iface s\noption device r\n"
	checkWrites(t, wifiRouter, []writeCase{
		{wifiSSIDs, ssid + "option encryption none", `{"key":"long enough"}`, "key:conflict"},
		{wifiSSIDs, ssid + "option encryption sae\noption key 12345678", `{"encryption":null}`, "key:conflict"},
		{
			wifiSSIDs, ssid + "option encryption sae\noption key 12345678", `{"encryption":"none"}`,
			"wifi-iface device=r encryption=none key=12345678",
		},
		{wifiSSIDs, ssid + "option sae_password 12345678", `{"encryption":"sae"}`, "key:required"},
		{
			wifiSSIDs, ssid + "config wifi-station\noption key 12345678", `{"encryption":"psk2"}`,
			"wifi-iface device=r encryption=psk2",
		},
		{wifiSSIDs, ssid + "config wifi-station\noption key x\noption iface t", `{"encryption":"sae"}`, "key:required"},
		{wifiSSIDs, ssid + "list r0kh a\nlist r1kh b", `{"r0kh":[],"r1kh":null}`, "wifi-iface device=r r1kh=[b]"},
	})
}

func TestWirelessEnterprise(t *testing.T) {
	const (
		radius    = `"auth_server":"10.0.0.2","auth_secret":"x"`
		keySecret = `"encryption":"wpa2","auth_server":"10.0.0.2","key":"x"`
	)
	checkSSIDs(t, wifiShell, []ssidCase{{keySecret, ""}})
	checkSSIDs(t, wifiUcode, []ssidCase{
		{keySecret, "auth_secret:required"},
		{`"encryption":"wpa2"`, "auth_secret:required auth_server:required"},
		{`"encryption":"wpa3-192",` + radius, ""},
		{`"encryption":"wpa-mixed",` + radius, ""},
		{`"encryption":"wpa2","auth_server":["radius.lan"],"auth_secret":"x"`, "auth_server[0]:invalid_format"},
		{`"encryption":"wpa2","acct_server":"10.0.0.2",` + radius, "acct_secret:required"},
		{`"encryption":"wpa2","dae_client":"10.0.0.2",` + radius, "dae_secret:required"},
		{`"encryption":"wpa2","dae_client":"10.0.0.2","dae_secret":"x",` + radius, ""},
		{`"encryption":"psk2","ppsk":true`, "auth_secret:required auth_server:required"},
		{`"encryption":"psk2","ppsk":true,` + radius, ""},
		{`"encryption":"psk2","ppsk":true,"macfilter":"deny",` + radius, "macfilter:conflict"},
		{`"mode":"sta","encryption":"wpa2"`, "eap_type:required identity:required"},
		{`"mode":"sta","encryption":"wpa2","eap_type":"peap","identity":"me","password":"x"`, ""},
		{`"mode":"sta","encryption":"wpa3-mixed","eap_type":"peap","identity":"me"`, "encryption:conflict"},
	})
	checkWrites(t, wifiRouter, []writeCase{{
		wifiSSIDs, "wifi-iface s\noption device r\noption eap_server 1", `{"encryption":"wpa2"}`,
		"wifi-iface device=r eap_server=1 encryption=wpa2",
	}})
}

func TestWirelessModes(t *testing.T) {
	const meshBySSID = `"mode":"mesh","ssid":"m"`
	checkSSIDs(t, wifiShell, []ssidCase{{meshBySSID, ""}, {`"maxassoc":0`, ""}})
	checkSSIDs(t, wifiUcode, []ssidCase{
		{meshBySSID, "mesh_id:required"},
		{`"maxassoc":0`, "maxassoc:out_of_range"},
		{`"mode":"ap"`, "ssid:required"},
		{`"mode":"ap","ssid":"Al's"`, ""},
		{`"mode":"adhoc","ssid":"Al's"`, "ssid:invalid_format"},
		{`"mode":"mesh"`, "mesh_id:required"},
		{`"mode":"mesh","mesh_id":"Al's"`, "mesh_id:invalid_format"},
		{`"mode":"mesh","mesh_id":"m","encryption":"owe"`, "encryption:conflict"},
		{`"mode":"mesh","mesh_id":"m","mesh_fwding":false,"network":"batmesh"`, ""},
		{`"mode":"mesh","mesh_id":"m","network":"lan"`, ""},
		{`"mode":"ap","ssid":"x","network":"iot"`, ""},
		{`"mode":"adhoc","ssid":"x","network":"batmesh"`, ""},
		{`"mode":"adhoc","ssid":"x","network":"lan","wds":true`, "network:conflict"},
		{`"mode":"sta","network":"wwan"`, ""},
		{`"mode":"sta","network":"lan"`, "network:conflict"},
		{`"mode":"sta","network":"iot"`, "network:conflict"},
		{`"mode":"sta","network":"iot","wds":true`, ""},
		{`"mode":"sta","network":"lan","multi_ap":1`, ""},
	})
}

func TestWirelessRoamingAndProtection(t *testing.T) {
	const (
		psk2 = `"encryption":"psk2","key":"12345678",`
		sae  = `"encryption":"sae","key":"12345678",`
		key  = "00112233445566778899aabbccddeeff"
	)
	checkSSIDs(t, nil, []ssidCase{
		{psk2 + `"ocv":1,"mbo":true`, "mbo:conflict ocv:conflict"},
		{psk2 + `"ocv":1,"mbo":true,"ieee80211w":1`, ""},
		{psk2 + `"ocv":0,"mbo":false`, ""},
		{sae + `"ocv":1,"mbo":true`, ""},
		{`"ocv":1,"mbo":true`, "ocv:conflict"},
		{`"time_advertisement":1`, "time_advertisement:out_of_range"},
		{`"time_advertisement":2,"time_zone":"UTC0"`, ""},
		{psk2 + `"ieee80211r":true,"nasid":"` + strings.Repeat("a", 49) + `"`, "nasid:out_of_range"},
		{psk2 + `"ieee80211r":true,"r0kh":["unread"]`, ""},
		{sae + `"ieee80211r":true,"r0kh":["a"],"r1kh":["b"]`, "r0kh[0]:invalid_format r1kh[0]:invalid_format"},
		{sae + `"ieee80211r":true,"r0kh":["ff:ff:ff:ff:ff:ff,*,` + key + `"]`, ""},
		{sae + `"ieee80211r":true,"r1kh":["00:00:00:00:00:00,00:00:00:00:00:00,` + key + key + `"]`, ""},
		{`"encryption":"sae","sae_password_file":"/etc/keys","ieee80211r":true`, "ieee80211r:conflict"},
	})
}

func TestWirelessAtSixGigahertz(t *testing.T) {
	const (
		six    = `"device":"six","key":"12345678",`
		radius = `"auth_server":"10.0.0.2","auth_secret":"x"`
		both   = `"device":"r six","encryption":"owe",`
	)
	checkSSIDs(t, wifiUcode, []ssidCase{
		{`"device":"six"`, "encryption:conflict"},
		{`"device":"r six"`, "encryption:conflict"},
		{`"device":"six","disabled":true`, ""},
		{six + `"encryption":"psk2"`, "encryption:conflict"},
		{six + `"encryption":"sae+tkip"`, "encryption:conflict"},
		{six + `"encryption":"sae","ieee80211w":1`, ""},
		{six + `"encryption":"sae-mixed"`, ""},
		{six + `"encryption":"sae-compat","ieee80211w":1`, "ieee80211w:conflict"},
		{six + `"encryption":"wpa2",` + radius, "encryption:conflict"},
		{six + `"encryption":"wpa2","ieee80211w":2,` + radius, ""},
		{both + `"mlo":true`, "mlo:conflict"},
		{six + `"encryption":"sae","mlo":true`, ""},
		{both + `"ifname":"ap0"`, "ifname:conflict"},
	})
	checkSSIDs(t, wifiShell, []ssidCase{
		{six + `"encryption":"sae"`, ""},
		{six + `"encryption":"sae-mixed"`, "encryption:conflict"},
		{six + `"encryption":"sae","ieee80211w":1`, "ieee80211w:conflict"},
	})
	checkWrites(t, wifiRouter, []writeCase{
		{wifiSSIDs, "wifi-iface s\noption device six\noption disabled 1", `{"disabled":false}`, "encryption:conflict"},
	})
}
