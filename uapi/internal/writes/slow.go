package writes

import (
	"errors"
	"time"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt"
)

// A slowLoad is a window's reload that has outlasted its budget, and goes on without its
// locks. On a slow router every try would, so starting it again would never end.
type slowLoad struct {
	token string
	done  chan struct{}
	// err is valid once done is closed.
	err error
}

// finishInBackground ends the load when the result of its work comes. The caller still holds the locks.
func (l *windowLoad) finishInBackground(work openwrt.Reloads, late <-chan error) {
	slow := &slowLoad{token: l.window.Token, done: make(chan struct{})}
	changesAtStart := l.windowChanges.Load()
	l.slow.Store(slow)
	go func() {
		defer close(slow.done)
		err := <-late
		if err == nil {
			err = l.recordLateReload(l.window, work, changesAtStart)
		}
		slow.err = l.rollBackIfFailed(err)
		if slow.err != nil {
			l.log.Printf(openwrt.Err, "%s: a reload that was answered as unverified has failed: %v",
				slow.token, slow.err)
		}
	}()
}

// awaitSlowLoad waits one budget for an earlier reload of the window, if one is under
// way. It returns that reload's failure, and reports false if it has still not ended.
func (q *Queue) awaitSlowLoad(token string) (ended bool, err error) {
	slow := q.slow.Load()
	if slow == nil || slow.token != token {
		return true, nil
	}
	select {
	case <-slow.done:
		q.slow.CompareAndSwap(slow, nil)
		return true, slow.err
	case <-time.After(q.settings().ReloadBudget):
		return false, nil
	}
}

// addPending is Store.Owe for a new change, which a reload under way may have missed.
func (q *Queue) addPending(token string, packages []string, work openwrt.Reloads) error {
	q.windowChanges.Add(1)
	return q.windows.Owe(token, packages, work)
}

// recordLateReload records a slow reload, unless there has been a write since it began.
func (q *Queue) recordLateReload(w *applyconfirm.Window, work openwrt.Reloads, changesAtStart int64) error {
	hold, err := q.lock(w.Packages())
	if err != nil {
		return err
	}
	defer hold.Release()
	q.loading.Lock()
	defer q.loading.Unlock()
	if q.windowChanges.Load() != changesAtStart {
		return nil
	}
	err = q.windows.Paid(w.Token, w.Packages(), work, q.settleTime(openwrt.Report{Started: work.Names()}))
	if errors.Is(err, applyconfirm.ErrNotLive) {
		return nil
	}
	return err
}
