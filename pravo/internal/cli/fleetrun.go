package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/uapi/uapi/pravo/env"
	"github.com/uapi/uapi/pravo/fleet"
	"github.com/uapi/uapi/pravo/internal/fleetview"
)

type fleetOptions struct {
	fleet.Rollout
	policies           []string
	detailed, approved bool
}

func (f *fleetProgram) runFlags(cmd *cobra.Command, o *fleetOptions, applies bool) {
	f.selectionFlags(cmd)
	policyFlag(cmd.Flags(), &o.policies)
	cmd.Flags().BoolVar(&o.detailed, "detailed-exitcode", false, "exit with 2 if there are changes")
	cmd.Flags().BoolVar(&f.takeOver, "take-over", false, "accept a router that is another host's or another fleet's")
	cmd.Flags().BoolVar(&f.allowOlder, "allow-older", false, "accept a router that has a later revision than this one")
	if !applies {
		return
	}
	flags, usual := cmd.Flags(), fleet.DefaultRollout()
	flags.IntVar(&o.Canaries, "canary", usual.Canaries, "`hosts` that get each change before any other")
	flags.IntVar(&o.Parallel, "parallel", usual.Parallel, "`hosts` to keep busy")
	flags.IntVar(&o.MaxFailures, "max-failures", usual.MaxFailures, "start no other once this many `hosts` have failed")
	cmd.PreRunE = func(*cobra.Command, []string) error { return o.Check() }
}

const envUsage = "run on a pravo server, in the environment with this `name`"

func (f *fleetProgram) passCommand(use, short string, apply bool) *cobra.Command {
	var o fleetOptions
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		if f.server.env != "" {
			return f.remotePass(cmd, o, apply)
		}
		all, err := f.open()
		if err != nil {
			return err
		}
		return f.pass(cmd.Context(), all, o, apply)
	}}
	f.runFlags(cmd, &o, apply)
	f.server.flags(cmd.Flags(), envUsage)
	if apply {
		cmd.Flags().BoolVar(&o.approved, "auto-approve", false, "do not ask")
	}
	return cmd
}

func (f *fleetProgram) pass(ctx context.Context, all *fleet.Fleet, o fleetOptions, apply bool) error {
	policies, err := f.loadPolicies(o.policies)
	if err != nil {
		return err
	}
	hosts, err := all.Repository.Select(f.hosts, f.labels)
	if err != nil {
		return err
	}
	board := fleetview.NewBoard(f.out, f.live())
	all.Progress = board.Tell
	passes, err := all.Plan(ctx, hosts)
	board.Clear()
	if err != nil {
		return err
	}
	planned := fleet.Reports(passes)
	if !f.json {
		fleetview.Plans(f.out, planned)
	}
	if err = fleet.Judge(passes, policies); err == nil && apply && anyPlanned(planned) && !o.approved {
		err = f.confirm(ctx)
	}
	if err != nil {
		return err
	}
	if apply {
		board.Verbose = true
		all.Apply(ctx, passes, o.Rollout)
		board.Clear()
	}
	result := env.Pass{Revision: all.Revision, Hosts: fleet.Reports(passes)}
	return f.closePass(result, apply, o.detailed && anyPlanned(planned))
}

// live is true if progress can be redrawn in place.
func (p *program) live() bool { return !p.json && term.IsTerminal(int(p.Stdout.Fd())) }

func anyPlanned(reports []fleet.Report) bool {
	return slices.ContainsFunc(reports, func(r fleet.Report) bool { return r.Outcome == fleet.Planned })
}

// closePass lets unbound hosts pass, unless they were asked for by name or are all that there is.
func (f *fleetProgram) closePass(result env.Pass, applied, changes bool) error {
	err := emit(f.program, result, func() {
		if applied || len(result.Hosts) > 1 {
			fleetview.Table(f.out, result.Hosts)
		}
	})
	bad, unbound := 0, 0
	for _, r := range result.Hosts {
		if r.Outcome == fleet.Unbound {
			unbound++
		} else if !slices.Contains([]fleet.Outcome{fleet.Converged, fleet.Planned, fleet.Applied}, r.Outcome) {
			bad++
		}
	}
	if len(f.hosts) > 0 || unbound == len(result.Hosts) {
		bad += unbound
	}
	switch {
	case bad > 0:
		return &reported{fmt.Errorf("%d of %d hosts did not come through", bad, len(result.Hosts))}
	case changes:
		return errChanges
	default:
		return err
	}
}

func (f *fleetProgram) reconcileCommand() *cobra.Command {
	o := fleetOptions{approved: true, Rollout: fleet.Rollout{Hold: true}}
	var interval time.Duration
	var mode string
	cmd := &cobra.Command{Use: "reconcile", Short: "Run passes for ever, from the newest commit", Args: cobra.NoArgs}
	f.runFlags(cmd, &o, true)
	cmd.Flags().DurationVar(&interval, "interval", 5*time.Minute, "`time` between passes")
	o.MaxRemovals = cmd.Flags().Int("max-removals", 10, "hold a host that would lose more `objects`")
	cmd.Flags().StringVar(&mode, "mode", "observe", "observe only reports; enforce applies")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if mode != "observe" && mode != "enforce" || interval <= 0 {
			return errors.New("--mode must be observe or enforce, and --interval a time such as 5m")
		}
		for first := true; ; first = false {
			tree, revision, err := fleet.ReadCommitted(f.Dir)
			var all *fleet.Fleet
			if err == nil {
				all, err = f.openTree(tree, revision)
			}
			if err != nil && first {
				return err
			} else if err == nil {
				err = f.pass(cmd.Context(), all, o, mode == "enforce")
			}
			if cmd.Context().Err() == nil {
				f.conclude(err) // a bad commit must not end the loop
			}
			select {
			case <-cmd.Context().Done():
				return nil
			case <-time.After(interval):
			}
		}
	}
	return cmd
}

func (f *fleetProgram) statusCommand() *cobra.Command {
	cmd := command("status", "Show each host's last pass, without asking it", cobra.NoArgs, f.status)
	f.selectionFlags(cmd)
	f.server.flags(cmd.Flags(), envUsage)
	return cmd
}

func (f *fleetProgram) status(ctx context.Context, _ []string) error {
	if f.server.env != "" {
		return f.remoteStatus(ctx)
	}
	all, err := f.open()
	if err != nil {
		return err
	}
	hosts, err := all.Repository.Select(f.hosts, f.labels)
	if err != nil {
		return err
	}
	statuses, err := all.Statuses(ctx, hosts)
	if err != nil {
		return err
	}
	return emit(f.program, statuses, func() { fleetview.Statuses(f.out, statuses) })
}
