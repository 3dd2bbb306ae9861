// Package touched is the part of a confirm window that is not uci: the files, services and
// software that were changed in it, each as it was before its first change.
//
// It saves them and puts them back. It must not know of deadlines, tokens or the window's record.
package touched

import (
	"slices"

	"github.com/uapi/uapi/openwrt"
)

// The kinds of thing that a window can cover. Each is named by the scope that writes it.
const (
	Files     = "files"
	Keys      = "system:authorized_keys"
	Passwords = "system:password"
	CronJobs  = "system:cron_jobs"
	Services  = "services"
	Packages  = "packages:installed"
	Feeds     = "packages:feeds"
)

// Ledger is the one kind that is no scope. It only describes other things, so every wide window covers it.
const Ledger = "ledger"

// Kinds lists them all.
func Kinds() []string {
	return []string{Files, Keys, Passwords, CronJobs, Services, Packages, Feeds, Ledger}
}

// The files that hold keys, passwords and cron jobs.
const (
	KeysFile   = "/etc/dropbear/authorized_keys"
	CronFile   = "/etc/crontabs/root"
	ShadowFile = "/etc/shadow"
	UsersFile  = "/etc/passwd"
	GroupsFile = "/etc/group"
)

// A Set is all that one window has touched, in the order of the first touch.
type Set struct {
	// Kinds are the scopes that a rollback needs.
	Kinds    []string  `json:"kinds,omitempty"`
	Files    []File    `json:"files,omitempty"`
	Services []Service `json:"services,omitempty"`
	// Installed names the packages that a rollback removes.
	Installed []string `json:"installed,omitempty"`
	// Removed names those that have gone, which no rollback brings back.
	Removed []string `json:"removed,omitempty"`
}

// A Write is one change, described before it is made.
type Write struct {
	// Kind, unless empty, is one that a rollback will need from now on.
	Kind string
	// Paths have no link in their directories.
	Paths []string
	// Readers are reloaded when one of the paths changes.
	Readers []openwrt.Service
	// Service is one that is about to be acted on or, with no Action, enabled or disabled.
	Service openwrt.Service
	Action  Action
}

// Empty reports whether nothing has been touched.
func (s *Set) Empty() bool { return len(s.Kinds)+len(s.Files)+len(s.Services) == 0 }

// Names lists what a rollback would put back: paths, "service NAME" and "package NAME".
func (s *Set) Names() []string {
	names := s.Paths()
	for _, name := range s.ServiceNames() {
		names = append(names, "service "+name)
	}
	for _, name := range s.Installed {
		names = append(names, "package "+name)
	}
	return names
}

// Holds reports whether a rollback would undo a write already.
func (s *Set) Holds(w Write) bool {
	return slices.ContainsFunc(w.Paths, func(name string) bool { return s.fileAt(name) >= 0 }) ||
		s.serviceAt(w.Service) >= 0 ||
		w.Kind == Packages && len(s.Installed) > 0
}

// Save adds what a write is about to change, and copies its files to dir. If that fails, the Set is of no more use.
func (s *Set) Save(root openwrt.Root, dir string, w Write) error {
	if w.Kind != "" && w.Kind != Ledger {
		s.Kinds = With(s.Kinds, w.Kind)
	}
	for _, name := range w.Paths {
		if err := s.saveFile(root, dir, name, w); err != nil {
			return err
		}
	}
	if w.Service != "" {
		s.saveService(root, w.Service, w.Action)
	}
	return nil
}

// Valid reports whether Save can have made the Set.
func (s *Set) Valid() bool {
	for _, f := range s.Files {
		if !ValidPath(f.Path) {
			return false
		}
	}
	for _, service := range s.Services {
		if !service.Name.Valid() {
			return false
		}
	}
	invalid := func(name string) bool { return !openwrt.Service(name).Valid() }
	return !slices.ContainsFunc(s.Installed, invalid) && !slices.ContainsFunc(s.Readers().Names(), invalid)
}

// Sync makes what the window has changed durable. Other programs made part of it, and may have synced nothing.
func (s *Set) Sync(root openwrt.Root) error {
	for _, f := range s.Files {
		if err := root.SyncNode(f.Path); err != nil {
			return err
		}
	}
	if len(s.Services) == 0 {
		return nil
	}
	return root.SyncBootLinks()
}

// With adds the names that a list lacks.
func With(list []string, names ...string) []string {
	for _, name := range names {
		if !slices.Contains(list, name) {
			list = append(slices.Clip(list), name)
		}
	}
	return list
}

// Without returns a copy of a list that lacks some names.
func Without(list []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(name string) bool { return slices.Contains(names, name) })
}
