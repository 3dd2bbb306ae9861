package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/graph"
	"github.com/uapi/uapi/pravo/internal/render"
	"github.com/uapi/uapi/pravo/state"
)

// onState makes a command that needs only the state.
func (p *program) onState(use, short string, args cobra.PositionalArgs, run func(ctx context.Context, s *state.State, args []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		s, err := p.openState(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd.Context(), s, args)
	}}
}

// group makes a command that only has others, and refuses a name that it lacks.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

func (p *program) stateCommand() *cobra.Command {
	return group("state", "Inspect and mend the state",
		p.onState("list", "List the records", cobra.NoArgs, p.listRecords),
		p.onState("show ADDRESS", "Print a record", cobra.ExactArgs(1), p.showRecord),
		p.onState("log", "List the transactions", cobra.NoArgs, p.listTxns),
		p.onState("locks", "List the locks", cobra.NoArgs, p.listLocks),
		p.onState("graph", "Print the recorded dependencies, for Graphviz", cobra.NoArgs, p.drawGraph),
		p.onState("dependents ADDRESS", "List all that depends on a record", cobra.ExactArgs(1), p.listDependents),
		p.onState("pull", "Print the whole state, secrets included", cobra.NoArgs, p.pull),
		p.onState("probe", "Check that the storage can hold a state safely", cobra.NoArgs, p.probe),
		p.onState("rm ADDRESS...", "Forget records, and leave their objects", cobra.MinimumNArgs(1), p.forget),
		p.onState("mv FROM TO", "Rename a record, or all under a struct", cobra.ExactArgs(2), p.move),
		p.onState("give-up PROVIDER", "Stop waiting for the outcome of a window, and read its records again", cobra.ExactArgs(1), p.giveUp),
		p.unlockCommand(), p.pushCommand(),
	)
}

func (p *program) listRecords(ctx context.Context, s *state.State, _ []string) error {
	records, err := s.Records(ctx)
	if err != nil {
		return err
	}
	addrs := append([]string{}, slices.Sorted(maps.Keys(records))...)
	return emit(p, addrs, func() { p.printLines(addrs) })
}

func noRecord(addr string) error { return fmt.Errorf("there is no record %s", addr) }

func (p *program) showRecord(ctx context.Context, s *state.State, args []string) error {
	r, err := s.Record(ctx, args[0])
	if r == nil {
		return cmp.Or(err, noRecord(args[0]))
	}
	var attributes ctyjson.SimpleJSONValue
	if err := attributes.UnmarshalJSON(r.Attributes); err != nil {
		return err
	}
	return emit(p, r, func() {
		p.out.Printf("# %s (%s), revision %d, provider %s v%s\n", r.Addr, r.Type, r.Revision, r.ProviderKey, r.ProviderVersion)
		if r.Tainted {
			p.out.Printf("# (tainted, as its creation failed)\n")
		}
		if r.Marked() {
			p.out.Printf("# (%s outside pravo)\n", map[bool]string{false: "changed", true: "deleted"}[r.Gone])
		}
		for _, d := range render.Differences(engine.Value{}, engine.Value{Value: attributes.Value}, r.Sensitive) {
			p.out.Printf("%s = %s\n", d.Path, d.After)
		}
	})
}

func (p *program) listTxns(ctx context.Context, s *state.State, _ []string) error {
	all, err := s.Txns(ctx)
	if err != nil {
		return err
	}
	return emit(p, all, func() {
		for _, t := range all {
			p.out.Printf("%s\n", render.Clean(strings.TrimSpace(fmt.Sprintf("%s  %-7s %-11s %s@%s  %s  %s", t.ID, t.Kind, t.Status, cmp.Or(t.Actor, t.User), t.Host, t.Summary, t.Reason))))
		}
	})
}

func (p *program) listLocks(ctx context.Context, s *state.State, _ []string) error {
	all, err := s.Locks(ctx)
	if err != nil {
		return err
	}
	return emit(p, all, func() {
		for _, l := range all {
			p.out.Printf("%s  %s%s\n", l.Addr, render.Clean(l.String()), map[bool]string{true: "  stale"}[l.Stale()])
		}
	})
}

func recordGraph(records map[string]*state.Record) graph.Graph[string] {
	return graph.Graph[string]{Nodes: slices.Sorted(maps.Keys(records)), Deps: func(addr string) []string { return records[addr].Dependencies }}
}

func (p *program) drawGraph(ctx context.Context, s *state.State, _ []string) error {
	records, err := s.Records(ctx)
	if err != nil {
		return err
	}
	edges := map[string][]string{}
	for addr, r := range records {
		edges[addr] = r.Dependencies
	}
	return emit(p, edges, func() {
		p.out.Printf("digraph state {\n")
		for _, addr := range slices.Sorted(maps.Keys(edges)) {
			p.out.Printf("  %q;\n", addr)
			for _, dep := range edges[addr] {
				p.out.Printf("  %q -> %q;\n", addr, dep)
			}
		}
		p.out.Printf("}\n")
	})
}

func (p *program) listDependents(ctx context.Context, s *state.State, args []string) error {
	records, err := s.Records(ctx)
	if err != nil || records[args[0]] == nil {
		return cmp.Or(err, noRecord(args[0]))
	}
	reached := recordGraph(records).Reversed().Reach(args[0])
	delete(reached, args[0])
	addrs := append([]string{}, slices.Sorted(maps.Keys(reached))...)
	return emit(p, addrs, func() { p.printLines(addrs) })
}

func (p *program) pull(ctx context.Context, s *state.State, _ []string) error {
	dump, err := s.Pull(ctx)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(p.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(dump)
}

func (p *program) probe(ctx context.Context, s *state.State, _ []string) error {
	if err := state.Probe(ctx, s.Backend); err != nil {
		return err
	}
	return emit(p, map[string]bool{"safe": true}, func() { p.out.Printf("%s honours conditional writes and deletes.\n", s.Location) })
}
