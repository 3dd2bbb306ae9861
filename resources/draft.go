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
	router    *router
	old, next *uci.Section // old is nil for a new section
	sent      map[string][]string
	// replacing means that a field that was not sent is removed.
	replacing bool
	// echo means that the body describes the whole section, so a value that repeats the read asks for nothing.
	echo bool
	// storedView means that the client reads unset options as null.
	storedView bool
	changed    map[string]bool
	// needsRaw is set once the write does what only a raw write's scopes allow.
	needsRaw bool

	// bad fields were sent and refused. Rules take them for set, value unknown, so
	// that one mistake is reported once.
	bad map[string]bool
	// faults are in the body itself, and findings in the section that it leads to.
	faults   Invalid
	findings Findings
	// relating is set while the section is compared with others, and rechecking while a Finding is.
	relating, rechecking bool
	// dependent means that the section is only judged because another has been written.
	dependent bool
}

func (r *Resource) draft(router *router, old *uci.Section) *draft {
	next := &uci.Section{Type: strings.TrimSuffix(r.Type, "*")}
	if old != nil {
		next = old.Clone()
	}
	return &draft{
		r: r, router: router, old: old, next: next,
		sent: map[string][]string{}, changed: map[string]bool{}, bad: map[string]bool{},
	}
}

// asStored returns a draft that only judges a section, as if it were new.
func (r *Resource) asStored(router *router, s *uci.Section) *draft {
	return &draft{r: r, router: router, old: s, next: s}
}

// fill takes a body into the section.
func (d *draft) fill(b body, replacing bool) {
	d.replacing = replacing
	d.echo = replacing && d.old != nil || d.isWholeRead(b)
	if d.r.adapt != nil {
		d.r.adapt(d, b)
	}
	d.keepID(b)
	d.decode(b)
	d.merge()
	if d.r.hasExtra() && b[extraMember] != nil {
		d.mergeExtra(b[extraMember])
	}
}

// isWholeRead recognises a read in the body of a PATCH or a POST. One that merely names a default stores it.
func (d *draft) isWholeRead(b body) bool {
	if b["managed"] != nil {
		return true
	}
	if d.old == nil || d.r.lenient {
		return false
	}
	for i := range d.r.Fields {
		f := &d.r.Fields[i]
		shown := f.takenBy(protoOf(d.old)) && !f.Secret && !f.derived() && d.r.shown(f, d.old) != nil
		if shown && !f.LaterFor(protoOf(d.old)) && b[f.Name] == nil {
			return false
		}
	}
	return true
}

// merge stores what was sent. Options that the resource does not model are always kept.
func (d *draft) merge() {
	proto := d.mergeProto()
	var repeated []*Field
	for i := range d.r.Fields {
		f := &d.r.Fields[i]
		value, sent := d.sent[f.Name]
		kept := !d.replacing || f.Secret || f.Sticky || f.LaterFor(proto)
		switch {
		case f.derived() || d.bad[f.Name] || !sent && kept:
		case !f.takenBy(proto) && f.Secret && value == nil && d.r.storing(f.StoredAs(), proto) == nil:
			d.store(f, nil) // it was left by another proto, and the write asks to clear it
		case !f.takenBy(proto):
			d.refuseForProto(f, value, proto)
		case d.echo && d.repeats(f, value):
			repeated = append(repeated, f)
		default:
			d.store(f, value)
		}
	}
	// A default that was sent back may have depended on something that the write has changed.
	for _, f := range repeated {
		value := d.sent[f.Name]
		if value != nil && d.next.Get(f.StoredAs()) == "" && !slices.Equal(value, d.r.shown(f, d.next)) {
			d.store(f, value)
		}
	}
}

// repeats reports whether a value is the one that the client has read.
func (d *draft) repeats(f *Field, value []string) bool {
	if d.old == nil { // a copy of another section need not spell out every default
		return f.later && !d.storedView && slices.Equal(value, scalar(f.Default))
	}
	if value == nil || d.storedView {
		return slices.Equal(value, d.r.read(f, d.old))
	}
	return slices.Equal(value, d.r.shown(f, d.old))
}

func (d *draft) store(f *Field, value []string) {
	if number := d.sent[f.NameOf()]; number != nil && (value == nil || d.changed[f.NameOf()]) {
		d.storeOverName(f, value, number)
		return
	}
	d.changed[f.Name] = !d.repeats(f, value)
	before := d.next.Get(f.StoredAs())
	d.r.store(f, d.next, value)
	if f.declared().Root && d.next.Get(f.StoredAs()) != before {
		d.needsRaw = true
	}
}

// storeOverName handles a write that gives a table's number, and says something of its name too.
func (d *draft) storeOverName(f *Field, name, number []string) {
	switch {
	case name == nil:
		d.next.Set(f.StoredAs(), number[0])
	case d.r.field(f.NameOf()).readInt(name[0]) == number[0]:
		d.next.Set(f.StoredAs(), name[0])
	default:
		d.refuse(f.Name, Conflict, "is stored in the same option as %s; send only one of them", f.NameOf())
	}
}

func (d *draft) refuseForProto(f *Field, value []string, proto string) {
	saysNothing := value == nil || f.Kind == Bool && value[0] == off
	leftBehind := saysNothing || f.takenBy(protoOf(d.old)) && d.stored(f, value[0])
	if !leftBehind && !d.bad["proto"] && !d.r.lenient {
		d.refuse(f.Name, Conflict, "is not used by proto %s, only by %s", proto, strings.Join(f.Protos, ", "))
	}
}

// mergeProto returns an interface's proto after the write, and removes the options of the one that it leaves.
// A later field goes only if it is sent as null, or if the new proto would take its option for something else.
func (d *draft) mergeProto() string {
	was := protoOf(d.old)
	now := was
	if value, sent := d.sent["proto"]; sent || d.replacing && !d.bad["proto"] {
		now = cmp.Or(first(value), "none")
	}
	if now == was {
		return now
	}
	for i := range d.r.Fields {
		f := &d.r.Fields[i]
		if !f.takenBy(was) || f.takenBy(now) || f.derived() {
			continue
		}
		value, sent := d.sent[f.Name]
		if !f.LaterFor(was) || sent && value == nil || d.r.storing(f.StoredAs(), now) != nil {
			d.next.Delete(f.StoredAs())
		}
	}
	return now
}

// tidy lets the catalogue finish a section that the write changes.
func (d *draft) tidy() {
	if !d.edited() {
		return
	}
	if d.r.declared().Tidy != nil {
		d.r.declared().Tidy(d)
		d.faults = d.findings.addTo(d.faults)
		d.findings = nil
	}
	for i := range d.r.Fields {
		if f := &d.r.Fields[i]; f.Implies(d.next.Get(f.StoredAs())) {
			d.next.Delete(f.StoredAs())
		}
	}
}

func (d *draft) edited() bool {
	for name, value := range d.sent {
		if d.changed[name] || !d.echo && d.r.field(name) != nil && d.r.field(name).Implies(first(value)) {
			return true
		}
	}
	return d.old == nil || !d.old.SameOptions(d.next)
}

// refuse returns false, so that a check can end on it.
func (d *draft) refuse(field string, code Code, format string, args ...any) bool {
	d.faults.Add(field, code, format, args...)
	return false
}

// result is an error unless all is well with the body, and with the section.
func (d *draft) result() error { return d.findings.addTo(d.faults).Err() }
