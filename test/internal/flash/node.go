package flash

import (
	"context"
	"maps"
	"path"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// A node turns the kernel's requests about one inode into steps. The kernel has
// already refused those that name something absent, or create something present.
type node struct {
	fs.Inode
	disk  *Disk
	inode *inode
}

// go-fuse finds methods by assertion, so one with a wrong signature would just be ignored.
var _ interface {
	fs.NodeLookuper
	fs.NodeGetattrer
	fs.NodeSetattrer
	fs.NodeReaddirer
	fs.NodeOpener
	fs.NodeReader
	fs.NodeWriter
	fs.NodeFsyncer
	fs.NodeCreater
	fs.NodeMkdirer
	fs.NodeLinker
	fs.NodeSymlinker
	fs.NodeReadlinker
	fs.NodeRenamer
	fs.NodeUnlinker
	fs.NodeRmdirer
} = (*node)(nil)

const openFlags = fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_NOFLUSH

func (n *node) pathOf(name string) string { return path.Join(n.inode.path, name) }

func (n *inode) describe(out *fuse.Attr) {
	out.Mode, out.Size, out.Nlink = n.live.mode, uint64(len(n.live.data)), n.links
	if n.isDir() {
		out.Nlink = 1
	}
	out.SetTimes(nil, &n.modified, &n.modified)
}

func (n *node) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	child := n.inode.live.names[name]
	if child == nil {
		return nil, syscall.ENOENT
	}
	child.describe(&out.Attr)
	return n.NewInode(ctx, &node{disk: n.disk, inode: child}, fs.StableAttr{Mode: child.live.mode & syscall.S_IFMT, Ino: child.number}), 0
}

func (n *node) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	n.inode.describe(&out.Attr)
	return 0
}

func (n *node) Setattr(ctx context.Context, f fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) (errno syscall.Errno) {
	if in.Valid&(fuse.FATTR_UID|fuse.FATTR_GID) != 0 || n.IsDir() {
		return syscall.ENOTSUP
	}
	if size, ok := in.GetSize(); ok {
		errno = n.disk.step(Truncate, n.inode.path, func() { n.inode.resize(int(size)) })
	}
	if mode, ok := in.GetMode(); ok && errno == 0 {
		errno = n.disk.step(Chmod, n.inode.path, func() { n.inode.live.mode = syscall.S_IFREG | mode })
	}
	if errno != 0 {
		return errno
	}
	return n.Getattr(ctx, f, out)
}

func (n *node) Readdir(context.Context) (fs.DirStream, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	var entries []fuse.DirEntry
	// In order, so that two removals of a tree leave the same images.
	for _, name := range slices.Sorted(maps.Keys(n.inode.live.names)) {
		child := n.inode.live.names[name]
		entries = append(entries, fuse.DirEntry{Name: name, Mode: child.live.mode, Ino: child.number})
	}
	return fs.NewListDirStream(entries), 0
}

func (n *node) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, openFlags, 0
}

func (n *node) Read(_ context.Context, _ fs.FileHandle, into []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	data := n.inode.live.data
	return fuse.ReadResultData(into[:copy(into, data[min(int(offset), len(data)):])]), 0
}

func (n *node) Write(_ context.Context, _ fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	return uint32(len(data)), n.disk.step(Write, n.inode.path, func() { n.inode.write(data, int(offset)) })
}

func (n *node) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	return n.disk.step(Sync, n.inode.path, n.inode.sync)
}

// add gives a name to the inode that child returns.
func (n *node) add(ctx context.Context, op Op, name string, out *fuse.EntryOut, child func() *inode) (*fs.Inode, syscall.Errno) {
	if errno := n.disk.step(op, n.pathOf(name), func() { n.inode.rebind(names{name: child()}) }); errno != 0 {
		return nil, errno
	}
	return n.Lookup(ctx, name, out)
}

func (n *node) Create(ctx context.Context, name string, _, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	child, errno := n.add(ctx, Create, name, out, func() *inode { return n.disk.newInode(n.pathOf(name), syscall.S_IFREG|mode) })
	return child, nil, openFlags, errno
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.add(ctx, Mkdir, name, out, func() *inode { return n.disk.newInode(n.pathOf(name), syscall.S_IFDIR|mode) })
}

func (n *node) Link(ctx context.Context, target fs.InodeEmbedder, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	existing, ok := target.(*node)
	if !ok {
		return nil, syscall.EXDEV
	}
	return n.add(ctx, Link, name, out, func() *inode { return existing.inode })
}

func (n *node) Symlink(ctx context.Context, target, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.add(ctx, Symlink, name, out, func() *inode {
		link := n.disk.newInode(n.pathOf(name), syscall.S_IFLNK|0o777)
		link.live.data, link.synced.data = target, target
		return link
	})
}

func (n *node) Readlink(context.Context) ([]byte, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	return []byte(n.inode.live.data), 0
}

// Rename stays within one directory: POSIX does not say which sync would make any other durable.
func (n *node) Rename(_ context.Context, name string, parent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	if parent.EmbeddedInode() != n.EmbeddedInode() || flags != 0 {
		return syscall.ENOTSUP
	}
	return n.disk.step(Rename, n.pathOf(newName), func() {
		child := n.inode.live.names[name]
		child.path = n.pathOf(newName)
		n.inode.rebind(names{name: nil, newName: child})
	})
}

func (n *node) Unlink(_ context.Context, name string) syscall.Errno {
	return n.disk.step(Remove, n.pathOf(name), func() { n.inode.rebind(names{name: nil}) })
}

func (n *node) Rmdir(ctx context.Context, name string) syscall.Errno {
	n.disk.mu.Lock()
	empty := len(n.inode.live.names[name].live.names) == 0
	n.disk.mu.Unlock()
	if !empty {
		return syscall.ENOTEMPTY
	}
	return n.Unlink(ctx, name)
}
