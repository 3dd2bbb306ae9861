// Package hubwire is what routers, operators and a hub say to each other. It holds no state, and is
// linked into the daemon, so it must stay small.
//
// Every connection is made to the hub, and is TLS 1.3. In it go lines of words. The first says what
// the connection is for, and the hub answers "ok" or "no CODE TEXT":
//
//	join NAME SECRET            a router redeems an invitation for the key that it has shown
//	router NAME VERSION CLOCK   a router's one lasting connection, on which these follow:
//	    ping CLOCK                router to hub, answered with pong
//	    dial ID                   hub to router: make a stream
//	    failed ID TEXT            router to hub: the stream could not be made
//	    key KEY                   hub to router: trust this key from now on
//	stream NAME ID              a router's new connection for one operator's
//	operator NAME ROUTER PROOF  answered with "ok PROOF" once the router has made a stream
//
// After that, the hub copies bytes between an operator and a stream. They are the API's own TLS.
// A line that is not known is ignored, and so are further words.
package hubwire

import (
	"crypto/tls"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The first words of lines.
const (
	Join     = "join"
	Router   = "router"
	Stream   = "stream"
	Operator = "operator"
	Ping     = "ping"
	Pong     = "pong"
	Dial     = "dial"
	Failed   = "failed"
	Key      = "key"
	OK       = "ok"
	No       = "no"
)

const (
	// PingEvery is short enough for the NATs that forget a silent flow after 30 seconds.
	PingEvery = 25 * time.Second

	maxLine   = 512
	writeWait = 10 * time.Second
)

// A Line is the words of one.
type Line []string

// Word returns "" past the end.
func (l Line) Word(i int) string {
	if i < len(l) {
		return l[i]
	}
	return ""
}

// From returns the words from one on, as text.
func (l Line) From(i int) string { return strings.Join(l[min(i, len(l)):], " ") }

// Send writes a line, and cuts one that is too long. It is safe for concurrent use.
func Send(conn *tls.Conn, words ...string) error {
	line := strings.ReplaceAll(strings.Join(words, " "), "\n", " ")
	line = line[:min(len(line), maxLine)]
	_ = conn.SetWriteDeadline(time.Now().Add(writeWait)) // on a closed connection, the write fails too
	_, err := io.WriteString(conn, line+"\n")
	return err
}

// Receive reads a line, and nothing past it. Its words are safe to print.
func Receive(conn *tls.Conn) (Line, error) {
	var line []byte
	for next := make([]byte, 1); len(line) <= maxLine; {
		if _, err := io.ReadFull(conn, next); err != nil {
			return nil, err
		}
		if next[0] == '\n' {
			return strings.FieldsFunc(string(line), func(c rune) bool { return c == ' ' || unicode.IsControl(c) }), nil
		}
		line = append(line, next[0])
	}
	return nil, errors.New("a line is too long")
}

// A Code says why a hub has refused.
type Code string

// The codes.
const (
	// Denied lasts until someone mends its cause.
	Denied Code = "denied"
	// Unjoined denies an operator whose via is good, because no router has the name.
	Unjoined Code = "unjoined"
	Offline  Code = "offline"
	// Busy is worth another try soon.
	Busy Code = "busy"
)

// A Refusal is a hub's "no".
type Refusal struct {
	Code Code
	Text string
}

func (r *Refusal) Error() string { return r.Text }

// IsRefusal reports whether an error is a hub's "no" with one of some codes.
func IsRefusal(err error, codes ...Code) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// Ask sends a connection's first line, and returns the hub's "ok" or a *Refusal.
func Ask(conn *tls.Conn, words ...string) (Line, error) {
	if err := Send(conn, words...); err != nil {
		return nil, err
	}
	answer, err := Receive(conn)
	if err != nil {
		return nil, err
	}
	if answer.Word(0) != OK {
		return nil, &Refusal{Code(answer.Word(1)), answer.From(2)}
	}
	return answer, nil
}
