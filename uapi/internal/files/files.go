// Package files reads about, writes and removes files by path, except those that
// the daemon and apply-confirm own. It never returns a file's content.
package files

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/problem"
)

// protected would let a write past validation, tokens or a window. The last three hold no files.
var protected = []string{openwrt.ConfigDir, "/etc/uapi", "/etc/apply-confirm", checkpoint.Dir, "/proc", "/sys", "/dev"}

// overlay is where the root's writable layer is mounted a second time.
const overlay = "/overlay/upper"

const (
	maxPath = 1024
	// maxName leaves room for the name of the temporary file beside it.
	maxName = 240
)

// A Path is one that may be used.
type Path struct {
	root openwrt.Root
	// entry is the path with its directory resolved, and target the file that it leads to.
	asked, entry, target string
}

// Check resolves a path. The file need not exist.
func Check(root openwrt.Root, name string) (*Path, error) {
	if !wellFormed(name) {
		return nil, problem.BadRequest.New(
			"a path is at most %d bytes, names a file, and is free of control characters, . and ..", maxPath)
	}
	dir, err := root.Resolve(path.Dir(name))
	f := &Path{root: root, asked: name, entry: path.Join(dir, path.Base(name))}
	if err == nil {
		f.target, err = root.Resolve(f.entry)
	}
	if err != nil {
		return nil, problem.Conflict.New("%s: %v", name, err)
	}
	if dir := f.Among(protected); dir != "" {
		return nil, problem.ProtectedPath.New("%s is in %s, which /files does not touch", name, dir)
	}
	return f, nil
}

// Among returns the one of some files and directories that the path is, lies in or leads to, or "".
func (f *Path) Among(paths []string) string {
	// A link in the overlay leads where it would from the root.
	fromRoot, _ := f.root.Resolve(strings.TrimPrefix(f.entry, overlay))
	for _, path := range paths {
		actual, _ := f.root.Resolve(path)
		for _, used := range []string{f.asked, f.entry, f.target, fromRoot} {
			if within(used, path) || actual != "" && within(used, actual) {
				return path
			}
		}
	}
	return ""
}

func wellFormed(name string) bool {
	if len(name) > maxPath || name == "/" || strings.ContainsFunc(name, unicode.IsControl) {
		return false
	}
	return !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "." || part == ".." || len(part) > maxName
	})
}

// within reports whether name is dir or lies in it, even by way of the overlay.
func within(name, dir string) bool {
	return strings.HasPrefix(strings.TrimPrefix(name, overlay)+"/", dir+"/")
}

// A File is all that is told of one.
type File struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Digest stands for SHA256 where the content is a secret.
	Digest     string `json:"digest"`
	Mode       string `json:"mode"`
	Owner      string `json:"owner"`
	Group      string `json:"group"`
	UID        int    `json:"uid"`
	GID        int    `json:"gid"`
	ModifiedAt int64  `json:"modified_at"`
}

// stat returns nil for an absent file, and refuses one that is not regular.
func (f *Path) stat() (*syscall.Stat_t, error) {
	info, err := f.root.Stat(f.target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, syscall.ENOTDIR):
		return nil, problem.Conflict.New("a file stands where %s needs a directory", f.asked)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, problem.Conflict.New("%s is not a regular file", f.asked)
	}
	return info.Sys().(*syscall.Stat_t), nil
}

func (f *Path) notFound() error { return problem.NotFound.New("there is no file %s", f.asked) }

// Describe reads the file through, for its sum.
func (f *Path) Describe(digest resources.Digest) (File, error) {
	st, err := f.stat()
	if st == nil {
		return File{}, cmp.Or(err, f.notFound())
	}
	fd, err := os.Open(f.root.Path(f.target))
	if err != nil {
		return File{}, err
	}
	defer fd.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, fd)
	users, usersErr := f.root.Users()
	groups, groupsErr := f.root.Groups()
	modified, _ := st.Mtim.Unix()
	return File{
		Path:       f.asked,
		Size:       size,
		SHA256:     fmt.Sprintf("%x", sum.Sum(nil)),
		Digest:     digest(f.target, string(sum.Sum(nil))),
		Mode:       fmt.Sprintf("%04o", st.Mode&0o7777),
		Owner:      users.Name(int(st.Uid)),
		Group:      groups.Name(int(st.Gid)),
		UID:        int(st.Uid),
		GID:        int(st.Gid),
		ModifiedAt: modified,
	}, errors.Join(err, usersErr, groupsErr)
}

