package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/uapi/client"
)

// A windowAction acts on the window with a token, which is empty if none was given.
type windowAction func(ctx context.Context, c *client.Client, token string) error

// windowCommand makes a command that takes an optional window token.
func (p *program) windowCommand(name, short string, run windowAction) *cobra.Command {
	return &cobra.Command{
		Use: name + " [TOKEN]", Short: short, Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			c, err := p.connect("", "")
			if err != nil {
				return err
			}
			ctx, stop := p.untilSignal()
			defer stop()
			err = run(ctx, c, strings.Join(args, ""))
			if _, coded := errors.AsType[exit](err); err != nil && !coded {
				return exit{exitFailed, err}
			}
			return err
		},
	}
}

func (p *program) statusCommand() *cobra.Command {
	var asJSON bool
	status := func(ctx context.Context, c *client.Client, token string) error {
		if token != "" {
			return p.showWindow(ctx, c, token, asJSON)
		}
		return p.showWindows(ctx, c, asJSON)
	}
	cmd := p.windowCommand("status", "Show the open window and past outcomes, or one window", status)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every kept outcome")
	return cmd
}

func (p *program) showWindow(ctx context.Context, c *client.Client, token string, asJSON bool) error {
	w, err := c.Window(ctx, token)
	if err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(p.Stdout).Encode(w)
	}
	return p.printWindows([]client.Window{w})
}

func (p *program) showWindows(ctx context.Context, c *client.Client, asJSON bool) error {
	all, err := c.Windows(ctx)
	if err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(p.Stdout).Encode(all)
	}
	if len(all) == 0 || all[0].Closed() {
		fmt.Fprintln(p.Stdout, "No window is armed.")
	}
	return p.printWindows(all[:min(len(all), 10)])
}

func (p *program) printWindows(all []client.Window) error {
	if len(all) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(p.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TOKEN\tPHASE\tWHEN\tARMED BY\tPACKAGES\tREASON")
	for _, w := range all {
		phase := string(w.Phase)
		if detail := cmp.Or(w.Error, w.Cause); detail != "" {
			phase += " (" + detail + ")"
		} else if len(w.PendingReloads) > 0 {
			phase += " (to reload: " + strings.Join(w.PendingReloads, ", ") + ")"
		} else if down := namesDown(w); down != "" {
			phase += " (down: " + down + ")"
		}
		if w.Closed() && len(w.Removing) > 0 {
			phase += " (still to remove: " + strings.Join(w.Removing, ", ") + ")"
		}
		when := fmt.Sprintf("%ds left", w.Remaining)
		if w.Closed() {
			when = time.Unix(w.ClosedAt, 0).Format(time.DateTime)
		}
		row := []string{w.Token, phase, when, cmp.Or(w.ArmedBy, "-"), cmp.Or(describePackages(w.Packages), "-"), w.Reason}
		fmt.Fprintln(table, printable(strings.Join(row, "\t")))
	}
	return table.Flush()
}

func namesDown(w client.Window) string {
	if w.Health == nil {
		return ""
	}
	var names []string
	for _, outage := range w.Health.Down {
		names = append(names, outage.Name)
	}
	return strings.Join(names, ", ")
}

func (p *program) ackCommand() *cobra.Command {
	var reload bool
	ack := func(ctx context.Context, c *client.Client, token string) error { return p.ack(ctx, c, token, reload) }
	cmd := p.windowCommand("ack", "Keep the changes of a window, by default the open one", ack)
	cmd.Flags().BoolVar(&reload, "reload", false, "first run the window's deferred reloads")
	return cmd
}

func (p *program) ack(ctx context.Context, c *client.Client, token string, reload bool) error {
	token, err := orOpen(ctx, c, token)
	if err == nil && reload {
		_, err = c.Reload(ctx, token, false)
	}
	if err == nil {
		_, err = c.Ack(ctx, token)
	}
	switch {
	case err == nil:
		p.say("acked %s: the changes are kept", token)
		return nil
	case client.Code(err) == "reload_pending":
		return errors.New("the changes are not loaded yet; to load and then ack them, add --reload")
	case token != "" && client.Code(err) != "":
		if w, _ := c.Window(ctx, token); w.Closed() && w.Phase != client.Committed {
			return exit{exitRolledBack, fmt.Errorf("not acked: %w\n%s", err, describeRollback(w))}
		}
	}
	return err
}

func (p *program) rollbackCommand() *cobra.Command {
	return p.windowCommand("rollback", "Restore the snapshot of a window, by default the open one", p.rollback)
}

func (p *program) rollback(ctx context.Context, c *client.Client, token string) error {
	token, err := orOpen(ctx, c, token)
	if err != nil {
		return err
	}
	w, err := c.Rollback(ctx, token)
	switch {
	case err == nil:
		p.say("%s", describeRollback(w))
	case client.Code(err) == "":
		return unknownOutcome(token, err)
	}
	return err
}

func orOpen(ctx context.Context, c *client.Client, token string) (string, error) {
	if token != "" {
		return token, nil
	}
	all, err := c.Windows(ctx)
	if err == nil && (len(all) == 0 || all[0].Closed()) {
		err = errors.New("no window is armed; uapictl status shows past ones")
	}
	if err != nil {
		return "", err
	}
	return all[0].Token, nil
}

func describeRollback(w client.Window) string {
	text := fmt.Sprintf("rolled back (cause: %s): nothing had changed", w.Cause)
	if len(w.Discarded) > 0 {
		text = fmt.Sprintf("rolled back (cause: %s): restored %s", w.Cause, strings.Join(w.Discarded, ", "))
	}
	if w.Phase == client.RolledBackReloadFailed {
		text += "\nA reload failed after that, so check the router: " + w.Error
		w.Error = ""
	}
	return text + describeLeftovers(w)
}

// describeLeftovers is a line about the packages that a closed window should have removed, or "".
func describeLeftovers(w client.Window) string {
	switch {
	case len(w.Removing) > 0:
		return "\nThe router is still trying to remove " + strings.Join(w.Removing, ", ") + "; see uapictl status."
	case w.Error != "":
		return "\nCheck the router: " + w.Error
	default:
		return ""
	}
}

func unknownOutcome(token string, err error) error {
	advice := "When the router answers, run: uapictl status " + token
	return exit{exitUnknown, fmt.Errorf("the outcome is unknown: %w\n%s", err, advice)}
}
