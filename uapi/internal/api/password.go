package api

import (
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/writes"
)

func (s *Server) passwordRoutes() []*route {
	return []*route{{pattern: "/system/password", scope: "system:password", methods: methods{
		"POST": gives("Set a user's password", s.setPassword).from(resources.PasswordForm),
	}}}
}

func (s *Server) setPassword(req *request) (nothing, error) {
	user := req.form.Get("user")
	return nothing{}, s.exclusively(req, func(*writes.Exclusive) error {
		users, err := s.root.Users()
		if _, known := users[user]; err == nil && !known {
			return resources.Invalid{{Field: "user", Code: resources.Conflict, Message: "does not exist on the router"}}
		}
		if err := s.root.SetPassword(user, req.form.Get("password")); err != nil {
			s.log.Printf(openwrt.Err, "uapi-passwd-failure %s user=%s error=%v", req.id, user, err)
			return err
		}
		s.log.Printf(openwrt.Notice, "uapi-passwd-set %s user=%s token=%s", req.id, user, req.token.Name)
		return nil
	})
}
