package checkout

import (
	"path"
	"path/filepath"
)

// Tracks reports whether git has the file that a name leads to, in the newest commit or staged for the next.
// No .gitignore keeps the content of such a file out. It is false if the repository cannot be read.
func Tracks(file string) bool {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	dir, name := filepath.Split(file)
	return isCommitted(dir, name) || isStaged(dir, name)
}

func isCommitted(dir, name string) bool {
	commit, err := Head(dir)
	if err != nil {
		return false
	}
	entry, err := commit.Find(name)
	return err == nil && entry.Kind == File
}

func isStaged(dir, name string) bool {
	storage, within, err := openAround(dir)
	if err != nil {
		return false
	}
	index, err := storage.Index()
	if err != nil {
		return false
	}
	_, err = index.Entry(path.Join(within, name))
	return err == nil
}
