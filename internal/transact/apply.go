package transact

import (
	"container/list"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
)

// Limits of one section, as those of a raw write.
const (
	maxName    = 255
	maxOptions = 1000
	maxText    = 16 << 10
)

// An Edited is a section that an edit has named, before and after. Either may be nil.
type Edited struct {
	Old, New *uci.Section
	Raw      bool
}

// Apply makes the edits of one package, in the time of reading it. If they change nothing, it returns p itself.
func Apply(p *uci.Package, edits []SectionEdit) (*uci.Package, []*Edited, error) {
	a := &application{byID: map[string]*list.Element{}, named: map[*Edited]bool{}}
	for _, s := range p.Sections() {
		a.byID[s.Name] = a.order.PushBack(&Edited{Old: s, New: s})
	}
	for _, e := range edits {
		if err := a.apply(e); err != nil {
			return nil, nil, fmt.Errorf("section %s.%.100s: %w", e.Package, e.ID, err)
		}
	}
	var sections []uci.Change
	names := map[string]bool{}
	for at := a.order.Front(); at != nil; at = at.Next() {
		s := at.Value.(*Edited)
		if !s.New.Anonymous && names[s.New.Name] {
			return nil, nil, fmt.Errorf("two sections would be named %s", s.New.Name)
		}
		names[s.New.Name] = names[s.New.Name] || !s.New.Anonymous
		sections = append(sections, uci.Change{Old: s.Old, New: s.New})
	}
	next, err := p.Rebuild(sections)
	if err != nil {
		return nil, nil, err
	}
	if next.Export() == p.Export() {
		next = p
	}
	rebuilt := next.Sections()
	for at, i := a.order.Front(), 0; at != nil; at, i = at.Next(), i+1 {
		at.Value.(*Edited).New = rebuilt[i]
	}
	return next, slices.DeleteFunc(a.edited, func(s *Edited) bool { return s.Old == nil && s.New == nil }), nil
}

type application struct {
	order  list.List // of *Edited
	byID   map[string]*list.Element
	named  map[*Edited]bool
	edited []*Edited
}

func (a *application) apply(e SectionEdit) error {
	at := a.byID[e.ID]
	switch {
	case e.Create && at != nil:
		return errors.New("it exists already")
	case e.Create:
		at = a.order.PushBack(&Edited{New: &uci.Section{Name: e.ID, Anonymous: e.Anonymous}})
		a.byID[e.ID] = at
	case at == nil:
		return errors.New("there is no such section")
	}
	s := at.Value.(*Edited)
	if !a.named[s] {
		a.named[s] = true
		a.edited = append(a.edited, s)
	}
	s.Raw = s.Raw || e.Raw
	if e.Delete {
		s.New = nil
		a.order.Remove(at)
		delete(a.byID, e.ID)
		return nil
	}
	next, err := e.change(s.New)
	if err != nil {
		return err
	}
	s.New = next
	switch follower := a.byID[e.Before]; {
	case e.Before != "" && follower == nil:
		return fmt.Errorf("there is no section %.100s for it to stand before", e.Before)
	case e.Before != "":
		a.order.MoveBefore(at, follower)
	case e.Last:
		a.order.MoveToBack(at)
	}
	return nil
}

// change returns a copy. Its errors quote no value.
func (e SectionEdit) change(s *uci.Section) (*uci.Section, error) {
	next := s.Clone()
	if e.Type != "" {
		next.Type = e.Type
	}
	if e.Name != "" {
		next.Name, next.Anonymous = e.Name, false
	}
	for _, name := range slices.Sorted(maps.Keys(e.Set)) {
		switch v := e.Set[name]; {
		case v.Digest != "":
			return nil, fmt.Errorf("option %.100s is a secret's digest; leave it out to keep the secret", name)
		case len(name) > maxName || slices.ContainsFunc(v.Items, func(item string) bool { return len(item) > maxText }):
			return nil, fmt.Errorf("option %.100s has a name over %d bytes, or a value over %d", name, maxName, maxText)
		case len(next.Options) >= maxOptions:
			return nil, fmt.Errorf("it has more than %d options", maxOptions)
		case v.List || len(v.Items) == 0:
			next.SetList(name, v.Items)
		default:
			next.Set(name, v.Items[0])
		}
	}
	if len(next.Name) > maxName || len(next.Type) > maxName {
		return nil, fmt.Errorf("its name or its type is over %d bytes", maxName)
	}
	return next, nil
}
