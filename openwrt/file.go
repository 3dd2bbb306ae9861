package openwrt

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/uapi/uapi/internal/sha256sum"
)

// MaxFileSize bounds every file that is read whole. A firewall of 20,000 rules
// is about 4 MiB.
const MaxFileSize = 8 << 20

// A File is a file's content with its access rights.
type File struct {
	Data []byte
	Access
}

// Access is a file's mode and owner. An id of -1 stands for this process.
type Access struct {
	Mode fs.FileMode `json:"mode"`
	UID  int         `json:"uid"`
	GID  int         `json:"gid"`
}

// NewFile returns a file owned by this process.
func NewFile(data []byte, mode fs.FileMode) *File {
	return &File{Data: data, Access: Access{Mode: mode, UID: -1, GID: -1}}
}

// Sum is the SHA-256 of the content in hex. An absent file, which is nil, has
// the empty sum.
func (f *File) Sum() string {
	if f == nil {
		return ""
	}
	sum := sha256sum.Of(f.Data)
	return hex.EncodeToString(sum[:])
}

// ReadFile reads a file without taking a lock. An absent file is nil, not an error.
func (r Root) ReadFile(name string) (*File, error) {
	host := r.Path(r.follow(name))
	for {
		f, replaced, err := readPath(host)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		if !replaced {
			return f, err
		}
	}
}

// ReadText is ReadFile for content alone. An absent file is empty.
func (r Root) ReadText(name string) (string, error) {
	f, err := r.ReadFile(name)
	if f == nil {
		return "", err
	}
	return string(f.Data), nil
}

// readPath also reports whether the file was replaced meanwhile. The replaced
// inode is then being overwritten (see ConfigFile), so the read may be torn.
func readPath(host string) (f *File, replaced bool, err error) {
	fd, err := openToRead(host)
	if err != nil {
		return nil, false, err
	}
	defer fd.Close()
	f, err = readOpen(fd)
	return f, err == nil && !stillNamed(fd), err
}

// openToRead does not block on a FIFO.
func openToRead(host string) (*os.File, error) {
	return os.OpenFile(host, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func readOpen(fd *os.File) (*File, error) {
	info, err := fd.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", fd.Name())
	}
	if info.Size() > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", fd.Name(), MaxFileSize>>20)
	}
	data := make([]byte, info.Size())
	n, err := fd.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	st := sysStat(info)
	return &File{Data: data[:n], Access: Access{Mode: info.Mode(), UID: int(st.Uid), GID: int(st.Gid)}}, nil
}

// stillNamed reports whether an open file is still the one at its path.
func stillNamed(fd *os.File) bool {
	open, err := fd.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(fd.Name())
	return err == nil && os.SameFile(open, named)
}

func sysStat(info fs.FileInfo) *syscall.Stat_t {
	st, _ := info.Sys().(*syscall.Stat_t)
	return st
}

// List returns a directory's names in order. An absent directory is empty.
func (r Root) List(dir string) ([]string, error) {
	// os.ReadDir would link a sort of its own, for which the router's programs have no room.
	fd, err := os.OpenFile(r.Path(dir), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return []string{}, nil
	} else if err != nil {
		return nil, err
	}
	defer fd.Close()
	names, err := fd.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}

// A Stamp is what stat says of a file's content. A different stamp means a
// change; an equal one means none only once the file system's clock has ticked.
type Stamp struct {
	inode, size       int64
	modified, changed syscall.Timespec
}

// Stamp returns the zero Stamp for a file that cannot be described.
func (r Root) Stamp(name string) Stamp {
	info, err := r.Stat(name)
	if err != nil {
		return Stamp{}
	}
	st := sysStat(info)
	return Stamp{inode: int64(st.Ino), size: st.Size, modified: st.Mtim, changed: st.Ctim}
}
