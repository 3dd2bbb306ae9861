package live

import "github.com/uapi/uapi/openwrt/uci"

type radioStatus struct {
	Interfaces []struct{ Section, Ifname string }
}

type ssidRuntime struct {
	Ifname string `json:"ifname"`
	radioInfo
	TxPower *int `json:"txpower_actual"`
	Clients *int `json:"assoclist_count"`
}

type radioInfo struct {
	BSSID     *string `json:"bssid"`
	Channel   *int    `json:"channel"`
	Frequency *int    `json:"frequency"`
	Signal    *int    `json:"signal"`
	Noise     *int    `json:"noise"`
}

// ofSSID costs two calls for each device that is up: iwinfo has none that covers them all.
func (s *State) ofSSID(section *uci.Section) *ssidRuntime {
	ifname := s.ifnameOf(section.Name)
	if ifname == "" {
		return nil
	}
	info := call[struct {
		radioInfo
		TxPower *int
	}](s, "iwinfo", "info", "device", ifname)
	runtime := &ssidRuntime{Ifname: ifname, radioInfo: info.radioInfo, TxPower: info.TxPower}
	clients := call[struct{ Results []struct{} }](s, "iwinfo", "assoclist", "device", ifname).Results
	if clients != nil {
		runtime.Clients = new(len(clients))
	}
	return runtime
}

func (s *State) ifnameOf(section string) string {
	radios := s.radios.get(func() map[string]radioStatus {
		return call[map[string]radioStatus](s, "network.wireless", "status")
	})
	for _, radio := range radios {
		for _, iface := range radio.Interfaces {
			if iface.Section == section {
				return iface.Ifname
			}
		}
	}
	return ""
}
