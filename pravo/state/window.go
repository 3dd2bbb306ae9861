package state

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
)

// A Window is stored before the first write of a guarded apply, and removed when the
// records agree with its outcome. Whoever finds one without a live lock must settle it.
type Window struct {
	// Provider, ProviderKey and ProviderAddr are as in a Record.
	Provider     string `json:"provider"`
	ProviderKey  string `json:"provider_key"`
	ProviderAddr string `json:"provider_addr"`
	Txn          string `json:"txn"`
	// Token is empty until the guard has answered.
	Token string `json:"token"`
	// Prior is every guarded record as it was, or nil if there was none.
	Prior map[string]*Record `json:"prior"`
}

// WindowLock is the address that a guarded apply locks for a provider instance.
func WindowLock(providerKey string) string { return "(window of " + providerKey + ")" }

func windowKey(providerKey string) string { return keyOf("windows/", providerKey, ".json") }

// Windows returns those that are open, or not settled.
func (s *State) Windows(ctx context.Context) ([]*Window, error) {
	return gatherJSON[Window](ctx, s, "windows/")
}

// SaveWindow needs the WindowLock.
func (s *State) SaveWindow(ctx context.Context, w *Window) error {
	_, err := put(ctx, s, windowKey(w.ProviderKey), w)
	return err
}

// An Outcome is what became of a window's changes.
type Outcome string

// The outcomes.
const (
	Kept       Outcome = "kept"
	RolledBack Outcome = "rolled back"
	// Lost means that nobody can say any more.
	Lost Outcome = "lost"
)

// CloseWindow makes the records follow an outcome. It needs their locks, and may be repeated.
func (s *State) CloseWindow(ctx context.Context, t *Txn, w *Window, outcome Outcome) error {
	addrs := slices.Sorted(maps.Keys(w.Prior))
	err := each(len(addrs), func(i int) error {
		if outcome == Kept {
			return nil
		}
		now, err := s.Record(ctx, addrs[i])
		prior := w.Prior[addrs[i]]
		if err != nil || now == nil && prior == nil {
			return err
		}
		if outcome == RolledBack && prior == nil {
			return s.Replace(ctx, t, "rollback", now, nil)
		}
		if outcome == RolledBack {
			return s.Replace(ctx, t, "rollback", now, new(*prior))
		}
		// A read will tell, also whether what was deleted is back.
		unread := *cmp.Or(now, prior)
		unread.RefreshedAt, unread.ConfigHash = time.Time{}, ""
		return s.Replace(ctx, t, "unsettled", now, &unread)
	})
	if err != nil {
		return err
	}
	return s.Backend.Delete(ctx, windowKey(w.ProviderKey))
}
