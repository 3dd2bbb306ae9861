package api

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// document returns the description that the caller's version gives of itself.
func document(c *rig.Caller) *openapi3.T {
	c.Router.T.Helper()
	text := c.Get("/openapi.json").OK().Body
	parsed.Lock()
	defer parsed.Unlock()
	if parsed.byText[text] == nil {
		parsed.byText[text] = parse(c.Router.T, text)
	}
	return parsed.byText[text]
}

// parsed is shared, because a document takes seconds to load. Nothing may change one.
var parsed = struct {
	sync.Mutex
	byText map[string]*openapi3.T
}{byText: map[string]*openapi3.T{}}

func parse(t testing.TB, text string) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData([]byte(text))
	check.Must(t, err)
	return doc
}

// documented returns the same token, and holds its every answer to the document.
func documented(c *rig.Caller) *rig.Caller {
	checked, doc, t := *c, document(c), c.Router.T
	checked.Check = func(req *http.Request, a rig.Answer) {
		t.Helper()
		route := routeOf(doc, req)
		if route.Operation == nil {
			t.Errorf("%s is not in the document", a.Request)
			return
		}
		err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: route},
			Status:                 a.Status, Header: a.Header, Body: io.NopCloser(strings.NewReader(a.Body)),
			Options: &openapi3filter.Options{IncludeResponseStatus: true},
		})
		if err != nil {
			t.Errorf("%s: the answer %s departs from the document: %v", a.Request, a.Body, err)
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
	r := rig.Started(t)
	for _, c := range []*rig.Caller{r.Bearing(""), r.Bearing("").V2()} {
		doc := parse(t, c.Get("/openapi.json").OK().Body)
		check.Must(t, doc.Validate(t.Context()))
		check.Equal(t, "version", doc.OpenAPI, "3.1.0")
	}
	c := documented(r.Caller)
	for _, path := range []string{"/healthz", "/schema", "/schema/dhcp", "/schema/dhcp/hosts", "/auth/whoami", "/metrics", "/diagnostics?validate=1"} {
		c.Get(path).OK()
	}
	c.Get("/schema/nothing").Refused(404, "not_found")
	token := c.Arm(`"resources":["firewall"],"reload":"deferred"`)
	c.AddRule("a").OK()
	c.Get("/confirm").OK()
	c.Renew(token, 60).OK()
	c.Reload(token).OK()
	c.Ack(token).OK()
	c.Rollback(c.Arm(`"resources":["firewall"]`)).OK()
}
