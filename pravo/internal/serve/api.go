package serve

import (
	"cmp"
	"context"
	"encoding/json"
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
		all = append(all, r.under(orgRoot))
	}
	for _, r := range environmentRoutes() {
		all = append(all, r.under(orgRoot+"/environments/{env}"), r.under(orgRoot))
	}
	return append(all, route{"GET", apiRoot, env.ReadModel, gives(s.listRoutes)})
}

func (r route) under(prefix string) route {
	r.Path = prefix + r.Path
	return r
}

func (s *server) listRoutes(call) ([]route, error) {
	return append(s.apiRoutes(), s.pageRoutes()...), nil
}

func organisationRoutes() []route {
	return []route{
		{"GET", "/environments", env.ReadModel, gives(listEnvironments)},
		{"DELETE", "/environments/{env}", env.ManageEnvironments, does(deleteEnvironment)},
		{"POST", "/fetch", env.WriteModel, gives(fetch)},
		// A request's own environment decides who may see and decide it.
		{"GET", "/requests", env.ReadModel, gives(listRequests)},
		{"GET", "/requests/{id}", env.ReadModel, gives(showRequest)},
		{"POST", "/requests/{id}/approve", env.WriteModel, gives(approve)},
		{"POST", "/requests/{id}/reject", env.WriteModel, does(reject)},
		{"POST", "/members", env.Administer, takes(addMember)},
		{"PUT", "/members/{name}", env.Administer, assigns(true)},
		{"DELETE", "/members/{name}", env.Administer, does(removeMember)},
		{"POST", "/members/{name}/token", env.Administer, gives(replaceToken)},
		{"GET", "/audit", env.Administer, gives(audit)},
	}
}

// environmentRoutes are each served twice: under an environment, and for prod without one.
func environmentRoutes() []route {
	return []route{
		{"POST", "/copies", env.ManageEnvironments, takes(copyEnvironment)},
		{"GET", "/export", env.ReadModel, gives(export)},
		{"GET", "/merge-preview", env.WriteModel, gives(previewMerge)},
		{"GET", "/hosts", env.ReadModel, gives(listHosts)},
		// The environment that owns each binding decides again.
		{"POST", "/plan", env.WriteModel, runs(false)},
		{"POST", "/apply", env.WriteModel, runs(true)},
		{"PUT", "/bindings", env.Administer, does(bind)},
		{"DELETE", "/bindings/{host}", env.Administer, does(unbind)},
		{"PUT", "/protection", env.Administer, does(protect)},
		{"PUT", "/tracking", env.Administer, does(track)},
		{"GET", "/roles", env.ReadModel, gives(listRoles)},
		{"PUT", "/roles/{name}", env.Administer, assigns(false)},
		{"POST", "/push", env.WriteModel, changes(env.Push)},
		{"POST", "/merge", env.WriteModel, changes(env.Merge)},
		{"POST", "/deploy", env.WriteModel, changes(env.Deploy)},
		{"POST", "/pull", env.WriteModel, changes(env.Pull)},
		{"POST", "/undo", env.WriteModel, changes(env.Undo)},
		{"POST", "/redo", env.WriteModel, changes(env.Redo)},
	}
}

func (c call) ctx() context.Context { return c.r.Context() }

func listEnvironments(c call) ([]env.Listed, error) { return c.Environments(c.ctx()) }

func copyEnvironment(c call, n env.Creation) (env.Created, error) { return c.Copy(c.ctx(), n) }

func deleteEnvironment(c call, _ Nothing) error { return c.Delete(c.ctx()) }

func protect(c call, p Protection) error { return c.Protect(c.ctx(), p.Protected) }

func track(c call, t Tracking) error { return c.Track(c.ctx(), t.Branch) }

func fetch(c call) (map[string]string, error) { return c.Fetch(c.ctx()) }

func export(c call) (env.Export, error) { return c.Export(c.ctx()) }

func changes(op env.Op) func(call) error {
	return takes(func(c call, change env.Change) (env.Result, error) { return c.Change(c.ctx(), op, change) })
}

func previewMerge(c call) (env.Result, error) {
	change := env.Change{From: c.r.FormValue("from"), Delete: c.r.FormValue("delete") == "true", DryRun: true}
	return c.Change(c.ctx(), env.Merge, change)
}

func listRequests(c call) ([]*env.Request, error) { return c.Requests(c.ctx()) }

func showRequest(c call) (*env.Request, error) { return c.Request(c.ctx(), c.r.PathValue("id")) }

func approve(c call) (env.Result, error) { return c.Approve(c.ctx(), c.r.PathValue("id")) }

func reject(c call, _ Nothing) error { return c.Reject(c.ctx(), c.r.PathValue("id")) }

func listHosts(c call) ([]env.Host, error) {
	query := c.r.URL.Query()
	return c.Hosts(c.ctx(), query["host"], query["select"])
}

func bind(c call, all map[string]*fleet.Binding) error { return c.Bind(c.ctx(), all) }

func unbind(c call, _ Nothing) error { return c.Unbind(c.ctx(), c.r.PathValue("host")) }

func listRoles(c call) ([]*env.Assignment, error) { return c.Members(c.ctx()) }

func addMember(c call, a env.Assignment) (Token, error) {
	bearer, err := c.AddMember(c.ctx(), a)
	return Token{bearer}, err
}

func removeMember(c call, _ Nothing) error { return c.RemoveMember(c.ctx(), c.r.PathValue("name")) }

func replaceToken(c call) (Token, error) {
	bearer, err := c.Rotate(c.ctx(), c.r.PathValue("name"))
	return Token{bearer}, err
}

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
			_ = control.SetWriteDeadline(time.Now().Add(stallWait))
			_ = json.NewEncoder(c.w).Encode(p)
			_ = control.Flush()
		}
		done, err := c.Run(c.ctx(), run, apply, tell)
		if err == nil {
			tell(env.Progress{Done: done})
		}
		return err
	}
}
