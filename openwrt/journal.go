package openwrt

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// The journal holds what it takes to undo the transactions under way:
//
//	PACKAGE.old    the file as it was
//	PACKAGE.json   the entry, named after the transaction's first package
//
// Both are durable before any package is replaced, and removing the entry is
// what ends the transaction. The package locks keep the names apart.
const (
	journalDir    = "/etc/uapi/journal"
	journalFormat = 1
)

// ErrForeignWrite means that a file was not put back, because someone else has
// written it since.
var ErrForeignWrite = errors.New("another program has written it since, so it was left alone")

type entry struct {
	Format  int         `json:"format"`
	Files   []entryFile `json:"files"`
	Reloads Reloads     `json:"reloads"`
}

type entryFile struct {
	Package string `json:"package"`
	Old     string `json:"old_sha256"` // empty if the file was absent
	New     string `json:"new_sha256"`
	Access
}

func savedPath(pkg string) string { return journalDir + "/" + pkg + ".old" }
func (e entry) path() string      { return journalDir + "/" + e.Files[0].Package + ".json" }

func (e entry) packages() []string {
	names := make([]string, len(e.Files))
	for i, f := range e.Files {
		names[i] = f.Package
	}
	return names
}

// Unsettled returns the packages of transactions that have not ended, whether
// running or cut short. Locking them undoes the latter.
func (r Root) Unsettled() ([]string, error) {
	entries, err := r.entries()
	var packages []string
	for _, e := range entries {
		packages = union(packages, e.packages())
	}
	return packages, err
}

func (r Root) entriesOn(packages []string) ([]entry, error) {
	entries, err := r.entries()
	return slices.DeleteFunc(entries, func(e entry) bool {
		return !slices.ContainsFunc(e.Files, func(f entryFile) bool { return slices.Contains(packages, f.Package) })
	}), err
}

func (r Root) entries() ([]entry, error) {
	names, err := r.List(journalDir)
	var entries []entry
	for _, name := range names {
		if !strings.HasSuffix(name, ".json") {
			continue
		}
		f, readErr := r.ReadFile(journalDir + "/" + name)
		err = errors.Join(err, readErr)
		// An entry that does not parse was never synced, so its transaction
		// replaced nothing. The next one on that package overwrites it.
		var e entry
		if f == nil || json.Unmarshal(f.Data, &e) != nil {
			continue
		}
		if e.Format != journalFormat || len(e.Files) == 0 {
			const unknown = "%s/%s is not a journal entry of format %d; run the release that wrote it, or remove it"
			err = errors.Join(err, fmt.Errorf(unknown, journalDir, name, journalFormat))
			continue
		}
		entries = append(entries, e)
	}
	return entries, err
}

func (r Root) record(e entry, old map[string]*File) error {
	if err := r.MkdirAll(journalDir, 0o700); err != nil {
		return err
	}
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	files := map[string]*File{e.path(): NewFile(data, 0o600)}
	for _, f := range e.Files {
		if was := old[f.Package]; was != nil {
			files[savedPath(f.Package)] = was
		}
	}
	return r.createAll(journalDir, files)
}

// putBack undoes a dead transaction. A foreign write is newer than it, and stands.
func (r Root) putBack(e entry) error {
	for _, f := range e.Files {
		if err := r.putBackFile(f); err != nil && !errors.Is(err, ErrForeignWrite) {
			return fmt.Errorf("undo an interrupted write: %w", err)
		}
	}
	return nil
}

func (r Root) putBackFile(f entryFile) error {
	c := r.SeizeConfig(f.Package)
	defer c.Close()
	now, err := c.Read()
	switch sum := now.Sum(); {
	case err != nil:
		return err
	case sum == f.Old:
		// An earlier attempt may have stopped between its rename and its sync.
		return c.Sync()
	case sum != f.New:
		return fmt.Errorf("%s: %w", ConfigPath(f.Package), ErrForeignWrite)
	case f.Old == "":
		return c.Remove()
	default:
		return c.PutBack(savedPath(f.Package), f.Access)
	}
}

func (r Root) forget(e entry) error {
	if err := r.unlink(e.path()); err != nil {
		return err
	}
	// Also if it was gone already: the attempt that removed it may have failed here.
	if err := r.Sync(journalDir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, f := range e.Files {
		_ = r.unlink(savedPath(f.Package)) // nothing reads a copy without its entry
	}
	return nil
}
