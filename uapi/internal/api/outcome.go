package api

import (
	"net/http"
	"strings"

	"github.com/uapi/uapi/uapi/internal/writes"
)

// describe adds the headers that say how far a write got.
func (resp *response) describe(o writes.Outcome) *response {
	set := func(name string, values ...string) {
		if text := strings.Join(values, ","); text != "" {
			resp.header.Set(name, text)
		}
	}
	kernel := "no_kernel"
	switch applied, skipped := len(o.Report.PeersApplied) > 0, len(o.Report.PeersSkipped) > 0; {
	case applied && skipped:
		kernel = "partial"
	case applied:
		kernel = "ok"
	case skipped:
		kernel = "skipped"
	}
	set("X-Reload-Status", string(o.Status))
	set("X-Reload-Services", o.Report.Started...)
	set("X-Reload-Skipped", o.Report.LeftAlone...)
	set("X-Kernel-Status", kernel)
	set("X-Kernel-Applied", o.Report.PeersApplied...)
	noteOutcome(resp.header, o)
	return resp
}

// noteOutcome is the part of describe that no write may leave unsaid.
func noteOutcome(header http.Header, o writes.Outcome) {
	if o.Status == writes.Deferred || o.Status == writes.Unverified {
		header.Set("X-Reload-Status", string(o.Status))
	}
	for _, warning := range o.Warnings {
		header.Add("X-Reload-Warning", warning)
	}
	if o.Window != "" {
		header.Set("X-Confirm-Token", o.Window)
	}
	if o.Unguarded {
		header.Set("X-Confirm-Status", "not guarded")
	}
}

// exclusively runs a write to something other than uci, for an operation made by gives.
func (s *Server) exclusively(req *request, write func(*writes.Exclusive) error) error {
	req.exclusive = true
	outcome, err := s.queue.Exclusively(req.asWriter(), write)
	noteOutcome(req.reply, outcome)
	return err
}

// noteShadows warns that services see something other than the package's file.
func (s *Server) noteShadows(resp *response, pkg string) *response {
	if s.root.PendingChanges(pkg) {
		resp.header.Add("X-Uci-Pending", pkg)
	}
	if s.root.Overridden(pkg) {
		resp.header.Add("X-Uci-Override", pkg)
	}
	return resp
}
