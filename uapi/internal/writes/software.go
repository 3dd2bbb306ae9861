package writes

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/internal/variant"
	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi/internal/problem"
)

// softwareWait is how long an install waits for those before it.
const softwareWait = 10 * time.Minute

// Install installs a package, in any version if none is given. A rollback removes it and all that came with it, unless it took another's place.
func (x *Exclusive) Install(name, version string) error {
	if slices.Contains(x.q.windows.Removing(), name) {
		return problem.Locked.New("package %s is still being removed, after a rollback or an undo", name)
	}
	return x.runManager(func() error {
		if !x.joined {
			return x.install(name, version)
		}
		return x.installGuarded(name, version)
	})
}

// Uninstall removes a package. That is guarded only if the window itself has installed it.
func (x *Exclusive) Uninstall(name string) error {
	manager, _ := x.q.root.PackageManager() // without one, its methods fail
	return x.runManager(func() error {
		if !x.joined {
			return manager.Remove(name)
		}
		before, err := touched.InstalledNames(x.q.root)
		if err != nil {
			return err
		}
		ours := x.installedInWindow()
		if !slices.Contains(ours, name) {
			x.leaveUnguarded()
			// From now on, a rollback that removed one of these would leave the router with neither.
			stays := applyconfirm.SoftwareChange{Kept: variant.Among(ours, name)}
			if err := x.q.windows.TouchSoftware(x.Window.Token, stays); err != nil {
				return err
			}
		}
		removeErr := manager.Remove(name)
		after, err := touched.InstalledNames(x.q.root)
		if err == nil {
			gone := applyconfirm.SoftwareChange{Removed: touched.Without(before, after...)}
			err = x.q.windows.TouchSoftware(x.Window.Token, gone)
		}
		if errors.Is(err, applyconfirm.ErrNotLive) {
			err = nil // the package is gone, whatever became of the window
		}
		return errors.Join(removeErr, err, x.q.root.SyncAll())
	})
}

// runManager may take minutes, so in a window it gives up the global lock, for which an ack or a rollback would wait.
func (x *Exclusive) runManager(run func() error) error {
	if err := x.admit(touched.Write{Kind: touched.Packages}); err != nil {
		return err
	}
	var absent []string
	if x.Window != nil {
		absent = slices.DeleteFunc(x.Window.Packages(), func(pkg string) bool {
			_, err := x.q.root.Stat(openwrt.ConfigPath(pkg))
			return err == nil
		})
		x.hold.Release()
	}
	ctx, cancel := context.WithTimeout(context.Background(), softwareWait)
	defer cancel()
	hold, err := touched.LockSoftware(ctx, x.q.root)
	defer hold.Release()
	if err != nil {
		return err
	}
	err = run()
	if x.Window == nil || x.joined {
		return err
	}
	// The package stays after a rollback, and needs the guarded file that it has made.
	return errors.Join(err, x.q.windows.NoteInstalled(x.Window.Token, absent))
}

// install lets checkpoints give way, since nothing says beforehand how much room a package takes.
func (x *Exclusive) install(name, version string) error {
	manager, _ := x.q.root.PackageManager()
	err := manager.InstallVersion(name, version)
	failure, ran := errors.AsType[*openwrt.ProgramError](err)
	full := ran && (strings.Contains(failure.Output, "No space left") || strings.Contains(failure.Output, "Only have"))
	if full && checkpoint.DropAll(x.q.root) {
		return manager.InstallVersion(name, version)
	}
	return err
}

func (x *Exclusive) installGuarded(name, version string) error {
	token := x.Window.Token
	before, oldVersion, err := x.installed(name)
	if err != nil {
		return err
	}
	scripts, err := x.q.root.List("/etc/init.d")
	if err != nil {
		return err
	}
	replaces := variant.Among(x.removedInWindow(), name) != nil
	if !replaces {
		// Before the install, so that a power cut during it leaves the package to be removed.
		expected := applyconfirm.SoftwareChange{Installed: touched.Without([]string{name}, before...)}
		if err := x.q.windows.TouchSoftware(token, expected); err != nil {
			return err
		}
	}

	installErr := x.install(name, version)
	after, newVersion, err := x.installed(name)
	if err != nil {
		return errors.Join(installErr, err)
	}
	c := applyconfirm.SoftwareChange{Removed: touched.Without(before, after...)}
	upgraded := oldVersion != "" && newVersion != oldVersion // opkg does that to one that is there already
	if replaces || upgraded || len(c.Removed) > 0 {
		c.Kept = []string{name}
		x.leaveUnguarded()
	} else {
		c.Installed = touched.Without(after, before...)
		c.Kept = touched.Without([]string{name}, after...) // it has failed, or is a name that another provides
		now, _ := x.q.root.List("/etc/init.d")
		c.Services = slices.DeleteFunc(Services(touched.Without(now, scripts...)), func(s openwrt.Service) bool {
			return !s.Valid() || !x.q.root.Installed(s)
		})
	}
	err = errors.Join(x.q.root.SyncAll(), x.q.windows.TouchSoftware(token, c))
	if errors.Is(err, applyconfirm.ErrNotLive) {
		// The window ended meanwhile. After a rollback, only we know all that came with the package.
		if err = x.q.windows.CheckStanding(token); err != nil {
			_, _ = touched.Uninstall(x.q.root, c.Installed) // the supervisor tries the package itself again
			return applyconfirm.ErrNotLive
		}
	}
	return errors.Join(installErr, err)
}

// installed lists the router's packages, and returns the version of one if it is among them.
func (x *Exclusive) installed(name string) (names []string, version string, err error) {
	manager, _ := x.q.root.PackageManager()
	all, err := manager.Installed()
	for _, p := range all {
		names = append(names, p.Name)
		if p.Name == name {
			version = p.Version
		}
	}
	return names, version, err
}

// leaveUnguarded says that a rollback will not undo the write after all.
func (x *Exclusive) leaveUnguarded() {
	x.joined = false
	x.outcome.Window, x.outcome.Unguarded = "", true
}

// touchedNow reads the window again, since other installs may have come first.
func (x *Exclusive) touchedNow() touched.Set {
	if w, _ := x.q.windows.Find(x.Window.Token); w != nil {
		return w.Touched
	}
	return x.Window.Touched
}

func (x *Exclusive) installedInWindow() []string { return x.touchedNow().Installed }
func (x *Exclusive) removedInWindow() []string   { return x.touchedNow().Removed }
