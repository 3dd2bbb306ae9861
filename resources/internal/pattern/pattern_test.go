package pattern_test

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/uapi/uapi/resources/internal/pattern"
)

// declared returns every Pattern in the catalogue's source, since some belong to no field.
func declared(t *testing.T) []string {
	names, _ := filepath.Glob("../catalogue/*.go")
	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range names {
		file, err := parser.ParseFile(positions, name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	// Constants need no imports, so the errors about those do not matter.
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	_, _ = (&types.Config{Error: func(error) {}}).Check("catalogue", positions, files, info)

	var expressions []string
	for _, file := range files {
		for node := range ast.Preorder(file) {
			member, ok := node.(*ast.KeyValueExpr)
			if !ok || types.ExprString(member.Key) != "Pattern" {
				continue
			}
			value := info.Types[member.Value].Value
			if value == nil {
				t.Fatalf("%s: a Pattern must be a constant", positions.Position(member.Pos()))
			}
			expressions = append(expressions, constant.StringVal(value))
		}
	}
	if len(expressions) == 0 {
		t.Fatal("found no patterns in the catalogue")
	}
	return expressions
}

var odd = []string{"", "\n", "\t", "\v", "\f", "\r", " ", "\x00", "\x7f", "\x80", "\xff", "é", "\u00a0", "\u212a"}

func TestCatalogueMatchesAsWithRegexp(t *testing.T) {
	for _, expression := range declared(t) {
		ours := pattern.MustCompile(expression)
		theirs := regexp.MustCompile("^(?:" + expression + ")$")
		compare := func(value string) {
			if got := ours.Match(value); got != theirs.MatchString(value) {
				t.Fatalf("%s on %q gives %v, unlike regexp", expression, value, got)
			}
		}
		matching := rapid.StringMatching(expression)
		for seed := range 20 {
			value := matching.Example(seed)
			at := seed * 7 % (len(value) + 1)
			before, after := value[:at], value[at:]
			compare(before)
			compare(value + value)
			for _, s := range odd {
				compare(before + s + after)
				compare(value + s)
			}
			for c := ' '; c <= '~'; c++ {
				compare(before + string(c) + after)
				compare(before + string(c) + after[min(1, len(after)):])
			}
		}
	}
}

func compiles(expression string) (p *pattern.Pattern, ok bool) {
	defer func() { ok = recover() == nil }()
	return pattern.MustCompile(expression), true
}

// Every short expression is either refused or means what it does to regexp.
func TestShortExpressionsMatchAsWithRegexp(t *testing.T) {
	pieces := strings.Fields(`a b - . | ( ) [ [^ ] * + ? {2} {0,2} \S \-`)
	values := append(strings.Fields("a b - ] ^ * aa ab ba a- aaa aab aba abab aaaa aaaaa"), odd...)
	var try func(expression string, more int)
	try = func(expression string, more int) {
		if ours, ok := compiles(expression); ok {
			theirs := regexp.MustCompile("^(?:" + expression + ")$")
			for _, value := range values {
				if got := ours.Match(value); got != theirs.MatchString(value) {
					t.Fatalf("%s on %q gives %v, unlike regexp", expression, value, got)
				}
			}
		}
		for i := 0; more > 0 && i < len(pieces); i++ {
			try(expression+pieces[i], more-1)
		}
	}
	try("", 4)
	try("(a*", 3)
	try("[a-", 3)
}

func TestUnknownSyntaxIsRefused(t *testing.T) {
	for expression := range strings.FieldsSeq(`^a a$ (?i)a (?:a) a*? a{2,} a{2,1} \b \pL \1 \xe9 é [[:alpha:]] [b-a] [a (a a) \`) {
		if _, ok := compiles(expression); ok {
			t.Errorf("%s was accepted", expression)
		}
	}
}

// A matcher that backtracks would never finish this.
func TestLongValue(t *testing.T) {
	p := pattern.MustCompile(`(a*)*b`)
	long := strings.Repeat("a", 1<<18)
	if p.Match(long) || !p.Match(long+"b") {
		t.Error("(a*)*b must match a long run of a only if b ends it")
	}
}

func TestQuote(t *testing.T) {
	for c := ' '; c <= '~'; c++ {
		if got, want := pattern.Quote(string(c)), regexp.QuoteMeta(string(c)); got != want {
			t.Errorf("Quote(%q) = %s, want %s", c, got, want)
		}
	}
}
