package fleet

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A Revision is the commit that a pass comes from.
type Revision struct {
	// Commit is empty outside a repository, and before its first commit.
	Commit string `json:"revision"`
	Dirty  bool   `json:"dirty,omitempty"`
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

// Hidden is true of a path that is no part of a model, such as .git/config.
func Hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.Contains(name, "/.") }

func readLimited(r io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, MaxFile+1))
	if len(data) > MaxFile {
		return nil, fmt.Errorf("it is larger than %d MiB", MaxFile>>20)
	}
	return data, err
}

// ReadDir returns the files under a directory. No link leads out of it.
func ReadDir(dir string) (Tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Tree{}, err
	}
	tree := Tree{Read: func(name string) ([]byte, error) { return readLimited(root.Open(name)) }}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case Hidden(name) && entry.IsDir():
			return fs.SkipDir
		case Hidden(name) || entry.IsDir():
			return nil
		}
		// Passing it over would drop the layers in it without a word.
		if info, err := os.Stat(filepath.Join(dir, name)); entry.Type()&fs.ModeSymlink != 0 && err == nil && info.IsDir() {
			return &Error{[]string{name + ":1: it is a link to a directory, which is not followed"}}
		}
		tree.Names = append(tree.Names, name)
		return nil
	})
	return tree, err
}

// head returns the repository around a directory, its commit, and the directory's path in it.
func head(dir string) (repo *git.Repository, commit *object.Commit, within string, err error) {
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, nil, "", err
	}
	if repo, err = git.PlainOpenWithOptions(dir, &git.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true}); err != nil {
		return nil, nil, "", err
	}
	ref, refErr := repo.Head()
	worktree, err := repo.Worktree()
	if err = errors.Join(refErr, err); err != nil {
		return nil, nil, "", err
	}
	if commit, err = repo.CommitObject(ref.Hash()); err == nil {
		within, err = filepath.Rel(worktree.Filesystem.Root(), dir)
	}
	return repo, commit, filepath.ToSlash(within), err
}

// RevisionOf describes a directory as it is now.
func RevisionOf(dir string) Revision {
	repo, commit, within, err := head(dir)
	if err != nil {
		return Revision{}
	}
	worktree, _ := repo.Worktree() // head has opened it
	changes, err := worktree.Status()
	r := Revision{commit.Hash.String(), err != nil}
	for name := range changes {
		rest, inside := strings.CutPrefix(name, within+"/")
		r.Dirty = r.Dirty || (inside || within == ".") && !Hidden(rest)
	}
	return r
}

// ReadCommitted returns a directory as its newest commit has it.
func ReadCommitted(dir string) (Tree, Revision, error) {
	_, commit, within, err := head(dir)
	if err != nil {
		return Tree{}, Revision{}, fmt.Errorf("%s has no commit to read: %w", dir, err)
	}
	top, err := commit.Tree()
	if err == nil && within != "." {
		top, err = top.Tree(within)
	}
	if err != nil {
		return Tree{}, Revision{}, fmt.Errorf("%s is not in commit %s: %w", dir, commit.Hash, err)
	}
	tree := Tree{Read: func(name string) ([]byte, error) {
		f, err := top.File(name)
		if err != nil {
			return nil, err
		} else if f.Mode == filemode.Symlink {
			return nil, errors.New("it is a link, which is not followed in a commit")
		}
		return readLimited(f.Reader())
	}}
	err = top.Files().ForEach(func(f *object.File) error {
		if !Hidden(f.Name) {
			tree.Names = append(tree.Names, f.Name)
		}
		return nil
	})
	return tree, Revision{Commit: commit.Hash.String()}, err
}
