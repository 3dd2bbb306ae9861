package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/pravo/config"
	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/install"
	"github.com/uapi/uapi/pravo/internal/render"
	"github.com/uapi/uapi/pravo/internal/routers"
	"github.com/uapi/uapi/pravo/state"
)

func (p *program) catalog() *install.Catalog {
	warn := func(message string) { p.warn("%s", render.Clean(message)) }
	return &install.Catalog{Host: p.Host, Sibling: p.Sibling, Out: p.out, Warn: warn}
}

func (p *program) options(catalog *install.Catalog) config.Options {
	return config.Options{Dir: p.Dir, Tags: p.tags, SysTags: p.sysTags, Resolve: catalog.Resolve}
}

// load is the stages evaluate, discover and graph.
func (p *program) load() (*config.Root, error) {
	catalog := p.catalog()
	root, err := config.Load(p.options(catalog))
	if err != nil {
		return nil, asLoadError(err)
	}
	hides := root.Spec.Hides
	root.Spec.Hides = func(addr string) error { return asLoadError(hides(addr)) }
	for _, t := range root.Spec.Tasks {
		if t.Mode != engine.Provider {
			continue
		}
		if catalog.Outdated(t.Instance.Provider) {
			p.warn(`the definitions of %s are of another version than %s; run "pravo gen"`,
				t.Instance.Source, t.Instance.Version)
		}
		var guard routers.Settings
		if err := root.Setting(t, "$guard", &guard); err != nil {
			return nil, asLoadError(err)
		}
		if t.Instance.Source == routers.Source {
			t.Instance.Guard = guard.Guard(p.Host)
			t.Instance.VersionsWriteOnly = true
		}
	}
	p.logLoaded(root.Spec)
	return root, nil
}

func (p *program) logLoaded(spec *engine.Spec) {
	counts, imports := map[engine.Mode]int{}, 0
	for _, t := range spec.Tasks {
		counts[t.Mode]++
		if t.Import != "" {
			imports++
		}
		for _, dep := range t.Deps {
			p.log.Log(context.Background(), levelTrace, "edge", "from", t.Addr, "to", dep.Addr)
		}
	}
	p.log.Debug("loaded",
		"dir", p.Dir,
		"managed", counts[engine.Managed],
		"data", counts[engine.Data],
		"ephemeral", counts[engine.Ephemeral],
		"calls", counts[engine.Call],
		"outputs", counts[engine.Output],
		"providers", counts[engine.Provider],
		"moves", len(spec.Moves),
		"imports", imports,
	)
}

func (p *program) warn(format string, args ...any) {
	p.err.Printf("%s %s\n", p.err.Paint(render.Yellow, "Warning:"), render.Clean(fmt.Sprintf(format, args...)))
}

// openState needs the root only to evaluate, so that a state can be mended while its providers cannot be had.
func (p *program) openState(ctx context.Context) (*state.State, error) {
	root, err := config.Evaluate(p.options(p.catalog()))
	if err != nil {
		return nil, asLoadError(err)
	}
	return root.State.Open(ctx, p.Dir)
}

// A session is a root with its state and engine.
type session struct {
	*engine.Engine
	root     *config.Root
	progress *render.Progress
}

func (p *program) begin(ctx context.Context) (*session, error) {
	root, err := p.load()
	if err == nil {
		err = root.CheckEphemeral()
	}
	if err != nil {
		return nil, err
	}
	parallel, err := strconv.Atoi(cmp.Or(p.Getenv("PRAVO_PARALLELISM"), "10"))
	if err != nil || parallel < 1 || parallel > 1000 {
		return nil, errors.New("PRAVO_PARALLELISM must be a number from 1 to 1000")
	}
	catalog := p.catalog()
	s := &session{root: root, progress: &render.Progress{Out: p.out, Err: p.err}}
	s.Engine = &engine.Engine{
		Spec:     root.Spec,
		Origin:   p.origin,
		Log:      p.log,
		Parallel: parallel,
		Getenv:   p.lookupEnv,
		Report:   s.progress.Report,
		Undeclared: func(source string) (*engine.Instance, error) {
			return p.undeclaredProvider(catalog, source)
		},
		OpenState: func(ctx context.Context, where state.Settings) (*state.State, error) {
			return where.Open(ctx, p.Dir)
		},
	}
	p.track(s.Engine)
	s.State, err = root.State.Open(ctx, p.Dir)
	return s, err
}

// undeclaredProvider has no configuration, and so the default guard.
func (p *program) undeclaredProvider(catalog *install.Catalog, source string) (*engine.Instance, error) {
	provider, err := catalog.Resolve(config.Declaration{Source: source})
	if err != nil {
		return nil, fmt.Errorf(`%w; declare the provider again to delete this, or forget it with "pravo state rm"`, err)
	}
	i := &engine.Instance{Provider: provider}
	if source == routers.Source {
		i.Guard = routers.Settings{}.Guard(p.Host)
	}
	return i, nil
}

func (p *program) lookupEnv(name string) (string, bool) {
	set := slices.ContainsFunc(p.Host.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return p.Getenv(name), set
}
