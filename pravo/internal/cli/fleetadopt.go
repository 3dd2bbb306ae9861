package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/internal/fleet/importer"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
)

func (f *fleetProgram) adoptCommand() *cobra.Command {
	return command("adopt HOST 'Type[name]'", "Keep one hand edit in a host layer", cobra.ExactArgs(2), f.adopt)
}

func (f *fleetProgram) adopt(ctx context.Context, args []string) error {
	host, id := args[0], args[1]
	core, p, err := f.planOne(ctx, host)
	if err != nil {
		return err
	}
	source, err := core.ReadKept(ctx, p.Manifest)
	if err != nil {
		return err
	}
	im := importer.New(core.Resolver.Repository)
	adoption, err := im.Adopt(source, p.Plan, id)
	if err != nil {
		return err
	}
	files := map[string][]byte{adoption.File: adoption.Text}
	if _, err := im.With(files).Resolve(p.Manifest.Host); err != nil {
		return fmt.Errorf("nothing was written, as the edit does not fit the other layers:\n%w", err)
	}
	if err := f.writeFiles(files); err != nil {
		return err
	}
	f.warnAll(adoption.Warnings)
	if err := f.reportWritten(files, map[string][]string{host: adoption.Secrets}); err != nil {
		return err
	}

	if core, p, err = f.planOne(ctx, host); err != nil {
		return err
	}
	if slices.Contains(p.Changed(), adoption.Resource) {
		return fmt.Errorf("%s still differs, in a bound secret or in a field that a higher layer sets; "+
			`see "pravo fleet plan --host %s"`, adoption.Resource, host)
	}
	return core.Remember(ctx, p)
}

func (f *fleetProgram) planOne(ctx context.Context, host string) (*rollout.Fleet, *rollout.Pass, error) {
	core, passes, err := f.planAnew(ctx, []string{host})
	switch {
	case err != nil:
		return nil, nil, err
	case passes[0].Outcome == rollout.Unbound:
		return nil, nil, fmt.Errorf("host %s is unbound; give it a binding with --bindings", host)
	case passes[0].Plan == nil:
		return nil, nil, fmt.Errorf("%s: %s", host, passes[0].Error)
	default:
		return core, passes[0], nil
	}
}
