package bindfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrClaimed means that another process has the claim.
var ErrClaimed = errors.New("another process has claimed it")

// Claim keeps other claimants of the file out until it is released, or its process ends. It holds up no edit.
func (f *File) Claim() (release func(), _ error) {
	target, err := f.target()
	if err != nil {
		return nil, err
	}
	dir, base := filepath.Split(target)
	lock := flock.New(filepath.Join(dir, ".claim-"+base), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w", f.name, err)
	}
	if !locked || !isStillThere(lock) {
		_ = lock.Close()
		return nil, ErrClaimed
	}
	return func() {
		_ = os.Remove(lock.Path()) // one that stays keeps nobody out
		_ = lock.Close()
	}, nil
}

// isStillThere is false if the last claimant has removed the lock's file since it was opened.
func isStillThere(lock *flock.Flock) bool {
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(lock.Path())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}
