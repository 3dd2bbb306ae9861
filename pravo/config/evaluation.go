package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	cueerrors "cuelang.org/go/cue/errors"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
)

// An evaluation is one walk. A fill cannot be undone, so each begins from the root as loaded.
//
// Unifying anything evaluates the whole root again. So fills wait until a task
// needs one, and then all go in together.
type evaluation struct {
	*Root
	values map[*task]cty.Value
	fills  map[*place]ast.Expr
	// queued counts the fills, and flushed those that are in filled. A task needs as many to be read.
	queued, flushed int
	needs           map[*task]int
	filled          cue.Value
	err             error
}

func (r *Root) newEvaluation() *evaluation {
	return &evaluation{
		Root:   r,
		values: map[*task]cty.Value{},
		fills:  map[*place]ast.Expr{},
		needs:  map[*task]int{},
		filled: r.value,
	}
}

// Fill implements engine.Evaluation.
func (e *evaluation) Fill(of *engine.Task, value cty.Value) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.byTask[of]
	e.values[t], e.needs[t] = value, e.neededBy(t)
	if fill := t.fill(value, t.wanted); fill != nil {
		e.queued++
		e.fills[t.place], e.needs[t] = fill, e.queued
	}
}

func (e *evaluation) neededBy(t *task) (needs int) {
	for _, refs := range t.refs {
		for _, h := range refs.hits {
			needs = max(needs, e.needs[h.task])
		}
	}
	return needs
}

const reasonHidden = "the reason is not shown, as it holds a secret"

// Config implements engine.Evaluation.
func (e *evaluation) Config(of *engine.Task) (_ cty.Value, err error) {
	t := e.byTask[of]
	if len(t.refs) == 0 {
		return t.fixed, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	body := t.value
	if needs := e.neededBy(t); needs > 0 {
		if needs > e.flushed {
			e.flush()
		}
		body = e.filled.LookupPath(cue.MakePath(t.path...))
		if e.err != nil {
			return cty.NilVal, e.err
		}
	}
	values := t.fixed.AsValueMap()
	for name, refs := range t.refs {
		d := &decoder{Root: e.Root, task: t, name: name, refs: refs}
		d.waiting = slices.DeleteFunc(slices.Clone(refs.hits), e.known)
		values[name], err = d.attribute(field(body, name), t.Schema.Attributes[name], "")
		if err != nil && slices.Contains(t.Sensitive, name) {
			// CUE's text may hold what was made from a secret.
			return cty.NilVal, e.errorAt(field(t.value, name), "%s.%s is not valid; %s", t.Addr, name, reasonHidden)
		}
		if err != nil {
			return cty.NilVal, &Error{e.redact(err.Error())}
		}
	}
	return cty.ObjectVal(values), nil
}

// known follows a hit as far into its task's value as it can.
func (e *evaluation) known(h hit) bool {
	v, filled := e.values[h.task]
	if !filled {
		return false
	}
	for _, name := range h.steps {
		if unquoted, err := strconv.Unquote(name); err == nil {
			name = unquoted
		}
		if !v.IsKnown() || v.IsNull() || !v.Type().IsObjectType() || !v.Type().HasAttribute(name) {
			break
		}
		v = v.GetAttr(name)
	}
	return v.IsWhollyKnown()
}

func (e *evaluation) flush() {
	e.filled = cue.Value{} // for the collector
	e.filled = e.value.Unify(e.context.BuildExpr(e.tree(e.top)))
	e.flushed = e.queued
	if err := e.filled.Err(); err != nil {
		e.err = &Error{"a value from a provider conflicts with the configuration:\n" + e.conflicts(err)}
	}
}

// conflicts gives only the place of one in an attribute that secrets flow into.
func (e *evaluation) conflicts(err error) string {
	for _, conflict := range cueerrors.Errors(err) {
		path := strings.Join(conflict.Path(), ".")
		for _, t := range e.tasks {
			var steps []string
			for _, selector := range t.path {
				steps = append(steps, selector.String())
			}
			for _, name := range t.Sensitive {
				if within(path, strings.Join(append(steps, name), ".")) {
					return fmt.Sprintf("%s: %s.%s; %s", e.position(field(t.value, name)), t.Addr, name, reasonHidden)
				}
			}
		}
	}
	return e.redact(e.explain(err).Error())
}

// tree is the fills at and under a place, or nil. Siblings stand in it too, in their
// order: it would otherwise follow the order in which tasks end, and so would loops.
func (e *evaluation) tree(p *place) ast.Expr {
	if p.task != nil {
		return e.fills[p]
	}
	fields, list, filled := new(ast.StructLit), new(ast.ListLit), false
	for _, child := range p.children {
		fill, selector := e.tree(child), child.path[len(child.path)-1]
		filled = filled || fill != nil
		if fill == nil {
			fill = top()
		}
		if selector.Type() != cue.IndexLabel {
			fields.Elts = append(fields.Elts, labelled(selector.Unquoted(), fill))
			continue
		}
		for len(list.Elts) < selector.Index() {
			list.Elts = append(list.Elts, top())
		}
		list.Elts = append(list.Elts, fill)
	}
	switch {
	case !filled:
		return nil
	case list.Elts != nil:
		list.Elts = append(list.Elts, new(ast.Ellipsis))
		return list
	default:
		return fields
	}
}

// redact takes out of CUE's text the secrets that have been filled in.
func (e *evaluation) redact(text string) string {
	for t, value := range e.values {
		text = t.Redact(text, value)
	}
	return text
}
