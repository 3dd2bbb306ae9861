package state

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

// reclaimAfter is the age at which a lock may be taken from its holder.
const reclaimAfter = 10 * time.Minute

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
	// Boot tells apart machines that share a host name, as Linux numbers its first namespace alike on all.
	Boot string `json:"boot_id,omitempty"`

	key     string
	version Version
	// written is zero unless the backend has a clock of its own to tell the lock's age by.
	written time.Time
}

func pidNamespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid") // other systems have none
	return name
}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // other systems have none
	return strings.TrimSpace(string(id))
})

// Stale reports whether the holder is dead, or silent for too long.
func (l *Lock) Stale() bool {
	if time.Since(cmp.Or(l.written, l.RenewedAt)) > reclaimAfter {
		return true
	}
	return l.onThisMachine() && errors.Is(syscall.Kill(l.PID, 0), syscall.ESRCH)
}

// onThisMachine reports whether the holder's process id means anything here. An older pravo wrote no boot id.
func (l *Lock) onThisMachine() bool {
	host, _ := os.Hostname()
	return l.Host == host && l.Namespace == pidNamespace() && (l.Boot == "" || l.Boot == bootID())
}

func (l *Lock) String() string {
	who, since := cmp.Or(l.Actor, l.User), l.Since.Format(time.RFC3339)
	return fmt.Sprintf("%s@%s (pid %d, %s) since %s", who, l.Host, l.PID, l.Command, since)
}

// outputsAddr is no address in CUE.
const outputsAddr = "(outputs)"

func lockKey(addr string) string {
	if addr == outputsAddr {
		return "outputs.lock"
	}
	return keyOf("locks/", addr, ".lock")
}

// readLock returns nil if there is none.
func (s *State) readLock(ctx context.Context, key string) (*Lock, error) {
	var object s3Object
	var err error
	if bucket, ok := s.Backend.(*S3); ok {
		object, err = bucket.read(ctx, key)
	} else {
		object.data, object.version, err = s.Backend.Get(ctx, key)
	}
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	l := &Lock{written: object.written}
	if json.Unmarshal(object.data, l) != nil {
		l = &Lock{Addr: key} // a power cut has left it empty, so it is stale
	}
	l.key, l.version = key, object.version
	return l, nil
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
