package older

import (
	"cmp"
	"maps"
	"slices"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/resources"
)

// An item is one section under a transaction.
type item struct {
	pkg resources.Raw
	// id is what edits call it. old is nil for a new one, and next for one that is deleted.
	id        string
	old, next *uci.Section
	// name is the one that the daemon knows it by after the first requests, or "" if it stays anonymous.
	name string
	// spare is the name to give it if it cannot be written without one.
	spare string
	// raw means that it is to be written as it is, and moved that it may have to change its place.
	raw, moved bool
}

func (it *item) typ() string                   { return cmp.Or(it.next, it.old).Type }
func (it *item) resource() *resources.Resource { return it.pkg.Resource(it.typ()) }
func (it *item) String() string                { return string(it.pkg) + "." + cmp.Or(it.name, it.id) }

// A sheet is the sections of one package, as they were read and as the edits leave them.
type sheet struct{ read, wanted []*item }

func sheetOf(pkg string, read *transact.Package, edits []transact.SectionEdit) (sheet, error) {
	var s sheet
	byID := map[string]*item{}
	for _, section := range cmp.Or(read, new(transact.Package)).Sections {
		old := plan.SectionOf(section)
		it := &item{pkg: resources.Raw(pkg), id: section.ID, old: old, next: old.Clone()}
		s.read, byID[it.id] = append(s.read, it), it
	}
	s.wanted = slices.Clone(s.read)
	for _, e := range edits {
		if e.Create {
			next := &uci.Section{Name: e.ID, Anonymous: e.Anonymous}
			byID[e.ID] = &item{pkg: resources.Raw(pkg), id: e.ID, next: next, moved: true}
			s.wanted = append(s.wanted, byID[e.ID])
		}
		it, follower := byID[e.ID], byID[e.Before]
		if it == nil || e.Before != "" && follower == nil {
			return s, errMoved("uci:" + pkg)
		}
		it.edit(e)
		if e.Delete || e.Before != "" || e.Last {
			s.wanted = slices.DeleteFunc(s.wanted, func(other *item) bool { return other == it })
		}
		switch {
		case e.Delete:
			delete(byID, e.ID)
		case e.Before != "":
			s.wanted = slices.Insert(s.wanted, slices.Index(s.wanted, follower), it)
		case e.Last:
			s.wanted = append(s.wanted, it)
		}
	}
	return s, nil
}

func (it *item) edit(e transact.SectionEdit) {
	it.raw, it.spare = it.raw || e.Raw, cmp.Or(e.Spare, it.spare)
	it.moved = it.moved || e.Before != "" || e.Last
	if e.Delete {
		it.next = nil
		return
	}
	it.next.Type = cmp.Or(e.Type, it.next.Type)
	if e.Name != "" {
		it.next.Name, it.next.Anonymous = e.Name, false
	}
	for _, name := range slices.Sorted(maps.Keys(e.Set)) {
		if v := e.Set[name]; v.List || len(v.Items) == 0 {
			it.next.SetList(name, v.Items)
		} else {
			it.next.Set(name, v.Items[0])
		}
	}
}

// changed lists the options that differ.
func (it *item) changed() []string { return uci.Change{Old: it.old, New: it.next}.Options() }
