package catalogue

import "strings"

var snmpd = []*Resource{snmpdAgents, snmpdCom2secs, snmpdGroups, snmpdAccesses, snmpdSystem}

var snmpdAgents = &Resource{
	Path:    "snmpd/agents",
	Package: "snmpd",
	Type:    "agent",
	Prefix:  "a",
	Reloads: reloadSnmpd,
	Rules:   snmpdCheckAgent,
	V2:      snmpdAgentsInV2,
	Doc:     "Where snmpd listens.",
	Fields: []Field{
		{
			Name: "agentaddress", Kind: List, Format: word,
			Doc: "One item, with commas between addresses: UDP:161,UDP6:161.",
		},
	},
}

func snmpdCheckAgent(d Draft) {
	if all := d.Values("agentaddress"); len(all) > 1 {
		d.InvalidFormat("agentaddress", "must be one item, or snmpd takes all for one address and exits; send [%.200q]",
			strings.Join(all, ","))
	}
}

var snmpdCom2secs = &Resource{
	Path:    "snmpd/com2secs",
	Package: "snmpd",
	Type:    "com2sec",
	Prefix:  "c",
	Reloads: reloadSnmpd,
	Doc:     "Mappings from a community to a security name.",
	Fields: []Field{
		{Name: "secname", Required: true, Format: word, Doc: "Security name."},
		{Name: "source", Required: true, Format: word, Doc: "Network that may use the community, or default."},
		{
			Name: "community", Required: true, Format: word, Quirks: &Quirks{Sensitive: true},
			Doc: "Community. Any token that may read this resource sees it.",
		},
	},
}

var snmpdGroups = &Resource{
	Path:    "snmpd/groups",
	Package: "snmpd",
	Type:    "group",
	Prefix:  "g",
	Reloads: reloadSnmpd,
	Doc:     "Memberships of security names in groups. snmpd ignores one that lacks any of the three fields.",
	Fields: []Field{
		{Name: "group", Required: true, Format: word, Doc: "Group."},
		{Name: "version", Enum: "v1 v2c usm", Doc: "Security model."},
		{Name: "secname", Format: word, Doc: "Security name."},
	},
}

var snmpdAccesses = &Resource{
	Path:    "snmpd/accesses",
	Package: "snmpd",
	Type:    "access",
	Prefix:  "a",
	Reloads: reloadSnmpd,
	Doc:     "Rights of a group. snmpd ignores an entry that lacks any of the eight fields.",
	Fields: []Field{
		{Name: "group", Required: true, Refers: snmpGroup, Doc: "Group."},
		{Name: "context", Format: word, Doc: "Context, or none."},
		{Name: "version", Enum: "any v1 v2c usm", Doc: "Security model."},
		{Name: "level", Enum: "noauth auth priv", Doc: "Least security level."},
		{Name: "prefix", Enum: "exact prefix", Doc: "How the context is matched."},
		{Name: "read", Format: word, Doc: "View for reading."},
		{Name: "write", Format: word, Doc: "View for writing."},
		{Name: "notify", Format: word, Doc: "View for notifications."},
	},
}

var snmpdSystem = &Resource{
	Path:    "snmpd/system",
	Package: "snmpd",
	Type:    "system",
	Reloads: reloadSnmpd,
	Doc:     "What snmpd says of the router.",
	Fields: []Field{
		{Name: "sys_location", Option: "sysLocation", Doc: "Location."},
		{Name: "sys_contact", Option: "sysContact", Doc: "Contact."},
		{Name: "sys_name", Option: "sysName", Doc: "Name. Unset means the host name."},
		{Name: "sys_descr", Option: "sysDescr", Doc: "Description."},
		{Name: "sys_object_id", Option: "sysObjectID", Format: word, Doc: "Object id."},
		{
			Name: "sys_services", Kind: Int, Option: "sysService", Range: &Range{0, 127},
			Quirks: &Quirks{Formerly: "sysServices"},
			Doc:    "Layers served, as bits.",
		},
	},
}

const (
	reloadSnmpd Words = "snmpd"
)

var (
	snmpGroup = &Reference{Package: "snmpd", Type: "group", By: "group", Noun: "a group"}
)
