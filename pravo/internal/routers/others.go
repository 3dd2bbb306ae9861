package routers

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/client"
)

// An other is a kind of thing outside uci that a wide window guards. The router names it by its scope.
type other struct{ name, scope string }

// others is by the provider's types.
var others = map[string]other{
	"uapi_file":            {"files", "files"},
	"uapi_authorized_key":  {"keys", "system:authorized_keys"},
	"uapi_system_password": {"passwords", "system:password"},
	"uapi_cron_job":        {"cron jobs", "system:cron_jobs"},
	"uapi_service":         {"services", "services"},
	"uapi_package":         {"package installs", "packages:installed"},
	"uapi_package_feed":    {"feeds", "packages:feeds"},
}

// uncovered has the scopes of the others that no window will guard: all of them if the daemon is too old, or else
// those that the token may write but not guard. Where that cannot be learnt, the apply finds out, and says so.
func (g *guard) uncovered(ctx context.Context, changes []*engine.Change) map[string]bool {
	if !slices.ContainsFunc(changes, func(c *engine.Change) bool { return others[c.Type] != other{} }) {
		return nil
	}
	c, err := g.Connect(g.config)
	if err != nil {
		return nil
	}
	defer c.Close()
	_, err = c.Checkpoints(ctx)
	tooOld := client.Code(err) == "not_found"
	granted := scopesOf(ctx, c)
	mayArm := granted.Allows("uapi:confirm", scopes.ReadWrite)
	uncovered := map[string]bool{}
	for _, kind := range others {
		// The plan of a token that only reads is applied with another.
		uncovered[kind.scope] = tooOld || !mayArm && granted.Allows(scopes.Path(kind.scope), scopes.ReadWrite)
	}
	return uncovered
}

// scopesOf is empty if the router will not say.
func scopesOf(ctx context.Context, c *client.Client) (granted scopes.Set) {
	var me struct{ Scopes []string }
	resp, err := c.Do(ctx, client.Request{Method: http.MethodGet, Path: "/auth/whoami"})
	if err != nil || json.Unmarshal(resp.Body, &me) != nil {
		return nil
	}
	for _, text := range me.Scopes {
		if scope, err := scopes.Parse(text); err == nil {
			granted = append(granted, scope)
		}
	}
	return granted
}

// readersOf returns the services that a change outside uci names, and so has reloaded.
func readersOf(c *engine.Change) []string {
	if c.Type == "uapi_cron_job" {
		return []string{"cron"}
	}
	if c.Type != "uapi_file" {
		return nil
	}
	file := c.Config.Value
	if c.Action == engine.Delete {
		file = c.Prior.Value
	}
	if service := text(file, "service"); service != "" {
		return []string{service}
	}
	return nil
}
