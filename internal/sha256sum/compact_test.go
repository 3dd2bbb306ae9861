package sha256sum

import (
	"crypto/sha256"
	"math/rand/v2"
	"testing"
)

func TestCompactAgreesWithTheLibrary(t *testing.T) {
	data := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data) // never fails
	lengths := []int{len(data)}
	for n := range 5 * blockSize {
		lengths = append(lengths, n)
	}
	for _, n := range lengths {
		if got, want := compact(data[:n]), sha256.Sum256(data[:n]); got != want {
			t.Errorf("%d bytes: got %x, want %x", n, got, want)
		}
	}
}
