package api

import (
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
	set("X-Kernel-Status", kernel)
	set("X-Kernel-Applied", o.Report.PeersApplied...)
	set("X-Confirm-Token", o.Window)
	if o.Unguarded {
		set("X-Confirm-Status", "not guarded")
	}
	return resp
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
