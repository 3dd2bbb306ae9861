package config

import (
	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/format"
	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
)

// PrintOptions say what Print shows.
type PrintOptions struct {
	// Expression, unless empty, is evaluated in the root's scope.
	Expression string
	// Concrete refuses what is not. JSON needs it.
	Concrete, Optional, JSON bool
}

// Print returns the root with what providers have computed filled in. Text has no sensitive one.
func (r *Root) Print(values map[*engine.Task]cty.Value, o PrintOptions) ([]byte, error) {
	e := r.newEvaluation()
	for of, value := range values {
		t := r.byTask[of]
		if fill := t.fill(value, map[string]bool{"": true}); fill != nil {
			e.fills[t.place], e.values[t] = fill, value
		}
	}
	if len(e.fills) > 0 {
		e.flush()
	}
	if e.err != nil {
		return nil, e.err
	}
	v := e.filled
	if o.Expression != "" {
		v = r.context.CompileString(o.Expression, cue.Scope(v), cue.InferBuiltins(true), cue.Filename("-e"))
	}
	if err := v.Validate(cue.Concrete(o.Concrete || o.JSON)); err != nil {
		return nil, &Error{e.redact(r.explain(err).Error())}
	}
	if o.JSON {
		return v.MarshalJSON()
	}
	syntax := v.Syntax(
		cue.Final(),
		cue.Concrete(o.Concrete),
		cue.Optional(o.Optional),
		cue.Docs(false),
		cue.Attributes(false),
	)
	if fields, ok := syntax.(*ast.StructLit); ok {
		syntax = &ast.File{Decls: fields.Elts}
	}
	text, err := format.Node(syntax)
	return []byte(e.redact(string(text))), err
}
