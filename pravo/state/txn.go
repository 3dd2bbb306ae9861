package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/user"
	"slices"
	"time"
)

// A Status is where a transaction stands.
type Status string

// The statuses. Interrupted is never stored: it is Running without a live lock.
const (
	Running     Status = "running"
	Planned     Status = "planned"
	Applied     Status = "applied"
	Rejected    Status = "rejected"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
)

// A Txn is what one command did to the state.
type Txn struct {
	ID       string      `json:"id"`
	Kind     string      `json:"kind"`
	Command  string      `json:"command"`
	User     string      `json:"user"`
	Host     string      `json:"host"`
	Started  time.Time   `json:"started"`
	Finished time.Time   `json:"finished,omitzero"`
	Status   Status      `json:"status"`
	Summary  string      `json:"summary"`
	Changes  []TxnChange `json:"changes"`
	Actor    string      `json:"actor,omitempty"`
	Reason   string      `json:"reason,omitempty"`
}

// A TxnChange has revision 0 for a record that does not exist.
type TxnChange struct {
	Addr   string `json:"addr"`
	Action string `json:"action"`
	Before int    `json:"revision_before"`
	After  int    `json:"revision_after"`
}

// An Origin is who runs a command, and why, in their own words.
type Origin struct{ Command, Actor, Reason string }

// Begin returns a transaction that is not stored yet.
func (o Origin) Begin(kind string) *Txn {
	t := &Txn{
		Kind:    kind,
		Command: o.Command,
		Actor:   o.Actor,
		Reason:  o.Reason,
		Started: Now(),
		Status:  Running,
		Changes: []TxnChange{},
	}
	t.ID = fmt.Sprintf("%s-%06x", t.Started.Format("20060102T150405Z"), rand.N(1<<24))
	t.Host, _ = os.Hostname()
	if me, err := user.Current(); err == nil {
		t.User = me.Username
	}
	return t
}

func txnKey(id string) string { return keyOf("txn/", id, ".json") }

// SaveTxn stores a transaction with a status.
func (s *State) SaveTxn(ctx context.Context, t *Txn, status Status) error {
	t.Status = status
	if status != Running {
		t.Finished = Now()
	}
	_, err := put(ctx, s, txnKey(t.ID), t)
	return err
}

// Txns returns them all, oldest first.
func (s *State) Txns(ctx context.Context) ([]*Txn, error) {
	locks, err := s.Locks(ctx)
	if err != nil {
		return nil, err
	}
	all, err := gatherJSON[Txn](ctx, s, "txn/")
	for _, t := range all {
		live := func(l *Lock) bool { return l.Txn == t.ID && !l.Stale() }
		if t.Status == Running && !slices.ContainsFunc(locks, live) {
			t.Status = Interrupted
		}
	}
	slices.SortStableFunc(all, func(a, b *Txn) int { return a.Started.Compare(b.Started) })
	return all, err
}

// Edit runs a change to some records as one transaction, under their locks.
func (s *State) Edit(ctx context.Context, t *Txn, addrs []string, edit func() error) (err error) {
	hold, err := s.Lock(ctx, t, addrs)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, hold.Release()) }()
	if err := edit(); err != nil && len(t.Changes) == 0 {
		return err
	} else if err != nil {
		return errors.Join(err, s.SaveTxn(ctx, t, Failed))
	}
	return s.SaveTxn(ctx, t, Applied)
}

// Replace stores next in the place of was as part of a transaction, with the next revision.
// Either may be nil. The caller holds the lock.
func (s *State) Replace(ctx context.Context, t *Txn, action string, was, next *Record) error {
	if err := s.checkNotOvertaken(ctx, was, next); err != nil {
		return err
	}
	change := TxnChange{Action: action}
	change.Before, _ = was.Stamp()
	var err error
	if next == nil {
		change.Addr = was.Addr
		err = s.Remove(ctx, was.Addr)
	} else {
		next.Revision = max(change.Before, next.Revision) + 1
		next.Generation = cmp.Or(next.Generation, t.ID)
		next.Txn = t.ID
		change.Addr, change.After = next.Addr, next.Revision
		err = s.writeRecord(ctx, next)
	}
	// The new record is durable before the old one goes.
	if err == nil && was != nil && was.Addr != change.Addr {
		err = s.Remove(ctx, was.Addr)
	}
	if err != nil {
		return fmt.Errorf("record %s: %w", change.Addr, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t.Changes = append(t.Changes, change)
	return nil
}
