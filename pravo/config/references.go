package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"

	"github.com/uapi/uapi/pravo/engine"
)

// maxDepth bounds the chains of references that are followed.
const maxDepth = 200

// A hit is a reference to a place.
type hit struct {
	*place
	// steps lead on into a task, and at is where the reference stands in its own attribute.
	steps []string
	at    string
	// exact means that the value at at is not known unless the hit is.
	// Unless a hit flows, it only chooses or counts, and no secret comes with it.
	exact, flows bool
}

// found is what an expression refers to.
type found struct {
	hits []hit
	// hole is a plain field that is not concrete, and needed one that the expression cannot do without.
	hole, needed string
}

func (f *found) add(more found) {
	f.hits, f.hole, f.needed = append(f.hits, more.hits...), cmp.Or(f.hole, more.hole), cmp.Or(f.needed, more.needed)
}

func (f found) with(change func(*hit)) found {
	f.hits = slices.Clone(f.hits)
	for i := range f.hits {
		change(&f.hits[i])
	}
	return f
}

// loosely is for what only a part of the value, or only sometimes, depends on.
func (f found) loosely() found {
	f.hole = ""
	return f.with(func(h *hit) { h.exact = false })
}

// A finder follows references through evaluated values, which know their loop variables
// and lets. Where a value has not been evaluated, scan.go reads its source instead.
type finder struct {
	*Root
	// providers makes it look for the provider structs that values are built from.
	providers bool
	depth     int
	memo      map[memoKey]found
}

type memoKey struct {
	scope *place
	addr  string
}

func (r *Root) newFinder(providers bool) *finder {
	return &finder{Root: r, providers: providers, memo: map[memoKey]found{}}
}

func (f *finder) providerOf(t *task) *task {
	for _, h := range f.own(t.value, nil, t.parent).hits {
		if h.task != t && h.task.source == t.source {
			return h.task
		}
	}
	return nil
}

// syntaxOf returns a single conjunct's expression, without what only wraps it.
func syntaxOf(v cue.Value) ast.Node {
	for n := v.Source(); ; {
		switch x := n.(type) {
		case *ast.Field:
			n = x.Value
		case *ast.LetClause:
			n = x.Expr
		case *ast.Alias:
			n = x.Expr
		case *ast.ParenExpr:
			n = x.X
		case *ast.EmbedDecl:
			n = x.Expr
		case *ast.StructLit:
			if len(x.Elts) != 1 {
				return n
			}
			embedded, ok := x.Elts[0].(*ast.EmbedDecl)
			if !ok {
				return n
			}
			n = embedded
		default:
			return n
		}
	}
}

// operandsOf is Value.Expr, which panics on a slice that lacks a bound.
func operandsOf(v cue.Value) (cue.Op, []cue.Value) {
	if _, isSlice := syntaxOf(v).(*ast.SliceExpr); isSlice {
		return cue.SliceOp, nil
	}
	return v.Expr()
}

// all is what a value and everything in it refer to. Each hit has the place where it stands.
func (f *finder) all(v cue.Value, at string, scope *place) found {
	result := f.own(v, nil, scope).with(func(h *hit) { h.at = at })
	if f.providers || cue.Dereference(v) != v || v.Kind() == cue.StructKind && field(v, "$kind").Exists() {
		return result
	}
	for selector, member := range members(v) {
		result.add(f.all(member, join(at, step(selector)), scope))
	}
	return result
}

// value is what the part of v that steps select refers to.
func (f *finder) value(v cue.Value, steps []string, scope *place) found {
	if len(steps) == 0 {
		return f.all(v, "", scope).with(func(h *hit) { h.exact, h.at = h.exact && h.at == "", "" })
	}
	result := f.own(v, steps, scope)
	if member := lookup(v, steps[0]); member.Exists() && cue.Dereference(v) == v {
		result.hole, result.needed = "", "" // what one conjunct leaves open, another may give
		result.add(f.value(member, steps[1:], scope))
	}
	return result
}

// own leaves out the fields and elements of v.
func (f *finder) own(v cue.Value, steps []string, scope *place) (result found) {
	if f.depth >= maxDepth {
		return result
	}
	f.depth++
	defer func() { f.depth-- }()
	source := v.Source()
	if declared, single := source.(*ast.Field); single {
		if _, literal := declared.Value.(*ast.BasicLit); literal || generated(declared.Pos()) {
			return result
		}
	}
	syntax := syntaxOf(v)
	if ident, ok := syntax.(*ast.Ident); ok {
		if target := cue.Dereference(v); target != v && target.Source() != nil || target != v && target.Err() == nil {
			return f.follow(target, steps, scope)
		} else if op, _ := operandsOf(v); op != cue.AndOp {
			return f.scan(ident, v, scope)
		}
	}
	op, operands := operandsOf(v)
	switch op {
	case cue.SelectorOp:
		name, _ := operands[1].String()
		return f.value(operands[0], append([]string{name}, steps...), scope)
	case cue.IndexOp:
		return f.index(operands[0], operands[1], steps, scope)
	case cue.AndOp:
		return f.unified(v, operands, steps, scope)
	case cue.SliceOp:
		return f.scan(syntax, v, scope)
	case cue.NoOp:
		return f.literal(v, syntax, steps, scope)
	default:
		return f.computed(v, op, operands, scope)
	}
}

