package install

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/format"
	"github.com/hashicorp/go-version"

	"github.com/uapi/uapi/pravo/config"
)

// A lock is by source. It keeps providers that are no longer imported, as their records may still need them.
type lock map[string]*lockEntry

type lockEntry struct {
	Version     string `json:"version"`
	Constraints string `json:"constraints"`
	// Hashes are those of the archives, by OS_ARCH.
	Hashes map[string]string `json:"hashes"`
	// Files are the hashes of what the archives hold, for the platforms that have downloaded theirs.
	Files map[string]string `json:"files"`
}

func (c *Catalog) readLock() (lock, error) {
	data, err := os.ReadFile(filepath.Join(c.Dir, config.LockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return lock{}, nil
	}
	file := struct {
		Providers lock `json:"providers"`
	}{lock{}}
	if err == nil {
		err = cuecontext.New().CompileBytes(data, cue.Filename(config.LockFile)).Decode(&file)
	}
	for source, entry := range file.Providers {
		if entry == nil {
			entry = new(lockEntry)
		}
		if _, invalid := version.NewSemver(entry.Version); invalid != nil {
			err = fmt.Errorf("%s has no valid version", source)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", config.LockFile, err)
	}
	return file.Providers, nil
}

func (c *Catalog) writeLock(l lock) error {
	var text strings.Builder
	text.WriteString("// Written by pravo init. Commit it.\n")
	for _, source := range slices.Sorted(maps.Keys(l)) {
		entry := l[source]
		fmt.Fprintf(&text, "\nproviders: %q: {\nversion: %q\n", source, entry.Version)
		if entry.Constraints != "" {
			fmt.Fprintf(&text, "constraints: %q\n", entry.Constraints)
		}
		writeHashes(&text, "hashes", entry.Hashes)
		if len(entry.Files) > 0 {
			writeHashes(&text, "files", entry.Files)
		}
		text.WriteString("}\n")
	}
	data, err := format.Source([]byte(text.String()), format.Simplify())
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(c.Dir, config.LockFile), data)
}

func writeHashes(text *strings.Builder, label string, hashes map[string]string) {
	text.WriteString(label + ": {")
	for _, platform := range slices.Sorted(maps.Keys(hashes)) {
		fmt.Fprintf(text, "\n%q: %q\n", platform, hashes[platform])
	}
	text.WriteString("}\n")
}

// majorOnly finds "~> 3", to which go-version gives no upper bound. OpenTofu reads it as "~> 3.0".
var majorOnly = regexp.MustCompile(`(~>\s*v?\d+)(\s*(,|$))`)

// allows takes any release for no constraint, and a pre-release only if it is asked for.
func allows(constraint, candidate string) (bool, error) {
	wanted, err := version.NewConstraint(majorOnly.ReplaceAllString(cmp.Or(constraint, ">= 0"), "${1}.0${2}"))
	if err != nil {
		return false, fmt.Errorf(`$version must be a constraint such as "~> 3.6": %w`, err)
	}
	v, invalid := version.NewSemver(candidate)
	return invalid == nil && wanted.Check(v), nil
}

// newest returns "" if none is allowed.
func newest(constraint string, candidates []string) (string, error) {
	var best *version.Version
	for _, candidate := range candidates {
		ok, err := allows(constraint, candidate)
		if err != nil {
			return "", err
		}
		if !ok {
			continue
		}
		v := version.Must(version.NewSemver(candidate)) // only a valid one is allowed
		if best == nil || v.GreaterThan(best) {
			best = v
		}
	}
	if best == nil {
		return "", nil
	}
	return best.Original(), nil
}
