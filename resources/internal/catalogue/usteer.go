package catalogue

var usteer = []*Resource{usteerConfig}

var usteerConfig = &Resource{
	Path:    "usteer/config",
	Package: "usteer",
	Type:    "usteer",
	Reloads: "usteer",
	Doc: "Steering of Wi-Fi clients between bands and access points. " +
		"Times are milliseconds, signals dBm or, if positive, dB above the noise.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether usteer runs."},
		{Name: "network", Doc: "Interface on which access points talk."},
		{Name: "syslog", Kind: Bool, Default: on, Doc: "Log to syslog."},
		{Name: "debug_level", Kind: Int, Doc: "How much to log."},
		{Name: "ipv6", Kind: Bool, Default: off, Doc: "Talk over IPv6."},
		{Name: "sta_block_timeout", Kind: Int, Doc: "How long a client is blocked."},
		{Name: "local_sta_timeout", Kind: Int, Doc: "How long a departed client is remembered."},
		{Name: "local_sta_update", Kind: Int, Doc: "Time between updates of local clients."},
		{Name: "max_neighbor_reports", Kind: Int, Doc: "Neighbours to report."},
		{Name: "max_retry_band", Kind: Int, Doc: "Attempts before a client may use the band it wants."},
		{Name: "seen_policy_timeout", Kind: Int, Doc: "How long a sighting counts."},
		{Name: "measurement_report_timeout", Kind: Int, Doc: "How long a measurement counts."},
		{Name: "load_balancing_threshold", Kind: Int, Doc: "Difference in clients that starts balancing."},
		{
			Name: "band_steering_threshold", Kind: Int,
			Doc: "Difference in clients allowed in favour of the higher band.",
		},
		{Name: "remote_update_interval", Kind: Int, Doc: "Time between updates to other access points."},
		{Name: "remote_node_timeout", Kind: Int, Doc: "Missed updates until an access point is dropped."},
		{Name: "assoc_steering", Kind: Bool, Default: off, Doc: "Steer by refusing associations."},
		{Name: "min_connect_snr", Kind: Int, Range: signed32, Doc: "Least signal to connect."},
		{Name: "min_snr", Kind: Int, Range: signed32, Doc: "Least signal to stay."},
		{Name: "min_snr_kick_delay", Kind: Int, Doc: "Time below `min_snr` until a client is kicked."},
		{Name: "roam_kick_delay", Kind: Int, Doc: "Time from asking a client to roam until it is kicked."},
		{Name: "roam_process_timeout", Kind: Int, Doc: "Time allowed for a roam."},
		{Name: "roam_scan_snr", Kind: Int, Range: signed32, Doc: "Signal below which a client is asked to scan."},
		{Name: "roam_scan_tries", Kind: Int, Doc: "Scans to ask for."},
		{Name: "roam_scan_interval", Kind: Int, Doc: "Time between scans."},
		{Name: "roam_trigger_snr", Kind: Int, Range: signed32, Doc: "Signal below which a client is asked to roam."},
		{Name: "roam_trigger_interval", Kind: Int, Doc: "Time between such requests."},
		{
			Name: "signal_diff_threshold", Kind: Int, Range: signed32,
			Doc: "How much better another access point must be, in dB.",
		},
		{Name: "node_up_script", Doc: "Program that runs, as root, when a radio comes up."},
		{Name: "event_log_types", Kind: List, Format: word, Doc: "Events to log."},
		{Name: "ssid_list", Kind: List, Unsplit: true, Doc: "Networks to steer. Unset means all."},
	},
}
