// Package digests owns the key under which secrets are hashed for clients.
// It does not know what it hashes.
package digests

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"sync"

	"github.com/uapi/uapi/openwrt"
)

// keyFile holds the key's bytes and nothing else. Losing it only makes each secret
// look changed once.
const keyFile = "/etc/uapi/digest.key"

// A Key is read, or made, when it is first needed.
type Key struct{ load func() []byte }

// New returns a router's key.
func New(root openwrt.Root, log *openwrt.Log) *Key {
	return &Key{sync.OnceValue(func() []byte {
		f, err := root.ReadFile(keyFile)
		if f != nil && len(f.Data) > 0 {
			return f.Data
		}
		key := []byte(rand.Text())
		if err == nil {
			err = root.MkdirAll(path.Dir(keyFile), 0o700)
		}
		if err == nil {
			err = root.WriteFile(keyFile, openwrt.NewFile(key, 0o600))
		}
		if err != nil { // reads must work on full flash
			log.Printf(openwrt.Warning, "secrets will look changed after a restart: %v", err)
		}
		return key
	})}
}

// Sum is a resources.Digest.
func (k *Key) Sum(parts ...string) string {
	mac := hmac.New(sha256.New, k.load())
	for _, part := range parts {
		fmt.Fprintf(mac, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(mac.Sum(nil)[:12])
}
