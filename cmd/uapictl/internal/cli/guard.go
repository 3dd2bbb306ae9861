package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/uapi/client"
)

type guardOptions struct {
	client.Guard
	ackEndpoint       string
	ackVia            string
	checks            []string
	rollbackOnFailure bool
}

func (p *program) guardCommand() *cobra.Command {
	var o guardOptions
	cmd := &cobra.Command{
		Use:   "guard [flags] -- COMMAND [ARG...]",
		Short: "Run a command, and keep its changes only if the router can still be reached and works",
		Long: `Arm a confirm window, run COMMAND with UAPI_CONFIRM_TOKEN set, load its changes,
and ack them if a new connection still reaches the router, and the interfaces,
services and SSH that worked before still do. Otherwise the router restores its
configuration, and the files, keys, passwords, cron jobs, services and packages
that COMMAND has changed, by itself.

Exit code: COMMAND's own after an ack; 70 after a rollback; 71 if the outcome is
unknown; 69 if no window could be armed, and so nothing was run.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return p.guard(o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

func (o *guardOptions) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringSliceVar(&o.Window.Resources, "resource", []string{"*"},
		"the uci packages to guard, as a scope `path` such as firewall or network:routes; repeatable")
	flags.StringVar(&o.Window.Reload, "reload", "deferred",
		"`mode`: deferred reloads once at the end, each after every write")
	flags.BoolVar(&o.rollbackOnFailure, "rollback-on-failure", false,
		"roll back if the command fails; not for commands that keep state")
	o.addProofFlags(cmd, "the command's name")
}

// addProofFlags adds those that an undo has too.
func (o *guardOptions) addProofFlags(cmd *cobra.Command, defaultReason string) {
	flags := cmd.Flags()
	flags.Func("timeout",
		"`seconds` without contact until the router rolls back (default: the router's, 90)", o.setTimeout)
	flags.StringVar(&o.Window.Reason, "reason", "",
		"`text` for the router's history (default: "+defaultReason+")")
	flags.StringVar(&o.ackEndpoint, "ack-endpoint", "",
		"base `URL` of the API once the changes are loaded, if they move it")
	flags.StringVar(&o.ackVia, "ack-via", "",
		"the `way` to the API once the changes are loaded, if they move it (UAPI_ACK_VIA)")
	flags.StringArrayVar(&o.checks, "check", nil,
		"`command` that must succeed before the ack; split at spaces, run without a shell; repeatable")
	flags.BoolVar(&o.Force, "force", false,
		"load the changes even if the router foresees a lockout")
	flags.StringSliceVar(&o.AllowDown, "allow-down", nil,
		"`name` of an interface or a service, or ssh, that may be down at the ack; repeatable")
	flags.Func("wait",
		"`seconds` past the deadline to wait for the outcome (default: the timeout, kept within 10 to 60)", o.setWait)
}

func (o *guardOptions) setTimeout(text string) (err error) {
	o.Window.Timeout, err = parseSeconds(text)
	return err
}

func (o *guardOptions) setWait(text string) error {
	n, err := parseSeconds(text)
	o.Wait = time.Duration(n) * time.Second
	return err
}

// parseSeconds takes "90" as well as "90s" and "2m".
func parseSeconds(text string) (int, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < time.Second || d%time.Second != 0 {
		return 0, errors.New("it must be whole seconds, at least 1")
	}
	return int(d / time.Second), nil
}

func (p *program) guard(o guardOptions, command []string) error {
	if o.Window.Reload != "deferred" && o.Window.Reload != "each" {
		return errors.New("--reload must be deferred or each")
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return exit{exitCannotStart, err}
	}
	checks, err := p.prepare(&o)
	if err != nil {
		return err
	}
	o.Window.Wide = true
	if o.Window.Reason == "" {
		o.Window.Reason = "uapictl guard: " + filepath.Base(command[0]) // its arguments may hold secrets
	}
	ctx, stop := p.untilSignal()
	run, err := o.Begin(ctx)
	stop()
	if err != nil {
		return exit{exitNotArmed, fmt.Errorf("arming failed, so nothing was run: %w", err)}
	}
	w, _ := run.Window()
	p.say("armed %s over %s; the router rolls back after %ds without contact",
		w.Token, describePackages(w.Packages), w.Timeout)
	stopCountdown := p.countdown(run)
	code, outcome := p.runAndAck(run, o, command, checks)
	stopCountdown()
	if err := p.report(outcome); err != nil {
		return err
	}
	return exit{code: code}
}

// prepare refuses, before anything is armed, whatever cannot work.
func (p *program) prepare(o *guardOptions) (checks [][]string, err error) {
	for _, check := range o.checks {
		if strings.TrimSpace(check) == "" || strings.ContainsAny(check, `'"|&;<>$`+"`") {
			return nil, fmt.Errorf("--check %q is run without a shell; put it in a script", check)
		}
		checks = append(checks, strings.Fields(check))
	}
	for _, argv := range checks {
		if _, err := exec.LookPath(argv[0]); err != nil {
			return nil, exit{exitCannotStart, err}
		}
	}
	o.Notify = func(message string) { p.say("%s", message) }
	if o.Client, err = p.connect("", ""); err != nil {
		return nil, err
	}
	if ackVia := cmp.Or(o.ackVia, p.Getenv("UAPI_ACK_VIA")); o.ackEndpoint != "" || ackVia != "" {
		o.AckClient, err = p.connect(o.ackEndpoint, ackVia)
	}
	return checks, err
}

