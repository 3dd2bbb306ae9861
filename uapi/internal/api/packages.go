package api

import (
	"errors"
	"regexp"
	"strings"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

func (s *Server) packageRoutes() []*route {
	const scope = "packages:installed"
	return []*route{
		{pattern: "/packages/installed", scope: scope, methods: methods{
			"GET": jsonOp("List installed packages", s.listPackages),
			"POST": jsonOp("Install a package", s.installPackage).
				withForm(resources.PackageForm).
				withParams("Idempotency-Key"),
		}},
		{pattern: "/packages/installed/:name", scope: scope, methods: methods{
			"GET":    jsonOp("Describe an installed package", s.getPackage),
			"DELETE": jsonOp("Remove a package", s.removePackage),
		}},
	}
}

type installedPackage struct {
	ID        string    `json:"id"`
	Managed   bool      `json:"managed"`
	Name      string    `json:"name"`
	Installed bool      `json:"installed"`
	Version   *string   `json:"version"`
	Runtime   noContent `json:"runtime"`
}

func describePackage(name, version string) installedPackage {
	return installedPackage{ID: name, Managed: true, Name: name, Installed: true, Version: orNull(version)}
}

func (s *Server) installed(req *request) ([]openwrt.InstalledPackage, error) {
	manager, _ := s.root.PackageManager() // without one, its methods fail
	all, err := manager.Installed()
	return all, s.packageFailure(req, err)
}

func (s *Server) listPackages(req *request) ([]installedPackage, error) {
	all, err := s.installed(req)
	views := make([]installedPackage, len(all))
	for i, p := range all {
		if req.version.major == 2 {
			p.Version = "" // its list has always had null
		}
		views[i] = describePackage(p.Name, p.Version)
	}
	return views, err
}

func (s *Server) findPackage(req *request, name string) (installedPackage, error) {
	all, err := s.installed(req)
	found, err := pick(all, err, func(p openwrt.InstalledPackage) bool { return p.Name == name })
	return describePackage(name, found.Version), err
}

func (s *Server) getPackage(req *request) (installedPackage, error) {
	return s.findPackage(req, req.params.ByName("name"))
}

func (s *Server) installPackage(req *request) (installedPackage, error) {
	name := req.form.Get("name")
	if strings.HasSuffix(name, ".apk") || strings.HasSuffix(name, ".ipk") {
		return installedPackage{}, resources.Invalid{
			{Field: "name", Code: resources.InvalidFormat, Message: "must name a package, not a file"},
		}
	}
	manager, _ := s.root.PackageManager()
	err := s.exclusively(req, func(x *writes.Exclusive) error {
		return x.Install(func() error { return s.packageFailure(req, manager.Install(name)) })
	})
	if err != nil {
		return installedPackage{}, err
	}
	// A name that another package only provides is not in the list.
	view, _ := s.findPackage(req, name)
	return view, nil
}

func (s *Server) removePackage(req *request) (noContent, error) {
	name := req.params.ByName("name")
	manager, _ := s.root.PackageManager()
	return noContent{}, s.exclusively(req, func(x *writes.Exclusive) error {
		if _, err := s.findPackage(req, name); err != nil {
			return err
		}
		if err := protectApplyConfirm(x, name); err != nil {
			return err
		}
		if err := x.Install(func() error { return manager.Remove(name) }); err != nil {
			return s.packageFailure(req, err)
		}
		if _, err := s.findPackage(req, name); err == nil {
			return problem.Conflict.New("%s is still installed, because another package needs it", name)
		}
		return nil
	})
}

// protectApplyConfirm refuses to take apply-confirm, the package or the service, from an open window.
func protectApplyConfirm(x *writes.Exclusive, name string) error {
	if name == "apply-confirm" && x.Window != nil {
		return problem.Locked.New("confirm window %s is open, and needs apply-confirm", x.Window.Token)
	}
	return nil
}

// packageFailure sends the program's output to syslog alone, without the credentials in URLs.
func (s *Server) packageFailure(req *request, err error) error {
	failure, ran := errors.AsType[*openwrt.ProgramError](err)
	if !ran {
		return err
	}
	output := regexp.MustCompile(`://[^/\s]*@|\?\S+`).ReplaceAllString(failure.Output, "[secret]")
	tail := output[max(0, len(output)-800):]
	s.log.Printf(openwrt.Err, "uapi-pkg-failure %s exit=%d output=%s", req.id, failure.ExitCode, tail)
	return problem.Internal.New("%v; its output is in the router's log", failure)
}
