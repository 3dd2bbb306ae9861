package callhome

import (
	"crypto/tls"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/openwrt"
)

// A control is the lasting connection, on which the hub calls for streams.
type control struct {
	conn *tls.Conn
	// awaited is set from a ping until the hub's next line.
	awaited atomic.Bool
	// lost gets the error that ends it.
	lost chan error

	// These uptimes belong to check.
	openedAt, pingedAt time.Duration
}

func newControl(conn *tls.Conn, now time.Duration) *control {
	return &control{conn: conn, lost: make(chan error, 1), openedAt: now, pingedAt: now}
}

// listen passes on the hub's lines until the connection ends.
func (c *control) listen(obey func(*tls.Conn, hubwire.Line)) {
	for {
		line, err := hubwire.Receive(c.conn)
		if err != nil {
			c.lost <- err
			return
		}
		c.awaited.Store(false)
		obey(c.conn, line)
	}
}

// check sends a ping if one is due, and returns an error if the connection is of no more use.
func (c *control) check(now openwrt.Instant, pace pace) error {
	select {
	case err := <-c.lost:
		return err
	default:
	}
	since := now.Uptime - c.pingedAt
	switch awaited := c.awaited.Load(); {
	case awaited && since >= pace.pongWait:
		return errors.New("the hub does not answer a ping")
	case awaited || since < pace.pingEvery:
		return nil
	}
	c.pingedAt = now.Uptime
	c.awaited.Store(true)
	return hubwire.Send(c.conn, hubwire.Ping, strconv.FormatInt(now.Wall, 10))
}

// close skips TLS's farewell, which could wait for a dead path.
func (c *control) close() { c.conn.NetConn().Close() }
