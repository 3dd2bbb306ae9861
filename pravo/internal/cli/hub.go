package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/internal/hub"
	"github.com/uapi/uapi/pravo/internal/render"
)

type hubProgram struct {
	*program
	data string
}

func (p *program) hubCommand() *cobra.Command {
	h := &hubProgram{program: p}
	cmd := group("hub", "Reach routers that dial out, from behind any NAT",
		h.serveCommand(), h.inviteCommand(), h.viaCommand(), h.listCommand(), h.revokeCommand(),
		h.onStore("rotate-key", "Give the hub a new key, which routers learn as they connect", cobra.NoArgs, h.rotateKey),
		h.retireCommand())
	cmd.PersistentFlags().StringVar(&h.data, "data", "", "`directory` of the hub's key, routers and operators")
	return cmd
}

var errNoHubData = errors.New("give --data, the directory in which the hub keeps its key and its routers")

// onStore makes a command that works whether or not the hub runs.
func (h *hubProgram) onStore(
	use, short string, args cobra.PositionalArgs, run func(*hub.Store, []string) error,
) *cobra.Command {
	return command(use, short, args, func(_ context.Context, args []string) error {
		if h.data == "" {
			return errNoHubData
		}
		store, err := hub.Open(h.file(h.data))
		if err != nil {
			return err
		}
		return run(store, args)
	})
}

func (h *hubProgram) serveCommand() *cobra.Command {
	var o hub.Options
	cmd := command("serve", "Run a hub", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		if h.data == "" {
			return errNoHubData
		}
		running, err := h.startHub(o, h.data)
		if err != nil {
			return err
		}
		h.announceHub(running)
		running.Serve(ctx)
		return nil
	})
	addHubFlags(cmd, "", &o)
	required(cmd, "listen")
	return cmd
}

func addHubFlags(cmd *cobra.Command, prefix string, o *hub.Options) {
	flags := cmd.Flags()
	flags.StringVar(&o.Listen, prefix+"listen", "", "`address` on which the hub takes routers and operators")
	flags.StringVar(&o.Address, prefix+"address", "", "the `HOST:PORT` that they dial (default: --"+prefix+"listen)")
	flags.StringVar(&o.Metrics, prefix+"metrics", "", "`address` for the hub's /metrics and /healthz, over plain HTTP")
}

func (p *program) startHub(o hub.Options, data string) (*hub.Hub, error) {
	o.Data, o.Log = p.file(data), p.log
	return hub.Start(o)
}

func (p *program) announceHub(running *hub.Hub) {
	if address := running.MetricsAddr(); address != nil {
		p.err.Printf("hub: metrics on http://%s/metrics\n", address)
	}
	p.err.Printf("hub: listening on %s\n", running.Addr())
}

func (h *hubProgram) inviteCommand() *cobra.Command {
	var lifetime time.Duration
	invite := func(store *hub.Store, args []string) error { return h.invite(store, args[0], lifetime) }
	cmd := h.onStore("invite NAME", `Print a string with which one router can run "uapi join"`, cobra.ExactArgs(1), invite)
	cmd.Flags().DurationVar(&lifetime, "expires-in", 24*time.Hour, "`time` for which it is good, such as 30m or 168h")
	return cmd
}

func (h *hubProgram) invite(store *hub.Store, name string, lifetime time.Duration) error {
	if lifetime <= 0 {
		return errors.New("--expires-in must be a positive time, such as 30m")
	}
	key, err := store.KeyOf(name)
	if err != nil {
		return err
	}
	expiresAt := time.Now().Add(lifetime).UTC()
	invitation, err := store.Invite(name, expiresAt)
	if err != nil {
		return err
	}
	if key != "" {
		h.err.Printf("Warning: %s has joined already. The router that uses this invitation takes its place.\n", name)
	}
	result := struct {
		Join      string    `json:"join"`
		ExpiresAt time.Time `json:"expires_at"`
	}{invitation.String(), expiresAt}
	return emit(h.program, result, func() { h.out.Printf("%s\n", result.Join) })
}

