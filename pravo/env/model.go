package env

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/uapi/uapi/pravo/fleet"
)

// The limits of a tree.
const (
	MaxFiles = 100_000
	MaxBytes = 64 << 20
	maxPath  = 1024
	maxDepth = 32
)

// A tree is the files of a fleet repository, by path.
type tree = map[string][]byte

// An identity is what stays the same when an object is edited or moved.
type identity struct {
	kind kind
	key  string
}

// An object is one file of a model's tree.
type object struct {
	Path string `json:"path"`
	// Layer is the name of a resource's.
	Layer string `json:"layer,omitempty"`
	Data  []byte `json:"data"`
}

func (o *object) same(other *object) bool {
	return o == other || o != nil && other != nil && o.Path == other.Path && bytes.Equal(o.Data, other.Data)
}

// A model is all that travels between environments.
type model map[identity]*object

func (m model) tree() tree {
	files := make(tree, len(m))
	for _, o := range m {
		files[o.Path] = o.Data
	}
	return files
}

func (t *txn) model(env string) model { return t.modelOf(env, slices.Collect(maps.Keys(classes))...) }

// modelOf reads only some kinds of object.
func (t *txn) modelOf(env string, kinds ...kind) model {
	m, s := model{}, t.space(env)
	for _, k := range kinds {
		// Stored objects are larger than decoded ones, so only a few are read at a time.
		for keys := range slices.Chunk(k.travelling(s), keysPerRead(k)) {
			for key, o := range loadSome[object](s, k, keys) {
				m[identity{k, key}] = o
			}
		}
	}
	return m
}

func keysPerRead(k kind) int {
	if k == kindFile {
		return 50
	}
	return 5000
}

// size is the bytes of its files.
func (m model) size() (total int) {
	for _, o := range m {
		total += len(o.Data)
	}
	return total
}

// replaceModel writes only the objects that differ.
func (t *txn) replaceModel(env string, was, next model) {
	s, changes := t.space(env), map[kind]map[string][]byte{}
	for k := range classes {
		changes[k] = map[string][]byte{}
	}
	for id := range was {
		if next[id] == nil {
			changes[id.kind][id.key] = nil
		}
	}
	for id, o := range next {
		if !o.same(was[id]) {
			changes[id.kind][id.key] = encode(s, o)
		}
	}
	for k, values := range changes {
		write(s, k, values)
	}
}

func checkPath(name string) error {
	forbidden := func(c rune) bool { return unicode.IsControl(c) || c == '\\' }
	if !fs.ValidPath(name) || name == "." || strings.ContainsFunc(name, forbidden) {
		return BadModel.errorf("%q is not a path inside the tree", name)
	}
	if len(name) > maxPath || strings.Count(name, "/") > maxDepth {
		return BadModel.errorf("%.80q... has more than %d bytes or %d directories", name, maxPath, maxDepth)
	}
	return nil
}

// A budget counts a tree against its limits while it is read.
type budget struct{ files, bytes int64 }

func (b *budget) add(name string, size int64) error {
	if size > fleet.MaxFile {
		return BadModel.errorf("%s is larger than %d MiB", name, fleet.MaxFile>>20)
	}
	b.files++
	b.bytes += size
	if b.files > MaxFiles || b.bytes > MaxBytes {
		return BadModel.errorf("a tree has at most %d files and %d MiB", MaxFiles, MaxBytes>>20)
	}
	return checkPath(name)
}

func checkBudget(files tree) error {
	var used budget
	for name, data := range files {
		if err := used.add(name, int64(len(data))); err != nil {
			return err
		}
	}
	return nil
}

// ReadDir returns the files of a directory that are not hidden. It refuses links.
func ReadDir(dir string) (map[string][]byte, error) {
	files, root := tree{}, os.DirFS(dir)
	var used budget
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", dir, err)
		case name != "." && fleet.Hidden(name) && entry.IsDir():
			return fs.SkipDir
		case fleet.Hidden(name) || entry.IsDir():
			return nil
		case !entry.Type().IsRegular():
			return errLink(name)
		}
		info, err := entry.Info()
		if err == nil {
			err = used.add(name, info.Size())
		}
		if err == nil {
			files[name], err = fs.ReadFile(root, name)
		}
		return err
	})
	return files, err
}

func errLink(name string) error {
	return BadModel.errorf("%s is a link or a special file; a model holds only plain files", name)
}
