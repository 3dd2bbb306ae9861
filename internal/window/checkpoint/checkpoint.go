// Package checkpoint stores what acked windows changed, within limits of number and size.
//
// It must not know how a change is shown or undone, nor of the open window.
package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
)

// Dir lies outside /etc/apply-confirm, so that sysupgrade's backup does not carry it. It holds:
//
//	N-TOKEN/I.before, I.after   the versions of the file at an index, with the mode of their source
//	N-TOKEN/checkpoint.json     its arrival makes the checkpoint, and its removal ends it
const Dir = "/etc/apply-confirm.checkpoints"

const (
	format    = 1
	indexName = "/checkpoint.json"
)

// A Checkpoint is one acked change. It holds no configured value.
type Checkpoint struct {
	Format int    `json:"format"`
	Token  string `json:"token"`
	Owner  string `json:"owner,omitempty"`
	Reason string `json:"reason"`
	// Resources and Kinds are the window's, and say who may see or undo it.
	Resources []string `json:"resources,omitempty"`
	Kinds     []string `json:"kinds,omitempty"`
	AckedAt   int64    `json:"acked_at"`
	AckedBy   string   `json:"acked_by"`
	// Undoes is the token of the change that this one reversed, if any.
	Undoes string `json:"undoes,omitempty"`

	Files     []File    `json:"files,omitempty"`
	Services  []Service `json:"services,omitempty"`
	Installed []string  `json:"installed,omitempty"`
	Removed   []string  `json:"removed,omitempty"`
	// Reloads made the router follow the files.
	Reloads openwrt.Reloads `json:"reloads"`
	// Size is what it takes on flash, about.
	Size int64 `json:"size"`

	dir string
}

// A File is a uci package or any other file that differed at the ack.
type File struct {
	touched.File
	Package string       `json:"package,omitempty"`
	Became  openwrt.Node `json:"became,omitzero"`
	// Saved is the window's copy of what it was. Only Add reads it.
	Saved string `json:"-"`

	// before and after hold its versions, once those are loaded.
	before, after []byte
	loaded        bool
}

// A Service is one whose state differed at the ack.
type Service struct {
	Name   openwrt.Service      `json:"name"`
	Was    openwrt.ServiceState `json:"was"`
	Became openwrt.ServiceState `json:"became"`
}

// ByLines reports whether each line of the file is a thing of its own: a key, a job or a user.
func (f File) ByLines() bool {
	known := []string{touched.KeysFile, touched.CronFile, touched.ShadowFile, touched.UsersFile, touched.GroupsFile}
	return slices.Contains(known, f.Path) && f.Was.Link+f.Became.Link == ""
}

// keepsAfter is false of a file that an undo can only replace whole, for which its sum will do.
func (f File) keepsAfter() bool { return f.Package != "" || f.ByLines() || f.Path == ledger.Path }

// Packages lists the uci packages that changed.
func (c *Checkpoint) Packages() []string {
	var names []string
	for _, f := range c.Files {
		if f.Package != "" {
			names = append(names, f.Package)
		}
	}
	return names
}

// Changed names all that changed: uci packages, paths, "service NAME" and "package NAME".
func (c *Checkpoint) Changed() []string {
	names := c.Packages()
	for _, f := range c.Files {
		if f.Package == "" && f.Path != ledger.Path {
			names = append(names, f.Path)
		}
	}
	for _, s := range c.Services {
		names = append(names, "service "+s.Name.Name())
	}
	for _, name := range touched.With(c.Installed, c.Removed...) {
		names = append(names, "package "+name)
	}
	return names
}

func (c *Checkpoint) before(index int) string { return touched.SavedPath(c.dir, index) + ".before" }
func (c *Checkpoint) after(index int) string  { return touched.SavedPath(c.dir, index) + ".after" }

