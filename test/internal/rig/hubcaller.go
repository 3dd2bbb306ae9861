package rig

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/test/internal/check"
)

// ThroughHub returns the operator on one connection that the router has dialled by now. It never makes another.
func (l *LabRouter) ThroughHub(h *Hub) *Caller {
	way, err := via.ParseHub(l.Via)
	check.Must(l.T, err)
	way.Address = h.Listen
	var used atomic.Bool
	dial := func(ctx context.Context, _, _ string) (conn net.Conn, err error) {
		if used.Swap(true) {
			return nil, errors.New("the old connection has ended")
		}
		err = l.Operator.Do(func() error {
			conn, err = way.Dial(ctx, "")
			return err
		})
		return conn, err
	}
	transport := &http.Transport{DialContext: dial, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	l.T.Cleanup(transport.CloseIdleConnections)
	old := &Caller{
		Router: l.Router, Bearer: l.Bearer, Base: "https://gw/api/v3",
		HTTP: &http.Client{Transport: transport, Timeout: time.Minute},
	}
	old.Get("/system").OK()
	return old
}
