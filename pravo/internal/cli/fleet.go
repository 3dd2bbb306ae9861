package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/config"
	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/fleet"
	"github.com/uapi/uapi/pravo/internal/fleetview"
	"github.com/uapi/uapi/pravo/internal/render"
	"github.com/uapi/uapi/pravo/internal/routers"
	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// defaultFleetState is in the repository, which ignores it.
const defaultFleetState = ".pravo/state"

type fleetProgram struct {
	*program
	bindings, states string
	hosts, labels    []string
	server           remote
}

func (p *program) fleetCommand() *cobra.Command {
	f := &fleetProgram{program: p, server: remote{program: p}}
	cmd := group("fleet", "Bring many routers into line with layers of YAML",
		&cobra.Command{Use: "validate", Short: "Resolve and check every host, offline", Args: cobra.NoArgs, RunE: f.validate},
		&cobra.Command{Use: "resolve HOST", Short: "Print a host's manifest", Args: cobra.ExactArgs(1), RunE: f.resolve},
		&cobra.Command{Use: "explain HOST 'Type[name]'", Short: "Say where each value came from", Args: cobra.ExactArgs(2), RunE: f.explain},
		f.passCommand("plan", "Show what an apply would do", false), f.passCommand("apply", "Plan, and roll the changes out in waves", true),
		f.reconcileCommand(), f.statusCommand(), f.importCommand(),
	)
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.bindings, "bindings", p.Getenv("PRAVO_BINDINGS"), "YAML `file` that says where the hosts are (PRAVO_BINDINGS)")
	flags.StringVar(&f.states, "state", cmp.Or(p.Getenv("PRAVO_FLEET_STATE"), defaultFleetState), "`directory` or s3:// URL of the hosts' states (PRAVO_FLEET_STATE)")
	return cmd
}

func (f *fleetProgram) selectionFlags(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.hosts, "host", nil, "only the host with this `name`; repeatable")
	cmd.Flags().StringSliceVar(&f.labels, "select", nil, "only the hosts with this label, as `key=value`; repeatable")
}

// routerProvider has no default router.
func (p *program) routerProvider() (*plugin.Provider, error) {
	provider, err := p.catalog().Resolve(config.Declaration{Source: routers.Source})
	if err != nil {
		return nil, err
	}
	return fleet.WithoutDefaults(provider), nil
}

// open reads the working tree.
func (f *fleetProgram) open() (*fleet.Fleet, error) {
	if s := f.server; s.api != "" || s.token != "" || s.org != "" {
		return nil, errors.New("--api, --token and --org need --env")
	}
	tree, err := fleet.ReadDir(f.Dir)
	if err != nil {
		return nil, err
	}
	all, err := f.openTree(tree, fleet.Revision{})
	if err != nil {
		return nil, err
	}
	var warnings []string
	all.Revision, warnings, err = all.Repository.RevisionIn(f.Dir)
	f.warnAll(warnings)
	return all, err
}

func (f *fleetProgram) openTree(tree fleet.Tree, revision fleet.Revision) (*fleet.Fleet, error) {
	provider, err := f.routerProvider()
	if err != nil {
		return nil, err
	}
	all := &fleet.Fleet{Revision: revision, Provider: provider, Origin: f.origin, Log: f.log, Started: func(e *engine.Engine) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.engines = append(f.engines, e)
	}}
	if all.OpenState, err = f.stateOpener(); err != nil {
		return nil, err
	}
	if f.bindings != "" {
		if all.Bindings, err = fleet.ReadBindings(f.existing(f.bindings), f.Getenv); err != nil {
			return nil, err
		}
	}
	all.Repository, err = fleet.Load(tree, provider.Schemas)
	return all, err
}

// existing prefers the root's directory, and otherwise takes the name as the shell completed it.
func (p *program) existing(name string) string {
	if _, err := os.Stat(p.file(name)); err != nil {
		return name
	}
	return p.file(name)
}

