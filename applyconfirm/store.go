package applyconfirm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/uapi/uapi/openwrt"
)

// What is on flash:
//
//	STATE_DIR/TOKEN/files/PACKAGE         the snapshot
//	STATE_DIR/TOKEN/touched/N             the copy of another file, from its first change
//	STATE_DIR/TOKEN/spare.json            the record as of the last such copy
//	STATE_DIR/TOKEN/reserve               room that a rollback frees for its records
//	STATE_DIR/TOKEN/window.json           the record; its arrival arms the window
//	/etc/apply-confirm/history/N-TOKEN    the outcome; its arrival closes the window
//	/etc/apply-confirm/discarded/PACKAGE  what the last rollback threw away
//	/etc/apply-confirm/abandoned/PACKAGE  the last snapshot that was too old to restore
//	/etc/apply-confirm.armed/TOKEN/       the witness
//	/etc/apply-confirm/state_dir          STATE_DIR at the last arm, unless it was the default
//	/etc/apply-confirm.removing/TOKEN/    a closed window has packages to remove
//	/etc/apply-confirm.checkpoints/       see package checkpoint
const (
	homeDir      = "/etc/apply-confirm"
	historyDir   = homeDir + "/history"
	discardedDir = homeDir + "/discarded"
	stateDirNote = homeDir + "/state_dir"
)

func (w *Window) recordPath() string             { return w.dir + "/window.json" }
func (w *Window) sparePath() string              { return w.dir + "/spare.json" }
func (w *Window) touchedDir() string             { return w.dir + "/touched" }
func (w *Window) reservePath() string            { return w.dir + "/reserve" }
func (w *Window) snapshotDir() string            { return w.dir + "/files" }
func (w *Window) snapshotPath(pkg string) string { return w.snapshotDir() + "/" + pkg }

// lockWait is how long anyone waits for locks. It outlasts a writer's reload budget.
const lockWait = 25 * time.Second

// A Store reads windows. Reads take no lock and never wait.
type Store struct {
	root  openwrt.Root
	clock openwrt.Clock
}

// NewStore returns the store of a router.
func NewStore(root openwrt.Root, clock openwrt.Clock) *Store {
	return &Store{root: root, clock: clock}
}

// Current returns the open window, or nil.
func (s *Store) Current() (*Window, error) {
	return s.unclosed(func(w *Window) bool { return w.stale == "" })
}

// unclosed returns the first wanted window that has a record and no outcome.
func (s *Store) unclosed(wanted func(*Window) bool) (*Window, error) {
	var unreadable error // one directory must not hide a window in another
	for _, stateDir := range s.stateDirs() {
		names, err := s.root.List(stateDir)
		unreadable = cmp.Or(unreadable, err)
		for _, token := range slices.DeleteFunc(names, func(name string) bool { return !ValidToken(name) }) {
			if w, err := s.loadOpen(stateDir + "/" + token); w != nil && wanted(w) || err != nil {
				return w, err
			}
		}
	}
	return nil, unreadable
}

// Find returns the window with a token, open or past, or nil.
func (s *Store) Find(token string) (*Window, error) {
	if w, err := s.Current(); err != nil || w != nil && w.Token == token {
		return w, err
	}
	return s.outcome(token)
}

// stateDirs is everywhere that a window may be. The setting may have changed
// since the arm, or may no longer be readable.
func (s *Store) stateDirs() []string {
	settings, _ := loadSettings(s.root)
	dirs := []string{settings.stateDir, defaultStateDir}
	if note, _ := s.root.ReadFile(stateDirNote); note != nil {
		dirs = append(dirs, string(note.Data))
	}
	if m, ok := s.marker(); ok {
		dirs = append(dirs, path.Dir(m.dir))
	}
	return slices.Compact(slices.Sorted(slices.Values(dirs)))
}

// loadOpen needs no lock because of its order: record, marker, history. An arm
// writes the marker before the record, and a close writes the history before it
// removes the marker.
func (s *Store) loadOpen(dir string) (*Window, error) {
	w := &Window{dir: dir}
	f, err := s.root.ReadFile(w.recordPath())
	if f == nil && err == nil {
		return nil, nil // an arm that has not finished, or never will
	}
	if err == nil {
		err = decode(f.Data, w)
	}
	if err == nil {
		err = s.validate(w)
	}
	if err != nil {
		w = s.salvage(dir, err)
	}
	if m, ok := s.marker(); !ok || m.dir != dir {
		w.Cause = cmp.Or(w.Cause, ByReboot)
		w.stale = s.staleness(w)
	} else if m.cause != "" {
		w.Phase, w.Cause = m.phase, m.cause
		w.Error = cmp.Or(m.failure, w.Error)
	}
	name, err := s.outcomeName(w.Token)
	if name != "" || err != nil {
		return nil, err
	}
	return w, nil
}

func decode(data []byte, w *Window) error {
	if err := json.Unmarshal(data, w); err != nil {
		return err
	}
	if w.Format != uciFormat && w.Format != wideFormat || !ValidToken(w.Token) {
		return fmt.Errorf("it is not a window record of format %d or %d", uciFormat, wideFormat)
	}
	return nil
}

func encode(w *Window) []byte {
	w.Format = w.format()
	data, _ := json.Marshal(w) //nolint:errchkjson // It holds only text and numbers.
	return append(data, '\n')
}

func (s *Store) write(name string, w *Window, check func() error) error {
	return s.root.WriteFileIf(name, openwrt.NewFile(encode(w), 0o600), check)
}

func (s *Store) save(w *Window) error { return s.write(w.recordPath(), w, nil) }

// lock takes the window's lock, which comes after any package lock.
func (s *Store) lock(ctx context.Context) (*openwrt.Hold, error) {
	return s.root.LockFile(ctx, "apply-confirm.lock")
}

// sweep removes what closed and half-armed windows left. The caller holds the
// lock, and has seen that no window is open.
func (s *Store) sweep() {
	for _, stateDir := range s.stateDirs() {
		names, _ := s.root.List(stateDir)
		for _, name := range names {
			if ValidToken(name) {
				_ = s.root.Remove(stateDir + "/" + name) // the next sweep tries again
			}
		}
	}
	s.clearMarker()
	_ = s.root.Remove(witnessDir)
}
