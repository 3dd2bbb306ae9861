package lifecycle

var wireless = map[string]Lifecycle{
	"wireless/devices": {
		Create:  `"type":"mac80211","channel":"auto"`,
		Created: "type=mac80211 channel=auto",
		Patch:   `"country":"DE"`, Patched: "country=DE",
	},
	"wireless/interfaces": {
		Create:  `"device":"radio0","ssid":"guest","encryption":"psk2","key":"long enough"`,
		Created: "device=radio0 ssid=guest encryption=psk2 key=long enough",
		Patch:   `"mode":"ap"`, Patched: "mode=ap",
	},
	"wireless/vlans": {
		Create:  `"iface":["default_radio0"],"name":"iot","vid":20,"network":["lan"]`,
		Created: "iface=default_radio0 name=iot vid=20 network=lan",
		Patch:   `"bridge_isolate":true`, Patched: "bridge_isolate=1",
	},
	"wireless/stations": {
		Create:  `"iface":["default_radio0"],"mac":["02:00:00:00:00:01"],"key":"long enough"`,
		Created: "iface=default_radio0 mac=02:00:00:00:00:01 key=long enough",
		Patch:   `"vid":20`, Patched: "vid=20",
	},
}
