package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/config"
	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/render"
	"github.com/uapi/uapi/pravo/state"
)

// edit changes records under their locks, unless they have changed since they were read.
func (p *program) edit(ctx context.Context, s *state.State, summary string, was, next map[string]*state.Record) error {
	txn, addrs := p.origin.Begin("edit"), []string{}
	for addr, r := range next {
		addrs = append(addrs, addr)
		if r != nil {
			addrs = append(addrs, r.Addr)
		}
	}
	txn.Summary = summary
	err := s.Edit(ctx, txn, addrs, func() error {
		if open, err := s.Windows(ctx); err != nil || len(open) > 0 {
			return cmp.Or(err, errors.New(`an apply has left a window unsettled; run "pravo plan" first`))
		}
		for _, addr := range addrs {
			now, err := s.Record(ctx, addr)
			if err != nil || fmt.Sprint(now.Stamp()) != fmt.Sprint(was[addr].Stamp()) {
				return cmp.Or(err, fmt.Errorf("%s has just changed; try again", addr))
			}
		}
		for addr, r := range next {
			if err := s.Replace(ctx, txn, "edit", was[addr], r); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return emit(p, txn, func() { p.out.Printf("%s. [txn %s]\n", summary, txn.ID) })
}

func (p *program) forget(ctx context.Context, s *state.State, args []string) (err error) {
	was, next := map[string]*state.Record{}, map[string]*state.Record{}
	for _, addr := range args {
		if was[addr], err = s.Record(ctx, addr); was[addr] == nil {
			return cmp.Or(err, noRecord(addr))
		}
		next[addr] = nil
	}
	return p.edit(ctx, s, "Forgot "+strings.Join(args, ", "), was, next)
}

func (p *program) move(ctx context.Context, s *state.State, args []string) error {
	to := cue.ParsePath(args[1])
	if to.Err() != nil || len(to.Selectors()) == 0 {
		return fmt.Errorf("%s is no address; write one such as lan.dhcp, aps[0] or sites.\"eu-1\"", args[1])
	}
	records, err := s.Records(ctx)
	if err != nil {
		return err
	}
	move, next := engine.Move{From: args[0], To: to.String(), Tree: records[args[0]] == nil}, map[string]*state.Record{}
	for addr, r := range records {
		moved := *r
		moved.Dependencies = slices.Clone(r.Dependencies)
		for i, dep := range r.Dependencies {
			if renamed, ok := move.Renamed(dep); ok {
				moved.Dependencies[i] = renamed
				next[addr] = &moved
			}
		}
		slices.Sort(moved.Dependencies)
		if renamed, ok := move.Renamed(addr); ok && records[renamed] != nil {
			return fmt.Errorf("%s has a record already", renamed)
		} else if ok {
			moved.Addr = renamed
			moved.Name = config.NameOf(cue.ParsePath(renamed).Selectors())
			next[addr] = &moved
		}
	}
	if len(next) == 0 {
		return noRecord(args[0])
	}
	return p.edit(ctx, s, "Moved "+args[0]+" to "+move.To, records, next)
}

func (p *program) unlockCommand() *cobra.Command {
	var stale bool
	run := func(ctx context.Context, s *state.State, addrs []string) error { return p.unlock(ctx, s, addrs, stale) }
	cmd := p.onState("unlock [ADDRESS...]", "Break locks; their records are then read again", cobra.ArbitraryArgs, run)
	cmd.Flags().BoolVar(&stale, "stale", false, "break all whose holders are dead")
	return cmd
}

func (p *program) unlock(ctx context.Context, s *state.State, addrs []string, stale bool) error {
	if stale == (len(addrs) > 0) {
		return errors.New("give either addresses or --stale")
	}
	locks, err := s.Locks(ctx)
	if err != nil {
		return err
	}
	for _, addr := range addrs {
		if !slices.ContainsFunc(locks, func(l *state.Lock) bool { return l.Addr == addr }) {
			return fmt.Errorf("%s has no lock", addr)
		}
	}
	broken := []string{}
	for _, l := range locks {
		if stale && l.Stale() || slices.Contains(addrs, l.Addr) {
			if err := s.Break(ctx, l); err != nil {
				return err
			}
			broken = append(broken, l.Addr)
		}
	}
	return emit(p, broken, func() { p.out.Printf("Unlocked: %s\n", cmp.Or(strings.Join(broken, ", "), "nothing")) })
}

func (p *program) pushCommand() *cobra.Command {
	var force bool
	run := func(ctx context.Context, s *state.State, args []string) error { return p.push(ctx, s, args[0], force) }
	const short = `Replace the state with what "state pull" printed; - is standard input`
	cmd := p.onState("push FILE", short, cobra.ExactArgs(1), run)
	cmd.Flags().BoolVar(&force, "force", false, "even over another state, or a newer one")
	return cmd
}

func (p *program) push(ctx context.Context, s *state.State, file string, force bool) error {
	data, err := p.readInput(file)
	var dump state.Dump
	if err = cmp.Or(err, json.Unmarshal(data, &dump)); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	txn := p.origin.Begin("edit")
	txn.Summary = "Pushed " + render.Count(len(dump.Resources), "record", "records")
	if err := s.Push(ctx, txn, &dump, force); err != nil {
		return err
	}
	return emit(p, txn, func() { p.out.Printf("%s. [txn %s]\n", txn.Summary, txn.ID) })
}

func (p *program) readInput(file string) ([]byte, error) {
	if file == "-" {
		return io.ReadAll(p.Stdin)
	}
	return os.ReadFile(p.file(file))
}

func (p *program) giveUp(ctx context.Context, s *state.State, args []string) error {
	open, err := s.Windows(ctx)
	i := slices.IndexFunc(open, func(w *state.Window) bool { return w.ProviderKey == args[0] })
	if i < 0 {
		return cmp.Or(err, fmt.Errorf("provider %s has no window to settle", args[0]))
	}
	lost := func() (state.Outcome, error) { return state.Lost, nil }
	if err := engine.CloseWindow(ctx, s, p.origin, open[i], lost); err != nil {
		return err
	}
	return emit(p, map[string]string{"given_up": args[0]}, func() {
		p.out.Printf("The next plan reads the records of that window again.\n")
	})
}
