package resources

import (
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
)

// This file is for a client that compares uci with uci, and so needs no JSON.

// Stored returns the fields that a section sets, as its daemon understands them. Bytes that are not UTF-8 are kept.
func (r *Resource) Stored(s *uci.Section) Values {
	values := Values{}
	proto := protoOf(s)
	for i := range r.Fields {
		f := &r.Fields[i]
		_, isSet := s.Option(f.StoredAs())
		if !isSet && f.quirks().Formerly == "" && !f.quirks().InType || !f.takenBy(proto) || f.derived() {
			continue
		}
		if value := r.readBytes(f, s); value != nil {
			values[f.Name] = value
		}
	}
	return values
}

// Extra returns the options of a section that no field shows.
func (r *Resource) Extra(s *uci.Section) []uci.Option { return r.extraOf(s) }

// Compose returns a copy of a section, or a new one if old is nil, in which fields have the given values. A new one
// has a name only if its daemon knows it by one. A nil value unsets its field. What means the same already keeps its spelling. The result is not judged: see Judge.
func (r *Resource) Compose(old *uci.Section, values Values) (*uci.Section, error) {
	d := r.draft(newRouter(func(string) (*uci.Package, error) { return new(uci.Package), nil }, nil), old)
	d.storedView = true
	if old == nil {
		d.next.Name = r.declared().Creates
	}
	for name, value := range values {
		if f := r.field(name); f == nil || f.derived() {
			d.unknown(name)
		} else {
			d.sent[name] = value
		}
	}
	d.merge()
	d.tidy()
	return d.next, d.result()
}

// NeedsRaw reports whether making next of old takes the scopes of a raw write. Either may be nil.
func (r *Resource) NeedsRaw(old, next *uci.Section) bool {
	if r.NeedsRawScopes() || next == nil {
		return r.NeedsRawScopes()
	}
	for _, option := range (uci.Change{Old: old, New: next}).Options() {
		f := r.storing(option, protoOf(next))
		removed := next.Get(option) == ""
		switch {
		case f != nil && f.declared().Root:
			return true
		case removed && f == nil && !r.reads(option, old) && !slices.ContainsFunc(r.Fields, storedAs(option)):
			return true
		case !removed && !r.reads(option, next):
			return true
		}
	}
	return false
}

func storedAs(option string) func(Field) bool {
	return func(f Field) bool { return f.StoredAs() == option || f.quirks().Formerly == option }
}

// Withholds reports whether no read gives an option's value to one who holds the scope of r, which is the
// section's resource or nil.
func (pkg Raw) Withholds(r *Resource, s *uci.Section, o uci.Option) bool {
	if r != nil {
		if f := r.storing(o.Name, protoOf(s)); f != nil {
			return f.Secret
		}
	}
	return pkg.masks(s, o.Name)
}

// DigestOf returns that of an option, as the stored view has it.
func (pkg Raw) DigestOf(s *uci.Section, o uci.Option, digest Digest) string {
	return digest.ofOption(string(pkg), s, o.Name, o.Values)
}
