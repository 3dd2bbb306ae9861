package catalogue

import (
	"cmp"
	"path"

	"github.com/uapi/uapi/openwrt/uci"
)

// The init script's reload does nothing. Only its stop acts, and that unmounts everything.
var fstab = []*Resource{fstabGlobal, fstabMounts, fstabSwaps}

var fstabGlobal = &Resource{
	Path:    "fstab/global",
	Package: "fstab",
	Type:    "global",
	Creates: "global",
	Later:   true,
	Dialect: DigitOnly,
	Reloads: "fstab",
	Doc:     "How disks are mounted. It is read at boot, and when one is plugged in.",
	Fields: []Field{
		{Name: "anon_mount", Kind: Bool, Default: off, Doc: "Mount file systems that have no section, in /mnt."},
		{Name: "anon_swap", Kind: Bool, Default: off, Doc: "Use swap that has no section."},
		{Name: "auto_mount", Kind: Bool, Default: off, Doc: "Mount a disk when it is plugged in."},
		{Name: "auto_swap", Kind: Bool, Default: off, Doc: "Use swap when it is plugged in."},
		{Name: "delay_root", Kind: Int, Default: "0", Doc: "Seconds to wait for the disk of / or /overlay."},
		{Name: "check_fs", Kind: Bool, Default: off, Doc: "Check a file system before mounting it."},
	},
}

var fstabMounts = &Resource{
	Path:    "fstab/mounts",
	Package: "fstab",
	Type:    "mount",
	Prefix:  "m",
	Later:   true,
	Dialect: DigitOnly,
	Reloads: "fstab",
	Rules:   checkFstabDisk,
	Across:  checkFstabRivals,
	Doc:     "A file system to mount at boot, or when it is plugged in. A write mounts and unmounts nothing.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Mount it."},
		{Name: "uuid", Format: word, Doc: "Find it by UUID."},
		{Name: "label", Doc: "Find it by label."},
		{Name: "device", Format: word, Doc: "Find it by device, such as /dev/sda1."},
		{Name: "target", Format: filePath, Doc: "Mount point. Unset is /mnt/DEVICE."},
		{Name: "options", Format: word, Doc: "Mount options, with commas between them."},
		{Name: "autofs", Kind: Bool, Default: off, Doc: "Have blockd mount it on first use."},
		{Name: "fstype", Format: word, Doc: "Not read: the type is detected."},
		{Name: "enabled_fsck", Kind: Bool, Doc: "Not read: see `check_fs` of fstab/global."},
	},
}

var fstabSwaps = &Resource{
	Path:    "fstab/swaps",
	Package: "fstab",
	Type:    "swap",
	Prefix:  "s",
	Later:   true,
	Dialect: DigitOnly,
	Reloads: "fstab",
	Rules:   checkFstabDisk,
	Across:  checkFstabRivals,
	Doc:     "Swap to use from the next boot, or when it is plugged in.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Use it."},
		{Name: "uuid", Format: word, Doc: "Find it by UUID."},
		{Name: "label", Doc: "Find it by label."},
		{Name: "device", Format: filePath, Doc: "Its device or file."},
		{Name: "priority", Kind: Int, Range: swapPriority, Default: "0", Doc: "Higher is used first; 0 is automatic."},
	},
}

var swapPriority = &Range{0, 32767}

func checkFstabDisk(d Draft) {
	if !d.Has("label", "device") {
		d.Require("uuid", "unless label or device is set, or OpenWrt skips the section")
	}
}

func checkFstabRivals(d Draft) {
	key := fstabKey(d.Section())
	if key == "" {
		return
	}
	field := "device"
	if d.Has("uuid") {
		field = "uuid"
	} else if d.Has("label") {
		field = "label"
	}
	for _, other := range d.Others() {
		if fstabKey(other) == key {
			d.Conflict(field, "is already used by %s, and OpenWrt keeps only the last; disable one", other.Name)
			return
		}
	}
}

// fstabKey is what block files a section under, or "" if it skips the section.
func fstabKey(s *uci.Section) string {
	if s.Get("enabled") == off {
		return ""
	}
	_, device := path.Split(s.Get("device"))
	return cmp.Or(s.Get("uuid"), s.Get("label"), device)
}
