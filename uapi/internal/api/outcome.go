package api

import (
	"net/http"
	"strings"

	"github.com/uapi/uapi/uapi/internal/writes"
)

// withOutcome adds the headers that say how far a write got.
func (resp *response) withOutcome(o writes.Outcome) *response {
	set := func(name string, values ...string) {
		if text := strings.Join(values, ","); text != "" {
			resp.header.Set(name, text)
		}
	}
	set("X-Reload-Status", string(o.Status))
	set("X-Reload-Services", o.Report.Started...)
	set("X-Reload-Skipped", o.Report.LeftAlone...)
	set("X-Kernel-Status", kernelStatus(o))
	set("X-Kernel-Applied", o.Report.PeersApplied...)
	noteOutcome(resp.header, o)
	return resp
}

// kernelStatus says whether the write's WireGuard peers have reached the kernel.
func kernelStatus(o writes.Outcome) string {
	applied := len(o.Report.PeersApplied) > 0
	skipped := len(o.Report.PeersSkipped) > 0
	switch {
	case applied && skipped:
		return "partial"
	case applied:
		return "ok"
	case skipped:
		return "skipped"
	default:
		return "no_kernel"
	}
}

// noteOutcome is the part of withOutcome that no write may leave unsaid.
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

// exclusively runs a write to something other than uci, for an operation made by jsonOp.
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
