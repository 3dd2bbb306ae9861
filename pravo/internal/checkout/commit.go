package checkout

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

const (
	// maxLinks and maxTarget are Linux's limits: on the links in one path, and on the length of each.
	maxLinks  = 40
	maxTarget = 4096
)

// A Kind is what a name stands for.
type Kind int

// The kinds.
const (
	File Kind = iota
	Directory
	Link
	Submodule
)

// An Entry is a name in a commit.
type Entry struct {
	Name string
	Kind Kind
	hash plumbing.Hash
}

func entryOf(name string, e object.TreeEntry) Entry {
	entry := Entry{Name: name, Kind: File, hash: e.Hash}
	switch e.Mode {
	case filemode.Dir:
		entry.Kind = Directory
	case filemode.Symlink:
		entry.Kind = Link
	case filemode.Submodule:
		entry.Kind = Submodule
	default:
	}
	return entry
}

// Holds reports whether a file has exactly these bytes, without reading it.
func (e Entry) Holds(data []byte) bool {
	return e.hash == plumbing.ComputeHash(plumbing.BlobObject, data)
}

// A Commit is seen from a directory of its checkout: names are relative to that, with slashes. It is safe for
// concurrent use.
type Commit struct {
	ID string
	// Sparse is set if the checkout has patterns that may leave some of the commit's files out.
	Sparse bool

	root   plumbing.Hash
	within string

	mu      sync.Mutex
	storage storer.EncodedObjectStorer
	trees   map[plumbing.Hash]*object.Tree
}

func (c *Commit) children(dir Entry) ([]object.TreeEntry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if tree := c.trees[dir.hash]; tree != nil {
		return tree.Entries, nil
	}
	tree, err := object.GetTree(c.storage, dir.hash)
	if err != nil {
		return nil, fmt.Errorf("%s in commit %s: %w", dir.Name, c.ID, err)
	}
	if c.trees == nil {
		c.trees = map[plumbing.Hash]*object.Tree{}
	}
	c.trees[dir.hash] = tree
	return tree.Entries, nil
}

// Read returns the content of a file, or the target of a link, up to a number of bytes.
func (c *Commit) Read(e Entry, limit int64) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	blob, err := object.GetBlob(c.storage, e.hash)
	if err != nil {
		return nil, err
	}
	content, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, limit))
}

// List returns all but the directories. It passes over the names that skip is true of, and all that is under them.
// The error is fs.ErrNotExist if the commit does not have the directory at all.
func (c *Commit) List(skip func(name string) bool) ([]Entry, error) {
	top, err := c.Find(".")
	if err != nil {
		return nil, err
	}
	if top.Kind != Directory {
		return nil, fs.ErrNotExist
	}
	return c.list(top, skip)
}

func (c *Commit) list(dir Entry, skip func(name string) bool) (entries []Entry, _ error) {
	children, err := c.children(dir)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		switch e := entryOf(path.Join(dir.Name, child.Name), child); {
		case skip(e.Name):
		case e.Kind == Directory:
			inner, err := c.list(e, skip)
			if err != nil {
				return nil, err
			}
			entries = append(entries, inner...)
		default:
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// Find stops at the first link or submodule on the way to a name, and returns that.
func (c *Commit) Find(name string) (Entry, error) {
	e, _, err := c.descend(path.Join(c.within, name))
	e.Name = name
	return e, err
}

// Follow is Find through links. One that leads out of the repository leads to fs.ErrNotExist.
func (c *Commit) Follow(name string) (Entry, error) {
	fromRoot := path.Join(c.within, name)
	for range maxLinks {
		e, rest, err := c.descend(fromRoot)
		if err != nil || e.Kind != Link {
			e.Name = name
			return e, err
		}
		target, err := c.Read(e, maxTarget)
		if err != nil {
			return Entry{}, err
		}
		if path.IsAbs(string(target)) {
			break
		}
		fromRoot = path.Join(path.Dir(e.Name), string(target), rest)
	}
	return Entry{}, fs.ErrNotExist
}

// descend goes down from the repository's root as far as directories lead, and returns what is left of the path.
func (c *Commit) descend(fromRoot string) (e Entry, rest string, err error) {
	e = Entry{Name: ".", Kind: Directory, hash: c.root}
	for rest = fromRoot; cmp.Or(rest, ".") != "." && e.Kind == Directory; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		e, err = c.child(e, name)
		if err != nil {
			return Entry{}, "", err
		}
	}
	if e.Kind == File && rest != "" {
		return Entry{}, "", fs.ErrNotExist
	}
	return e, rest, nil
}

func (c *Commit) child(dir Entry, name string) (Entry, error) {
	children, err := c.children(dir)
	for _, child := range children {
		if child.Name == name {
			return entryOf(path.Join(dir.Name, name), child), nil
		}
	}
	return Entry{}, cmp.Or(err, fs.ErrNotExist)
}
