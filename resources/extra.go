package resources

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
)

// A section's extra is its options that no field shows: those that the catalogue does not model, those of
// another proto, and those stored in a form that their daemon does not read.
const (
	extraMember  = "extra"
	extraDigests = "extra_digests"
)

// hasExtra is false in API v2, and for a form.
func (r *Resource) hasExtra() bool { return !r.lenient && r.Package != "" }

// storing returns the first field that an interface with a proto stores as an option, or nil.
func (r *Resource) storing(option, proto string) *Field {
	for i := range r.Fields {
		if f := &r.Fields[i]; f.StoredAs() == option && f.takenBy(proto) && !f.derived() {
			return f
		}
	}
	return nil
}

// reads reports whether some field shows a section's option.
func (r *Resource) reads(option string, s *uci.Section) bool {
	proto := protoOf(s)
	for i := range r.Fields {
		f := &r.Fields[i]
		own := f.StoredAs() == option || f.quirks().Formerly == option && s.Get(f.StoredAs()) == ""
		if own && f.takenBy(proto) && !f.derived() && r.read(f, s) != nil {
			return true
		}
	}
	return false
}

func (r *Resource) extraOf(s *uci.Section) []uci.Option {
	return slices.DeleteFunc(slices.Clone(s.Options), func(o uci.Option) bool { return r.reads(o.Name, s) })
}

// appendExtra adds the members of the stored view. Every option has a digest, because only the client knows all
// that it keeps secret.
func (r *Resource) appendExtra(b []byte, s *uci.Section, digest Digest) []byte {
	extra := r.extraOf(s)
	b = appendKey(append(b, ','), extraMember)
	if len(extra) == 0 {
		return append(b, "null"...)
	}
	b = append(b, '{')
	for _, o := range extra {
		b = append(Raw(r.Package).appendOption(appendKey(b, o.Name), s, o, false), ',')
	}
	b = append(appendKey(append(bytes.TrimSuffix(b, []byte(",")), "},"...), extraDigests), '{')
	for _, o := range extra {
		b = append(appendString(appendKey(b, o.Name), digest.ofOption(r.Package, s, o.Name, o.Values)), ',')
	}
	return append(bytes.TrimSuffix(b, []byte(",")), '}')
}

// mergeExtra sets the options that a body's extra names. Null, and any extra in a PUT, removes the others.
func (d *draft) mergeExtra(raw json.RawMessage) {
	var members body
	if json.Unmarshal(raw, &members) != nil {
		d.refuse(extraMember, InvalidType, "must be an object of options")
		return
	}
	before := d.next.Clone()
	if members == nil || d.replacing {
		for _, o := range d.r.extraOf(before) {
			if members[o.Name] == nil && d.old.Get(o.Name) != "" && !d.r.reads(o.Name, d.old) {
				d.next.Delete(o.Name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		d.setExtra(name, members[name])
	}
	if !before.SameOptions(d.next) {
		d.needsRaw = true
	}
}

func (d *draft) setExtra(name string, raw json.RawMessage) {
	path := extraMember + "." + name
	o, stored := d.old.Option(name)
	wasExtra := stored && !d.r.reads(name, d.old)
	if wasExtra && sameText(raw, Raw(d.r.Package).appendOption(nil, d.old, o, false)) {
		return
	}
	f := d.r.storing(name, protoOf(d.next))
	switch {
	case (isNull(raw) || string(raw) == `""`) && (f == nil || wasExtra):
		if !d.r.reads(name, d.next) { // or else the same write has set its field
			d.next.Delete(name)
		}
	case f != nil:
		d.refuse(path, Conflict, "is modelled; send it as %s", f.Name)
	case string(raw) == `"`+Mask+`"`:
		d.refuse(path, InvalidFormat, "is the mask of a secret, and none is stored")
	default:
		var faults Invalid
		setRaw(d.next, name, raw, &faults)
		for _, fault := range faults {
			d.refuse(path, fault.Code, "%s", fault.Message)
		}
	}
}

// sameText reports whether two JSON values are the same string, or the same list of strings.
func sameText(a, b json.RawMessage) bool {
	var textA, textB string
	if json.Unmarshal(a, &textA) == nil && json.Unmarshal(b, &textB) == nil {
		return textA == textB
	}
	var listA, listB []string
	return json.Unmarshal(a, &listA) == nil && json.Unmarshal(b, &listB) == nil && slices.Equal(listA, listB)
}
