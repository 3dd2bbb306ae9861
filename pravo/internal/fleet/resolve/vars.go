package resolve

import (
	"maps"
	"math"
	"strings"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// Vars returns a host's variables by their placeholders' names. They merge as the fields of a resource do,
// and the Host's own come last.
func (r *Resolver) Vars(h *model.Host, faults *model.Faults) map[string]*Setting {
	var docs []*model.Document
	add := func(l *model.Layer) {
		d := &model.Document{ID: "vars", Layer: l, At: l.At}
		for _, variable := range l.Vars {
			d.Leaves = append(d.Leaves, model.Scope{Host: h}.Fill(variable, faults))
		}
		checkAgreementWith(docs, d, faults)
		docs = append(docs, d)
	}
	for _, l := range r.Layers {
		if l.Vars != nil && l.Selects(h) {
			add(l)
		}
	}
	if h.Vars != nil {
		add(&model.Layer{Name: "host " + h.Name, Precedence: math.MaxInt, At: h.At, Vars: h.Vars})
	}
	return combineVars(docs)
}

// combineVars also lets a map take the place of a value, and the reverse, which no typed field can.
func combineVars(docs []*model.Document) map[string]*Setting {
	merged := &Resource{Fields: map[string]*Setting{}}
	holders := map[string]bool{}
	for _, d := range docs {
		for _, l := range d.Leaves {
			if holders[l.Path] {
				maps.DeleteFunc(merged.Fields, func(path string, _ *Setting) bool { return inside(path, l.Path) })
			}
			for path := l.Path; strings.Contains(path, "."); {
				path = path[:strings.LastIndexByte(path, '.')]
				holders[path] = true
				delete(merged.Fields, path)
			}
			merged.set(l, d.Layer)
		}
	}
	merged.dropUnset()
	return merged.Fields
}

func (r *Resolver) scopeOf(h *model.Host, faults *model.Faults) model.Scope {
	scope := model.Scope{Host: h, Vars: map[string]model.Value{}}
	for name, s := range r.Vars(h, faults) {
		scope.Vars[name] = s.Value()
	}
	return scope
}