func (f *finder) index(of, index cue.Value, steps []string, scope *place) (result found) {
	if !f.providers {
		result = f.value(index, nil, scope)
	}
	if name, err := index.String(); err == nil {
		result.add(f.value(of, append([]string{cue.Str(name).String()}, steps...), scope))
	} else if i, err := index.Int64(); err == nil {
		result.add(f.value(of, append([]string{"[" + strconv.FormatInt(i, 10) + "]"}, steps...), scope))
	} else {
		result.add(f.value(of, nil, scope).loosely())
	}
	return result
}

func (f *finder) unified(v cue.Value, conjuncts []cue.Value, steps []string, scope *place) (result found) {
	// Without members of its own, nobody else will look into its conjuncts.
	opaque := v.Kind()&(cue.StructKind|cue.ListKind) == 0
	for _, c := range conjuncts {
		if opaque {
			result.add(f.value(c, steps, scope))
		} else {
			result.add(f.own(c, steps, scope))
		}
		// Any field may be what a condition waits for.
		if opaque && len(steps) > 0 {
			result.add(found{hits: f.value(c, nil, scope).loosely().hits})
		}
	}
	if syntax, ok := syntaxOf(v).(*ast.StructLit); ok {
		result.add(f.literal(v, syntax, steps, scope))
	}
	return result
}

func (f *finder) computed(v cue.Value, op cue.Op, operands []cue.Value, scope *place) (result found) {
	if op == cue.CallOp {
		operands = operands[1:]
	}
	for _, operand := range operands {
		result.add(f.value(operand, nil, scope))
	}
	if op == cue.InterpolationOp || op == cue.AddOp {
		result.needed = cmp.Or(result.needed, result.hole)
	}
	if op == cue.OrOp {
		result.add(f.scanDefaults(syntaxOf(v), v, scope))
	}
	return result
}

// follow goes on from what an identifier names.
func (f *finder) follow(target cue.Value, steps []string, scope *place) found {
	addr := target.Path().String()
	p := f.placeOf(addr, target, scope)
	if p == nil {
		return f.plain(target, addr, steps, scope)
	}
	for len(steps) > 0 && f.places[join(p.addr, steps[0])] != nil {
		p, steps = f.places[join(p.addr, steps[0])], steps[1:]
	}
	return f.reach(p, steps)
}

// reach takes steps that lead to no place further in.
func (f *finder) reach(p *place, steps []string) found {
	isProvider := p.task != nil && p.task.Mode == engine.Provider
	switch {
	case p.task != nil && isProvider == f.providers:
		return found{hits: []hit{{place: p, steps: steps, exact: len(steps) > 0, flows: true}}}
	case len(steps) > 0:
		return f.plain(lookup(p.value, steps[0]), join(p.addr, steps[0]), steps[1:], p)
	case f.providers || isProvider:
		return f.plain(p.value, p.addr, nil, p)
	}
	key := memoKey{p, "(all)"}
	result, seen := f.memo[key]
	if !seen {
		result.hits = []hit{{place: p, flows: true}}
		f.memo[key] = result
		for selector, member := range members(p.value) {
			if addr := join(p.addr, step(selector)); f.places[addr] == nil {
				result.add(f.plain(member, addr, nil, p).loosely())
			}
		}
		f.memo[key] = result
	}
	return result
}

// placeOf tells a place from a let or a loop's element that has the same path by chance.
func (f *finder) placeOf(addr string, v cue.Value, scope *place) *place {
	for p := scope; p != nil; p = p.parent {
		for _, origin := range p.origins {
			if origin != "" && within(addr, origin) && p.task == nil {
				return f.places[p.addr+addr[len(origin):]]
			}
		}
	}
	if p := f.places[addr]; p != nil && (p.task != nil && field(v, "$kind").Exists() || p.value.Pos() == v.Pos()) {
		return p
	}
	return nil
}

// plain looks through a field that is no place, once.
func (f *finder) plain(v cue.Value, addr string, steps []string, scope *place) found {
	if !v.Exists() {
		return found{}
	}
	key := memoKey{sharedScope(scope), addr + "\n" + strings.Join(steps, "\n")}
	rooted := f.rooted(v)
	if result, seen := f.memo[key]; seen && rooted {
		return result
	} else if rooted {
		f.memo[key] = found{} // for a reference to itself
	}
	result := f.value(v, steps, scope)
	if settled, _ := v.Default(); len(result.hits) == 0 && len(steps) == 0 && !settled.IsConcrete() {
		result.hole = cmp.Or(result.hole, addr)
	}
	if rooted {
		f.memo[key] = result
	}
	return result
}

// rooted is false of a let, an element of a list that a loop runs over, and a field of another package.
func (f *finder) rooted(v cue.Value) bool {
	path := v.Path()
	return path.Err() == nil && len(path.Selectors()) > 0 && f.Root.value.LookupPath(path).Pos() == v.Pos()
}

// sharedScope is the nearest place whose fields CUE reports under another name.
func sharedScope(p *place) *place {
	for p != nil && (p.origins == nil || p.task != nil) {
		p = p.parent
	}
	return p
}

// lookup takes one step.
func lookup(v cue.Value, name string) cue.Value {
	if !strings.HasPrefix(name, "_") {
		return v.LookupPath(cue.ParsePath(name))
	}
	// A hidden field's selector holds its package.
	for all, _ := v.Fields(cue.Hidden(true)); all != nil && all.Next(); {
		if all.Selector().String() == name {
			return all.Value()
		}
	}
	return cue.Value{}
}
