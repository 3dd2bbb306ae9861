// Package writes is the write path:
//
//	queue -> lock -> read -> stage -> journal -> commit -> check -> reload
//
// Writers to the same packages wait in one lane, and those waiting when its locks
// come free share one commit and one reload. It must not know HTTP or resources:
// a write brings its own edit.
package writes

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi/internal/configs"
	"github.com/uapi/uapi/uapi/internal/confirm"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/settings"
)

const (
	// queueWait leaves a reload's budget within the 60 s that clients wait.
	queueWait = 30 * time.Second
	// maxGroup bounds what one culprit makes the others repeat.
	maxGroup = 32
	// maxGather bounds the wait for a group's writers to come back.
	maxGather = 50 * time.Millisecond
)

// A Write is one request's change.
type Write struct {
	// Packages are those that Stage may put, sorted.
	Packages []string
	// Services are those that it may reload.
	Services []openwrt.Service
	By       confirm.Writer
	// Creates lets it make the file of a package that has none.
	Creates bool
	// Stage validates and makes the edit. It runs again if its group fails.
	Stage func(*Staging) error
}

// A Queue runs writes.
type Queue struct {
	root     openwrt.Root
	configs  *configs.Cache
	windows  *confirm.Windows
	settings func() settings.Settings
	log      *openwrt.Log

	mu sync.Mutex
	// lanes has a key for each set of packages whose goroutine is running.
	lanes map[string][]*job

	// loading keeps a deferred reload apart from writes that add to what is pending
	// from outside the window's packages. It comes after package locks.
	loading sync.RWMutex
	// postponing guards the record of what a deferred window has yet to judge.
	postponing sync.Mutex
	// slow is the last reload of a window that outlasted its budget.
	slow atomic.Pointer[slowLoad]
	// windowChanges counts the changes that windows have been left to load.
	windowChanges atomic.Int64
}

type job struct {
	Write
	done chan struct{}
	// Valid once done is closed.
	outcome Outcome
	err     error
}

// New returns a queue.
func New(
	root openwrt.Root,
	cache *configs.Cache,
	windows *confirm.Windows,
	current func() settings.Settings,
	log *openwrt.Log,
) *Queue {
	return &Queue{root: root, configs: cache, windows: windows, settings: current, log: log, lanes: map[string][]*job{}}
}

// Submit returns when the write's group has ended. It takes no context, because a
// client that hangs up does not stop a transaction.
func (q *Queue) Submit(w Write) (Outcome, error) {
	if err := q.precheck(&w); err != nil {
		return Outcome{}, err
	}
	j := &job{Write: w, done: make(chan struct{})}
	lane := strings.Join(w.Packages, " ")
	q.mu.Lock()
	waiting, running := q.lanes[lane]
	q.lanes[lane] = append(waiting, j)
	q.mu.Unlock()
	if !running {
		go q.drain(lane, w.Packages)
	}
	timeout := time.NewTimer(queueWait)
	defer timeout.Stop()
	select {
	case <-j.done:
	case <-timeout.C:
		if q.withdraw(lane, j) {
			return Outcome{}, problem.Locked.New("package %s has been locked for %v; nothing was written",
				lane, queueWait)
		}
		<-j.done
	}
	return j.outcome, j.err
}

// precheck refuses at once what no wait would help.
func (q *Queue) precheck(w *Write) error {
	for _, s := range w.Services {
		if err := q.CheckInstalled(s); err != nil {
			return err
		}
	}
	open, err := q.windows.Current()
	if err == nil && open != nil {
		_, err = q.admit(open, w)
	}
	return err
}

// CheckInstalled refuses a change whose service has no init script.
func (q *Queue) CheckInstalled(s openwrt.Service) error {
	if !s.Optional() && !q.root.Installed(s) {
		return problem.InitScriptMissing.New("%s is missing, so the change could not be loaded; install its package",
			s.Script())
	}
	return nil
}

// admit ties a write to the window that it joins. Sent as guarded, it must not
// land unguarded because it was still queued when the window closed.
func (q *Queue) admit(open *applyconfirm.Window, w *Write) (confirm.Admission, error) {
	admitted, err := q.windows.Admit(open, w.By, w.Packages, openwrt.Reloads{Services: w.Services})
	if admitted.Joins {
		w.By.Window = open.Token
	}
	return admitted, err
}

func (q *Queue) withdraw(lane string, j *job) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.Index(q.lanes[lane], j)
	if at >= 0 {
		q.lanes[lane] = slices.Delete(q.lanes[lane], at, at+1)
	}
	return at >= 0
}

func (q *Queue) take(lane string) []*job {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := min(len(q.lanes[lane]), maxGroup)
	group := slices.Clone(q.lanes[lane][:n])
	q.lanes[lane] = slices.Delete(q.lanes[lane], 0, n)
	return group
}

// retire closes a lane if it is empty.
func (q *Queue) retire(lane string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	empty := len(q.lanes[lane]) == 0
	if empty {
		delete(q.lanes, lane)
	}
	return empty
}

func (q *Queue) drain(lane string, packages []string) {
	for !q.retire(lane) {
		hold, err := q.lock(packages)
		if errors.Is(err, openwrt.ErrBusy) {
			continue // each job gives up in its own time
		}
		group := q.take(lane)
		began := time.Now()
		if err == nil {
			err = q.run(hold, packages, group)
		}
		writers := len(group) + q.waiting(lane)
		patience := min(time.Since(began)/4, maxGather)
		for _, j := range group {
			if err != nil && len(group) > 1 && hold != nil {
				// Which of them is at fault shows only when each runs alone.
				q.finish(j, q.runAlone(j))
			} else {
				q.finish(j, err)
			}
		}
		q.gather(lane, writers, patience)
	}
}

// gather gives writers that have just been answered a moment to send their next
// write. Without it, parallel clients split into two groups and double the reloads.
func (q *Queue) gather(lane string, writers int, patience time.Duration) {
	if writers <= 1 {
		return
	}
	giveUp := time.Now().Add(patience)
	for q.waiting(lane) < min(writers, maxGroup) && time.Now().Before(giveUp) {
		time.Sleep(patience / 10)
	}
}

func (q *Queue) waiting(lane string) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.lanes[lane])
}

func (q *Queue) runAlone(j *job) error {
	hold, err := q.lock(j.Packages)
	if err != nil {
		return err
	}
	return q.run(hold, j.Packages, []*job{j})
}

func (q *Queue) finish(j *job, groupErr error) {
	if groupErr != nil {
		j.outcome, j.err = Outcome{}, groupErr
	}
	close(j.done)
}

func (q *Queue) lock(packages []string) (*openwrt.Hold, error) {
	ctx, cancel := context.WithTimeout(context.Background(), queueWait)
	defer cancel()
	return q.root.Lock(ctx, packages...)
}

// Settle undoes the transactions that a crash cut short. The daemon calls it
// before it serves, so that no read shows one. It returns their packages.
func (q *Queue) Settle() ([]string, error) {
	packages, err := q.root.Unsettled()
	if len(packages) == 0 {
		return nil, err
	}
	q.log.Printf(openwrt.Warning, "undoing an interrupted write to %v", packages)
	hold, err := q.lock(packages)
	if err == nil {
		hold.Release()
	}
	return packages, err
}
