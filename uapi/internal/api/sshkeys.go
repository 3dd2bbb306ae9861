package api

import (
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt/sshkeys"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

func (s *Server) keyRoutes() []*route {
	const scope = touched.Keys
	return []*route{
		{pattern: "/system/authorized_keys", scope: scope, methods: methods{
			"GET":  jsonOp("List root's SSH keys", s.listKeys),
			"POST": jsonOp("Add an SSH key", s.addKey).withForm(resources.KeyForm).withParams("Idempotency-Key"),
			"PUT":  jsonOp("Replace all SSH keys", s.replaceKeys).withForm(resources.KeysForm),
		}},
		{pattern: "/system/authorized_keys/:id", scope: scope, methods: methods{
			"GET":    jsonOp("Describe an SSH key", s.getKey),
			"DELETE": jsonOp("Remove an SSH key", s.removeKey),
		}},
	}
}

type authorizedKey struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Comment string `json:"comment"`
	// Restricted is set if options such as command= stand before it.
	Restricted bool   `json:"restricted"`
	OptionsSum string `json:"options_sha256,omitempty"`
}

func describeKey(k sshkeys.Key) authorizedKey {
	return authorizedKey{
		ID:         k.ID(),
		Type:       k.Type,
		Comment:    k.Comment,
		Restricted: k.Options != "",
		OptionsSum: k.OptionsSum(),
	}
}

func (s *Server) listKeys(*request) ([]authorizedKey, error) {
	text, err := s.root.ReadText(touched.KeysFile)
	views := []authorizedKey{}
	for _, k := range sshkeys.Parse(text) {
		views = append(views, describeKey(k))
	}
	return views, err
}

func (s *Server) findKey(req *request, id string) (authorizedKey, error) {
	all, err := s.listKeys(req)
	return pick(all, err, func(k authorizedKey) bool { return k.ID == id })
}

func (s *Server) getKey(req *request) (authorizedKey, error) {
	return s.findKey(req, req.params.ByName("id"))
}

func (s *Server) addKey(req *request) (authorizedKey, error) {
	k, _ := sshkeys.ParseKey(req.form.Get("key")) // the form has checked it
	return describeKey(k), s.exclusively(req, func(x *writes.Exclusive) error {
		if _, err := s.findKey(req, k.ID()); err == nil {
			return problem.Conflict.New("key %s is there already", k.ID())
		}
		return s.editKeys(x, func(text string) string { return sshkeys.Add(text, k) })
	})
}

func (s *Server) replaceKeys(req *request) (all []authorizedKey, err error) {
	keys := make([]sshkeys.Key, len(req.form["keys"]))
	for i, line := range req.form["keys"] {
		keys[i], _ = sshkeys.ParseKey(line)
	}
	err = s.exclusively(req, func(x *writes.Exclusive) error {
		err := s.editKeys(x, func(text string) string { return sshkeys.Replace(text, keys) })
		if err != nil {
			return err
		}
		all, err = s.listKeys(req)
		return err
	})
	return all, err
}

func (s *Server) removeKey(req *request) (noContent, error) {
	return noContent{}, s.exclusively(req, func(x *writes.Exclusive) error {
		k, err := s.getKey(req)
		if err == nil {
			err = s.editKeys(x, func(text string) string { return sshkeys.Remove(text, k.ID) })
		}
		return err
	})
}

func (s *Server) editKeys(x *writes.Exclusive, edit func(string) string) error {
	return x.WriteFiles(s.editText(touched.Keys, touched.KeysFile, edit))
}
