package fleet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/uapi/uapi/pravo/internal/checkout"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

const linkedDirectory = "it is a link to a directory, which is not followed"

var errTooLarge = fmt.Errorf("it is larger than %d MiB", MaxFile>>20)

// Hidden is true of a path that is no part of a model, such as .git/config.
func Hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.Contains(name, "/.") }

func readLimited(r io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, MaxFile+1))
	if len(data) > MaxFile {
		return nil, errTooLarge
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
			return &Error{[]string{name + ":1: " + linkedDirectory}}
		}
		tree.Names = append(tree.Names, name)
		return nil
	})
	return tree, err
}

// ReadCommitted returns a directory as its newest commit has it. It refuses what may hold layers that it cannot read,
// since a pass would delete all that they declare.
func ReadCommitted(dir string) (Tree, Revision, error) {
	commit, err := checkout.Head(dir)
	if err != nil {
		return Tree{}, Revision{}, fmt.Errorf("%s has no commit to read: %w", dir, err)
	}
	entries, err := commit.List(Hidden)
	if errors.Is(err, fs.ErrNotExist) {
		return Tree{}, Revision{}, fmt.Errorf("%s is not in commit %s", dir, commit.ID)
	}
	if err != nil {
		return Tree{}, Revision{}, err
	}
	tree := Tree{Read: func(name string) ([]byte, error) { return readCommittedFile(commit, name) }}
	var refused model.Faults
	for _, e := range entries {
		at := model.Position{File: e.Name, Line: 1}
		switch {
		case e.Kind == checkout.Submodule:
			refused.Add(at, "it is a submodule, which is not read in a commit; commit its files in this repository")
		case e.Kind == checkout.Link && mayBeDirectory(commit, dir, e.Name):
			refused.Add(at, linkedDirectory)
		default:
			tree.Names = append(tree.Names, e.Name)
		}
	}
	if err := refused.Err(); err != nil {
		return Tree{}, Revision{}, exported(err)
	}
	return tree, Revision{Commit: commit.ID}, nil
}

// mayBeDirectory asks the commit where a link leads, or the checkout if it leads to nothing committed.
func mayBeDirectory(commit *checkout.Commit, dir, link string) bool {
	target, err := commit.Follow(link)
	if errors.Is(err, fs.ErrNotExist) {
		info, err := os.Stat(filepath.Join(dir, link))
		return err == nil && info.IsDir()
	}
	return err != nil || target.Kind != checkout.File
}

func readCommittedFile(commit *checkout.Commit, name string) ([]byte, error) {
	entry, err := commit.Find(name)
	switch {
	case err != nil:
		return nil, err
	case entry.Kind == checkout.Link:
		return nil, errors.New("it is a link, which is not followed in a commit")
	case entry.Kind != checkout.File:
		return nil, errors.New("it is not a file of the commit")
	}
	data, err := commit.Read(entry, MaxFile+1)
	switch {
	case len(data) > MaxFile:
		return nil, errTooLarge
	case isLFSPointer(data):
		return nil, errors.New("the commit has only a Git LFS pointer to it; commit the file itself")
	}
	return data, err
}

func isLFSPointer(data []byte) bool {
	return len(data) < 1024 && bytes.HasPrefix(data, []byte("version https://git-lfs.github.com/spec/"))
}
