package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/internal/checkout"
	"github.com/uapi/uapi/pravo/internal/fleet/bindfile"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
	"github.com/uapi/uapi/pravo/internal/fleetview"
)

func (f *fleetProgram) fleetTokenCommand() *cobra.Command {
	var r rollout.Rotation
	run := func(ctx context.Context, _ []string) error { return f.rotateTokens(ctx, r) }
	cmd := command("rotate", "Give each binding a new token, and end the old one", cobra.NoArgs, run)
	f.routerFlags(cmd)
	flags := cmd.Flags()
	flags.IntVar(&r.Parallel, "parallel", 16, "`hosts` to keep busy")
	flags.BoolVar(&r.KeepOld, "keep-old", false, "store the new token, and let the old one work until --finish")
	flags.BoolVar(&r.OnlyFinish, "finish", false, "only end the old tokens of rotations that have begun")
	cmd.MarkFlagsMutuallyExclusive("keep-old", "finish")
	// Other commands take --env. Whoever tries it here is told the way.
	flags.StringVar(&f.server.env, "env", "", "")
	flags.Lookup("env").Hidden = true
	return group("token", "Look after the tokens of the bindings", cmd)
}

func (f *fleetProgram) rotateTokens(ctx context.Context, r rollout.Rotation) error {
	switch {
	case f.server.env != "":
		return errors.New("a server does not rotate its bindings; rotate the file that you bound with --keep-old, " +
			`run "pravo env bind" with it, and then rotate it with --finish`)
	case f.bindings == "":
		return errors.New("name the file that holds the tokens with --bindings or PRAVO_BINDINGS")
	case r.Parallel < 1:
		return errors.New("--parallel must be at least 1")
	}
	r.File = bindfile.New(f.existing(f.bindings))
	if err := r.File.Editable(); err != nil {
		return err
	}
	release, err := r.File.Claim()
	if errors.Is(err, bindfile.ErrClaimed) {
		return fmt.Errorf("another run is rotating the tokens of %s; try again when it has ended", f.bindings)
	}
	if err != nil {
		return err
	}
	defer release()
	// It is not refused, since a filter such as git-crypt may encrypt the file on its way into git.
	if f.bindings != defaultBindings && checkout.Tracks(f.existing(f.bindings)) {
		f.warnAll([]string{f.bindings + ` is in git, which would get its new tokens too; take it out with "git rm --cached"`})
	}

	f.allowOlder = true // nothing of the checkout is applied
	core, hosts, board, err := f.beginStage("Rotating the tokens of")
	if err != nil {
		return err
	}
	rotated, err := core.Rotate(ctx, hosts, r)
	board.Clear()
	if len(rotated) == 0 && err != nil {
		return err
	}
	// After an interrupt too, it matters which hosts have a new token.
	var results []rollout.Result
	for _, h := range rotated {
		results = append(results, h.Result)
	}
	shown := emit(f.program, map[string][]rollout.Rotatee{"hosts": rotated}, func() { fleetview.Rotation(f.out, rotated) })
	return cmp.Or(err, shown, f.verdict(results, false))
}
