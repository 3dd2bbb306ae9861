package api

import (
	"strings"
	"time"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/tokens"
)

const insecureFlag = "/etc/uapi.insecure"

func (s *Server) requireTLS(req *request) error {
	if req.TLS != nil || req.peer.IsLoopback() {
		return nil
	}
	if _, err := s.root.Stat(insecureFlag); err != nil {
		return problem.TLSRequired.New("plain HTTP is served only on loopback; use HTTPS")
	}
	req.insecure = true
	return nil
}

func (s *Server) authenticate(req *request) error {
	spaced, ok := strings.CutPrefix(req.Header.Get("Authorization"), "Bearer")
	bearer := strings.TrimLeft(spaced, " \t")
	if !ok || bearer == spaced || !uci.ValidPackage(bearer) {
		return problem.Unauthorized.New("send a token as: Authorization: Bearer TOKEN")
	}
	if req.ownErr != nil {
		return problem.Internal.New("no token can be checked: %v", req.ownErr)
	}
	req.token = tokens.Authenticate(req.own.tokens, bearer, req.peer, req.started.Wall)
	if req.token == nil {
		// A clock that is far ahead ends every token that expires.
		return problem.InvalidToken.New("the token is unknown, has expired, or may not be used from %s; "+
			"the router's date is %s", req.peer, time.Unix(req.started.Wall, 0).UTC().Format(time.DateOnly))
	}
	s.usage.Note(req.token, req.own.tokens, req.peer.String(), req.started)
	return nil
}
