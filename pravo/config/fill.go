package config

import (
	"cmp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/plugin"
)

// Only what the configuration has left to the provider is filled in. Filling a
// configured value would conflict as soon as a provider normalised it.

func top() ast.Expr { return ast.NewIdent("_") }

func labelled(name string, value ast.Expr) *ast.Field {
	return &ast.Field{Label: ast.NewString(name), Value: value}
}

// fill returns nil if there is nothing to fill in.
func (t *task) fill(value cty.Value, wanted map[string]bool) ast.Expr {
	refsOf := func(name string) (found, bool) { return t.refs[name], wanted[""] || wanted[name] }
	return fillObject(t.value, t.Schema, value, refsOf, "")
}

// A refsFunc returns what an attribute refers to, and whether its value is wanted.
type refsFunc func(name string) (refs found, wanted bool)

func fillObject(body cue.Value, s *plugin.Schema, value cty.Value, refsOf refsFunc, at string) ast.Expr {
	if !value.IsKnown() || value.IsNull() {
		return nil
	}
	fields := new(ast.StructLit)
	for _, name := range s.Names() {
		refs, wanted := refsOf(name)
		a, inner := s.Attributes[name], at
		if !wanted || !a.Computed && a.Nested == nil {
			continue
		}
		if at != "" {
			inner = join(at, cue.Str(name).String())
		}
		if fill := fillAttribute(field(body, name), a, value.GetAttr(name), refs, inner); fill != nil {
			fields.Elts = append(fields.Elts, labelled(name, fill))
		}
	}
	if fields.Elts == nil {
		return nil
	}
	return fields
}

// nested marks a position inside an attribute, whose own is "".
const nested = "."

func fillAttribute(body cue.Value, a *plugin.Attribute, value cty.Value, refs found, at string) ast.Expr {
	settled, _ := body.Default()
	position := strings.TrimLeft(at, nested)
	referred := slices.ContainsFunc(refs.hits, func(h hit) bool { return h.at == position })
	switch {
	case !body.Exists() || !value.IsKnown() || referred && !settled.IsConcrete():
		return nil
	case !settled.IsConcrete() && value.IsNull() && body.IncompleteKind()&cue.NullKind == 0:
		return nil
	case !settled.IsConcrete():
		return literalOf(value, a)
	case a.Nested == nil || a.Nesting == plugin.Set || value.IsNull():
		return nil // the elements of a set cannot be told apart
	}
	refsOf := func(string) (found, bool) { return refs, true }
	at = cmp.Or(at, nested)
	if a.Nesting == plugin.Single || a.Nesting == plugin.Group {
		return fillObject(settled, a.Nested, value, refsOf, at)
	}
	fields, list := new(ast.StructLit), new(ast.ListLit)
	for selector, member := range members(settled) {
		var fill ast.Expr
		if element, ok := elementOf(value, selector); ok {
			fill = fillObject(member, a.Nested, element, refsOf, join(at, step(selector)))
		}
		if fill == nil {
			fill = top()
		}
		if a.Nesting == plugin.List {
			list.Elts = append(list.Elts, fill)
		} else {
			fields.Elts = append(fields.Elts, labelled(selector.Unquoted(), fill))
		}
	}
	if a.Nesting == plugin.List {
		return list
	}
	return fields
}

func elementOf(collection cty.Value, selector cue.Selector) (cty.Value, bool) {
	if selector.Type() != cue.IndexLabel {
		element, ok := collection.AsValueMap()[selector.Unquoted()]
		return element, ok
	}
	element, err := cty.IndexIntPath(selector.Index()).Apply(collection)
	return element, err == nil
}

// literalOf leaves out a null member, unless the definitions allow it. a may be nil.
func literalOf(v cty.Value, a *plugin.Attribute) ast.Expr {
	switch typ := v.Type(); {
	case !v.IsKnown() || typ.IsSetType() && !v.IsWhollyKnown():
		return top()
	case v.IsNull():
		return ast.NewNull()
	case typ == cty.String:
		return ast.NewString(v.AsString())
	case typ == cty.Bool:
		return ast.NewBool(v.True())
	case typ == cty.Number:
		return numberOf(v)
	case typ.IsObjectType() || typ.IsMapType():
		return structOf(v, a)
	}
	list := new(ast.ListLit)
	for _, element := range v.Elements() {
		if element.IsNull() && !v.Type().IsTupleType() {
			element = cty.DynamicVal
		}
		list.Elts = append(list.Elts, literalOf(element, a))
	}
	return list
}

func structOf(v cty.Value, a *plugin.Attribute) ast.Expr {
	fields := new(ast.StructLit)
	for key, member := range v.Elements() {
		inner := a
		if a != nil && a.Nested != nil && v.Type().IsObjectType() {
			inner = a.Nested.Attributes[key.AsString()]
		}
		if !member.IsNull() || inner != nil && (inner != a && inner.Computed || inner.Type() == cty.DynamicPseudoType) {
			fields.Elts = append(fields.Elts, labelled(key.AsString(), literalOf(member, inner)))
		}
	}
	return fields
}

func numberOf(v cty.Value) ast.Expr {
	n, kind := v.AsBigFloat(), token.FLOAT
	if n.IsInt() {
		kind = token.INT
	}
	digits, negative := strings.CutPrefix(n.Text('f', -1), "-")
	if negative {
		return &ast.UnaryExpr{Op: token.SUB, X: ast.NewLit(kind, digits)}
	}
	return ast.NewLit(kind, digits)
}
