package api

import (
	"slices"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

func (s *Server) serviceRoutes() []*route {
	const scope = "services"
	set := jsonOp("Start or stop, and enable or disable, a service", s.onService(s.setService)).
		withForm(resources.ServiceForm)
	load := func(summary string, restart bool) methods {
		act := func(_ *request, x *writes.Exclusive, name openwrt.Service) error { return x.Reload(name, restart) }
		return methods{"POST": jsonOp(summary, s.onService(act))}
	}
	return []*route{
		{pattern: "/services", scope: scope, methods: methods{
			"GET": jsonOp("List the names of the init scripts", s.listServices).withParams("name"),
		}},
		{pattern: "/services/:name", scope: scope, methods: methods{
			"GET":   jsonOp("Describe a service", s.getService),
			"PUT":   set,
			"PATCH": set,
		}},
		{pattern: "/services/:name/reload", scope: scope, methods: load("Reload a service", false)},
		{pattern: "/services/:name/restart", scope: scope, methods: load("Restart a service", true)},
	}
}

type (
	serviceName struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	}
	listedService struct {
		serviceName
		Running *bool `json:"running,omitempty"`
		Enabled *bool `json:"enabled,omitempty"`
	}
	service struct {
		serviceName
		Running bool `json:"running"`
		Enabled bool `json:"enabled"`
	}
)

func (s *Server) isService(name openwrt.Service) bool {
	return name.Valid() && !name.Optional() && s.root.Installed(name)
}

// listServices gives the state only of those that are asked for, as that takes two programs for each.
func (s *Server) listServices(req *request) ([]listedService, error) {
	asked := req.query["name"]
	if len(asked) > maxAsked {
		return nil, problem.BadRequest.New("ask for at most %d services", maxAsked)
	}
	all := []listedService{}
	names, err := s.root.List("/etc/init.d")
	for _, name := range names {
		script := openwrt.Service(name)
		if !s.isService(script) || asked != nil && !slices.Contains(asked, name) {
			continue
		}
		listed := listedService{serviceName: serviceName{ID: name, Name: name}}
		if asked != nil {
			listed.Running = new(s.root.Running(script))
			listed.Enabled = new(s.root.Enabled(script))
		}
		all = append(all, listed)
	}
	return all, err
}

func (s *Server) findService(req *request) (openwrt.Service, error) {
	if name := openwrt.Service(req.params.ByName("name")); s.isService(name) {
		return name, nil
	}
	return "", problem.NotFound.New("/etc/init.d has no such script")
}

func (s *Server) getService(req *request) (service, error) {
	name, err := s.findService(req)
	if err != nil {
		return service{}, err
	}
	return service{
		serviceName: serviceName{ID: name.Name(), Name: name.Name()},
		Running:     s.root.Running(name),
		Enabled:     s.root.Enabled(name),
	}, nil
}

// A serviceAction runs under the global lock.
type serviceAction func(*request, *writes.Exclusive, openwrt.Service) error

// onService answers with the service as act leaves it.
func (s *Server) onService(act serviceAction) func(*request) (service, error) {
	return func(req *request) (service, error) {
		name, err := s.findService(req)
		if err == nil {
			err = s.exclusively(req, func(x *writes.Exclusive) error { return act(req, x, name) })
		}
		if err != nil {
			return service{}, err
		}
		return s.getService(req)
	}
}

func (s *Server) setService(req *request, x *writes.Exclusive, name openwrt.Service) error {
	flag := func(field string) *bool {
		if req.form.Get(field) == "" {
			return nil
		}
		return new(req.form.Get(field) == "1")
	}
	return s.setServiceState(x, name, flag("running"), flag("enabled"))
}

// setServiceState leaves alone what is nil.
func (s *Server) setServiceState(x *writes.Exclusive, name openwrt.Service, running, enabled *bool) error {
	if running != nil && !*running || enabled != nil && !*enabled {
		if err := protectApplyConfirm(x, name.Name()); err != nil {
			return err
		}
	}
	err := x.Admit(name)
	switch {
	case err != nil || running == nil:
	case !*running:
		// Even if it does not seem to run: the firewall, for one, has no process.
		err = x.Control(name, "stop")
	case !s.root.Running(name):
		err = x.Start(name)
	}
	switch {
	case err != nil || enabled == nil || *enabled == s.root.Enabled(name):
		return err
	case *enabled:
		return x.Control(name, "enable")
	default:
		return x.Control(name, "disable")
	}
}
