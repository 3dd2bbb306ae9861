package catalogue

import (
	"strconv"
	"strings"
)

var wirelessDevices = &Resource{
	Path:    "wireless/devices",
	Package: "wireless",
	Type:    "wifi-device",
	Prefix:  "w",
	Dialect: Blobmsg,
	Reloads: "network",
	Rules:   wifiCheckRadio,
	Across:  wifiCheckRadioHasBand,
	V2:      wifiRadioInV2,
	Doc:     "Radios.",
	Fields: []Field{
		{Name: "type", Required: true, Enum: "mac80211 broadcom", Doc: "Driver."},
		{Name: "band", Enum: "2g 5g 6g 60g", Doc: "Frequency band."},
		{
			Name: "channel", Kind: IntOrString, Range: &Range{0, 233},
			Format: &Format{Noun: `an integer or "auto"`, Pattern: `auto`},
			Doc:    "A channel of the band. Unset or 0 means auto.",
		},
		{Name: "htmode", Format: word, Doc: "NOHT, or a standard (HT, VHT, HE, EHT) and a width in MHz: HE80."},
		{Name: "country", Format: country, Doc: "Regulatory domain, in capitals."},
		{Name: "txpower", Kind: Int, Range: &Range{0, 60}, Doc: "Transmit power in dBm. Since 25.12, 0 means auto."},
		{Name: "disabled", Kind: Bool, Default: off, Doc: "Turn the radio off."},
		// Without these the radio no longer finds its hardware.
		{Name: "path", Sticky: true, Format: word, Doc: "The hardware, by its path in sysfs."},
		{Name: "macaddr", Sticky: true, Format: macAddress, Doc: "The hardware, by its MAC address."},
		{Name: "phy", Sticky: true, Format: word, Doc: "The hardware, by its name."},
		{Name: "radio", Kind: Int, Sticky: true, Doc: "Index of the radio within the hardware."},
		{Name: "cell_density", Kind: Int, Default: "0", Range: &Range{0, 3}, Doc: "How many low rates to drop."},
		{Name: "legacy_rates", Kind: Bool, Default: off, Doc: "Allow 802.11b rates."},
	},
	LaterFields: []Field{
		{
			Name: "hwmode", Enum: "11a 11b 11g 11ad",
			Format: &Format{Noun: "an older spelling", Pattern: `(11)?[abcdgnx]{1,3}`},
			Doc:    "Older form of `band`, read if that is unset.",
		},
		{Name: "ht_capab", Kind: List, Doc: "No longer has an effect."},
		{
			Name: "channels", Kind: List,
			Format: &Format{Noun: "a channel, or a range such as 36-48", Pattern: `[0-9]+(-[0-9]+)?`},
			Doc:    "Channels that auto may choose.",
		},
		{Name: "acs_exclude_dfs", Kind: Bool, Default: off, Doc: "Keep auto off radar channels."},
		{Name: "background_radar", Kind: Bool, Default: off, Doc: "Watch a spare channel for radar."},
		{Name: "scan_list", Kind: List, Format: wifiNumber, Doc: "Frequencies that a station scans, in MHz."},
		{Name: "noscan", Kind: Bool, Default: off, Doc: "Keep 40 MHz despite neighbours."},
		{Name: "ht_coex", Kind: Bool, Default: off, Doc: "Let clients ask for 20 MHz."},
		{Name: "country_ie", Kind: Bool, Default: on, Doc: "Announce the country (802.11d)."},
		{Name: "doth", Kind: Bool, Default: on, Doc: "Detect radar (802.11h)."},
		{
			Name: "reg_power_type", Kind: Int, Default: "0", Range: &Range{0, 4},
			Doc: "6 GHz power class: 0 indoor, 1 standard, 2 very low.",
		},
		{Name: "min_tx_power", Kind: Int, Default: "0", Doc: "Least power of a channel for auto, in dBm."},
		{
			Name: "distance", Kind: IntOrString, Default: "0", Range: &Range{0, 114750},
			Format: &Format{Noun: `an integer or "auto"`, Pattern: `auto`},
			Doc:    "Metres to the farthest client. Until 24.10 also auto.",
		},
		{Name: "txantenna", Kind: Int, Range: unsigned32, Doc: "Bit mask of antennas that send."},
		{Name: "rxantenna", Kind: Int, Range: unsigned32, Doc: "Bit mask of antennas that receive."},
		{
			Name: "beacon_int", Kind: Int, Default: "100", Range: &Range{15, 65535},
			Doc: "Beacon interval, in units of 1.024 ms.",
		},
		{Name: "frag", Kind: Int, Doc: "Fragment frames above this many bytes."},
		{Name: "rts", Kind: Int, Doc: "Use RTS/CTS above this many bytes."},
		{Name: "basic_rate", Kind: List, Format: wifiNumber, Doc: "Rates that clients must have, in kbit/s."},
		{Name: "supported_rates", Kind: List, Format: wifiNumber, Doc: "Rates offered, in kbit/s."},
		{Name: "require_mode", Enum: "n ac ax", Doc: "Oldest standard admitted; ax since 25.12."},
		{Name: "maxassoc", Kind: Int, Range: wifiClients, Doc: "Most clients on the whole radio."},
		{
			Name: "rssi_reject_assoc_rssi", Kind: Int, Default: "0", Range: wifiSignal,
			Doc: "Turn away clients below this, in dBm.",
		},
		{
			Name: "rssi_ignore_probe_request", Kind: Int, Default: "0", Range: wifiSignal,
			Doc: "Ignore probes below this, in dBm.",
		},
		{
			Name: "airtime_mode", Kind: Int, Default: "0", Range: &Range{0, 3},
			Doc: "Airtime policy: 1 static, 2 dynamic, 3 limited.",
		},
		{Name: "ldpc", Kind: Bool, Default: on, Doc: "LDPC coding (802.11n)."},
		{Name: "su_beamformer", Kind: Bool, Default: on, Doc: "Beamform to one client (802.11ac)."},
		{Name: "mu_beamformer", Kind: Bool, Default: on, Doc: "Beamform to several clients (802.11ac)."},
		{Name: "he_su_beamformer", Kind: Bool, Default: on, Doc: "Beamform to one client (802.11ax)."},
		{Name: "he_su_beamformee", Kind: Bool, Default: on, Doc: "Receive beamforming (802.11ax)."},
		{Name: "he_mu_beamformer", Kind: Bool, Default: on, Doc: "Beamform to several clients (802.11ax)."},
		{Name: "he_bss_color_enabled", Kind: Bool, Default: on, Doc: "Use a BSS colour."},
		{
			Name: "he_bss_color", Kind: Int, Default: "128", Range: &Range{1, 128},
			Doc: "BSS colour. Above 63, a random one.",
		},
		{Name: "he_spr_psr_enabled", Kind: Bool, Default: off, Doc: "Parameterised spatial reuse."},
		{Name: "he_spr_non_srg_obss_pd_max_offset", Kind: Int, Doc: "Spatial reuse threshold, in dB above -82."},
		{Name: "he_twt_required", Kind: Bool, Default: off, Doc: "Require target wake time."},
		{
			Name: "mbssid", Kind: Int, Default: "0", Range: wifiZeroToTwo,
			Doc: "One beacon for all networks: 1 on, 2 enhanced.",
		},
		{Name: "ifname_prefix", Format: wifiDeviceName, Range: &Range{1, 12}, Doc: "Start of its devices' names."},
		{Name: "macaddr_base", Format: macAddress, Doc: "First MAC address for its networks."},
		{Name: "num_global_macaddr", Kind: Int, Default: "1", Doc: "How many MAC addresses the hardware owns."},
		{Name: "log_level", Kind: Int, Default: "2", Range: &Range{0, 4}, Doc: "From 0, verbose, to 4, warnings."},
		{Name: "hostapd_options", Kind: List, Secret: true, Root: true, Doc: wifiRawLines},
	},
}

