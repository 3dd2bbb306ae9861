package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/openapi"
)

type (
	handler func(*request) (*response, error)
	methods map[string]*operation
)

// An operation is one method of a route. It carries its own description, so that
// the OpenAPI document cannot leave one out.
type operation struct {
	openapi.Operation
	serve handler
	// verb is set for a write to a resource of the catalogue.
	verb resources.Verb
}

// noContent is the answer 204.
type noContent struct{}

// jsonOp makes an operation of a function, whose result is the answer. Generic code is compiled again for each
// type, so these two only pass the work on.
func jsonOp[T any](summary string, serve func(*request) (T, error)) *operation {
	return encodingOp(summary, reflect.TypeFor[T](), func(req *request) ([]byte, error) {
		value, err := serve(req)
		if err != nil {
			return nil, err
		}
		return json.Marshal(value)
	})
}

// handlerOp makes an operation of a handler that encodes a T itself.
func handlerOp[T any](summary string, serve handler) *operation {
	return newOperation(summary, reflect.TypeFor[T](), serve)
}

func encodingOp(summary string, gives reflect.Type, encode func(*request) ([]byte, error)) *operation {
	op := newOperation(summary, gives, nil)
	op.serve = func(req *request) (*response, error) {
		req.reply = http.Header{}
		compact, err := encode(req)
		if err != nil {
			return nil, err
		}
		resp := emptyResponse(op.Status)
		if op.Status != http.StatusNoContent {
			resp = compactResponse(op.Status, compact)
		}
		maps.Copy(resp.header, req.reply)
		return resp, nil
	}
	return op
}

func newOperation(summary string, gives reflect.Type, serve handler) *operation {
	op := &operation{Operation: openapi.Operation{Summary: summary, Status: http.StatusOK, Gives: gives}, serve: serve}
	if gives == reflect.TypeFor[noContent]() {
		op.Status = http.StatusNoContent
	}
	return op
}

// withForm has the body checked and put in request.form before the handler runs.
func (op *operation) withForm(form *resources.Form) *operation {
	op.Form = form
	return op
}

// withBody names the type into which the handler decodes the body.
func (op *operation) withBody(body reflect.Type) *operation {
	op.Takes = body
	return op
}

func (op *operation) withParams(parameters ...string) *operation {
	op.Parameters = parameters
	return op
}

func (op *operation) withStatus(status int) *operation {
	op.Status = status
	return op
}
