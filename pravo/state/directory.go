package state

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/uapi/uapi/pravo/internal/atomicfile"
)

// A Directory is a Backend with one file for each key.
type Directory struct {
	path string
	// mu and the flock make a comparison and its rename one step.
	mu   sync.Mutex
	made sync.Map // folders
}

// NewDirectory returns the backend at path, which the first write makes.
func NewDirectory(path string) *Directory { return &Directory{path: path} }

func versionOf(data []byte) Version {
	sum := sha256.Sum256(data)
	return Version(sum[:])
}

// Get implements Backend.
func (d *Directory) Get(_ context.Context, key string) ([]byte, Version, error) {
	data, err := os.ReadFile(filepath.Join(d.path, key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", ErrNotFound
	}
	return data, versionOf(data), err
}

// List implements Backend.
func (d *Directory) List(_ context.Context, folder string) (keys []string, _ error) {
	entries, err := os.ReadDir(filepath.Join(d.path, folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") && !e.IsDir() {
			keys = append(keys, folder+e.Name())
		}
	}
	return keys, err
}

// Put implements Backend.
func (d *Directory) Put(ctx context.Context, key string, data []byte) (Version, error) {
	return d.write(ctx, key, nil, data)
}

// PutIfAbsent implements Backend.
func (d *Directory) PutIfAbsent(ctx context.Context, key string, data []byte) (Version, error) {
	return d.write(ctx, key, new(Version("")), data)
}

// ReplaceIf implements Backend.
func (d *Directory) ReplaceIf(ctx context.Context, key string, was Version, data []byte) (Version, error) {
	return d.write(ctx, key, &was, data)
}

// Delete implements Backend.
func (d *Directory) Delete(ctx context.Context, key string) error { return d.remove(ctx, key, nil) }

// DeleteIf implements Backend.
func (d *Directory) DeleteIf(ctx context.Context, key string, was Version) error {
	return d.remove(ctx, key, &was)
}

// durabilityOf spares locks the wait for the disk: a power cut ends their holders too.
func durabilityOf(key string) atomicfile.Durability {
	if strings.HasSuffix(key, ".lock") {
		return atomicfile.Unsynced
	}
	return atomicfile.Synced
}

func (d *Directory) write(ctx context.Context, key string, was *Version, data []byte) (Version, error) {
	name := filepath.Join(d.path, key)
	if err := d.makeFolder(filepath.Dir(name)); err != nil {
		return "", err
	}
	draft, err := atomicfile.Prepare(name, data, 0o600, durabilityOf(key))
	if err != nil {
		return "", err
	}
	defer draft.Discard()
	return versionOf(data), d.change(ctx, key, was, draft.Commit)
}

func (d *Directory) remove(ctx context.Context, key string, was *Version) error {
	err := d.change(ctx, key, was, func() error { return os.Remove(filepath.Join(d.path, key)) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// change runs act if the key has the version, which is "" for none, or nil for any.
func (d *Directory) change(ctx context.Context, key string, was *Version, act func() error) error {
	if err := d.compareAndAct(ctx, key, was, act); err != nil {
		return err
	}
	if durabilityOf(key) == atomicfile.Unsynced {
		return nil
	}
	return atomicfile.SyncDir(filepath.Dir(filepath.Join(d.path, key)))
}

func (d *Directory) compareAndAct(ctx context.Context, key string, was *Version, act func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	lock := flock.New(filepath.Join(d.path, ".flock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if was == nil {
		return act()
	}
	_, now, err := d.Get(ctx, key)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if now != *was {
		return ErrConflict
	}
	return act()
}

func (d *Directory) makeFolder(folder string) error {
	if _, made := d.made.Load(folder); made {
		return nil
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	d.made.Store(folder, true)
	return atomicfile.SyncDir(filepath.Dir(folder))
}
