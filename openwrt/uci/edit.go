package uci

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Add returns the package with s appended.
func (p *Package) Add(s *Section) (*Package, error) {
	if err := p.admit(s, nil); err != nil {
		return nil, err
	}
	eol := p.lineEnd()
	head, tail := p.text, ""
	if lines := p.layout(); len(lines) > 0 {
		last := lines[len(lines)-1]
		head = strings.TrimSuffix(p.text, last.text)
		if last.blank() {
			tail = last.text // libuci ends a file with an empty line
		} else {
			head += last.terminated(eol)
		}
	}
	return readBack(head+s.format(eol)+tail, renumber(append(p.Sections(), s)))
}

// Update returns the package with next in the place of old, which must be one of
// its sections. Name and type may differ. Only the lines of what changed are
// written anew, and they keep their comments.
func (p *Package) Update(old, next *Section) (*Package, error) {
	at := slices.Index(p.sections, old)
	if at < 0 {
		return nil, errForeignSection
	}
	if err := p.admit(next, old); err != nil {
		return nil, err
	}
	if !p.tangled && !old.Anonymous && !next.Anonymous && old.Name == next.Name {
		return p.updateInPlace(at, next)
	}
	return p.update(at, next)
}

// updateInPlace edits one section's text as a package of its own, so that the cost
// does not grow with the file.
func (p *Package) updateInPlace(at int, next *Section) (*Package, error) {
	from, to := p.starts[at], len(p.text)
	if at+1 < len(p.starts) {
		to = p.starts[at+1]
	}
	part, err := Parse(p.text[from:to])
	if err == nil {
		part, err = part.update(0, next)
	}
	if err != nil {
		return nil, err
	}
	q := &Package{
		text:     p.text[:from] + part.text + p.text[to:],
		sections: slices.Clone(p.sections),
		byName:   p.byName,
		starts:   slices.Clone(p.starts),
	}
	q.sections[at] = part.sections[0]
	for i := at + 1; i < len(q.starts); i++ {
		q.starts[i] += len(q.text) - len(p.text)
	}
	return q, nil
}

func (p *Package) update(at int, next *Section) (*Package, error) {
	want := slices.Clone(p.sections)
	want[at] = next
	r := rewrite{lines: p.layout(), eol: p.lineEnd(), at: at, old: p.sections[at], want: renumber(want)}
	r.next = r.want[at]
	return readBack(r.text(), r.want)
}

// Remove returns the package without s, which must be one of its sections.
// Comments between its statements go with it; those before and after stay.
func (p *Package) Remove(s *Section) (*Package, error) {
	at := slices.Index(p.sections, s)
	if at < 0 {
		return nil, errForeignSection
	}
	want := renumber(slices.Delete(slices.Clone(p.sections), at, at+1))
	r := rewrite{lines: p.layout(), eol: p.lineEnd(), at: at, old: s, want: want}
	return readBack(r.text(), want)
}

var errForeignSection = errors.New("the section is not one of this package's")

// admit refuses what could not be written as text. Values are quoted, but names
// and types are not.
func (p *Package) admit(s, replaces *Section) error {
	if (replaces == nil || s.Type != replaces.Type) && !ValidType(s.Type) {
		return fmt.Errorf("%q is not a valid section type", s.Type)
	}
	if !s.Anonymous && (replaces == nil || replaces.Anonymous || s.Name != replaces.Name) {
		if !ValidName(s.Name) || LooksAnonymous(s.Name) {
			return fmt.Errorf("%q is not a valid section name", s.Name)
		}
		if p.Section(s.Name) != nil {
			return fmt.Errorf("section %s already exists", s.Name)
		}
	}
	for _, o := range s.Options {
		if !ValidName(o.Name) {
			return fmt.Errorf("%q is not a valid option name", o.Name)
		}
		if strings.Contains(strings.Join(o.Values, ""), "\x00") {
			return fmt.Errorf("option %s holds a NUL byte", o.Name)
		}
	}
	return nil
}

// renumber gives anonymous sections the ids of their new positions.
func renumber(sections []*Section) []*Section {
	for i, s := range sections {
		if !s.Anonymous {
			continue
		}
		if id := anonymousID(i, s.Type); id != s.Name {
			moved := *s
			moved.Name = id
			sections[i] = &moved
		}
	}
	return sections
}

// readBack parses an edit's text and refuses it unless it means what was asked.
func readBack(text string, want []*Section) (*Package, error) {
	p, err := Parse(text)
	if err == nil && slices.EqualFunc(p.sections, want, func(a, b *Section) bool {
		return a.Name == b.Name && a.Type == b.Type && a.Anonymous == b.Anonymous && a.SameOptions(b)
	}) {
		return p, nil
	}
	return nil, errors.New("the edited file would not read back as intended; " +
		"rename any section whose name looks like cfg0123ab")
}
