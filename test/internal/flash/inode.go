package flash

import (
	"io/fs"
	"maps"
	"syscall"
	"time"
)

// An inode is a file, a directory or a symbolic link, both as programs see it and as the medium has it.
type inode struct {
	number uint64
	// path is the last name that it was made with or renamed to.
	path     string
	links    uint32
	modified time.Time

	live, synced state
	// unsynced takes a directory's synced names to its live ones.
	unsynced []names
}

type state struct {
	mode  uint32
	data  string
	names names
}

// names is a directory's content, or one atomic change to it in which nil removes a name.
type names map[string]*inode

func (all names) apply(changed names) {
	for name, n := range changed {
		all[name] = n
		if n == nil {
			delete(all, name)
		}
	}
}

func (d *Disk) newInode(path string, mode uint32) *inode {
	d.inodes++
	n := &inode{number: d.inodes, path: path, modified: time.Now(), live: state{mode: mode}}
	if n.isDir() {
		n.live.names = names{}
	}
	n.sync()
	return n
}

func (n *inode) isDir() bool { return n.live.mode&syscall.S_IFDIR != 0 }

func (n *inode) rebind(changed names) {
	for name, next := range changed {
		if old := n.live.names[name]; old != nil {
			old.links--
		}
		if next != nil {
			next.links++
		}
	}
	n.live.names.apply(changed)
	n.unsynced = append(n.unsynced, changed)
}

func (n *inode) resize(size int) {
	data := make([]byte, size)
	copy(data, n.live.data)
	n.live.data, n.modified = string(data), time.Now()
}

func (n *inode) write(data []byte, offset int) {
	end := offset + len(data)
	n.resize(max(end, len(n.live.data)))
	n.live.data = n.live.data[:offset] + string(data) + n.live.data[end:]
}

func (n *inode) sync() {
	n.synced, n.unsynced = n.live, nil
	n.synced.names = maps.Clone(n.live.names)
}

func unixMode(mode fs.FileMode) uint32 {
	switch mode.Type() {
	case fs.ModeDir:
		return syscall.S_IFDIR | uint32(mode.Perm())
	case fs.ModeSymlink:
		return syscall.S_IFLNK | uint32(mode.Perm())
	default:
		return syscall.S_IFREG | uint32(mode.Perm())
	}
}

func (s state) fileMode() fs.FileMode {
	perm := fs.FileMode(s.mode).Perm()
	switch s.mode & syscall.S_IFMT {
	case syscall.S_IFDIR:
		return fs.ModeDir | perm
	case syscall.S_IFLNK:
		return fs.ModeSymlink | perm
	default:
		return perm
	}
}
