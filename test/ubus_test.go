package test

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
)

// A blob is one or more attributes in libubox's encoding.
type blob []byte

func attribute(id byte, payload ...blob) blob {
	body := slices.Concat(payload...)
	return aligned(append(binary.BigEndian.AppendUint32(nil, uint32(id)<<24|uint32(4+len(body))), body...))
}

func aligned(b blob) blob { return append(b, make(blob, -len(b)&3)...) }

func named(kind byte, name string, value ...blob) blob {
	return attribute(0x80|kind, aligned(append(binary.BigEndian.AppendUint16(nil, uint16(len(name))), name+"\x00"...)), slices.Concat(value...))
}

func word(n int32) blob                         { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
func blobArray(name string, items ...blob) blob { return named(1, name, items...) }
func blobTable(name string, items ...blob) blob { return named(2, name, items...) }
func blobText(name, text string) blob           { return named(3, name, blob(text+"\x00")) }
func blobInt(name string, n int32) blob         { return named(5, name, word(n)) }
func blobTrue(name string) blob                 { return named(7, name, blob{1}) }

// A bus stands in for ubusd and the daemons behind it.
type bus struct {
	mu sync.Mutex
	// answers is keyed by "OBJECT METHOD".
	answers map[string]func() blob
	calls   []string
	// arguments has those of every call, by the same key.
	arguments map[string][]blob
}

func (r *router) withUbus(answers map[string]blob) *bus {
	must(r.t, os.MkdirAll(r.Path("/var/run/ubus"), 0o755))
	l, err := net.Listen("unix", r.Path("/var/run/ubus/ubus.sock"))
	must(r.t, err)
	r.t.Cleanup(func() { l.Close() })
	b := &bus{answers: map[string]func() blob{}, arguments: map[string][]blob{}}
	for call, fixed := range answers {
		b.answer(call, func() blob { return fixed })
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go b.serve(conn)
		}
	}()
	return b
}

// answer sets what a call is answered with. Calls are answered one at a time.
func (b *bus) answer(call string, with func() blob) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answers[call] = with
}

// notified returns the arguments of each report to netifd since it was last asked.
func (b *bus) notified() []blob {
	const call = "network.interface notify_proto"
	b.mu.Lock()
	defer b.mu.Unlock()
	defer delete(b.arguments, call)
	return b.arguments[call]
}

func (b *bus) take(call string, arguments blob) blob {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calls, b.arguments[call] = append(b.calls, call), append(b.arguments[call], arguments)
	if with := b.answers[call]; with != nil {
		return with()
	}
	return nil
}

// called returns the calls since it was last asked.
func (b *bus) called() (calls []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	calls, b.calls = b.calls, nil
	return calls
}

func (b *bus) serve(conn net.Conn) {
	const hello, status, data, lookup = 0, 1, 2, 4
	defer conn.Close()
	header := make(blob, 12)
	send := func(kind byte, attributes ...blob) {
		_, _ = conn.Write(slices.Concat(blob{0, kind}, header[2:8], attribute(0, attributes...)))
	}
	send(hello)
	var objects []string
	for {
		if _, err := io.ReadFull(conn, header); err != nil {
			return
		}
		body := make(blob, binary.BigEndian.Uint32(header[8:])-4)
		_, _ = io.ReadFull(conn, body)
		text := func(at int) string { s, _, _ := strings.Cut(string(body[at:]), "\x00"); return s }
		if header[1] == lookup {
			objects = append(objects, text(4))
			send(data, attribute(3, word(int32(len(objects)-1))))
		} else {
			// The object's id, the method and the arguments, each after a word of its own.
			method := text(12)
			arguments := body[12+len(aligned(blob(method+"\x00")))+4:]
			send(data, attribute(7, b.take(objects[body[7]]+" "+method, arguments)))
		}
		send(status, attribute(1, word(0)))
	}
}
