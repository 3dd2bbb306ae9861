package resources

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
)

// A Verb is a kind of write.
type Verb int

// The verbs.
const (
	Create  Verb = iota + 1
	Replace      // PUT: modelled fields that are left out are removed
	Merge        // PATCH: fields that are left out are kept
	Delete
	Adopt // give an anonymous section a name
	Patch // PATCH with a JSON Patch
)

// A Write is one request to change a resource.
type Write struct {
	Verb Verb
	// ID is unused by Create, and by singletons.
	ID string
	// Body is well-formed JSON, or empty.
	Body                 []byte
	IfMatch, IfNoneMatch string
	// ULID is a fresh one in lower case, for a section that needs an id.
	ULID  string
	Place Place
	// Clear names the secrets that a Merge removes, as null keeps them.
	Clear []string
	// Digest lets a raw write check IfMatch.
	Digest Digest
}

// Apply returns the resource's package after w, and the section written, which is
// nil after a Delete. If w changes nothing, the package is the one config gave.
func (r *Resource) Apply(w Write, config Config) (*uci.Package, *uci.Section, error) {
	p, err := config(r.Package)
	if err != nil {
		return nil, nil, err
	}
	old := r.Find(p, w.ID)
	var next *uci.Section
	switch w.Verb {
	case Create:
		old = nil
		next, err = r.create(w, p, config)
	case Replace:
		next, err = r.replace(w, p, old, config)
	case Merge, Patch:
		next, err = r.merge(w, p, old, config)
	case Delete:
		err = r.admit(w, old)
	case Adopt:
		next, err = r.adopt(w, p, old)
	default:
		err = fmt.Errorf("unknown verb %d", w.Verb)
	}
	if err != nil {
		return nil, nil, err
	}
	return w.Place.apply(p, old, next, r.Holds)
}

// edit adds, updates or removes a section; either of old and next may be nil.
func edit(p *uci.Package, old, next *uci.Section) (_ *uci.Package, _ *uci.Section, err error) {
	at := len(p.Sections())
	switch {
	case next == nil:
		p, err = p.Remove(old)
		return p, nil, err
	case old == nil:
		p, err = p.Add(next)
	case old.Name == next.Name && old.Type == next.Type && old.SameOptions(next):
		return p, old, nil
	default:
		at = slices.Index(p.Sections(), old)
		p, err = p.Update(old, next)
	}
	if err != nil {
		return nil, nil, err
	}
	return p, p.Sections()[at], nil
}

func (r *Resource) create(w Write, p *uci.Package, config Config) (*uci.Section, error) {
	d := r.draft(config, nil)
	if b, ok := d.parseBody(w.Body); ok {
		d.fill(b, true)
		d.name(b, w.ULID, p)
		d.checkUnique(p)
	}
	return d.next, d.result()
}

// replace judges the body before the section, as the wire contract has it.
func (r *Resource) replace(w Write, p *uci.Package, old *uci.Section, config Config) (*uci.Section, error) {
	d := r.draft(config, old)
	for i := range r.Fields {
		// Whether a missing section has its secrets cannot be said.
		d.bad[r.Fields[i].Name] = old == nil && r.Fields[i].Secret
	}
	if b, ok := d.parseBody(w.Body); ok {
		d.fill(b, true)
	}
	if d.result() == nil {
		if err := r.admit(w, old); err != nil {
			return nil, err
		}
	}
	d.checkUnique(p)
	if err := d.result(); err != nil {
		return nil, err
	}
	if d.onlySpellsOutDefaults() {
		return old, nil
	}
	return d.next, nil
}

func (r *Resource) merge(w Write, p *uci.Package, old *uci.Section, config Config) (*uci.Section, error) {
	d := r.draft(config, old)
	if old == nil && r.creates != "" && w.IfMatch == "" {
		d.next.Name = r.creates
	} else if err := r.admit(w, old); err != nil {
		return nil, err
	}
	for _, name := range w.Clear {
		if f := r.field(name); f == nil || !f.Secret {
			d.refuse("clear", InvalidFormat, "must name write-only fields of %s", r.Path)
		}
		d.sent[name] = nil
	}
	if w.Verb == Patch {
		b, err := d.patch(w.Body)
		if err != nil {
			return nil, err
		}
		d.fill(b, false)
	} else if b, ok := d.parseBody(w.Body); ok {
		d.fill(b, false)
	}
	d.forgiveStored()
	d.checkUnique(p)
	return d.next, d.result()
}

func (r *Resource) adopt(w Write, p *uci.Package, old *uci.Section) (*uci.Section, error) {
	if old == nil {
		return nil, ErrNotFound
	}
	if err := r.precondition(w, old); err != nil || !old.Anonymous {
		return old, err
	}
	d := r.draft(nil, old)
	d.next.Anonymous = false
	d.name(idIn(w.Body), w.ULID, p)
	return d.next, d.result()
}

// idIn takes the id alone from the body of an adopt. Clients send none, or the
// section as they read it.
func idIn(data []byte) body {
	var asked struct {
		ID string `json:"id"`
	}
	if json.Unmarshal(data, &asked) != nil || asked.ID == "" || uci.LooksAnonymous(asked.ID) {
		return nil
	}
	return body{"id": appendString(nil, asked.ID)}
}

func (r *Resource) admit(w Write, s *uci.Section) error {
	if s == nil {
		return ErrNotFound
	}
	if s.Anonymous && !r.Singleton() {
		return ErrUnmanaged
	}
	return r.precondition(w, s)
}

func (r *Resource) precondition(w Write, s *uci.Section) error {
	if w.IfMatch == "" && w.IfNoneMatch == "" {
		return nil
	}
	if v := r.View(s); w.IfMatch != "" && !v.Matches(w.IfMatch) || v.Matches(w.IfNoneMatch) {
		return ErrPrecondition
	}
	return nil
}

// fill takes a body through every check but uniqueness.
func (d *draft) fill(b body, replacing bool) {
	d.replacing = replacing
	if d.r.adapt != nil {
		d.r.adapt(d, b)
	}
	d.keepID(b)
	d.decode(b)
	d.merge()
	d.checkWhole()
}

func (d *draft) result() error { return cmp.Or(d.err, d.faults.Err()) }

// onlySpellsOutDefaults recognises a read that was sent straight back. Writing the
// defaults in it would reload a service for nothing.
func (d *draft) onlySpellsOutDefaults() bool {
	bare := d.next.Clone()
	for i := range d.r.Fields {
		f := &d.r.Fields[i]
		if f.Default != "" && d.old.Get(f.StoredAs()) == "" && bare.Get(f.StoredAs()) == f.Default {
			bare.Delete(f.StoredAs())
		}
	}
	return bare.Type == d.old.Type && bare.SameOptions(d.old)
}
