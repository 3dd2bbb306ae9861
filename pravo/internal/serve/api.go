package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/uapi/uapi/pravo/env"
	"github.com/uapi/uapi/pravo/fleet"
)

const (
	apiRoot = "/api/v1"
	orgRoot = apiRoot + "/orgs/{org}"
	// maxAudit bounds one reading of the audit log.
	maxAudit = 100_000
)

// The bodies that package env has no type for.
type (
	// A Nothing is the body of a call that needs none.
	Nothing struct{}
	// A Token is shown once.
	Token struct {
		Token string `json:"token"`
	}
	// A Protection says whether changes need approval.
	Protection struct {
		Protected bool `json:"protected"`
	}
	// A Tracking names a branch of the remote.
	Tracking struct {
		Branch string `json:"remote_branch"`
	}
)

func (s *server) apiRoutes() (all []route) {
	for _, r := range organisationRoutes() {
		r.Path = orgRoot + r.Path
		all = append(all, r)
	}
	for _, r := range environmentRoutes() {
		all = append(all, route{r.Method, orgRoot + "/environments/{env}" + r.Path, r.Right, r.serve}, route{r.Method, orgRoot + r.Path, r.Right, r.serve})
	}
	return append(all, route{"GET", apiRoot, env.ReadModel, gives(func(call) ([]route, error) { return append(s.apiRoutes(), s.pageRoutes()...), nil })})
}

func organisationRoutes() []route {
	return []route{
		{"GET", "/environments", env.ReadModel, gives(func(c call) ([]env.Listed, error) { return c.Environments(c.ctx()) })},
		{"DELETE", "/environments/{env}", env.ManageEnvironments, does(func(c call, _ Nothing) error { return c.Delete(c.ctx()) })},
		{"POST", "/fetch", env.WriteModel, gives(func(c call) (map[string]string, error) { return c.Fetch(c.ctx()) })},
		// A request's own environment decides who may see and decide it.
		{"GET", "/requests", env.ReadModel, gives(func(c call) ([]*env.Request, error) { return c.Requests(c.ctx()) })},
		{"GET", "/requests/{id}", env.ReadModel, gives(func(c call) (*env.Request, error) { return c.Request(c.ctx(), c.r.PathValue("id")) })},
		{"POST", "/requests/{id}/approve", env.WriteModel, gives(func(c call) (env.Result, error) { return c.Approve(c.ctx(), c.r.PathValue("id")) })},
		{"POST", "/requests/{id}/reject", env.WriteModel, does(func(c call, _ Nothing) error { return c.Reject(c.ctx(), c.r.PathValue("id")) })},
		{"POST", "/members", env.Administer, takes(func(c call, a env.Assignment) (Token, error) { return tokenOf(c.AddMember(c.ctx(), a)) })},
		{"PUT", "/members/{name}", env.Administer, assigns(true)},
		{"DELETE", "/members/{name}", env.Administer, does(func(c call, _ Nothing) error { return c.RemoveMember(c.ctx(), c.r.PathValue("name")) })},
		{"POST", "/members/{name}/token", env.Administer, gives(func(c call) (Token, error) { return tokenOf(c.Rotate(c.ctx(), c.r.PathValue("name"))) })},
		{"GET", "/audit", env.Administer, gives(audit)},
	}
}

// environmentRoutes are each served twice: under an environment, and for prod without one.
func environmentRoutes() []route {
	routes := []route{
		{"POST", "/copies", env.ManageEnvironments, takes(func(c call, n env.Creation) (env.Created, error) { return c.Copy(c.ctx(), n) })},
		{"GET", "/export", env.ReadModel, gives(func(c call) (env.Export, error) { return c.Export(c.ctx()) })},
		{"GET", "/merge-preview", env.WriteModel, gives(func(c call) (env.Result, error) {
			return c.Change(c.ctx(), env.Merge, env.Change{From: c.r.FormValue("from"), Delete: c.r.FormValue("delete") == "true", DryRun: true})
		})},
		{"GET", "/hosts", env.ReadModel, gives(func(c call) ([]env.Host, error) {
			return c.Hosts(c.ctx(), c.r.URL.Query()["host"], c.r.URL.Query()["select"])
		})},
		// The environment that owns each binding decides again.
		{"POST", "/plan", env.WriteModel, runs(false)},
		{"POST", "/apply", env.WriteModel, runs(true)},
		{"PUT", "/bindings", env.Administer, does(func(c call, all map[string]*fleet.Binding) error { return c.Bind(c.ctx(), all) })},
		{"DELETE", "/bindings/{host}", env.Administer, does(func(c call, _ Nothing) error { return c.Unbind(c.ctx(), c.r.PathValue("host")) })},
		{"PUT", "/protection", env.Administer, does(func(c call, p Protection) error { return c.Protect(c.ctx(), p.Protected) })},
		{"PUT", "/tracking", env.Administer, does(func(c call, t Tracking) error { return c.Track(c.ctx(), t.Branch) })},
		{"GET", "/roles", env.ReadModel, gives(func(c call) ([]*env.Assignment, error) { return c.Members(c.ctx()) })},
		{"PUT", "/roles/{name}", env.Administer, assigns(false)},
	}
	for _, op := range []env.Op{env.Push, env.Merge, env.Deploy, env.Pull, env.Undo, env.Redo} {
		routes = append(routes, route{"POST", "/" + string(op), env.WriteModel, takes(func(c call, change env.Change) (env.Result, error) { return c.Change(c.ctx(), op, change) })})
	}
	return routes
}

func (c call) ctx() context.Context { return c.r.Context() }

func tokenOf(bearer string, err error) (Token, error) { return Token{bearer}, err }

func assigns(everywhere bool) func(call) error {
	return does(func(c call, a env.Assignment) error {
		a.Name = c.r.PathValue("name")
		return c.Assign(c.ctx(), a, everywhere)
	})
}

func audit(c call) ([]*env.Entry, error) {
	n, err := strconv.Atoi(cmp.Or(c.r.FormValue("last"), "100"))
	if err != nil || n < 1 || n > maxAudit {
		return nil, &env.Refusal{Reason: env.Invalid, Message: fmt.Sprintf("last must be from 1 to %d", maxAudit)}
	}
	return c.Audit(c.ctx(), n)
}

// runs streams lines of env.Progress. A refusal before the first has its own status.
func runs(apply bool) func(call) error {
	return func(c call) error {
		run, err := bodyOf[env.Run](c)
		if err != nil {
			return err
		}
		var mu sync.Mutex
		control := http.NewResponseController(c.w)
		c.w.Header().Set("Content-Type", streamType)
		tell := func(p env.Progress) {
			mu.Lock()
			defer mu.Unlock()
			c.w.Header().Set(begunHeader, "true")
			// A client that has gone ends the context, and so the run.
			_ = errors.Join(control.SetWriteDeadline(time.Now().Add(stallWait)), json.NewEncoder(c.w).Encode(p), control.Flush())
		}
		done, err := c.Run(c.ctx(), run, apply, tell)
		if err == nil {
			tell(env.Progress{Done: done})
		}
		return err
	}
}
