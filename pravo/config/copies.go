package config

import (
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"

	"github.com/uapi/uapi/pravo/engine"
)

// checkCopies refuses "b: a" if other tasks read both. What is filled into a would flow into b, and conflict there.
func (r *Root) checkCopies() error {
	for _, t := range r.tasks {
		for p := t.place; p != r.top && t.Read && t.Mode != engine.Provider; p = p.parent {
			for _, origin := range copiedBy(p.value) {
				other := r.places[origin+strings.TrimPrefix(t.Addr, p.addr)]
				if other == nil || other.task == nil || other.task == t || !other.task.Read {
					continue
				}
				return r.errorAt(p.value,
					"%s is a copy of %s, so CUE cannot give %s other values than %s; make both from a definition",
					p.addr, origin, t.Addr, other.addr)
			}
		}
	}
	return nil
}

// copiedBy returns the paths of the fields that a value is, or is unified with.
func copiedBy(v cue.Value) []string {
	origins := originsOf(v)
	if both, ok := syntaxOf(v).(*ast.BinaryExpr); ok && (namesField(both.X) || namesField(both.Y)) {
		_, conjuncts := operandsOf(v)
		for _, c := range conjuncts {
			origins = append(origins, originsOf(c)...)
		}
	}
	return origins
}

// namesField spares the usual "#T & {...}" from being taken apart, which is slow.
func namesField(x ast.Expr) bool {
	switch x := x.(type) {
	case *ast.Ident:
		return !strings.ContainsAny(x.Name[:1], "#$")
	case *ast.SelectorExpr:
		return namesField(x.X)
	case *ast.IndexExpr:
		return namesField(x.X)
	case *ast.BinaryExpr:
		return namesField(x.X) || namesField(x.Y)
	default:
		return false
	}
}
