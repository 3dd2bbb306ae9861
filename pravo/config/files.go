package config

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/parser"
)

// CUE's loader passes over some files, and mends bad bytes in others, without a word. The first would
// delete resources, and the second would apply text that nobody wrote. This file refuses both.

// packagesOf returns a package, and all that it imports.
func packagesOf(root *build.Instance) []*build.Instance {
	all := []*build.Instance{root}
	for i := 0; i < len(all); i++ {
		for _, imported := range all[i].Imports {
			if !slices.Contains(all, imported) {
				all = append(all, imported)
			}
		}
	}
	return all
}

// checkFiles looks at all that a root is made from.
func (r *Root) checkFiles(root *build.Instance) error {
	for _, instance := range packagesOf(root) {
		// A package has files in the directories above its own too.
		var dirs []string
		for _, file := range instance.BuildFiles {
			if err := r.checkEncoding(file.Filename); err != nil {
				return err
			}
			dirs = append(dirs, filepath.Dir(file.Filename))
		}
		for _, file := range instance.Files {
			if err := r.checkEmbedded(file); err != nil {
				return err
			}
		}
		for _, dir := range slices.Compact(dirs) {
			if !isOwn(root.Root, dir) {
				continue
			}
			if err := r.checkLeftOut(dir, instance.PkgName); err != nil {
				return err
			}
		}
	}
	return nil
}

// isOwn is false of the directory of a dependency, whose files the user cannot rename.
func isOwn(module, dir string) bool {
	path, err := filepath.Rel(module, dir)
	return err == nil && filepath.IsLocal(path) && !strings.HasPrefix(filepath.ToSlash(path), "cue.mod/")
}

func (r *Root) relative(file string) string {
	if name, err := filepath.Rel(r.Dir, file); err == nil {
		return name
	}
	return file
}

func (r *Root) checkEncoding(file string) error {
	data, err := os.ReadFile(file)
	if err != nil || utf8.Valid(data) {
		return err
	}
	line := 1 + slices.IndexFunc(strings.Split(string(data), "\n"), func(s string) bool { return !utf8.ValidString(s) })
	return &Error{fmt.Sprintf("%s:%d: it is not UTF-8; save the file in that encoding", r.relative(file), line)}
}

func checkTags(tags []string) error {
	for _, tag := range tags {
		if !utf8.ValidString(tag) {
			name, _, _ := strings.Cut(tag, "=")
			return &Error{fmt.Sprintf("the tag %q is not UTF-8", name)}
		}
	}
	return nil
}

// checkEmbedded leaves a faulty attribute or a missing file for CUE to report.
func (r *Root) checkEmbedded(file *ast.File) error {
	dir := filepath.Dir(file.Filename)
	for _, attribute := range embedsOf(file) {
		arguments := r.argumentsOf(attribute)
		if arguments["type"] == "binary" {
			continue
		}
		names, _ := fs.Glob(os.DirFS(dir), arguments["glob"])
		// As in a shell, a wildcard does not match a hidden file.
		if !isHidden(arguments["glob"]) {
			names = slices.DeleteFunc(names, isHidden)
		}
		for _, name := range append(names, arguments["file"]) {
			path := filepath.Join(dir, name)
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !filepath.IsLocal(name) {
				continue
			}
			if err := r.checkEncoding(path); err != nil {
				return err
			}
		}
	}
	return nil
}

func isHidden(path string) bool { return strings.Contains("/"+path, "/.") }

func embedsOf(file *ast.File) (embeds []*ast.Attribute) {
	if !hasAttribute(file, "extern") {
		return nil
	}
	ast.Walk(file, nil, func(n ast.Node) {
		if attribute, ok := n.(*ast.Attribute); ok && attribute.Name() == "embed" {
			embeds = append(embeds, attribute)
		}
	})
	return embeds
}

// argumentsOf has CUE parse an attribute, which it does only for one that stands on a field.
func (r *Root) argumentsOf(attribute *ast.Attribute) map[string]string {
	holder := r.context.CompileString("x: _ " + attribute.Text).LookupPath(cue.ParsePath("x"))
	parsed := holder.Attribute(attribute.Name())
	arguments := map[string]string{}
	for i := range parsed.NumArgs() {
		key, value := parsed.Arg(i)
		arguments[key] = value
	}
	return arguments
}

// hasAttribute looks before the package clause, where a file's own attributes stand.
func hasAttribute(file *ast.File, name string) bool {
	return slices.ContainsFunc(file.Preamble(), func(decl ast.Decl) bool {
		attribute, ok := decl.(*ast.Attribute)
		return ok && attribute.Name() == name
	})
}

// checkLeftOut refuses a file that says it is of a package, but has a name that keeps it out.
func (r *Root) checkLeftOut(dir, pkg string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		why := whyLeftOut(e.Name())
		if why == "" {
			continue
		}
		// The head of a file may parse although the rest does not. An editor's leftovers do not parse at all.
		path := filepath.Join(dir, e.Name())
		file, _ := parser.ParseFile(path, nil)
		if file == nil || file.PackageName() != pkg || hasAttribute(file, "ignore") {
			continue
		}
		if strings.HasSuffix(e.Name(), "_tool.cue") && holdsOnlyCommands(file) {
			continue
		}
		return &Error{fmt.Sprintf("%s:1: CUE leaves out a file whose name %s, so what it declares would be destroyed; "+
			"rename it, or begin it with @ignore() if it is meant to be left out", r.relative(path), why)}
	}
	return nil
}

// isSource is true of a file that may belong to a directory's package.
func isSource(e fs.DirEntry) bool {
	name := e.Name()
	return !e.IsDir() && filepath.Ext(name) == ".cue" && name != LockFile && !strings.ContainsAny(name[:1], "._")
}

// whyLeftOut returns "" for the name of a file that CUE reads, or that is not CUE.
func whyLeftOut(name string) string {
	switch ending := filepath.Ext(name); {
	case !strings.EqualFold(ending, ".cue"):
		return ""
	case ending != ".cue":
		return "ends in " + ending + " rather than .cue"
	case name[0] == '_' || name[0] == '.':
		return fmt.Sprintf("begins with %q", name[:1])
	case strings.HasSuffix(name, "_test.cue"):
		return "ends in _test.cue"
	case strings.HasSuffix(name, "_tool.cue"):
		return "ends in _tool.cue"
	default:
		return ""
	}
}

// holdsOnlyCommands is true of a file that is written for "cue cmd".
func holdsOnlyCommands(file *ast.File) bool {
	for _, decl := range file.Decls[len(file.Preamble()):] {
		switch x := decl.(type) {
		case *ast.LetClause:
		case *ast.Field:
			// Definitions and hidden fields hold no nodes.
			name, isIdent, _ := ast.LabelName(x.Label)
			if name != "command" && (!isIdent || !strings.ContainsAny(name[:1], "#_")) {
				return false
			}
		default:
			return false
		}
	}
	return true
}
