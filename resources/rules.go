package resources

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources/internal/catalogue"
)

// This file makes a draft the catalogue.Draft that rules are given. The interface explains the methods.

func (d *draft) Section() *uci.Section { return d.next }

func (d *draft) Before() *uci.Section {
	if d.old == d.next { // as Validate has it
		return nil
	}
	return d.old
}

func (d *draft) FieldOf(option string) (name string, kind catalogue.Kind, ok bool) {
	for i := range d.r.Fields {
		if f := &d.r.Fields[i]; f.StoredAs() == option && f.takenBy(protoOf(d.next)) && !f.derived() {
			return f.Name, catalogue.Kind(f.Kind), true
		}
	}
	return "", 0, false
}

func (d *draft) Sent(name string) bool { return Values(d.sent).Has(name) }

func (d *draft) Refused(name string) bool { return d.bad[name] }

func (d *draft) Conflict(name, format string, args ...any) { d.refuse(name, Conflict, format, args...) }

func (d *draft) InvalidFormat(name, format string, args ...any) {
	d.refuse(name, InvalidFormat, format, args...)
}

func (d *draft) OutOfRange(name, format string, args ...any) {
	d.refuse(name, OutOfRange, format, args...)
}

func (d *draft) Values(name string) []string {
	if d.bad[name] {
		return nil
	}
	return d.r.readOrDefault(d.r.field(name), d.next)
}

func (d *draft) Value(name string) string { return first(d.Values(name)) }

// Has is also true of a stored value that cannot be read, such as a table's name.
func (d *draft) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		f := d.r.field(name)
		return d.bad[name] || d.r.read(f, d.next) != nil || !f.declared().InType && d.next.Get(f.StoredAs()) != ""
	})
}

func (d *draft) Require(name, reason string) {
	if !d.Has(name) {
		reported := cmp.Or(d.r.field(name).declared().ReportAs, name)
		d.refuse(reported, Required, "%s", strings.TrimSpace("is required "+reason))
	}
}

func (d *draft) Refer(name string, ref *catalogue.Reference) { d.refer(name, publishReference(ref)) }

func (d *draft) refer(name string, ref *Reference) {
	for i, value := range d.Values(name) {
		if len(d.faults) >= maxFaults || ref.resolves(d.load(ref.Package), value) {
			continue
		}
		path := name
		if d.r.field(name).Kind == List {
			path = fmt.Sprintf("%s[%d]", name, i)
		}
		d.refuse(path, Conflict, "must name %s, and there is no %.100q", ref.Noun, value)
	}
}

func (d *draft) CheckEnabling(declared *catalogue.Resource, by, name string) {
	if first(d.r.read(d.r.field("disabled"), d.old)) != on || d.Value("disabled") != off {
		return
	}
	dependent := published[slices.IndexFunc(published, func(r *Resource) bool { return r.Path == declared.Path })]
	for _, s := range dependent.Sections(d.load(dependent.Package)) {
		stored := func(field string) string { return first(dependent.read(dependent.field(field), s)) }
		if stored(by) != name || stored("disabled") == on {
			continue
		}
		faults, err := dependent.Validate(s, d.config)
		d.err = cmp.Or(d.err, err)
		// An enum lists what is modelled, which is less than the daemon takes.
		faults = slices.DeleteFunc(faults, func(e FieldError) bool { return e.Code == NotInEnum || e.Field == by })
		if len(faults) > 0 {
			d.refuse("disabled", Conflict, "would enable %s/%s, which is invalid: %v", dependent.Path, s.Name, faults)
		}
	}
}