const (
	wifiRawLines = "Raw lines for hostapd. Until 24.10 a space ends one."

	wifiHTModes Words = "NOHT HT20 HT40 HT40- HT40+ VHT20 VHT40 VHT80 VHT160 HE20 HE40 HE80 HE160 " +
		"EHT20 EHT40 EHT80 EHT160 EHT320"
)

func wifiCheckRadio(d Draft) {
	d.CheckEnabling(wirelessInterfaces, "device", d.Section().Name)
	if d.Value("type") != "mac80211" { // other drivers have scripts of their own
		return
	}

	band := wifiBand(d)
	channel, _ := strconv.Atoi(d.Value("channel")) // auto is 0
	if has, channels := wifiBandHas(band, channel); channel != 0 && !has {
		d.OutOfRange("channel", "must be auto or %s in band %s, or the radio does not start", channels, band)
	}

	switch htmode := d.Value("htmode"); {
	case htmode == "":
	case !wifiHTModes.Has(htmode):
		d.InvalidFormat("htmode", "must be one of %s, or 25.12 does not start the radio",
			strings.Join(wifiHTModes.List(), ", "))
	case band == "6g" && !strings.HasPrefix(htmode, "HE") && !strings.HasPrefix(htmode, "EHT"):
		d.Conflict("htmode", "must be an HE or EHT mode in band 6g, or hostapd looks for the channel at 5 GHz")
	}

	if code := d.Value("country"); code != strings.ToUpper(code) {
		d.InvalidFormat("country", "must be in capitals, or hostapd does not start")
	}
}

// wifiBand is "" if the radio does not say.
func wifiBand(d Draft) string {
	if d.Has("band") {
		return d.Value("band")
	}
	switch strings.TrimPrefix(d.Value("hwmode"), "11") {
	case "b", "g":
		return "2g"
	case "a":
		return "5g"
	case "ad":
		return "60g"
	default:
		return ""
	}
}

// wifiBandHas also says which channels the band has. A country allows only some of them.
func wifiBandHas(band string, channel int) (has bool, channels string) {
	switch band {
	case "2g":
		return channel <= 14, "1 to 14"
	case "5g":
		return channel >= 32 && channel <= 196, "32 to 196"
	case "6g":
		return channel%4 == 1 || channel == 2, "2, or 1, 5, 9 and so on to 233"
	case "60g":
		return channel <= 6, "1 to 6"
	default:
		return true, ""
	}
}

// wifiCheckRadioHasBand is for 25.12, which no longer tells the band from the channel.
func wifiCheckRadioHasBand(d Draft) {
	channel, _ := strconv.Atoi(d.Value("channel")) // auto is 0
	if channel > 14 && d.Value("type") == "mac80211" && wifiBand(d) == "" && wifiRunsUcode(d) {
		d.Require("band", "for a channel above 14, or OpenWrt takes 2g and the radio does not start")
	}
}
