package resources

import (
	"encoding/json"
	"slices"

	"github.com/uapi/uapi/resources/internal/catalogue"
)

// V2 returns the catalogue as API v2 shows it, in the shapes of release 2.3. It makes a fresh copy on each call.
func V2() []*Resource {
	var all []*Resource
	for _, declared := range catalogue.V2() {
		r := publish(declared)
		r.Fields = publishFields(declared.Fields, nil)
		r.unshown = publishFields(nil, declared.LaterFields)
		all = append(all, r)
		r.lenient = true
		switch r.Path {
		case "dhcp/hosts":
			r.adapt = adaptHost
		case "network/interfaces":
			r.adapt = adaptInterface
		}
	}
	return all
}

// adaptHost lets macs win, unless it only repeats what is stored: a script that
// reads a host, changes mac and sends it all back means mac.
func adaptHost(d *draft, b body) {
	var macs []string
	stored := d.r.read(d.r.field("macs"), d.old)
	if json.Unmarshal(b["macs"], &macs) == nil && len(macs) > 0 && !slices.Equal(macs, stored) {
		return
	}
	if (b["mac"] != nil || b["mac_aliases"] != nil) && (len(macs) == 0 || len(b["mac"]) > len("null")) {
		delete(b, "macs")
		d.compose(b, "macs", "mac", "mac_aliases")
	}
}

func adaptInterface(d *draft, b body) {
	adaptAddress(d, b)
	if d.old == nil {
		adaptName(d, b)
	}
}

// adaptAddress takes ipaddr for the first of ipaddrs, unless those are given too.
func adaptAddress(d *draft, b body) {
	var addresses []string
	noList := b["ipaddrs"] == nil || json.Unmarshal(b["ipaddrs"], &addresses) == nil && len(addresses) == 0
	if b["ipaddr"] == nil || !noList {
		return
	}
	d.compose(b, "ipaddrs", "ipaddr")
	stored := d.r.read(d.r.field("ipaddrs"), d.old)
	if !d.replacing && b["ipaddrs"] == nil && len(stored) > 1 {
		d.sent["ipaddrs"] = slices.Concat(d.sent["ipaddrs"], stored[1:])
	}
	delete(b, "ipaddrs")
}

// adaptName takes name for the id of a new interface.
func adaptName(d *draft, b body) {
	if b["name"] == nil || isNull(b["name"]) {
		return
	}
	field := &Field{Name: "name", Format: publishFormat(catalogue.InterfaceName)}
	name, ok := d.decodeString(field, "name", b["name"])
	if !ok {
		return
	}
	var id string
	_ = json.Unmarshal(b["id"], &id) // one that is no string counts as none
	if id != "" && id != name {
		d.refuse("name", Conflict, "is another name for id, and differs from it")
	} else if name != "" {
		b["id"] = b["name"]
	}
}

// compose makes a list out of the aliases that hold its parts. A PATCH keeps a
// part that it does not send.
func (d *draft) compose(b body, list string, parts ...string) {
	var whole []string
	for _, name := range parts {
		f := d.r.field(name)
		if b[name] != nil {
			value, ok := d.decodeField(f, b[name])
			whole = append(whole, value...)
			d.bad[list] = d.bad[list] || !ok
		} else if !d.replacing {
			whole = append(whole, d.r.read(f, d.old)...)
		}
	}
	d.sent[list] = whole
}
