package api

import (
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/files"
	"github.com/uapi/uapi/uapi/internal/writes"
)

func (s *Server) fileRoutes() []*route {
	return []*route{{pattern: "/files/*path", scope: "files", methods: methods{
		"GET":    gives("Describe a file, without its content", s.describeFile),
		"PUT":    gives("Write a file", s.writeFile).from(resources.FileForm),
		"DELETE": gives("Remove a file", s.removeFile),
	}}}
}

func (s *Server) describeFile(req *request) (files.File, error) {
	p, err := files.Check(s.root, req.params.ByName("path"))
	if err != nil {
		return files.File{}, err
	}
	return p.Describe(s.digests.Sum)
}

func (s *Server) writeFile(req *request) (written files.File, err error) {
	err = s.exclusively(req, func(*writes.Exclusive) error {
		p, err := files.Check(s.root, req.params.ByName("path"))
		if err == nil {
			err = p.Write(req.form)
		}
		if err == nil {
			written, err = p.Describe(s.digests.Sum)
		}
		return err
	})
	return written, err
}

func (s *Server) removeFile(req *request) (nothing, error) {
	return nothing{}, s.exclusively(req, func(*writes.Exclusive) error {
		p, err := files.Check(s.root, req.params.ByName("path"))
		if err != nil {
			return err
		}
		return p.Remove()
	})
}
