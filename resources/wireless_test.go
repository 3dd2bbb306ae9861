package resources_test

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
)

const (
	wifiRadios   = "wireless/devices"
	wifiSSIDs    = "wireless/interfaces"
	wifiVLANs    = "wireless/vlans"
	wifiStations = "wireless/stations"

	wifiRouter = `
config wifi-device r
	option type mac80211
	option band 2g
config wifi-device six
	option type mac80211
	option band 6g
	option htmode EHT80
config device
	option name br-lan
	option type bridge
config interface lan
	option device br-lan
config interface iot
	option device br-lan.20
config interface wwan
config interface batmesh
	option proto batadv_hardif
`
)

// The files by which the two releases are told apart.
var (
	wifiUcode = files{"/usr/share/schema/wireless.wifi-station.json": "{}", "/lib/netifd/hostapd.sh": "#"}
	wifiShell = files{"/lib/netifd/hostapd.sh": "#"}
)

func TestWirelessReads(t *testing.T) {
	checkReads(t, []readCase{
		{wifiRadios, "wifi-device\noption channel auto", `"channel":"auto"`},
		{wifiRadios, "wifi-device\noption channel 36", `"channel":36`},
		{wifiRadios, "wifi-device", `"cell_density":0,"legacy_rates":false`},
		{wifiRadios, "wifi-device\noption noscan yes", `"noscan":false`},
		{wifiSSIDs, "wifi-iface", `"mode":null`},
		{wifiSSIDs, "wifi-iface", `"ieee80211r":false,"ft_over_ds":false,"ft_psk_generate_local":null`},
		{wifiSSIDs, "wifi-iface", `"pmk_r1_push":false`},
		{wifiSSIDs, "wifi-iface\noption encryption sae", `"ieee80211w":null`},
		{wifiSSIDs, "wifi-iface\nlist device a\nlist device b\nlist network c", `"device":"a b","network":"c"`},
		{wifiSSIDs, "wifi-iface\noption auth_server 10.0.0.2", `"auth_server":["10.0.0.2"]`},
		{wifiStations, "wifi-station\noption key secret", `"has_key":true`},
	})
}

func TestWirelessSecrets(t *testing.T) {
	for typ, options := range map[string]string{
		"wifi-device":  "hostapd_options",
		"wifi-station": "key",
		"wifi-iface": `hostapd_bss_options auth_secret acct_secret dae_secret password priv_key_pwd wps_pin
			multi_ap_backhaul_key auth_server_shared_secret private_key_passwd key1`,
	} {
		for option := range strings.FieldsSeq(options) {
			if !resources.IsSecret("wireless", typ, option) {
				t.Errorf("%s of a %s is shown", option, typ)
			}
		}
	}
}

func TestWirelessRadios(t *testing.T) {
	const (
		radio  = "wifi-device s\noption type mac80211"
		stored = "wifi-device type=mac80211 "
	)
	checkWrites(t, "", []writeCase{
		{wifiRadios, radio, `{"channel":"36"}`, "channel:invalid_format"},
		{wifiRadios, radio, `{"band":"6g","channel":1}`, stored + "band=6g channel=1"},
		{wifiRadios, radio, `{"band":"6g","channel":233,"txpower":36}`, stored + "band=6g channel=233 txpower=36"},
		{wifiRadios, radio, `{"band":"6g","channel":36}`, "channel:out_of_range"},
		{wifiRadios, radio, `{"band":"5g","channel":1}`, "channel:out_of_range"},
		{wifiRadios, radio, `{"band":"60g","channel":11}`, "channel:out_of_range"},
		{wifiRadios, radio, `{"hwmode":"11g","channel":36}`, "channel:out_of_range"},
		{wifiRadios, radio, `{"band":"5g","channel":0}`, stored + "band=5g channel=0"},
		{wifiRadios, radio + "\noption band 5g\noption channel 36", `{"band":"2g"}`, "channel:out_of_range"},
		{wifiRadios, radio, `{"htmode":"he80"}`, "htmode:invalid_format"},
		{wifiRadios, radio, `{"htmode":"VHT80+80"}`, "htmode:invalid_format"},
		{wifiRadios, radio, `{"band":"6g","htmode":"VHT80"}`, "htmode:conflict"},
		{wifiRadios, radio, `{"band":"6g","htmode":"EHT320"}`, stored + "band=6g htmode=EHT320"},
		{wifiRadios, radio + "\noption htmode NONE", `{"noscan":true}`, stored + "htmode=NONE noscan=1"},
		{wifiRadios, radio, `{"country":"de"}`, "country:invalid_format"},
		{wifiRadios, radio, `{"country":"DE","hwmode":"11ng"}`, stored + "country=DE hwmode=11ng"},
	})
	checkWritesWith(t, "", wifiShell, []writeCase{{wifiRadios, radio, `{"channel":36}`, stored + "channel=36"}})
	checkWritesWith(t, "", wifiUcode, []writeCase{
		{wifiRadios, radio, `{"channel":36}`, "band:required"},
		{wifiRadios, radio, `{"channel":36,"hwmode":"11a"}`, stored + "channel=36 hwmode=11a"},
	})
}

