package applyconfirm

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/applyconfirm/internal/revert"
	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// A reversal is the writes that take an acked change out of the router as it is now.
type reversal struct {
	files []reversedFile
	// services have in Became how they are now, and in Was how they are to be.
	services  []checkpoint.Service
	uninstall []string
	// network is that package as it will be, and peers are those that this changes.
	network *uci.Package
	peers   []openwrt.Peer
	// conflicts name the things that a later change has touched too.
	conflicts []string
}

// A reversedFile has in Was what it is to be.
type reversedFile struct {
	checkpoint.File
	data []byte
}

// reverse writes nothing. It fails if a later change is in the way, or if there is nothing to do.
func (p *program) reverse(c *checkpoint.Checkpoint) (*reversal, error) {
	r := new(reversal)
	r.network, _ = p.root.LoadConfig("network") // one that cannot be read needs no package
	for i := range slices.Backward(c.Files) {
		if err := r.addFile(p.root, c, i); err != nil {
			return nil, err
		}
	}
	for _, s := range c.Services {
		r.addService(p.root, s)
	}
	if err := r.addSoftware(p.root, c.Installed); err != nil {
		return nil, err
	}
	switch {
	case r.conflicts != nil:
		return nil, exitf(ExitConflict, "nothing was undone, because a later change has touched %s; undo that first",
			strings.Join(r.conflicts, ", "))
	case len(r.files)+len(r.services)+len(r.uninstall) == 0:
		return nil, exitf(ExitConflict, "nothing is left to undo of window %s", c.Token)
	}
	return r, nil
}

func (r *reversal) addFile(root openwrt.Root, c *checkpoint.Checkpoint, index int) error {
	f := c.Files[index]
	before, after, err := c.Versions(root, index)
	if err != nil {
		return err
	}
	now, current, err := root.ReadNode(f.Path)
	if err != nil || now == f.Was && f.Path != ledger.Path {
		return err
	}
	text := string(before)
	var conflicts []string
	switch {
	case f.Path == ledger.Path && now.Absent():
		return nil
	case f.Path == ledger.Path:
		if text, err = ledger.Revert(text, string(after), string(current)); err != nil {
			return err
		}
	case f.Package != "" && now.SHA256 != "":
		text, conflicts = r.revertPackage(f.Package, text, string(after), string(current))
	case now == f.Became:
	case f.ByLines() && now.SHA256 != "":
		if text, conflicts = revert.Lines(text, string(after), string(current)); conflicts != nil {
			conflicts = []string{f.Path} // a line may hold a secret
		}
	default:
		conflicts = []string{f.Path}
	}
	r.conflicts = append(r.conflicts, conflicts...)
	if now != f.Became || f.Path == ledger.Path {
		f.Was = openwrt.Node{SHA256: openwrt.NewFile([]byte(text), 0).Sum(), Access: now.Access}
	}
	if f.Was != now {
		f.Became = now
		r.files = append(r.files, reversedFile{f, []byte(text)})
	}
	return nil
}

func (r *reversal) revertPackage(pkg, before, after, now string) (text string, conflicts []string) {
	var versions []*uci.Package
	for _, text := range []string{before, after, now} {
		version, err := uci.Parse(text)
		if err != nil && now == after {
			return before, nil
		} else if err != nil {
			return now, []string{openwrt.ConfigPath(pkg)}
		}
		versions = append(versions, version)
	}
	next, names, err := revert.Package(versions[0], versions[1], versions[2])
	if err != nil {
		return now, []string{openwrt.ConfigPath(pkg) + " (" + err.Error() + ")"}
	}
	for _, name := range names {
		conflicts = append(conflicts, pkg+"."+name)
	}
	if pkg == "network" {
		r.network, r.peers = next, openwrt.ChangedPeers(versions[2], next)
	}
	return next.Text(), conflicts
}

// addService leaves alone whichever of the two states the change did not set.
func (r *reversal) addService(root openwrt.Root, s checkpoint.Service) {
	if !root.Installed(s.Name) && !r.leavesScript(root, s.Name) {
		return
	}
	now := root.StateOf(s.Name)
	if s.Was.Started == s.Became.Started {
		s.Was.Started = now.Started
	}
	if s.Was.Enabled == s.Became.Enabled {
		s.Was.Enabled = now.Enabled
	}
	if s.Became = now; s.Was != now {
		r.services = append(r.services, s)
	}
}

// leavesScript reports whether a service will have an init script once the files are written.
func (r *reversal) leavesScript(root openwrt.Root, s openwrt.Service) bool {
	for _, f := range r.files {
		if f.Path == s.Script() {
			return !f.Was.Absent()
		}
	}
	return root.Installed(s)
}

func (r *reversal) addSoftware(root openwrt.Root, names []string) error {
	if len(names) == 0 {
		return nil
	}
	installed, err := touched.InstalledNames(root)
	for _, name := range names {
		if !slices.Contains(installed, name) {
			continue
		}
		r.uninstall = append(r.uninstall, name)
		if user := touched.NeededBy(name, r.network); user != "" {
			r.conflicts = append(r.conflicts, user+", which needs package "+name)
		}
	}
	return err
}
