package tokens

import (
	"errors"
	"fmt"
	"slices"

	"github.com/uapi/uapi/internal/tokenlife"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// A rotation gives a token a new bearer, and keeps its name and its salt:
//
//	old -- Begin --> old and successor -- Commit, by the successor --> successor
//
// A second Begin adds a successor and ends none, since the first may have been stored by now.
// So only the proof that somebody holds a new bearer ever ends an old one.

const (
	successorsOption = "next_hash"
	// maxSuccessors bounds those that were begun and never committed. The oldest goes first.
	maxSuccessors = 8
	// leastSkew is allowed for any lifetime, as a request takes time.
	leastSkew = 30
)

// Why a step of a rotation can be refused.
var (
	ErrEnded   = errors.New("the token has just been revoked or rotated")
	ErrPending = errors.New("this bearer is a successor; commit it before you begin another rotation")
)

// Life is that of the bearer with which t was authenticated.
func (t *Token) Life(now int64) tokenlife.Life {
	life := tokenlife.Life{Lifetime: t.Lifetime, Renewable: t.Renewable, Pending: t.Pending}
	if t.ExpiresAt != 0 {
		life.Left = t.ExpiresAt - now
	}
	return life
}

// CheckClock refuses to renew t by a clock that is far from the caller's. When NTP corrects such a clock, the
// token would end early, or late. The caller's time decides nothing else, so a lie gains nothing.
func (t *Token) CheckClock(now, callers int64) error {
	skew, how := callers-now, "behind"
	if callers < now {
		skew, how = now-callers, "ahead of"
	}
	if !t.Renewable || skew <= max(t.Lifetime/10, leastSkew) {
		return nil
	}
	return fmt.Errorf("the router's clock is %s %s yours, so the token would not get its lifetime; "+
		"correct the clock that is wrong, the router's with NTP, and rotate again", tokenlife.Span(skew), how)
}

// Begin stores a successor for an authenticated token, and returns its bearer.
func Begin(root openwrt.Root, caller *Token) (bearer string, err error) {
	bearer = newBearer()
	return bearer, rewrite(root, caller, func(t *Token, s *uci.Section) error {
		if t.Pending {
			return ErrPending
		}
		successors := append(slices.Clone(t.successors), digest(t.salt, bearer))
		s.SetList(successorsOption, successors[max(0, len(successors)-maxSuccessors):])
		return nil
	})
}

// Commit makes a successor its token's only bearer, and grants a renewable token its lifetime again.
// For any other bearer it changes nothing. It returns the token as it is then.
func Commit(root openwrt.Root, caller *Token, now int64) (committed *Token, err error) {
	err = rewrite(root, caller, func(t *Token, s *uci.Section) error {
		committed = t
		if !t.Pending {
			return nil
		}
		t.Pending, t.successors = false, nil
		s.Set("hash", t.presented)
		s.Delete(successorsOption)
		if t.Renewable {
			t.ExpiresAt = now + t.Lifetime
			s.Set("expires_at", decimal(t.ExpiresAt))
		}
		return nil
	})
	return committed, err
}

// rewrite authenticates the caller again under the store's lock. Otherwise a bearer that a commit has
// just ended could still get a successor.
func rewrite(root openwrt.Root, caller *Token, change func(*Token, *uci.Section) error) error {
	return edit(root, func(store *uci.Package) (*uci.Package, error) {
		t := Named(All(store), caller.Name)
		if t == nil || !t.has(caller.presented) {
			return nil, ErrEnded
		}
		old := store.Section(t.Name)
		next := old.Clone()
		if err := change(t.as(caller.presented), next); err != nil {
			return nil, err
		}
		if next.Get("hash") == t.hash && slices.Equal(next.Values(successorsOption), t.successors) {
			return store, nil
		}
		return store.Update(old, next)
	})
}
