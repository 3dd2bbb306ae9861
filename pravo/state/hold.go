package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	renewEvery = 2 * time.Minute
	// giveUpAfter ends a hold that could not be renewed, well before another process may take its locks.
	giveUpAfter = reclaimAfter - renewEvery
	// releaseWait bounds a whole release. The locks that it leaves behind go stale.
	releaseWait = 2 * time.Minute
	// lockPatience is how long a holder that has not begun to apply is waited for.
	lockPatience = 3 * time.Second
	// takeAttempts bounds the tries at a lock that is refused though nobody is found to hold it.
	takeAttempts = 20
)

// A Hold is a set of locks that are renewed until it is released.
type Hold struct {
	// Lost ends, with a cause, if another process has taken one of them, or soon may.
	Lost context.Context

	state    *State
	locks    []*Lock // nil where not taken
	lose     context.CancelCauseFunc
	renewing sync.WaitGroup
	// renewed is when the last whole renewal began. It is by the wall clock, which also runs while the machine sleeps.
	renewed atomic.Pointer[time.Time]
}

// Lock takes all the addresses for a transaction, or none.
func (s *State) Lock(ctx context.Context, txn *Txn, addrs []string) (*Hold, error) {
	if err := s.prepare(ctx, ""); err != nil {
		return nil, err
	}
	addrs = slices.Compact(slices.Sorted(slices.Values(addrs)))
	began := time.Now()
	for pause := 25 * time.Millisecond; ; pause *= 2 {
		h := &Hold{state: s, locks: make([]*Lock, len(addrs))}
		h.Lost, h.lose = context.WithCancelCause(context.Background())
		h.renewed.Store(new(Now()))
		holder, err := h.takeAll(ctx, txn, addrs)
		if err == nil && holder == nil {
			for _, addr := range addrs {
				s.holdsByAddress().Store(addr, h)
			}
			h.renewing.Go(h.keepAlive)
			return h, nil
		}
		if err = errors.Join(err, h.Release()); err != nil {
			return nil, err
		}
		applying, _, _ := get[Txn](ctx, s, txnKey(holder.Txn))
		if applying != nil && holder.Addr != outputsAddr || time.Since(began) > lockPatience || ctx.Err() != nil {
			return nil, fmt.Errorf("%s is %w by %v; nothing was changed", holder.Addr, ErrLocked, holder)
		}
		time.Sleep(pause/2 + mathrand.N(pause))
	}
}

// takeAll returns the holder of a lock that it could not take.
func (h *Hold) takeAll(ctx context.Context, txn *Txn, addrs []string) (*Lock, error) {
	mine := Lock{
		PID: os.Getpid(), Host: txn.Host, User: txn.User, Command: txn.Command, Actor: txn.Actor, Txn: txn.ID,
		Nonce: rand.Text(), Since: Now(), RenewedAt: Now(), Kind: "lock", Namespace: pidNamespace(), Boot: bootID(),
	}
	var holder atomic.Pointer[Lock]
	var failed atomic.Bool
	err := each(len(addrs), func(i int) error {
		if failed.Load() {
			return nil
		}
		l := mine
		l.Addr, l.key = addrs[i], lockKey(addrs[i])
		other, err := h.state.take(ctx, &l)
		if other == nil && err == nil {
			h.locks[i] = &l
			return nil
		}
		failed.Store(true)
		holder.CompareAndSwap(nil, other)
		return err
	})
	return holder.Load(), err
}

// take returns the holder, if another has the lock.
func (s *State) take(ctx context.Context, l *Lock) (*Lock, error) {
	for attempt := range takeAttempts {
		time.Sleep(time.Duration(attempt) * 5 * time.Millisecond)
		version, err := s.Backend.PutIfAbsent(ctx, l.key, encode(l))
		if !errors.Is(err, ErrConflict) {
			l.version = version
			return nil, err
		}
		holder, err := s.readLock(ctx, l.key)
		switch {
		case err != nil:
			return nil, err
		case holder == nil: // it has just been released
			continue
		case holder.Nonce == l.Nonce: // our own write, repeated after a lost answer
			l.version = holder.version
			return nil, nil
		case !holder.Stale():
			return holder, nil
		}
		if err := s.Break(ctx, holder); err != nil && !errors.Is(err, ErrConflict) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s could not be %w: %s refused it %d times, and shows no live holder; nothing was changed",
		l.Addr, ErrLocked, s.Location, takeAttempts)
}

