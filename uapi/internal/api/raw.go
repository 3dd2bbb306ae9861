package api

import (
	"encoding/json"
	"net/http"
	"reflect"
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

// rawSection stands for what resources.Raw renders.
type rawSection map[string]json.RawMessage

// The scope depends on the section's type, so the handlers check it.
func (s *Server) rawRoutes() []*route {
	write := func(summary string, verb resources.Verb) *operation {
		op := handlerOp[rawSection](summary, s.writeRaw).
			withBody(reflect.TypeFor[rawSection]()).
			withParams("before", "after", "view", "If-Match", "X-Confirm-Token", "dry_run")
		op.verb = verb
		return op
	}
	return []*route{
		{pattern: "/raw/:package", methods: methods{
			"GET":  jsonOp("List a package's sections", s.listRaw).withParams("view"),
			"POST": write("Create a section", resources.Create),
		}},
		{pattern: "/raw/:package/:id", methods: methods{
			"GET":   handlerOp[rawSection]("Read a section", s.getRaw).withParams("view"),
			"PUT":   write("Replace a section's options", resources.Replace),
			"PATCH": write("Change a section's options", resources.Merge),
			"DELETE": write("Delete a section", resources.Delete).
				withBody(nil).
				withParams("If-Match", "X-Confirm-Token", "dry_run").
				withStatus(http.StatusNoContent),
		}},
		{pattern: "/raw/:package/:id/adopt", methods: methods{
			"POST": write("Give an anonymous section a name", resources.Adopt).
				withBody(reflect.TypeFor[adoptRequest]()).
				withParams("view", "If-Match", "X-Confirm-Token", "dry_run"),
		}},
	}
}

func rawPackage(req *request) (resources.Raw, error) {
	name := req.params.ByName("package")
	if !uci.ValidPackage(name) || len(name) > 128 {
		return "", problem.NotFound.New("a package's name has only letters, digits, _ and -")
	}
	return resources.Raw(name), nil
}

// rawView shows secrets only to a token that could replace them.
func (s *Server) rawView(req *request, pkg resources.Raw, section *uci.Section) json.RawMessage {
	reveal := req.token.Granted.Missing(pkg.Scopes(section.Type), scopes.ReadWrite) == nil
	if req.stored() {
		return pkg.StoredView(section, reveal, s.digests.Sum)
	}
	return pkg.View(section, reveal)
}

func (s *Server) listRaw(req *request) ([]json.RawMessage, error) {
	pkg, err := rawPackage(req)
	if err != nil {
		return nil, err
	}
	if err := req.requireScope(pkg.Scopes("")...); err != nil {
		return nil, err
	}
	p, err := s.configs.Read(string(pkg))
	if err != nil {
		return nil, err
	}
	views := make([]json.RawMessage, len(p.Sections()))
	for i, section := range p.Sections() {
		views[i] = s.rawView(req, pkg, section)
	}
	s.noteShadows(&response{header: req.reply}, string(pkg))
	return views, nil
}

func (s *Server) getRaw(req *request) (*response, error) {
	pkg, err := rawPackage(req)
	if err != nil {
		return nil, err
	}
	section, err := findRaw(req, pkg, s.configs.Read)
	if err != nil {
		return nil, err
	}
	return s.noteShadows(compactResponse(http.StatusOK, s.rawView(req, pkg, section)), string(pkg)), nil
}

// findRaw returns the section that the token may act on. For a create, that has only a type.
func findRaw(req *request, pkg resources.Raw, config resources.Config) (*uci.Section, error) {
	if req.params.ByName("id") == "" {
		typ := pkg.TypeIn(req.body)
		return &uci.Section{Type: typ}, req.requireScope(pkg.Scopes(typ)...)
	}
	p, err := config(string(pkg))
	if err != nil {
		if refused := req.requireScope(pkg.Scopes("")...); refused != nil {
			return nil, refused
		}
		return nil, err
	}
	section := p.Section(req.params.ByName("id"))
	if section == nil {
		return nil, problem.NotFound.New("package %s has no section %s", pkg, req.params.ByName("id"))
	}
	return section, req.requireScope(pkg.Scopes(section.Type)...)
}

func (s *Server) writeRaw(req *request) (*response, error) {
	pkg, err := rawPackage(req)
	if err != nil {
		return nil, err
	}
	found, err := findRaw(req, pkg, s.configs.Read)
	if err != nil {
		return nil, err
	}
	w, err := req.asWrite()
	if err != nil {
		return nil, err
	}
	if w.Verb == resources.Patch {
		return nil, problem.BadRequest.New("a raw PATCH is an object of options, not a JSON Patch")
	}
	if req.stored() { // no other view has an ETag, and older clients may send any
		w.Digest = s.digests.Sum
	}
	services := s.queue.RawServices(pkg, found.Type, req.version.catalogue)
	var written *uci.Section
	write := writes.Write{
		Packages: []string{string(pkg)},
		Services: services,
		By:       req.asWriter(),
		Stage: func(staging *writes.Staging) error {
			// The id of an anonymous section may have come to name one of another type.
			if _, err := findRaw(req, pkg, staging.Config); err != nil {
				return err
			}
			p, _ := staging.Config(string(pkg))
			p, section, err := pkg.Apply(w, p)
			written = section
			if err == nil {
				staging.Put(string(pkg), p, services)
			}
			return err
		},
	}
	if req.dryRun {
		return s.preview(req, write)
	}
	outcome, err := s.submit(req, write)
	if err != nil {
		return nil, err
	}
	resp := emptyResponse(http.StatusNoContent)
	if written != nil {
		resp = compactResponse(http.StatusOK, withReloads(s.rawView(req, pkg, written), outcome))
	}
	noteOutcome(resp.header, outcome)
	return s.noteShadows(resp, string(pkg)), nil
}

// withReloads adds the members that say, for a raw write, what headers say for others.
func withReloads(view json.RawMessage, o writes.Outcome) json.RawMessage {
	reloads := struct {
		Reloaded bool     `json:"reloaded"`
		Services []string `json:"reload_services"`
		Note     string   `json:"reload_note,omitempty"`
	}{
		Reloaded: len(o.Report.Started) > 0,
		Services: orEmpty(o.Report.Started),
		Note:     reloadNote(o.Status),
	}
	members, _ := json.Marshal(reloads) // it always encodes
	// The two objects become one.
	return slices.Concat(view[:len(view)-1], []byte(","), members[1:])
}

func reloadNote(status writes.Status) string {
	switch status {
	case writes.NoReload:
		return "nothing changed, or no running service is known to read this package"
	case writes.Unverified:
		return "committed, but the reload did not finish in time"
	case writes.Deferred:
		return "committed; the reload waits for the confirm window's"
	default:
		return ""
	}
}
