package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
)

// A visitor is a connection that has said what it is for.
type visitor struct {
	conn *tls.Conn
	line hubwire.Line
	// name is the router's or the operator's, as claimed.
	name string
	// key is the one that it has proved to hold, if any, and hubKey the one that it was shown.
	key, hubKey string
}

// attend serves one connection to its end.
func (h *Hub) attend(ctx context.Context, conn *tls.Conn) {
	defer h.strangers.remove(conn.NetConn())
	_ = conn.SetDeadline(time.Now().Add(greetingWait))
	line, err := hubwire.Receive(conn)
	if err != nil || !hubwire.ValidName(line.Word(1)) {
		h.counts.strangers.Add(1)
		return
	}
	v := visitor{
		conn: conn, line: line, name: line.Word(1),
		key: hubwire.PeerKey(conn.ConnectionState()), hubKey: h.strangers.keyShownTo(conn.NetConn()),
	}
	if v.hubKey == "" {
		return // it has just been dropped to make room
	}
	switch line.Word(0) {
	case hubwire.Join:
		err = h.join(v)
	case hubwire.Router:
		err = h.keepRouter(v)
	case hubwire.Stream:
		err = h.takeStream(v)
	case hubwire.Operator:
		err = h.connectOperator(ctx, v)
	default:
		err = denied("this hub does not know that request; upgrade it")
	}
	if err != nil {
		h.refuse(v, err)
	}
}

// trust takes a visitor out of the strangers' limits, once it has proved who it is.
func (h *Hub) trust(v visitor) {
	h.strangers.remove(v.conn.NetConn())
	_ = v.conn.SetDeadline(time.Time{})
}

func (h *Hub) refuse(v visitor, err error) {
	refusal, ok := errors.AsType[*hubwire.Refusal](err)
	if !ok {
		h.log.Error("cannot use the hub's store", "error", err)
		refusal = &hubwire.Refusal{Code: hubwire.Offline, Text: "the hub has a fault of its own; see its log"}
	}
	if hubwire.IsRefusal(err, hubwire.Denied, hubwire.Unjoined) {
		h.counts.denied.Add(1)
	}
	// Anyone can cause this line, so it is not written by default.
	h.log.Debug("refused", "name", v.name, "from", v.conn.RemoteAddr(), "why", refusal.Text)
	_ = hubwire.Send(v.conn, hubwire.No, string(refusal.Code), refusal.Text)
}

func (h *Hub) join(v visitor) error {
	if v.key == "" {
		return denied("a router must show a key")
	}
	if err := h.store.redeem(v.name, v.line.Word(2), member{current, v.key, time.Now(), v.hubKey}); err != nil {
		return err
	}
	h.trust(v)
	h.log.Info("joined", "router", v.name, "from", v.conn.RemoteAddr())
	h.exchange.expect(v.name, v.key)
	_ = hubwire.Send(v.conn, hubwire.OK)
	return nil
}

// identify returns the member whose key a visitor has.
func (h *Hub) identify(v visitor) (*member, error) {
	m, err := h.store.member(v.name)
	if err != nil {
		return nil, err
	}
	if m == nil || m.Key != v.key {
		return nil, denied(`the hub does not know this router as %s, or has revoked it; see "pravo hub invite"`, v.name)
	}
	h.trust(v)
	return m, nil
}