// An Edit is a change that has been checked, and not yet made.
type Edit struct {
	// Path is the name that changes, with no link in its directory.
	Path string
	Size int
	// Do makes the change unless check, which it calls as late as it can, fails.
	Do func(check func() error) error
}

// Write replaces the file atomically with what a resources.FileForm asks for, and
// keeps what it leaves out. It makes the directories above it.
func (f *Path) Write(form resources.Values) (Edit, error) {
	st, err := f.stat()
	if err != nil {
		return Edit{}, err
	}
	keepsContent := !form.Has("content") && !form.Has("content_base64")
	if keepsContent && st == nil {
		return Edit{}, resources.Invalid{{Field: "content", Code: resources.Required, Message: "is required for a new file"}}
	}
	next := openwrt.NewFile([]byte(form.Get("content")), 0o644)
	if st == nil {
		next.UID, next.GID = os.Getuid(), os.Getgid()
	} else {
		next.Access = openwrt.Access{Mode: fileMode(st.Mode), UID: int(st.Uid), GID: int(st.Gid)}
	}
	if err := f.setAccess(&next.Access, form); err != nil {
		return Edit{}, err
	}
	if form.Has("content_base64") {
		next.Data, _ = base64.StdEncoding.DecodeString(form.Get("content_base64")) // the form has checked it
	}
	if !keepsContent && st != nil && st.Size == int64(len(next.Data)) {
		old, _ := f.root.ReadFile(f.target)
		keepsContent = old.Sum() == next.Sum() // spare the flash
	}
	if keepsContent {
		return Edit{Path: f.target, Do: AfterCheck(func() error { return f.root.SetAccess(f.target, next.Access) })}, nil
	}
	return Edit{Path: f.target, Size: len(next.Data), Do: func(check func() error) error {
		if err := f.root.MkdirAll(path.Dir(f.target), 0o755); err != nil {
			return err
		}
		return f.root.WriteFileIf(f.target, next, check)
	}}, nil
}

// AfterCheck is the Do of an edit that has one step.
func AfterCheck(step func() error) func(check func() error) error {
	return func(check func() error) error {
		if err := check(); err != nil {
			return err
		}
		return step()
	}
}

func (f *Path) setAccess(access *openwrt.Access, form resources.Values) error {
	var faults resources.Invalid
	lookUp := func(field string, load func() (openwrt.Accounts, error), into *int) error {
		if form.Get(field) == "" {
			return nil
		}
		accounts, err := load()
		id, known := accounts.ID(form.Get(field))
		*into = id
		if !known {
			faults.Add(field, resources.Conflict, "does not exist on the router")
		}
		return err
	}
	if bits, err := strconv.ParseUint(form.Get("mode"), 8, 12); err == nil {
		access.Mode = fileMode(uint32(bits))
	}
	err := errors.Join(lookUp("owner", f.root.Users, &access.UID), lookUp("group", f.root.Groups, &access.GID))
	return cmp.Or(err, faults.Err())
}

var specialModes = map[uint32]fs.FileMode{
	syscall.S_ISUID: fs.ModeSetuid,
	syscall.S_ISGID: fs.ModeSetgid,
	syscall.S_ISVTX: fs.ModeSticky,
}

func fileMode(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits) & fs.ModePerm
	for bit, flag := range specialModes {
		if bits&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

// Remove deletes the file or, as rm does, the link that the path names.
func (f *Path) Remove() (Edit, error) {
	if st, err := f.stat(); err != nil || st == nil && f.entry == f.target {
		return Edit{}, cmp.Or(err, f.notFound())
	}
	return Edit{Path: f.entry, Do: AfterCheck(func() error { return f.root.Remove(f.entry) })}, nil
}
