// Package via gets a host program to a router's API by another way than a direct connection.
//
// It only carries bytes. The API's own TLS runs inside, so it must not know of tokens or certificates.
package via

import (
	"context"
	"errors"
	"net"
	"strings"
)

// Direct names the direct way, where an empty setting would give way to another.
const Direct = "direct"

// A Way leads to one router.
type Way interface {
	// Dial makes all of the way anew: a new login, or a new connection from the router.
	// The address is the endpoint's. A failure to get through is an *Error, here or from the first read.
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Host stands in for that of an endpoint that is not given.
	Host() string
	// String holds no secret, and is the same for all operators of one router.
	String() string
}

// Parse returns nil for the direct way. Its errors quote nothing, since the text may hold a secret.
func Parse(text string) (Way, error) {
	switch text = strings.TrimSpace(text); {
	case text == "" || text == Direct:
		return nil, nil
	case strings.HasPrefix(text, sshScheme):
		return ParseSSH(text)
	case strings.HasPrefix(text, hubScheme):
		return ParseHub(text)
	default:
		return nil, errors.New(`via must be ssh://[USER@]HOST[:PORT], or what "pravo hub via" prints`)
	}
}

// A Kind says what can be done about an Error.
type Kind int

// The kinds.
const (
	// Unreachable may pass by itself.
	Unreachable Kind = iota
	// Busy is worth another try at once.
	Busy
	// Refused lasts until someone mends its cause.
	Refused
)

// An Error is a way that did not lead to the router. Nothing has reached its API.
type Error struct {
	Kind Kind
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Is reports whether err has an *Error of a kind in its chain.
func Is(err error, kind Kind) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == kind
}
