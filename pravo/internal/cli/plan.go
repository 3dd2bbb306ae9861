package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/policy"
)

// refreshFlag takes its value after "=" only.
type refreshFlag struct{ mode *engine.Refresh }

func (f refreshFlag) String() string { return string(*f.mode) }
func (f refreshFlag) Type() string   { return "mode" }

func (f refreshFlag) Set(text string) error {
	switch mode := engine.Refresh(text); mode {
	case "true":
		*f.mode = engine.RefreshAll
	case engine.RefreshAge, engine.RefreshExpired, engine.RefreshAll, engine.RefreshNone:
		*f.mode = mode
	default:
		return errors.New("it must be age, expired, false or all")
	}
	return nil
}

func planningFlags(flags *pflag.FlagSet, o *engine.PlanOptions) {
	o.Refresh = engine.RefreshAge
	flags.Var(refreshFlag{&o.Refresh}, "refresh", "which records to read: =age, =expired, =false or =all")
	flags.Lookup("refresh").NoOptDefVal = "all"
	flags.BoolVar(&o.Full, "full", false, "plan every resource, skipping none")
	flags.StringArrayVar(&o.Replace, "replace", nil, "replace the resource at this `address`; repeatable")
}

func policyFlag(flags *pflag.FlagSet, names *[]string) {
	flags.StringArrayVar(names, "policy", nil, "judge the plan by this CUE `file`; repeatable")
}

// loadPolicies comes before anything else, so that a broken one costs no plan.
func (p *program) loadPolicies(names []string) (policies []*policy.Policy, _ error) {
	for _, name := range names {
		rule, err := policy.Load(p.Dir, name)
		if err != nil {
			return nil, err
		}
		policies = append(policies, rule)
	}
	return policies, nil
}

func (p *program) judge(plan *engine.Plan, policies []*policy.Policy) error {
	if len(policies) == 0 {
		return nil
	}
	document, err := json.Marshal(plan.Document(true))
	if err != nil {
		return err
	}
	for _, rule := range policies {
		if err := rule.Judge(document); err != nil {
			return err
		}
		p.out.Printf("Policy %v is satisfied.\n", rule)
	}
	return nil
}

func (p *program) plan(ctx context.Context, o engine.PlanOptions) (*session, *engine.Plan, error) {
	s, err := p.begin(ctx)
	if err != nil {
		return nil, nil, err
	}
	plan, err := s.Plan(ctx, o)
	if err == nil {
		plan.Tags, plan.SysTags = append([]string{}, p.tags...), p.sysTags
	}
	return s, plan, err
}

// gitRevision is "" outside a repository.
func (p *program) gitRevision(ctx context.Context) string {
	out, _ := exec.CommandContext(ctx, "git", "-C", p.Dir, "rev-parse", "--verify", "-q", "HEAD").Output()
	return strings.TrimSpace(string(out))
}

func (p *program) planCommand() *cobra.Command {
	var (
		o                 engine.PlanOptions
		policyNames       []string
		out               string
		detailed, skipped bool
	)
	cmd := &cobra.Command{Use: "plan", Short: "Show what an apply would do", Args: cobra.NoArgs}
	flags := cmd.Flags()
	planningFlags(flags, &o)
	policyFlag(flags, &policyNames)
	flags.StringVar(&out, "out", "", "save the plan in this `file`")
	flags.BoolVar(&o.Destroy, "destroy", false, "plan to delete everything")
	flags.BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 if there are changes")
	flags.BoolVar(&skipped, "include-skipped", false, "with --json, list the resources that were skipped too")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		policies, err := p.loadPolicies(policyNames)
		if err != nil {
			return err
		}
		_, plan, err := p.plan(cmd.Context(), o)
		if err != nil {
			return err
		}
		if p.json || out != "" || policies != nil {
			plan.GitRevision = p.gitRevision(cmd.Context())
		}
		if err = p.show(plan, skipped); err == nil {
			err = p.judge(plan, policies)
		}
		if err == nil && out != "" {
			err = p.save(plan, out)
		}
		if err == nil && detailed && plan.HasChanges() {
			return errChanges
		}
		return err
	}
	return cmd
}

func (p *program) show(plan *engine.Plan, skipped bool) error {
	if p.json {
		return emit(p, plan.Document(skipped), nil)
	}
	p.out.Plan(plan)
	return nil
}

func (p *program) save(plan *engine.Plan, name string) error {
	if err := plan.Save(p.file(name)); err != nil {
		return err
	}
	p.out.Printf("Saved the plan to %s. Apply it with: pravo apply %[1]s\n", name)
	return nil
}

func (p *program) showCommand() *cobra.Command {
	return command("show FILE", "Print a saved plan", cobra.ExactArgs(1), func(_ context.Context, args []string) error {
		plan, err := engine.LoadPlan(p.file(args[0]))
		if err != nil {
			return err
		}
		return p.show(plan, false)
	})
}
