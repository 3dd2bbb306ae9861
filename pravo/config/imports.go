package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"
	"cuelang.org/go/mod/modfile"
)

const (
	providersPrefix = "pravo.dev/providers/"
	// DefaultHost is the registry of an import that names none.
	DefaultHost = "registry.opentofu.org"
	// BuiltinPrefix begins the sources of the providers that come with pravo.
	BuiltinPrefix = "pravo.dev/builtin/"
)

// An Import is a provider's package, with what its structs say in plain literals.
type Import struct {
	Declaration
	// ImportPath has no qualifier.
	ImportPath string
}

var sourceSyntax = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*(_[1-9]\d{0,4})?/)?[A-Za-z0-9][\w-]*/[A-Za-z0-9][\w.-]*$`)

// sourceOf takes what follows providersPrefix in an import. CUE allows no colon there, so a port follows an
// underscore, which no host's name has.
func sourceOf(name string) string {
	first, rest, _ := strings.Cut(name, "/")
	switch {
	case strings.Contains(rest, "/"):
		return strings.Replace(first, "_", ":", 1) + "/" + rest
	case first == "builtin":
		return BuiltinPrefix + rest
	default:
		return DefaultHost + "/" + name
	}
}

// ModuleRoot returns the directory at or above dir that has cue.mod, or "".
func ModuleRoot(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cue.mod", "module.cue")); err == nil {
			return dir
		} else if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// Imports finds the providers of a root and of the local packages that it imports. It
// only parses: nothing can be evaluated until their definitions exist.
func Imports(dir string) ([]Import, error) {
	s := &importScan{Root: &Root{Options: Options{Dir: dir}}, module: ModuleRoot(dir), seen: map[string]bool{}}
	if err := s.checkPackage(); err != nil {
		return nil, err
	}
	if data, err := os.ReadFile(filepath.Join(s.module, "cue.mod", "module.cue")); err == nil && s.module != "" {
		file, err := modfile.ParseLegacy(data, "cue.mod/module.cue")
		if err != nil {
			return nil, s.explain(err)
		}
		s.modulePath, _, _ = strings.Cut(file.Module, "@")
	}
	err := s.directory(dir)
	return s.imports, err
}

type importScan struct {
	*Root
	module, modulePath string
	seen               map[string]bool
	imports            []Import
}

func (s *importScan) directory(dir string) error {
	if s.seen[dir] {
		return nil
	}
	s.seen[dir] = true
	entries, _ := os.ReadDir(dir) // the load reports a missing package
	var files []*ast.File
	// labels maps the fields that hold a provider struct to its source.
	labels := map[string]string{}
	for _, e := range entries {
		if !isSource(e) {
			continue
		}
		file, err := parser.ParseFile(filepath.Join(dir, e.Name()), nil)
		if err != nil {
			return s.explain(err)
		}
		sources, err := s.file(file)
		if err != nil {
			return err
		}
		files = append(files, file)
		eachField(file, "", func(path string, f *ast.Field) {
			if source := providerIn(f.Value, sources); source != "" {
				labels[path] = source
			}
		})
	}
	for _, file := range files {
		eachField(file, "", func(path string, f *ast.Field) { s.note(labels[filepath.Dir(path)], f) })
	}
	return nil
}

// file returns the sources of the providers that a file imports, by the names that it gives them.
func (s *importScan) file(file *ast.File) (map[string]string, error) {
	sources := map[string]string{}
	for spec := range file.ImportSpecs() {
		text, _ := literal.Unquote(spec.Path.Value) // it has parsed
		imported := ast.ParseImportPath(text)
		rest, isProvider := strings.CutPrefix(imported.Path, providersPrefix)
		if !isProvider {
			if err := s.local(imported.Path); err != nil {
				return nil, err
			}
			continue
		}
		if !sourceSyntax.MatchString(rest) {
			const form = providersPrefix + "[HOST[_PORT]/]NAMESPACE/TYPE"
			return nil, &Error{fmt.Sprintf("%s: %s is not of the form %s", spec.Pos(), text, form)}
		}
		source := sourceOf(rest)
		sources[imported.Qualifier] = source
		if spec.Name != nil {
			sources[spec.Name.Name] = source
		}
		if !slices.ContainsFunc(s.imports, func(i Import) bool { return i.ImportPath == imported.Path }) {
			s.imports = append(s.imports, Import{Declaration{Source: source}, imported.Path})
		}
	}
	return sources, nil
}

func (s *importScan) local(importPath string) error {
	if rest, ok := strings.CutPrefix(importPath+"/", s.modulePath+"/"); ok && s.modulePath != "" {
		return s.directory(filepath.Join(s.module, rest))
	}
	if s.module == "" {
		return nil
	}
	if err := s.directory(filepath.Join(s.module, "cue.mod/pkg", importPath)); err != nil {
		return err
	}
	return s.directory(filepath.Join(s.module, "cue.mod/usr", importPath))
}

// eachField gives each field a path of its labels, with slashes.
func eachField(n ast.Node, path string, visit func(path string, f *ast.Field)) {
	ast.Walk(n, func(n ast.Node) bool {
		f, ok := n.(*ast.Field)
		if ok {
			name, _, _ := ast.LabelName(f.Label)
			inner := path + "/" + strconv.Quote(strings.ReplaceAll(name, "/", ""))
			visit(inner, f)
			eachField(f.Value, inner, visit)
		}
		return !ok
	}, nil)
}

// providerIn returns the source of the pkg.#Provider that an expression unifies or embeds.
func providerIn(n ast.Node, sources map[string]string) (source string) {
	switch x := n.(type) {
	case *ast.SelectorExpr:
		pkg, isIdent := x.X.(*ast.Ident)
		if name, _, _ := ast.LabelName(x.Sel); isIdent && name == "#Provider" {
			return sources[pkg.Name]
		}
	case *ast.BinaryExpr:
		if x.Op == token.AND {
			return cmp.Or(providerIn(x.X, sources), providerIn(x.Y, sources))
		}
	case *ast.ParenExpr:
		return providerIn(x.X, sources)
	case *ast.EmbedDecl:
		return providerIn(x.Expr, sources)
	case *ast.StructLit:
		for _, decl := range x.Elts {
			source = cmp.Or(source, providerIn(decl, sources))
		}
	}
	return source
}

// note takes a field of a provider struct.
func (s *importScan) note(source string, f *ast.Field) {
	name, _, _ := ast.LabelName(f.Label)
	value, isLiteral := f.Value.(*ast.BasicLit)
	for i := range s.imports {
		if d := &s.imports[i].Declaration; d.Source == source && isLiteral && d.fields()[name] != nil {
			*d.fields()[name], _ = literal.Unquote(value.Value) // the load refuses what is no string
		}
	}
}
