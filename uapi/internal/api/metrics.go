package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/uapi/uapi/uapi/internal/metrics"
	"github.com/uapi/uapi/uapi/internal/problem"
)

func (s *Server) serveMetrics(*request) (*response, error) {
	resp := emptyResponse(http.StatusOK)
	resp.header.Set("Content-Type", metrics.ContentType)
	resp.body = s.metrics.Text()
	return resp, nil
}

// count labels a request with nothing that its sender can choose freely.
func (s *Server) count(req *request, resp *response) {
	if req.path == "/healthz" || req.path == "/metrics" {
		return
	}
	route := metrics.Route{Method: "OTHER", Path: "unmatched"}
	if slices.Contains([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}, req.Method) {
		route.Method = req.Method
	}
	if req.route != nil {
		route.Path = req.route.label
	}
	token := metrics.NoToken
	if req.token != nil {
		token = req.token.Name
	}
	s.metrics.Request(route, resp.status, token, s.clock().Since(req.started))
	if resp.problem == nil {
		return
	}
	s.recent.add(req, resp.problem)
	if problem.Locked.Is(resp.problem) {
		lock := "package"
		if req.exclusive {
			lock = "global"
		}
		s.metrics.Locked(lock)
	}
	for _, fault := range resp.problem.Errors {
		s.metrics.Fault(resourceLabel(route.Path), string(fault.Code))
	}
}

// resourceLabel turns /firewall/rules/:id into firewall.rules.
func resourceLabel(path string) string {
	collection, _, _ := strings.Cut(path, "/:")
	return strings.ReplaceAll(strings.Trim(collection, "/"), "/", ".")
}

// labelOf spells every parameter of a pattern as :id.
func labelOf(pattern string) string {
	segments := strings.Split(pattern, "/")
	for i, segment := range segments {
		if strings.ContainsAny(segment, ":*") {
			segments[i] = ":id"
		}
	}
	return strings.Join(segments, "/")
}
