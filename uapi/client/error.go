package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// An Error is the router's refusal of a request.
type Error struct {
	Status     int           `json:"-"`
	RetryAfter time.Duration `json:"-"`
	// Body is the whole answer.
	Body string `json:"-"`

	// Code is empty if the answer did not come from uapi.
	Code          string       `json:"code"`
	Message       string       `json:"message"`
	RequestID     string       `json:"request_id"`
	Errors        []FieldError `json:"errors"`
	MissingScopes []string     `json:"missing_scopes"`
	ReloadError   string       `json:"reload_error"`
	RestoreError  string       `json:"restore_error"`
	// Section is the one at fault in a would_lock_out, as PACKAGE.ID.
	Section string `json:"section"`
}

// A FieldError is one fault in a body.
type FieldError struct {
	Field   string `json:"field"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

func newError(resp *http.Response, body []byte) *Error {
	e := &Error{Status: resp.StatusCode, Body: string(body)}
	if json.Unmarshal(body, e) != nil || e.Code == "" {
		e.Message = "the answer is not uapi's; check the endpoint's port and path"
	}
	wait, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16)
	if err == nil && e.Status < http.StatusInternalServerError {
		e.RetryAfter = time.Duration(wait) * time.Second
	}
	return e
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s (%d %s)", e.Message, e.Status, cmp.Or(e.Code, http.StatusText(e.Status)))
	return strings.TrimSpace(text + "\n" + strings.TrimSpace(e.ReloadError+"\n"+e.RestoreError))
}

// Code returns the code of the *Error in err's chain, or "" if there is none.
func Code(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}
