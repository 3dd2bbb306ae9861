package api

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/julienschmidt/httprouter"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/confirm"
	"github.com/uapi/uapi/uapi/internal/conns"
	"github.com/uapi/uapi/uapi/internal/live"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/tokens"
)

// A request is filled in as it goes down the pipeline.
type request struct {
	*http.Request
	writer  http.ResponseWriter
	id      string
	started openwrt.Instant
	peer    netip.Addr
	// path is without the base.
	path    string
	version *version // nil outside the API
	route   *route   // nil if there is none
	params  httprouter.Params

	query    url.Values
	queryErr error
	own      ownConfig
	ownErr   error

	insecure bool // let in only by /etc/uapi.insecure
	token    *tokens.Token
	body     []byte
	// bodyRoom is how much of Server.bodies it holds.
	bodyRoom int64
	form     resources.Values

	// reply holds headers for the answer of an operation made by jsonOp.
	reply  http.Header
	dryRun bool
	// pathWarnings go in X-Mgmt-Path-Warning.
	pathWarnings []string
	exclusive    bool // it needed the global lock
	live         *liveState
}

// A liveState is shared by the operations of a batch.
type liveState struct {
	server *Server
	asked  *live.State // nil until it is needed
}

func (req *request) state() *live.State {
	l := req.live
	if l.asked == nil {
		l.asked = live.New(l.server.root, l.server.configs.Read)
	}
	return l.asked
}

func (s *Server) newRequest(w http.ResponseWriter, r *http.Request) *request {
	req := &request{Request: r, writer: w, started: s.clock(), live: &liveState{server: s}}
	req.peer = req.source()
	req.query, req.queryErr = url.ParseQuery(r.URL.RawQuery)
	req.own, req.ownErr = s.ownConfig()
	s.locate(req)
	req.id = req.headerOrQuery("X-Request-Id", "request_id")
	if len(req.id) < 8 || len(req.id) > 128 || !uci.ValidPackage(req.id) {
		req.id = newULID()
	}
	return req
}

// source is the address that the request comes from. Through a hub that is the hub's, since the router
// has only the hub's word for any other. And it is never loopback, which is trusted as the router itself.
func (req *request) source() netip.Addr {
	peer, _ := netip.ParseAddrPort(req.RemoteAddr)
	address := peer.Addr().Unmap()
	if address.IsLoopback() && req.outbound() != nil {
		return netip.IPv4Unspecified()
	}
	return address
}

// outbound is nil unless the request has come through a hub.
func (req *request) outbound() *conns.Outbound { return conns.From(req.Context()).Outbound }

// unproven says why no ack would count on the request's connection, however new it is, or is empty.
func (req *request) unproven() string {
	if way := req.outbound(); way != nil {
		return way.Unproven
	}
	return ""
}

// newULID has 80 fresh random bits, even within one millisecond: part of it names
// WireGuard devices. The daemon has no room for the library, to which a test holds it.
func newULID() string {
	const digits = "0123456789abcdefghjkmnpqrstvwxyz"
	var id [26]byte
	rand.Read(id[:])
	now := time.Now().UnixMilli()
	for i := range 10 {
		id[9-i] = byte(now >> (5 * i))
	}
	for i, bits := range id {
		id[i] = digits[bits%32]
	}
	return string(id[:])
}

// headerOrQuery returns a header, or the query parameter that clients send in its place
// because uhttpd hid the header from the original uapi.
func (req *request) headerOrQuery(header, parameter string) string {
	return strings.TrimSpace(cmp.Or(strings.Join(req.Header.Values(header), ","), req.query.Get(parameter)))
}

// readQuery refuses what, if ignored, would make a write that its sender did not mean.
func (req *request) readQuery() error {
	switch {
	case req.queryErr != nil:
		return problem.BadRequest.New("the query is malformed: %v", req.queryErr)
	case req.query.Has("confirm") || req.Header.Values("X-Uapi-Confirm") != nil:
		return problem.BadRequest.New(
			"a single write cannot ask to be confirmed; arm a window with POST /confirm first")
	case req.query.Has("view") && !req.stored():
		return problem.BadRequest.New("view must be stored, or left out")
	case req.route != nil:
		return req.readDryRun()
	}
	return nil
}

// stored reports whether the request asks for sections as resources.Resource.StoredView shows them.
func (req *request) stored() bool { return req.query.Get("view") == "stored" }

// mayWait reports whether the request may queue behind others for long.
func (req *request) mayWait() bool {
	if strings.HasPrefix(req.path, "/packages/") {
		return true // even a read runs the package manager
	}
	return req.Method != http.MethodGet && !strings.HasPrefix(req.path, "/confirm")
}

func (req *request) asWriter() confirm.Writer {
	return confirm.Writer{Name: req.token.Name, Window: req.Header.Get("X-Confirm-Token")}
}

func (req *request) asCaller() confirm.Caller {
	return confirm.Caller{Name: req.token.Name, ConnectedAt: conns.From(req.Context()).OpenedAt}
}
