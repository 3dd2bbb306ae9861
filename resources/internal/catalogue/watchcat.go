package catalogue

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var watchcat = []*Resource{{
	Path:    "watchcat/instances",
	Package: "watchcat",
	Type:    "watchcat",
	Prefix:  "w",
	Later:   true,
	Reloads: "watchcat",
	Rules:   checkWatchcat,
	Doc:     "A watchdog that acts when pings fail, or reboots on a schedule.",
	Fields: []Field{
		{
			Name: "mode", Enum: "ping_reboot periodic_reboot restart_iface run_script", Default: "ping_reboot",
			Format: &Format{Noun: "the older ping or always", Pattern: `ping|all?ways`}, Doc: "What it does.",
		},
		{Name: "period", Format: watchcatTime, Default: "120", Doc: "Time without an answer, or between reboots."},
		{Name: "pinghosts", Kind: List, Joined: true, Format: hostOrIP, Default: "8.8.8.8", Doc: "Hosts to ping."},
		{
			Name: "pingperiod", Format: watchcatTime, Default: "60", Quirks: &Quirks{InForce: watchcatPingPeriod},
			Doc: "Time between pings, less than `period`.",
		},
		{Name: "pingsize", Enum: "small windows standard big huge jumbo", Default: "standard", Doc: "Size of a ping."},
		{Name: "addressfamily", Enum: "any ipv4 ipv6", Default: "any", Doc: "Family to ping in."},
		{
			Name: "forcedelay", Enum: "0", Format: watchcatTime, Default: "60",
			Doc: "Time until a reboot is forced; 0 is never.",
		},
		{Name: "interface", Format: deviceName, Doc: "Device to ping from and restart. For ping_reboot since 25.12."},
		{Name: "mmifacename", Format: sectionID, Doc: "ModemManager interface to restart."},
		{Name: "unlockbands", Kind: Bool, Default: off, Doc: "Then allow the modem all bands."},
		{Name: "script", Format: filePath, Doc: "Script for run_script, run as root."},
		{Name: "reset_failure_timer", Kind: Bool, Default: off, Doc: "Wait a `period` after acting. Since 25.12."},
	},
}}

var watchcatTime = &Format{Noun: "seconds, or a time such as 5m, 6h or 2d", Pattern: `[1-9][0-9]{0,8}[smhd]?`}

// watchcatSeconds is 0 for what is no time.
func watchcatSeconds(time string) int64 {
	n, _ := strconv.ParseInt(strings.TrimRight(time, "smhd"), 10, 32)
	switch {
	case strings.HasSuffix(time, "m"):
		return n * 60
	case strings.HasSuffix(time, "h"):
		return n * 3600
	case strings.HasSuffix(time, "d"):
		return n * 86400
	default:
		return n
	}
}

// watchcatPingPeriod follows the init script, which takes a fifth of a period that the default does not fit in.
func watchcatPingPeriod(s *uci.Section, stored string) string {
	if period := watchcatSeconds(s.Get("period")); stored == "" && period >= 5 && period <= 60 {
		return strconv.FormatInt(period/5, 10)
	}
	return stored
}

// checkWatchcat matters to other sections too: the init script starts none after one that it finds fault with.
func checkWatchcat(d Draft) {
	mode := d.Value("mode")
	if mode == "run_script" {
		d.Require("script", "for mode run_script, or watchcat does not start")
	}
	period := watchcatSeconds(d.Value("period"))
	if period == 0 || Words("periodic_reboot always allways").Has(mode) {
		return
	}
	if watchcatSeconds(d.Value("pingperiod")) >= period {
		d.Conflict("pingperiod", "must be less than period, or watchcat takes a fifth of that")
	}
	if period < 30 && cmp.Or(d.Value("mmifacename"), "null") != "null" {
		d.OutOfRange("period", "must be 30 seconds or more with mmifacename, or watchcat does not start")
	}
}
