package install

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/config"
)

const (
	platform = runtime.GOOS + "_" + runtime.GOARCH
	// terraformHost has the same providers as config.DefaultHost, and is the name that most caches use.
	terraformHost = "registry.terraform.io"
	// hashFile says which archive a directory of pravo's own cache came from.
	hashFile = ".archive-hash"
	// programPrefix begins the name of a provider's program.
	programPrefix = "terraform-provider-"
	// maxUnpacked is several times the largest provider.
	maxUnpacked = 4 << 30
)

// errAltered is of a provider in pravo's own cache.
var errAltered = errors.New(`its files are not known to be the locked ones; run "pravo init" to download it again`)

func (c *Catalog) ownCache() string { return filepath.Join(c.home(), "providers") }

// cacheDirs returns the directories that hold a source's versions. The first is pravo's own.
func (c *Catalog) cacheDirs(source string) (dirs []string) {
	// OpenTofu fills its caches under names in lower case.
	names := slices.Compact([]string{source, strings.ToLower(source)})
	shared := filepath.Join(c.Getenv("HOME"), ".terraform.d", "plugin-cache")
	for _, cache := range []string{c.ownCache(), c.Getenv("TF_PLUGIN_CACHE_DIR"), shared} {
		if cache == "" {
			continue
		}
		for _, name := range names {
			dirs = append(dirs, filepath.Join(cache, name))
			if rest, ok := strings.CutPrefix(name, config.DefaultHost); ok {
				dirs = append(dirs, filepath.Join(cache, terraformHost+rest))
			}
		}
	}
	return dirs
}

func programIn(dir string) string {
	entries, _ := os.ReadDir(dir) // a missing one has none
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), programPrefix) {
			continue
		}
		name := filepath.Join(dir, e.Name())
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return name
		}
	}
	return ""
}

// cached returns the program of a locked version, or "", and whether it is from pravo's own cache. The other caches
// are taken unchecked: they may hold Terraform's build of a version, which is not OpenTofu's.
func (c *Catalog) cached(source string, entry *lockEntry) (program string, own bool, err error) {
	for _, parent := range c.cacheDirs(source) {
		dir := filepath.Join(parent, entry.Version, platform)
		program = programIn(dir)
		if program == "" {
			continue
		}
		own = strings.HasPrefix(parent, c.ownCache()+string(filepath.Separator))
		if err := entry.checkCached(dir, own); err != nil {
			return "", own, fmt.Errorf("%s: %w", dir, err)
		}
		program, err = filepath.Abs(program)
		return program, own, err
	}
	return "", false, nil
}

// checkCached goes by the files if the lock has their hash. An older lock has only the archive's, which is compared
// with the note beside the program, and added to an entry that has none.
func (e *lockEntry) checkCached(dir string, own bool) error {
	if locked := e.Files[platform]; own && locked != "" {
		hash, err := hashOfFiles(dir)
		if err != nil || hash != locked {
			return errors.Join(errAltered, err)
		}
		return nil
	}
	note, err := os.ReadFile(filepath.Join(dir, hashFile))
	if err == nil {
		return e.accept(platform, string(note))
	}
	if own && e.Hashes[platform] != "" {
		return errAltered
	}
	return nil
}

// hashOfFiles is the "h1:" hash of Go's modules, which OpenTofu also locks.
func hashOfFiles(dir string) (string, error) {
	files := os.DirFS(dir)
	var names []string
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != hashFile {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	slices.Sort(names)
	list := sha256.New()
	for _, name := range names {
		file, err := files.Open(name)
		if err != nil {
			return "", err
		}
		sum := sha256.New()
		_, err = io.Copy(sum, file)
		file.Close()
		if err != nil {
			return "", err
		}
		fmt.Fprintf(list, "%x  %s\n", sum.Sum(nil), name)
	}
	return "h1:" + base64.StdEncoding.EncodeToString(list.Sum(nil)), nil
}

func (e *lockEntry) accept(platform, hash string) error {
	if locked := e.Hashes[platform]; locked != "" && locked != hash {
		return fmt.Errorf("version %s for %s has %s, but %s says %s; nothing was installed",
			e.Version, platform, hash, config.LockFile, locked)
	}
	if e.Hashes == nil {
		e.Hashes = map[string]string{}
	}
	e.Hashes[platform] = hash
	return nil
}

func (c *Catalog) cachedVersions(source string) (versions []string) {
	for _, parent := range c.cacheDirs(source) {
		entries, _ := os.ReadDir(parent) // a missing one has none
		for _, e := range entries {
			if programIn(filepath.Join(parent, e.Name(), platform)) != "" {
				versions = append(versions, e.Name())
			}
		}
	}
	return versions
}

// unpack puts an archive that has been checked into pravo's cache, whole or not at all, and locks its files.
func unpack(archive, dir string, entry *lockEntry) error {
	zipped, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer zipped.Close()
	var size uint64
	for _, f := range zipped.File {
		size += min(f.UncompressedSize64, maxUnpacked)
		plain := f.Mode().IsRegular() || f.Mode().IsDir()
		if size >= maxUnpacked || !filepath.IsLocal(f.Name) || !plain {
			return fmt.Errorf("the archive is too large, or holds a link or a path outside itself: %q", f.Name)
		}
	}
	temp, err := os.MkdirTemp(filepath.Dir(dir), ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	note := []byte(entry.Hashes[platform])
	err = errors.Join(
		os.CopyFS(temp, zipped),
		os.WriteFile(filepath.Join(temp, hashFile), note, 0o644),
		os.Chmod(temp, 0o755),
	)
	if err != nil {
		return err
	}
	for _, f := range zipped.File {
		if strings.HasPrefix(f.Name, programPrefix) { // some archives carry no modes
			err = errors.Join(err, os.Chmod(filepath.Join(temp, f.Name), 0o755))
		}
	}
	if programIn(temp) == "" {
		return errors.Join(err, errors.New("the archive holds no provider"))
	}
	hash, err := hashOfFiles(temp)
	if err != nil {
		return err
	}
	if locked := entry.Files[platform]; locked != "" && locked != hash {
		return fmt.Errorf("the files of version %s have %s, but %s says %s; nothing was installed",
			entry.Version, hash, config.LockFile, locked)
	}
	if entry.Files == nil {
		entry.Files = map[string]string{}
	}
	entry.Files[platform] = hash
	return replaceDir(temp, dir, hash)
}

// replaceDir leaves a directory that has the right files already, as another pravo may be running its program.
func replaceDir(temp, dir, hash string) error {
	isRight := func() bool {
		found, err := hashOfFiles(dir)
		return err == nil && found == hash && programIn(dir) != ""
	}
	if isRight() {
		return os.Rename(filepath.Join(temp, hashFile), filepath.Join(dir, hashFile))
	}
	old := temp + ".old"
	defer os.RemoveAll(old)
	if err := os.Rename(dir, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(temp, dir); err != nil && !isRight() { // or another init was faster
		return err
	}
	return nil
}
