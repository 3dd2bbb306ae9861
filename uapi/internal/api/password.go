package api

import (
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/files"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

func (s *Server) passwordRoutes() []*route {
	const scope = touched.Passwords
	return []*route{
		{pattern: "/system/password", scope: scope, methods: methods{
			"POST": jsonOp("Set a user's password", s.setPassword).withForm(resources.PasswordForm),
		}},
		{pattern: "/system/password/:user", scope: scope, methods: methods{
			"GET": jsonOp("Tell whether a user's password has changed", s.describePassword),
		}},
	}
}

type passwordState struct {
	User string `json:"user"`
	// Digest is null if the user has no password.
	Digest *string `json:"digest"`
}

func (s *Server) describePassword(req *request) (passwordState, error) {
	state := passwordState{User: req.params.ByName("user")}
	users, err := s.root.Users()
	if err != nil {
		return state, err
	}
	if _, known := users[state.User]; !known {
		return state, problem.NotFound.New("there is no such user")
	}
	hash, err := s.root.PasswordHash(state.User)
	if hash != "" {
		state.Digest = new(s.digests.Sum("/etc/shadow", state.User, hash))
	}
	return state, err
}

func (s *Server) setPassword(req *request) (noContent, error) {
	user := req.form.Get("user")
	return noContent{}, s.exclusively(req, func(x *writes.Exclusive) error {
		users, err := s.root.Users()
		if _, known := users[user]; err == nil && !known {
			return resources.Invalid{{Field: "user", Code: resources.Conflict, Message: "does not exist on the router"}}
		}
		if err := s.writePassword(x, user, req.form.Get("password")); err != nil {
			s.log.Printf(openwrt.Err, "uapi-passwd-failure %s user=%s error=%v", req.id, user, err)
			return err
		}
		s.log.Printf(openwrt.Notice, "uapi-passwd-set %s user=%s token=%s", req.id, user, req.token.Name)
		return nil
	})
}

func (s *Server) writePassword(x *writes.Exclusive, user, password string) error {
	set := files.AfterCheck(func() error { return s.root.SetPassword(user, password) })
	// BusyBox writes both.
	return x.WriteFiles(s.fileWrite(touched.Passwords, []string{touched.ShadowFile, touched.UsersFile}, set))
}
