package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/config"
	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/install"
	"github.com/uapi/uapi/pravo/plugin"
)

func (p *program) initCommand() *cobra.Command {
	var o install.InitOptions
	run := func(ctx context.Context, _ []string) error { return p.initialise(ctx, o) }
	cmd := command("init", "Install and lock the providers, and generate their definitions", cobra.NoArgs, run)
	cmd.Flags().BoolVar(&o.Upgrade, "upgrade", false, "take the newest versions that are allowed, not the locked ones")
	cmd.Flags().BoolVar(&o.Offline, "offline", false, "ask no registry, and take what the local caches have")
	return cmd
}

func (p *program) initialise(ctx context.Context, o install.InitOptions) error {
	if _, err := config.Evaluate(p.options(p.catalog())); err != nil {
		p.out.Printf("Configuration does not load yet; generating schemas for the declared providers first.\n")
	}
	if err := p.catalog().Init(ctx, o); err != nil {
		return asLoadError(err)
	}
	if _, err := p.load(); err != nil {
		fault, ok := errors.AsType[*config.Error](err)
		if !ok || !fault.NeedsTag() {
			return err
		}
		p.warn("%v", err)
	}
	return emit(p, map[string]bool{"initialised": true}, func() {
		p.out.Printf("pravo has been initialised. Run \"pravo plan\" to see what it would do.\n")
	})
}

func (p *program) genCommand() *cobra.Command {
	return command("gen", "Generate the providers' definitions again", cobra.NoArgs, p.generate)
}

func (p *program) generate(context.Context, []string) error {
	if err := p.catalog().Generate(); err != nil {
		return asLoadError(err)
	}
	return emit(p, map[string]bool{"generated": true}, func() {})
}

func (p *program) validateCommand() *cobra.Command {
	return command("validate", "Check the configuration, without a state or a provider", cobra.NoArgs, p.validateRoot)
}

func (p *program) validateRoot(context.Context, []string) error {
	root, err := p.load()
	if err != nil {
		return err
	}
	if err := root.CheckEphemeral(); err != nil {
		return err
	}
	return emit(p, map[string]bool{"valid": true}, func() { p.out.Printf("The configuration is valid.\n") })
}

func (p *program) providersCommand() *cobra.Command {
	lock := command("lock", "Add the signed checksums of all platforms to the lock file", cobra.NoArgs, p.lockProviders)
	cmd := command("providers", "List the provider instances", cobra.NoArgs, p.listProviders)
	cmd.AddCommand(lock)
	return cmd
}

func (p *program) listProviders(context.Context, []string) error {
	type instance struct {
		Key     string `json:"key"`
		Source  string `json:"source"`
		Version string `json:"version"`
		Path    string `json:"path"`
	}
	root, err := p.load()
	if err != nil {
		return err
	}
	all := []instance{}
	for _, t := range root.Spec.Tasks {
		if t.Mode == engine.Provider {
			i := t.Instance
			all = append(all, instance{i.Key, i.Source, i.Version, i.Path})
		}
	}
	return emit(p, all, func() {
		for _, i := range all {
			p.out.Printf("%s = %s v%s\n", i.Key, install.ShortName(i.Source), i.Version)
		}
	})
}

func (p *program) lockProviders(ctx context.Context, _ []string) error {
	if err := p.catalog().Init(ctx, install.InitOptions{Hashes: true}); err != nil {
		return asLoadError(err)
	}
	return emit(p, map[string]bool{"locked": true}, func() {})
}

func (p *program) schemaCommand() *cobra.Command {
	const short = "Print the definition of a resource, data source or ephemeral"
	return command("schema TYPE", short, cobra.ExactArgs(1), p.printSchema)
}

func (p *program) printSchema(_ context.Context, args []string) error {
	typ := args[0]
	imports, err := config.Imports(p.Dir)
	if err != nil {
		return asLoadError(err)
	}
	found := map[string]*plugin.Schema{}
	var text strings.Builder
	for _, i := range imports {
		provider, err := p.catalog().Resolve(i.Declaration)
		if err != nil {
			return err
		}
		look := func(kind string, in *plugin.Catalogue) {
			if s, err := in.Get(typ); err == nil {
				found[strings.ToLower(kind)] = s
				text.WriteString(config.Definition(i.Source, kind, typ, s, install.RefinementsOf(i.Source)))
			}
		}
		look("Resource", provider.Schemas.Resources)
		look("Data", provider.Schemas.Data)
		look("Ephemeral", provider.Schemas.Ephemerals)
	}
	if len(found) == 0 {
		return fmt.Errorf("no provider that is imported has a type %s", typ)
	}
	return emit(p, found, func() { p.out.Printf("%s", text.String()) })
}
