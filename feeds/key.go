package main

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// defaultKey is ignored by git, and left alone by make clean.
const defaultKey = ".keys/feed.pem"

// loadKey makes only the default key: a mistyped path must not sign with one that no router trusts.
func loadKey(path string) (*rsa.PrivateKey, error) {
	file := cmp.Or(path, defaultKey)
	text, err := os.ReadFile(file)
	if path == "" && errors.Is(err, fs.ErrNotExist) {
		return generateKey()
	}
	if err != nil {
		return nil, fmt.Errorf("the signing key: %w", err)
	}
	if block, _ := pem.Decode(text); block != nil {
		if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
			return key, nil
		}
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(*rsa.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is not an unencrypted RSA private key in PEM; make one with: openssl genrsa 3072", file)
}

func generateKey() (*rsa.PrivateKey, error) {
	key, err := rsa.GenerateKey(rand.Reader, 3072)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(os.Stderr, "feeds: making the signing key %s; keep it, or every router must be given the next one\n",
		defaultKey)
	text := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return key, errors.Join(os.MkdirAll(filepath.Dir(defaultKey), 0o700), os.WriteFile(defaultKey, text, 0o600))
}
