package config

import (
	"cmp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// Going on without a value that cannot be evaluated would plan to delete whatever it holds. But text, or a list
// of addresses, may wait for a provider. What looks like that is let through, and no record under it is deleted.

// checkEvaluated refuses a place that may hide tasks.
func (r *Root) checkEvaluated(p *place, isTask bool) error {
	v := chosen(p.value)
	failed := failedPart(p.value)
	if failed.Exists() && (isTask || mayHoldTasks(failed, 0)) || !v.IsConcrete() && offersTasks(v) {
		return r.unevaluated(p)
	}
	if _, isText := syntaxOf(v).(*ast.Interpolation); failed.Exists() && !isText {
		r.doubtful = append(r.doubtful, p)
	}
	return nil
}

func (r *Root) unevaluated(p *place) error {
	v := p.value
	if failed := failedPart(v); failed.Exists() {
		v = failed
	}
	const message = "%s cannot be evaluated, and may hold resources. Its keys and conditions must be known " +
		"before the plan (is a -t tag missing?); if it holds none, hide it with _\n%v"
	cause := r.explain(v.Validate(cue.Concrete(true)))
	return r.errorAt(p.value, message, cmp.Or(p.addr, "the root"), cause)
}

// hides is engine.Spec.Hides.
func (r *Root) hides(addr string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.doubtful {
		if within(addr, p.addr) {
			return r.unevaluated(p)
		}
	}
	return nil
}

// failedPart is a value that has an error, or the alternative that CUE has dropped for being incomplete.
func failedPart(v cue.Value) cue.Value {
	if settled := chosen(v); settled.Err() != nil {
		return settled
	}
	if choice, ok := syntaxOf(v).(*ast.BinaryExpr); ok && choice.Op == token.OR {
		_, alternatives := operandsOf(v)
		for _, a := range alternatives {
			if a.Err() != nil && a.Validate() == nil {
				return a
			}
		}
	}
	return cue.Value{}
}

// offersTasks is true of a choice that has not been made, between alternatives that hold tasks.
func offersTasks(v cue.Value) bool {
	if v.IncompleteKind()&(cue.StructKind|cue.ListKind) == 0 {
		return false
	}
	op, alternatives := operandsOf(v.Eval())
	return op == cue.OrOp && slices.ContainsFunc(alternatives, holdsTask)
}

func mayHoldTasks(v cue.Value, depth int) bool {
	risky := func(v cue.Value) bool { return depth > maxDepth || mayHoldTasks(v, depth+1) }
	if v.Err() == nil {
		for _, member := range members(v) {
			if risky(member) {
				return true
			}
		}
		return v.Kind() == cue.StructKind && field(v, "$kind").Exists()
	}
	if target := cue.Dereference(v); target != v && target.Source() != nil {
		return risky(target)
	}
	switch op, operands := operandsOf(v); op {
	case cue.NoOp:
		list, isList := syntaxOf(v).(*ast.ListLit)
		return !isList || buildsStructs(list, 0)
	case cue.SelectorOp, cue.IndexOp:
		from := operands[0]
		if field(from, "$kind").Exists() {
			return false // what is selected from a task is an attribute
		}
		evaluated := from.Err() == nil && from.IsConcrete()
		return evaluated && (op == cue.SelectorOp || holdsTask(from)) || risky(from)
	case cue.AndOp:
		structOrRisky := func(c cue.Value) bool { return c.IncompleteKind() == cue.StructKind || risky(c) }
		return slices.ContainsFunc(operands, structOrRisky)
	case cue.OrOp, cue.CallOp, cue.SliceOp:
		return slices.ContainsFunc(operands, risky)
	default:
		return false
	}
}

// buildsStructs follows hidden fields and lets, where only a definition counts.
func buildsStructs(syntax ast.Node, depth int) (builds bool) {
	const deepest = 5
	ast.Walk(syntax, func(n ast.Node) bool {
		switch x := n.(type) {
		case *ast.Field:
			builds = builds || depth == 0
		case *ast.Ident:
			_, isLet := x.Node.(*ast.LetClause)
			followed := (isLet || strings.HasPrefix(x.Name, "_")) && x.Node != nil && depth < deepest
			builds = builds || strings.Contains(x.Name, "#") || followed && buildsStructs(x.Node, depth+1)
		}
		return !builds
	}, nil)
	return builds
}
