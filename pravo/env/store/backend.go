package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/uapi/uapi/pravo/state"
)

type backend struct {
	store               Store
	space, kind, prefix string
}

// Backend keeps one engine's state in a space, under a kind and a name.
func Backend(s Store, space, kind, name string) state.Backend {
	return backend{s, space, kind, name + "/"}
}

func versionOf(data []byte) state.Version {
	return state.Version(fmt.Sprintf("%x", sha256.Sum256(data)))
}

func (b backend) Get(ctx context.Context, key string) (data []byte, _ state.Version, _ error) {
	err := b.store.View(ctx, func(tx Tx) error {
		data = tx.Space(b.space).Get(b.kind, b.prefix+key)[b.prefix+key]
		if data == nil {
			return state.ErrNotFound
		}
		return nil
	})
	return data, versionOf(data), err
}

func (b backend) List(ctx context.Context, folder string) (keys []string, _ error) {
	err := b.store.View(ctx, func(tx Tx) error {
		for _, key := range tx.Space(b.space).Keys(b.kind, b.prefix+folder) {
			keys = append(keys, strings.TrimPrefix(key, b.prefix))
		}
		return nil
	})
	return keys, err
}

// A condition is given a key's value, or nil if it has none.
type condition func(now []byte) bool

// swap writes data, or with nil deletes, if the condition holds of what is there.
func (b backend) swap(ctx context.Context, key string, data []byte, holds condition) (state.Version, error) {
	key = b.prefix + key
	return versionOf(data), b.store.Update(ctx, b.space+"/"+key, func(tx Tx) error {
		s := tx.Space(b.space)
		if holds != nil && !holds(s.Get(b.kind, key)[key]) {
			return state.ErrConflict
		}
		s.Write(b.kind, map[string][]byte{key: data})
		return nil
	})
}

func (b backend) Put(ctx context.Context, key string, data []byte) (state.Version, error) {
	return b.swap(ctx, key, data, nil)
}

func (b backend) PutIfAbsent(ctx context.Context, key string, data []byte) (state.Version, error) {
	return b.swap(ctx, key, data, func(now []byte) bool { return now == nil })
}

func (b backend) ReplaceIf(ctx context.Context, key string, was state.Version, data []byte) (state.Version, error) {
	return b.swap(ctx, key, data, func(now []byte) bool { return now != nil && versionOf(now) == was })
}

func (b backend) DeleteIf(ctx context.Context, key string, was state.Version) error {
	_, err := b.swap(ctx, key, nil, func(now []byte) bool { return now == nil || versionOf(now) == was })
	return err
}

func (b backend) Delete(ctx context.Context, key string) error {
	_, err := b.swap(ctx, key, nil, nil)
	return err
}
