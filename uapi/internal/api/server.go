// Package api is the HTTP face of the daemon: the request pipeline, the routes,
// and their answers. It decides nothing about files or windows itself.
package api

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/configs"
	"github.com/uapi/uapi/uapi/internal/confirm"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/settings"
	"github.com/uapi/uapi/uapi/internal/tokens"
	"github.com/uapi/uapi/uapi/internal/writes"
)

// A Server answers API requests.
type Server struct {
	root    openwrt.Root
	clock   openwrt.Clock
	log     *openwrt.Log
	configs *configs.Cache
	windows *confirm.Windows
	queue   *writes.Queue

	own     configs.Derived[ownConfig]
	usage   *tokens.Usage
	limiter limiter
	replays replays
	routes  router
}

// ownConfig is package uapi, parsed.
type ownConfig struct {
	settings settings.Settings
	tokens   []*tokens.Token
}

// New returns a server, having undone any write that a crash cut short.
// locateConfirm finds the apply-confirm program.
func New(root openwrt.Root, clock openwrt.Clock, log *openwrt.Log, locateConfirm func() (string, error)) *Server {
	s := &Server{
		root: root, clock: clock, log: log,
		configs: configs.New(root, clock), windows: confirm.New(root, clock, locateConfirm), usage: tokens.NewUsage(root),
	}
	s.queue = writes.New(root, s.configs, s.windows, s.settings, log)
	s.routes = s.buildRoutes()
	// Serve all the same: the API may be the only way to mend the cause.
	if err := s.queue.Settle(); err != nil {
		log.Printf(openwrt.Err, "an interrupted write could not be undone: %v", err)
	}
	return s
}

// Close waits for the server's own writes.
func (s *Server) Close() { s.usage.Wait() }

// ownConfig returns defaults and no tokens along with an error.
func (s *Server) ownConfig() (ownConfig, error) {
	p, err := s.configs.Read(settings.Package)
	if err != nil {
		p = new(uci.Package)
	}
	return s.own.Get(p, func(p *uci.Package) ownConfig { return ownConfig{settings.From(p), tokens.All(p)} }), err
}

func (s *Server) settings() settings.Settings {
	own, _ := s.ownConfig()
	return own.settings
}

type connectedAtKey struct{}

// ConnContext is for http.Server. An ack is judged by when its connection was opened.
func (s *Server) ConnContext(ctx context.Context, _ net.Conn) context.Context {
	return context.WithValue(ctx, connectedAtKey{}, s.clock().Uptime)
}

func connectedAt(r *http.Request) time.Duration {
	at, _ := r.Context().Value(connectedAtKey{}).(time.Duration)
	return at
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	req := s.newRequest(w, r)
	resp, err := s.answer(req)
	if err != nil {
		resp = failed(req, err)
	}
	// Log first: what a client has been told is then in the log.
	s.audit(req, resp)
	resp.send(w, req)
}

// answer is the pipeline. The first step that fails answers.
func (s *Server) answer(req *request) (*response, error) {
	if err := s.requireTLS(req); err != nil {
		return nil, err
	}
	if req.route != nil && req.route.public {
		return req.route.serve(req)
	}
	if err := s.authenticate(req); err != nil {
		return nil, err
	}
	if err := s.limiter.take(req); err != nil {
		return nil, err
	}
	if err := req.readQuery(); err != nil {
		return nil, err
	}
	if err := req.readBody(); err != nil {
		return nil, err
	}
	if req.route == nil {
		return nil, problem.NotFound.New("there is no such route; the API is under /api/v3")
	}
	if err := req.route.authorize(req); err != nil {
		return nil, err
	}
	resp, err := s.replays.once(req, req.route.serve)
	if err == nil && resp.header.Get(replayedHeader) != "" {
		err = s.windows.CheckStanding(resp.header.Get("X-Confirm-Token"))
	}
	return resp, err
}
