package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"
)

type bolt struct{ *bbolt.DB }

// OpenBolt creates the file if need be. Only one process can have it open.
func OpenBolt(name string) (Store, error) {
	db, err := bbolt.Open(name, 0o600, &bbolt.Options{Timeout: time.Second})
	if errors.Is(err, berrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another server; stop it, or use PostgreSQL for several", name)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return bolt{db}, nil
}

func (b bolt) View(_ context.Context, read func(Tx) error) error { return b.DB.View(inBolt(read)) }

func (b bolt) Update(_ context.Context, _ string, write func(Tx) error) error {
	return b.DB.Update(inBolt(write))
}

func inBolt(do func(Tx) error) func(*bbolt.Tx) error {
	return func(tx *bbolt.Tx) error {
		t := &boltTx{tx: tx}
		return t.outcome(do(t))
	}
}

type boltTx struct {
	failure
	tx *bbolt.Tx
}

func (t *boltTx) Create(space string) {
	t.do(func() error {
		_, err := t.tx.CreateBucketIfNotExists([]byte(space))
		return err
	})
}

func (t *boltTx) Drop(space string) { t.do(func() error { return t.tx.DeleteBucket([]byte(space)) }) }

func (t *boltTx) Space(name string) Space { return bucket{t, name} }

// A bucket has one of its own for each kind.
type bucket struct {
	*boltTx
	name string
}

func (b bucket) with(use func(*bbolt.Bucket) error) {
	b.do(func() error {
		if space := b.tx.Bucket([]byte(b.name)); space != nil {
			return use(space)
		}
		return fmt.Errorf("the store has no space %s", b.name)
	})
}

func (b bucket) Keys(kind, prefix string) (keys []string) {
	b.with(func(space *bbolt.Bucket) error {
		entries := space.Bucket([]byte(kind))
		if entries == nil {
			return nil
		}
		c := entries.Cursor()
		for key, _ := c.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, _ = c.Next() {
			keys = append(keys, string(key))
		}
		return nil
	})
	return keys
}

func (b bucket) Get(kind string, keys ...string) map[string][]byte {
	values := make(map[string][]byte, len(keys))
	b.with(func(space *bbolt.Bucket) error {
		if entries := space.Bucket([]byte(kind)); entries != nil {
			for _, key := range keys {
				if value := entries.Get([]byte(key)); value != nil {
					values[key] = bytes.Clone(value)
				}
			}
		}
		return nil
	})
	return values
}

func (b bucket) Write(kind string, values map[string][]byte) {
	b.with(func(space *bbolt.Bucket) error {
		entries, err := space.CreateBucketIfNotExists([]byte(kind))
		// A page is split only at the commit, so keys out of order would cost the square of their number.
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if err == nil && values[key] == nil {
				err = entries.Delete([]byte(key))
			} else if err == nil {
				err = entries.Put([]byte(key), values[key])
			}
		}
		return err
	})
}
