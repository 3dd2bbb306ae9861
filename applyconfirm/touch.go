package applyconfirm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
)

// ErrNoSnapshot means that what a write would change could not be saved, so the write must not be made.
var ErrNoSnapshot = errors.New("nothing was written, because the confirm window could not save the old state")

// Touch saves what a write is about to change, unless the live window holds that already. It is
// durable when it returns. The caller holds the global lock, and so keeps a rollback out until it has written.
func (s *Store) Touch(token string, write touched.Write) error {
	return s.changeTouched(token, func(w *Window) error { return s.touch(w, write) })
}

func (s *Store) touch(w *Window, write touched.Write) error {
	for _, name := range write.Paths {
		if info, err := s.root.Stat(name); err == nil && !slices.Contains(w.Touched.Paths(), name) {
			checkpoint.MakeRoom(s.root, info.Size()) // if there is none, the copy fails
		}
	}
	known := touched.With(w.Touched.Readers().Names(), w.Touched.ServiceNames()...)
	if err := w.Touched.Save(s.root, w.touchedDir(), write); err != nil {
		return err
	}
	// Those that run well now must do so at the ack, and after a rollback.
	for _, name := range touched.Without(touched.With(w.Touched.Readers().Names(), w.Touched.ServiceNames()...), known...) {
		if s.root.ConditionOf(openwrt.Service(name)) == openwrt.Runs {
			w.Running = touched.With(w.Running, name)
		}
	}
	return nil
}

// A SoftwareChange is what an install or a removal does, or is about to.
type SoftwareChange struct {
	// Installed are removed by a rollback. Kept are not, even if they were to be.
	Installed, Kept []string
	// Removed have left the router.
	Removed []string
	// Services are the init scripts that the installed packages have brought.
	Services []openwrt.Service
}

// TouchSoftware records a change of packages in the live window.
func (s *Store) TouchSoftware(token string, c SoftwareChange) error {
	return s.changeTouched(token, func(w *Window) error {
		t := &w.Touched
		t.Kinds = touched.With(t.Kinds, touched.Packages)
		t.Removed = touched.With(t.Removed, touched.Without(c.Removed, t.Installed...)...)
		t.Installed = touched.Without(touched.With(t.Installed, c.Installed...), touched.With(c.Kept, c.Removed...)...)
		for _, service := range c.Services {
			t.AddNewService(service)
		}
		return nil
	})
}

// changeTouched writes nothing if change finds nothing new.
func (s *Store) changeTouched(token string, change func(*Window) error) error {
	err := s.update(token, func(w *Window) (bool, error) {
		if !w.Live(s.clock()) {
			return false, ErrNotLive
		}
		before := encode(w)
		if err := change(w); err != nil {
			return false, err
		}
		if string(encode(w)) == string(before) {
			// The attempt that recorded it may have failed at its last sync.
			return false, s.root.Sync(w.dir)
		}
		return true, s.saveSpare(w)
	})
	if err != nil && !errors.Is(err, ErrNotLive) {
		return fmt.Errorf("%w: %w", ErrNoSnapshot, err)
	}
	return err
}

// saveSpare writes a second record, for salvage. The copies of touched files do not say where they belong.
func (s *Store) saveSpare(w *Window) error {
	if w.Touched.Empty() {
		return nil
	}
	return s.write(w.sparePath(), w, nil)
}

// salvageTouched is empty if there is no spare record, or if that is damaged too.
func (s *Store) salvageTouched(w *Window) touched.Set {
	var spare Window
	if f, _ := s.root.ReadFile(w.sparePath()); f != nil && decode(f.Data, &spare) == nil && spare.Touched.Valid() {
		return spare.Touched
	}
	return touched.Set{}
}