func TestWirelessRadiosMindTheirNetworks(t *testing.T) {
	const (
		off  = "wifi-device s\noption disabled 1\nconfig wifi-iface\noption encryption psk2\n"
		open = "wifi-device s\nconfig wifi-iface\noption device s\n"
	)
	checkWrites(t, wifiRouter, []writeCase{
		{wifiRadios, off + "option device s", `{"disabled":false}`, "disabled:conflict"},
		{wifiRadios, off + "list device r\nlist device s", `{"disabled":false}`, "disabled:conflict"},
		{wifiRadios, off + "option device s\noption key 12345678", `{"disabled":false}`, "wifi-device disabled=0"},
		{wifiRadios, open, `{"band":"6g"}`, ":conflict"},
		{wifiRadios, open + "option disabled 1", `{"band":"6g"}`, "wifi-device band=6g"},
	})
}

func TestWirelessReferences(t *testing.T) {
	checkWrites(t, wifiRouter, []writeCase{
		{wifiSSIDs, "", `{"device":"radio0","network":"lan gone"}`, "device:conflict network:conflict"},
		{wifiSSIDs, "", `{"device":["r"],"network":["lan","iot"]}`, "wifi-iface device=r network=lan iot"},
		{wifiSSIDs, "", `{"device":"r six","encryption":"owe"}`, "wifi-iface device=[r six] encryption=owe"},
		{wifiSSIDs, "", `{"device":["r","six"],"encryption":"owe"}`, "wifi-iface device=[r six] encryption=owe"},
		{wifiSSIDs, "", `{"device":" "}`, "device:required"},
		{wifiSSIDs, "wifi-iface s\noption device 'r x'", `{"hidden":true}`, "wifi-iface device=r x hidden=1"},
		{wifiVLANs, "", `{"iface":"x","name":"a","vid":2,"network":"y"}`, "iface[0]:conflict network[0]:conflict"},
	})

	// OpenWrt has yet to detect this router's radios.
	checkWrites(t, "config wifi-iface\noption device radio1\n", []writeCase{
		{wifiSSIDs, "", `{"device":"radio0"}`, "wifi-iface device=radio0"},
		{wifiSSIDs, "", `{"device":"wlan0"}`, "device:conflict"},
		{wifiRadios, "", `{"id":"radio0","type":"mac80211"}`, "wifi-device type=mac80211"},
	})

	config := everywhere(t, wifiRouter+"config wifi-iface\nlist device r\nlist device six\noption network 'lan iot'\n")
	for path, id := range map[string]string{wifiRadios: "six", "network/interfaces": "iot"} {
		if _, _, err := find(t, path).Apply(resources.Write{Verb: resources.Delete, ID: id}, config); err == nil {
			t.Errorf("%s was deleted from under a network", id)
		}
	}
}

func TestWirelessPutOfAnOldClientKeepsLaterOptions(t *testing.T) {
	const later = "ieee80211w=1 ieee80211k=1 bss_transition=1 ocv=1 macfilter=deny auth_server=10.0.0.2 auth_secret=x"
	text := wifiRouter + "config wifi-iface s\noption device r\noption mode ap\noption encryption wpa2\n"
	for pair := range strings.FieldsSeq(later) {
		text += "option " + strings.Replace(pair, "=", " ", 1) + "\n"
	}
	versions := []*resources.Resource{find(t, wifiSSIDs)}
	for _, r := range resources.V2() {
		if r.Path == wifiSSIDs {
			versions = append(versions, r)
		}
	}
	for _, r := range versions {
		body := `{"device":"r","mode":"ap","ssid":"new","encryption":"wpa2"}`
		w := resources.Write{Verb: resources.Replace, ID: "s", Body: []byte(body), Files: wifiUcode}
		_, s, err := r.Apply(w, everywhere(t, text))
		if got := describe(s, err); got != "wifi-iface device=r mode=ap encryption=wpa2 "+later+" ssid=new" {
			t.Errorf("got %s, %v", got, err)
		}
	}
}

func TestWirelessVLANsAndStations(t *testing.T) {
	const (
		router = wifiRouter + "config wifi-iface a\noption device r\noption mode ap\noption encryption psk2\n" +
			"config wifi-iface b\noption device r\noption mode ap\noption encryption sae\noption ifname b\n"
		twoMACs = `{"mac":["02:00:00:00:00:01","02:00:00:00:00:02"],"key":"12345678"}`
		twoAPs  = `{"iface":["a","b"],"name":"iot","vid":20}`
	)
	checkWritesWith(t, router, wifiUcode, []writeCase{
		{wifiVLANs, "", `{}`, "name:required vid:required"},
		{wifiVLANs, "", twoAPs, "wifi-vlan iface=a b name=iot vid=20"},
		{wifiVLANs, "", `{"name":"visitors","vid":20}`, "name:out_of_range"},
		{wifiVLANs, "", `{"iface":"b","name":"visitors","vid":20}`, "wifi-vlan iface=b name=visitors vid=20"},
		{wifiStations, "", `{}`, "key:required"},
		{wifiStations, "", twoMACs, "wifi-station mac=02:00:00:00:00:01 02:00:00:00:00:02 key=12345678"},
		{wifiStations, "", `{"key":"short"}`, "key:out_of_range"},
		{wifiStations, "", `{"iface":"b","key":"short"}`, "wifi-station iface=b key=short"},
		{wifiStations, "", `{"key":"12345678|vlanid=1"}`, "key:invalid_format"},
	})
	checkWritesWith(t, router, wifiShell, []writeCase{
		{wifiVLANs, "", twoAPs, "iface:out_of_range"},
		{wifiStations, "", twoMACs, "mac:out_of_range"},
	})
}
