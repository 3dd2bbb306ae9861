package plan

import (
	"cmp"
	"strings"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
)

// This file plans the sections that no resource declares.

// planLeaving deletes or releases the sections of the entries that no resource declares any more.
func (s *sheet) planLeaving(objects []string) {
	for _, object := range objects {
		e := s.Input.Entries[object]
		if s.Only != nil {
			s.Plan.Entries[object] = e
		}
		at := s.ofEntry(object, e)
		if at == nil {
			continue
		}
		at.claimed = true
		if s.Only != nil {
			continue
		}
		kind := kindOfEntry(e, kindFor(s.pkg, at.old.Type))
		a := Action{Resource: e.Resource, Action: Remove, Kind: kind, Package: s.pkg, Old: at.old, Made: e.Made, Cause: ByGit}
		a.secrets = sortedKeys(e.Secrets)
		a.Fields = describeSection(kind, s.pkg, at.old, nil, a.secrets)
		a.Unguarded, a.AfterAck = s.pkg == "uapi", s.pkg == "uapi"
		switch _, _, name, _ := splitSection(object); {
		case s.isExclusiveType(at.old.Type):
			s.remove(at, false)
		case !e.Deletes():
			a = released(a)
			s.addToBaseline(s.pkg, strayPrint(at.old))
		case name == resolve.TheOne && !e.Made:
			s.clear(at, e, kind)
		default:
			s.remove(at, kind.Class == model.RawSection)
		}
		// What goes after the ack keeps its entry, until a later plan finds it gone.
		if a.AfterAck && at.deleted {
			s.Plan.Entries[object] = e
		}
		s.leaving = append(s.leaving, a)
	}
}

// clear is the delete of a singleton that the fleet did not make: only its options go.
func (s *sheet) clear(at *slot, e Entry, kind *model.Kind) {
	unset := map[string]transact.Value{}
	for _, option := range e.Set {
		unset[option] = transact.Value{}
	}
	s.edits = append(s.edits, transact.SectionEdit{Package: s.pkg, ID: at.id, Set: unset})
	s.guard(string(kind.Resource.Scope()))
}

// kindOfEntry returns the kind of the document that an entry came from.
func kindOfEntry(e Entry, fallback *model.Kind) *model.Kind {
	name, _, _ := strings.Cut(e.Resource, "[")
	return cmp.Or(model.Kinds()[name], fallback)
}

// released turns the removal of an object into its release, which shows the values that stay.
func released(a Action) Action {
	a.Action, a.Reason, a.Unguarded, a.AfterAck = Release, "only released: it stays on the router", false, false
	for i := range a.Fields {
		a.Fields[i].New = a.Fields[i].Old
	}
	return a
}

// planUnclaimed removes the sections that nothing stands for, where a layer is exclusive. The others are strays.
func (s *sheet) planUnclaimed() {
	read := s.Router.Packages[s.pkg]
	if read != nil && read.Partial {
		s.checkExclusive()
	}
	if isDaemons(s.pkg) || read == nil {
		return
	}
	s.beginBaseline(s.pkg)
	for _, at := range s.slots {
		if at.claimed {
			continue
		}
		if !s.isExclusiveType(at.old.Type) {
			s.noteStraySection(at.old)
			continue
		}
		kind := kindFor(s.pkg, at.old.Type)
		s.remove(at, false)
		s.leaving = append(s.leaving, Action{
			Resource: nameOfSection(s.pkg, at.old), Action: Remove, Kind: kind, Package: s.pkg, Old: at.old, Cause: ByRouter,
			Fields: describeSection(kind, s.pkg, at.old, nil, nil), Reason: "no document declares it, and it is exclusive",
		})
	}
}

// nameOfSection is the ID that a document for a section would have.
func nameOfSection(pkg string, s *uci.Section) string {
	if kind := kindFor(pkg, s.Type); kind.Class == model.Section {
		return kind.Name + "[" + s.Name + "]"
	}
	return "UciSection[" + pkg + "." + s.Name + "]"
}
