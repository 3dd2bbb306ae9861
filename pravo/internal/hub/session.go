package hub

import (
	"crypto/tls"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
)

// silenceWait is how long a router may say nothing: three pings.
const silenceWait = 3*hubwire.PingEvery + 15*time.Second

// A session is a router's lasting connection.
type session struct {
	conn *tls.Conn
	name string
	// key is the router's, and hubKey the one that it was shown.
	key, hubKey string
}

// tell does not wait, so that no dead router holds up its caller.
func (s *session) tell(words ...string) {
	go func() {
		if hubwire.Send(s.conn, words...) != nil {
			s.close()
		}
	}()
}

func (s *session) close() { s.conn.NetConn().Close() }

// keepRouter serves a session until it ends.
func (h *Hub) keepRouter(v visitor) error {
	m, err := h.identify(v)
	if err != nil {
		return err
	}
	if m.HubKey != v.hubKey {
		if err := h.store.noteHubKey(v.name, v.hubKey); err != nil {
			// A full disk must not cut routers off. The old key only stays in use for longer.
			h.log.Error("cannot note a router's key", "router", v.name, "error", err)
		}
	}
	if tcp, ok := v.conn.NetConn().(*net.TCPConn); ok {
		_ = tcp.SetKeepAlive(false) // the router would have to answer each probe, beside its pings
	}
	if err := hubwire.Send(v.conn, hubwire.OK); err != nil {
		return nil // the router has gone, and there is nobody to refuse
	}
	s := &session{v.conn, v.name, v.key, v.hubKey}
	const longestVersion = 32
	version := v.line.Word(2)
	h.exchange.arrive(s, Sighting{
		From:   sourceOf(v.conn).String(),
		Daemon: version[:min(len(version), longestVersion)],
		Skew:   skewOf(v.line.Word(3)),
	})
	defer h.exchange.depart(s)
	// The store may have changed since the handshake, when the exchange did not have the session yet.
	h.review(s, h.refresh())
	h.listenTo(s)
	return nil
}

func (h *Hub) listenTo(s *session) {
	for {
		_ = s.conn.SetReadDeadline(time.Now().Add(silenceWait))
		line, err := hubwire.Receive(s.conn)
		if err != nil {
			return
		}
		switch line.Word(0) {
		case hubwire.Ping:
			h.exchange.noteSkew(s.name, skewOf(line.Word(1)))
			if hubwire.Send(s.conn, hubwire.Pong) != nil {
				return
			}
		case hubwire.Failed:
			h.exchange.answer(s.name, line.Word(1), answer{failure: line.From(2)})
		}
	}
}

func skewOf(clock string) int64 {
	seconds, err := strconv.ParseInt(clock, 10, 48)
	if err != nil {
		return 0
	}
	return seconds - time.Now().Unix()
}

func (h *Hub) reviewSessions(identities []hubwire.Identity) {
	for _, s := range h.exchange.sessions() {
		h.review(s, identities)
	}
}

// review ends a session that may no longer be, and tells one on an old key of the newest.
func (h *Hub) review(s *session, identities []hubwire.Identity) {
	m, err := h.store.member(s.name)
	revoked := err == nil && (m == nil || m.Key != s.key)
	retired := !slices.ContainsFunc(identities, func(i hubwire.Identity) bool { return i.Key == s.hubKey })
	switch {
	case revoked || retired:
		s.close()
	case s.hubKey != identities[0].Key:
		s.tell(hubwire.Key, identities[0].Key)
	}
}
