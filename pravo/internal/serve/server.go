// Package serve is the control plane over HTTP: its API, its web page, and a client of the API.
// It decides nothing itself: the rules are package env's.
package serve

import (
	"cmp"
	"context"
	"errors"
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
	// maxCalls is how many of a member's requests are served at once. The others wait, with their bodies unread.
	maxCalls = 16
	// stallWait bounds the reading of a body, and each write of an answer.
	stallWait = 2 * time.Minute
)

type server struct {
	plane *env.Plane
	calls turns.Queue
	// transfers lets each member have one large body, or one answer to a GET, in memory at a time.
	transfers turns.Queue
}

func newServer(plane *env.Plane) *server {
	return &server{plane: plane, calls: turns.Queue{Holders: maxCalls}}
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

// A frontend is the API or the page: how its callers show a token, and hear of failures.
type frontend struct {
	token func(*http.Request) (string, error)
	fail  func(http.ResponseWriter, *http.Request, error)
	// sessions is set where a session will do in place of a member's own token.
	sessions bool
}

// contentPolicy lets a page load nothing but its style sheet and its icon.
const contentPolicy = "default-src 'none'; style-src 'self'; img-src data:; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

func (s *server) handler() http.Handler {
	api := frontend{token: bearerOf, fail: s.failJSON}
	page := frontend{token: sessionOf, fail: s.failPage, sessions: true}
	mux := http.NewServeMux()
	for _, r := range s.apiRoutes() {
		mux.Handle(r.Method+" "+r.Path, s.admit(r, api))
	}
	for _, r := range s.pageRoutes() {
		mux.Handle(r.Method+" "+r.Path, s.admit(r, page))
	}
	signInForm := frontend{token: tokenInForm, fail: s.failPage}
	mux.Handle("POST /sign-in", s.admit(route{Right: env.ReadModel, serve: signIn}, signInForm))
	mux.HandleFunc("GET /style.css", serveStyle)

	protected := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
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
func (s *server) admit(rt route, f frontend) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		visit, err := s.enter(r, rt.Right, f)
		if err == nil {
			err = s.serveInTurn(rt, call{visit, w, r})
		}
		s.plane.Log.Debug("request", "method", r.Method, "path", r.URL.Path, "ok", err == nil)
		if err != nil {
			f.fail(w, r, err)
		}
	}
}

func (s *server) enter(r *http.Request, right env.Right, f frontend) (*env.Visit, error) {
	token, err := f.token(r)
	if err != nil {
		return nil, err
	}
	visit, err := s.plane.Enter(r.Context(), token, r.PathValue("org"), r.PathValue("env"))
	if err != nil {
		return nil, err
	}
	if !f.sessions {
		if err := visit.RequireLasting(); err != nil {
			return nil, err
		}
	}
	return visit, visit.Require(right)
}

// serveInTurn bounds the memory that one member's requests hold.
func (s *server) serveInTurn(rt route, c call) error {
	queues := []*turns.Queue{&s.calls}
	mayBeLarge := c.r.ContentLength < 0 || c.r.ContentLength > largeBody
	if mayBeLarge || rt.Method == http.MethodGet {
		queues = append(queues, &s.transfers)
	}
	for _, queue := range queues {
		release, err := queue.Take(c.ctx(), c.Org+"/"+c.Member.Name)
		if err != nil {
			return err
		}
		defer release()
	}
	return rt.serve(c)
}

// statuses has the reasons whose status is not 422.
var statuses = map[env.Reason]int{
	env.Invalid:         http.StatusBadRequest,
	env.Unauthenticated: http.StatusUnauthorized,
	env.Forbidden:       http.StatusForbidden,
	env.Unknown:         http.StatusNotFound,
	env.Conflict:        http.StatusConflict,
	env.Stale:           http.StatusConflict,
	env.Busy:            http.StatusTooManyRequests,
	env.Unreachable:     http.StatusBadGateway,
}

var (
	errStopping = &env.Refusal{Reason: env.Busy, Message: "the server is stopping"}
	errInternal = &env.Refusal{Reason: "internal", Message: "the server has failed; its log says why"}
)

// refusalOf keeps the server's own errors for its log.
func (s *server) refusalOf(r *http.Request, err error) (int, *env.Refusal) {
	if r.Context().Err() != nil && errors.Is(err, context.Canceled) {
		// Only a stopping server still has a client to tell.
		return http.StatusServiceUnavailable, errStopping
	}
	if refusal, ok := errors.AsType[*env.Refusal](err); ok {
		return cmp.Or(statuses[refusal.Reason], http.StatusUnprocessableEntity), refusal
	}
	s.plane.Log.Error("failed", "method", r.Method, "path", r.URL.Path, "error", err)
	return http.StatusInternalServerError, errInternal
}
