package catalogue

import (
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

var sqm = []*Resource{sqmQueues}

// sqm-scripts copies a queue's options into a file that it later runs as shell, so each needs a strict format.
var sqmQueues = &Resource{
	Path:    "sqm/queues",
	Package: "sqm",
	Type:    "queue",
	Prefix:  "q",
	Dialect: DigitOnly,
	Reloads: "sqm",
	Rules:   sqmCheckQueue,
	Across:  sqmCheckRouter,
	V2:      sqmQueuesInV2,
	Doc:     "Traffic shaping. A device can have one enabled queue.",
	Fields: []Field{
		{Name: "interface", Required: true, Doc: "Kernel device to shape, such as pppoe-wan. Not an interface's id."},
		{Name: "enabled", Kind: Bool, Default: off, Doc: "Whether the queue is active."},
		{Name: "download", Kind: Int, Default: "14698", Doc: "Incoming kbit/s; 0 leaves it unshaped."},
		{Name: "upload", Kind: Int, Default: "2302", Doc: "Outgoing kbit/s; 0 leaves it unshaped."},
		{
			Name: "qdisc", Enum: "cake fq_codel pie htb codel sfq fq_pie efq_codel nfq_codel", Default: "fq_codel",
			Quirks: &Quirks{InForce: sqmQdisc},
			Doc:    "Queueing discipline. The cake scripts ignore it, and htb is refused.",
		},
		{
			Name: "script", Enum: sqmScripts,
			Format: &Format{Noun: "another .qos file", Pattern: `[A-Za-z0-9_][A-Za-z0-9_.-]*\.qos`},
			Doc:    "Set-up script in /usr/lib/sqm. Without one, nothing is shaped.",
		},
		{Name: "linklayer", Enum: "none ethernet atm", Default: "none", Doc: "Framing to account for."},
		{
			Name: "overhead", Kind: Int, Range: signed32, Default: "0",
			Doc: "Bytes added to each packet, if there is a `linklayer`.",
		},
	},
	LaterFields: []Field{
		{
			Name: "linklayer_adaptation_mechanism", Enum: "default cake htb_private tc_stab", Default: "default",
			Doc: "What accounts for the framing.",
		},
		{
			Name: "tcmtu", Kind: Int, Option: "tcMTU", Default: "2047",
			Doc: "Largest packet in the size table, in bytes.",
		},
		{Name: "tctsize", Kind: Int, Option: "tcTSIZE", Default: "512", Doc: "Entries in the size table."},
		{Name: "tcmpu", Kind: Int, Option: "tcMPU", Default: "0", Doc: "Least bytes that a packet counts as."},
		{Name: "squash_dscp", Kind: Bool, Default: on, Doc: "Clear the DSCP of incoming packets."},
		{Name: "squash_ingress", Kind: Bool, Default: on, Doc: "Ignore the DSCP of incoming packets."},
		{
			Name: "ingress_ecn", Enum: "ECN NOECN", Default: "ECN",
			Doc: "Whether to mark incoming packets, not drop them.",
		},
		{
			Name: "egress_ecn", Enum: "ECN NOECN", Default: "ECN",
			Doc: "Whether to mark outgoing packets, not drop them.",
		},
		{Name: "ilimit", Kind: Int, Doc: "Packets in the incoming queue."},
		{Name: "elimit", Kind: Int, Doc: "Packets in the outgoing queue."},
		{Name: "itarget", Format: sqmTarget, Doc: "Incoming delay to aim for."},
		{Name: "etarget", Format: sqmTarget, Doc: "Outgoing delay to aim for."},
		{Name: "iqdisc_opts", Format: sqmWords, Doc: "Further words for the incoming qdisc."},
		{Name: "eqdisc_opts", Format: sqmWords, Doc: "Further words for the outgoing qdisc."},
		{Name: "debug_logging", Kind: Bool, Default: off, Doc: "Log to a file in /var/run/sqm."},
		{Name: "verbosity", Kind: Int, Range: &Range{0, 10}, Default: "5", Doc: "How much to log."},
		{Name: "qdisc_advanced", Kind: Bool, Default: off, Doc: sqmForLuCI},
		{Name: "qdisc_really_really_advanced", Kind: Bool, Default: off, Doc: sqmForLuCI},
		{Name: "linklayer_advanced", Kind: Bool, Default: off, Doc: sqmForLuCI},
	},
}

func sqmQdisc(s *uci.Section, stored string) string {
	if stored == "" && strings.HasSuffix(s.Get("script"), "_cake.qos") {
		return "cake"
	}
	return stored
}

func sqmCheckQueue(d Draft) {
	if device := d.Value("interface"); device != "" && (!deviceName.Valid(device) || len(device) > 15) {
		d.InvalidFormat("interface", "must be the name of a kernel device, of at most 15 characters")
	}
	servicesRefuseValues(d, "qdisc", "htb", "which the scripts shape with and cannot queue with; use cake or fq_codel")
}

func sqmCheckRouter(d Draft) {
	device, script := d.Value("interface"), d.Value("script")
	servicesCheckDevice(d, "interface", device, "nothing is shaped")
	if script != "" && !sqmScripts.Has(script) && d.Lacks("/usr/lib/sqm/"+script) {
		d.Conflict("script", "is not in /usr/lib/sqm, so nothing is shaped; use one of %s", sqmScripts)
	}
	if d.Value("enabled") != on {
		return
	}
	for _, other := range d.Others() {
		if other.Get("enabled") == on && other.Get("interface") == device {
			d.Conflict("interface", "is already shaped by %s, and only one queue starts; disable that one", other.Name)
			return
		}
	}
}

const sqmScripts Words = "piece_of_cake.qos simple.qos simplest.qos layer_cake.qos simplest_tbf.qos"

const sqmForLuCI = "Show more options in LuCI. They apply without it."

var (
	sqmTarget = &Format{
		Noun: "auto, default, or a whole number with a unit, such as 5ms", Pattern: `auto|default|[0-9]+[mu]?s(ecs?)?`,
	}
	sqmWords = &Format{Noun: "words for tc, such as nat dual-srchost", Pattern: `[A-Za-z0-9_.:/% -]+`}
)
