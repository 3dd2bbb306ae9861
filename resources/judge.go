package resources

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// judge finds the faults that a write brings. Those that the section had already must not stand in its way.
func (d *draft) judge() {
	d.checkWhole()
	if d.old != nil {
		d.forgive(d.r.asStored(d.router, d.old))
	}
}

// forgive drops the findings that the section had before.
func (d *draft) forgive(before *draft) {
	if len(d.findings) == 0 {
		return
	}
	before.checkWhole()
	d.findings = slices.DeleteFunc(d.findings, func(f Finding) bool {
		// A secret has no Value by which to see that it has changed.
		changed := f.Value == "" && d.changed[f.member()]
		return !changed && !d.putsInForce(f) && slices.ContainsFunc(before.findings, f.repeats)
	})
}

// putsInForce reports whether the write switches on a section that a rule finds fault with.
func (d *draft) putsInForce(fault Finding) bool {
	f := d.r.field(fault.member())
	merelyIncomplete := f != nil && f.Required && fault.Code == Required
	return d.switchesOn() && !fault.Relational && !merelyIncomplete
}

func (d *draft) switchesOn() bool {
	becomes := func(name, value string) bool { return d.changed[name] && d.Value(name) == value }
	return !d.r.lenient && (becomes("enabled", on) || becomes("enable", on) || becomes("disabled", off))
}

// checkWhole applies the rules that look at more than one member.
func (d *draft) checkWhole() {
	proto := protoOf(d.next)
	for i := range d.r.Fields {
		if f := &d.r.Fields[i]; f.Required && f.takenBy(proto) {
			d.Require(f.Name, "")
		}
	}
	if d.r.declared().Rules != nil {
		d.r.declared().Rules(d)
	}
	d.checkRelations()
}

// find records a fault of the section. path is a field's name, perhaps with an index, or "id".
func (d *draft) find(path string, code Code, format string, args ...any) {
	if len(d.findings) >= maxFaults {
		return
	}
	d.findings = append(d.findings, Finding{
		FieldError: FieldError{path, code, fmt.Sprintf(format, args...)},
		Resource:   d.r.Path,
		Section:    d.next.Name,
		Value:      d.valueAt(path),
		Relational: d.relating,
	})
}

// valueAt is "" for a secret.
func (d *draft) valueAt(path string) string {
	name, index, isItem := strings.Cut(strings.TrimSuffix(path, "]"), "[")
	f := d.r.field(name)
	if name == "id" {
		return d.next.Name
	}
	if f == nil || f.Secret {
		return ""
	}
	values := d.r.read(f, d.next)
	if i, err := strconv.Atoi(index); isItem && err == nil && i < len(values) {
		return values[i]
	}
	return strings.Join(values, " ")
}

// Validate returns the faults that creating a stored section again would meet.
func (r *Resource) Validate(s *uci.Section, config Config) (Invalid, error) {
	router := newRouter(config, nil)
	return r.validate(s, router), router.err
}

func (r *Resource) validate(s *uci.Section, router *router) Invalid {
	d := r.asStored(router, s)
	for i := range r.Fields {
		if f := &r.Fields[i]; !f.derived() && f.takenBy(protoOf(s)) {
			d.checkStored(f, nil)
		}
	}
	d.checkWhole()
	return d.findings.addTo(d.faults)
}

// checkStored passes over the items that are excused.
func (d *draft) checkStored(f *Field, excused []string) {
	value := d.r.read(f, d.old)
	o, isSet := d.old.Option(f.StoredAs())
	switch {
	case isSet && value == nil && !d.r.reads(o.Name, d.old) && f.quirks().Names == nil && f.quirks().NameOf == "":
		d.refuse(f.Name, InvalidType, "is stored in a form that its daemon does not read")
	case f.Implies(first(value)):
		d.refuse(f.Name, InvalidFormat,
			"is stored as %s, which makes its daemon drop the section; send it again", value[0])
	}
	for i, text := range value {
		if slices.Contains(excused, text) {
			continue
		}
		n, err := strconv.ParseInt(text, 10, 64)
		if err == nil && (f.Kind == Int || f.Kind == IntOrString) {
			if b := f.Bounds(); n < b.Min || n > b.Max {
				d.refuse(f.pathOf(i), OutOfRange, "must be from %d to %d", b.Min, b.Max)
			}
		} else if code, message := f.checkText(text); code != "" {
			d.refuse(f.pathOf(i), code, "%s", message)
		}
	}
}
