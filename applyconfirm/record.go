package applyconfirm

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// validate refuses an open window's record that parses, but that no arm can have written.
// Believing it could leave the window open for ever, or restore only part of it.
func (s *Store) validate(w *Window) error {
	services := w.Services().With(w.Owed).With(w.Reloaded).Services
	switch {
	case w.Token != path.Base(w.dir):
		return errors.New("it is the record of another window")
	case !w.Open() || !slices.Contains([]Cause{"", ByDeadline, ByRequest, ByReboot, ByReloadFailed}, w.Cause):
		return errors.New("its phase or cause is not that of an open window")
	case w.Deadline.Uptime < 0 || w.Deadline.Uptime > w.Limit:
		return errors.New("its deadline is out of range")
	case slices.ContainsFunc(w.Packages(), func(pkg string) bool { return !uci.ValidPackage(pkg) }):
		return errors.New("it names a package that cannot exist")
	case slices.ContainsFunc(services, func(service openwrt.Service) bool { return !service.Valid() }):
		return errors.New("it names a service that cannot exist")
	case !w.Touched.Valid():
		return errors.New("it names a file, a service or a package that cannot exist")
	}
	// A file that the snapshot lacks is no fault of the record, and the restore reports it.
	names, _ := s.root.List(w.snapshotDir())
	for _, name := range names {
		if pkg := strings.TrimSuffix(name, absentSuffix); uci.ValidPackage(pkg) && !w.Guards(pkg) {
			return fmt.Errorf("it leaves out package %s, which the snapshot holds", pkg)
		}
	}
	return nil
}
