package catalogue

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var ddns = []*Resource{ddnsGlobal, ddnsServices}

var ddnsGlobal = &Resource{
	Path:    "ddns/global",
	Package: "ddns",
	Type:    "ddns",
	Creates: "global",
	Later:   true,
	Dialect: DigitOnly,
	Reloads: "ddns",
	Doc:     "What all dynamic DNS updaters share.",
	Fields: []Field{
		{Name: "upd_privateip", Kind: Bool, Default: off, Doc: "Also publish private addresses."},
		{Name: "use_curl", Kind: Bool, Default: off, Doc: "Prefer curl to wget."},
		{
			Name: "ddns_dateformat", Format: &Format{Noun: "text without '", Pattern: `[^']+`}, Default: "%F %R",
			Doc: "Form of dates.",
		},
		{Name: "ddns_loglines", Kind: Int, Range: atLeastOne, Default: "250", Doc: "Lines kept in each log."},
		{Name: "ddns_logdir", Format: ddnsPath, Default: "/var/log/ddns", Doc: "Directory of the logs."},
		{Name: "ddns_rundir", Format: ddnsPath, Default: "/var/run/ddns", Doc: "Directory of the state."},
	},
}

var ddnsServices = &Resource{
	Path:    "ddns/services",
	Package: "ddns",
	Type:    "service",
	Prefix:  "s",
	Later:   true,
	Dialect: DigitOnly,
	Reloads: "ddns",
	Rules:   checkDDNSService,
	Across:  checkDDNSProvider,
	Doc:     "A name that follows the router's address. A write restarts every updater.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Dialect: Shell, Default: off, Doc: "Run the updater."},
		{Name: "service_name", Format: hostName, Doc: "An installed provider, such as duckdns.org."},
		{Name: "update_url", Secret: true, Format: ddnsURL, Doc: "URL of another provider, with [IP] and its kin."},
		{Name: "update_script", Format: ddnsPath, Doc: "Script for another provider, run as root."},
		{Name: "lookup_host", Format: ddnsHost, Doc: "Name to look up, to see whether an update is due."},
		{
			Name: "domain", Format: &Format{Noun: "a name of letters, digits and @._*-", Pattern: `[\w@.*-]+`},
			Doc: "Fills [DOMAIN].",
		},
		{Name: "username", Doc: "Fills [USERNAME]."},
		{Name: "password", Secret: true, Doc: "Fills [PASSWORD]."},
		{Name: "param_enc", Secret: true, Doc: "Fills [PARAMENC], URL-encoded."},
		{
			Name: "param_opt", Secret: true, Doc: "Fills [PARAMOPT], as it is.",
			Format: &Format{
				Noun: "text without quotes, brackets or any of $!;?|*\\", Pattern: "[^\"'`$!();<>{}?|\\[\\]*\\\\]+",
			},
		},
		{Name: "use_ipv6", Kind: Bool, Default: off, Doc: "Publish an IPv6 address, not an IPv4 one."},
		{Name: "use_https", Kind: Bool, Default: off, Doc: "Send updates by HTTPS."},
		{Name: "cacert", Enum: "IGNORE", Format: ddnsPath, Doc: "Certificates to trust; IGNORE trusts any."},
		{
			Name: "interface", Format: sectionID, Refers: interfaceIfEnabled,
			Doc: "Interface with which the updater starts and stops.",
		},
		{Name: "ip_source", Enum: "network web interface script", Default: "network", Doc: "Where to get the address."},
		{
			Name: "ip_network", Format: sectionID, Refers: ddnsNetwork, Quirks: &Quirks{InForce: ddnsNetworkInForce},
			Doc: "Interface, for source network.",
		},
		{Name: "ip_url", Secret: true, Format: ddnsURL, Doc: "Page, for source web. Unset is that of DynDNS."},
		{Name: "ip_interface", Format: deviceName, Doc: "Device, for source interface. Unset is eth1."},
		{Name: "ip_script", Format: filePath, Doc: "Command, for source script. It is run as root."},
		{Name: "bind_network", Format: sectionID, Refers: interfaceIfEnabled, Doc: "Interface to send updates from."},
		{Name: "force_ipversion", Kind: Bool, Default: off, Doc: "Talk only in the published address's family."},
		{Name: "dns_server", Format: ddnsHost, Doc: "Server to look `lookup_host` up at."},
		{Name: "force_dnstcp", Kind: Bool, Default: off, Doc: "Look it up by TCP."},
		{Name: "is_glue", Kind: Bool, Default: off, Doc: "It is a glue record."},
		{Name: "use_api_check", Kind: Bool, Default: off, Doc: "Ask the provider, not DNS. Since 25.12."},
		{
			Name: "proxy", Secret: true, Format: &Format{Noun: "[USER:PASSWORD@]HOST:PORT", Pattern: `[^\s']+:[0-9]+`},
			Doc: "HTTP proxy, as [USER:PASSWORD@]HOST:PORT.",
		},
		{Name: "check_interval", Kind: Int, Default: "10", Doc: "Time between checks, of 5 minutes or more."},
		{Name: "check_unit", Enum: ddnsUnits, Default: "minutes", Doc: "Unit of `check_interval`."},
		{Name: "force_interval", Kind: Int, Default: "72", Doc: "Time between forced updates; 0 runs only once."},
		{Name: "force_unit", Enum: ddnsUnits, Default: "hours", Doc: "Unit of `force_interval`."},
		{Name: "retry_interval", Kind: Int, Default: "60", Doc: "Time between tries."},
		{Name: "retry_unit", Enum: ddnsUnits, Default: "seconds", Doc: "Unit of `retry_interval`."},
		{Name: "retry_max_count", Kind: Int, Default: "0", Doc: "Tries before giving up; 0 is no limit."},
		{
			Name: "use_syslog", Kind: Int, Range: &Range{0, 4}, Default: "2",
			Doc: "Least that is logged: 1 info, 2 notices, 3 warnings, 4 errors; 0 is off.",
		},
		{Name: "use_logfile", Kind: Bool, Default: on, Doc: "Keep a log in `ddns_logdir`."},
	},
}

