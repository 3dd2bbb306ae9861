package test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// document returns the description that the caller's version gives of itself.
func (c *caller) document() *openapi3.T {
	c.router.t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData([]byte(c.get("/openapi.json").ok().body))
	must(c.router.t, err)
	return doc
}

// documented returns the same token, and holds its every answer to the document.
func (c *caller) documented() *caller {
	checked, doc, t := *c, c.document(), c.router.t
	checked.check = func(req *http.Request, a answer) {
		t.Helper()
		route := routeOf(doc, req)
		if route.Operation == nil {
			t.Errorf("%s is not in the document", a.request)
			return
		}
		err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: route},
			Status:                 a.status, Header: a.header, Body: io.NopCloser(strings.NewReader(a.body)),
			Options: &openapi3filter.Options{IncludeResponseStatus: true},
		})
		if err != nil {
			t.Errorf("%s: the answer %s departs from the document: %v", a.request, a.body, err)
		}
	}
	return &checked
}

// routeOf stands in for the library's routers, to which {path} is only one segment.
func routeOf(doc *openapi3.T, req *http.Request) *routers.Route {
	asked := strings.Split(strings.TrimPrefix(req.URL.EscapedPath(), doc.Servers[0].URL), "/")
	if asked[1] == "files" {
		asked = asked[:3]
	}
	for path, item := range doc.Paths.Map() {
		if slices.EqualFunc(strings.Split(path, "/"), asked, func(want, got string) bool { return want == got || strings.HasPrefix(want, "{") }) {
			return &routers.Route{Spec: doc, Path: path, PathItem: item, Method: req.Method, Operation: item.GetOperation(req.Method)}
		}
	}
	return &routers.Route{}
}

func TestDocumentIsValidOpenAPI(t *testing.T) {
	r := started(t)
	for _, c := range []*caller{r.bearing(""), r.bearing("").v2()} {
		doc := c.document()
		must(t, doc.Validate(t.Context()))
		equal(t, "version", doc.OpenAPI, "3.1.0")
	}
	c := r.documented()
	for _, path := range []string{"/healthz", "/schema", "/schema/dhcp", "/schema/dhcp/hosts", "/auth/whoami", "/metrics", "/diagnostics?validate=1"} {
		c.get(path).ok()
	}
	c.get("/schema/nothing").refused(404, "not_found")
	token := c.arm(`"resources":["firewall"],"reload":"deferred"`)
	c.addRule("a").ok()
	c.get("/confirm").ok()
	c.renew(token, 60).ok()
	c.reload(token).ok()
	c.ack(token).ok()
	c.rollback(c.arm(`"resources":["firewall"]`)).ok()
}
