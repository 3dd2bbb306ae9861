// Package flash is a FUSE file system that can lose power, fill up and fail.
//
// It promises no more than POSIX does. A file's data and mode are on the medium
// once the file is synced, and a name once its directory is. Until then each change
// may have got there or not, in any order; a rename or a symbolic link gets there whole.
// The package knows nothing of the programs that run on it.
//
// The process that mounts a disk must not open files on it: a fork with one open
// can wait for ever on the server that it has just stopped. Use Now instead.
package flash

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// A Disk is a mounted image.
type Disk struct {
	dir string

	mu      sync.Mutex
	root    *inode
	inodes  uint64
	fault   Fault
	watched bool
	trace   Trace
}

// A Step is one change or one sync that a program asks of the disk.
type Step struct {
	Op   Op
	Path string
}

func (s Step) String() string { return string(s.Op) + " " + s.Path }

// An Op is a kind of step.
type Op string

// The kinds of step.
const (
	Create   Op = "create"
	Mkdir    Op = "mkdir"
	Write    Op = "write"
	Truncate Op = "truncate"
	Chmod    Op = "chmod"
	Link     Op = "link"
	Symlink  Op = "symlink"
	Rename   Op = "rename"
	Remove   Op = "remove"
	Sync     Op = "sync"
)

// A Fault sees each step in turn. One for which it returns an error has no effect.
type Fault func(Step) syscall.Errno

// A Trace is the steps over some time, and what a power cut in that time could leave.
type Trace struct {
	Steps []Step
	// Cuts begins with the one that loses all that was unsynced at the start.
	Cuts []Cut
}

// Mount serves a copy of an image at dir. It needs root.
func Mount(dir string, image Image) (*Disk, error) {
	d := &Disk{dir: dir}
	d.root = d.newInode("/", syscall.S_IFDIR|0o755)
	d.fill(image)
	// Every change comes through the kernel, so its caches are never stale.
	cache := new(time.Hour)
	_, err := fs.Mount(dir, &node{disk: d, inode: d.root}, &fs.Options{
		MountOptions: fuse.MountOptions{Name: "flash", DirectMountStrict: true, DisableXAttrs: true, DisableReadDirPlus: true, DisableSplice: true},
		EntryTimeout: cache, AttrTimeout: cache, NegativeTimeout: cache,
	})
	if err != nil {
		return nil, fmt.Errorf("mount FUSE at %s: %w", dir, err)
	}
	return d, nil
}

func (d *Disk) fill(image Image) {
	byPath, shared := map[string]*inode{"/": d.root}, map[uint64]*inode{}
	for _, name := range slices.Sorted(maps.Keys(image)) {
		file := image[name]
		n := shared[file.Inode]
		if n == nil || file.Inode == 0 {
			n = d.newInode(name, unixMode(file.Mode))
			n.live.data, n.synced.data = file.Data, file.Data
		}
		byPath[name], shared[file.Inode] = n, n
		byPath[path.Dir(name)].rebind(names{path.Base(name): n})
	}
	for _, n := range byPath {
		n.sync()
	}
}

// Unmount does not wait for programs that still use the disk.
func (d *Disk) Unmount() error { return syscall.Unmount(d.dir, syscall.MNT_DETACH) }

// Now is what programs see.
func (d *Disk) Now() Image {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.root.image(func(change) fate { return kept })
}

// Inject replaces the disk's fault. With nil, it is sound again.
func (d *Disk) Inject(fault Fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = fault
}

// Watch traces the disk while do runs. The cuts include those just before and just after.
func (d *Disk) Watch(do func()) Trace {
	d.mu.Lock()
	d.watched, d.trace = true, Trace{Cuts: d.root.cuts("at rest")}
	d.mu.Unlock()
	do()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watched = false
	return d.trace
}

// step takes one step, unless the fault forbids it.
func (d *Disk) step(op Op, name string, take func()) syscall.Errno {
	d.mu.Lock()
	defer d.mu.Unlock()
	step := Step{op, name}
	if d.fault != nil {
		if errno := d.fault(step); errno != 0 {
			return errno
		}
	}
	take()
	if d.watched {
		d.trace.Steps = append(d.trace.Steps, step)
		d.trace.Cuts = append(d.trace.Cuts, d.root.cuts(fmt.Sprintf("after step %d (%s)", len(d.trace.Steps), step))...)
	}
	return 0
}
