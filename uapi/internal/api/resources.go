package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/configs"
	"github.com/uapi/uapi/uapi/internal/live"
	"github.com/uapi/uapi/uapi/internal/openapi"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

// An endpoint serves one resource of the catalogue.
type endpoint struct {
	*Server
	resource *resources.Resource
	services []openwrt.Service
	runtime  *live.Runtime // nil for most
	listing  configs.Derived[listing]
}

type adoptRequest struct {
	ID string `json:"id,omitempty"`
}

func (s *Server) resourceRoutes(r *resources.Resource) []*route {
	e := &endpoint{Server: s, resource: r, services: writes.Services(r.Reloads), runtime: live.RuntimeOf(r)}
	at := func(suffix string, m methods) *route {
		return &route{pattern: "/" + r.Path + suffix, scope: r.Scope(), methods: m, endpoint: e}
	}
	op := func(summary string, verb resources.Verb, serve handler, parameters ...string) *operation {
		if verb != resources.Delete {
			parameters = append(parameters, "view")
		}
		if verb != 0 {
			parameters = append(parameters, "dry_run")
		}
		return &operation{
			Operation: openapi.Operation{Summary: summary, Resource: r, Parameters: parameters},
			serve:     serve,
			verb:      verb,
		}
	}
	get := op("Read", 0, e.get, "If-None-Match")
	if r.Singleton() {
		return []*route{at("", methods{
			"GET":   get,
			"PATCH": op("Change", resources.Merge, e.write, "clear", "If-Match", "X-Confirm-Token"),
		})}
	}
	list := op("List", 0, e.list, "limit", "cursor", "managed")
	list.List = true
	return []*route{
		at("", methods{
			"GET":  list,
			"POST": op("Create", resources.Create, e.write, "before", "after", "Idempotency-Key", "X-Confirm-Token"),
		}),
		at("/:id", methods{
			"GET":   get,
			"PUT":   op("Replace", resources.Replace, e.write, "before", "after", "If-Match", "X-Confirm-Token"),
			"PATCH": op("Change", resources.Merge, e.write, "before", "after", "clear", "If-Match", "X-Confirm-Token"),
			"DELETE": op("Delete", resources.Delete, e.write, "replacing", "If-Match", "X-Confirm-Token").
				withStatus(http.StatusNoContent),
		}),
		at("/:id/adopt", methods{
			"POST": op("Give an anonymous section a name", resources.Adopt, e.adopt, "If-Match").
				withBody(reflect.TypeFor[adoptRequest]()),
		}),
	}
}

func (e *endpoint) find(req *request, config resources.Config) (*uci.Section, error) {
	p, err := config(e.resource.Package)
	if err != nil {
		return nil, err
	}
	if s := e.resource.Find(p, req.params.ByName("id")); s != nil {
		return s, nil
	}
	return nil, e.notFound(req)
}

func (e *endpoint) notFound(req *request) error {
	message := "package " + e.resource.Package + " has no " + e.resource.Type + " section " + req.params.ByName("id")
	return problem.NotFound.New("%s", strings.TrimSpace(message)) // a singleton has no id
}

func (e *endpoint) get(req *request) (*response, error) {
	s, err := e.find(req, e.configs.Read)
	if err != nil {
		return nil, err
	}
	// The ETag does not cover all of the stored view.
	if tags := req.headerOrQuery("If-None-Match", "if_none_match"); tags != "" && !req.stored() {
		if v := e.resource.View(s); v.Matches(tags) {
			return emptyResponse(http.StatusNotModified).setETag(v.ETag), nil
		}
	}
	return e.show(req, s), nil
}

// show answers with a section, or with 204 for none.
func (e *endpoint) show(req *request, s *uci.Section) *response {
	resp := emptyResponse(http.StatusNoContent)
	if s != nil {
		compact, etag := e.view(req, s)
		resp = compactResponse(http.StatusOK, compact).setETag(etag)
	}
	return e.noteShadows(resp, e.resource.Package)
}

func (e *endpoint) view(req *request, s *uci.Section) (compact []byte, etag string) {
	if req.stored() {
		v := e.resource.StoredView(s, e.digests.Sum)
		return v.JSON, v.ETag
	}
	v := e.resource.View(s)
	return v.AppendTo(nil, e.runtimeOf(req, s)), v.ETag
}

func (e *endpoint) runtimeOf(req *request, s *uci.Section) json.RawMessage {
	if e.runtime == nil || e.runtime.ReadsOnly && req.Method != http.MethodGet {
		return nil
	}
	return e.runtime.Of(req.state(), s)
}

