package catalogue

// These give back to API v2 what it had in the first release: what it demanded, what it refused, and the sparse
// bodies that it took.

func uhttpdCertsInV2(r *Resource) {
	r.field("commonname").Required = true
	r.field("bits").Range = &Range{1024, 16384}
}

func sqmQueuesInV2(r *Resource) {
	r.Rules = nil
	r.field("interface").Refers = interfaceOrDevice
	r.field("interface").Unique = true
	r.field("enabled").Dialect = Shell
	r.field("qdisc").Enum = "cake fq_codel pie htb"
	r.field("script").Format = nil
}

func snmpdAgentsInV2(r *Resource) { r.Rules = nil }

func mwan3GlobalsInV2(r *Resource) { r.field("logging").Dialect = Shell }

func mwan3InterfacesInV2(r *Resource) {
	r.field("family").Required = true
	r.field("track_ip").Format = ipAddress
	r.field("probe_count").Range = &Range{1, 10}
	r.field("timeout").Range = &Range{1, 60}
}

func mwan3PoliciesInV2(r *Resource) {
	r.NewID = nil
	r.Rules = nil
}

func mwan3RulesInV2(r *Resource) {
	r.NewID = nil
	r.Rules = mwan3CheckMatch
	r.field("proto").Format = nil
	r.field("sticky").Dialect = Shell
	r.field("logging").Dialect = Shell
}

func usteerInV2(r *Resource) { r.field("enabled").Dialect = Shell }

func openvpnInV2(r *Resource) {
	r.Rules = nil
	r.field("ping").Range = atLeastOne
}
