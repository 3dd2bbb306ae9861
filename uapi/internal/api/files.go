package api

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/files"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

func (s *Server) fileRoutes() []*route {
	return []*route{
		{pattern: "/files", scope: "files", methods: methods{
			"GET": jsonOp("Describe those of several files that exist", s.describeFiles).withParams("path"),
		}},
		{pattern: "/files/*path", scope: "files", methods: methods{
			"GET":    jsonOp("Describe a file, without its content", s.getFile),
			"PUT":    jsonOp("Write a file", s.writeFile).withForm(resources.FileForm),
			"DELETE": jsonOp("Remove a file", s.removeFile).withParams("service"),
		}},
	}
}

// maxAsked bounds the files or services of one request.
const maxAsked = 100

func (s *Server) describeFiles(req *request) ([]files.File, error) {
	paths := req.query["path"]
	relative := func(name string) bool { return !strings.HasPrefix(name, "/") }
	if len(paths) < 1 || len(paths) > maxAsked || slices.ContainsFunc(paths, relative) {
		return nil, problem.BadRequest.New("give 1 to %d absolute paths, each as path=", maxAsked)
	}
	found := []files.File{}
	for _, name := range paths {
		if f, err := s.describeFile(name); err == nil {
			found = append(found, f)
		} else if !problem.NotFound.Is(err) && !problem.Conflict.Is(err) {
			return nil, err
		}
	}
	return found, nil
}

func (s *Server) getFile(req *request) (files.File, error) {
	return s.describeFile(req.params.ByName("path"))
}

func (s *Server) describeFile(name string) (files.File, error) {
	p, err := files.Check(s.root, name)
	if err != nil {
		return files.File{}, err
	}
	return p.Describe(s.digests.Sum)
}

// changeFile makes an edit, and has the service that reads the file follow it, if one is named.
func changeFile(req *request, x *writes.Exclusive, edit files.Edit, reader string) error {
	w := touched.Write{Kind: touched.Files, Paths: []string{edit.Path}}
	if reader != "" {
		// Naming a service reloads it.
		if err := req.requireScope(touched.Services); err != nil {
			return err
		}
		w.Readers = []openwrt.Service{openwrt.Service(reader)}
	}
	return x.WriteFiles(writes.FileWrite{Write: w, Size: edit.Size, Do: edit.Do})
}

// changeableFile refuses a file without which the open window might not be rolled back.
func (s *Server) changeableFile(x *writes.Exclusive, name string) (*files.Path, error) {
	p, err := files.Check(s.root, name)
	if err != nil || x.Window == nil {
		return p, err
	}
	needs := x.Window.Needs()
	if x.Joins(touched.Write{Kind: touched.Files}) {
		needs = x.Window.Machinery()
	}
	if needed := p.Among(append(needs, s.bootLibraries()...)); needed != "" {
		return nil, problem.Locked.New("confirm window %s is open, and its rollback needs %s; change that after it",
			x.Window.Token, needed)
	}
	return p, nil
}

// bootLibraries are those that procd, ubus, uci and the shell load. Their names carry versions.
func (s *Server) bootLibraries() (paths []string) {
	for _, prefix := range []string{"/lib/lib", "/lib/ld-", "/usr/lib/libjson-c"} {
		names, _ := s.root.List(path.Dir(prefix)) // the fixed list still has libc
		for _, name := range names {
			if file := path.Join(path.Dir(prefix), name); strings.HasPrefix(file, prefix) {
				paths = append(paths, file)
			}
		}
	}
	return paths
}

func (s *Server) writeFile(req *request) (written files.File, err error) {
	err = s.exclusively(req, func(x *writes.Exclusive) error {
		p, err := s.changeableFile(x, req.params.ByName("path"))
		if err != nil {
			return err
		}
		edit, err := p.Write(req.form)
		if err != nil {
			return err
		}
		if err := changeFile(req, x, edit, req.form.Get("service")); err != nil {
			return err
		}
		written, err = p.Describe(s.digests.Sum)
		return err
	})
	return written, err
}

func (s *Server) removeFile(req *request) (noContent, error) {
	reader := openwrt.Service(req.query.Get("service"))
	if req.query.Has("service") && (!reader.Valid() || reader.Optional()) {
		return noContent{}, problem.BadRequest.New("service must be the name of an init script")
	}
	return noContent{}, s.exclusively(req, func(x *writes.Exclusive) error {
		p, err := s.changeableFile(x, req.params.ByName("path"))
		if err != nil {
			return err
		}
		edit, err := p.Remove()
		if err != nil {
			return err
		}
		return changeFile(req, x, edit, reader.Name())
	})
}

// editText is the write to a private text file, such as the keys or the crontab.
func (s *Server) editText(kind, name string, edit func(string) string) writes.FileWrite {
	return s.fileWrite(kind, []string{name}, func(check func() error) error {
		_, err := s.root.EditTextIf(name, edit, check)
		return err
	})
}

// fileWrite is a write that follows the links in its paths.
func (s *Server) fileWrite(kind string, names []string, do func(check func() error) error) writes.FileWrite {
	w := writes.FileWrite{Write: touched.Write{Kind: kind}, Do: do}
	for _, name := range names {
		target, _ := s.root.Resolve(name) // a loop fails the write itself
		w.Paths = append(w.Paths, cmp.Or(target, name))
	}
	return w
}