// adopt answers for a named section without taking a lock, so that an import can
// always call it.
func (e *endpoint) adopt(req *request) (*response, error) {
	if s, err := e.find(req, e.configs.Read); err == nil && !s.Anonymous && !req.dryRun {
		return e.show(req, s), nil
	}
	return e.write(req)
}

func (e *endpoint) write(req *request) (*response, error) {
	w, err := req.asWrite()
	if err != nil {
		return nil, err
	}
	var written *uci.Section
	write := writes.Write{
		Packages: []string{e.resource.Package},
		Services: e.services,
		By:       req.asWriter(),
		Stage: func(staging *writes.Staging) error {
			staged, err := e.stage(req, w, staging)
			written = staged.Section
			return cmp.Or(err, staging.Postpone(staged.Findings).Err())
		},
	}
	if req.dryRun {
		return e.preview(req, write)
	}
	outcome, err := e.submit(req, write)
	if w.Verb == resources.Delete && problem.ConfigMissing.Is(err) {
		return nil, e.notFound(req)
	}
	if err != nil {
		return nil, err
	}
	return e.show(req, written).withOutcome(outcome), nil
}

// stage leaves the findings to its caller, except in API v2, which judges each write by itself.
func (e *endpoint) stage(req *request, w resources.Write, staging *writes.Staging) (resources.Staged, error) {
	unprivileged := req.requireScope(resources.Raw(e.resource.Package).Scopes(e.resource.Type)...)
	w.Privileged = unprivileged == nil
	w.Files = e.root
	w.Stored = req.stored()
	w.Replacing = w.Verb == resources.Delete && req.isReplacing() && !staging.Postpones()
	staged, err := e.resource.Stage(w, staging.Config)
	if err == nil && req.version.major == 2 {
		err = staged.Findings.Err()
	}
	switch {
	case errors.Is(err, resources.ErrNeedsRaw):
		p := problem.From(unprivileged)
		p.Message += ": " + err.Error()
		return staged, p
	case problem.NotFound.Is(err):
		return staged, e.notFound(req)
	case err != nil:
		return staged, err
	}
	if w.Replacing || req.version.major == 2 {
		staging.AllowDangling()
	}
	staging.Put(e.resource.Package, staged.Package, e.services)
	return staged, nil
}

// isReplacing reports whether a DELETE may be the first half of a replacement. The first release's provider
// cannot say, and is the one client that asks for a view of what it deletes.
func (req *request) isReplacing() bool { return req.query.Get("replacing") == "1" || req.stored() }

// asWrite reads the request as the write that its operation names.
func (req *request) asWrite() (resources.Write, error) {
	op := req.route.methods[req.Method]
	w := resources.Write{
		Verb:        op.verb,
		ID:          req.params.ByName("id"),
		Body:        req.body,
		ULID:        newULID(),
		IfMatch:     req.headerOrQuery("If-Match", "if_match"),
		IfNoneMatch: req.headerOrQuery("If-None-Match", "if_none_match"),
		Place:       resources.Place{Before: req.query.Get("before"), After: req.query.Get("after")},
	}
	if secrets := req.query.Get("clear"); secrets != "" {
		if !slices.Contains(op.Parameters, "clear") {
			return w, problem.BadRequest.New("clear is for a PATCH of a curated resource")
		}
		w.Clear = strings.Split(secrets, ",")
	}
	if w.Verb == resources.Merge && len(w.Body) > 0 && req.isJSONPatch() {
		w.Verb = resources.Patch
	}
	// A PATCH may go without a body if it moves the section, and always in v2.
	mergeNeedsBody := req.version.major > 2 && w.Place == resources.Place{}
	needsBody := w.Verb == resources.Replace || w.Verb == resources.Merge && mergeNeedsBody
	if needsBody && len(w.Body) == 0 {
		return w, problem.BadRequest.New("%s needs a JSON body", req.Method)
	}
	return w, nil
}

func (req *request) isJSONPatch() bool {
	return strings.Contains(strings.ToLower(req.Header.Get("Content-Type")), "application/json-patch+json")
}

// checkPlace refuses an order that would be ignored.
func (req *request) checkPlace(taken bool) error {
	switch places := slices.Concat(req.query["before"], req.query["after"]); {
	case len(places) == 0:
		return nil
	case !taken:
		return problem.BadRequest.New("before and after are for a create, PUT or PATCH in a collection")
	case len(places) > 1 || places[0] == "":
		return problem.BadRequest.New("give one id, as either before or after")
	}
	return nil
}
