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
	set := gives("Start or stop, and enable or disable, a service", s.onService(s.setService)).from(resources.ServiceForm)
	load := func(summary string, restart bool) methods {
		return methods{"POST": gives(summary, s.onService(func(_ *request, x *writes.Exclusive, name openwrt.Service) error {
			return x.Reload(name, restart)
		}))}
	}
	return []*route{
		{pattern: "/services", scope: scope, methods: methods{"GET": gives("List the names of the init scripts", s.listServices).with("name")}},
		{pattern: "/services/:name", scope: scope, methods: methods{"GET": gives("Describe a service", s.getService), "PUT": set, "PATCH": set}},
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
	asked, all := req.query["name"], []listedService{}
	if len(asked) > maxAsked {
		return nil, problem.BadRequest.New("ask for at most %d services", maxAsked)
	}
	names, err := s.root.List("/etc/init.d")
	for _, name := range names {
		script, listed := openwrt.Service(name), listedService{serviceName: serviceName{name, name}}
		if !s.isService(script) || asked != nil && !slices.Contains(asked, name) {
			continue
		}
		if asked != nil {
			listed.Running, listed.Enabled = new(s.root.Running(script)), new(s.root.Enabled(script))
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
	return service{serviceName{name.Name(), name.Name()}, s.root.Running(name), s.root.Enabled(name)}, nil
}

// onService answers with the service as act leaves it.
func (s *Server) onService(act func(*request, *writes.Exclusive, openwrt.Service) error) func(*request) (service, error) {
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
	running, enabled := req.form.Get("running"), req.form.Get("enabled")
	if running == "0" || enabled == "0" {
		if err := keepProtection(x, name.Name()); err != nil {
			return err
		}
	}
	var err error
	switch {
	case running == "0":
		// Even if it does not seem to run: the firewall, for one, has no process.
		err = x.Control(name, "stop")
	case running == "1" && !s.root.Running(name):
		err = x.Start(name)
	}
	if err != nil || enabled == "" || (enabled == "1") == s.root.Enabled(name) {
		return err
	}
	return x.Control(name, map[string]string{"1": "enable", "0": "disable"}[enabled])
}
