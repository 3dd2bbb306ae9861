// Package contract holds what every backend of pravo's state must do.
package contract

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/uapi/uapi/pravo/state"
	"github.com/uapi/uapi/test/internal/check"
)

// Backend is what every backend must do. open gives another handle on the same storage.
func Backend(t *testing.T, open func() state.Backend) {
	ctx, b := t.Context(), open()
	refused := func(what string, err, want error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Fatalf("%s: got %v, want %v", what, err, want)
		}
	}
	const key = "resources/a%005B0%005D.json"
	_, _, err := b.Get(ctx, key)
	refused("a get of nothing", err, state.ErrNotFound)
	check.Must(t, b.Delete(ctx, key))
	first, err := b.PutIfAbsent(ctx, key, []byte("1"))
	check.Must(t, err)
	_, err = b.PutIfAbsent(ctx, key, []byte("2"))
	refused("a second create", err, state.ErrConflict)
	second, err := b.Put(ctx, key, []byte("2"))
	check.Must(t, err)
	_, err = b.ReplaceIf(ctx, key, first, []byte("3"))
	refused("a stale replace", err, state.ErrConflict)
	refused("a stale delete", b.DeleteIf(ctx, key, first), state.ErrConflict)
	data, version, err := open().Get(ctx, key)
	check.Must(t, err)
	check.Equal(t, "what another handle reads", []string{string(data), string(version)}, []string{"2", string(second)})

	for _, other := range []string{"resources/b.json", "resources-other/c.json", "meta.json"} {
		_, err = b.Put(ctx, other, []byte("x"))
		check.Must(t, err)
	}
	keys, err := b.List(ctx, "resources/")
	check.Must(t, err)
	check.Equal(t, "keys", keys, []string{key, "resources/b.json"})
	check.Must(t, b.DeleteIf(ctx, key, second))
	_, err = b.ReplaceIf(ctx, key, second, []byte("4"))
	refused("a replace of nothing", err, state.ErrConflict)
	check.Must(t, state.Probe(ctx, b))

	// Of writers that race, no two win with the same version.
	const writers, each = 8, 10
	var racing sync.WaitGroup
	for range writers {
		racing.Go(func() {
			for b, done := open(), 0; done < each; {
				data, version, err := b.Get(ctx, "counter")
				n, _ := strconv.Atoi(string(data))
				if errors.Is(err, state.ErrNotFound) {
					_, err = b.PutIfAbsent(ctx, "counter", []byte("1"))
				} else if err == nil {
					_, err = b.ReplaceIf(ctx, "counter", version, fmt.Append(nil, n+1))
				}
				if err == nil {
					done++
				} else if !errors.Is(err, state.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	racing.Wait()
	data, _, err = b.Get(ctx, "counter")
	check.Must(t, err)
	check.Equal(t, "the counter", string(data), fmt.Sprint(writers*each))
}
