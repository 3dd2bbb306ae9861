package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/uapi/uapi/pravo/env"
)

const (
	streamType = "application/x-ndjson"
	// begunHeader is on a stream, whose failure comes as its last line.
	begunHeader = "X-Run-Begun"
)

func bearerOf(r *http.Request) (string, error) {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), nil
}

// bodyOf takes an empty body for the zero value.
// It reads to the end, because only from then on does the server notice a client that hangs up.
func bodyOf[In any](c call) (in In, _ error) {
	control := http.NewResponseController(c.w)
	if c.r.ContentLength != 0 {
		// The wait for a turn does not count against the client.
		_ = control.SetReadDeadline(time.Now().Add(stallWait)) // it may have gone
	}
	// A server that is stopping does not wait for the rest.
	stop := context.AfterFunc(c.ctx(), func() { _ = control.SetReadDeadline(time.Now()) }) // the client may have gone
	defer stop()

	body := &valueCounter{Reader: c.r.Body}
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&in)
	if err == nil || errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, body)
	}
	if err != nil {
		return in, &env.Refusal{Reason: env.Invalid, Message: "the body cannot be used: " + err.Error()}
	}
	return in, nil
}

// maxValues bounds a body's values, as each costs far more than its bytes once it is decoded.
const maxValues = 1_000_000

// A valueCounter counts commas, also those in text.
type valueCounter struct {
	io.Reader
	commas int
}

func (c *valueCounter) Read(data []byte) (int, error) {
	n, err := c.Reader.Read(data)
	c.commas += bytes.Count(data[:n], []byte(","))
	if c.commas > maxValues {
		return 0, fmt.Errorf("it has more than %d commas", maxValues)
	}
	return n, err
}

func takes[In, Out any](serve func(call, In) (Out, error)) func(call) error {
	return func(c call) error {
		in, err := bodyOf[In](c)
		if err != nil {
			return err
		}
		out, err := serve(c, in)
		if err == nil {
			answer(c.w, http.StatusOK, out)
		}
		return err
	}
}

func gives[Out any](serve func(call) (Out, error)) func(call) error {
	return takes(func(c call, _ Nothing) (Out, error) { return serve(c) })
}

func does[In any](serve func(call, In) error) func(call) error {
	return takes(func(c call, in In) (Nothing, error) { return Nothing{}, serve(c, in) })
}

// beginAnswer keeps a client that does not read from holding the answer, and the server's end, for ever.
func beginAnswer(w http.ResponseWriter, status int, contentType string) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallWait)) // the client may have gone
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
}

func answer[T any](w http.ResponseWriter, status int, value T) {
	beginAnswer(w, status, "application/json")
	_ = json.NewEncoder(w).Encode(value) // the client has gone
}

func (s *server) failJSON(w http.ResponseWriter, r *http.Request, err error) {
	status, refusal := s.refusalOf(r, err)
	if w.Header().Get(begunHeader) == "" {
		answer(w, status, refusal)
		return
	}
	// Policies may have taken longer than the previous line's deadline allowed for.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallWait))
	_ = json.NewEncoder(w).Encode(env.Progress{Refusal: refusal}) // the client has gone
}
