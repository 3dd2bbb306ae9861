package openwrt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A ConfigFile is a package's file under the lock that libuci takes.
//
// libuci locks the file itself, lets go before it renames its new copy into
// place, and never checks that the inode it waited for is still the package.
// So to lose neither its changes nor ours:
//
//  1. take the exclusive flock;
//  2. stand back while one of its temporary files exists, or if the path has
//     come to name another inode;
//  3. read through the locked descriptor, and replace the file under the lock;
//  4. write the new content into the old inode too, for a commit waiting on it.
//
// Every reader on the router waits for this lock. Close the file before running
// any other program.
type ConfigFile struct {
	root Root
	name string
	fd   *os.File // nil if the file is absent, or the lock was not to be had
	// link is another name that the file may have.
	link string
}

const (
	// uciCommitWait bounds step 2: a crashed commit leaves its file for ever.
	uciCommitWait = 500 * time.Millisecond
	// seizeFileWait is how long putting a file back waits for libuci.
	seizeFileWait = time.Second
)

// OpenConfig locks a package's file, which may be absent.
func (r Root) OpenConfig(ctx context.Context, pkg string) (*ConfigFile, error) {
	c := &ConfigFile{root: r, name: r.follow(ConfigPath(pkg))}
	patience, cancel := context.WithTimeout(ctx, uciCommitWait)
	defer cancel()
	err := poll(ctx, ConfigPath(pkg), func() (bool, error) {
		fd, err := openToRead(r.Path(c.name))
		if errors.Is(err, fs.ErrNotExist) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		err = unix.Flock(int(fd.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil && (patience.Err() != nil || !r.uciCommitting(pkg)) && stillNamed(fd) {
			c.fd = fd
			return true, nil
		}
		fd.Close()
		if err != nil && !errors.Is(err, unix.EWOULDBLOCK) {
			return false, fmt.Errorf("lock %s: %w", c.name, err)
		}
		return false, nil
	})
	return c, err
}

// SeizeConfig is OpenConfig for putting a file back, which nothing may prevent:
// after a short wait it goes on without the lock.
func (r Root) SeizeConfig(pkg string) *ConfigFile {
	ctx, cancel := context.WithTimeout(context.Background(), seizeFileWait)
	defer cancel()
	c, _ := r.OpenConfig(ctx, pkg)
	return c
}

func (r Root) uciCommitting(pkg string) bool {
	names, _ := r.List(ConfigDir)
	for _, name := range names {
		if strings.HasPrefix(name, "."+pkg+".uci-") {
			return true
		}
	}
	return false
}

// Read returns the file, or nil if it is absent.
func (c *ConfigFile) Read() (*File, error) {
	if c.fd == nil || !stillNamed(c.fd) {
		return c.root.ReadFile(c.name)
	}
	return readOpen(c.fd)
}

// Replace writes the file as WriteFileIf does.
func (c *ConfigFile) Replace(f *File, check func() error) error {
	return c.mirrored(func() error { return c.root.WriteFileIf(c.name, f, check) })
}

// PutBack restores the file from a saved copy as Root.PutBack does.
func (c *ConfigFile) PutBack(saved string, access Access) error {
	return c.mirrored(func() error { return c.root.PutBack(saved, c.name, access) })
}

// LinkedAt tells of a hard link to the file. Once the file is replaced, that name
// gets a copy if there is room, so that step 4 can go ahead.
func (c *ConfigFile) LinkedAt(name string) { c.link = name }

// Remove deletes the file.
func (c *ConfigFile) Remove() error { return c.root.Remove(c.name) }

// Sync makes the file durable as it stands. libuci syncs no directory.
func (c *ConfigFile) Sync() error {
	if err := c.root.Sync(c.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return c.root.Sync(path.Dir(c.name))
}

// Close releases the lock. It may be called more than once.
func (c *ConfigFile) Close() {
	if c.fd != nil {
		c.fd.Close()
		c.fd = nil
	}
}

// mirrored adds step 4 to a replacement. That step is a courtesy to a rare
// waiter, so its failure is not the replacement's.
func (c *ConfigFile) mirrored(replace func() error) error {
	if c.fd == nil {
		return replace()
	}
	old, err := os.OpenFile(c.root.Path(c.name), os.O_RDWR, 0)
	if err != nil {
		return replace()
	}
	defer old.Close()
	if err := replace(); err != nil {
		return err
	}
	was, _ := readOpen(old)
	if c.link != "" && was != nil {
		_ = c.root.WriteFile(c.link, was)
	}
	if info, err := old.Stat(); err != nil || sysStat(info).Nlink > 0 {
		return nil // another name shares the inode, or may: leave it alone
	}
	now, _ := c.root.ReadFile(c.name)
	if was != nil && now != nil && !overwrite(old, now.Data) {
		overwrite(old, was.Data) // stale content is better for the waiter than half of ours
	}
	return nil
}

func overwrite(fd *os.File, data []byte) bool {
	_, err := fd.WriteAt(data, 0)
	return err == nil && fd.Truncate(int64(len(data))) == nil
}
