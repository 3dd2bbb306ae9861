// Package openwrt is the only door to the router: its files, locks, clock, log
// and services.
//
// It knows nothing of HTTP, resources or confirm windows. It links no network
// code either, because apply-confirm has to stay small.
package openwrt

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// A Root is a router's file system. Its methods take paths as the router sees
// them, such as "/etc/config/network".
type Root struct {
	dir string // without a final slash
}

// NewRoot treats dir as "/" for every file and every router program. An empty
// dir is the real root.
func NewRoot(dir string) (Root, error) {
	if dir == "" {
		dir = "/"
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Root{}, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Root{}, fmt.Errorf("the router's root %s is not a directory", dir)
	}
	return Root{dir: strings.TrimSuffix(dir, "/")}, nil
}

// Path returns where a router path is on this machine.
func (r Root) Path(name string) string {
	return r.dir + path.Clean("/"+strings.TrimPrefix(name, "/"))
}

// Stat describes a file, following links.
func (r Root) Stat(name string) (fs.FileInfo, error) {
	if info, err := os.Lstat(r.Path(name)); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return info, err
	}
	return os.Stat(r.Path(r.follow(name)))
}

// maxLinks is the kernel's limit. Past it, the open fails by itself.
const maxLinks = 40

// follow resolves links in a path's last element, so that a rename replaces the
// file and not the link. An absolute target stays inside the root.
func (r Root) follow(name string) string {
	for range maxLinks {
		target, err := os.Readlink(r.Path(name))
		if err != nil {
			break
		}
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(name), target)
		}
		name = target
	}
	return name
}

// Resolve returns a path with every link in it followed, as the router would follow
// them. The part that does not exist stays as it is.
func (r Root) Resolve(name string) (string, error) {
	resolved, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(r.Path(next))
		if err != nil {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", syscall.ELOOP
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, nil
}
