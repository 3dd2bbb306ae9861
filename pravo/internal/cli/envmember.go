package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/env"
	"github.com/uapi/uapi/pravo/internal/envview"
	"github.com/uapi/uapi/pravo/internal/serve"
)

func (r *remote) memberCommand() *cobra.Command {
	var a env.Assignment
	at := func(name string) string { return "/members/" + url.PathEscape(name) }
	withRole := func(cmd *cobra.Command) *cobra.Command {
		cmd.Flags().StringVar(&a.Role, "role", "", "org_admin, developer or analyst, as a `role`")
		cmd.Flags().StringSliceVar(&a.Domains, "domain", nil, "let the member change only this top-level `directory`; repeatable")
		required(cmd, "role")
		return cmd
	}
	return group("member", "Manage the organisation's members",
		withRole(command("add NAME", "Add a member, and print its token", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			if a.Name = args[0]; r.env != "" {
				return errors.New(`a new member has its role in every environment; then use "pravo env member role --env"`)
			}
			return r.printToken(ask[serve.Token](ctx, r, http.MethodPost, "/members", a))
		})),
		withRole(command("role NAME", "Change a member's role: everywhere, or with --env in one environment", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			path := at(args[0])
			if r.env != "" {
				path = r.in("/roles/" + url.PathEscape(args[0]))
			}
			return order(ctx, r, http.MethodPut, path, a, fmt.Sprintf("%s is %s in %s.", args[0], a.Role, cmp.Or(r.env, "every environment")))
		})),
		command("list", "List the members, with their roles in the environment", cobra.NoArgs, func(ctx context.Context, _ []string) error {
			return show(ctx, r, r.in("/roles"), envview.Members)
		}),
		command("token NAME", "Replace a member's token, and print the new one", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			return r.printToken(ask[serve.Token](ctx, r, http.MethodPost, at(args[0])+"/token", serve.Nothing{}))
		}),
		command("remove NAME", "Remove a member", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			return order(ctx, r, http.MethodDelete, at(args[0]), serve.Nothing{}, "Removed "+args[0]+".")
		}),
	)
}

func (r *remote) auditCommand() *cobra.Command {
	var last int
	cmd := command("audit", "Show the organisation's audit log", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return show(ctx, r, fmt.Sprint("/audit?last=", last), envview.Audit)
	})
	cmd.Flags().IntVar(&last, "last", 100, "`number` of entries")
	return cmd
}
