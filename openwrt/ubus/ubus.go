// Package ubus talks to OpenWrt's message bus.
package ubus

import (
	"encoding/json"

	"github.com/uapi/uapi/internal/bus"
	"github.com/uapi/uapi/openwrt"
)

// ErrAbsent means that the router has no ubus socket.
var ErrAbsent = bus.ErrAbsent

// A Conn is a connection to the daemon. It is not for concurrent use.
type Conn struct{ bus *bus.Conn }

// Dial connects and waits for the daemon's hello.
func Dial(root openwrt.Root) (*Conn, error) {
	conn, err := bus.Dial(root.Path("/"))
	if err != nil {
		return nil, err
	}
	return &Conn{conn}, nil
}

// Call invokes a method with string arguments, given as name, value, name, value.
// It returns the answer as JSON.
func (c *Conn) Call(object, method string, args ...string) (json.RawMessage, error) {
	var values []bus.Value
	for i := 0; i+1 < len(args); i += 2 {
		values = append(values, bus.String(args[i], args[i+1]))
	}
	return c.bus.Call(object, method, values...)
}

// Close ends the connection.
func (c *Conn) Close() { c.bus.Close() }
