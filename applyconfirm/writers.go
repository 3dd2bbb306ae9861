package applyconfirm

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/openwrt"
)

// ErrNotLive means that a window has closed, or is past its deadline.
var ErrNotLive = errors.New("the confirm window is no longer armed")

// CheckLive returns ErrNotLive unless token names the live window. A writer calls
// it before each rename, because a rollback does not wait for a stuck writer for ever.
func (s *Store) CheckLive(token string) error {
	_, err := s.live(token)
	return err
}

func (s *Store) live(token string) (*Window, error) {
	w, err := s.Current()
	if err == nil && (w == nil || w.Token != token || !w.Live(s.clock())) {
		err = ErrNotLive
	}
	return w, err
}

// Owe records that packages are about to be committed, and need work. It comes before the commit, so
// that no crash leaves a change that an ack would take for loaded.
func (s *Store) Owe(token string, packages []string, work openwrt.Reloads) error {
	work = s.present(work)
	return s.update(token, func(w *Window) (bool, error) {
		if !w.Live(s.clock()) {
			return false, ErrNotLive
		}
		changed := !work.Without(w.Owed).Empty()
		w.Owed = w.Owed.With(work)
		for i := range w.Files {
			if file := &w.Files[i]; !file.Written && slices.Contains(packages, file.Package) {
				file.Written = true
				changed = true
			}
		}
		return changed, nil
	})
}

// Unloaded is what is owed, and the services of packages that something other than
// the API has changed. Such a change may never have been loaded, and would then
// take effect at some later reload, with no snapshot left.
func (s *Store) Unloaded(w *Window) openwrt.Reloads {
	work := w.Owed
	for _, file := range w.Files {
		if w.Owner != "" && !file.Written && s.sumNow(file) != *cmp.Or(file.Loaded, &file.SHA256) {
			missed := openwrt.Reloads{Services: file.Services, Peers: s.changedPeers(w, file.Package)}
			work = work.With(s.present(missed))
		}
	}
	return work
}

// present leaves out the optional services that the router does not have.
func (s *Store) present(work openwrt.Reloads) openwrt.Reloads {
	work.Services = slices.DeleteFunc(slices.Clone(work.Services), func(service openwrt.Service) bool {
		return service.Optional() && !s.root.Installed(service)
	})
	return work
}

// Changed lists the guarded packages that differ from their snapshots.
func (s *Store) Changed(w *Window) []File {
	return slices.DeleteFunc(slices.Clone(w.Files), func(file File) bool { return s.sumNow(file) == file.SHA256 })
}

func (s *Store) sumNow(file File) string {
	f, _ := s.root.ReadFile(openwrt.ConfigPath(file.Package))
	return f.Sum()
}

// Paid records that work has just loaded packages. A connection opened before now, or
// before settle has passed, no longer proves that the router can be reached.
func (s *Store) Paid(token string, packages []string, work openwrt.Reloads, settle time.Duration) error {
	return s.update(token, func(w *Window) (bool, error) {
		w.Owed = w.Owed.Without(work)
		w.Reloaded = w.Reloaded.With(work)
		for i := range w.Files {
			if file := &w.Files[i]; slices.Contains(packages, file.Package) {
				file.Loaded = new(s.sumNow(*file))
				file.Written = false
			}
		}
		w.ReloadedAt = s.clock().Uptime
		w.SettledAt = max(w.SettledAt, w.ReloadedAt+settle)
		return true, nil
	})
}

// NoteInstalled snapshots those of the packages that were absent at the arm and
// exist now. The caller holds the global lock.
func (s *Store) NoteInstalled(token string, packages []string) error {
	err := s.update(token, func(w *Window) (changed bool, err error) {
		ctx, cancel := context.WithTimeout(context.Background(), lockWait)
		defer cancel()
		for i := range w.Files {
			file := &w.Files[i]
			if file.SHA256 != "" || !slices.Contains(packages, file.Package) || s.sumNow(*file) == "" {
				continue
			}
			if err := s.snapshotFile(ctx, w, file); err != nil {
				return false, err
			}
			if err := s.root.Remove(w.snapshotPath(file.Package + absentSuffix)); err != nil {
				return false, err
			}
			file.Loaded = nil
			changed = true
		}
		return changed, nil
	})
	if errors.Is(err, ErrNotLive) {
		return nil
	}
	return err
}

// update changes the record of an open window whose restore has not begun.
func (s *Store) update(token string, change func(*Window) (changed bool, err error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	hold, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer hold.Release()
	w, err := s.Current()
	if err != nil {
		return err
	}
	if w == nil || w.Token != token || w.Restoring {
		return ErrNotLive
	}
	checkpoint.MakeRoom(s.root, 0) // for the record
	if changed, err := change(w); !changed || err != nil {
		return err
	}
	return s.save(w)
}
