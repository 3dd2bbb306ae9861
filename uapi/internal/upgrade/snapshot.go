package upgrade

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/uapi/internal/callhome"
)

const (
	savedDir = workDir + "/saved"

	stateDir = "/etc/uapi"
	// apkTemporary begins the name of a file that apk has yet to rename.
	apkTemporary = ".apk."
)

// A savedFile is kept in savedDir, under its position in the index.
type savedFile struct {
	Path string       `json:"path"`
	Node openwrt.Node `json:"node"`
}

func savedPath(i int) string { return savedDir + "/" + strconv.Itoa(i) }

func isProgram(name string) bool {
	return name == programDir+"uapi" || name == programDir+"apply-confirm"
}

// belongings are the files that make up the installed packages: their own, their boot links, and what the manager
// keeps of them. A restore removes those that the snapshot lacks.
func (s *Store) belongings(m *manager) []string {
	all := slices.Clone(m.database)
	infos, _ := s.root.List(m.infoDir)
	links, _ := s.root.List(bootDir)
	for _, daemon := range daemons {
		for _, name := range s.filesOf(m, daemon) {
			if dir := path.Dir(name); dir != openwrt.ConfigDir && dir != stateDir {
				all = append(all, name)
			}
		}
		for _, name := range infos {
			if strings.HasPrefix(name, daemon+".") {
				all = append(all, m.infoDir+"/"+name)
			}
		}
		for _, name := range links {
			if strings.TrimLeft(name, "SK0123456789") == daemon {
				all = append(all, bootDir+"/"+name)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// identity is what the old daemons need to be reached as before. No upgrade should change it. But opkg moves the
// settings aside for a moment, and a new daemon could store any of it in a form that the old one cannot read.
var identity = []string{
	openwrt.ConfigPath("uapi"), openwrt.ConfigPath("apply-confirm"),
	stateDir + "/cert.pem", stateDir + "/key.pem", stateDir + "/digest.key", ledger.Path, callhome.File,
}

// snapshot returns nil only when all that a restore needs is on flash.
func (s *Store) snapshot(m *manager) error {
	reserve := make([]byte, reserveSize)
	rand.Read(reserve) // flash would compress zeros away
	if err := errors.Join(s.root.MkdirAll(savedDir, 0o700), s.write(reservePath, reserve)); err != nil {
		return err
	}
	var index []savedFile
	for _, name := range append(s.belongings(m), identity...) {
		node, err := s.keep(name, savedPath(len(index)))
		if err != nil {
			return fmt.Errorf("save %s: %w", name, err)
		}
		if !node.Absent() {
			index = append(index, savedFile{name, node})
		}
	}
	// The programs may themselves have been installed a moment ago.
	if err := s.root.SyncAll(); err != nil {
		return err
	}
	data, _ := json.Marshal(index) //nolint:errchkjson // It holds only text and numbers.
	return s.write(m.index, data)
}

// keep links a program, which both managers unlink and never overwrite. It copies the rest, which is small:
// opkg rewrites its database in place.
func (s *Store) keep(name, saved string) (openwrt.Node, error) {
	if isProgram(name) {
		return openwrt.Node{Access: openwrt.NewFile(nil, 0o755).Access}, s.root.Link(name, saved)
	}
	node, data, err := s.root.ReadNode(name)
	if err != nil || node.Absent() {
		return node, err
	}
	return node, s.root.WriteNode(saved, node, data, nil)
}

// restore needs no free space, and can be run again after it was cut short. It puts back all that it can.
func (s *Store) restore(m *manager) error {
	text, err := s.root.ReadText(m.index)
	if err != nil {
		return err
	}
	var index []savedFile
	if err := json.Unmarshal([]byte(text), &index); err != nil {
		return fmt.Errorf("%s: %w", m.index, err)
	}
	// First, while the new packages' lists are still there.
	err = s.removeAdded(m, index)
	for i, file := range index {
		if failure := s.putBack(file, savedPath(i)); failure != nil {
			err = errors.Join(err, fmt.Errorf("restore %s: %w", file.Path, failure))
		}
	}
	// A file that was left alone may be the new package's, with the same bytes, which nothing has synced.
	return errors.Join(err, s.root.SyncAll())
}

func (s *Store) removeAdded(m *manager, index []savedFile) (err error) {
	added := s.belongings(m)
	for _, file := range index {
		added = touched.Without(added, file.Path)
		dir := path.Dir(file.Path)
		names, _ := s.root.List(dir)
		for _, name := range names {
			if strings.HasPrefix(name, apkTemporary) {
				added = append(added, dir+"/"+name)
			}
		}
	}
	for _, name := range added {
		if info, statErr := os.Lstat(s.root.Path(name)); statErr == nil && !info.IsDir() {
			err = errors.Join(err, s.root.Remove(name))
		}
	}
	return err
}

func (s *Store) putBack(file savedFile, saved string) error {
	switch {
	case isProgram(file.Path):
		return s.root.PutBack(saved, file.Path, file.Node.Access)
	case s.root.Holds(file.Path, file.Node):
		return nil
	case file.Path == callhome.File && callhome.Matches(s.root, saved):
		return nil // the hub may have sent a new key meanwhile, and may soon take no other
	default:
		return s.root.PutBackNode(saved, file.Path, file.Node)
	}
}
