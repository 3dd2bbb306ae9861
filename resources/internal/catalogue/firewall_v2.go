package catalogue

// firewallInV2 takes back the spellings that only API v3 accepts.
func firewallInV2(r *Resource) {
	for i := range r.Fields {
		switch f := &r.Fields[i]; {
		case f.Format == fw4Proto:
			f.Format = protoNumber
		case f.Enum != "":
			f.Format = nil
		case f.Format == matchAddress: // API v2 could not check that an interface exists
			f.Format = fw4AddressInV2
		case f.Format == fw4Address:
			f.Format = ipNetwork
		case f.Refers == zoneOrAny && (r.Type == "forwarding" || r.Type == "redirect"):
			f.Refers = zoneName
		}
	}
	switch r.Type {
	case "rule":
		r.field("target").Required = true
		r.field("target").Enum = "ACCEPT REJECT DROP NOTRACK MARK DSCP"
	case "ipset":
		r.field("entry").Unsplit = true
	}
}

var fw4AddressInV2 = &Format{
	Negatable: &Format{Noun: "an IP address, CIDR, address/mask or range", Check: isAddressMatch},
}
