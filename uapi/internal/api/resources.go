package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/configs"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

// An endpoint serves one resource of the catalogue.
type endpoint struct {
	*Server
	resource *resources.Resource
	items    configs.Derived[[]item]
}

// An item is a section, ready to be sent in a list.
type item struct {
	id      string
	managed bool
	spaced  []byte
}

func (s *Server) resourceRoutes(r *resources.Resource) []*route {
	e := &endpoint{Server: s, resource: r}
	at := func(suffix string, m methods) *route {
		return &route{pattern: "/" + r.Path + suffix, scope: r.Scope(), methods: m}
	}
	if r.Singleton() {
		return []*route{at("", methods{"GET": e.get, "PATCH": e.write(resources.Merge)})}
	}
	return []*route{
		at("", methods{"GET": e.list, "POST": e.write(resources.Create)}),
		at("/:id", methods{"GET": e.get, "PUT": e.write(resources.Replace), "PATCH": e.write(resources.Merge), "DELETE": e.write(resources.Delete)}),
		at("/:id/adopt", methods{"POST": e.adopt}),
	}
}

func (e *endpoint) list(req *request) (*response, error) {
	p, err := e.configs.Read(e.resource.Package)
	if err != nil {
		return nil, err
	}
	items := e.items.Get(p, e.render)
	switch managed := req.query.Get("managed"); managed {
	case "true", "false":
		items = slices.DeleteFunc(slices.Clone(items), func(it item) bool { return it.managed != (managed == "true") })
	case "":
	default:
		return nil, problem.BadRequest.New("managed must be true or false")
	}
	resp := e.noteShadows(empty(http.StatusOK), e.resource.Package)
	if items, err = paginate(req, items, func(it item) string { return it.id }, resp.header); err != nil {
		return nil, err
	}
	size := len("[ ]\n")
	for _, it := range items {
		size += len(it.spaced) + len(", ")
	}
	resp.body = append(make([]byte, 0, size), '[')
	for i, it := range items {
		if i > 0 {
			resp.body = append(resp.body, ',')
		}
		resp.body = append(append(resp.body, ' '), it.spaced...)
	}
	resp.body = append(resp.body, " ]\n"...)
	return resp, nil
}

func (e *endpoint) render(p *uci.Package) []item {
	var items []item
	for _, s := range e.resource.Sections(p) {
		v := e.resource.View(s)
		items = append(items, item{v.ID, v.Managed, slices.Clone(appendSpaced(nil, v.AppendTo(nil, nil)))})
	}
	return items
}

func (e *endpoint) find(req *request) (*uci.Section, error) {
	p, err := e.configs.Read(e.resource.Package)
	if err != nil {
		return nil, err
	}
	if s := e.resource.Find(p, req.params.ByName("id")); s != nil {
		return s, nil
	}
	return nil, e.notFound(req)
}

func (e *endpoint) notFound(req *request) error {
	return problem.NotFound.New("%s", strings.TrimSpace("package "+e.resource.Package+" has no "+e.resource.Type+" section "+req.params.ByName("id")))
}

func (e *endpoint) get(req *request) (*response, error) {
	s, err := e.find(req)
	if err != nil {
		return nil, err
	}
	v := e.resource.View(s)
	if v.Matches(req.twin("If-None-Match", "if_none_match")) {
		return empty(http.StatusNotModified).setETag(v.ETag), nil
	}
	return e.show(v), nil
}

func (e *endpoint) show(v resources.View) *response {
	return e.noteShadows(raw(http.StatusOK, v.AppendTo(nil, nil)).setETag(v.ETag), e.resource.Package)
}

// adopt answers for a named section without taking a lock, so that an import can
// always call it.
func (e *endpoint) adopt(req *request) (*response, error) {
	if s, err := e.find(req); err == nil && !s.Anonymous {
		return e.show(e.resource.View(s)), nil
	}
	return e.write(resources.Adopt)(req)
}

func (e *endpoint) write(verb resources.Verb) handler {
	r, services := e.resource, writes.Services(e.resource.Reloads)
	return func(req *request) (*response, error) {
		if verb == resources.Replace || verb == resources.Merge {
			if err := req.requireBody(); err != nil {
				return nil, err
			}
		}
		w := resources.Write{
			Verb: verb, ID: req.params.ByName("id"), Body: req.body, ULID: newULID(),
			IfMatch: req.twin("If-Match", "if_match"), IfNoneMatch: req.twin("If-None-Match", "if_none_match"),
		}
		var written *uci.Section
		outcome, err := e.queue.Submit(writes.Write{
			Packages: []string{r.Package}, Services: services, By: req.asWriter(),
			Stage: func(staging *writes.Staging) error {
				p, s, err := r.Apply(w, staging.Config)
				if err == nil {
					written = s
					staging.Put(r.Package, p, services)
				}
				return err
			},
		})
		switch {
		case problem.NotFound.Is(err), verb == resources.Delete && problem.ConfigMissing.Is(err):
			return nil, e.notFound(req)
		case err != nil:
			return nil, err
		case written == nil:
			return e.noteShadows(empty(http.StatusNoContent), r.Package).describe(outcome), nil
		default:
			return e.show(r.View(written)).describe(outcome), nil
		}
	}
}
