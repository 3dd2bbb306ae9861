package env

import (
	"fmt"
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"path/filepath"
	"strconv"
	"testing"
)

func TestEveryKindHasAClass(t *testing.T) {
	sources, _ := filepath.Glob("*.go") // the pattern is good
	declared := 0
	for _, name := range sources {
		file, err := parser.ParseFile(gotoken.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for n := range ast.Preorder(file) {
			if spec, ok := n.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == "kind" && spec.Values != nil {
				text, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value) // it has parsed
				declared++
				if classes[kind(text)] == unclassified {
					t.Errorf("%s has no class: decide what a copy carries of it", spec.Names[0])
				}
			}
		}
	}
	if declared != len(classes) {
		t.Errorf("%d kinds are declared, and %d have a class", declared, len(classes))
	}
}
