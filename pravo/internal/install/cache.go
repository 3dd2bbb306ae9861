package install

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/uapi/uapi/pravo/config"
)

const (
	platform = runtime.GOOS + "_" + runtime.GOARCH
	// terraformHost has the same providers as config.DefaultHost, and is the name that most caches use.
	terraformHost = "registry.terraform.io"
	// hashFile says which archive a directory of pravo's own cache came from.
	hashFile = ".archive-hash"
	// maxUnpacked is several times the largest provider.
	maxUnpacked = 4 << 30
)

// shelves returns the directories that hold a source's versions. The first is pravo's own.
func (c *Catalog) shelves(source string) (dirs []string) {
	for _, cache := range []string{filepath.Join(c.home(), "providers"), c.Getenv("TF_PLUGIN_CACHE_DIR"), filepath.Join(c.Getenv("HOME"), ".terraform.d", "plugin-cache")} {
		if cache == "" {
			continue
		}
		dirs = append(dirs, filepath.Join(cache, source))
		if rest, ok := strings.CutPrefix(source, config.DefaultHost); ok {
			dirs = append(dirs, filepath.Join(cache, terraformHost+rest))
		}
	}
	return dirs
}

func programIn(dir string) string {
	entries, _ := os.ReadDir(dir) // a missing one has none
	for _, e := range entries {
		name := filepath.Join(dir, e.Name())
		if info, err := os.Stat(name); err == nil && strings.HasPrefix(e.Name(), "terraform-provider-") && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return name
		}
	}
	return ""
}

// cached returns the program of a locked version, or "". It notes the archive's hash in the entry, where that is known.
func (c *Catalog) cached(source string, entry *lockEntry) (string, error) {
	for _, shelf := range c.shelves(source) {
		dir := filepath.Join(shelf, entry.Version, platform)
		program := programIn(dir)
		if program == "" {
			continue
		}
		if hash, err := os.ReadFile(filepath.Join(dir, hashFile)); err == nil {
			if err := entry.accept(platform, string(hash)); err != nil {
				return "", fmt.Errorf("%s: %w", dir, err)
			}
		}
		return filepath.Abs(program)
	}
	return "", nil
}

func (e *lockEntry) accept(platform, hash string) error {
	if locked := e.Hashes[platform]; locked != "" && locked != hash {
		return fmt.Errorf("version %s for %s has %s, but %s says %s; nothing was installed", e.Version, platform, hash, config.LockFile, locked)
	}
	if e.Hashes == nil {
		e.Hashes = map[string]string{}
	}
	e.Hashes[platform] = hash
	return nil
}

func (c *Catalog) cachedVersions(source string) (versions []string) {
	for _, shelf := range c.shelves(source) {
		entries, _ := os.ReadDir(shelf) // a missing one has none
		for _, e := range entries {
			if programIn(filepath.Join(shelf, e.Name(), platform)) != "" {
				versions = append(versions, e.Name())
			}
		}
	}
	return versions
}

// unpack puts an archive that has been checked into pravo's cache, whole or not at all.
func unpack(archive, hash, dir string) error {
	zipped, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer zipped.Close()
	var size uint64
	for _, f := range zipped.File {
		if size += min(f.UncompressedSize64, maxUnpacked); size >= maxUnpacked || !filepath.IsLocal(f.Name) || !f.Mode().IsRegular() && !f.Mode().IsDir() {
			return fmt.Errorf("the archive is too large, or holds a link or a path outside itself: %q", f.Name)
		}
	}
	temp, err := os.MkdirTemp(filepath.Dir(dir), ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := errors.Join(os.CopyFS(temp, zipped), os.WriteFile(filepath.Join(temp, hashFile), []byte(hash), 0o644), os.Chmod(temp, 0o755)); err != nil {
		return err
	}
	for _, f := range zipped.File {
		if strings.HasPrefix(f.Name, "terraform-provider-") { // some archives carry no modes
			err = errors.Join(err, os.Chmod(filepath.Join(temp, f.Name), 0o755))
		}
	}
	if programIn(temp) == "" {
		return errors.Join(err, errors.New("the archive holds no provider"))
	}
	if err := os.Rename(temp, dir); err != nil && programIn(dir) == "" { // or another init was faster
		return err
	}
	return nil
}
