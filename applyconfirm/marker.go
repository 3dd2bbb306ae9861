package applyconfirm

import (
	"os"
	"strings"

	"github.com/uapi/uapi/openwrt"
)

// runDir is in RAM.
const runDir = "/var/run/apply-confirm"

// A marker is the link runDir/window.PHASE.CAUSE, which points to the open
// window's directory. It does two things that the record cannot:
//
//   - a reboot removes it, and that is how a reboot is noticed;
//   - renaming it gives the window its cause even when flash is full or read-only.
type marker struct {
	name  string
	dir   string
	phase Phase
	cause Cause
	// failure is the Error of a rollback that has failed, which flash may refuse to record.
	failure string
}

const (
	markerPrefix = "window."
	failurePath  = runDir + "/failure"
)

func markerName(w *Window) string { return markerPrefix + string(w.Phase) + "." + string(w.Cause) }

func (s *Store) runPath(name string) string { return s.root.Path(runDir + "/" + name) }

func (s *Store) marker() (marker, bool) {
	// A second look finds a marker that was renamed during the first.
	for range 2 {
		names, _ := s.root.List(runDir)
		for _, name := range names {
			state, ok := strings.CutPrefix(name, markerPrefix)
			if !ok {
				continue
			}
			if dir, err := os.Readlink(s.runPath(name)); err == nil {
				phase, cause, _ := strings.Cut(state, ".")
				m := marker{name: name, dir: dir, phase: Phase(phase), cause: Cause(cause)}
				if m.phase == RollbackFailed {
					m.failure, _ = s.root.ReadText(failurePath)
				}
				return m, true
			}
		}
	}
	return marker{}, false
}

// mark makes the marker say what w does.
func (s *Store) mark(w *Window) error {
	if w.Phase == RollbackFailed && s.root.WriteFile(failurePath, openwrt.NewFile([]byte(w.Error), 0o600)) != nil {
		_ = s.root.Remove(failurePath) // no reason is better than an earlier window's
	}
	if m, ok := s.marker(); ok && m.dir == w.dir {
		return os.Rename(s.runPath(m.name), s.runPath(markerName(w)))
	}
	s.clearMarker()
	if err := s.root.MkdirAll(runDir, 0o700); err != nil {
		return err
	}
	return os.Symlink(w.dir, s.runPath(markerName(w)))
}

func (s *Store) clearMarker() {
	if m, ok := s.marker(); ok {
		_ = os.Remove(s.runPath(m.name)) // one that points to no open window is ignored
	}
}
