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
	"syscall"
	"time"
)

const (
	renewEvery   = 2 * time.Minute
	reclaimAfter = 10 * time.Minute
	// lockPatience is how long a holder that has not begun to apply is waited for.
	lockPatience = 3 * time.Second
)

// ErrLocked is in the chain of every failure to take or keep a lock.
var ErrLocked = errors.New("locked")

// A Lock says who holds an address.
type Lock struct {
	Addr      string    `json:"addr"`
	PID       int       `json:"pid"`
	Host      string    `json:"host"`
	User      string    `json:"user"`
	Command   string    `json:"command"`
	Nonce     string    `json:"nonce"`
	Actor     string    `json:"actor,omitempty"`
	Since     time.Time `json:"since"`
	RenewedAt time.Time `json:"renewed_at"`
	Kind      string    `json:"kind"`
	// Txn exists once the holder has begun to apply.
	Txn string `json:"txn,omitempty"`
	// Namespace tells apart the process ids of containers that share a host name.
	Namespace string `json:"pid_namespace,omitempty"`

	key     string
	version Version
}

func pidNamespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid") // other systems have none
	return name
}

// Stale reports whether the holder is dead, or silent for too long.
func (l *Lock) Stale() bool {
	host, _ := os.Hostname()
	return time.Since(l.RenewedAt) > reclaimAfter || l.Host == host && l.Namespace == pidNamespace() && errors.Is(syscall.Kill(l.PID, 0), syscall.ESRCH)
}

func (l *Lock) String() string {
	return fmt.Sprintf("%s@%s (pid %d, %s) since %s", cmp.Or(l.Actor, l.User), l.Host, l.PID, l.Command, l.Since.Format(time.RFC3339))
}

// outputsAddr is no address in CUE.
const outputsAddr = "(outputs)"

func lockKey(addr string) string {
	if addr == outputsAddr {
		return "outputs.lock"
	}
	return keyOf("locks/", addr, ".lock")
}

// readLock takes a lock that a power cut has left empty for a stale one.
func (s *State) readLock(ctx context.Context, key string) (*Lock, error) {
	l, version, err := get[Lock](ctx, s, key)
	if _, damaged := errors.AsType[*DamageError](err); damaged {
		l, err = &Lock{Addr: key}, nil
	}
	if l != nil {
		l.key, l.version = key, version
	}
	return l, err
}

// Locks returns those on records, stale ones too.
func (s *State) Locks(ctx context.Context) ([]*Lock, error) {
	return gather(ctx, s, "locks/", ".lock", func(key string) (*Lock, error) { return s.readLock(ctx, key) })
}

// Break removes a lock, unless it has been renewed since it was read. Its holder may
// have been writing, so the record is read again before it is believed.
func (s *State) Break(ctx context.Context, l *Lock) error {
	if r, _ := s.Record(ctx, l.Addr); r != nil && !r.RefreshedAt.IsZero() {
		r.RefreshedAt = time.Time{}
		if err := s.SaveRefreshed(ctx, r); err != nil {
			return err
		}
	}
	return s.Backend.DeleteIf(ctx, l.key, l.version)
}

// A Hold is a set of locks that are renewed until it is released.
type Hold struct {
	// Lost ends, with a cause, if another process has taken one of them.
	Lost context.Context

	state    *State
	locks    []*Lock // nil where not taken
	lose     context.CancelCauseFunc
	renewing sync.WaitGroup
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
		holder, err := h.takeAll(ctx, txn, addrs)
		if err == nil && holder == nil {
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
		Nonce: rand.Text(), Since: Now(), RenewedAt: Now(), Kind: "lock", Namespace: pidNamespace(),
	}
	var holder atomic.Pointer[Lock]
	err := each(len(addrs), func(i int) error {
		l := mine
		l.Addr, l.key = addrs[i], lockKey(addrs[i])
		for holder.Load() == nil {
			other, err := h.state.take(ctx, &l)
			if other != nil {
				holder.Store(other)
			} else if err == nil {
				h.locks[i] = &l
			}
			if !errors.Is(err, ErrConflict) {
				return err
			}
		}
		return nil
	})
	return holder.Load(), err
}

// take fails with ErrConflict and no holder if it is worth trying again at once.
func (s *State) take(ctx context.Context, l *Lock) (holder *Lock, err error) {
	if l.version, err = s.Backend.PutIfAbsent(ctx, l.key, encode(l)); !errors.Is(err, ErrConflict) {
		return nil, err
	}
	switch holder, err = s.readLock(ctx, l.key); {
	case err != nil:
		return nil, err
	case holder == nil:
		return nil, ErrConflict
	case holder.Nonce == l.Nonce: // our own write, repeated after a lost answer
		l.version = holder.version
		return nil, nil
	case holder.Stale():
		return nil, cmp.Or(s.Break(ctx, holder), ErrConflict)
	default:
		return holder, ErrConflict
	}
}

func (h *Hold) keepAlive() {
	for renewed := time.Now(); ; {
		select {
		case <-h.Lost.Done():
			return
		case <-time.After(renewEvery):
		}
		if err := h.renew(); err == nil {
			renewed = time.Now()
		} else if errors.Is(err, ErrConflict) || time.Since(renewed) > reclaimAfter-renewEvery {
			h.lose(fmt.Errorf("lock lost (%w): the state may be %w by another process", err, ErrLocked))
		}
	}
}

// renew fails with ErrConflict if a lock is no longer ours.
func (h *Hold) renew() error {
	return each(len(h.locks), func(i int) error {
		l := h.locks[i]
		l.RenewedAt = Now()
		version, err := h.state.Backend.ReplaceIf(context.Background(), l.key, l.version, encode(l))
		if err == nil {
			l.version = version
		}
		return err
	})
}

// Release reports a lock that another process has taken meanwhile.
func (h *Hold) Release() error {
	h.lose(context.Canceled)
	h.renewing.Wait()
	return each(len(h.locks), func(i int) error {
		l := h.locks[i]
		if l == nil {
			return nil
		}
		err := h.state.Backend.DeleteIf(context.Background(), l.key, l.version)
		if errors.Is(err, ErrConflict) {
			return fmt.Errorf("lock lost: %s was unlocked, or %w by another process", l.Addr, ErrLocked)
		}
		return err
	})
}
