package resources

import (
	"cmp"
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
)

// A Written is one section of a transaction. Old is one of the configuration before it, or nil, and New one of
// the configuration after it, or nil.
type Written struct {
	Package  string
	Old, New *uci.Section
	// Raw means that it is taken as it is, and that nothing is refused for its sake.
	Raw bool
}

// Judge returns the faults that many writes together bring. Only their final result counts, and it takes
// no longer than reading the packages.
func Judge(written []Written, before, after Config, files Files) (Findings, error) {
	was, now := newRouter(before, files), newRouter(after, files)
	var found Findings
	// takesNames has the kinds that are written, and says whether a section of one was there before.
	takesNames := map[string]bool{}
	var kinds []string
	isWritten := make(map[*uci.Section]bool, len(written))
	for _, w := range written {
		isWritten[w.New] = true
		r := Raw(w.Package).Resource(cmp.Or(w.New, w.Old).Type)
		if r == nil || w.Raw {
			continue
		}
		if _, seen := takesNames[r.kind()]; !seen {
			kinds = append(kinds, r.kind())
		}
		takesNames[r.kind()] = takesNames[r.kind()] || w.Old != nil
		if w.New != nil && len(found) < maxFaults {
			found = append(found, r.judgeWritten(w, was, now)...)
		}
	}
	for _, kind := range kinds {
		for _, dependent := range published {
			for _, f := range dependent.newlyBroken(kind, was, now) {
				if !isWritten[now.load(dependent.Package).Section(f.Section)] && (takesNames[kind] || !f.Cause.Named) {
					found = append(found, f)
				}
			}
		}
	}
	return found, now.err
}

func (r *Resource) judgeWritten(w Written, was, now *router) Findings {
	d := r.asStored(now, w.New)
	d.sent, d.changed = map[string][]string{}, map[string]bool{}
	old := w.Old
	if old != nil && !r.Holds(old.Type) {
		old = nil
	}
	for i := range r.Fields {
		f := &r.Fields[i]
		if f.derived() || !f.takenBy(protoOf(w.New)) {
			continue
		}
		value, had := r.read(f, w.New), r.read(f, old)
		if slices.Equal(value, had) && w.New.Get(f.StoredAs()) == old.Get(f.StoredAs()) {
			continue
		}
		d.sent[f.Name], d.changed[f.Name] = value, true
		d.checkStored(f, had)
	}
	for _, fault := range d.faults {
		d.find(fault.Field, fault.Code, "%s", fault.Message)
	}
	d.checkWhole()
	if old != nil {
		d.forgive(r.asStored(was, old))
	}
	return d.findings
}

// newlyBroken is dependents, without the faults that were there before.
func (r *Resource) newlyBroken(kind string, was, now *router) Findings {
	found := r.dependents(kind, now)
	if found == nil {
		return nil
	}
	had := r.dependents(kind, was).count()
	return slices.DeleteFunc(found, func(f Finding) bool {
		had[f.subject()]--
		return had[f.subject()] >= 0
	})
}
