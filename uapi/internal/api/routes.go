package api

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/julienschmidt/httprouter"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/internal/problem"
)

const base = "/api/v3"

type (
	handler func(*request) (*response, error)
	methods map[string]handler
)

// A route is one path with all its methods, because the scope is checked before
// the method is.
type route struct {
	pattern string
	public  bool
	// scope is needed to read for GET, and to write for any other method. Without
	// one, the handlers decide.
	scope   scopes.Path
	methods methods
}

func (s *Server) buildRoutes() router {
	all := []*route{{pattern: "/healthz", public: true, methods: methods{"GET": s.health}}}
	all = append(all, s.confirmRoutes()...)
	for _, r := range resources.All() {
		all = append(all, s.resourceRoutes(r)...)
	}
	return newRouter(all)
}

func (r *route) authorize(req *request) error {
	if r.scope == "" {
		return nil
	}
	return req.need(r.scope)
}

// need checks a path at the verb that the request's method calls for.
func (req *request) need(paths ...scopes.Path) error {
	verb := scopes.ReadWrite
	if req.Method == http.MethodGet {
		verb = scopes.Read
	}
	missing := req.token.Granted.Missing(paths, verb)
	if missing == nil {
		return nil
	}
	p := problem.InsufficientScope.New("token %s lacks %s", req.token.Name, strings.Join(missing, ", "))
	p.MissingScopes = missing
	return p
}

func (r *route) serve(req *request) (*response, error) {
	handle, ok := r.methods[req.Method]
	if !ok {
		return nil, problem.MethodNotAllowed.New("this route takes %s", r.allowed())
	}
	return handle(req)
}

func (r *route) allowed() string { return strings.Join(slices.Sorted(maps.Keys(r.methods)), ", ") }

// A router finds routes by path alone.
type router struct {
	tree *httprouter.Router
}

const anyMethod = "ANY"

// match carries a route out of httprouter, whose tree holds only handlers.
type match struct {
	http.ResponseWriter
	route *route
}

func newRouter(routes []*route) router {
	tree := httprouter.New()
	for _, r := range routes {
		tree.Handle(anyMethod, r.pattern, func(w http.ResponseWriter, _ *http.Request, _ httprouter.Params) {
			if m, ok := w.(*match); ok {
				m.route = r
			}
		})
	}
	return router{tree}
}

func (r router) find(req *request) {
	path, ok := strings.CutPrefix(req.URL.Path, base+"/")
	if req.path = req.URL.Path; !ok {
		return
	}
	// A trailing or doubled slash is harmless.
	req.path = "/" + strings.Join(strings.FieldsFunc(path, func(c rune) bool { return c == '/' }), "/")
	if handle, params, _ := r.tree.Lookup(anyMethod, req.path); handle != nil {
		var m match
		handle(&m, nil, nil)
		req.route, req.params = m.route, params
	}
}
