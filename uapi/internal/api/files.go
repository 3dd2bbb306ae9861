package api

import (
	"slices"
	"strings"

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
			"DELETE": jsonOp("Remove a file", s.removeFile),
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

// changeableFile refuses a file without which the open window might not be rolled back.
func (s *Server) changeableFile(x *writes.Exclusive, name string) (*files.Path, error) {
	p, err := files.Check(s.root, name)
	if err != nil || x.Window == nil {
		return p, err
	}
	if needed := p.Among(x.Window.Needs()); needed != "" {
		return nil, problem.Locked.New("confirm window %s is open, and its rollback needs %s; change that after it",
			x.Window.Token, needed)
	}
	return p, nil
}

func (s *Server) writeFile(req *request) (written files.File, err error) {
	err = s.exclusively(req, func(x *writes.Exclusive) error {
		p, err := s.changeableFile(x, req.params.ByName("path"))
		if err != nil {
			return err
		}
		if err := p.Write(req.form); err != nil {
			return err
		}
		written, err = p.Describe(s.digests.Sum)
		return err
	})
	return written, err
}

func (s *Server) removeFile(req *request) (noContent, error) {
	return noContent{}, s.exclusively(req, func(x *writes.Exclusive) error {
		p, err := s.changeableFile(x, req.params.ByName("path"))
		if err != nil {
			return err
		}
		return p.Remove()
	})
}
