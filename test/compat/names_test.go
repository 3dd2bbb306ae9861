//go:build compat

package compat

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/uapi/uapi"

// TestGoNames leaves out internal packages, as apidiff does, but for the types that public ones expose.
func TestGoNames(t *testing.T) {
	eachRelease(t, func(t *testing.T, release build) {
		apidiff, names := fromMake(t, "UAPI_TEST_APIDIFF"), filepath.Join(t.TempDir(), "names")
		release.inTree(t, apidiff, "-m", "-w", names, module)
		// It exits with 0 whatever it finds.
		if report := today(t).inTree(t, apidiff, "-m", "-incompatible", names, module); report != "" {
			t.Errorf("apidiff finds incompatible changes:\n%s", report)
		}
	})
}

// TestJSONTags sees what apidiff does not, and reaches the members that are too rare for a tour or a sample.
func TestJSONTags(t *testing.T) { compare(t, jsonTags) }

func jsonTags(t *testing.T, b build) facts {
	exports := map[string]string{}
	var public []string
	listing := b.inTree(t, "go", "list", "-deps", "-export", "-f", "{{.ImportPath}}\t{{.Name}}\t{{.Export}}", "./...")
	for line := range strings.Lines(listing) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		path, name := fields[0], fields[1]
		exports[path] = fields[2]
		if strings.HasPrefix(path, module) && name != "main" && !slices.Contains(strings.Split(path, "/"), "internal") {
			public = append(public, path)
		}
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[path])
	})
	f := newFacts()
	for _, path := range public {
		pkg, err := packages.Import(path)
		must(t, err)
		for _, name := range pkg.Scope().Names() {
			if object, ok := pkg.Scope().Lookup(name).(*types.TypeName); ok && object.Exported() {
				offerTags(f, strings.TrimPrefix(path, module+"/")+"."+name, object.Type())
			}
		}
	}
	return f
}

func offerTags(f facts, name string, typ types.Type) {
	fields, ok := typ.Underlying().(*types.Struct)
	if !ok {
		return
	}
	for i := range fields.NumFields() {
		field := fields.Field(i)
		member, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
		switch {
		case member == "" && field.Embedded():
			offerTags(f, name, field.Type())
		case member != "" && member != "-":
			f.offer("%s.%s is the JSON member %q", name, field.Name(), member)
		}
	}
}
