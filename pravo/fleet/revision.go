package fleet

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/internal/checkout"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// A Revision is the commit that a pass comes from.
type Revision struct {
	// Commit is empty outside a repository, and before its first commit.
	Commit string `json:"revision"`
	// Dirty is set if a file that the model is made of is not as the commit has it.
	Dirty bool `json:"dirty,omitempty"`
}

func (r Revision) String() string {
	switch {
	case r.Commit == "":
		return "none (not committed)"
	case r.Dirty:
		return r.Commit + " (dirty)"
	default:
		return r.Commit
	}
}

// RevisionOf describes a directory as it is now. As it does not load the model, it takes every committed file for a
// part of it. Repository.RevisionIn is exact, and also says what went wrong.
func RevisionOf(dir string) Revision {
	commit, headErr := checkout.Head(dir)
	tree, err := ReadDir(dir)
	if headErr != nil {
		return Revision{}
	}
	committed, listErr := commit.List(Hidden)
	if err != nil || listErr != nil {
		return Revision{Commit: commit.ID, Dirty: true}
	}
	names := slices.Concat(tree.Names, namesOf(committed))
	dirty := slices.ContainsFunc(names, func(name string) bool {
		if _, err := commit.Find(name); err != nil {
			return IsYAML(name)
		}
		same, _ := compareFile(tree, commit, name, !IsYAML(name))
		return !same
	})
	return Revision{Commit: commit.ID, Dirty: dirty}
}

// RevisionIn describes the directory that the repository was read from. It compares bytes, not git's index, which
// hides what .gitignore and filters do. The warnings say where reconcile, which reads the commit, would differ.
func (r *Repository) RevisionIn(dir string) (_ Revision, warnings []string, _ error) {
	commit, err := checkout.Head(dir)
	if errors.Is(err, checkout.ErrNoCommit) {
		return Revision{}, nil, nil
	}
	if err != nil {
		return Revision{}, []string{fmt.Sprintf("the revision is unknown, and reconcile cannot run here: %v", err)}, nil
	}
	committed, err := commit.List(Hidden)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		warnings = append(warnings, fmt.Sprintf("the files could not be compared with their commit: %v", err))
	}
	revision := Revision{Commit: commit.ID, Dirty: err != nil}
	for _, e := range committed {
		if e.Kind != checkout.Submodule {
			continue
		}
		// What it declares would look deleted.
		if inside, err := os.ReadDir(filepath.Join(dir, e.Name)); err == nil && len(inside) == 0 {
			return Revision{}, nil, &Error{[]string{
				e.Name + `:1: it is a submodule that is not checked out; run "git submodule update --init"`,
			}}
		}
		warnings = append(warnings, e.Name+" is a submodule, so reconcile refuses this commit")
	}

	sources, isSource := r.namedFiles((*model.Document).Source)
	sheets, isSheet := r.namedFiles((*model.Document).CSV)
	names := slices.Concat(r.core.Tree.Names, namesOf(committed), sources, sheets)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		source := isSource(name)
		if !source && !IsYAML(name) && !isSheet(name) {
			continue
		}
		same, warning := compareFile(Tree(r.core.Tree), commit, name, source)
		revision.Dirty = revision.Dirty || !same
		if warning != "" {
			warnings = append(warnings, name+" "+warning)
		}
	}
	return revision, warnings, nil
}

func namesOf(entries []checkout.Entry) (names []string) {
	for _, e := range entries {
		if e.Kind != checkout.Submodule {
			names = append(names, e.Name)
		}
	}
	return names
}

// namedFiles returns those that documents name outright, and a test that also knows those with placeholders.
func (r *Repository) namedFiles(fileOf func(*model.Document) *model.Leaf) (named []string, is func(name string) bool) {
	var patterns []*regexp.Regexp
	for _, layer := range r.core.Layers {
		for _, d := range layer.Resources {
			source := fileOf(d)
			if source == nil {
				continue
			}
			name := path.Join(layer.Dir(), source.Text)
			if !source.Templated {
				named = append(named, name)
				continue
			}
			parts := model.Placeholder.Split(strings.ToValidUTF8(name, ""), -1)
			for i := range parts {
				parts[i] = regexp.QuoteMeta(parts[i])
			}
			if pattern, err := regexp.Compile("^" + strings.Join(parts, ".*") + "$"); err == nil {
				patterns = append(patterns, pattern)
			}
		}
	}
	slices.Sort(named)
	return named, func(name string) bool {
		_, found := slices.BinarySearch(named, name)
		return found || slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(name) })
	}
}

// compareFile holds a source to its bytes. The line endings of a document make no difference to the model.
func compareFile(tree Tree, commit *checkout.Commit, name string, source bool) (same bool, warning string) {
	data, readErr := tree.Read(name)
	entry, err := commit.Follow(name)
	if err != nil || entry.Kind != checkout.File {
		return readErr != nil, ""
	}
	if errors.Is(readErr, fs.ErrNotExist) && commit.Sparse {
		return false, "is missing from this sparse checkout, so what it declares counts as deleted"
	}
	if readErr != nil {
		return false, ""
	}
	if isLFSPointer(data) {
		return entry.Holds(data), `is a Git LFS pointer, not the file; run "git lfs pull"`
	}
	if entry.Holds(data) {
		return true, ""
	}
	committed, err := commit.Read(entry, MaxFile+1)
	unix := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
	switch {
	case err != nil:
		return false, ""
	case isLFSPointer(committed):
		return false, "is kept in Git LFS, which reconcile cannot read"
	case !bytes.Equal(unix(data), unix(committed)):
		return false, ""
	case source:
		return false, `has other line endings (CRLF) than in the commit, which reconcile sends; ` +
			`mark it "-text" in .gitattributes, and check it out again`
	default:
		return true, ""
	}
}
