package hub

import (
	"context"
	"crypto/tls"
	"io"
	"sync"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
)

const (
	// streamWait lets a router try its hub's name, and then the address that it remembers.
	streamWait = 20 * time.Second
	// drainWait is how long one direction of a call may outlast the other.
	drainWait = 5 * time.Second
	// relayBuffer bounds the records of a stream's TLS, and so the buffer that a router keeps for each stream.
	relayBuffer = 4 << 10
)

// connectOperator serves a call until it ends.
func (h *Hub) connectOperator(ctx context.Context, v visitor) error {
	c, proof, err := h.admit(v)
	if err != nil {
		return err
	}
	if err := h.exchange.place(c); err != nil {
		return err
	}
	defer h.exchange.end(c)
	h.reviewCall(c) // it may have been revoked when the exchange did not have it yet
	stream, err := h.awaitStream(ctx, c)
	if err != nil {
		h.counts.unanswered.Add(1)
		return err
	}
	if hubwire.Send(stream, hubwire.OK) == nil && hubwire.Send(v.conn, hubwire.OK, proof) == nil {
		h.counts.calls.Add(1)
		h.log.Debug("connected", "operator", c.operator, "router", c.router, "from", v.conn.RemoteAddr())
		h.relay(v.conn, stream)
	}
	return nil
}

// admit checks an operator's pass, and returns the hub's own proof of it.
func (h *Hub) admit(v visitor) (_ *call, proof string, _ error) {
	// One answer for all, so that a stranger learns no name.
	unknown := denied(`the hub does not know this via, or has revoked it; get one with "pravo hub via"`)
	c := &call{conn: v.conn, operator: v.name, router: v.line.Word(2)}
	if !hubwire.ValidName(c.router) {
		return nil, "", unknown
	}
	pass, err := h.store.passOf(c.operator, c.router)
	if err != nil {
		return nil, "", err
	}
	wanted, proof, err := hubwire.Proofs(v.conn, pass)
	if err != nil || pass == "" || !hubwire.Equal(v.line.Word(3), wanted) {
		return nil, "", unknown
	}
	h.trust(v)
	m, err := h.store.member(c.router)
	if err != nil {
		return nil, "", err
	}
	if m == nil {
		text := c.router + " has not joined the hub, or has been revoked"
		return nil, "", &hubwire.Refusal{Code: hubwire.Unjoined, Text: text}
	}
	c.pass, c.key = pass, m.Key
	return c, proof, nil
}

func (h *Hub) awaitStream(ctx context.Context, c *call) (*tls.Conn, error) {
	offline := func(text string) error { return &hubwire.Refusal{Code: hubwire.Offline, Text: text} }
	look := time.NewTicker(returnWait)
	defer look.Stop()
	giveUp := time.After(streamWait)
	for {
		select {
		case a := <-c.answered:
			if a.stream == nil {
				return nil, offline("the router's old connection to the hub is alive, but it cannot make a new one: " + a.failure)
			}
			return a.stream, nil
		case <-look.C:
			if err := h.exchange.checkOnline(c.router); err != nil {
				return nil, err
			}
		case <-giveUp:
			return nil, offline("the router has not answered the hub's call")
		case <-ctx.Done():
			return nil, offline("the hub is stopping")
		}
	}
}

// takeStream gives a router's new connection to the call that it is for, and returns when that has ended.
func (h *Hub) takeStream(v visitor) error {
	if _, err := h.identify(v); err != nil {
		return err
	}
	c := h.exchange.answer(v.name, v.line.Word(2), answer{stream: v.conn})
	if c == nil {
		return &hubwire.Refusal{Code: hubwire.Offline, Text: "nobody is waiting for this stream any more"}
	}
	<-c.over
	return nil
}

// relay copies both ways. The end of one direction is passed on, so that an answer is not lost to a reset.
func (h *Hub) relay(operator, stream *tls.Conn) {
	_ = operator.SetDeadline(time.Time{})
	_ = stream.SetDeadline(time.Time{})
	pass := func(from, to *tls.Conn) {
		// Either end sees for itself that its TLS was cut short.
		n, _ := io.CopyBuffer(to, from, make([]byte, relayBuffer))
		h.counts.bytes.Add(n)
		time.AfterFunc(drainWait, func() {
			from.NetConn().Close()
			to.NetConn().Close()
		})
		_ = to.CloseWrite()
	}
	var copying sync.WaitGroup
	copying.Go(func() { pass(operator, stream) })
	pass(stream, operator)
	copying.Wait()
}

func (h *Hub) reviewCalls() {
	for _, c := range h.exchange.allCalls() {
		h.reviewCall(c)
	}
}

// reviewCall ends one whose operator or router has been revoked.
func (h *Hub) reviewCall(c *call) {
	pass, passErr := h.store.passOf(c.operator, c.router)
	key, keyErr := h.store.KeyOf(c.router)
	if passErr == nil && pass != c.pass || keyErr == nil && key != c.key {
		c.hangUp()
	}
}
