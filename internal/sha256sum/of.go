//go:build !compactsha256

package sha256sum

import "crypto/sha256"

// Of returns the SHA-256 of data.
func Of(data []byte) [32]byte { return sha256.Sum256(data) }
