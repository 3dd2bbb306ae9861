// Package atomicfile replaces a file so that a reader finds the old bytes or the new ones, and never a part.
//
// It is the host's one writer of that kind, as package openwrt has the router's. It takes no locks.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces or creates a file. A power cut leaves the old one or the new one.
func Write(name string, data []byte, perm fs.FileMode) error {
	draft, err := Prepare(name, data, perm, Synced)
	if err != nil {
		return err
	}
	defer draft.Discard()
	return draft.Commit()
}

// WritePrivate is for a file of secrets, whose writers hold a lock. Its draft has a fixed name, so that the next
// write removes the copy that a killed one has left. When it returns, a power cut leaves the new file.
func WritePrivate(name string, data []byte) error {
	dir, base := filepath.Split(name)
	draft := &Draft{name: name, temp: filepath.Join(dir, ".new-"+base)}
	draft.Discard()
	file, err := os.OpenFile(draft.temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := errors.Join(fill(file, data, 0o600, Synced), file.Close()); err != nil {
		return err
	}
	if err := draft.Commit(); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(name))
}

// Durability says whether a draft's bytes reach the disk before they are committed.
type Durability bool

// A power cut may leave an Unsynced file empty.
const (
	Synced   Durability = true
	Unsynced Durability = false
)

// A Draft is a file's next content, in a hidden file beside it. It lets a caller do the slow part
// before it takes a lock.
type Draft struct {
	name, temp string
	committed  bool
}

// Prepare writes a draft. Discard it when done.
func Prepare(name string, data []byte, perm fs.FileMode, durability Durability) (*Draft, error) {
	file, err := os.CreateTemp(filepath.Dir(name), ".new-")
	if err != nil {
		return nil, err
	}
	draft := &Draft{name: name, temp: file.Name()}
	if err := errors.Join(fill(file, data, perm, durability), file.Close()); err != nil {
		draft.Discard()
		return nil, err
	}
	return draft, nil
}

func fill(file *os.File, data []byte, perm fs.FileMode, durability Durability) error {
	// A private file has its mode already, and some file systems refuse any change of one.
	if perm != 0o600 {
		if err := file.Chmod(perm); err != nil {
			return err
		}
	}
	if _, err := file.Write(data); err != nil {
		return err
	}
	if durability == Unsynced {
		return nil
	}
	return file.Sync()
}

// Commit puts the draft in the file's place. Only SyncDir makes that outlast a power cut.
func (d *Draft) Commit() error {
	err := os.Rename(d.temp, d.name)
	d.committed = err == nil
	return err
}

// Discard removes a draft that was not committed.
func (d *Draft) Discard() {
	if !d.committed {
		os.Remove(d.temp)
	}
}

// SyncDir makes the renames and removals in a directory durable.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
