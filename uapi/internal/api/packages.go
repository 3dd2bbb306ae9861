package api

import (
	"errors"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

func (s *Server) packageRoutes() []*route {
	const scope = touched.Packages
	return []*route{
		{pattern: "/packages/installed", scope: scope, methods: methods{
			"GET": jsonOp("List installed packages", s.listPackages),
			"POST": jsonOp("Install a package", s.installPackage).
				withForm(resources.PackageForm).
				withParams("version", "Idempotency-Key"),
		}},
		{pattern: "/packages/installed/:name", scope: scope, methods: methods{
			"GET":    jsonOp("Describe an installed package", s.getPackage),
			"DELETE": jsonOp("Remove a package", s.removePackage).withParams("force"),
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
	version := req.query.Get("version")
	if len(version) > 128 || strings.Trim(version, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._~+-") != "" {
		return installedPackage{}, problem.BadRequest.New("a version has only letters, digits and . _ ~ + -")
	}
	err := s.exclusively(req, func(x *writes.Exclusive) error { return s.packageFailure(req, x.Install(name, version)) })
	if err != nil {
		return installedPackage{}, err
	}
	// A name that another package only provides is not in the list.
	view, _ := s.findPackage(req, name)
	return view, nil
}

func (s *Server) removePackage(req *request) (noContent, error) {
	name := req.params.ByName("name")
	return noContent{}, s.exclusively(req, func(x *writes.Exclusive) error {
		if _, err := s.findPackage(req, name); err != nil {
			return err
		}
		if err := protectApplyConfirm(x, name); err != nil {
			return err
		}
		if err := s.protectWayIn(req, x, name); err != nil {
			return err
		}
		if err := x.Uninstall(name); err != nil {
			return s.packageFailure(req, err)
		}
		if _, err := s.findPackage(req, name); err == nil {
			return problem.Conflict.New("%s is still installed, because another package needs it", name)
		}
		return nil
	})
}

// protectWayIn refuses to remove a package that the router needs now, or would need after a rollback.
// No rollback could bring it back.
func (s *Server) protectWayIn(req *request, x *writes.Exclusive, name string) error {
	network, _ := s.configs.Read("network") // one that cannot be read needs nothing
	user := touched.NeededBy(name, network)
	if x.Window == nil {
		if user == "" || req.query.Get("force") == "1" || name == "dropbear" && s.root.Running("sshd") {
			return nil
		}
		return problem.Conflict.New("%s needs package %s; if you have another way in, add ?force=1", user, name)
	}
	if slices.Contains(x.Window.Touched.Installed, name) {
		return nil
	}
	if armed, err := s.windows.Snapshot(x.Window, "network"); err == nil && user == "" {
		user = touched.NeededBy(name, armed)
	}
	if user == "" {
		return nil
	}
	return problem.Conflict.New("%s needs package %s, now or after a rollback of confirm window %s; "+
		"remove it after the ack", user, name, x.Window.Token)
}

// protectApplyConfirm refuses to take apply-confirm, the package or the service, from an open window.
// The same goes for boot, which readies the router for the restore after a power cut.
func protectApplyConfirm(x *writes.Exclusive, name string) error {
	if (name == "apply-confirm" || name == "boot") && x.Window != nil {
		return problem.Locked.New("confirm window %s is open, and needs %s", x.Window.Token, name)
	}
	return nil
}

// packageFailure sends the program's output to syslog alone, without the credentials in URLs.
func (s *Server) packageFailure(req *request, err error) error {
	if errors.Is(err, openwrt.ErrOnlyNewest) {
		return problem.Conflict.New("%v", err)
	}
	failure, ran := errors.AsType[*openwrt.ProgramError](err)
	if !ran {
		return err
	}
	output := withoutCredentials(failure.Output)
	tail := output[max(0, len(output)-800):]
	s.log.Printf(openwrt.Err, "uapi-pkg-failure %s exit=%d output=%s", req.id, failure.ExitCode, tail)
	return problem.Internal.New("%v; its output is in the router's log", failure)
}
