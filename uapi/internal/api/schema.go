package api

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/internal/openapi"
	"github.com/uapi/uapi/uapi/internal/problem"
)

func (s *Server) schemaRoutes() []*route {
	public := func(pattern string, op *operation) *route {
		return &route{pattern: pattern, public: true, methods: methods{"GET": op}}
	}
	type object = map[string]json.RawMessage
	return []*route{
		public("/openapi.json", handlerOp[object]("This document", openAPIDocument)),
		public("/schema", jsonOp("List the resources", listSchemas)),
		public("/schema/:domain", jsonOp("The fields of a domain's resources", domainSchemas)),
		public("/schema/:domain/:resource", handlerOp[object]("The fields of a resource", resourceSchema)),
	}
}

func openAPIDocument(req *request) (*response, error) { return req.version.document() }

func (v *version) buildDocument() (*response, error) {
	d := openapi.New(v.major)
	for _, r := range v.routes {
		for method, op := range r.methods {
			d.Add(r.pattern, method, scopes.Scope{Path: r.scope, Verb: verbFor(method)}, r.public, op.Operation)
		}
	}
	resp, err := jsonResponse(http.StatusOK, d)
	if err == nil {
		resp.body = slices.Clone(resp.body) // it is kept, so without its spare room
	}
	return resp, err
}

func (v *version) resourceNames() []scopes.Path {
	names := make([]scopes.Path, len(v.catalogue))
	for i, r := range v.catalogue {
		names[i] = r.Scope()
	}
	slices.Sort(names)
	return names
}

type (
	schemaList struct {
		Resources []scopes.Path `json:"resources"`
	}
	properties map[string]*openapi.Schema
)

func listSchemas(req *request) (schemaList, error) {
	return schemaList{req.version.resourceNames()}, nil
}

func propertiesOf(r *resources.Resource) properties {
	return openapi.OfFields(r.Fields, openapi.Request).Properties
}

func domainSchemas(req *request) (map[scopes.Path]properties, error) {
	found := map[scopes.Path]properties{}
	for _, r := range req.version.catalogue {
		if domain, _ := r.Scope().Split(); domain == req.params.ByName("domain") {
			found[r.Scope()] = propertiesOf(r)
		}
	}
	if len(found) == 0 {
		return nil, problem.NotFound.New("there is no such domain; GET /schema lists the resources")
	}
	return found, nil
}

func resourceSchema(req *request) (*response, error) {
	for _, r := range req.version.catalogue {
		if "/schema/"+r.Path == req.path {
			return jsonResponse(http.StatusOK, struct {
				ID         scopes.Path `json:"id"`
				Package    string      `json:"package"`
				Type       string      `json:"type"`
				Properties properties  `json:"schema_properties"`
			}{r.Scope(), r.Package, r.Type, propertiesOf(r)})
		}
	}
	return nil, problem.NotFound.New("there is no such resource; GET /schema lists them")
}
