package applyconfirm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/uapi/uapi/openwrt"
)

// A record without a marker has lived through a reboot, or has come back from a
// backup. The witness tells which: it is an empty directory outside homeDir, and
// sysupgrade archives neither. In any doubt, a snapshot is restored.
const (
	witnessDir   = "/etc/apply-confirm.armed"
	abandonedDir = homeDir + "/abandoned"
)

func (s *Store) witness(w *Window) error {
	w.Firmware = s.root.Firmware()
	w.Witnessed = true
	return s.root.MkdirAll(witnessDir+"/"+w.Token, 0o700)
}

// staleness returns "" for a window whose snapshot may be restored.
func (s *Store) staleness(w *Window) string {
	if now := s.root.Firmware(); w.Firmware != "" && now != "" && now != w.Firmware {
		return fmt.Sprintf("it was armed under firmware %s, and this is %s", w.Firmware, now)
	}
	if _, err := s.root.Stat(witnessDir + "/" + w.Token); w.Witnessed && errors.Is(err, fs.ErrNotExist) {
		return "it has come back from a backup, or through a sysupgrade"
	}
	return ""
}

// abandonStale gives each stale window its outcome, and keeps its snapshot for the
// operator. Such a window stands in nobody's way, so a failure is only logged.
func (p *program) abandonStale() {
	next := func() *Window {
		w, _ := p.unclosed(func(w *Window) bool { return w.stale != "" })
		return w
	}
	if next() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	hold, err := p.lock(ctx)
	defer hold.Release()
	for w := next(); w != nil && err == nil; w = next() {
		p.log.Printf(openwrt.Warning, "%s is not rolled back, because %s; its snapshot of %v goes to %s",
			w.Token, w.stale, w.Packages(), abandonedDir)
		err = p.abandon(w)
	}
	if err != nil {
		p.log.Printf(openwrt.Err, "a stale window could not be put away: %v", err)
	}
}

func (s *Store) abandon(w *Window) error {
	err := errors.Join(
		s.root.Remove(abandonedDir),
		s.root.MkdirAll(abandonedDir, 0o700),
		s.root.MkdirAll(historyDir, 0o700),
	)
	if err != nil {
		return err
	}
	for _, pkg := range w.Packages() {
		if f, _ := s.root.ReadFile(w.snapshotPath(pkg)); f != nil {
			if err := s.root.WriteFile(abandonedDir+"/"+pkg, f); err != nil {
				return err
			}
		}
	}
	w.Cause, w.Removing = "", nil
	w.Error = w.stale
	if _, err := s.addOutcome(*w, Abandoned, nil); err != nil {
		return err
	}
	return s.root.Remove(w.dir)
}
