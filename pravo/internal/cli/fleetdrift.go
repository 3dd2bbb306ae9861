package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
	"github.com/uapi/uapi/pravo/internal/fleetview"
)

func (f *fleetProgram) fleetDriftCommand() *cobra.Command {
	var all, detailed bool
	run := func(ctx context.Context, _ []string) error { return f.showDrift(ctx, all, detailed) }
	cmd := command("drift", "Show what was changed, deleted or added on the routers by hand", cobra.NoArgs, run)
	f.routerFlags(cmd)
	cmd.Flags().BoolVar(&f.allowOlder, "allow-older", false, allowOlderUsage)
	cmd.Flags().BoolVar(&all, "all", false, "also list what was there before the first apply")
	cmd.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 if there is drift")
	return cmd
}

func (f *fleetProgram) showDrift(ctx context.Context, all, detailed bool) error {
	core, hosts, board, err := f.beginReading()
	if err != nil {
		return err
	}
	core.Thorough, core.NoDryRun = true, true
	passes, err := core.Plan(ctx, hosts)
	board.Clear()
	if err != nil {
		return err
	}
	drifts, results, drifted := []rollout.Drift{}, []rollout.Result{}, false
	for _, p := range passes {
		d := p.Drift(all)
		drifts, results = append(drifts, d), append(results, d.Result)
		drifted = drifted || d.Outcome == rollout.Drifted
	}
	err = emit(f.program, map[string][]rollout.Drift{"hosts": drifts}, func() { fleetview.Drifts(f.out, drifts) })
	return cmp.Or(err, f.verdict(results, detailed && drifted))
}
