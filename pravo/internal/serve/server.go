// Package serve is the control plane over HTTP: its API, its web page, and a client of the API. The rules are package env's.
package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/uapi/uapi/pravo/env"
	"github.com/uapi/uapi/pravo/internal/turns"
)

const (
	// maxTreeBody holds the largest tree in base64, with its names.
	maxTreeBody = 2 * env.MaxBytes
	maxBody     = 8 << 20
	largeBody   = 1 << 20
	// maxForm is small, as the form that signs in is read before anyone is known.
	maxForm = 16 << 10
	// stallWait bounds the reading of a body, and each write of an answer.
	stallWait = 2 * time.Minute
)

type server struct {
	plane *env.Plane
	// Each member has one large body, and one answer to a GET, in memory at a time.
	uploads, downloads turns.Queue
}

// A call is a request that has been let in.
type call struct {
	*env.Visit
	w http.ResponseWriter
	r *http.Request
}

// A route's right is checked in its environment, which is prod unless the path names another.
type route struct {
	Method string    `json:"method"`
	Path   string    `json:"path"`
	Right  env.Right `json:"right"`
	serve  func(call) error
}

// A door is how a kind of caller shows its token, and hears of failures.
type door struct {
	token func(*http.Request) (string, error)
	fail  func(http.ResponseWriter, *http.Request, error)
	// sessions is set where a session will do in place of a member's own token.
	sessions bool
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, r := range s.apiRoutes() {
		mux.Handle(r.Method+" "+r.Path, s.admit(r, door{token: bearerOf, fail: s.failJSON}))
	}
	for _, r := range s.pageRoutes() {
		mux.Handle(r.Method+" "+r.Path, s.admit(r, door{token: sessionOf, fail: s.failPage, sessions: true}))
	}
	mux.HandleFunc("POST /sign-in", s.signIn)
	mux.HandleFunc("GET /style.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "style.css") })
	protected := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, bodyLimit(r.URL.Path))
		protected.ServeHTTP(w, r)
	})
}

func bodyLimit(path string) int64 {
	switch {
	case !strings.HasPrefix(path, apiRoot):
		return maxForm
	case strings.HasSuffix(path, "/"+string(env.Push)):
		return maxTreeBody
	default:
		return maxBody
	}
}

// admit checks the member, the environment and the right, so that no stranger's body is read. No route runs before it.
// The visit checks them again in each of its transactions.
func (s *server) admit(rt route, d door) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := call{w: w, r: r}
		token, err := d.token(r)
		if err == nil {
			c.Visit, err = s.plane.Enter(r.Context(), token, r.PathValue("org"), r.PathValue("env"))
		}
		if err == nil && !d.sessions {
			err = c.RequireLasting()
		}
		if err == nil {
			err = c.Require(rt.Right)
		}
		if err == nil {
			err = s.serveInTurn(rt, c)
		}
		if s.plane.Log.Debug("request", "method", r.Method, "path", r.URL.Path, "ok", err == nil); err != nil {
			d.fail(w, r, err)
		}
	}
}

func (s *server) serveInTurn(rt route, c call) error {
	var queue *turns.Queue
	switch {
	case c.r.ContentLength < 0 || c.r.ContentLength > largeBody:
		queue = &s.uploads
	case rt.Method == http.MethodGet:
		queue = &s.downloads
	default:
		return rt.serve(c)
	}
	release, err := queue.Take(c.ctx(), c.Org+"/"+c.Member.Name)
	if err != nil {
		return err
	}
	defer release()
	return rt.serve(c)
}

// refusalOf keeps the server's own errors for its log.
func (s *server) refusalOf(r *http.Request, err error) (int, *env.Refusal) {
	refusal, ok := errors.AsType[*env.Refusal](err)
	if r.Context().Err() != nil && errors.Is(err, context.Canceled) {
		// Only a stopping server still has a client to tell.
		return http.StatusServiceUnavailable, &env.Refusal{Reason: env.Busy, Message: "the server is stopping"}
	}
	if !ok {
		s.plane.Log.Error("failed", "method", r.Method, "path", r.URL.Path, "error", err)
		return http.StatusInternalServerError, &env.Refusal{Reason: "internal", Message: "the server has failed; its log says why"}
	}
	return cmp.Or(map[env.Reason]int{
		env.Invalid: http.StatusBadRequest, env.Unauthenticated: http.StatusUnauthorized, env.Forbidden: http.StatusForbidden, env.Unknown: http.StatusNotFound,
		env.Conflict: http.StatusConflict, env.Stale: http.StatusConflict, env.Busy: http.StatusTooManyRequests, env.Unreachable: http.StatusBadGateway,
	}[refusal.Reason], http.StatusUnprocessableEntity), refusal
}

// Listen refuses plain HTTP anywhere but on loopback. The files may both be empty.
func Listen(address, certFile, keyFile string) (l net.Listener, url string, err error) {
	var certificate tls.Certificate
	secure := certFile != "" || keyFile != ""
	if secure {
		if certificate, err = tls.LoadX509KeyPair(certFile, keyFile); err != nil {
			return nil, "", fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
	}
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, "", err
	} else if !secure && !at.IP.IsLoopback() {
		return nil, "", fmt.Errorf("plain HTTP is for loopback only; to listen on %s, give --tls-cert and --tls-key", address)
	}
	if l, err = net.ListenTCP("tcp", at); err != nil {
		return nil, "", err
	} else if secure {
		return tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https://" + l.Addr().String(), nil
	}
	return l, "http://" + l.Addr().String(), nil
}

// Serve returns when the context has ended, and the runs that this interrupts have recorded what they did.
func Serve(ctx context.Context, plane *env.Plane, l net.Listener) error {
	web := &http.Server{
		Handler: (&server{plane: plane}).handler(), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: stallWait, IdleTimeout: stallWait, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(plane.Log.Handler(), slog.LevelWarn),
	}
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(l) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return web.Shutdown(context.WithoutCancel(ctx))
	}
}