const ddnsUnits = "seconds minutes hours days"

// The updater pastes these into commands that it evaluates.
var (
	ddnsPath = &Format{Noun: "an absolute path of letters, digits and _./+-", Pattern: `/[\w./+-]*`}
	ddnsHost = &Format{Noun: "a host name or IP address", Pattern: `[\w@.:-]+`}
	ddnsURL  = &Format{Noun: "a URL without white space or '", Pattern: `[^\s']+`}
)

var ddnsNetwork = &Reference{
	Package: "network", Type: "interface", Noun: "an interface", Also: isChildInterface,
	Names: func(s *uci.Section, name string) []string {
		if !ddnsReadsNetwork(s) {
			return nil
		}
		return namesIfEnabled(s, name)
	},
}

func ddnsReadsNetwork(s *uci.Section) bool { return cmp.Or(s.Get("ip_source"), "network") == "network" }

func ddnsNetworkInForce(s *uci.Section, stored string) string {
	switch {
	case stored != "" || !ddnsReadsNetwork(s):
		return stored
	case s.Get("use_ipv6") == on:
		return "wan6"
	default:
		return "wan"
	}
}

const ddnsExits = "or the updater exits at once"

func checkDDNSService(d Draft) {
	if d.Value("enabled") != on {
		return
	}
	switch custom := d.Has("update_url", "update_script"); {
	case !custom:
		d.Require("service_name", "unless update_url or update_script is set, "+ddnsExits)
	case d.Has("service_name"):
		d.Conflict("service_name", "makes the updater ignore update_url and update_script; remove it or them")
	default:
		requireDDNSPlaceholders(d, d.Value("update_url"))
	}
	if !d.Has("domain") {
		d.Require("lookup_host", "unless domain is set, "+ddnsExits)
	}
	if d.Value("ip_source") == "script" {
		d.Require("ip_script", "for ip_source script, "+ddnsExits)
	}
	interval, err := strconv.Atoi(d.Value("check_interval"))
	unit := d.Value("check_unit")
	tooOften := unit == "seconds" && interval < 300 || unit == "minutes" && interval < 5 || interval == 0
	if err == nil && tooOften && d.Section().Get("check_interval_min") == "" {
		d.OutOfRange("check_interval", "must be 5 minutes or more, or the updater goes by its own minimum")
	}
}

func requireDDNSPlaceholders(d Draft, url string) {
	for _, field := range [...]string{"domain", "username", "password", "param_enc", "param_opt"} {
		if strings.Contains(url, "["+strings.ToUpper(strings.ReplaceAll(field, "_", ""))+"]") {
			d.Require(field, "by the provider's URL, "+ddnsExits)
		}
	}
}

func checkDDNSProvider(d Draft) {
	const dir = "/usr/share/ddns"
	name := d.Value("service_name")
	if d.Value("enabled") != on || !hostName.Valid(name) || d.Lacks(dir) {
		return
	}
	custom, shipped := dir+"/custom/"+name+".json", dir+"/default/"+name+".json"
	if d.Lacks(custom) && d.Lacks(shipped) {
		d.Conflict("service_name", "is not installed, so the updater would exit; install its ddns-scripts package")
	}
	requireDDNSPlaceholders(d, cmp.Or(d.ReadFile(custom), d.ReadFile(shipped)))
}
