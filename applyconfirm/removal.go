package applyconfirm

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
)

// Packages are removed last, and may outlast their window: a package manager that is busy or broken must
// not keep the next window from being armed. The outcome lists those that are left, and removingDir/TOKEN
// tells the supervisor to look at it. That lies outside homeDir, so that no backup brings it back.
const (
	removingDir = "/etc/apply-confirm.removing"
	// removalTries, spaced out by a backoff, take about five minutes.
	removalTries = 15
)

// announceRemoval comes before the outcome of a window that has packages to remove.
func (s *Store) announceRemoval(w *Window) error {
	if len(w.Removing) == 0 {
		return nil
	}
	if err := s.root.MkdirAll(removingDir+"/"+w.Token, 0o700); err != nil {
		return err
	}
	// An earlier attempt may have made them, and then failed to sync.
	return errors.Join(s.root.SyncNode(removingDir), s.root.Sync(removingDir))
}

// Removing lists the packages that past windows have yet to remove.
func (s *Store) Removing() []string {
	var names []string
	tokens, _ := s.root.List(removingDir)
	for _, token := range tokens {
		if w, _ := s.outcome(token); w != nil {
			names = touched.With(names, w.Removing...)
		}
	}
	return names
}

// uninstall makes one attempt at w.Removing, and leaves there what is worth another. It waits for
// the package manager no longer than patience.
func (p *program) uninstall(w *Window, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	hold, err := touched.LockSoftware(ctx, p.root)
	defer hold.Release()
	if err != nil {
		return err
	}
	if w.Removing, err = touched.Uninstall(p.root, w.Removing); err == nil {
		w.giveUpRemoving("other packages need them")
	}
	return err
}

func (w *Window) giveUpRemoving(why string) {
	if len(w.Removing) > 0 {
		failure := "packages were not removed (" + strings.Join(w.Removing, ", ") + "): " + why
		w.Error = strings.TrimPrefix(w.Error+"; "+failure, "; ")
	}
	w.Removing = nil
}

// finishRemoval makes one attempt for a closed window. On the last try, it gives up what is left.
func (p *program) finishRemoval(token string, patience time.Duration, lastTry bool) error {
	w, err := p.outcome(token)
	if err != nil {
		return err
	}
	if w != nil && len(w.Removing) > 0 {
		err = p.uninstall(w, patience)
		if errors.Is(err, openwrt.ErrBusy) || err != nil && !lastTry {
			return err
		}
		if err != nil {
			p.log.Printf(openwrt.Err, "%s: giving up the removal of %v: %v", token, w.Removing, err)
			w.giveUpRemoving(err.Error())
		}
		if err := p.amendOutcome(token, func(stored *Window) { stored.Removing, stored.Error = nil, w.Error }); err != nil {
			return err
		}
	}
	return p.root.Remove(removingDir + "/" + token)
}

// A remover is the supervisor's retries. They run beside it, since a package's script can hang.
type remover struct {
	retry backoff
	busy  atomic.Bool
	// failures belongs to whoever has set busy.
	failures int
}

// poll starts an attempt if one is due, and reports whether there is anything left to remove.
// The caller has seen that no window is open.
func (r *remover) poll(p *program) bool {
	tokens, _ := p.root.List(removingDir)
	if len(tokens) == 0 || r.busy.Load() {
		return len(tokens) > 0
	}
	token := tokens[0]
	if w, err := p.Current(); w != nil || err != nil {
		return true // the announcement may be that of a window which is closing just now
	}
	if token != r.retry.token {
		r.failures = 0
	}
	if r.retry.due(token, p.clock()) {
		r.busy.Store(true)
		go func() {
			defer r.busy.Store(false)
			if err := p.finishRemoval(token, lockWait, r.failures >= removalTries); err != nil {
				r.failures++
				p.log.Printf(openwrt.Warning, "%s: packages are not removed yet: %v", token, err)
			}
		}()
	}
	return true
}
