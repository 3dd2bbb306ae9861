// Package ubus talks to OpenWrt's message bus.
//
// It is apart from package openwrt because it links the network stack.
package ubus

import (
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/uapi/uapi/openwrt"
)

// ErrAbsent means that the router has no ubus socket.
var ErrAbsent = errors.New("there is no ubus socket")

// timeout bounds a whole exchange: the daemon sends nothing if an object's owner dies.
const timeout = 2 * time.Second

// A Conn is a connection to the daemon. It is not for concurrent use.
type Conn struct {
	conn     net.Conn
	sequence uint16
	objects  map[string][]byte // ids, by name
	// broken is set once the stream is lost, so that only one call waits for a dead daemon.
	broken error
}

// Dial connects and waits for the daemon's hello.
func Dial(root openwrt.Root) (*Conn, error) {
	for _, socket := range []string{"/var/run/ubus/ubus.sock", "/var/run/ubus.sock"} {
		if _, err := root.Stat(socket); err != nil {
			continue
		}
		conn, err := net.DialTimeout("unix", root.Path(socket), timeout)
		if err != nil {
			return nil, fmt.Errorf("ubus: %w", err)
		}
		_ = conn.SetDeadline(time.Now().Add(timeout))
		if _, err := io.ReadFull(conn, make([]byte, headerSize+wordSize)); err != nil {
			conn.Close()
			return nil, fmt.Errorf("ubus does not answer: %w", err)
		}
		return &Conn{conn: conn, objects: map[string][]byte{}}, nil
	}
	return nil, ErrAbsent
}

// Close ends the connection.
func (c *Conn) Close() { c.conn.Close() }