func (f *fleetProgram) stateOpener() (func(context.Context, string) (*state.State, error), error) {
	if !strings.HasPrefix(f.states, "s3://") {
		ignore := sync.OnceFunc(func() {
			if dir := f.file(path.Dir(defaultFleetState)); f.states == defaultFleetState && os.MkdirAll(dir, 0o700) == nil {
				_ = os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644) // without it git only lists the state as untracked
			}
		})
		return func(ctx context.Context, host string) (*state.State, error) {
			ignore()
			return state.Settings{Path: filepath.Join(f.states, host)}.Open(ctx, f.Dir)
		}, nil
	}
	u, err := url.Parse(f.states)
	if err != nil {
		return nil, errors.New("--state must be a directory, or s3://BUCKET/PREFIX?endpoint=URL&region=NAME&path_style=true&profile=NAME")
	}
	q := u.Query()
	return func(ctx context.Context, host string) (*state.State, error) {
		return state.Settings{
			Backend: "s3", Bucket: u.Host, Prefix: path.Join(u.Path, host),
			Endpoint: q.Get("endpoint"), Region: q.Get("region"), Profile: q.Get("profile"), PathStyle: q.Get("path_style") == "true",
		}.Open(ctx, f.Dir)
	}, nil
}

func (f *fleetProgram) validate(*cobra.Command, []string) error {
	all, err := f.open()
	if err != nil {
		return err
	}
	repo := all.Repository
	if _, err := repo.Resolve(repo.Hosts...); err != nil {
		return err
	}
	return emit(f.program, map[string]int{"hosts": len(repo.Hosts), "layers": len(repo.Layers)}, func() {
		f.out.Printf("Valid: %s, %s.\n", render.Count(len(repo.Hosts), "host", "hosts"), render.Count(len(repo.Layers), "layer", "layers"))
	})
}

func (f *fleetProgram) manifestOf(host string) (*fleet.Fleet, *fleet.Manifest, error) {
	all, err := f.open()
	if err != nil {
		return nil, nil, err
	}
	hosts, err := all.Repository.Select([]string{host}, nil)
	if err != nil {
		return nil, nil, err
	}
	manifests, err := all.Repository.Resolve(hosts...)
	return all, manifests[0], err
}

func (f *fleetProgram) resolve(_ *cobra.Command, args []string) error {
	all, m, err := f.manifestOf(args[0])
	if err != nil {
		return err
	}
	resolved := m.Describe(all.Revision)
	return emit(f.program, resolved, func() { fleetview.Manifest(f.out, resolved) })
}

func (f *fleetProgram) explain(_ *cobra.Command, args []string) error {
	all, m, err := f.manifestOf(args[0])
	if err != nil {
		return err
	}
	e, err := all.Repository.Explain(m, args[1])
	if err != nil {
		return err
	}
	return emit(f.program, e, func() { fleetview.Explanation(f.out, e) })
}

func (f *fleetProgram) importCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{Use: "import HOST", Short: "Write a running router as a layer for its host", Args: cobra.ExactArgs(1)}
	cmd.Flags().BoolVar(&force, "force", false, "replace an earlier import")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		host := args[0]
		if !fleet.HostName.MatchString(host) {
			return errors.New("a host's name has up to 63 letters, digits, ., _ and -")
		}
		all, err := f.open()
		if err != nil {
			return err
		}
		dir := filepath.Join("hosts", host)
		layer := filepath.Join(dir, "imported", "layer.yaml")
		if _, err := os.Stat(f.file(layer)); err == nil && !force {
			return fmt.Errorf("%s exists already; --force replaces it", layer)
		}
		text, warnings, err := all.Import(cmd.Context(), host)
		if err != nil {
			return err
		}
		files := map[string][]byte{layer: text}
		if all.Repository.Host(host) == nil {
			files[filepath.Join(dir, "imported", "host.yaml")], err = fleet.Format(fleet.NewDocument("Host", host))
		}
		for name, data := range files {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(f.file(name)), 0o755), os.WriteFile(f.file(name), data, 0o644))
		}
		for _, warning := range warnings {
			f.warn("%s", warning)
		}
		if err = cmp.Or(err, f.recordImport(cmd.Context(), host)); err != nil {
			return err
		}
		return emit(f.program, slices.Sorted(maps.Keys(files)), func() { f.out.Printf("Wrote %s.\n", strings.Join(slices.Sorted(maps.Keys(files)), " and ")) })
	}
	return cmd
}

// recordImport lets the state know the anonymous sections before anyone edits their documents. It writes to no router.
func (f *fleetProgram) recordImport(ctx context.Context, host string) error {
	all, m, err := f.manifestOf(host)
	if err != nil {
		return err
	}
	passes, err := all.Plan(ctx, []*fleet.Host{m.Host})
	if err == nil && passes[0].Outcome == fleet.Converged {
		all.Apply(ctx, passes, fleet.Rollout{})
	} else if err == nil {
		f.warn(`other layers also select %s, or its plan has failed; see "pravo fleet plan --host %[1]s"`, host)
	}
	return err
}
