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

// A stateHandler runs a command that needs only the state.
type stateHandler func(ctx context.Context, s *state.State, args []string) error

func (p *program) onState(use, short string, args cobra.PositionalArgs, run stateHandler) *cobra.Command {
	return command(use, short, args, func(ctx context.Context, args []string) error {
		s, err := p.openState(ctx)
		if err != nil {
			return err
		}
		return run(ctx, s, args)
	})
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
		p.onState("give-up PROVIDER", "Stop waiting for the outcome of a window, and read its records again",
			cobra.ExactArgs(1), p.giveUp),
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
		provider := r.ProviderKey + " v" + r.ProviderVersion
		p.out.Printf("# %s (%s), revision %d, provider %s\n", r.Addr, r.Type, r.Revision, provider)
		if r.Tainted {
			p.out.Printf("# (tainted, as its creation failed)\n")
		}
		if r.Gone {
			p.out.Printf("# (deleted outside pravo)\n")
		} else if r.Marked() {
			p.out.Printf("# (changed outside pravo)\n")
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
			who := cmp.Or(t.Actor, t.User) + "@" + t.Host
			line := fmt.Sprintf("%s  %-7s %-11s %s  %s  %s", t.ID, t.Kind, t.Status, who, t.Summary, t.Reason)
			p.out.Printf("%s\n", render.Clean(strings.TrimSpace(line)))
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
			holder := render.Clean(l.String())
			if l.Stale() {
				holder += "  stale"
			}
			p.out.Printf("%s  %s\n", l.Addr, holder)
		}
	})
}

func recordGraph(records map[string]*state.Record) graph.Graph[string] {
	return graph.Graph[string]{
		Nodes: slices.Sorted(maps.Keys(records)),
		Deps:  func(addr string) []string { return records[addr].Dependencies },
	}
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
	return emit(p, map[string]bool{"safe": true}, func() {
		p.out.Printf("%s honours conditional writes and deletes.\n", s.Location)
	})
}
