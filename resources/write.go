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
	// Stored means that the client reads the stored view, so a default that it sends is meant to be stored.
	Stored bool
	// Privileged means that the client has the scopes of a raw write to the section.
	Privileged bool
	// Replacing means that a Delete is the first half of a replacement, so that what names the section may stay.
	Replacing bool
	// Files, unless nil, lets the write be checked against the files that it names.
	Files Files
}

// Staged is the result of a write that may be one of several.
type Staged struct {
	// Package is the one that config gave, if the write changes nothing. Section is nil after a Delete.
	Package *uci.Package
	Section *uci.Section
	// Findings refuse the write, unless a further one mends them.
	Findings Findings
}

// Apply returns the resource's package after w, and the section written, which is
// nil after a Delete. If w changes nothing, the package is the one config gave.
func (r *Resource) Apply(w Write, config Config) (*uci.Package, *uci.Section, error) {
	staged, err := r.Stage(w, config)
	if err := cmp.Or(err, staged.Findings.Err()); err != nil {
		return nil, nil, err
	}
	return staged.Package, staged.Section, nil
}

// Stage is Apply, but fails only for what no further write could mend.
func (r *Resource) Stage(w Write, config Config) (Staged, error) {
	p, err := config(r.Package)
	if err != nil {
		return Staged{}, err
	}
	var old *uci.Section
	if w.Verb != Create {
		old = r.Find(p, w.ID)
	}
	d := r.draft(newRouter(config, w.Files), old)
	d.storedView = w.Stored
	if err := cmp.Or(d.carryOut(w, p), d.router.err); err != nil {
		return Staged{}, err
	}
	if d.faults != nil {
		return Staged{}, d.result()
	}
	staged := Staged{Findings: d.findings}
	if staged.Package, staged.Section, err = w.Place.apply(p, old, d.next, r.Holds); err != nil {
		return Staged{}, err
	}
	if staged.Package == p {
		return staged, nil
	}
	if (d.needsRaw || r.NeedsRawScopes()) && !w.Privileged {
		return Staged{}, ErrNeedsRaw
	}
	if !r.lenient && !w.Replacing {
		staged.Findings = append(staged.Findings, d.breaks(staged)...)
	}
	return staged, nil
}

// carryOut leaves in d the section to write, which is nil for a Delete, and its faults.
func (d *draft) carryOut(w Write, p *uci.Package) error {
	switch w.Verb {
	case Create:
		d.create(w, p)
		return nil
	case Replace:
		return d.replace(w)
	case Merge, Patch:
		return d.change(w)
	case Delete:
		d.next = nil
		return d.r.admit(w, d.old)
	case Adopt:
		return d.adopt(w, p)
	default:
		return fmt.Errorf("unknown verb %d", w.Verb)
	}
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

func (d *draft) create(w Write, p *uci.Package) {
	if b, ok := d.parseBody(w.Body); ok {
		d.fill(b, true)
		d.name(b, w.ULID, p)
		d.tidy()
		d.judge()
	}
}

// replace judges the body before the section, as the wire contract has it.
func (d *draft) replace(w Write) error {
	for i := range d.r.Fields {
		// Whether a missing section has its secrets cannot be said.
		if f := &d.r.Fields[i]; d.old == nil && f.Secret {
			d.bad[f.Name] = true
		}
	}
	if b, ok := d.parseBody(w.Body); ok {
		d.fill(b, true)
		d.tidy()
		d.judge()
	}
	if err := d.r.admit(w, d.old); err != nil {
		// What the body would clash with means nothing if there is no section for it.
		d.findings = slices.DeleteFunc(d.findings, func(f Finding) bool { return f.Relational })
		return cmp.Or(d.result(), err)
	}
	return nil
}

func (d *draft) change(w Write) error {
	if creates := d.r.declared().Creates; d.old == nil && creates != "" && w.IfMatch == "" {
		d.next.Name = creates
	} else if err := d.r.admit(w, d.old); err != nil {
		return err
	}
	for _, name := range w.Clear {
		if f := d.r.field(name); f == nil || !f.Secret {
			d.refuse("clear", InvalidFormat, "must name write-only fields of %s", d.r.Path)
		}
		d.sent[name] = nil
	}
	if w.Verb == Patch {
		b, err := d.patch(w.Body)
		if err != nil {
			return err
		}
		d.fill(b, false)
	} else if b, ok := d.parseBody(w.Body); ok {
		d.fill(b, false)
	}
	d.tidy()
	d.judge()
	return nil
}

func (d *draft) adopt(w Write, p *uci.Package) error {
	if d.old == nil {
		return ErrNotFound
	}
	if err := d.r.precondition(w, d.old); err != nil || !d.old.Anonymous {
		return err
	}
	d.next.Anonymous = false
	d.name(idIn(w.Body), w.ULID, p)
	d.judge()
	return nil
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
