package api

import (
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
)

// A sweep is the stored sections that the API would refuse to create.
type sweep struct {
	Invalid []invalidSection `json:"invalid_sections,omitzero"`
	Swept   []scopes.Path    `json:"swept_resources,omitzero"`
	Skipped []scopes.Path    `json:"skipped_for_scope,omitzero"`
}

type invalidSection struct {
	Resource string            `json:"resource"`
	ID       *string           `json:"id"`
	Managed  bool              `json:"managed"`
	Errors   resources.Invalid `json:"errors"`
}

func (s *Server) sweep(req *request) sweep {
	result := sweep{Invalid: []invalidSection{}, Swept: []scopes.Path{}, Skipped: []scopes.Path{}}
	for _, r := range req.version.catalogue {
		if req.requireScope(r.Scope()) != nil {
			result.Skipped = append(result.Skipped, r.Scope())
			continue
		}
		result.Swept = append(result.Swept, r.Scope())
		result.Invalid = append(result.Invalid, s.invalidSections(r)...)
	}
	return result
}

func (s *Server) invalidSections(r *resources.Resource) (found []invalidSection) {
	config := s.queue.Reading().Config
	p, err := config(r.Package)
	if err != nil {
		faults := resources.Invalid{{Code: "unreadable", Message: err.Error()}}
		return []invalidSection{{Resource: r.Path, Errors: faults}}
	}
	for _, section := range r.Sections(p) {
		faults, err := r.Validate(section, config)
		if err != nil {
			faults = resources.Invalid{{Code: "sweep_failed", Message: err.Error()}}
		}
		if len(faults) > 0 {
			found = append(found, invalidSection{
				Resource: r.Path,
				ID:       &section.Name,
				Managed:  r.Singleton() || !section.Anonymous,
				Errors:   faults,
			})
		}
	}
	return found
}
