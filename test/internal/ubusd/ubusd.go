// Package ubusd stands in for a router's ubus, and for what netifd says over it.
package ubusd

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// A Bus stands in for ubusd and the daemons behind it.
type Bus struct {
	mu sync.Mutex
	// answers is keyed by "OBJECT METHOD".
	answers map[string]func() Blob
	calls   []string
	// arguments has those of every call, by the same key.
	arguments map[string][]Blob
}

// On serves the router's bus until the test ends. The keys of answers are "OBJECT METHOD".
func On(r *rig.Router, answers map[string]Blob) *Bus {
	check.Must(r.T, os.MkdirAll(r.Path("/var/run/ubus"), 0o755))
	l, err := net.Listen("unix", r.Path("/var/run/ubus/ubus.sock"))
	check.Must(r.T, err)
	r.T.Cleanup(func() { l.Close() })
	b := &Bus{answers: map[string]func() Blob{}, arguments: map[string][]Blob{}}
	for call, fixed := range answers {
		b.Answer(call, func() Blob { return fixed })
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go b.serve(conn)
		}
	}()
	return b
}

// Answer sets what a call is answered with. Calls are answered one at a time.
func (b *Bus) Answer(call string, with func() Blob) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answers[call] = with
}

// Notified returns the arguments of each report to netifd since it was last asked.
func (b *Bus) Notified() []Blob {
	const call = "network.interface notify_proto"
	b.mu.Lock()
	defer b.mu.Unlock()
	defer delete(b.arguments, call)
	return b.arguments[call]
}

func (b *Bus) take(call string, arguments Blob) Blob {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calls, b.arguments[call] = append(b.calls, call), append(b.arguments[call], arguments)
	if with := b.answers[call]; with != nil {
		return with()
	}
	return nil
}

// Called returns the calls since it was last asked.
func (b *Bus) Called() (calls []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	calls, b.calls = b.calls, nil
	return calls
}

func (b *Bus) serve(conn net.Conn) {
	const hello, status, data, lookup = 0, 1, 2, 4
	defer conn.Close()
	header := make(Blob, 12)
	send := func(kind byte, attributes ...Blob) {
		_, _ = conn.Write(slices.Concat(Blob{0, kind}, header[2:8], attribute(0, attributes...)))
	}
	send(hello)
	var objects []string
	for {
		if _, err := io.ReadFull(conn, header); err != nil {
			return
		}
		body := make(Blob, binary.BigEndian.Uint32(header[8:])-4)
		_, _ = io.ReadFull(conn, body)
		text := func(at int) string { s, _, _ := strings.Cut(string(body[at:]), "\x00"); return s }
		if header[1] == lookup {
			objects = append(objects, text(4))
			send(data, attribute(3, word(int32(len(objects)-1))))
		} else {
			// The object's id, the method and the arguments, each after a word of its own.
			method := text(12)
			arguments := body[12+len(aligned(Blob(method+"\x00")))+4:]
			send(data, attribute(7, b.take(objects[body[7]]+" "+method, arguments)))
		}
		send(status, attribute(1, word(0)))
	}
}
