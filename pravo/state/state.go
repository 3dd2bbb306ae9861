// Package state stores records, locks and transactions, one key for each:
//
//	meta.json              the format, and the lineage that tells two states apart
//	resources/ADDR.json    a record
//	locks/ADDR.lock        who may write it
//	txn/ID.json            what one command did
//	windows/KEY.json       the records from before a guarded apply that has not ended
//	outputs.json
//
// It knows nothing of providers or CUE. Attributes are opaque JSON.
package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf16"

	"golang.org/x/sync/errgroup"
)

// Format is the version of all that is stored.
const Format = 1

const (
	metaKey = "meta.json"
	// requestsAtOnce bounds the calls to a backend for many keys.
	requestsAtOnce = 16
	// maxName leaves a file's name room for its ending.
	maxName = 200
	// callWait bounds a call to a backend over the network, with its retries.
	callWait = 90 * time.Second
)

// Meta is zero until something has been written.
type Meta struct {
	Format  int       `json:"format"`
	Lineage string    `json:"lineage"`
	Created time.Time `json:"created"`
}

// A State is safe for concurrent use, also by several processes.
type State struct {
	Backend Backend
	// Kind is "local" or "s3".
	Kind, Location string

	mu       sync.Mutex
	meta     Meta
	writable bool

	// A pointer, because State was released as a comparable type.
	holds     *sync.Map
	makeHolds sync.Once
}

// holdsByAddress has each hold until it is released.
func (s *State) holdsByAddress() *sync.Map {
	s.makeHolds.Do(func() { s.holds = new(sync.Map) })
	return s.holds
}

// Open writes nothing.
func Open(ctx context.Context, b Backend, kind, location string) (*State, error) {
	s := &State{Backend: b, Kind: kind, Location: location}
	return s, s.readMeta(ctx)
}

func (s *State) readMeta(ctx context.Context) error {
	meta, _, err := get[Meta](ctx, s, metaKey)
	if meta == nil {
		return err
	}
	s.meta = *meta
	if meta.Format > Format {
		return fmt.Errorf("the state in %s has format %d, and this pravo reads up to %d; upgrade pravo",
			s.Location, meta.Format, Format)
	}
	return nil
}

// Meta returns the state's identity.
func (s *State) Meta() Meta {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.meta
}

// prepare comes before every write.
func (s *State) prepare(ctx context.Context, lineage string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writable {
		return nil
	}
	if s.Kind == "s3" {
		if err := Probe(ctx, s.Backend); err != nil {
			return fmt.Errorf("%s: %w", s.Location, err)
		}
	}
	if s.meta.Lineage == "" {
		meta := Meta{Format: Format, Lineage: cmp.Or(lineage, strings.ToLower(rand.Text())), Created: Now()}
		_, err := s.Backend.PutIfAbsent(ctx, metaKey, encode(meta))
		if err == nil || errors.Is(err, ErrConflict) {
			err = s.readMeta(ctx)
		}
		if err != nil {
			return err
		}
	}
	s.writable = true
	return nil
}

// Now is the time as it is stored.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// keyOf spells an address so that it is safe as a file's name. What is stored names its own address.
func keyOf(folder, addr, ending string) string {
	var name strings.Builder
	for i, unit := range utf16.Encode([]rune(addr)) {
		letter := 'a' <= unit && unit <= 'z' || 'A' <= unit && unit <= 'Z'
		digit := '0' <= unit && unit <= '9'
		innerDot := unit == '.' && i > 0
		if letter || digit || innerDot || unit == '_' || unit == '-' {
			name.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&name, "%%%04X", unit)
		}
	}
	if name.Len() > maxName {
		return fmt.Sprintf("%s%s~%x%s", folder, name.String()[:maxName-65], sha256.Sum256([]byte(addr)), ending)
	}
	return folder + name.String() + ending
}

func encode[T any](value T) []byte {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		panic(err) // every stored type encodes
	}
	return append(data, '\n')
}

// A DamageError is a key that does not hold what it should.
type DamageError struct {
	Location, Key string
	Err           error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s in %s is damaged (%v); nothing was changed. "+
		"Restore it from a backup, or move it away and import the object again", e.Key, e.Location, e.Err)
}

// get returns nil for a missing key.
func get[T any](ctx context.Context, s *State, key string) (*T, Version, error) {
	data, version, err := s.Backend.Get(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		return nil, version, &DamageError{s.Location, key, err}
	}
	return value, version, nil
}

func put[T any](ctx context.Context, s *State, key string, value T) (Version, error) {
	if err := s.prepare(ctx, ""); err != nil {
		return "", err
	}
	return s.Backend.Put(ctx, key, encode(value))
}

// gather loads a folder's keys that have the ending. load returns nil for one that has gone.
func gather[T any](
	ctx context.Context, s *State, folder, ending string, load func(key string) (*T, error),
) ([]*T, error) {
	keys, err := s.Backend.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	all := make([]*T, len(keys))
	// A backend that has stopped answering is not waited for once for each key.
	var failed atomic.Bool
	err = each(len(keys), func(i int) (err error) {
		if !strings.HasSuffix(keys[i], ending) || failed.Load() {
			return nil
		}
		all[i], err = load(keys[i])
		if _, damaged := errors.AsType[*DamageError](err); err != nil && !damaged {
			failed.Store(true)
		}
		return err
	})
	return slices.DeleteFunc(all, func(value *T) bool { return value == nil }), err
}

func gatherJSON[T any](ctx context.Context, s *State, folder string) ([]*T, error) {
	return gather(ctx, s, folder, ".json", func(key string) (*T, error) {
		value, _, err := get[T](ctx, s, key)
		return value, err
	})
}

// each runs every call, and returns the first error.
func each(n int, do func(i int) error) error {
	var group errgroup.Group
	var next atomic.Int64
	for range min(n, requestsAtOnce) {
		group.Go(func() (first error) {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				first = cmp.Or(first, do(i))
			}
			return first
		})
	}
	return group.Wait()
}
