package config

import (
	"iter"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"github.com/uapi/uapi/pravo/engine"
)

// A place is a task, or a struct or list that holds some.
type place struct {
	addr   string
	path   []cue.Selector
	value  cue.Value
	parent *place
	// children are those that are places, in the order of declaration.
	children []*place
	task     *task
	// origins are where CUE says that its fields are, if it is a bare reference such as "s: #Site".
	origins []string
}

// step spells a selector as it stands in an address.
func step(s cue.Selector) string {
	if s.Type() == cue.IndexLabel {
		return "[" + s.String() + "]"
	}
	return s.String()
}

func join(addr, step string) string {
	if addr == "" || step == "" || strings.HasPrefix(step, "[") {
		return addr + step
	}
	return addr + "." + step
}

// within reports whether addr is outer, or inside it.
func within(addr, outer string) bool {
	rest, ok := strings.CutPrefix(addr, outer)
	return ok && (outer == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

func field(v cue.Value, name string) cue.Value { return v.LookupPath(cue.MakePath(cue.Str(name))) }

// chosen is a value's default. It leaves a concrete one alone, which would otherwise forget what it refers to.
func chosen(v cue.Value) cue.Value {
	if !v.IsConcrete() {
		v, _ = v.Default()
	}
	return v
}

// members yields a struct's regular fields, or a list's elements.
func members(v cue.Value) iter.Seq2[cue.Selector, cue.Value] {
	return func(yield func(cue.Selector, cue.Value) bool) {
		var all *cue.Iterator
		if v = chosen(v); v.Kind() == cue.StructKind {
			all, _ = v.Fields()
		} else if v.Kind() == cue.ListKind {
			list, _ := v.List()
			all = &list
		}
		for all != nil && all.Next() {
			if !yield(all.Selector(), all.Value()) {
				return
			}
		}
	}
}

func (r *Root) discover() error {
	r.top = &place{value: r.value}
	return r.enter(r.top)
}

// enter finds the tasks at or under a place.
func (r *Root) enter(p *place) error {
	v := chosen(p.value)
	mayBeStruct := v.IncompleteKind()&cue.StructKind != 0 || v.Err() != nil
	isTask := mayBeStruct && field(v, "$kind").Exists()
	if err := r.checkEvaluated(p, isTask); err != nil {
		return err
	}
	if isTask && p != r.top {
		p.value = v
		return r.addTask(p)
	}
	for selector, member := range members(v) {
		kind := member.Kind()
		scalar := kind != cue.BottomKind && kind&(cue.StructKind|cue.ListKind|cue.NullKind) == 0
		isSettings := p == r.top && selector.String() == "$settings"
		if scalar || isSettings {
			continue
		}
		child := &place{
			addr:   join(p.addr, step(selector)),
			path:   append(slices.Clip(p.path), selector),
			value:  member,
			parent: p,
		}
		if err := r.enter(child); err != nil {
			return err
		}
		if child.task != nil || child.children != nil {
			child.origins = originsOf(member)
			p.children = append(p.children, child)
			r.places[child.addr] = child
		}
	}
	if v.Kind() == cue.StructKind && p != r.top {
		return r.addMove(p, true)
	}
	return nil
}

func originsOf(v cue.Value) (origins []string) {
	for next := cue.Dereference(v); next != v && len(origins) < maxDepth; v, next = next, cue.Dereference(next) {
		origins = append(origins, next.Path().String())
	}
	return origins
}

func holdsTask(v cue.Value) bool {
	if v.IncompleteKind()&(cue.StructKind|cue.ListKind) == 0 {
		return false
	} else if v.Kind() == cue.StructKind && field(v, "$kind").Exists() {
		return true
	}
	for _, member := range members(v) {
		if holdsTask(member) {
			return true
		}
	}
	return false
}

// addMove reads a $from.
func (r *Root) addMove(p *place, tree bool) error {
	v := field(p.value, "$from")
	var from string
	if err := r.decodeStrictly(v, &from); err != nil || !v.Exists() {
		return err
	}
	path := cue.ParsePath(from)
	from = path.String()
	switch {
	case path.Err() != nil || from == "":
		return r.errorAt(v, "%s.$from must be an address, such as lan.dhcp", p.addr)
	case from == p.addr || tree && within(p.addr, from):
		return r.errorAt(v, "%s.$from names %[1]s itself", p.addr)
	case p.task != nil && p.task.Mode == engine.Provider:
		p.task.formerly = from
	default:
		r.Spec.Moves = append(r.Spec.Moves, engine.Move{From: from, To: p.addr, Tree: tree})
	}
	return nil
}
