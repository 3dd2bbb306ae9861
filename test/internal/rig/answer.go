package rig

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/uapi/client"
)

// An Answer is a response with its body read. Its methods fail the test.
type Answer struct {
	T       testing.TB
	Request string
	Status  int
	Proto   string
	Closed  bool
	Header  http.Header
	Body    string
}

// Want checks the status.
func (a Answer) Want(status int) Answer {
	a.T.Helper()
	if a.Status != status {
		a.T.Fatalf("%s: got %d, want %d: %s", a.Request, a.Status, status, a.Body)
	}
	return a
}

// OK wants status 200.
func (a Answer) OK() Answer {
	a.T.Helper()
	return a.Want(http.StatusOK)
}

// Refused checks the status and the error's code, and returns the error.
func (a Answer) Refused(status int, code string) client.Error {
	a.T.Helper()
	e := Decode[client.Error](a.Want(status))
	check.Equal(a.T, a.Request+": code of "+a.Body, e.Code, code)
	return e
}

// Invalid takes every expected fault, as "field:code".
func (a Answer) Invalid(want ...string) {
	a.T.Helper()
	var got []string
	for _, e := range a.Refused(422, "validation_failed").Errors {
		got = append(got, e.Field+":"+e.Code)
	}
	check.Equal(a.T, a.Request+": faults in "+a.Body, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// Has takes "" for a header that must be absent.
func (a Answer) Has(name, value string) Answer {
	a.T.Helper()
	check.Equal(a.T, a.Request+": "+name, a.Header.Get(name), value)
	return a
}

// Decode reads the body as JSON.
func Decode[T any](a Answer) (into T) {
	a.T.Helper()
	if err := json.Unmarshal([]byte(a.Body), &into); err != nil {
		a.T.Fatalf("%s: %v: %s", a.Request, err, a.Body)
	}
	return into
}

// Encode returns the JSON of a value.
func Encode[T any](t testing.TB, value T) json.RawMessage {
	t.Helper()
	text, err := json.Marshal(value)
	check.Must(t, err)
	return text
}

// Identified is any resource, of which only the id matters.
type Identified struct{ ID string }

// IDs returns the ids of a list.
func (a Answer) IDs() (ids []string) {
	a.T.Helper()
	for _, item := range Decode[[]Identified](a.OK()) {
		ids = append(ids, item.ID)
	}
	return ids
}
