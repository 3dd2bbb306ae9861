// Package bus speaks the protocol of ubus, OpenWrt's message bus.
//
// It knows no object on the bus. It does not use package net, which would link
// the network stack into apply-confirm.
package bus

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// ErrAbsent means that the router has no ubus socket.
var ErrAbsent = errors.New("there is no ubus socket")

// timeout bounds a whole exchange: the daemon sends nothing if an object's owner dies.
const timeout = 2 * time.Second

// A Conn is a connection to the daemon. It is not for concurrent use.
type Conn struct {
	conn     *os.File
	sequence uint16
	objects  map[string][]byte // ids, by name
	// broken is set once the stream is lost, so that only one call waits for a dead daemon.
	broken error
}

// Dial connects to the bus of the router whose "/" is root, and waits for the daemon's hello.
func Dial(root string) (*Conn, error) {
	for _, socket := range []string{"var/run/ubus/ubus.sock", "var/run/ubus.sock"} {
		socket = filepath.Join(root, socket)
		if _, err := os.Stat(socket); err != nil {
			continue
		}
		conn, err := connect(socket)
		if err != nil {
			return nil, fmt.Errorf("ubus: connect: %w", err)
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

// connect makes the socket non-blocking, which is what gives a file deadlines.
func connect(socket string) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.Connect(fd, &unix.SockaddrUnix{Name: socket}); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "ubus"), nil
}

// Close ends the connection.
func (c *Conn) Close() { c.conn.Close() }
