package client

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/via"
)

// A Config says where a router is and how to trust it.
type Config struct {
	// Endpoint is the API's base URL. Without a path, /api/v3 is added.
	Endpoint string
	Token    string
	// Fingerprint pins the certificate by its SHA-256, as "uapi fingerprint" prints
	// it. It wins over CACert and Insecure.
	Fingerprint string
	// CACert holds the PEM certificates to trust in place of the system's.
	CACert []byte
	// Insecure accepts any certificate, and plain HTTP beyond loopback.
	Insecure bool
	// Via is how to get to the API: "" or "direct", ssh://[USER@]HOST[:PORT], or what "pravo hub via"
	// prints, which is a secret. With either of the last two, Endpoint may be empty, and its host is
	// not dialled. Nor is its port, through a hub.
	Via string
}

// ConfigFromEnv reads UAPI_ENDPOINT (or UAPI_BASE), UAPI_TOKEN, UAPI_FINGERPRINT,
// UAPI_INSECURE and UAPI_VIA.
func ConfigFromEnv(getenv func(string) string) Config {
	return Config{
		Endpoint:    cmp.Or(getenv("UAPI_ENDPOINT"), getenv("UAPI_BASE")),
		Token:       getenv("UAPI_TOKEN"),
		Fingerprint: getenv("UAPI_FINGERPRINT"),
		Insecure:    slices.Contains([]string{"1", "true", "yes"}, strings.ToLower(getenv("UAPI_INSECURE"))),
		Via:         getenv("UAPI_VIA"),
	}
}

func (c Config) baseURL(way via.Way) (*url.URL, error) {
	if c.Endpoint == "" && way != nil {
		return &url.URL{Scheme: "https", Host: net.JoinHostPort(way.Host(), "8443"), Path: "/api/v3"}, nil
	}
	if c.Endpoint == "" {
		return nil, errors.New("no endpoint: set UAPI_ENDPOINT to a URL such as https://192.168.1.1:8443/api/v3")
	}
	u, err := url.Parse(strings.TrimSpace(c.Endpoint))
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("the endpoint must be a URL such as https://192.168.1.1:8443/api/v3")
	}
	if _, throughHub := way.(via.Hub); throughHub && u.Scheme == "http" {
		return nil, errors.New("a hub carries only TLS; make the endpoint https, or leave it out")
	}
	if u.Scheme == "http" && !isLoopback(u) && !c.Insecure {
		return nil, fmt.Errorf("%s would get the token in clear; use https", u.Host)
	}
	u.Path = cmp.Or(strings.TrimRight(u.Path, "/"), "/api/v3")
	return u, nil
}

func isLoopback(u *url.URL) bool {
	addr, _ := netip.ParseAddr(u.Hostname())
	return addr.IsLoopback() || u.Hostname() == "localhost"
}

// ErrWrongCertificate is a certificate that does not have the pinned fingerprint.
var ErrWrongCertificate = errors.New("the certificate does not match the pinned fingerprint")

func (c Config) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	switch {
	case c.Fingerprint != "":
		pin, err := parseFingerprint(c.Fingerprint)
		if err != nil {
			return nil, err
		}
		// The pin takes the place of the chain and the name, so it holds at any address.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			return checkPin(state.PeerCertificates[0], pin)
		}
	case c.CACert != nil:
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(c.CACert) {
			return nil, errors.New("the CA certificate is not PEM")
		}
	default:
		config.InsecureSkipVerify = c.Insecure
	}
	return config, nil
}

// parseFingerprint reads a SHA-256 as uapi or openssl prints it.
func parseFingerprint(text string) ([]byte, error) {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")
	pin, err := hex.DecodeString(strings.ReplaceAll(digits, ":", ""))
	if err != nil || len(pin) != sha256.Size {
		return nil, errors.New(
			`the fingerprint must be the 64 hexadecimal digits that "uapi fingerprint" prints on the router`)
	}
	return pin, nil
}

func checkPin(cert *x509.Certificate, pin []byte) error {
	if sum := sha256.Sum256(cert.Raw); !bytes.Equal(sum[:], pin) {
		return fmt.Errorf(`%w: it has %x; compare with "uapi fingerprint" on the router`, ErrWrongCertificate, sum)
	}
	return nil
}
