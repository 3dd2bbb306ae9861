package env

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/uapi/uapi/pravo/state"
)

const keyFile = "secret.key"

// A vault seals what the database must not show. Its key is in a file.
type vault struct{ aead cipher.AEAD }

func openVault(dir string, create bool) (vault, error) {
	name := filepath.Join(dir, keyFile)
	key, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) && create {
		key, err = newKey(name)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf(`%s is missing; restore it, or for a first start run "pravo serve init"`, name)
	}
	if err != nil {
		return vault{}, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return vault{}, fmt.Errorf("%s is damaged: %w", name, err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return vault{aead}, err
}

// newKey is durable before anything is sealed with it.
func newKey(name string) ([]byte, error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	_, err := state.NewDirectory(filepath.Dir(name)).PutIfAbsent(context.Background(), filepath.Base(name), key)
	return key, err
}

// seal ties the result to its place, so that it cannot be moved to another host or environment.
func (v vault) seal(place string, plain []byte) []byte {
	return v.aead.Seal(nil, nil, plain, []byte(place))
}

func (v vault) open(place string, sealed []byte) ([]byte, error) {
	plain, err := v.aead.Open(nil, nil, sealed, []byte(place))
	if err != nil {
		return nil, fmt.Errorf("%s is not the key that the store was sealed with", keyFile)
	}
	return plain, nil
}
