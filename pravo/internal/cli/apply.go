package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/render"
	"github.com/uapi/uapi/pravo/policy"
	"github.com/uapi/uapi/pravo/state"
)

type applyOptions struct {
	engine.PlanOptions
	engine.ApplyOptions
	policies []string
	approved bool
}

func (o *applyOptions) commonFlags(cmd *cobra.Command) {
	planningFlags(cmd.Flags(), &o.PlanOptions)
	policyFlag(cmd.Flags(), &o.policies)
	cmd.Flags().BoolVar(&o.approved, "auto-approve", false, "do not ask")
	cmd.Flags().BoolVar(&o.KeepGoing, "keep-going", false, "after a failure, go on with what does not depend on it")
}

// flagsInAPlan are those whose values a saved plan has fixed.
var flagsInAPlan = []string{"refresh", "full", "replace", "inject", "inject-vars"}

func (p *program) applyCommand() *cobra.Command {
	var o applyOptions
	var only []string
	cmd := &cobra.Command{
		Use:   "apply [FILE]",
		Short: "Plan and apply, or apply a saved plan",
		Args:  cobra.MaximumNArgs(1),
	}
	o.commonFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&only, "only", nil, "apply only these `addresses` of a saved plan, with commas between them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, list := range only {
			o.ApplyOptions.Only = append(o.ApplyOptions.Only, splitAddresses(list)...)
		}
		switch {
		case len(args) == 1 && slices.ContainsFunc(flagsInAPlan, flags.Changed):
			return errors.New("a saved plan has its tags and planning flags already")
		case len(args) == 1:
			return p.applySaved(cmd.Context(), args[0], o)
		case o.policies != nil:
			return policy.Refusal("--policy needs a saved plan, so that what is judged is what is applied: " +
				`"pravo plan --out FILE", then "pravo apply FILE --policy ..."`)
		case only != nil:
			return errors.New("--only needs a saved plan")
		}
		return p.planAndApply(cmd.Context(), o)
	}
	return cmd
}

// splitAddresses keeps a comma inside quotes, as in sites."a,b".
func splitAddresses(list string) []string {
	quoted := false
	return strings.FieldsFunc(list, func(c rune) bool {
		quoted = quoted != (c == '"')
		return !quoted && (c == ',' || c == ' ')
	})
}

func (p *program) destroyCommand() *cobra.Command {
	o := applyOptions{PlanOptions: engine.PlanOptions{Destroy: true}}
	cmd := &cobra.Command{Use: "destroy", Short: "Delete everything that the state records", Args: cobra.NoArgs}
	o.commonFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return p.planAndApply(cmd.Context(), o) }
	return cmd
}

func (p *program) planAndApply(ctx context.Context, o applyOptions) error {
	policies, err := p.loadPolicies(o.policies)
	if err != nil {
		return err
	}
	s, plan, err := p.plan(ctx, o.PlanOptions)
	if err != nil {
		return err
	}
	if !p.json {
		p.out.Plan(plan)
	}
	if err = p.judge(plan, policies); err == nil && plan.HasChanges() && !o.approved {
		err = p.confirm(ctx)
	}
	if err != nil {
		return p.reject(ctx, s, err)
	}
	return p.apply(ctx, s, plan, o.ApplyOptions)
}

// reject logs a refusal in a state that exists already.
func (p *program) reject(ctx context.Context, s *session, why error) error {
	if s.State.Meta().Lineage == "" {
		return why
	}
	txn := p.origin.Begin("plan")
	txn.Summary, _, _ = strings.Cut(why.Error(), "\n") // the rest may quote values
	return errors.Join(why, s.State.SaveTxn(context.WithoutCancel(ctx), txn, state.Rejected))
}

func (p *program) confirm(ctx context.Context) error {
	if p.json {
		return errors.New("--json never asks; add --auto-approve")
	}
	p.out.Printf("\nGo ahead? Only %s is accepted: ", p.out.Paint(render.Bold, "yes"))
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(p.Stdin).ReadString('\n') // no answer is no
		answered <- strings.TrimSpace(line)
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case answer := <-answered:
		p.out.Printf("\n")
		if answer != "yes" {
			return errors.New("cancelled; nothing was changed")
		}
		return nil
	}
}

func (p *program) applySaved(ctx context.Context, name string, o applyOptions) error {
	policies, err := p.loadPolicies(o.policies)
	if err != nil {
		return err
	}
	plan, err := engine.LoadPlan(p.file(name))
	if err != nil {
		return err
	}
	p.tags, p.sysTags = plan.Tags, plan.SysTags
	s, err := p.begin(ctx)
	if err == nil {
		err = s.CheckSource(plan)
	}
	if err != nil {
		return err
	}
	if plan.ApplyTxn != "" && !plan.HasChanges() {
		return fmt.Errorf("%w:\n  it has been applied already, in %s", engine.ErrStale, plan.ApplyTxn)
	}
	plan.AddSkipped(s.Spec)
	if err := p.judge(plan, policies); err != nil {
		return p.reject(ctx, s, err)
	}
	earlier := plan.ApplyTxn
	err = p.apply(ctx, s, plan, o.ApplyOptions)
	if plan.ApplyTxn != earlier {
		err = errors.Join(err, plan.SaveProgress(p.file(name)))
	}
	return err
}

func (p *program) apply(ctx context.Context, s *session, plan *engine.Plan, o engine.ApplyOptions) error {
	changes := plan.HasChanges()
	for _, c := range plan.Changes {
		chosen := o.Only == nil || slices.Contains(o.Only, c.Addr)
		reportsProgress := c.Shown() && (c.Action.Acts() || c.Deferred)
		if chosen && reportsProgress && !c.Applied {
			s.progress.Total++
		}
	}
	if p.json {
		s.Report = func(e engine.Event) { _ = emit(p, e, nil) } // a closed pipe must not end an apply
	}
	result, err := s.Apply(ctx, plan, o)
	done := result.Summary
	counts := fmt.Sprintf("Resources: %d added, %d changed, %d destroyed.", done.Add, done.Change, done.Destroy)
	switch {
	case result.Txn == "" || !changes && err == nil:
		return err
	case err != nil:
		p.out.Printf("\nApply failed. %s [txn %s]\n", counts, result.Txn)
		return err
	case p.json:
		summary := engine.Event{Time: state.Now(), Kind: "summary", Phase: "done", Txn: result.Txn, Message: counts}
		return emit(p, summary, nil)
	case plan.Destroy:
		heading := p.out.Paint(render.Green, "Destroy complete!")
		p.out.Printf("\n%s Resources: %d destroyed. [txn %s]\n", heading, done.Destroy, result.Txn)
		return nil
	}
	p.out.Printf("\n%s %s [txn %s]\n", p.out.Paint(render.Green, "Apply complete!"), counts, result.Txn)
	outputs, err := s.State.Outputs(context.WithoutCancel(ctx))
	if len(outputs) > 0 {
		p.out.Printf("\nOutputs:\n")
		p.printOutputs(outputs)
	}
	return err
}

func (p *program) importCommand() *cobra.Command {
	const short = "Record an existing object under a declared resource"
	return command("import ADDRESS ID", short, cobra.ExactArgs(2), p.importObject)
}

func (p *program) importObject(ctx context.Context, args []string) error {
	addr, id := args[0], args[1]
	s, err := p.begin(ctx)
	if err != nil {
		return err
	}
	if err := s.Import(ctx, addr, id); err != nil {
		return err
	}
	return emit(p, map[string]string{"imported": addr}, func() {
		p.out.Printf("Imported %s. Run \"pravo plan\" to compare it with its configuration.\n", addr)
	})
}
