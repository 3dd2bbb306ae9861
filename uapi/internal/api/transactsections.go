package api

import (
	"cmp"
	"encoding/base64"
	"io/fs"
	"maps"
	"slices"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

// sectionWrite makes one write of a transaction's edits of uci.
func (s *Server) sectionWrite(req *request, t *transaction) (writes.Write, error) {
	if len(t.Sections) > transact.MaxSections {
		return writes.Write{}, problem.TooLarge.New("a transaction has at most %d edits of sections", transact.MaxSections)
	}
	edits := map[string][]transact.SectionEdit{}
	for _, e := range t.Sections {
		if e.Package == "uapi" && slices.ContainsFunc(slices.Collect(maps.Keys(e.Set)), resources.Raw("uapi").Hides) {
			return writes.Write{}, problem.BadRequest.New("a token's salt and hash cannot be written; use /tokens")
		}
		edits[e.Package] = append(edits[e.Package], e)
	}
	packages := slices.Sorted(maps.Keys(edits))
	var services openwrt.Reloads
	for _, pkg := range packages {
		if !validPackage(pkg) {
			return writes.Write{}, problem.BadRequest.New("a package's name has only letters, digits, _ and -")
		}
		// A token learns nothing of a package in which it may write nothing, not even that an id is taken.
		writable := func(r *resources.Resource) bool { return req.may(scopes.ReadWrite, r.Scope()) }
		if !slices.ContainsFunc(resources.OfPackage(pkg), writable) {
			if err := req.requireScope(sectionScopes(resources.Raw(pkg), edits[pkg][0].Type)...); err != nil {
				return writes.Write{}, err
			}
		}
		services = services.With(openwrt.Reloads{Services: s.installedFor(req, resources.Raw(pkg), "", true)})
	}
	return writes.Write{
		Packages: packages, Services: services.Services, By: req.asWriter(), Creates: true,
		Stage: func(staging *writes.Staging) error { return s.stageSections(req, t, edits, staging) },
	}, nil
}

// installedFor returns the services that follow a type of section. A router may have the configuration of software
// that it lacks, so one that is not installed is no reason to refuse.
func (s *Server) installedFor(req *request, pkg resources.Raw, typ string, raw bool) []openwrt.Service {
	var services []openwrt.Service
	if r := pkg.Resource(typ); r != nil && !raw {
		services = writes.Services(r.Reloads)
	} else {
		services = s.queue.RawServices(pkg, typ, req.version.catalogue)
	}
	return slices.DeleteFunc(services, func(service openwrt.Service) bool { return !s.root.Installed(service) })
}

func (s *Server) stageSections(
	req *request, t *transaction, edits map[string][]transact.SectionEdit, staging *writes.Staging,
) error {
	defer staging.SortReloads()
	old := map[string]*uci.Package{}
	var written []resources.Written
	for _, pkg := range slices.Sorted(maps.Keys(edits)) {
		p, err := staging.Config(pkg)
		if err != nil {
			return err
		}
		if want, expected := t.Expect["uci:"+pkg]; expected && want != s.hashOf(p.Text()) {
			return errMoved("uci:" + pkg)
		}
		next, edited, err := transact.Apply(p, edits[pkg])
		if err != nil {
			return problem.ValidationFailed.New("%v", err)
		}
		services, err := s.authorizeEdits(req, resources.Raw(pkg), edited)
		if err != nil {
			return err
		}
		for _, e := range edited {
			written = append(written, resources.Written{Package: pkg, Old: e.Old, New: e.New, Raw: e.Raw})
		}
		old[pkg] = p
		staging.Put(pkg, next, services)
	}
	before := func(pkg string) (*uci.Package, error) {
		if old[pkg] != nil {
			return old[pkg], nil
		}
		return staging.Config(pkg)
	}
	found, err := resources.Judge(written, before, staging.Config, pendingFiles{s.root, t.Files})
	return cmp.Or(err, found.Located().Err())
}

// authorizeEdits checks the scopes section by section, and returns the services that must follow.
func (s *Server) authorizeEdits(req *request, pkg resources.Raw, edited []*transact.Edited) ([]openwrt.Service, error) {
	var work openwrt.Reloads
	seen := map[string]bool{}
	for _, e := range edited {
		for _, section := range []*uci.Section{e.Old, e.New} {
			if section == nil {
				continue
			}
			r := pkg.Resource(section.Type)
			needed, key := sectionScopes(pkg, section.Type), section.Type
			if r != nil && (e.Raw || r.NeedsRaw(e.Old, e.New)) {
				needed, key = pkg.Scopes(section.Type), key+" raw"
			}
			if seen[key] {
				continue
			}
			seen[key] = true
			if err := req.requireScope(needed...); err != nil {
				return nil, err
			}
			work = work.With(openwrt.Reloads{Services: s.installedFor(req, pkg, section.Type, false)})
		}
	}
	return work.Services, nil
}

// warnings names the packages that nothing on the router reads.
func (t *transaction) warnings(s *Server) (all []string) {
	for _, pkg := range t.sections.Packages {
		if known := resources.OfPackage(pkg); len(known) > 0 && len(known[0].Reloads) > 0 {
			if service := openwrt.Service(known[0].Reloads[0]); !s.root.Installed(service) {
				all = append(all, service.Name()+" is not installed, so nothing follows package "+pkg)
			}
		}
	}
	return all
}

// pendingFiles are the router's, with those that the transaction is about to write.
type pendingFiles struct {
	openwrt.Root
	edits []transact.FileEdit
}

func (f pendingFiles) content(name string) *string {
	for _, e := range f.edits {
		if e.Path == name && !e.Delete {
			return e.ContentBase64
		}
	}
	return nil
}

// Stat is only ever asked whether a file exists.
func (f pendingFiles) Stat(name string) (fs.FileInfo, error) {
	if f.content(name) != nil {
		name = "/"
	}
	return f.Root.Stat(name)
}

func (f pendingFiles) ReadText(name string) (string, error) {
	if encoded := f.content(name); encoded != nil {
		data, err := base64.StdEncoding.DecodeString(*encoded)
		return string(data), err
	}
	return f.Root.ReadText(name)
}
