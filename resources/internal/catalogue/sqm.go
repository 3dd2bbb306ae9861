package catalogue

var sqm = []*Resource{sqmQueues}

var sqmQueues = &Resource{
	Path:    "sqm/queues",
	Package: "sqm",
	Type:    "queue",
	Prefix:  "q",
	Reloads: "sqm",
	Doc:     "Traffic shaping.",
	Fields: []Field{
		{Name: "interface", Required: true, Unique: true, Refers: interfaceOrDevice, Doc: "Device to shape."},
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the queue is active."},
		{Name: "download", Kind: Int, Doc: "Incoming kbit/s; 0 leaves it unshaped."},
		{Name: "upload", Kind: Int, Doc: "Outgoing kbit/s; 0 leaves it unshaped."},
		{Name: "qdisc", Enum: "cake fq_codel pie htb", Doc: "Queueing discipline."},
		{
			Name: "script", Enum: "piece_of_cake.qos simple.qos simplest.qos layer_cake.qos",
			Doc: "Set-up script.",
		},
		{Name: "linklayer", Enum: "none ethernet atm", Doc: "Framing to account for."},
		{Name: "overhead", Kind: Int, Range: signed32, Doc: "Bytes added to each packet."},
	},
}
