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
}
