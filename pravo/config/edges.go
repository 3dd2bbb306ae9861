package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/plugin"
)

// connect turns references into edges, and decodes all that needs no other task.
func (r *Root) connect() error {
	finder := r.newFinder(false)
	for _, t := range r.Spec.Tasks {
		if err := r.connectTask(r.byTask[t], finder); err != nil {
			return err
		}
	}
	if cycle := r.Spec.Graph().Cycle(); cycle != nil {
		slices.SortFunc(cycle, func(a, b *engine.Task) int { return strings.Compare(a.Addr, b.Addr) })
		var names, where []string
		for _, t := range cycle {
			names = append(names, t.Addr)
			where = append(where, fmt.Sprintf("\n    %s: %s", r.position(r.byTask[t].value), t.Addr))
		}
		return &Error{"dependency cycle between " + strings.Join(names, ", ") + strings.Join(where, "")}
	}
	traced := map[*task]bool{}
	for _, t := range r.Spec.Tasks {
		r.traceSecrets(r.byTask[t], traced)
	}
	return nil
}

func (r *Root) connectTask(t *task, finder *finder) error {
	values, deps := map[string]cty.Value{}, map[*task]bool{}
	for _, name := range t.Schema.Names() {
		a := t.Schema.Attributes[name]
		values[name] = a.Unset()
		if !a.Configurable() {
			continue
		}
		v := field(t.value, name)
		var refs found
		if v.Exists() {
			refs = finder.outward(t, finder.all(v, "", t.place), 0)
		}
		if refs.needed != "" {
			return r.notConcrete(v, refs.needed)
		}
		for _, h := range refs.hits {
			if err := r.want(t, h, deps); err != nil {
				return r.errorAt(v, "%s.%s: %v", t.Addr, name, err)
			}
		}
		if len(refs.hits) > 0 {
			t.refs[name] = refs
			continue
		}
		var err error
		if values[name], err = (&decoder{Root: r, task: t, name: name, refs: refs}).attribute(v, a, ""); err != nil {
			return err
		}
	}
	t.fixed = cty.ObjectVal(values)
	return r.connectOrder(t, finder, deps)
}

func (r *Root) connectOrder(t *task, finder *finder, deps map[*task]bool) error {
	list := field(t.value, "$depends_on")
	if !list.Exists() {
		return nil
	}
	for _, v := range members(list) {
		if v.Kind()&(cue.StructKind|cue.ListKind) == 0 && len(finder.all(v, "", t.place).hits) == 0 {
			return r.errorAt(v, "%s: $depends_on takes references to resources, such as [lan], not their names", t.Addr)
		}
	}
	for _, h := range finder.outward(t, finder.all(list, "", t.place), 0).hits {
		t.dependOn(h.task, deps)
	}
	return nil
}

// outward leaves one hit for each other task. A task's own attributes are plain fields to it.
func (f *finder) outward(t *task, refs found, depth int) found {
	result := found{hole: refs.hole, needed: refs.needed}
	var expand func(h hit)
	expand = func(h hit) {
		if h.task != nil && h.task.Mode != engine.Provider {
			result.hits = append(result.hits, h)
		}
		for _, h.place = range h.children {
			expand(h)
		}
	}
	for _, h := range refs.hits {
		if h.task == t && len(h.steps) > 0 && depth < len(t.Schema.Attributes) {
			inner := f.plain(lookup(t.value, h.steps[0]), join(t.Addr, h.steps[0]), h.steps[1:], t.place)
			result.add(f.outward(t, inner, depth+1).with(func(i *hit) { i.at, i.exact = h.at, i.exact && h.exact }))
		} else if !within(t.Addr, h.addr) {
			expand(h)
		}
	}
	return result
}

// attribute is the name of the one that a hit leads into, or "" for all.
func (h hit) attribute() string {
	if len(h.steps) == 0 {
		return ""
	}
	if name, err := strconv.Unquote(h.steps[0]); err == nil {
		return name
	}
	return h.steps[0]
}

func (r *Root) want(t *task, h hit, deps map[*task]bool) error {
	name, other := h.attribute(), h.task
	if name != "" && other.Schema.Attributes[name] == nil && !strings.ContainsAny(name[:1], "$_#") {
		return fmt.Errorf("%s has no attribute %s", other.Addr, name)
	}
	if other.wanted == nil {
		other.wanted = map[string]bool{}
	}
	other.Read = true
	other.wanted[name] = true
	t.dependOn(other, deps)
	return nil
}

func (t *task) dependOn(other *task, deps map[*task]bool) {
	if !deps[other] {
		deps[other] = true
		t.Deps = append(t.Deps, other.Task)
	}
}

// traceSecrets marks the attributes that sensitive and ephemeral values flow into.
func (r *Root) traceSecrets(t *task, traced map[*task]bool) {
	if traced[t] {
		return
	}
	traced[t] = true
	for _, name := range t.Schema.Names() {
		for _, h := range t.refs[name].hits {
			r.traceSecrets(h.task, traced)
			from := h.attribute()
			ephemeral := h.task.isEphemeral(from)
			if !h.flows || !ephemeral && !names(h.task.Masked(), from) {
				continue
			}
			t.Sensitive = slices.Compact(append(t.Sensitive, name))
			if t.Mode == engine.Call {
				t.Sensitive = append(t.Sensitive, "result")
			}
			if ephemeral && !slices.Contains(t.ephemeral, name) {
				t.ephemeral = append(t.ephemeral, name)
				r.noteLeak(t, name, h)
			}
		}
	}
}

// isEphemeral reports whether an attribute, or for "" the whole task, holds a value that must never be stored.
func (t *task) isEphemeral(attribute string) bool {
	if t.Mode == engine.Ephemeral || t.Mode == engine.SecretEnv {
		return true
	}
	return names(t.ephemeral, attribute) || attribute != "" && writeOnlyAt(t.Schema, attribute)
}

// noteLeak takes an attribute that an ephemeral value flows into, and keeps an error if it would be stored.
func (r *Root) noteLeak(t *task, name string, from hit) {
	if t.Mode == engine.Provider || t.Mode == engine.Ephemeral || writeOnlyAt(t.Schema, join(name, from.at)) {
		return
	}
	r.leaks = append(r.leaks, fmt.Errorf("%s: %s.%s would store the ephemeral value of %s; "+
		"only a write-only attribute, a provider or another ephemeral may take it",
		r.position(field(t.value, name)), t.Addr, name, from.task.Addr))
}

// names reports whether one of the paths is in an attribute, or for "" whether there is any.
func names(paths []string, attribute string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return within(path, attribute) })
}

// writeOnlyAt takes a path such as rules[0].key.
func writeOnlyAt(s *plugin.Schema, path string) bool {
	for _, name := range strings.FieldsFunc(path, func(c rune) bool { return strings.ContainsRune(`.[]"`, c) }) {
		if s == nil {
			return false
		}
		if a := s.Attributes[name]; a != nil && a.WriteOnly {
			return true
		} else if a != nil {
			s = a.Nested
		}
	}
	return false
}
