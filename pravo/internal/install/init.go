package install

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue/format"

	"github.com/uapi/uapi/pravo/config"
	"github.com/uapi/uapi/pravo/internal/routers"
	"github.com/uapi/uapi/pravo/plugin"
)

// InitOptions say how versions are chosen.
type InitOptions struct {
	// Upgrade ignores the locked versions. Offline asks no registry.
	Upgrade, Offline bool
	// Hashes asks the registry for the checksums of all platforms, even of what is installed.
	Hashes bool
}

// Init installs and locks the providers that the root imports, and generates their definitions.
func (c *Catalog) Init(ctx context.Context, o InitOptions) error {
	imports, err := config.Imports(c.Dir)
	if err != nil {
		return err
	}
	locked, err := c.readLock()
	if err != nil {
		return err
	}
	for _, i := range imports {
		p, err := c.locate(i.Declaration)
		if err == nil && p == nil {
			locked[i.Source], err = c.install(ctx, i.Declaration, locked[i.Source], o)
		}
		if err != nil {
			return fmt.Errorf("provider %s: %w", i.Source, err)
		}
	}
	if len(locked) > 0 {
		if err := c.writeLock(locked); err != nil {
			return err
		}
	}
	c.resolved = nil
	return c.Generate()
}

// install returns the entry to lock. The one that is locked now may be nil.
func (c *Catalog) install(
	ctx context.Context, d config.Declaration, entry *lockEntry, o InitOptions,
) (_ *lockEntry, err error) {
	var from *registry // nil until it is needed
	if entry == nil || o.Upgrade {
		if !o.Offline {
			if from, err = c.registryOf(ctx, d.Source); err != nil {
				return nil, err
			}
		}
		chosen, err := c.choose(ctx, d, from)
		if err != nil {
			return nil, err
		}
		if entry == nil || entry.Version != chosen {
			entry = &lockEntry{Version: chosen}
		}
	} else if ok, err := allows(d.Version, entry.Version); !ok && d.Version != "" {
		return nil, cmp.Or(err, lockedOtherwise(entry, d))
	}
	entry.Constraints = d.Version

	program, own, err := c.cached(d.Source, entry)
	if errors.Is(err, errAltered) && !o.Offline {
		err = nil // the download replaces it
	}
	switch {
	case err != nil || program != "" && (o.Offline || from == nil && !o.Hashes):
		return entry, err
	case o.Offline:
		return nil, fmt.Errorf("version %s is locked, and is in none of the local caches", entry.Version)
	}

	if from == nil {
		if from, err = c.registryOf(ctx, d.Source); err != nil {
			return nil, err
		}
	}
	b, err := from.verified(ctx, entry)
	// Only a download shows which files the archive holds, so the hash of a cached copy is never locked.
	if err != nil || program != "" && (!own || entry.Files[platform] != "") {
		return entry, err
	}
	fmt.Fprintf(c.Out, "Downloading %s v%s\n", ShortName(d.Source), entry.Version)
	return entry, b.download(ctx, filepath.Join(c.cacheDirs(d.Source)[0], entry.Version, platform), entry)
}

// choose returns the newest version that is allowed. With no registry it looks in the local caches.
func (c *Catalog) choose(ctx context.Context, d config.Declaration, from *registry) (_ string, err error) {
	candidates, where := c.cachedVersions(d.Source), "the local caches have"
	if from != nil {
		where = "the registry has"
		if candidates, err = from.versions(ctx); err != nil {
			return "", err
		}
	}
	chosen, err := newest(d.Version, candidates)
	if err == nil && chosen == "" {
		err = fmt.Errorf("%s no version for %s that matches %q", where, platform, cmp.Or(d.Version, "any"))
	}
	return chosen, err
}

// ShortName leaves out the default registry.
func ShortName(source string) string {
	return strings.TrimPrefix(strings.TrimPrefix(source, config.DefaultHost+"/"), "pravo.dev/")
}

// RefinementsOf returns what is known of a provider beyond its schemas.
func RefinementsOf(source string) config.Refinements {
	if source == routers.Source {
		return routers.Refinements()
	}
	return config.Refinements{}
}

// Generate writes the packages that the root imports from pravo.dev, and lists the providers.
func (c *Catalog) Generate() error {
	imports, err := config.Imports(c.Dir)
	if err != nil {
		return err
	}
	module, err := c.ensureModule()
	if err == nil {
		err = replaceFile(filepath.Join(module, "cue.mod/gen/pravo.dev/pravo/pravo_gen.cue"), []byte(config.Builtins))
	}
	if err != nil {
		return err
	}
	var lines []string
	for _, i := range imports {
		p, err := c.Resolve(i.Declaration)
		if err != nil {
			return err
		}
		text, err := config.Definitions(p, RefinementsOf(p.Source))
		formatted, invalid := format.Source([]byte(text))
		if err = cmp.Or(err, invalid); err == nil {
			err = replaceFile(definitionsFile(module, i), formatted)
		}
		if err != nil {
			return fmt.Errorf("the definitions of %s: %w", p.Source, err)
		}
		lines = append(lines, fmt.Sprintf("  %s = %s v%s\n", path.Base(p.Source), ShortName(p.Source), p.Version))
	}
	slices.Sort(lines)
	_, err = fmt.Fprint(c.Out, "Providers:\n", cmp.Or(strings.Join(slices.Compact(lines), ""), "  (none)\n"))
	return err
}

func definitionsFile(module string, i config.Import) string {
	return filepath.Join(module, "cue.mod/gen", i.ImportPath, config.PackageName(i.Source)+"_gen.cue")
}

// Outdated reports whether a provider's definitions were generated from another version.
func (c *Catalog) Outdated(p *plugin.Provider) bool {
	name := config.Import{
		Declaration: config.Declaration{Source: p.Source},
		ImportPath:  "pravo.dev/providers/" + strings.Replace(ShortName(p.Source), ":", "_", 1),
	}
	file, err := os.Open(definitionsFile(config.ModuleRoot(c.Dir), name))
	if err != nil {
		return false
	}
	defer file.Close()
	header, _ := bufio.NewReader(file).ReadString('\n')
	return strings.TrimSpace(header) != strings.TrimSpace(config.Header(p))
}

func (c *Catalog) ensureModule() (string, error) {
	if module := config.ModuleRoot(c.Dir); module != "" {
		return module, nil
	}
	name := strings.ToLower(filepath.Base(c.Dir))
	name = strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(name, "-"), "-")
	// error() needs the language of v0.14.
	text := fmt.Sprintf("module: %q\nlanguage: version: \"v0.14.0\"\n", "pravo.local/"+cmp.Or(name, "root"))
	if err := replaceFile(filepath.Join(c.Dir, "cue.mod", "module.cue"), []byte(text)); err != nil {
		return "", err
	}
	_, err := fmt.Fprintln(c.Out, "Created cue.mod/module.cue")
	return c.Dir, err
}