// timeLeft is how long the hold lasts if it is not renewed.
func (h *Hold) timeLeft() time.Duration { return giveUpAfter - time.Since(*h.renewed.Load()) }

func (h *Hold) keepAlive() {
	lost := func(why error) {
		h.lose(fmt.Errorf("lock lost (%w): the state may be %w by another process", why, ErrLocked))
	}
	// The timer runs by itself, so a renewal that hangs cannot keep the hold.
	expiry := time.AfterFunc(h.timeLeft(), func() {
		lost(fmt.Errorf("%s has taken no renewal for %.0f minutes", h.state.Location, giveUpAfter.Minutes()))
	})
	defer expiry.Stop()
	ticks := time.NewTicker(renewEvery)
	defer ticks.Stop()
	for {
		select {
		case <-h.Lost.Done():
			return
		case <-ticks.C:
		}
		began := Now()
		switch err := h.renew(); {
		case err == nil:
			h.renewed.Store(&began)
			expiry.Reset(h.timeLeft())
		case errors.Is(err, ErrConflict):
			lost(err)
		}
	}
}

// renew fails with ErrConflict if a lock is no longer ours.
func (h *Hold) renew() error {
	return each(len(h.locks), func(i int) error {
		ctx, cancel := context.WithTimeout(h.Lost, callWait)
		defer cancel()
		l := h.locks[i]
		l.RenewedAt = Now()
		return h.state.whileOurs(ctx, l, func() error {
			version, err := h.state.Backend.ReplaceIf(ctx, l.key, l.version, encode(l))
			if err == nil {
				l.version = version
			}
			return err
		})
	})
}

// Release reports a lock that another process has taken meanwhile.
func (h *Hold) Release() error {
	h.lose(context.Canceled)
	h.renewing.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), releaseWait)
	defer cancel()
	return each(len(h.locks), func(i int) error {
		l := h.locks[i]
		if l == nil {
			return nil
		}
		h.state.holdsByAddress().CompareAndDelete(l.Addr, h)
		err := h.state.whileOurs(ctx, l, func() error { return h.state.Backend.DeleteIf(ctx, l.key, l.version) })
		if errors.Is(err, ErrConflict) {
			return fmt.Errorf("lock lost: %s was unlocked, or %w by another process", l.Addr, ErrLocked)
		}
		return err
	})
}

// whileOurs runs a write that is conditional on l.version. A renewal that seemed to fail may have been carried out
// all the same, so after a conflict it is the nonce that says whose the lock is.
func (s *State) whileOurs(ctx context.Context, l *Lock, write func() error) error {
	if err := write(); !errors.Is(err, ErrConflict) {
		return err
	}
	stored, err := s.readLock(ctx, l.key)
	if err != nil {
		return err
	}
	if stored == nil || stored.Nonce != l.Nonce {
		return ErrConflict
	}
	l.version = stored.version
	return write()
}

// checkNotOvertaken keeps a change that was under way when its lock was lost from overwriting the next holder's
// record. If nobody has written one, the change is still recorded, or its object would be forgotten.
func (s *State) checkNotOvertaken(ctx context.Context, was, next *Record) error {
	addr := cmp.Or(was, next).Addr
	held, _ := s.holdsByAddress().Load(addr)
	h, ok := held.(*Hold)
	if !ok || h.Lost.Err() == nil && h.timeLeft() > 0 {
		return nil
	}
	stored, err := s.Record(ctx, addr)
	if err != nil {
		return fmt.Errorf("record %s: %w", addr, err)
	}
	revision, generation := stored.Stamp()
	wasRevision, wasGeneration := was.Stamp()
	if revision == wasRevision && generation == wasGeneration {
		return nil
	}
	return fmt.Errorf("lock lost: another process has %w and written %s, so this change to it is not recorded; "+
		"check the object, and plan again", ErrLocked, addr)
}
