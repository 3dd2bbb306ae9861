package applyconfirm

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt"
)

// keepDiscarded links the file that is about to be replaced, which takes no space.
// Failing to keep it does not stop the restore.
func (p *program) keepDiscarded(w *Window, pkg string) {
	p.noteDiscarded(w, pkg)
	f, err := p.root.ReadFile(openwrt.ConfigPath(pkg))
	if f == nil && err == nil {
		return
	}
	kept := discardedDir + "/" + pkg
	if p.root.Link(openwrt.ConfigPath(pkg), kept) == nil {
		err = p.root.Sync(discardedDir)
	} else if f != nil {
		err = p.root.WriteFile(kept, f) // the package is on another file system
	}
	if err != nil {
		p.log.Printf(openwrt.Warning, "%s: the discarded %s was not kept: %v", w.Token, pkg, err)
	}
}

// maxDiscarded keeps a large file from going on filling the flash.
const maxDiscarded = 64 << 10

// keepDiscardedFile is keepDiscarded for a small file outside uci. Its name has % for each slash.
func (p *program) keepDiscardedFile(w *Window, name string) {
	p.noteDiscarded(w, name)
	if now, data, _ := p.root.ReadNode(name); now.SHA256 != "" && len(data) <= maxDiscarded {
		if p.root.Link(name, discardedDir+"/"+strings.ReplaceAll(name, "/", "%")) == nil {
			_ = p.root.Sync(discardedDir)
		}
	}
}

// noteDiscarded first clears away what the last rollback kept.
func (p *program) noteDiscarded(w *Window, name string) {
	if len(w.Discarded) == 0 {
		earlier, _ := p.root.List(discardedDir)
		for _, name := range earlier {
			_ = p.root.Remove(discardedDir + "/" + name)
		}
	}
	if !slices.Contains(w.Discarded, name) {
		w.Discarded = append(w.Discarded, name)
	}
}

// hasKept reports whether f, which is nil if absent, is the version that keepDiscarded saw.
func (p *program) hasKept(w *Window, pkg string, f *openwrt.File) bool {
	kept, _ := p.root.ReadFile(discardedDir + "/" + pkg)
	return slices.Contains(w.Discarded, pkg) && (f == nil || kept.Sum() == f.Sum())
}
