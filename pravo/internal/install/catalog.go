// Package install finds, downloads and locks a root's providers, and writes their CUE definitions.
package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/pravo/config"
	"github.com/uapi/uapi/pravo/internal/atomicfile"
	"github.com/uapi/uapi/pravo/internal/routers"
	"github.com/uapi/uapi/pravo/plugin"
)

// devVersion is that of a provider that is not locked.
const devVersion = "dev"

// A Catalog is the providers of one root. It asks the network only in Init.
type Catalog struct {
	routers.Host
	// Sibling finds a program that comes with pravo.
	Sibling func(name string) (string, error)
	// Out takes what Init has to say.
	Out io.Writer
	// Warn takes its warnings, which may quote a registry.
	Warn func(message string)

	mu       sync.Mutex
	resolved map[config.Declaration]*plugin.Provider
}

func (c *Catalog) home() string {
	return cmp.Or(c.Getenv("PRAVO_HOME"), filepath.Join(c.Getenv("HOME"), ".pravo"))
}

// Resolve returns an installed provider with its schemas.
func (c *Catalog) Resolve(d config.Declaration) (*plugin.Provider, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.resolved[d]; p != nil {
		return p, nil
	}
	p, err := c.locate(d)
	if err == nil && p == nil {
		p, err = c.locked(d)
	}
	if err == nil {
		p.Dir, p.Env = c.Dir, c.Env
		err = c.describe(p)
	}
	if err != nil {
		return nil, fmt.Errorf("provider %s: %w", d.Source, err)
	}
	if c.resolved == nil {
		c.resolved = map[config.Declaration]*plugin.Provider{}
	}
	c.resolved[d] = p
	return p, nil
}

// locate returns nil for a provider that comes from a registry.
func (c *Catalog) locate(d config.Declaration) (p *plugin.Provider, err error) {
	if p, err = c.attached(d); p != nil || err != nil {
		return p, err
	}
	p = &plugin.Provider{Source: d.Source, Version: devVersion, Path: d.Path}
	switch {
	case d.Path != "":
		if !filepath.IsAbs(d.Path) {
			p.Path = filepath.Join(c.Dir, d.Path)
		}
	case d.Source == routers.Source:
		p.Version = release.Version
		p.Path, err = c.Sibling(programPrefix + path.Base(d.Source))
	case strings.HasPrefix(d.Source, config.BuiltinPrefix):
		err = errors.New("the only one that comes with pravo is uapi")
	default:
		return nil, nil
	}
	return p, err
}

var errNotInstalled = errors.New(`it is not installed; run "pravo init"`)

func (c *Catalog) locked(d config.Declaration) (*plugin.Provider, error) {
	lock, err := c.readLock()
	if err != nil {
		return nil, err
	}
	entry := lock[d.Source]
	if entry == nil {
		return nil, errNotInstalled
	}
	if ok, err := allows(d.Version, entry.Version); err != nil {
		return nil, err
	} else if !ok {
		return nil, fmt.Errorf("%w, which reads only a literal $version", lockedOtherwise(entry, d))
	}
	program, _, err := c.cached(d.Source, entry)
	if program == "" {
		return nil, cmp.Or(err, errNotInstalled)
	}
	return &plugin.Provider{Source: d.Source, Version: entry.Version, Path: program}, nil
}

func lockedOtherwise(entry *lockEntry, d config.Declaration) error {
	return fmt.Errorf(`version %s is locked, and $version asks for %s; run "pravo init --upgrade"`,
		entry.Version, d.Version)
}

// cachedSchemas returns nil unless the file holds them.
func cachedSchemas(file string) *plugin.Schemas {
	data, err := os.ReadFile(file)
	var schemas plugin.Schemas
	if err != nil || json.Unmarshal(data, &schemas) != nil || schemas.Provider == nil {
		return nil
	}
	return &schemas
}

// describe takes the schemas from the cache, or else from the provider.
func (c *Catalog) describe(p *plugin.Provider) error {
	name := p.Version
	if p.Attach == nil && (p.Version == devVersion || p.Source == routers.Source) {
		// Its version does not tell one build from the next.
		info, err := os.Stat(p.Path)
		if err != nil {
			return err
		}
		name += fmt.Sprintf("-%x", sha256.Sum256(fmt.Append(nil, p.Path, info.Size(), info.ModTime().UnixNano())))[:13]
	}
	file := filepath.Join(c.home(), "schemas", p.Source, name+".json")
	if cached := cachedSchemas(file); cached != nil && p.Attach == nil {
		p.Schemas = cached
		return nil
	}
	client, err := p.Start(context.Background())
	if err != nil {
		return err
	}
	defer client.Close()
	if p.Schemas, err = client.Schemas(context.Background()); err != nil || p.Attach != nil {
		return err
	}
	if data, err := json.Marshal(p.Schemas); err == nil {
		_ = replaceFile(file, data) // without a cache it is only slower
	}
	return nil
}

// replaceFile makes the directories above it.
func replaceFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(name, data, 0o644)
}
