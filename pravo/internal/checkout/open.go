// Package checkout reads the newest commit of the git checkout around a directory, and which files git tracks there.
// It knows nothing of fleets, runs no git and writes nothing.
package checkout

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-billy/v5/util"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// ErrNoCommit is for a directory outside any repository, and for a branch before its first commit.
var ErrNoCommit = errors.New("it is in no git repository, or in one without a commit")

// openAround also returns the path of dir within its checkout, with slashes.
func openAround(dir string) (_ *filesystem.Storage, within string, _ error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, "", err
	}
	top, err := topOf(dir)
	if err != nil {
		return nil, "", err
	}
	if within, err = filepath.Rel(top, dir); err != nil {
		return nil, "", err
	}
	storage, err := openStorage(filepath.Join(top, ".git"))
	return storage, filepath.ToSlash(within), err
}

// Head returns the commit that is checked out around dir.
func Head(dir string) (*Commit, error) {
	storage, within, err := openAround(dir)
	if err != nil {
		return nil, err
	}
	head, err := storer.ResolveReference(storage, plumbing.HEAD)
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		return nil, ErrNoCommit
	}
	if err != nil {
		return nil, err
	}
	commit, err := object.GetCommit(storage, head.Hash())
	if err != nil {
		return nil, fmt.Errorf("commit %s: %w", head.Hash(), err)
	}
	return &Commit{
		ID: commit.Hash.String(), Sparse: isSparse(storage),
		storage: storage, root: commit.TreeHash, within: within,
	}, nil
}

// isSparse goes by the settings, because git keeps the patterns of a checkout that is no longer sparse.
func isSparse(storage *filesystem.Storage) bool {
	// A worktree's own file wins.
	for _, name := range []string{"config.worktree", "config"} {
		data, _ := util.ReadFile(storage.Filesystem(), name) // an absent file sets nothing
		settings := config.New()
		_ = config.NewDecoder(bytes.NewReader(data)).Decode(settings) // nor does a broken one
		if core := settings.Section("core"); core.HasOption("sparseCheckout") {
			return core.Option("sparseCheckout") != "false"
		}
	}
	return false
}

// topOf returns the directory at or above dir that has .git.
func topOf(dir string) (string, error) {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); !errors.Is(err, fs.ErrNotExist) {
			return dir, err
		}
		if dir == filepath.Dir(dir) {
			return "", ErrNoCommit
		}
	}
}

// openStorage does not go through git.PlainOpen, which refuses every extension and finds no borrowed objects.
func openStorage(gitDir string) (*filesystem.Storage, error) {
	// In a linked worktree or a submodule, .git is a file that names the directory.
	if target, ok := pathIn(gitDir, "gitdir:"); ok {
		gitDir = target
	}
	if _, err := os.Stat(filepath.Join(gitDir, "HEAD")); err != nil {
		return nil, err
	}
	files := osfs.New(gitDir)
	if common, ok := pathIn(filepath.Join(gitDir, "commondir"), ""); ok {
		files = dotgit.NewRepositoryFilesystem(files, osfs.New(common))
	}
	options := filesystem.Options{AlternatesFS: osfs.New("/")}
	storage := filesystem.NewStorageWithOptions(files, cache.NewObjectLRUDefault(), options)
	return storage, checkExtensions(storage)
}

// pathIn returns the path that a file holds after a prefix. A relative one starts beside the file.
func pathIn(file, prefix string) (string, bool) {
	data, err := os.ReadFile(file)
	if err != nil {
		return "", false
	}
	target, ok := strings.CutPrefix(string(data), prefix)
	target = strings.TrimSpace(target)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return target, ok
}

// checkExtensions lets through those that do not change how a commit is found and read.
func checkExtensions(storage *filesystem.Storage) error {
	settings, err := storage.Config()
	if err != nil {
		return err
	}
	for _, option := range settings.Raw.Section("extensions").Options {
		name, value := strings.ToLower(option.Key), strings.ToLower(option.Value)
		switch name {
		case "noop", "noop-v1", "partialclone", "preciousobjects", "relativeworktrees", "worktreeconfig":
			continue
		}
		if name == "objectformat" && value == "sha1" || name == "refstorage" && value == "files" {
			continue
		}
		return fmt.Errorf("the repository has extensions.%s = %s, which pravo cannot read", name, value)
	}
	return nil
}
