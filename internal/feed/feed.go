// Package feed reads the routers' packages from what "make feed" writes, in a directory or at a URL.
//
// It hands out only bytes that a signed index vouches for. It must not know how they get to a router.
package feed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"sync"
)

// A Manager is a router's package manager.
type Manager string

// The managers.
const (
	APK  Manager = "apk"
	Opkg Manager = "opkg"
)

// A File has a name without a directory, which needs no quotes in a shell.
type File struct {
	Name string
	Data []byte
}

// A Package is a file that a Manager installs.
type Package struct {
	// Name is that of the package and of its program.
	Name string
	File File
	// InstalledSize is the bytes of its files.
	InstalledSize int64
}

// A Bundle is all that one kind of router needs. Many callers share it, so it must not be changed.
type Bundle struct {
	Manager Manager
	Arch    string
	// Version is that of both packages, such as 3.10.0-r1.
	Version string
	// Packages are apply-confirm and then uapi, which needs it.
	Packages []Package
	// Index lists the packages. Key has signed it, and belongs in the Manager's directory of keys.
	Index, Key File
}

var (
	packageNames = []string{"apply-confirm", "uapi"}
	// plainName admits nothing that means something in a path, a URL or a shell.
	plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)
)

// A Feed is safe for concurrent use. It keeps each Bundle that it has read, so open one for each job.
type Feed struct {
	source source
	// trusted is the text of the caller's keys. Without any, the feed's own are taken.
	trusted []byte

	mu    sync.Mutex
	slots map[kind]*slot
}

type kind struct {
	manager Manager
	arch    string
}

// A slot's bundle belongs to whoever has put a value in turn.
type slot struct {
	turn   chan struct{}
	bundle *Bundle
}

// String holds no credentials.
func (f *Feed) String() string { return f.source.String() }

// Bundle reads and checks the packages for a DISTRIB_ARCH. After a failure, the next call tries again.
func (f *Feed) Bundle(ctx context.Context, manager Manager, arch string) (*Bundle, error) {
	if !plainName.MatchString(arch) {
		return nil, fmt.Errorf("%q is not the name of an architecture", arch)
	}
	s := f.slot(kind{manager, arch})
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if s.bundle != nil {
		return s.bundle, nil
	}
	bundle, err := f.read(ctx, manager, arch)
	if err != nil {
		return nil, fmt.Errorf("the feed %s: %w", f, err)
	}
	s.bundle = bundle
	return bundle, nil
}

func (f *Feed) slot(k kind) *slot {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.slots[k] == nil {
		f.slots[k] = &slot{turn: make(chan struct{}, 1)}
	}
	return f.slots[k]
}

func (f *Feed) read(ctx context.Context, manager Manager, arch string) (*Bundle, error) {
	var readIndex func(context.Context, string) (*index, error)
	switch manager {
	case APK:
		readIndex = f.apkIndex
	case Opkg:
		readIndex = f.opkgIndex
	default:
		return nil, fmt.Errorf("it has no packages for the package manager %q", manager)
	}
	index, err := readIndex(ctx, arch)
	if err != nil {
		return nil, err
	}
	bundle := &Bundle{Manager: manager, Arch: arch, Index: index.file, Key: index.key}
	for _, name := range packageNames {
		e, err := index.find(name, arch)
		if err != nil {
			return nil, err
		}
		if bundle.Version != "" && bundle.Version != e.version {
			return nil, fmt.Errorf("its packages are of two versions, %s and %s; build it again", bundle.Version, e.version)
		}
		path := index.dir + "/" + e.file
		data, err := f.source.read(ctx, path, maxPackage)
		if err != nil {
			return nil, err
		}
		if !index.matches(data, e.sum) {
			return nil, fmt.Errorf("%s is not the file that the signed index lists; copy or build the feed again", path)
		}
		bundle.Version = e.version
		bundle.Packages = append(bundle.Packages, Package{name, File{e.file, data}, e.installedSize})
	}
	return bundle, nil
}

// indexFile takes a missing index for a missing architecture.
func (f *Feed) indexFile(ctx context.Context, dir, name, arch string) (File, error) {
	data, err := f.source.read(ctx, dir+"/"+name, maxIndex)
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, fmt.Errorf("it has no packages for %s, since %s/%s is missing; "+
			`build them with "make feed ARCHES=%[1]s", and give the directory dist as --feed`, arch, dir, name)
	}
	return File{name, data}, err
}

// keys returns the text of the keys that may have signed an index. The feed keeps its own at path.
func (f *Feed) keys(ctx context.Context, path string) ([]byte, error) {
	if f.trusted != nil {
		return f.trusted, nil
	}
	return f.source.read(ctx, path, maxKeys)
}

func notSigned(path string) error {
	return fmt.Errorf("%s is not signed by the feed's key; if you gave a key, check that it is this feed's, "+
		"and otherwise copy or build the feed again", path)
}
