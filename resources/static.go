package resources

import (
	"fmt"
	"slices"

	"github.com/uapi/uapi/internal/netconfig"
)

// checkStatic refuses the values over which netifd would leave a static interface down.
func (d *draft) checkStatic() {
	// A write answers only for the faults that it brings. Validate, whose two sections are one, asks for all.
	var stored []netconfig.Fault
	if d.old != d.next && protoOf(d.old) == "static" {
		_, stored = netconfig.Static(d.old)
	}
	_, faults := netconfig.Static(d.next)
	for _, fault := range faults {
		same := func(old netconfig.Fault) bool { return old.Option == fault.Option && old.Value == fault.Value }
		if !slices.ContainsFunc(stored, same) {
			d.refuseStatic(fault)
		}
	}
}

func (d *draft) refuseStatic(fault netconfig.Fault) {
	const outcome = "or netifd leaves the whole interface down"
	i := slices.IndexFunc(d.r.Fields, func(f Field) bool {
		return f.StoredAs() == fault.Option && f.takenBy("static") && f.derive == nil
	})
	if i < 0 {
		d.refuse("proto", Conflict, "static needs the stored option %s to be %s, %s", fault.Option, fault.Want, outcome)
		return
	}
	f := &d.r.Fields[i]
	if d.bad[f.Name] {
		return
	}
	path := f.Name
	if f.Kind == List {
		path = fmt.Sprintf("%s[%d]", f.Name, fault.Index)
	}
	d.refuse(path, InvalidFormat, "must be %s, %s", fault.Want, outcome)
}
