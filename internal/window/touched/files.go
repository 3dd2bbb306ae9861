package touched

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/openwrt"
)

// MaxFiles bounds the files of one window, whose record is written again at each first touch.
const MaxFiles = 256

// A File is a path as it was before its first change.
type File struct {
	Path string       `json:"path"`
	Was  openwrt.Node `json:"was,omitzero"`
	// MissingDir is the topmost directory above it that did not exist.
	MissingDir string `json:"missing_dir,omitempty"`
	// Readers are reloaded by a rollback that changes the file.
	Readers []openwrt.Service `json:"readers,omitempty"`
	// AfterInstall means that a package of the window may have brought it.
	AfterInstall bool `json:"after_install,omitempty"`
}

// ValidPath reports whether a name is absolute and clean.
func ValidPath(name string) bool { return path.IsAbs(name) && path.Clean(name) == name && name != "/" }

// SavedPath is where the copy of the file at an index lies.
func SavedPath(dir string, index int) string { return dir + "/" + strconv.Itoa(index) }

func (s *Set) fileAt(name string) int {
	for i := range s.Files {
		if s.Files[i].Path == name {
			return i
		}
	}
	return -1
}

// saveFile makes a copy, not a link: an editor may write the file in place.
func (s *Set) saveFile(root openwrt.Root, dir, name string, w Write) error {
	if i := s.fileAt(name); i >= 0 {
		known := openwrt.Reloads{Services: s.Files[i].Readers}
		s.Files[i].Readers = known.With(openwrt.Reloads{Services: w.Readers}).Services
		return nil
	}
	if len(s.Files) == MaxFiles {
		return fmt.Errorf("a window guards at most %d files", MaxFiles)
	}
	was, data, err := root.ReadNode(name)
	if err == nil && !was.Absent() {
		err = root.WriteNode(SavedPath(dir, len(s.Files)), was, data, nil)
	}
	if err != nil {
		return fmt.Errorf("snapshot %s: %w", name, err)
	}
	s.Files = append(s.Files, File{
		Path: name, Was: was, MissingDir: root.MissingDir(name), Readers: w.Readers,
		AfterInstall: w.Kind == Files && len(s.Installed) > 0,
	})
	return nil
}

// LetGo follows the removal of the packages. A file that came with them and has gone with them stays away.
func (s *Set) LetGo(root openwrt.Root) {
	for i, f := range s.Files {
		if f.AfterInstall && root.Holds(f.Path, openwrt.Node{}) {
			s.Files[i].Was = openwrt.Node{}
		}
	}
}

// Paths lists the files.
func (s *Set) Paths() []string {
	var paths []string
	for _, f := range s.Files {
		paths = append(paths, f.Path)
	}
	return paths
}

// Readers is every service that follows the files.
func (s *Set) Readers() openwrt.Reloads {
	var all openwrt.Reloads
	for _, f := range s.Files {
		all = all.With(openwrt.Reloads{Services: f.Readers})
	}
	return all
}

// Restore puts back what was touched, but for software and the services that must run again.
// It returns the services that it has enabled again, and goes on after a failure.
func (s *Set) Restore(root openwrt.Root, dir string) (enabled []string, err error) {
	// A new init script goes last, since it is needed to stop its service.
	err = s.restoreFiles(root, dir, false)
	enabled, servicesErr := s.restoreServices(root)
	if servicesErr != nil {
		return enabled, errors.Join(err, servicesErr)
	}
	return enabled, errors.Join(err, s.restoreFiles(root, dir, true))
}

// restoreFiles goes backwards, because a later file may lie where an earlier one stood.
func (s *Set) restoreFiles(root openwrt.Root, dir string, newScripts bool) (failed error) {
	for i, f := range slices.Backward(s.Files) {
		if IsNewScript(f.Path, f.Was) != newScripts {
			continue
		}
		if err := f.restore(root, SavedPath(dir, i)); err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", f.Path, err))
		}
	}
	return failed
}

// IsNewScript reports whether a path is that of an init script which was not there before.
func IsNewScript(name string, was openwrt.Node) bool {
	return was.Absent() && path.Dir(name) == "/etc/init.d"
}

func (f File) restore(root openwrt.Root, saved string) error {
	if err := root.Disarm(f.Path); err != nil {
		return err
	}
	if !root.Holds(f.Path, f.Was) {
		if err := root.PutBackNode(saved, f.Path, f.Was); err != nil {
			return err
		}
	}
	if err := root.RemoveEmptyDirs(f.Path, f.MissingDir); err != nil {
		return err
	}
	// An earlier attempt may have stopped between its rename and its sync.
	return root.SyncNode(f.Path)
}

// Protect gives the copies inodes of their own again, if there is room. Files that are back are links to them.
func (s *Set) Protect(root openwrt.Root, dir string) {
	for i, f := range s.Files {
		if f.Was.SHA256 != "" {
			_ = root.Unshare(SavedPath(dir, i)) // without it, a damaged copy is still noticed
		}
	}
}

// ReadersOf returns the services that are known to read a file without being named: the firewall, for what fw4 includes.
func ReadersOf(root openwrt.Root, name string) []openwrt.Service {
	const firewall openwrt.Service = "firewall"
	included := []string{"/etc/nftables.d", "/usr/share/nftables.d"}
	if config, err := root.LoadConfig(firewall.Name()); err == nil {
		for _, section := range config.Sections() {
			included = append(included, section.Get("path"), section.Get("loadfile"))
		}
	}
	for _, include := range Without(included, "") {
		actual, _ := root.Resolve(include)
		if strings.HasPrefix(name+"/", actual+"/") && root.Installed(firewall) {
			return []openwrt.Service{firewall}
		}
	}
	return nil
}
