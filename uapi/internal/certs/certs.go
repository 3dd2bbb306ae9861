// Package certs finds or makes the daemon's TLS certificate. It owns the generated
// pair in /etc/uapi, and knows nothing of listeners.
package certs

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/uapi/uapi/openwrt"
)

const (
	dir           = "/etc/uapi"
	generatedCert = dir + "/cert.pem"
	generatedKey  = dir + "/key.pem"
)

// Load reads the PEM files named. With neither named, it uses the generated
// pair, making it first if there is none.
func Load(root openwrt.Root, certPath, keyPath string) (tls.Certificate, error) {
	if (certPath == "") != (keyPath == "") {
		return tls.Certificate{}, errors.New("/etc/config/uapi must set both cert and key, or neither")
	}
	if certPath == "" {
		certPath, keyPath = generatedCert, generatedKey
		if err := ensureGenerated(root); err != nil {
			return tls.Certificate{}, fmt.Errorf("generate a certificate in %s: %w", dir, err)
		}
	}
	var pems [2][]byte
	for i, name := range []string{certPath, keyPath} {
		f, err := root.ReadFile(name)
		if err != nil {
			return tls.Certificate{}, err
		}
		if f == nil {
			return tls.Certificate{}, fmt.Errorf("%s does not exist", name)
		}
		pems[i] = f.Data
	}
	pair, err := tls.X509KeyPair(pems[0], pems[1])
	if err != nil {
		return pair, fmt.Errorf("%s and %s must be a PEM certificate and its key: %w", certPath, keyPath, err)
	}
	return pair, nil
}

// ensureGenerated never replaces a certificate: clients have pinned it.
func ensureGenerated(root openwrt.Root) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	hold, err := root.LockFile(ctx, "uapi.cert.lock")
	if err != nil {
		return err
	}
	defer hold.Release()
	if f, err := root.ReadFile(generatedCert); f != nil || err != nil {
		return err
	}
	cert, key, err := generate()
	if err != nil {
		return err
	}
	if err := root.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// The key first: the certificate's arrival is what says that the pair exists.
	if err := root.WriteFile(generatedKey, openwrt.NewFile(key, 0o600)); err != nil {
		return err
	}
	return root.WriteFile(generatedCert, openwrt.NewFile(cert, 0o644))
}

func generate() (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "uapi"},
		// A router's clock is often wrong, so the dates do not come from it. The
		// second is RFC 5280's "no expiry".
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}
