package resources

import (
	"fmt"
	"strconv"

	"github.com/uapi/uapi/openwrt/uci"
)

// Validate returns the faults that creating a stored section again would meet.
func (r *Resource) Validate(s *uci.Section, config Config) (Invalid, error) {
	d := r.draft(config, s)
	d.next = s
	for i := range r.Fields {
		if f := &r.Fields[i]; !f.derived() && f.takenBy(protoOf(s)) {
			d.checkStored(f)
		}
	}
	d.checkWhole()
	d.checkUnique(d.load(r.Package))
	return d.faults, d.err
}

func (d *draft) checkStored(f *Field) {
	value := d.r.read(f, d.old)
	if value == nil && (f.Kind == Int || f.Kind == Bool) && f.declared().Names == nil && d.Has(f.Name) {
		d.refuse(f.Name, InvalidType, "is stored in a form that its daemon does not read")
	}
	for i, text := range value {
		path := f.Name
		if f.Kind == List {
			path = fmt.Sprintf("%s[%d]", f.Name, i)
		}
		n, err := strconv.ParseInt(text, 10, 64)
		if err == nil && (f.Kind == Int || f.Kind == IntOrString) {
			if b := f.Bounds(); n < b.Min || n > b.Max {
				d.refuse(path, OutOfRange, "must be from %d to %d", b.Min, b.Max)
			}
		} else if code, message := f.checkText(text); code != "" {
			d.refuse(path, code, "%s", message)
		}
	}
}
