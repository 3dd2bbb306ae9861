package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// Most of these tests run on synctest's clock, where minutes pass at once.

// unreliable is a directory whose conditional writes can be made to fail.
type unreliable struct {
	Backend
	// silent leaves calls unanswered, and answerLost carries out the next renewal but reports a failure.
	silent, answerLost atomic.Bool
	unanswered         atomic.Int32
}

func (b *unreliable) wait(ctx context.Context) error {
	if !b.silent.Load() {
		return nil
	}
	b.unanswered.Add(1)
	select {
	case <-ctx.Done():
	case <-time.After(24 * time.Hour):
	}
	return errors.New("no answer")
}

func (b *unreliable) Get(ctx context.Context, key string) ([]byte, Version, error) {
	if err := b.wait(ctx); err != nil {
		return nil, "", err
	}
	return b.Backend.Get(ctx, key)
}

func (b *unreliable) ReplaceIf(ctx context.Context, key string, was Version, data []byte) (Version, error) {
	if err := b.wait(ctx); err != nil {
		return "", err
	}
	version, err := b.Backend.ReplaceIf(ctx, key, was, data)
	if b.answerLost.Swap(false) {
		return "", errors.New("the connection broke")
	}
	return version, err
}

func (b *unreliable) DeleteIf(ctx context.Context, key string, was Version) error {
	if err := b.wait(ctx); err != nil {
		return err
	}
	return b.Backend.DeleteIf(ctx, key, was)
}

func holding(t *testing.T, addrs ...string) (*unreliable, *State, *Hold) {
	t.Helper()
	b := &unreliable{Backend: NewDirectory(t.TempDir())}
	s := open(t, b)
	hold, err := s.Lock(t.Context(), begin(), addrs)
	must(t, err)
	t.Cleanup(func() { _ = hold.Release() }) // a test that cares has released it already
	return b, s, hold
}

func wantLocks(t *testing.T, s *State, want int) {
	t.Helper()
	locks, err := s.Locks(t.Context())
	must(t, err)
	if len(locks) != want {
		t.Fatalf("got the locks %v, want %d", locks, want)
	}
}

func TestAHoldLastsAndExcludesOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, s, hold := holding(t, "a", "b")
		time.Sleep(time.Hour)
		_, err := open(t, b).Lock(t.Context(), begin(), []string{"b", "c"})
		wantError(t, err, "b is locked by")
		wantLocks(t, s, 2)
		must(t, context.Cause(hold.Lost))
		must(t, hold.Release())
		wantLocks(t, s, 0)
	})
}

func TestASilentBackendEndsAHoldBeforeItsLocksAreStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _, hold := holding(t, "a")
		b.silent.Store(true)
		time.Sleep(reclaimAfter - time.Minute)
		if err := context.Cause(hold.Lost); !errors.Is(err, ErrLocked) {
			t.Errorf("the hold has ended with %v", err)
		}
		began := time.Now()
		wantError(t, hold.Release(), "no answer")
		if took := time.Since(began); took > 2*time.Minute {
			t.Errorf("the release took %v", took)
		}
	})
}

func TestAHoldOutlastsAFailedRenewal(t *testing.T) {
	for name, fault := range map[string]func(*unreliable) *atomic.Bool{
		"unanswered":  func(b *unreliable) *atomic.Bool { return &b.silent },
		"answer lost": func(b *unreliable) *atomic.Bool { return &b.answerLost },
	} {
		for _, then := range []time.Duration{0, time.Hour} {
			t.Run(fmt.Sprint(name, ", released after ", then), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					b, s, hold := holding(t, "a")
					fault(b).Store(true)
					time.Sleep(renewEvery + time.Second)
					fault(b).Store(false)
					time.Sleep(then)
					must(t, context.Cause(hold.Lost))
					must(t, hold.Release())
					wantLocks(t, s, 0)
				})
			})
		}
	}
}

func TestALostHoldRecordsOnlyWhatNobodyElseHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		b, s, hold := holding(t, "a", "b")
		b.silent.Store(true)
		time.Sleep(reclaimAfter + time.Minute)
		b.silent.Store(false)
		other, txn := open(t, b.Backend), begin()
		must(t, other.Edit(ctx, txn, []string{"a"}, func() error {
			return other.Replace(ctx, txn, "create", nil, record("a", "theirs"))
		}))

		wantError(t, s.Replace(ctx, begin(), "create", nil, record("a", "ours")), "lock lost")
		wantError(t, s.Save(ctx, record("a", "ours")), "lock lost")
		must(t, s.Replace(ctx, begin(), "create", nil, record("b", "ours")))
		kept, err := other.Record(ctx, "a")
		must(t, err)
		if !strings.Contains(string(kept.Attributes), "theirs") {
			t.Errorf("the record holds %s", kept.Attributes)
		}
		wantError(t, hold.Release(), "lock lost")
	})
}

func TestReadingStopsAtASilentBackend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &unreliable{Backend: NewDirectory(t.TempDir())}
		s := open(t, b)
		for i := range 3 * requestsAtOnce {
			_, err := b.Put(t.Context(), lockKey(fmt.Sprint(i)), nil)
			must(t, err)
		}
		b.silent.Store(true)
		_, err := s.Locks(t.Context())
		wantError(t, err, "no answer")
		if n := b.unanswered.Load(); n > requestsAtOnce {
			t.Errorf("it waited for %d calls", n)
		}
	})
}

// refusing has a conflict for every create of a lock, though none is there.
type refusing struct {
	Backend
	tries int
}

func (b *refusing) PutIfAbsent(ctx context.Context, key string, data []byte) (Version, error) {
	if key == metaKey {
		return b.Backend.PutIfAbsent(ctx, key, data)
	}
	b.tries++
	if b.tries > 1000 {
		return "", errors.New("asked a thousand times")
	}
	return "", ErrConflict
}

func TestALastingConflictEndsTheWaitForALock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := open(t, &refusing{Backend: NewDirectory(t.TempDir())}).Lock(t.Context(), begin(), []string{"a"})
		wantError(t, err, "a could not be locked")
	})
}

func TestOnlyADeadHolderOnThisMachineIsStaleAtOnce(t *testing.T) {
	_, s, _ := holding(t, "a")
	stored, _, err := s.Backend.Get(t.Context(), lockKey("a"))
	must(t, err)
	dead := fmt.Sprintf(`"pid": %d`, math.MaxInt32)
	for changes, want := range map[string]bool{
		fmt.Sprintf(`"pid": %d`, os.Getpid()): false,
		dead:                                  true,
		dead + `, "host": "another"`:          false,
		dead + `, "pid_namespace": "another"`: false,
		dead + `, "boot_id": "another"`:       false,
		dead + `, "boot_id": ""`:              true, // as an older pravo wrote it
		`"boot_id": "another", "renewed_at": "2001-01-01T00:00:00Z"`: true,
	} {
		var l Lock
		must(t, json.Unmarshal(stored, &l))
		must(t, json.Unmarshal([]byte("{"+changes+"}"), &l))
		if l.Stale() != want {
			t.Errorf("with %s, stale is %v", changes, !want)
		}
	}
}
