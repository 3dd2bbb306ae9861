package applyconfirm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"

	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// absentSuffix marks a package that had no file, for when the record is lost.
const absentSuffix = ".absent"

// reserveSize is one jffs2 erase block. The content is random, as jffs2 and ubifs compress.
const reserveSize = 64 << 10

// snapshot saves the window's packages and fills in their sums and access rights.
func (s *Store) snapshot(ctx context.Context, w *Window) error {
	if err := s.root.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	if err := s.root.MkdirAll(w.snapshotDir(), 0o700); err != nil {
		return err
	}
	checkpoint.MakeRoom(s.root, reserveSize+s.sizeOf(w.Packages())) // if there is none, a write below fails
	for i := range w.Files {
		if err := s.snapshotFile(ctx, w, &w.Files[i]); err != nil {
			return fmt.Errorf("snapshot %s: %w", openwrt.ConfigPath(w.Files[i].Package), err)
		}
	}
	reserve := make([]byte, reserveSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(reserve) // never fails
	return s.root.WriteFile(w.reservePath(), openwrt.NewFile(reserve, 0o600))
}

func (s *Store) sizeOf(packages []string) (size int64) {
	for _, pkg := range packages {
		if info, err := s.root.Stat(openwrt.ConfigPath(pkg)); err == nil {
			size += info.Size()
		}
	}
	return size
}

func (s *Store) snapshotFile(ctx context.Context, w *Window, file *File) error {
	c, err := s.root.OpenConfig(ctx, file.Package)
	if err != nil {
		return err
	}
	f, err := c.Read()
	c.Close()
	if err != nil {
		return err
	}
	if f == nil {
		return s.root.WriteFile(w.snapshotPath(file.Package+absentSuffix), openwrt.NewFile(nil, 0o600))
	}
	file.SHA256, file.Access = f.Sum(), f.Access
	return s.root.WriteFile(w.snapshotPath(file.Package), f)
}

// Snapshot returns a package as it was when an open window was armed.
func (s *Store) Snapshot(w *Window, pkg string) (*uci.Package, error) {
	f, err := s.root.ReadFile(w.snapshotPath(pkg))
	if err != nil {
		return nil, err
	}
	return openwrt.ParseConfig(pkg, f)
}

// matches reports whether f, which is nil if absent, is what the snapshot holds.
func (file File) matches(f *openwrt.File) bool {
	return f.Sum() == file.SHA256 && (f == nil || f.Access == file.Access)
}

// restoreFile puts one package back and verifies it. It needs no free space.
func (p *program) restoreFile(w *Window, file File) error {
	c := p.root.SeizeConfig(file.Package)
	defer c.Close()
	now, err := c.Read()
	if err == nil && file.matches(now) {
		// Whoever put it back, libuci or an earlier attempt, may not have synced its rename.
		return c.Sync()
	}
	if err == nil && !p.hasKept(w, file.Package, now) { // committed since the plan
		p.planFile(w, file)
		p.savePlan(w)
	}
	if file.SHA256 == "" {
		err = c.Remove()
	} else if err = p.checkSaved(w, file); err == nil {
		c.LinkedAt(discardedDir + "/" + file.Package)
		err = c.PutBack(w.snapshotPath(file.Package), file.Access)
	}
	if err != nil {
		return err
	}
	if now, err = c.Read(); err == nil && !file.matches(now) {
		err = errors.New("it differs from the snapshot after being restored")
	}
	return err
}

// protectSnapshot is for a rollback that will be tried again. The files that are back are
// links to the snapshot, so an editor that writes in place would damage it.
func (s *Store) protectSnapshot(w *Window) {
	for _, file := range w.Files {
		_ = s.root.Unshare(w.snapshotPath(file.Package)) // with no room, checkSaved still notices
	}
	w.Touched.Protect(s.root, w.touchedDir())
}

func (s *Store) checkSaved(w *Window, file File) error {
	saved, err := s.root.ReadFile(w.snapshotPath(file.Package))
	if err == nil && saved.Sum() != file.SHA256 {
		err = fmt.Errorf("its snapshot is damaged; mend the file by hand, then remove %s", w.dir)
	}
	return err
}

// salvage rebuilds a window from its snapshot when its record cannot be read.
// The deadline is lost with it, so the window is overdue and owes every service.
func (s *Store) salvage(dir string, cause error) *Window {
	w := &Window{
		Token: path.Base(dir), Phase: Armed, Mode: ReloadEach, dir: dir,
		Reason: "record unreadable: " + cause.Error(),
	}
	names, _ := s.root.List(w.snapshotDir())
	for _, name := range names {
		pkg, absent := strings.CutSuffix(name, absentSuffix)
		if !uci.ValidPackage(pkg) {
			continue
		}
		file := File{Package: pkg, Services: defaultServices(s.root, pkg)}
		if !absent {
			file.SHA256 = "unreadable" // matches nothing, and is not taken for absent
			if f, _ := s.root.ReadFile(w.snapshotPath(pkg)); f != nil {
				file.SHA256, file.Access = f.Sum(), f.Access
			}
		}
		w.Files = append(w.Files, file)
	}
	w.Touched = s.salvageTouched(w)
	w.Format = w.format()
	w.Owed = w.Services()
	return w
}
