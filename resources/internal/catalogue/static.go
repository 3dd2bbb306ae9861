package catalogue

import (
	"fmt"
	"slices"

	"github.com/uapi/uapi/internal/netconfig"
)

// checkStatic refuses the values over which netifd would leave a static interface down.
func checkStatic(d Draft) {
	// A write answers only for the faults that it brings.
	var stored []netconfig.Fault
	if d.Before().Get("proto") == "static" {
		_, stored = netconfig.Static(d.Before())
	}
	_, faults := netconfig.Static(d.Section())
	for _, fault := range faults {
		same := func(old netconfig.Fault) bool { return old.Option == fault.Option && old.Value == fault.Value }
		if !slices.ContainsFunc(stored, same) {
			refuseStatic(d, fault)
		}
	}
}

func refuseStatic(d Draft, fault netconfig.Fault) {
	const outcome = "or netifd leaves the whole interface down"
	field, kind, ok := d.FieldOf(fault.Option)
	if !ok {
		d.Conflict("proto", "static needs the stored option %s to be %s, %s", fault.Option, fault.Want, outcome)
		return
	}
	if d.Refused(field) {
		return
	}
	if kind == List {
		field = fmt.Sprintf("%s[%d]", field, fault.Index)
	}
	d.InvalidFormat(field, "must be %s, %s", fault.Want, outcome)
}
