package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/internal/feed"
	"github.com/uapi/uapi/internal/upgradewire"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
	"github.com/uapi/uapi/pravo/internal/fleetview"
)

type upgradeOptions struct {
	fleetOptions
	daemons, dryRun bool
	feed            feed.Config
	rollout.UpgradeOptions
}

func (f *fleetProgram) upgradeCommand() *cobra.Command {
	var o upgradeOptions
	run := func(ctx context.Context, _ []string) error {
		if !o.daemons {
			return errors.New("say what to upgrade: --daemons")
		}
		return f.upgradeDaemons(ctx, o)
	}
	const short = "Replace the routers' daemons; the old ones come back unless the new one is reached"
	cmd := command("upgrade --daemons", short, cobra.NoArgs, run)
	f.routerFlags(cmd)
	rolloutFlags(cmd, &o.fleetOptions)
	flags := cmd.Flags()
	flags.BoolVar(&o.daemons, "daemons", false, "upgrade uapi and apply-confirm")
	flags.StringVar(&o.feed.Place, "feed", "", feed.PlaceUsage)
	flags.StringVar(&o.feed.KeyFile, "feed-key", "", feed.KeyUsage)
	flags.BoolVar(&o.approved, "auto-approve", false, "do not ask")
	flags.BoolVar(&o.dryRun, "dry-run", false, "only show what would be upgraded")
	flags.BoolVar(&o.AllowDowngrade, "allow-downgrade", false, "accept a feed that is older than a router's daemons")
	flags.Int64Var(&o.Timeout, "timeout", upgradewire.DefaultTimeout,
		"`seconds` from the start of the new daemons until they are rolled back")
	flags.Int64Var(&o.Steady, "steady", upgradewire.DefaultSteady,
		"`seconds` for which the new daemons must run before the ack")
	return cmd
}

func (f *fleetProgram) upgradeDaemons(ctx context.Context, o upgradeOptions) (err error) {
	if o.Steady < 1 || o.Timeout <= o.Steady || o.Timeout > upgradewire.MaxTimeout {
		return fmt.Errorf("--steady must be at least 1, and --timeout more than that and at most %d",
			upgradewire.MaxTimeout)
	}
	if o.Feed, err = feed.Open(o.feed.OrEnv(f.Getenv)); err != nil {
		return err
	}
	f.allowOlder = true // nothing of the checkout is applied
	core, hosts, board, err := f.beginReading()
	if err != nil {
		return err
	}
	u, err := core.PlanUpgrade(ctx, hosts, o.UpgradeOptions)
	board.Clear()
	if err != nil {
		return err
	}
	show := func() { fleetview.Upgrade(f.out, u) }
	if waiting := len(u.Waiting()); waiting > 0 && !o.dryRun {
		if !f.json {
			show()
		}
		if !o.approved {
			if err := f.confirm(ctx); err != nil {
				return err
			}
		}
		board.Verbose = true
		board.Begin("Upgrading", waiting)
		core.Upgrade(ctx, u, rollout.Schedule(o.Rollout))
		board.Clear()
	}
	return cmp.Or(emit(f.program, u, show), f.verdict(u.Results(), false))
}
