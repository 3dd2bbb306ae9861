package config

import (
	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"
)

// CUE shows no value for a comprehension's clauses, nor for its body while a clause is not
// known. Those are read from the source, where a loop's variable stands for its whole source.

// literal looks at what a struct or list refers to beside its members.
func (f *finder) literal(v cue.Value, syntax ast.Node, steps []string, scope *place) (result found) {
	if f.providers || syntax == nil {
		return result
	}
	if v.Err() != nil {
		return f.scan(syntax, v, scope)
	}
	if len(steps) > 0 {
		return result
	}
	var parts []ast.Node
	var visit func(n ast.Node)
	visit = func(n ast.Node) {
		switch x := n.(type) {
		case *ast.StructLit:
			for _, decl := range x.Elts {
				visit(decl)
			}
		case *ast.ListLit:
			for _, element := range x.Elts {
				if loop, ok := element.(*ast.Comprehension); ok {
					visit(loop)
				}
			}
		case *ast.Comprehension:
			for _, clause := range x.Clauses {
				parts = append(parts, clause)
			}
			visit(x.Value)
		}
	}
	visit(syntax)
	for _, part := range parts {
		if _, isLet := part.(*ast.LetClause); !isLet {
			result.add(f.scan(part, v, scope).with(func(h *hit) { h.flows = false }))
		}
	}
	result.add(f.scanDefaults(syntax, v, scope))
	return result
}

// scanDefaults reads the defaults of a disjunction, which CUE leaves out if another alternative covers them.
func (f *finder) scanDefaults(syntax ast.Node, near cue.Value, scope *place) (result found) {
	switch x := syntax.(type) {
	case *ast.BinaryExpr:
		result = f.scanDefaults(x.X, near, scope)
		result.add(f.scanDefaults(x.Y, near, scope))
	case *ast.UnaryExpr:
		if x.Op == token.MUL {
			return f.scan(x.X, near, scope)
		}
	}
	return result
}

// scan resolves the names in a piece of source against the structs around a value.
func (f *finder) scan(syntax ast.Node, near cue.Value, scope *place) found {
	around := near.Path().Selectors()
	s := scanner{finder: f, around: around[:max(len(around)-1, 0)], scope: scope, entered: map[ast.Node]bool{}}
	if !f.providers {
		s.visit(syntax)
	}
	return s.found.loosely()
}

type scanner struct {
	*finder
	around []cue.Selector
	scope  *place
	// entered is the structs and clauses whose names are local, or have been followed.
	entered map[ast.Node]bool
	found   found
}

func (s *scanner) visit(syntax ast.Node) {
	if syntax == nil || s.entered[syntax] {
		return
	}
	ast.Walk(syntax, func(n ast.Node) bool {
		switch x := n.(type) {
		case *ast.StructLit:
			s.entered[x] = true
		case *ast.ForClause:
			s.entered[x] = true
			s.visit(x.Source)
			return false
		case *ast.LetClause:
			s.entered[x] = true
			s.visit(x.Expr)
			return false
		case *ast.Field:
			if _, plain := x.Label.(*ast.Ident); !plain {
				s.visit(x.Label)
			}
			s.visit(x.Value)
			return false
		case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr:
			s.chain(x, nil)
			return false
		}
		return true
	}, nil)
}

// chain takes the literal steps that follow an expression.
func (s *scanner) chain(n ast.Node, steps []string) {
	switch x := n.(type) {
	case *ast.SelectorExpr:
		s.chain(x.X, append([]string{cue.Label(x.Sel).String()}, steps...))
	case *ast.IndexExpr:
		index, ok := x.Index.(*ast.BasicLit)
		if !ok {
			s.visit(x.Index)
			s.chain(x.X, nil)
		} else if name, err := literal.Unquote(index.Value); err == nil {
			s.chain(x.X, append([]string{cue.Str(name).String()}, steps...))
		} else {
			s.chain(x.X, append([]string{"[" + index.Value + "]"}, steps...))
		}
	case *ast.Ident:
		s.name(x, steps)
	default:
		s.visit(n)
	}
}

func (s *scanner) name(ident *ast.Ident, steps []string) {
	loop, isLoop := ident.Scope.(*ast.ForClause)
	let, isLet := ident.Node.(*ast.LetClause)
	_, isImport := ident.Node.(*ast.ImportSpec)
	switch {
	case isLoop && (loop.Key == nil || loop.Key.Name != ident.Name):
		s.visit(loop)
	case isLet:
		s.visit(let)
	case isLoop || isImport || s.entered[ident.Scope]:
	default:
		s.resolve(ident, steps)
	}
}

func (s *scanner) resolve(ident *ast.Ident, steps []string) {
	name := ident.Name
	if aliased, ok := ident.Node.(*ast.Field); ok {
		name, _, _ = ast.LabelName(aliased.Label)
		name = cue.Str(name).String()
	}
	for _, path := range s.enclosing(ident) {
		if target := lookup(s.Root.value.LookupPath(path), name); target.Exists() {
			s.found.add(s.follow(target, steps, s.scope))
			return
		}
	}
}

// enclosing is where a name may be declared, innermost first.
func (s *scanner) enclosing(ident *ast.Ident) (paths []cue.Path) {
	if _, topLevel := ident.Scope.(*ast.File); !topLevel {
		// A let has no path of its own, but is visible where its user stands.
		for _, around := range [][]cue.Selector{s.around, s.scope.path} {
			for n := len(around); n > 0; n-- {
				if path := cue.MakePath(around[:n]...); path.Err() == nil {
					paths = append(paths, path)
				}
			}
		}
	}
	return append(paths, cue.MakePath())
}