// Versions returns the content of the file at an index. after is nil unless it is a uci package, or goes ByLines.
// It reads them once, so they outlast a checkpoint that gives way.
func (c *Checkpoint) Versions(root openwrt.Root, index int) (before, after []byte, err error) {
	f := &c.Files[index]
	if f.loaded {
		return f.before, f.after, nil
	}
	was, before, err := root.ReadNode(c.before(index))
	became, after, afterErr := root.ReadNode(c.after(index))
	if was.SHA256 != f.Was.SHA256 || f.keepsAfter() && became.SHA256 != f.Became.SHA256 {
		err = errors.Join(fmt.Errorf("the copy of %s in checkpoint %s is damaged", f.Path, c.Token), err, afterErr)
	}
	f.before, f.after, f.loaded = before, after, err == nil
	return before, after, err
}

// All returns the checkpoints, newest first. One that cannot be read is left out.
func All(root openwrt.Root) []*Checkpoint {
	var all []*Checkpoint
	names, _ := root.List(Dir)
	for _, name := range slices.Backward(names) {
		if c := read(root, name); c != nil {
			all = append(all, c)
		}
	}
	return all
}

// Find returns the checkpoint of a window, or nil.
func Find(root openwrt.Root, token string) *Checkpoint {
	names, _ := root.List(Dir)
	for _, name := range names {
		if strings.HasSuffix(name, "-"+token) {
			return read(root, name)
		}
	}
	return nil
}

func read(root openwrt.Root, name string) *Checkpoint {
	c := &Checkpoint{dir: Dir + "/" + name}
	f, _ := root.ReadFile(c.dir + indexName)
	if f == nil || json.Unmarshal(f.Data, c) != nil || c.Format != format {
		return nil
	}
	return c
}

// Add stores a checkpoint, whose files are as it says they became. The caller keeps other writers out.
func Add(root openwrt.Root, c *Checkpoint, limits Limits) error {
	c.Format, c.Size = format, c.size(root)
	if c.Size > limits.Size {
		return fmt.Errorf("it would take %d KiB, and checkpoint_kib is %d", c.Size>>10, limits.Size>>10)
	}
	if !MakeRoom(root, c.Size) {
		return errors.New("flash is short")
	}
	if err := Drop(root, c.Token); err != nil { // that of an ack that failed
		return err
	}
	names, err := root.List(Dir)
	if err != nil {
		return err
	}
	last := 0
	if len(names) > 0 {
		number, _, _ := strings.Cut(names[len(names)-1], "-")
		last, _ = strconv.Atoi(number)
	}
	c.dir = fmt.Sprintf("%s/%09d-%s", Dir, last+1, c.Token)
	if err := c.write(root); err != nil {
		return errors.Join(err, remove(root, c.dir))
	}
	return nil
}

// block is the least that a file takes on most file systems.
const block = 4096

func (c *Checkpoint) size(root openwrt.Root) int64 {
	size := int64(block)
	count := func(name string) {
		if info, err := root.Stat(name); err == nil {
			size += max(info.Size(), block)
		}
	}
	for _, f := range c.Files {
		count(f.Saved)
		if f.keepsAfter() {
			count(f.Path)
		}
	}
	return size
}

func (c *Checkpoint) write(root openwrt.Root) error {
	if err := errors.Join(root.MkdirAll(Dir, 0o700), root.MkdirAll(c.dir, 0o700)); err != nil {
		return err
	}
	// An earlier ack may have made it, and then failed to sync.
	if err := root.SyncNode(Dir); err != nil {
		return err
	}
	for i, f := range c.Files {
		if f.Was.SHA256 != "" {
			if err := root.PutBackNode(f.Saved, c.before(i), f.Was); err != nil {
				return err
			}
		}
		if !f.keepsAfter() {
			continue
		}
		now, data, err := root.ReadNode(f.Path)
		if err != nil || now != f.Became {
			return errors.Join(fmt.Errorf("%s changed during the ack", f.Path), err)
		}
		if err := root.WriteNode(c.after(i), now, data, nil); err != nil {
			return err
		}
	}
	index, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return root.WriteFile(c.dir+indexName, openwrt.NewFile(append(index, '\n'), 0o600))
}
