package api

import (
	"net/http"
	"strings"
	"sync"

	"github.com/julienschmidt/httprouter"

	"github.com/uapi/uapi/resources"
)

// A version is one major of the API, with its own view of the catalogue.
type version struct {
	major     int
	catalogue []*resources.Resource
	routes    []*route
	document  func() (*response, error)
	// lookup is a function, since a field of type Router would have the linker keep all of its ServeHTTP.
	lookup func(method, path string) (httprouter.Handle, httprouter.Params, bool)
}

// buildVersions maps each base path to its version, which is built on first use.
func (s *Server) buildVersions() map[string]func() *version {
	return map[string]func() *version{
		"/api/v2/": sync.OnceValue(func() *version { return s.newVersion(2, resources.V2()) }),
		"/api/v3/": sync.OnceValue(func() *version { return s.newVersion(3, resources.All()) }),
	}
}

// anyMethod is the one under which routes are filed: they are found by path alone.
const anyMethod = "ANY"

// match carries a route out of httprouter, whose tree holds only handlers.
type match struct {
	http.ResponseWriter
	route *route
}

func (s *Server) newVersion(major int, catalogue []*resources.Resource) *version {
	tree := httprouter.New()
	v := &version{major: major, catalogue: catalogue, routes: s.routesOf(catalogue), lookup: tree.Lookup}
	v.document = sync.OnceValues(v.buildDocument)
	for _, r := range v.routes {
		r.label = labelOf(r.pattern)
		tree.Handle(anyMethod, r.pattern, func(w http.ResponseWriter, _ *http.Request, _ httprouter.Params) {
			if m, ok := w.(*match); ok {
				m.route = r
			}
		})
	}
	return v
}

// locate fills in the request's version, path and route, as far as it has them.
func (s *Server) locate(req *request) {
	req.path = req.URL.Path
	base := req.path[:min(len(req.path), len("/api/v3/"))]
	if version := s.versions[base]; version != nil {
		req.version = version()
		req.find(req.path[len(base)-1:])
	}
}

// find takes a path without the base. A trailing or doubled slash is harmless.
func (req *request) find(path string) {
	if !strings.HasPrefix(path, "/") || strings.HasSuffix(path, "/") || strings.Contains(path, "//") {
		path = "/" + strings.Join(strings.FieldsFunc(path, func(c rune) bool { return c == '/' }), "/")
	}
	var m match
	handle, params, _ := req.version.lookup(anyMethod, path)
	if handle != nil {
		handle(&m, nil, nil)
	}
	req.path = path
	req.route = m.route
	req.params = params
}
