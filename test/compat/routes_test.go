//go:build compat

package compat

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

func TestDaemonRoutes(t *testing.T) {
	compare(t, func(t *testing.T, b build) facts {
		w := newWorld(t, b, b)
		w.boot()
		for _, version := range []string{"v2", "v3"} {
			document, err := openapi3.NewLoader().LoadFromData([]byte(w.call(200, "GET /api/"+version+"/openapi.json", "")))
			must(t, err)
			for path, item := range document.Paths.Map() {
				for method, operation := range item.Operations() {
					offerOperation(w.facts, method+" /api/"+version+path, item.Parameters, operation)
				}
			}
		}
		return w.facts
	})
}

func offerOperation(f facts, route string, shared openapi3.Parameters, operation *openapi3.Operation) {
	exists := f.offer("%s is a route", route)
	f.offer("%s needs the scope %v", route, operation.Extensions["x-uapi-scope"])
	for _, parameter := range slices.Concat(shared, operation.Parameters) {
		name := fmt.Sprintf("%s takes %s in the %s", route, parameter.Value.Name, parameter.Value.In)
		offerSchema(f, name, parameter.Value.Schema, true, nil)
		if parameter.Value.Required {
			f.demands[name] = exists
		}
	}
	if body := operation.RequestBody; body != nil {
		for media, content := range body.Value.Content {
			offerSchema(f, route+" takes "+media+" body", content.Schema, true, nil)
		}
		if body.Value.Required {
			f.demands[route+" takes a body"] = exists
		}
	}
	for status, response := range operation.Responses.Map() {
		answer := f.offer("%s answers %s", route, status)
		for header := range response.Value.Headers {
			f.offer("%s with the header %s", answer, header)
		}
		for media, content := range response.Value.Content {
			offerSchema(f, answer+" with "+media+" body", content.Schema, false, nil)
		}
	}
}

// offerSchema notes a schema's members. A request may come to take more types, but an answer may only come to be null.
func offerSchema(f facts, path string, ref *openapi3.SchemaRef, request bool, within []*openapi3.Schema) {
	exists := f.offer("%s", path)
	if ref == nil || slices.Contains(within, ref.Value) {
		return
	}
	schema := ref.Value
	within = append(within, schema)
	kinds := slices.Sorted(slices.Values(schema.Type.Slice()))
	if request {
		for _, kind := range kinds {
			f.offer("%s as %s", path, kind)
		}
		for _, name := range schema.Required {
			f.demands[path+"."+name] = exists
		}
		for _, value := range schema.Enum {
			f.offer("%s = %v", path, value)
		}
	} else {
		kinds = slices.DeleteFunc(kinds, func(kind string) bool { return kind == "null" })
		f.offer("%s as %s", path, strings.Join(kinds, " or "))
	}
	for name, member := range schema.Properties {
		offerSchema(f, path+"."+name, member, request, within)
	}
	for _, part := range slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf) {
		offerSchema(f, path, part, request, within)
	}
	if schema.Items != nil {
		offerSchema(f, path+"[]", schema.Items, request, within)
	}
	if others := schema.AdditionalProperties.Schema; others != nil {
		offerSchema(f, path+".*", others, request, within)
	}
}

func TestServerRoutes(t *testing.T) {
	compare(t, func(t *testing.T, b build) facts {
		w := newWorld(t, b, b)
		w.found()
		listing := w.request(200, "GET", w.vars["PRAVO_API_URL"]+"/api/v1", w.vars["PRAVO_API_TOKEN"], "")
		for _, route := range decode[[]struct{ Method, Path, Right string }](t, listing) {
			w.facts.offer("pravo serve has %s %s, for the right %s", route.Method, route.Path, route.Right)
		}
		return w.facts
	})
}
