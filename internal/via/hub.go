package via

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
)

const (
	hubScheme = "hub://"
	// connectWait is for reaching the hub, and streamWait outlasts the hub's own wait for the router.
	connectWait = 10 * time.Second
	streamWait  = 25 * time.Second
)

// A Hub is the way to a router that dials out.
type Hub struct {
	Address, Router string
	// Operator is known to the hub. Its Pass opens only this Router.
	Operator, Pass string
}

// ParseHub reads hub://OPERATOR:PASS@HOST:PORT/ROUTER.
func ParseHub(text string) (Hub, error) {
	var h Hub
	rest, ok := strings.CutPrefix(strings.TrimSpace(text), hubScheme)
	credentials, place, _ := strings.Cut(rest, "@")
	h.Operator, h.Pass, _ = strings.Cut(credentials, ":")
	h.Address, h.Router, _ = strings.Cut(place, "/")
	if !ok || !hubwire.ValidName(h.Operator) || !hubwire.ValidKey(h.Pass) ||
		!hubwire.ValidAddress(h.Address) || !hubwire.ValidName(h.Router) {
		return Hub{}, errors.New(`via is not whole; copy all that "pravo hub via" prints`)
	}
	return h, nil
}

// Text is what ParseHub reads. It holds the pass.
func (h Hub) Text() string {
	return hubScheme + h.Operator + ":" + h.Pass + "@" + h.Address + "/" + h.Router
}

func (h Hub) String() string { return hubScheme + strings.ToLower(h.Address) + "/" + h.Router }

// Host implements Way.
func (h Hub) Host() string { return h.Router }

// Dial implements Way. The address is not used: a hub leads to nothing but the router's API.
func (h Hub) Dial(ctx context.Context, _ string) (net.Conn, error) {
	config := hubwire.Config()
	config.InsecureSkipVerify = true // the hub proves that it knows the pass
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: connectWait}, Config: config}
	conn, err := dialer.DialContext(ctx, "tcp", h.Address)
	if err != nil {
		return nil, &Error{Unreachable, fmt.Errorf("the hub does not answer: %w", err)}
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(streamWait))
	if err := h.ask(conn.(*tls.Conn)); err != nil {
		conn.Close()
		return nil, err
	}
	_ = conn.SetDeadline(time.Time{})
	return conn, nil
}

func (h Hub) ask(conn *tls.Conn) error {
	ours, theirs, err := hubwire.Proofs(conn, h.Pass)
	if err != nil {
		return &Error{Unreachable, err}
	}
	answer, err := hubwire.Ask(conn, hubwire.Operator, h.Operator, h.Router, ours)
	_, refused := errors.AsType[*hubwire.Refusal](err)
	switch {
	case conn.ConnectionState().NegotiatedProtocol != hubwire.Protocol:
		return &Error{Refused, errors.New("what answers there is no hub; no proxy may end the hub's TLS")}
	case hubwire.IsRefusal(err, hubwire.Denied, hubwire.Unjoined):
		return &Error{Refused, err}
	case hubwire.IsRefusal(err, hubwire.Busy):
		return &Error{Busy, err}
	case refused:
		return &Error{Unreachable, err}
	case err != nil:
		return &Error{Unreachable, fmt.Errorf("the hub does not answer: %w", err)}
	case !hubwire.Equal(answer.Word(1), theirs):
		return &Error{Refused, errors.New("what answers there is not the hub that made this via")}
	}
	return nil
}
