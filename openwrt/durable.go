package openwrt

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Every change to flash goes through this file and node.go. Each step is checked, and is on
// the medium before the call returns.

// WriteFile replaces a file atomically. The caller keeps other writers of the
// same file out.
func (r Root) WriteFile(name string, f *File) error {
	return r.WriteFileIf(name, f, nil)
}

// WriteFileIf is WriteFile with a last word: check, unless nil, runs right
// before the rename, and its error leaves the old file in place.
func (r Root) WriteFileIf(name string, f *File, check func() error) error {
	name = r.follow(name)
	temp := beside(name, "new")
	err := r.create(temp, f)
	if err == nil && check != nil {
		err = check()
	}
	if err != nil {
		return errors.Join(err, r.unlink(temp))
	}
	return r.install(temp, name)
}

// EditText rewrites a private text file, which it makes if need be. undo puts back
// what was there.
func (r Root) EditText(name string, edit func(string) string) (undo func() error, err error) {
	return r.EditTextIf(name, edit, nil)
}

// EditTextIf is EditText with the last word that WriteFileIf has.
func (r Root) EditTextIf(name string, edit func(string) string, check func() error) (undo func() error, err error) {
	old, err := r.ReadFile(name)
	if err != nil {
		return nil, err
	}
	text := ""
	undo = func() error { return r.Remove(name) }
	if old != nil {
		text = string(old.Data)
		undo = func() error { return r.WriteFile(name, old) }
	}
	edited := edit(text)
	if old != nil && edited == text {
		return undo, nil
	}
	if err := r.MkdirAll(path.Dir(name), 0o700); err != nil {
		return nil, err
	}
	return undo, r.WriteFileIf(name, NewFile([]byte(edited), 0o600), check)
}

// PutBack makes name the saved file again, and leaves saved in place. On one
// file system it makes a hard link, and so needs no free space.
func (r Root) PutBack(saved, name string, access Access) error {
	name = r.follow(name)
	temp := beside(name, "old")
	if r.Link(saved, temp) == nil {
		if err := r.setAccess(temp, access); err != nil {
			return errors.Join(err, r.unlink(temp))
		}
		// Renaming one link of a file over another does nothing, and leaves both.
		return errors.Join(r.install(temp, name), r.unlink(temp))
	}
	f, err := r.ReadFile(saved)
	if err != nil {
		return err
	}
	if f == nil {
		return &fs.PathError{Op: "restore from", Path: saved, Err: fs.ErrNotExist}
	}
	return r.WriteFile(name, &File{Data: f.Data, Access: access})
}

// Link gives a file a second name, replacing what had that name. Sync its
// directory to make that durable.
func (r Root) Link(existing, name string) error {
	if err := r.unlink(name); err != nil {
		return err
	}
	return os.Link(r.Path(r.follow(existing)), r.Path(name))
}

// Unshare gives a file that has other names a copy of its own.
func (r Root) Unshare(name string) error {
	if info, err := r.Stat(name); err != nil || sysStat(info).Nlink == 1 {
		return err
	}
	f, err := r.ReadFile(name)
	if f == nil {
		return err
	}
	return r.WriteFile(name, f)
}

// Remove deletes a file or a tree. It is no error if there is none.
func (r Root) Remove(name string) error {
	if _, err := os.Lstat(r.Path(name)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.RemoveAll(r.Path(name)); err != nil {
		return err
	}
	return r.Sync(path.Dir(name))
}

// MkdirAll creates a directory with the given mode, and its parents open to all.
func (r Root) MkdirAll(dir string, mode fs.FileMode) error {
	if _, err := os.Stat(r.Path(dir)); !errors.Is(err, fs.ErrNotExist) || dir == "/" {
		return err
	}
	if err := r.MkdirAll(path.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(r.Path(r.follow(dir)), mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return r.Sync(path.Dir(dir))
}

// Sync flushes a file or a directory to the medium.
func (r Root) Sync(name string) error {
	fd, err := openToRead(r.Path(r.follow(name)))
	if err != nil {
		return err
	}
	defer fd.Close()
	// EINVAL: there is nothing to flush, as for a file still in the squashfs layer.
	if err := fd.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

// SyncAll flushes the router's root file system, for what another program has written who knows where.
func (r Root) SyncAll() error {
	fd, err := openToRead(r.Path("/"))
	if err != nil {
		return err
	}
	defer fd.Close()
	return unix.Syncfs(int(fd.Fd()))
}

// beside names a temporary file. The dot hides it from uci, and the fixed name
// keeps crashes from piling such files up.
func beside(name, purpose string) string {
	return path.Join(path.Dir(name), "."+path.Base(name)+".uapi-"+purpose)
}

// create writes and syncs a new file.
func (r Root) create(name string, f *File) error {
	fd, err := r.createUnsynced(name, f)
	if err != nil {
		return err
	}
	return errors.Join(fd.Sync(), fd.Close())
}

// createAll makes a directory and new files in it durable, in no order. The syncs
// run at once, so that the file system can make one flush of them.
func (r Root) createAll(dir string, files map[string]*File) error {
	syncs := []func() error{func() error { return r.Sync(dir) }, func() error { return r.Sync(path.Dir(dir)) }}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fd, err := r.createUnsynced(name, files[name])
		if err != nil {
			return err
		}
		defer fd.Close()
		syncs = append(syncs, fd.Sync)
	}
	var running sync.WaitGroup
	errs := make([]error, len(syncs))
	for i, flush := range syncs {
		running.Go(func() { errs[i] = flush() })
	}
	running.Wait()
	return errors.Join(errs...)
}

// createUnsynced never writes through an old file, which may be a hard link to live configuration.
func (r Root) createUnsynced(name string, f *File) (*os.File, error) {
	if err := r.unlink(name); err != nil {
		return nil, err
	}
	fd, err := os.OpenFile(r.Path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err = fd.Write(f.Data); err == nil {
		err = r.setAccess(name, f.Access)
	}
	if err != nil {
		return nil, errors.Join(err, fd.Close())
	}
	return fd, nil
}

// SetAccess changes a file's mode and owner.
func (r Root) SetAccess(name string, access Access) error {
	if err := r.setAccess(r.follow(name), access); err != nil {
		return err
	}
	return r.Sync(name)
}

// setAccess changes only what differs: on flash even that takes space.
func (r Root) setAccess(name string, want Access) error {
	info, err := os.Stat(r.Path(name))
	if err != nil {
		return err
	}
	if st := sysStat(info); want.UID >= 0 && (int(st.Uid) != want.UID || int(st.Gid) != want.GID) {
		if err := os.Chown(r.Path(name), want.UID, want.GID); err != nil {
			return err
		}
	} else if info.Mode() == want.Mode { // a change of owner clears setuid
		return nil
	}
	return os.Chmod(r.Path(name), want.Mode)
}

func (r Root) install(temp, name string) error {
	if err := os.Rename(r.Path(temp), r.Path(name)); err != nil {
		return errors.Join(err, r.unlink(temp))
	}
	// Sync the directory too, or the rename may not survive a power cut.
	return r.Sync(path.Dir(name))
}

func (r Root) unlink(name string) error {
	if err := os.Remove(r.Path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
