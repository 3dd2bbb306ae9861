package catalogue

import (
	"strconv"

	"github.com/uapi/uapi/openwrt/uci"
)

var usteer = []*Resource{usteerConfig}

var usteerConfig = &Resource{
	Path:    "usteer/config",
	Package: "usteer",
	Type:    "usteer",
	Reloads: "usteer",
	V2:      usteerInV2,
	Doc: "Steering of Wi-Fi clients between bands and access points. " +
		"Times are milliseconds, signals dBm or, if positive, dB above the noise.",
	Fields: []Field{
		{
			Name: "enabled", Kind: Bool, Dialect: DigitOnly, Default: on, Quirks: &Quirks{InForce: usteerRuns},
			Doc: "Whether usteer runs.",
		},
		{Name: "network", Refers: servicesInterfaces, Doc: "Interfaces on which access points talk."},
		{Name: "syslog", Kind: Bool, Default: off, Doc: "Log to syslog."},
		{Name: "debug_level", Kind: Int, Default: "0", Doc: "How much to log."},
		{Name: "ipv6", Kind: Bool, Default: off, Doc: "Talk over IPv6."},
		{Name: "sta_block_timeout", Kind: Int, Default: "30000", Doc: "How long a client is blocked."},
		{Name: "local_sta_timeout", Kind: Int, Default: "120000", Doc: "How long a departed client is remembered."},
		{Name: "local_sta_update", Kind: Int, Default: "1000", Doc: "Time between updates of local clients."},
		{Name: "max_neighbor_reports", Kind: Int, Default: "8", Doc: "Neighbours to report."},
		{Name: "max_retry_band", Kind: Int, Default: "5", Doc: "Attempts before a client may use the band it wants."},
		{Name: "seen_policy_timeout", Kind: Int, Default: "30000", Doc: "How long a sighting counts."},
		{Name: "measurement_report_timeout", Kind: Int, Default: "120000", Doc: "How long a measurement counts."},
		{
			Name: "load_balancing_threshold", Kind: Int, Default: "0",
			Doc: "Difference in clients that starts balancing.",
		},
		{
			Name: "band_steering_threshold", Kind: Int, Default: "5",
			Doc: "Difference in clients allowed in favour of the higher band.",
		},
		{
			Name: "remote_update_interval", Kind: Int, Default: "1000",
			Doc: "Time between updates to other access points.",
		},
		{
			Name: "remote_node_timeout", Kind: Int, Default: "10",
			Doc: "Missed updates until an access point is dropped.",
		},
		{Name: "assoc_steering", Kind: Bool, Default: off, Doc: "Steer by refusing associations."},
		{Name: "min_connect_snr", Kind: Int, Range: signed32, Default: "0", Doc: "Least signal to connect."},
		{Name: "min_snr", Kind: Int, Range: signed32, Default: "0", Doc: "Least signal to stay."},
		{Name: "min_snr_kick_delay", Kind: Int, Default: "5000", Doc: "Time below `min_snr` until a client is kicked."},
		{
			Name: "roam_kick_delay", Kind: Int, Default: "10000",
			Doc: "Time from asking a client to roam until it is kicked.",
		},
		{Name: "roam_process_timeout", Kind: Int, Default: "5000", Doc: "Time allowed for a roam."},
		{
			Name: "roam_scan_snr", Kind: Int, Range: signed32, Default: "0",
			Doc: "Signal below which a client is asked to scan.",
		},
		{Name: "roam_scan_tries", Kind: Int, Default: "3", Doc: "Scans to ask for."},
		{Name: "roam_scan_interval", Kind: Int, Default: "10000", Doc: "Time between scans."},
		{
			Name: "roam_trigger_snr", Kind: Int, Range: signed32, Default: "0",
			Doc: "Signal below which a client is asked to roam.",
		},
		{Name: "roam_trigger_interval", Kind: Int, Default: "60000", Doc: "Time between such requests."},
		{
			Name: "signal_diff_threshold", Kind: Int, Range: signed32, Default: "0",
			Doc: "How much better another access point must be, in dB.",
		},
		{Name: "node_up_script", Doc: "Program that runs, as root, when a radio comes up."},
		{Name: "event_log_types", Kind: List, ListOnly: true, Format: word, Doc: "Events to log."},
		{Name: "ssid_list", Kind: List, ListOnly: true, Unsplit: true, Doc: "Networks to steer. Unset means all."},
	},
	LaterFields: []Field{
		{Name: "local_mode", Kind: Bool, Default: off, Doc: "Talk to no other access point."},
		{Name: "initial_connect_delay", Kind: Int, Default: "0", Doc: "Time until a new client is answered."},
		{
			Name: "steer_reject_timeout", Kind: Int, Default: "60000",
			Doc: "How long a client that refused is left alone.",
		},
		{Name: "roam_scan_timeout", Kind: Int, Default: "0", Doc: "Pause after scans that found nothing."},
		{
			Name: "band_steering_interval", Kind: Int, Default: "120000",
			Doc: "Time between steerings to a higher band; 0 is never.",
		},
		{Name: "band_steering_min_snr", Kind: Int, Range: signed32, Default: "-60", Doc: "Least signal for that."},
		{Name: "link_measurement_interval", Kind: Int, Default: "30000", Doc: "Time between link measurements."},
		{Name: "load_kick_enabled", Kind: Bool, Default: off, Doc: "Kick clients off a busy channel."},
		{Name: "load_kick_threshold", Kind: Int, Default: "75", Doc: "Percent of load that counts as busy."},
		{Name: "load_kick_delay", Kind: Int, Default: "10000", Doc: "Time busy until a client is kicked."},
		{Name: "load_kick_min_clients", Kind: Int, Default: "10", Doc: "Least clients for a kick."},
		{Name: "load_kick_reason_code", Kind: Int, Default: "5", Doc: "802.11 reason that a kick gives."},
	},
}

// usteerRuns follows the init script, which compares the option as a number. A word such as true stops usteer.
func usteerRuns(s *uci.Section, _ string) string {
	if n, _ := strconv.Atoi(s.Get("enabled")); n > 0 || s.Get("enabled") == "" {
		return on
	}
	return off
}
