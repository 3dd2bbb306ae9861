package client

import (
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/uapi/uapi/internal/via"
)

// This file has what differs when the way to the router is SSH or a hub.

const (
	// loginWait covers an SSH login, through jump hosts, and then the API's handshake.
	loginWait = 30 * time.Second
	// hubIdleWait is less than a router's usual time to settle. A change of its uplink kills idle connections
	// without a sign, and a client that is not the guard's, such as the provider's, is not told of it.
	hubIdleWait = 2 * time.Second
	// busyTries bounds the tries at a way that turns connections away.
	busyTries = 8
)

// place names the router in messages.
func (c *Client) place() string {
	if c.way != nil {
		return c.way.String()
	}
	return c.base.Host
}

// lookEvery is how often a run asks whether its window is still open. A login costs a slow router a second.
func (c *Client) lookEvery() time.Duration {
	if c.way != nil {
		return 10 * time.Second
	}
	return 2 * time.Second
}

// sendWhenAdmitted tries again where too many were connecting at once. Such a request has not reached the router.
func (c *Client) sendWhenAdmitted(ctx context.Context, r Request) (*Response, error) {
	for try := 1; ; try++ {
		resp, err := c.send(ctx, r)
		if !via.Is(err, via.Busy) || try == busyTries || !sleep(ctx, rand.N(time.Duration(try)*time.Second/2)) {
			return resp, err
		}
	}
}

// freshTransport makes a connection for one request. A transport would go on dialling after the request was
// given up, and a router that is cut off would then collect logins.
func (c *Client) freshTransport(request context.Context) *http.Transport {
	if c.way == nil {
		return c.fresh
	}
	transport := c.fresh.Clone()
	transport.DialContext = func(_ context.Context, _, address string) (net.Conn, error) {
		conn, err := c.way.Dial(request, address)
		if err == nil {
			context.AfterFunc(request, func() { conn.Close() })
		}
		return conn, err
	}
	return transport
}

// outwaitSettling keeps an ack's login from beginning before the network has settled. The router sees
// only when the tunnel was opened, which is after the login, so it cannot judge that itself.
func (c *Client) outwaitSettling(ctx context.Context, token string) error {
	if _, overSSH := c.way.(via.SSH); !overSSH {
		return nil
	}
	for {
		w, err := c.Window(ctx, token)
		if Code(err) != "" {
			return nil // the ack gets the answer that fits it
		}
		if err != nil || w.Settling == 0 {
			return err
		}
		if !sleep(ctx, seconds(w.Settling)) {
			return context.Cause(ctx)
		}
	}
}
