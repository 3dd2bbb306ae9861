package fleet

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/routers"
	"github.com/uapi/uapi/pravo/state"
)

// handOver keeps a renamed document from deleting what its new name has taken over.
func (x *translation) handOver(records map[string]*state.Record) {
	heirs := map[string]*Resource{}
	for _, r := range x.Resources {
		heirs[r.object()] = r
	}
	x.spec.Forgets = map[string]bool{}
	for _, addr := range slices.Sorted(maps.Keys(records)) {
		object := objectIn(records[addr])
		switch heir := heirs[object]; {
		case heir == nil || x.tasks[addr] != nil || x.tasks[heir.ID] == nil:
		case heir.kind.typ == records[addr].Type && records[heir.ID] == nil && !slices.ContainsFunc(x.spec.Moves, func(m engine.Move) bool { return m.To == heir.ID }):
			x.spec.Moves = append(x.spec.Moves, engine.Move{From: addr, To: heir.ID})
		default:
			x.spec.Forgets[addr] = true
		}
	}
}

// objectIn is Resource.object, for a record.
func objectIn(record *state.Record) string {
	var was section
	_ = json.Unmarshal(record.Attributes, &was) // the engine reports a damaged one
	k := &kind{name: TypeName(record.Type), resource: routers.Resource(record.Type)}
	return k.object(was.text("package"), was.text("id"))
}

// object names what the resource is on the router. No two resources of a host may have the same.
func (r *Resource) object() string {
	switch r.kind.name {
	case "UciSection":
		return r.kind.object(r.text("package"), r.sectionID())
	case "File":
		return r.kind.object("", r.text("path"))
	default:
		return r.kind.object("", cmp.Or(r.itemID(), r.Name))
	}
}

func (k *kind) object(pkg, id string) string {
	switch {
	case k.resource != nil && k.resource.Singleton():
		return "the one " + k.name + " section"
	case k.resource != nil:
		return "section " + k.resource.Package + "." + id
	case k.name == "UciSection":
		return "section " + pkg + "." + id
	default:
		return k.name + " " + id
	}
}
