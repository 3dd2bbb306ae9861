// Package bindfile edits a fleet's file of bindings, which people write too. An edit keeps every other byte that it
// can, and is refused unless the result means what was asked and nothing else. It must not know routers.
//
// The file is full of secrets, so an error quotes only the names of hosts and of members.
package bindfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/uapi/uapi/pravo/internal/atomicfile"
)

const (
	lockWait = 30 * time.Second
	lockPoll = 5 * time.Millisecond
)

// A Member is one of a binding's members that hold text, such as token or via. An empty Value removes it.
type Member struct{ Name, Value string }

// A File is a file of bindings, which need not exist yet. Goroutines should share one.
type File struct {
	name string

	mu sync.Mutex
	// last spares a parse for as long as nobody else writes the file.
	last *text
}

// New does not touch the file.
func New(name string) *File { return &File{name: name} }

// Get returns the members of a host's binding that hold text, inherited ones too. It is nil for a host without one.
func (f *File) Get(host string) (map[string]string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, err := f.read()
	if err != nil {
		return nil, err
	}
	return now.members(host), nil
}

// Set sets and removes members of a host's binding, or adds a binding with them, in their order.
// It leaves the file with mode 0600, and on the disk.
func (f *File) Set(ctx context.Context, host string, members ...Member) error {
	return f.edit(ctx, func(now *text) (*text, error) { return now.with(host, members) })
}

// ErrChanged is the error of a Swap that another writer has got ahead of.
var ErrChanged = errors.New("another program has changed the binding meanwhile")

// Swap sets a member only if it still has its old value.
func (f *File) Swap(ctx context.Context, host, old string, member Member) error {
	return f.edit(ctx, func(now *text) (*text, error) {
		if now.members(host)[member.Name] != old {
			return nil, ErrChanged
		}
		return now.with(host, []Member{member})
	})
}

// Check fails where Set would, as far as that can be known without a write. Call it before a router is changed.
func (f *File) Check(host string, members ...Member) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, err := f.read()
	if err != nil {
		return err
	}
	if _, err := now.with(host, members); err != nil {
		return err
	}
	return f.writable()
}

// Editable fails for a file in which no binding could be stored.
func (f *File) Editable() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, err := f.read(); err != nil {
		return err
	}
	return f.writable()
}

// writable fails if the file could not be replaced.
func (f *File) writable() error {
	target, err := f.target()
	if err != nil {
		return err
	}
	if err := unix.Access(filepath.Dir(target), unix.W_OK); err != nil {
		return fmt.Errorf("%s cannot be written, because of its directory: %w", f.name, err)
	}
	return nil
}

func (f *File) edit(ctx context.Context, change func(*text) (*text, error)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	target, err := f.target()
	if err != nil {
		return err
	}
	// The file's own lock would go with the file that a rename replaces, and a lock file would litter a checkout.
	lock := flock.New(filepath.Dir(target), flock.SetFlag(os.O_RDONLY))
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("the directory of %s could not be locked, so nothing was written: %w", f.name, err)
	}
	defer lock.Close()

	now, err := f.read()
	if err != nil {
		return err
	}
	next, err := change(now)
	if err != nil {
		return err
	}
	// Even the same bytes are written: they may be those of a writer that was killed before they were durable.
	if err := atomicfile.WritePrivate(target, next.data); err != nil {
		return fmt.Errorf("writing %s: %w", f.name, err)
	}
	f.last = next
	return nil
}

// target follows symbolic links, also one to a file that is yet to be made.
func (f *File) target() (string, error) {
	const maxLinks = 40
	name := f.name
	for range maxLinks {
		dir, base := filepath.Split(name)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", fmt.Errorf("%s cannot be written: %w", f.name, err)
		}
		name = filepath.Join(dir, base)
		link, err := os.Readlink(name)
		if err != nil {
			return name, f.checkRegular()
		}
		name = link
		if !filepath.IsAbs(link) {
			name = dir + string(filepath.Separator) + link
		}
	}
	return "", fmt.Errorf("%s is a loop of symbolic links", f.name)
}

func (f *File) checkRegular() error {
	if info, err := os.Stat(f.name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, so no binding can be stored in it", f.name)
	}
	return nil
}

func (f *File) read() (*text, error) {
	if err := f.checkRegular(); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(f.name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if f.last == nil || !bytes.Equal(data, f.last.data) {
		f.last, err = parse(f.name, data)
		return f.last, err
	}
	return f.last, nil
}
