// Package store keeps bytes by space, kind and key, in bbolt or in PostgreSQL. Each space is a
// namespace of the database itself: a bucket, or a schema. It knows nothing of what it keeps.
package store

import (
	"context"
	"errors"
)

// ErrLocked ends a transaction that has waited too long for another process. It has changed nothing.
var ErrLocked = errors.New("another server, or a session of the database, holds a lock that this needs")

// MaxName is the longest name of a space. PostgreSQL would cut a longer one silently.
const MaxName = 63

// A Store is safe for concurrent use. Transactions do not nest.
type Store interface {
	// View sees one moment.
	View(ctx context.Context, read func(Tx) error) error
	// Update is durable and atomic. Those that name the same lock run one at a time, also across processes.
	Update(ctx context.Context, lock string, write func(Tx) error) error
	Close() error
}

// A Tx remembers its first failure. From then on it reads nothing and writes nothing, and it ends with that failure.
type Tx interface {
	// Create leaves a space that exists as it is.
	Create(space string)
	Drop(space string)
	// Space is for one that exists.
	Space(name string) Space
}

// A Space cannot reach any other.
type Space interface {
	// Keys are sorted by their bytes.
	Keys(kind, prefix string) []string
	// Get leaves out the keys that have no value.
	Get(kind string, keys ...string) map[string][]byte
	// Write deletes the keys whose value is nil.
	Write(kind string, values map[string][]byte)
	// Fail ends the transaction with an error of the caller's, unless that is nil.
	Fail(err error)
}

type failure struct{ err error }

func (f *failure) Fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *failure) do(step func() error) {
	if f.err == nil {
		f.err = step()
	}
}

// outcome puts the failure first, as whatever followed it has rested on empty reads.
func (f *failure) outcome(err error) error {
	f.Fail(err)
	return f.err
}
