package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/render"
	"github.com/uapi/uapi/pravo/state"
)

type explanation struct {
	Addr    string        `json:"addr"`
	Action  engine.Action `json:"action"`
	Reasons []string      `json:"reasons"`
	Reaches []string      `json:"reaches"`
}

func (p *program) whyCommand() *cobra.Command {
	var o engine.PlanOptions
	cmd := &cobra.Command{
		Use:   "why ADDRESS...",
		Short: "Say why a resource would change, and what that reaches",
		Args:  cobra.MinimumNArgs(1),
	}
	planningFlags(cmd.Flags(), &o)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, plan, err := p.plan(cmd.Context(), o)
		if err != nil {
			return err
		}
		var all []explanation
		for _, addr := range args {
			i := slices.IndexFunc(plan.Changes, func(c *engine.Change) bool { return c.Addr == addr })
			if i < 0 {
				return fmt.Errorf("%s is neither declared nor recorded", addr)
			}
			all = append(all, explain(plan, plan.Changes[i]))
		}
		return emit(p, all, func() {
			for _, e := range all {
				p.out.Printf("%s: %s\n", p.out.Paint(render.Bold, e.Addr), e.Action)
				for _, reason := range e.Reasons {
					p.out.Printf("  because %s\n", reason)
				}
				p.out.Printf("  reaches: %s\n", cmp.Or(strings.Join(e.Reaches, ", "), "nothing"))
			}
		})
	}
	return cmd
}

func explain(plan *engine.Plan, c *engine.Change) explanation {
	e := explanation{c.Addr, c.Action, append([]string{}, c.Reasons...), []string{}}
	for _, other := range plan.Changes {
		if other.Action.Acts() && !c.Skipped && slices.Contains(c.Dependencies, other.Addr) {
			e.Reasons = append(e.Reasons, fmt.Sprintf("its input %s is planned as %s", other.Addr, other.Action))
		}
	}
	for _, path := range c.RequiresReplace {
		e.Reasons = append(e.Reasons, path+" cannot change in place")
	}
	for other := range plan.Dependents().Reach(c) {
		if other != c {
			e.Reaches = append(e.Reaches, other.Addr)
		}
	}
	slices.Sort(e.Reaches)
	return e
}

func (p *program) driftCommand() *cobra.Command {
	var due bool
	var limit int
	cmd := &cobra.Command{
		Use:   "drift",
		Short: "Compare the records with the infrastructure; exit with 2 if they differ",
		Args:  cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&due, "due", false, "read only the records that have expired, oldest first")
	cmd.Flags().IntVar(&limit, "limit", 0, "with --due, read at most this `many`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if limit < 0 || limit > 0 && !due {
			return errors.New("--limit needs --due, and a positive number")
		}
		s, err := p.begin(cmd.Context())
		o := engine.PlanOptions{Refresh: engine.RefreshAll}
		if err == nil && due {
			o.Only, err = s.dueRecords(cmd, limit)
		}
		if err != nil {
			return err
		}
		plan, err := s.Plan(cmd.Context(), o)
		if err != nil {
			return err
		}
		return p.reportDrift(plan)
	}
	return cmd
}

func (s *session) dueRecords(cmd *cobra.Command, limit int) ([]string, error) {
	records, err := s.State.Records(cmd.Context())
	tasks, addrs := map[string]*engine.Task{}, []string{}
	for _, t := range s.Spec.Tasks {
		tasks[t.Addr] = t
	}
	for _, addr := range slices.Sorted(maps.Keys(records)) {
		if r := records[addr]; !r.Gone && s.Spec.Expired(tasks[addr], r, time.Now()) {
			addrs = append(addrs, addr)
		}
	}
	oldestFirst := func(a, b string) int { return records[a].RefreshedAt.Compare(records[b].RefreshedAt) }
	slices.SortStableFunc(addrs, oldestFirst)
	return addrs[:min(len(addrs), cmp.Or(limit, len(addrs)))], err
}

func (p *program) reportDrift(plan *engine.Plan) error {
	type drift struct {
		Addr string `json:"addr"`
		Type string `json:"type"`
		Gone bool   `json:"gone"`
	}
	report := struct {
		Drifted []drift      `json:"drifted"`
		Stats   engine.Stats `json:"stats"`
	}{[]drift{}, plan.Stats}
	drifted := slices.DeleteFunc(slices.Clone(plan.Changes), func(c *engine.Change) bool { return !c.Drifted })
	for _, c := range drifted {
		report.Drifted = append(report.Drifted, drift{c.Addr, c.Type, c.Prior.IsNull()})
	}
	err := emit(p, report, func() {
		for _, c := range drifted {
			if c.Prior.IsNull() {
				p.out.Printf("  # %s (%s) has been deleted outside pravo\n", c.Addr, c.Type)
				continue
			}
			p.out.Printf("  # %s (%s) has been changed outside pravo\n", c.Addr, c.Type)
			if !c.Recorded.IsZero() {
				p.out.Diff(c.Recorded, c.Prior, c.Sensitive, nil)
			}
		}
		read := render.Count(plan.Stats.Refreshed, "record was read", "records were read")
		if len(drifted) == 0 {
			p.out.Printf("No drift. %s.\n", read)
		} else {
			count := render.Count(len(drifted), "resource", "resources")
			p.out.Printf("Drift in %s. %s. Run \"pravo plan\" to see the repair.\n", count, read)
		}
	})
	if err == nil && len(drifted) > 0 {
		return errChanges
	}
	return err
}

func (p *program) outputCommand() *cobra.Command {
	const short = "Print the outputs; one that is named is shown even if it is sensitive"
	return p.onState("output [NAME]", short, cobra.MaximumNArgs(1), p.output)
}

func (p *program) output(ctx context.Context, s *state.State, args []string) error {
	all, err := s.Outputs(ctx)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		return emit(p, all, func() { p.printOutputs(all) })
	}
	o, ok := all[args[0]]
	if !ok {
		return fmt.Errorf("there is no output %s", args[0])
	}
	return emit(p, o.Value, func() {
		text := string(o.Value)
		_ = json.Unmarshal(o.Value, &text) // a string is shown bare, for scripts
		p.out.Printf("%s\n", text)
	})
}

func (p *program) printOutputs(all map[string]state.Output) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name].Sensitive {
			p.out.Printf("%s = (sensitive)\n", name)
		} else {
			p.out.Printf("%s = %s\n", name, all[name].Value)
		}
	}
}
