package resources

import (
	"cmp"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A draft is one section on its way from a request's body to the file.
type draft struct {
	r         *Resource
	config    Config
	old, next *uci.Section // old is nil for a new section
	sent      map[string][]string
	// replacing means that a modelled field that was not sent is removed.
	replacing bool
	// bad fields were sent and refused. Rules take them for set, value unknown, so
	// that one mistake is reported once.
	bad    map[string]bool
	faults Invalid
	err    error // a package that a rule needed could not be read
}

func (r *Resource) draft(config Config, old *uci.Section) *draft {
	next := &uci.Section{Type: strings.TrimSuffix(r.Type, "*")}
	if old != nil {
		next = old.Clone()
	}
	return &draft{r: r, config: config, old: old, next: next, sent: map[string][]string{}, bad: map[string]bool{}}
}

// merge stores what was sent. Options that the resource does not model are always kept.
func (d *draft) merge() {
	proto := d.mergeProto()
	for i := range d.r.Fields {
		f := &d.r.Fields[i]
		value, sent := d.sent[f.Name]
		switch {
		case f.derived() || d.bad[f.Name]:
		case !f.takenBy(proto):
			if value != nil && (f.Kind != Bool || value[0] == on) && !d.bad["proto"] && !d.r.lenient {
				d.refuse(f.Name, Conflict, "is not used by proto %s, only by %s", proto, strings.Join(f.Protos, ", "))
			}
		case sent || d.replacing && !f.Secret && !f.Sticky:
			d.r.store(f, d.next, value)
		}
	}
}

// mergeProto returns an interface's proto after the write, and removes the
// options of the one that it leaves.
func (d *draft) mergeProto() string {
	was := protoOf(d.old)
	now := was
	if value, sent := d.sent["proto"]; sent || d.replacing {
		now = cmp.Or(first(value), "none")
	}
	for i := range d.r.Fields {
		if f := &d.r.Fields[i]; f.takenBy(was) && !f.takenBy(now) && !f.derived() {
			d.next.Delete(f.StoredAs())
		}
	}
	return now
}

// checkWhole applies the rules that look at more than one member.
func (d *draft) checkWhole() {
	for i := range d.r.Fields {
		f := &d.r.Fields[i]
		if !f.takenBy(protoOf(d.next)) {
			continue
		}
		if f.Required {
			d.Require(f.Name, "")
		}
		if f.Refers != nil {
			d.refer(f.Name, f.Refers)
		}
	}
	if d.r.rules != nil {
		d.r.rules(d)
	}
}

// forgiveStored drops the faults that the section already had, in fields that the
// write does not touch. They must not stand in the way of an unrelated change.
func (d *draft) forgiveStored() {
	before := d.r.draft(d.config, d.old)
	before.checkWhole()
	d.faults = slices.DeleteFunc(d.faults, func(e FieldError) bool {
		name, _, _ := strings.Cut(e.Field, "[")
		_, sent := d.sent[name]
		return !sent && before.faults.has(e.Field, e.Code)
	})
}

func (d *draft) checkUnique(p *uci.Package) {
	for i := range d.r.Fields {
		f := &d.r.Fields[i]
		value := d.Values(f.Name)
		if !f.Unique || value == nil || d.next != d.old && slices.Equal(value, d.r.read(f, d.old)) {
			continue
		}
		for _, other := range d.r.Sections(p) {
			if other != d.old && slices.Equal(d.r.read(f, other), value) {
				d.refuse(f.Name, Conflict, "is already used by %s", other.Name)
			}
		}
	}
}

// refuse returns false, so that a check can end on it.
func (d *draft) refuse(field string, code Code, format string, args ...any) bool {
	d.faults.Add(field, code, format, args...)
	return false
}

func (d *draft) load(pkg string) *uci.Package {
	p, err := d.config(pkg)
	if err != nil {
		d.err = err
		return new(uci.Package)
	}
	return p
}