// runAndAck acks whatever the command's exit code: Terraform has already recorded
// the part that succeeded, and a rollback would remove it behind its back.
func (p *program) runAndAck(
	run *client.Run, o guardOptions, command []string, checks [][]string,
) (int, client.Outcome) {
	code, err := p.execute(context.Background(), run, p.Signals, command)
	if err == nil && code != 0 && o.rollbackOnFailure {
		err = fmt.Errorf("%s exited with code %d", command[0], code)
	}
	return code, p.proveAndAck(run, checks, err)
}

// proveAndAck rolls back instead if err, or any later step, gives a reason to.
func (p *program) proveAndAck(run *client.Run, checks [][]string, err error) client.Outcome {
	ctx, stop := p.untilSignal()
	if err == nil {
		err = run.Prove(ctx)
	}
	for _, check := range checks {
		if err == nil {
			err = p.check(ctx, run, check)
		}
	}
	if err == nil {
		defer stop()
		return run.Ack(ctx)
	}
	// One signal gives up the changes; another gives up waiting for the router.
	stop()
	ctx, stop = p.untilSignal()
	defer stop()
	return run.Rollback(ctx, err)
}

func (p *program) check(ctx context.Context, run *client.Run, argv []string) error {
	p.say("checking: %s", strings.Join(argv, " "))
	code, err := p.execute(ctx, run, nil, argv)
	if err == nil && code != 0 {
		err = fmt.Errorf("the check %s exited with code %d", argv[0], code)
	}
	return err
}

// report returns nil for changes that are kept.
func (p *program) report(o client.Outcome) error {
	if o.Kept() {
		p.say("acked: the changes are kept%s", describeLeftovers(o.Window))
		return nil
	}
	p.say("not acked: %v", o.Why)
	if refusal, ok := errors.AsType[*client.Error](o.Why); ok && refusal.Section != "" {
		p.say("the section at fault is %s; if you have another way in, use --force with --ack-endpoint or --ack-via",
			refusal.Section)
	}
	if unhealthy, ok := errors.AsType[*client.UnhealthyError](o.Why); ok {
		p.say("if that is what you meant, use --allow-down %s", strings.Join(unhealthy.Names(), ","))
	}
	if o.Unknown != nil {
		return unknownOutcome(o.Window.Token, o.Unknown)
	}
	if o.Window.Undoes != "" {
		return exit{exitRolledBack, errors.New(describeRollback(o.Window))}
	}
	const advice = "If the command keeps state, refresh it now: terraform apply -refresh-only"
	return exit{exitRolledBack, fmt.Errorf("%s\n%s", describeRollback(o.Window), advice)}
}

func describePackages(packages []string) string {
	if len(packages) > 6 {
		return fmt.Sprintf("%d packages", len(packages))
	}
	return strings.Join(packages, ", ")
}
