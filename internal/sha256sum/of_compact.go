//go:build compactsha256

package sha256sum

// Of returns the SHA-256 of data.
func Of(data []byte) [32]byte { return compact(data) }