func (h *hubProgram) viaCommand() *cobra.Command {
	var operator string
	show := func(store *hub.Store, args []string) error {
		way, err := store.Via(operator, args[0])
		if err != nil {
			return err
		}
		return emit(h.program, map[string]string{"via": way.Text()}, func() { h.out.Printf("%s\n", way.Text()) })
	}
	cmd := h.onStore("via NAME", "Print an operator's via for a router; it is a secret", cobra.ExactArgs(1), show)
	cmd.Flags().StringVar(&operator, "operator", hub.DefaultOperator, "`name` under which it can be revoked")
	return cmd
}

func (h *hubProgram) listCommand() *cobra.Command {
	return h.onStore("list", "List the routers, the open invitations and the operators", cobra.NoArgs, h.list)
}

func (h *hubProgram) list(store *hub.Store, _ []string) error {
	routers, routersErr := store.List(time.Now())
	operators, err := store.Operators()
	if err := cmp.Or(routersErr, err); err != nil {
		return err
	}
	result := struct {
		Running   bool          `json:"running"`
		Routers   []hub.Listing `json:"routers"`
		Operators []string      `json:"operators"`
	}{store.Running(), routers, append([]string{}, operators...)}
	return emit(h.program, result, func() {
		rows := [][]string{{"ROUTER", "STATE", "SINCE", "FROM", "DAEMON", "NOTES"}}
		for _, r := range routers {
			row := []string{r.Name, string(r.State), moment(r.Since), r.From, render.Clean(r.Daemon), notesOn(r)}
			for i, cell := range row {
				row[i] = cmp.Or(cell, "-")
			}
			rows = append(rows, row)
		}
		h.out.Columns(rows...)
		h.out.Printf("\nOperators: %s\n", cmp.Or(strings.Join(operators, ", "), "none"))
		if !result.Running {
			h.err.Printf("Warning: the hub is not running.\n")
		}
	})
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func notesOn(r hub.Listing) string {
	const notableSkew = 5 * 60
	var notes []string
	if !r.InvitedUntil.IsZero() {
		notes = append(notes, "invited until "+moment(r.InvitedUntil))
	}
	if r.OldKey {
		notes = append(notes, "old key")
	}
	if r.Skew >= notableSkew {
		notes = append(notes, "clock "+span(r.Skew)+" ahead")
	}
	if r.Skew <= -notableSkew {
		notes = append(notes, "clock "+span(-r.Skew)+" behind")
	}
	return strings.Join(notes, "; ")
}

func span(seconds int64) string {
	if days := seconds / 86400; days >= 2 {
		return fmt.Sprintf("%d days", days)
	}
	return fmt.Sprintf("%d minutes", seconds/60)
}

func (h *hubProgram) revokeCommand() *cobra.Command {
	var isOperator bool
	revoke := func(store *hub.Store, args []string) error {
		act := store.RevokeRouter
		if isOperator {
			act = store.RevokeOperator
		}
		if err := act(args[0]); err != nil {
			return err
		}
		return emit(h.program, map[string]string{"revoked": args[0]}, func() { h.out.Printf("Revoked %s.\n", args[0]) })
	}
	cmd := h.onStore("revoke NAME", "Shut out a router, an invitation or an operator", cobra.ExactArgs(1), revoke)
	cmd.Flags().BoolVar(&isOperator, "operator", false, "NAME is an operator's, all of whose vias end")
	return cmd
}

func (h *hubProgram) rotateKey(store *hub.Store, _ []string) error {
	if err := store.RotateKey(); err != nil {
		return err
	}
	return emit(h.program, map[string]bool{"rotated": true}, func() {
		h.out.Printf("The hub has a new key. Back it up, and once \"pravo hub list\" shows no old key, " +
			"run \"pravo hub retire-keys\".\n")
	})
}

func (h *hubProgram) retireCommand() *cobra.Command {
	var force bool
	retire := func(store *hub.Store, _ []string) error {
		n, err := store.RetireKeys(force, time.Now())
		if err != nil {
			return err
		}
		return emit(h.program, map[string]int{"retired": n}, func() {
			h.out.Printf("Retired %s.\n", render.Count(n, "old key", "old keys"))
		})
	}
	cmd := h.onStore("retire-keys", "Delete all of the hub's keys but the newest", cobra.NoArgs, retire)
	cmd.Flags().BoolVar(&force, "force", false, "do so even if that shuts routers out")
	return cmd
}
