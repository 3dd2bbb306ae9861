// Package uci reads and edits the text of OpenWrt configuration packages.
//
// It reads as libuci does in strict mode, quirks included, and its edits keep
// the bytes of every line that they have no reason to touch. It knows nothing
// of files, locks or what an option means.
package uci

import (
	"slices"
	"strconv"
	"strings"
)

// A Package is a parsed configuration file. It is immutable, as are the
// sections it hands out: an edit returns a new Package.
type Package struct {
	text     string
	sections []*Section
	byName   map[string]int
	// starts has the offset of each header's line. Unless a section is opened twice
	// or in mid-line, which sets tangled, a section's text runs from one to the next.
	starts  []int
	tangled bool
}

// A Section is a typed group of options.
type Section struct {
	// Name is the given name or, for an anonymous section, libuci's id. That id
	// is a position, not an identity: it changes when an earlier section goes.
	Name      string
	Type      string
	Anonymous bool
	Options   []Option
}

// An Option holds one non-empty string or, if List is set, one or more strings.
type Option struct {
	Name   string
	Values []string
	List   bool
}

// Text returns the file's content.
func (p *Package) Text() string { return p.text }

// Sections returns every section in file order.
func (p *Package) Sections() []*Section { return slices.Clip(p.sections) }

// OfType returns the sections of one type in file order.
func (p *Package) OfType(typ string) []*Section {
	var found []*Section
	for _, s := range p.sections {
		if s.Type == typ {
			found = append(found, s)
		}
	}
	return found
}

// First returns the first section of a type, or nil.
func (p *Package) First(typ string) *Section {
	for _, s := range p.sections {
		if s.Type == typ {
			return s
		}
	}
	return nil
}

// Section finds a section by name, or by a position such as "@zone[2]" or
// "@[-1]". It returns nil if there is none.
func (p *Package) Section(ref string) *Section {
	if i, ok := p.byName[ref]; ok {
		return p.sections[i]
	}
	typ, index, _ := strings.Cut(ref, "[")
	typ, at := strings.CutPrefix(typ, "@")
	index, closed := strings.CutSuffix(index, "]")
	n, err := strconv.Atoi(index)
	if !at || !closed || err != nil {
		return nil
	}
	among := p.sections
	if typ != "" {
		among = p.OfType(typ)
	}
	if n < 0 {
		n += len(among)
	}
	if n < 0 || n >= len(among) {
		return nil
	}
	return among[n]
}

// Option returns the named option. A nil section has none.
func (s *Section) Option(name string) (Option, bool) {
	if i := s.index(name); i >= 0 {
		return s.Options[i], true
	}
	return Option{}, false
}

// Get returns an option as "uci get" prints it: a list is joined with spaces,
// and an unset option is empty.
func (s *Section) Get(name string) string {
	return strings.Join(s.Values(name), " ")
}

// Values returns a list's items, or a plain option as one item.
func (s *Section) Values(name string) []string {
	o, _ := s.Option(name)
	return o.Values
}

// Clone returns a copy on which Set and Delete may be called.
func (s *Section) Clone() *Section {
	c := *s
	c.Options = slices.Clone(s.Options)
	return &c
}

// Set stores a plain option. The empty string, which uci cannot hold, deletes it.
func (s *Section) Set(name, value string) {
	if value == "" {
		s.Delete(name)
		return
	}
	s.put(Option{Name: name, Values: []string{value}})
}

// SetList stores a list. An empty list, which uci cannot hold, deletes it.
func (s *Section) SetList(name string, values []string) {
	if len(values) == 0 {
		s.Delete(name)
		return
	}
	s.put(Option{Name: name, Values: values, List: true})
}

// Delete removes an option.
func (s *Section) Delete(name string) {
	if i := s.index(name); i >= 0 {
		s.Options = slices.Delete(s.Options, i, i+1)
	}
}

// SameOptions reports whether two sections hold the same options, in any order.
func (s *Section) SameOptions(t *Section) bool {
	if len(s.Options) != len(t.Options) {
		return false
	}
	for _, o := range s.Options {
		if !t.holds(o) {
			return false
		}
	}
	return true
}

func (s *Section) holds(o Option) bool {
	own, ok := s.Option(o.Name)
	return ok && own.List == o.List && slices.Equal(own.Values, o.Values)
}

func (s *Section) put(o Option) {
	if i := s.index(o.Name); i >= 0 {
		s.Options[i] = o
		return
	}
	s.Options = append(s.Options, o)
}

func (s *Section) index(name string) int {
	if s == nil {
		return -1
	}
	for i := range s.Options {
		if s.Options[i].Name == name {
			return i
		}
	}
	return -1
}
