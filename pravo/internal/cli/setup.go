package cli

import (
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
	cmd := &cobra.Command{Use: "init", Short: "Install and lock the providers, and generate their definitions", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&o.Upgrade, "upgrade", false, "take the newest versions that are allowed, not the locked ones")
	cmd.Flags().BoolVar(&o.Offline, "offline", false, "ask no registry, and take what the local caches have")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if _, err := config.Evaluate(p.options(p.catalog())); err != nil {
			p.out.Printf("Configuration does not load yet; generating schemas for the declared providers first.\n")
		}
		if err := p.catalog().Init(cmd.Context(), o); err != nil {
			return asLoadError(err)
		}
		_, err := p.load()
		if fault, ok := errors.AsType[*config.Error](err); err != nil && (!ok || !fault.NeedsTag()) {
			return err
		} else if err != nil {
			p.warn("%v", err)
		}
		return emit(p, map[string]bool{"initialised": true}, func() { p.out.Printf("pravo has been initialised. Run \"pravo plan\" to see what it would do.\n") })
	}
	return cmd
}

func (p *program) genCommand() *cobra.Command {
	return &cobra.Command{Use: "gen", Short: "Generate the providers' definitions again", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		if err := p.catalog().Generate(); err != nil {
			return asLoadError(err)
		}
		return emit(p, map[string]bool{"generated": true}, func() {})
	}}
}

func (p *program) validateCommand() *cobra.Command {
	return &cobra.Command{Use: "validate", Short: "Check the configuration, without a state or a provider", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		root, err := p.load()
		if err == nil {
			err = root.CheckEphemeral()
		}
		if err != nil {
			return err
		}
		return emit(p, map[string]bool{"valid": true}, func() { p.out.Printf("The configuration is valid.\n") })
	}}
}

func (p *program) providersCommand() *cobra.Command {
	type instance struct {
		Key     string `json:"key"`
		Source  string `json:"source"`
		Version string `json:"version"`
		Path    string `json:"path"`
	}
	cmd := &cobra.Command{Use: "providers", Short: "List the provider instances", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		root, err := p.load()
		if err != nil {
			return err
		}
		all := []instance{}
		for _, t := range root.Spec.Tasks {
			if i := t.Instance; t.Mode == engine.Provider {
				all = append(all, instance{i.Key, i.Source, i.Version, i.Path})
			}
		}
		return emit(p, all, func() {
			for _, i := range all {
				p.out.Printf("%s = %s v%s\n", i.Key, install.ShortName(i.Source), i.Version)
			}
		})
	}}
	cmd.AddCommand(&cobra.Command{Use: "lock", Short: "Add the signed checksums of all platforms to the lock file", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := p.catalog().Init(cmd.Context(), install.InitOptions{Hashes: true}); err != nil {
				return asLoadError(err)
			}
			return emit(p, map[string]bool{"locked": true}, func() {})
		},
	})
	return cmd
}

func (p *program) schemaCommand() *cobra.Command {
	return &cobra.Command{Use: "schema TYPE", Short: "Print the definition of a resource, data source or ephemeral", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			imports, err := config.Imports(p.Dir)
			if err != nil {
				return asLoadError(err)
			}
			found, text := map[string]*plugin.Schema{}, ""
			for _, i := range imports {
				provider, err := p.catalog().Resolve(i.Declaration)
				if err != nil {
					return err
				}
				for n, c := range []*plugin.Catalogue{provider.Schemas.Resources, provider.Schemas.Data, provider.Schemas.Ephemerals} {
					if s, err := c.Get(args[0]); err == nil {
						kind := []string{"Resource", "Data", "Ephemeral"}[n]
						found[strings.ToLower(kind)], text = s, text+config.Definition(i.Source, kind, args[0], s, install.RefinementsOf(i.Source))
					}
				}
			}
			if text == "" {
				return fmt.Errorf("no provider that is imported has a type %s", args[0])
			}
			return emit(p, found, func() { p.out.Printf("%s", text) })
		},
	}
}
