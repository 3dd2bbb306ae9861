package openwrt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// ErrBusy is a lock that was not obtained in time.
var ErrBusy = errors.New("locked by another process")

const (
	lockDir    = "/var/lock"
	globalLock = "uapi.lock"
	lockRetry  = 3 * time.Millisecond
)

// A Hold is a set of locks, released together. Everyone takes them in one order:
//
//	global (uapi.lock) -> packages, sorted (uapi.pkg.NAME.lock) -> window -> libuci's own
//
// The first two names are those that the original uapi uses.
type Hold struct {
	root  Root
	locks []*flock.Flock
}

// Lock takes the global lock shared and each package's lock exclusively. If a
// transaction on one of them was cut short, Lock undoes it and reloads its
// services first.
func (r Root) Lock(ctx context.Context, packages ...string) (*Hold, error) {
	h, dead, err := r.lockWithJournal(ctx, packages, false)
	for _, e := range dead {
		if err == nil {
			err = r.putBack(e)
		}
		if err == nil {
			// The files are right again. A service that refuses them is no
			// reason to refuse the write that may mend it.
			r.ReloadEach(e.Reloads)
			err = r.forget(e)
		}
	}
	if err != nil {
		h.Release()
		return nil, err
	}
	return h, nil
}

// Seize is Lock for a rollback, which no stuck holder may prevent: when ctx ends
// it goes on without the locks that it lacks. It leaves to its caller the reloads
// that undone transactions are owed. The Hold is valid even with an error.
func (r Root) Seize(ctx context.Context, packages ...string) (*Hold, Reloads, error) {
	h, dead, err := r.lockWithJournal(ctx, packages, true)
	var owed Reloads
	for _, e := range dead {
		owed = owed.With(e.Reloads)
		err = errors.Join(err, r.disarm(e))
		undoErr := r.putBack(e)
		if undoErr == nil {
			undoErr = r.forget(e)
		}
		err = errors.Join(err, undoErr)
	}
	return h, owed, err
}

func (r Root) disarm(e entry) (err error) {
	for _, pkg := range e.packages() {
		err = errors.Join(err, r.Disarm(r.follow(ConfigPath(pkg))))
	}
	return err
}

// lockWithJournal returns the journal entries that name one of the packages.
// Their writers would hold these locks, so they are dead. It widens the set of
// locks until it covers them whole.
func (r Root) lockWithJournal(ctx context.Context, packages []string, force bool) (*Hold, []entry, error) {
	for {
		packages = slices.Compact(slices.Sorted(slices.Values(packages)))
		h := &Hold{root: r}
		lockErr := h.take(ctx, globalLock, "the router's configuration", true)
		for _, pkg := range packages {
			if lockErr == nil || force {
				lockErr = errors.Join(lockErr, h.take(ctx, "uapi.pkg."+pkg+".lock", "package "+pkg, false))
			}
		}
		if lockErr != nil && !force {
			return h, nil, lockErr
		}
		dead, err := r.entriesOn(packages)
		wider := slices.Clone(packages)
		for _, e := range dead {
			wider = union(wider, e.packages())
		}
		if len(wider) == len(packages) {
			return h, dead, errors.Join(lockErr, err)
		}
		h.Release()
		packages = wider
	}
}

// LockAll takes the global lock exclusively, for a write that is not to a package.
func (r Root) LockAll(ctx context.Context) (*Hold, error) {
	h := &Hold{root: r}
	return h, h.take(ctx, globalLock, "the router's configuration", false)
}

// Held reports whether anyone holds the global lock exclusively, and whose packages' locks are held.
func (r Root) Held() (global bool, packages []string) {
	names, _ := r.List(lockDir)
	for _, name := range names {
		pkg, isPackage := strings.CutPrefix(strings.TrimSuffix(name, ".lock"), "uapi.pkg.")
		if name != globalLock && (!isPackage || !strings.HasSuffix(name, ".lock")) {
			continue
		}
		probe := flock.New(r.Path(lockDir + "/" + name))
		free, err := probe.TryRLock()
		probe.Close()
		if held := err == nil && !free; held && isPackage {
			packages = append(packages, pkg)
		} else if held {
			global = true
		}
	}
	return global, packages
}

// LockFile takes one exclusive lock in /var/lock.
func (r Root) LockFile(ctx context.Context, name string) (*Hold, error) {
	h := &Hold{root: r}
	return h, h.take(ctx, name, lockDir+"/"+name, false)
}

// take waits at a gate first. flock is not fair: without the gate, a daemon that
// locks again as soon as it unlocks would keep an ack out for as long as it is busy.
func (h *Hold) take(ctx context.Context, name, what string, shared bool) error {
	if err := h.root.MkdirAll(lockDir, 0o755); err != nil {
		return err
	}
	host := h.root.Path(lockDir + "/" + name)
	gate, lock := flock.New(host+".gate"), flock.New(host)
	defer gate.Close()
	try := lock.TryLock
	if shared {
		try = lock.TryRLock
	}
	err := poll(ctx, what, gate.TryLock)
	if err == nil || errors.Is(err, ErrBusy) {
		err = poll(ctx, what, try)
	}
	if err == nil {
		h.locks = append(h.locks, lock)
	}
	return err
}

// Release lets go of every lock. It may be called more than once.
func (h *Hold) Release() {
	for _, lock := range slices.Backward(h.locks) {
		lock.Close()
	}
	h.locks = nil
}

// poll tries at least once, even if ctx has ended.
func poll(ctx context.Context, what string, try func() (bool, error)) error {
	for {
		if ok, err := try(); ok || err != nil {
			return err
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%s is %w", what, ErrBusy)
		}
		time.Sleep(lockRetry)
	}
}
