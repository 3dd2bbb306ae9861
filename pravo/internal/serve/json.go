package serve

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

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

// bodyOf takes an empty body for the zero value. It reads to the end, from when the server notices a client that hangs up.
func bodyOf[In any](c call) (in In, _ error) {
	data, err := io.ReadAll(c.r.Body)
	if decoder := json.NewDecoder(bytes.NewReader(data)); err == nil && len(data) > 0 {
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&in)
	}
	if err != nil {
		return in, &env.Refusal{Reason: env.Invalid, Message: "the body cannot be used: " + err.Error()}
	}
	return in, nil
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

func answer[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the client has gone
}

func (s *server) failJSON(w http.ResponseWriter, r *http.Request, err error) {
	if status, refusal := s.refusalOf(r, err); w.Header().Get(begunHeader) == "" {
		answer(w, status, refusal)
	} else {
		_ = json.NewEncoder(w).Encode(env.Progress{Refusal: refusal}) // the client has gone
	}
}
