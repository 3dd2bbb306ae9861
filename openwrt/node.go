package openwrt

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// A Node says what stands at a name, without following a link there. The zero Node is nothing, or a directory.
type Node struct {
	// SHA256 is set for a file, and Link for a symbolic link.
	SHA256 string `json:"sha256,omitempty"`
	Link   string `json:"link,omitempty"`
	Access
}

// Absent reports whether there is neither a file nor a link.
func (n Node) Absent() bool { return n == Node{} }

// ReadNode returns what stands at a name, with its content if that is a file.
func (r Root) ReadNode(name string) (Node, []byte, error) {
	info, err := os.Lstat(r.Path(name))
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return Node{}, nil, nil
	case err != nil || info.IsDir():
		return Node{}, nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(r.Path(name))
		return Node{Link: target}, nil, err
	}
	f, err := r.ReadFile(name)
	if f == nil {
		return Node{}, nil, err
	}
	return Node{SHA256: f.Sum(), Access: f.Access}, f.Data, nil
}

// Holds reports whether a name is known to hold n.
func (r Root) Holds(name string, n Node) bool {
	now, _, err := r.ReadNode(name)
	return err == nil && now == n
}

// WriteNode makes a name hold what ReadNode has returned, atomically. check is as for WriteFileIf.
func (r Root) WriteNode(name string, n Node, data []byte, check func() error) error {
	temp := beside(name, "new")
	err := r.prepareNode(temp, n, data)
	if err == nil && check != nil {
		err = check()
	}
	switch {
	case err != nil:
		return errors.Join(err, r.unlink(temp))
	case !n.Absent():
		return r.install(temp, name)
	case r.Holds(name, n):
		return nil
	default:
		return r.Remove(name)
	}
}

func (r Root) prepareNode(temp string, n Node, data []byte) error {
	if n.Absent() {
		return nil
	}
	if err := r.MkdirAll(path.Dir(temp), 0o755); err != nil {
		return err
	}
	if n.Link == "" {
		return r.create(temp, &File{Data: data, Access: n.Access})
	}
	if err := r.unlink(temp); err != nil {
		return err
	}
	return os.Symlink(n.Link, r.Path(temp))
}

// PutBackNode is PutBack for a copy that WriteNode has made. It too needs no free space on one file system.
func (r Root) PutBackNode(saved, name string, n Node) error {
	copied, data, err := r.ReadNode(saved)
	switch {
	case n.Absent():
		return r.WriteNode(name, n, nil, nil)
	case err != nil:
		return err
	case copied.SHA256 != n.SHA256 || copied.Link != n.Link:
		return errors.New("its saved copy is damaged")
	}
	temp := beside(name, "old")
	if copied != n || r.unlink(temp) != nil || os.Link(r.Path(saved), r.Path(temp)) != nil {
		return r.WriteNode(name, n, data, nil)
	}
	return errors.Join(r.install(temp, name), r.unlink(temp))
}

// SyncNode makes a name durable as it stands, whoever wrote or removed it.
func (r Root) SyncNode(name string) error {
	if info, err := os.Lstat(r.Path(name)); err == nil && info.Mode().IsRegular() {
		if err := r.Sync(name); err != nil {
			return err
		}
	}
	dir := path.Dir(name)
	for dir != "/" && !r.isDir(dir) {
		dir = path.Dir(dir)
	}
	return r.Sync(dir)
}

func (r Root) isDir(name string) bool {
	info, err := r.Stat(name)
	return err == nil && info.IsDir()
}

// Disarm removes what a writer was about to rename to a name. One that stalled after its
// last check would otherwise wake up and overwrite a rollback.
func (r Root) Disarm(name string) error {
	if !r.isDir(path.Dir(name)) {
		return nil
	}
	return errors.Join(r.unlink(beside(name, "new")), r.unlink(beside(name, "old")))
}

// MissingDir returns the topmost directory that a write to a name would have to make, or "".
func (r Root) MissingDir(name string) (top string) {
	for dir := path.Dir(name); dir != "/" && !r.isDir(dir); dir = path.Dir(dir) {
		top = dir
	}
	return top
}

// RemoveEmptyDirs removes the directories from that of name up to top, as far as they are empty.
func (r Root) RemoveEmptyDirs(name, top string) error {
	for dir := path.Dir(name); top != "" && len(dir) >= len(top); dir = path.Dir(dir) {
		if names, err := r.List(dir); err != nil || len(names) > 0 {
			return err
		}
		if r.isDir(dir) {
			if err := syscall.Rmdir(r.Path(dir)); err != nil {
				return &fs.PathError{Op: "remove", Path: dir, Err: err}
			}
		}
	}
	return nil
}

// FreeSpace returns the bytes that root can still write in a directory. It reports false if that is not known.
func (r Root) FreeSpace(dir string) (int64, bool) {
	var st syscall.Statfs_t
	if err := syscall.Statfs(r.Path(dir), &st); err != nil || st.Blocks == 0 {
		return 0, false
	}
	return int64(st.Bfree) * int64(st.Bsize), true //nolint:unconvert // The types differ among architectures.
}
