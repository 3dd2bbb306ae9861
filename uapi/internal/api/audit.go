package api

import (
	"net/http"
	"net/url"

	"github.com/uapi/uapi/openwrt"
)

// maxLoggedPath leaves room on the line for what follows the path.
const maxLoggedPath = 300

// audit logs in the original uapi's format. It logs no header, query or body.
func (s *Server) audit(req *request, resp *response) {
	if req.path == "/healthz" {
		return
	}
	if req.insecure {
		s.log.Printf(openwrt.Warning, "uapi-insecure-bypass %s %s %s status=%d remote=%s",
			req.id, req.loggedMethod(), req.loggedPath(), resp.status, req.peer)
	}
	switch {
	case resp.status >= http.StatusInternalServerError:
		s.logLine(openwrt.Err, "ERROR", req, resp)
	case resp.status == http.StatusUnauthorized || resp.status == http.StatusForbidden:
		s.logLine(openwrt.Warning, "WARN", req, resp)
	case resp.status < http.StatusMultipleChoices && req.Method != http.MethodGet && !req.dryRun &&
		req.path != statePath:
		s.logLine(openwrt.Notice, "AUDIT", req, resp)
	}
	if req.own.settings.AccessLog {
		s.logLine(openwrt.Info, "ACCESS", req, resp)
	}
	if req.own.settings.Debug && resp.problem != nil {
		s.log.Printf(openwrt.Debug, "%s DEBUG %s", req.id, resp.problem.Message)
	}
}

func (s *Server) logLine(priority openwrt.Priority, label string, req *request, resp *response) {
	token, code := "-", "-"
	if req.token != nil {
		token = req.token.Name
	}
	if resp.problem != nil {
		code = resp.problem.Code
	}
	took := s.clock().Since(req.started)
	s.log.Printf(priority, "%s %s %s %s %s %s %d [%dms]",
		req.id, token, label, code, req.loggedMethod(), req.loggedPath(), resp.status, took.Milliseconds())
}

// loggedPath is escaped, so that a path cannot pass for further fields.
func (req *request) loggedPath() string {
	path := (&url.URL{Path: req.path}).EscapedPath()
	return path[:min(len(path), maxLoggedPath)]
}

func (req *request) loggedMethod() string { return req.Method[:min(len(req.Method), 16)] }
