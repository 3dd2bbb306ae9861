package resources

import (
	"cmp"
	"encoding/json"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources/internal/catalogue"
)

// GivenID is the form of an id that a client chooses.
var GivenID = publishFormat(catalogue.GivenID)

// NewID returns the id that a section gets if it asks for none. proto is that of
// an interface, and ulid a fresh one in lower case.
func (r *Resource) NewID(proto, ulid string) string {
	usual := r.Prefix + "_" + ulid
	if r.declared().NewID == nil {
		return usual
	}
	return cmp.Or(r.declared().NewID(proto, ulid), usual)
}

// name gives a new section the id that the body asks for, or a generated one.
func (d *draft) name(b body, ulid string, p *uci.Package) {
	var id *string
	switch raw, sent := b["id"]; {
	case sent && json.Unmarshal(raw, &id) != nil:
		d.refuse("id", InvalidType, "must be a string")
	case id == nil:
		d.next.Name = d.r.NewID(d.next.Get("proto"), ulid)
		if p.Section(d.next.Name) != nil { // some daemons read only one name
			d.next.Name = d.r.Prefix + "_" + ulid
		}
	case !GivenID.Valid(*id):
		d.refuse("id", InvalidFormat, "must be %s", GivenID.Noun)
	case p.Section(*id) != nil:
		d.refuse("id", Conflict, "is taken by a section of type %s", p.Section(*id).Type)
	case uci.LooksAnonymous(*id):
		d.refuse("id", InvalidFormat, "must not look like the id of an anonymous section")
	default:
		d.next.Name = *id
	}
}

// keepID refuses a rename. The id that a section had before it was adopted may
// still be sent, as may any id of a singleton.
func (d *draft) keepID(b body) {
	var id string
	if d.old == nil || d.old.Anonymous || d.r.Singleton() || json.Unmarshal(b["id"], &id) != nil {
		return
	}
	if id != "" && id != d.old.Name && !uci.LooksAnonymous(id) {
		d.refuse("id", ReadOnly, "cannot be changed; create a new section instead")
	}
}
