package hubwire

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"slices"
)

// Protocol is the name that TLS negotiates.
const Protocol = "uapi-hub/1"

// NewSecret returns 256 random bits in hexadecimal, which serve as a private key too.
func NewSecret() string {
	secret := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(secret) // it never fails
	return hex.EncodeToString(secret)
}

// An Identity is a hub's or a router's key pair.
type Identity struct {
	// Key is the public one, in hexadecimal. It is all that a peer checks: no name, and no date.
	Key         string
	Certificate tls.Certificate
}

// NewIdentity returns that of a private key.
func NewIdentity(secret string) (Identity, error) {
	seed, err := hex.DecodeString(secret)
	if err != nil || len(seed) != ed25519.SeedSize {
		return Identity{}, errors.New("the private key is damaged")
	}
	private := ed25519.NewKeyFromSeed(seed)
	template := new(x509.Certificate)
	cert, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	return Identity{
		Key:         hex.EncodeToString(private[ed25519.SeedSize:]),
		Certificate: tls.Certificate{Certificate: [][]byte{cert}, PrivateKey: private},
	}, err
}

// PeerKey returns the key that the other side has proved to hold, or "".
func PeerKey(state tls.ConnectionState) string {
	if len(state.PeerCertificates) == 0 {
		return ""
	}
	key, _ := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey)
	return hex.EncodeToString(key)
}

// Hint is offered beside Protocol, so that a hub with several keys can show one that the router knows.
func Hint(hubKey string) string { return "key:" + hubKey[:min(len(hubKey), 16)] }

// Config is what all three sides have in common. No session is resumed, so each connection is made
// as the first after a boot would be. The one curve is the cheapest for a slow router.
func Config() *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		NextProtos:             []string{Protocol},
		CurvePreferences:       []tls.CurveID{tls.X25519},
		SessionTicketsDisabled: true,
	}
}

// ErrWrongHub is a hub that has none of the keys that a router trusts.
var ErrWrongHub = errors.New("what answers there does not have the hub's key")

// RouterConfig is for a router that trusts some keys of a hub, and prefers the first.
func RouterConfig(router Identity, hubKeys []string) *tls.Config {
	config := Config()
	config.Certificates = []tls.Certificate{router.Certificate}
	for _, key := range hubKeys {
		config.NextProtos = append(config.NextProtos, Hint(key))
	}
	config.InsecureSkipVerify = true // the key takes the place of the chain and the name
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if key := PeerKey(state); key == "" || !slices.Contains(hubKeys, key) {
			return ErrWrongHub
		}
		return nil
	}
	return config
}

// Proofs returns what an operator and a hub each say to show that they know a pass. They hold only for
// this one connection, so nobody in between can use them. An operator therefore needs no key of the hub.
func Proofs(conn *tls.Conn, pass string) (operator, hub string, err error) {
	state := conn.ConnectionState()
	binding, err := state.ExportKeyingMaterial("EXPORTER-uapi-hub", nil, sha256.Size)
	return Sum(pass, "operator "+string(binding)), Sum(pass, "hub "+string(binding)), err
}

// Sum is a keyed digest, in hexadecimal.
func Sum(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// Equal compares secrets in constant time.
func Equal(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }
