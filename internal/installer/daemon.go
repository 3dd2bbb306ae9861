package installer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/uapi/uapi/internal/hubwire"
)

// An API is how the installed daemon is reached and recognised.
type API struct {
	// Fingerprint is the certificate's SHA-256. It has come over SSH, so it can be pinned.
	Fingerprint string
	// Port is that of the first HTTPS listener. It is empty if there is none, so that only a hub leads there.
	Port string
}

// DefaultPort is the one that a via needs no endpoint for.
const DefaultPort = "8443"

// Endpoint is the API's URL at a name or an address. It needs a Port.
func (a API) Endpoint(host string) string {
	return (&url.URL{Scheme: "https", Host: net.JoinHostPort(host, a.Port), Path: "/api/v3"}).String()
}

const apiScript = `
fingerprint=$(uapi fingerprint) || exit
echo "fingerprint=$fingerprint"
echo "https=$(listeners https)"
echo "http=$(listeners http)"`

// API asks the installed daemon.
func (s *Session) API(ctx context.Context) (API, error) {
	out, _, err := s.run(ctx, command{script: apiScript})
	if err != nil {
		return API{}, fmt.Errorf("cannot read the certificate's fingerprint: %w", err)
	}
	a := parseAnswer(out, "=")
	api := API{Fingerprint: a.text("fingerprint"), Port: firstPort(a.text("https"))}
	if !hubwire.ValidKey(api.Fingerprint) {
		return API{}, errors.New(`"uapi fingerprint" on the router prints no fingerprint`)
	}
	if a.text("https") == "" && a.text("http") == "" {
		api.Port = DefaultPort
	}
	return api, nil
}

func firstPort(listeners string) string {
	for address := range strings.FieldsSeq(listeners) {
		_, port, _ := net.SplitHostPort(address)
		if n, err := strconv.ParseUint(port, 10, 16); err == nil && n != 0 {
			return port
		}
	}
	return ""
}

// A Membership is a router's place at a hub.
type Membership struct {
	Name, Address string
	// Key is the router's public key, by which the hub knows it.
	Key string
}

// Hub returns nil for a router that has joined none, or whose file is damaged, or that has no such uapi yet.
func (s *Session) Hub(ctx context.Context) (*Membership, error) {
	out, _, err := s.run(ctx, command{script: "uapi hub || true"})
	if err != nil {
		return nil, fmt.Errorf("cannot ask for the router's hub: %w", err)
	}
	a := parseAnswer(out, ":")
	if a["key"] == nil {
		return nil, nil
	}
	return &Membership{Name: a.text("name"), Address: a.text("address"), Key: a.text("key")}, nil
}

// Join has the installed daemon redeem an invitation. After a failure, the router keeps the hub that it had.
func (s *Session) Join(ctx context.Context, invitation hubwire.Invitation) error {
	join := command{script: `uapi join "$(cat)"`, input: strings.NewReader(invitation.String())}
	if _, _, err := s.run(ctx, join); err != nil {
		return fmt.Errorf("the router did not join the hub: %w", err)
	}
	return nil
}
