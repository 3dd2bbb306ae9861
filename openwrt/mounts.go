package openwrt

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// CheckPersistent fails if an existing directory is in RAM. That includes all of
// /etc on a router whose overlay did not mount. Only the real root is checked.
func (r Root) CheckPersistent(dir string) error {
	if r.dir != "" {
		return nil
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return err
	}
	if inRAM(string(mounts), resolved) {
		return fmt.Errorf("%s is in RAM and would not survive a reboot", dir)
	}
	return nil
}

func inRAM(mounts, dir string) bool {
	kind, options := mountOf(mounts, dir)
	if kind == "overlay" {
		for option := range strings.SplitSeq(options, ",") {
			if upper, ok := strings.CutPrefix(option, "upperdir="); ok {
				kind, _ = mountOf(mounts, upper)
			}
		}
	}
	return kind == "tmpfs" || kind == "ramfs" || kind == "rootfs"
}

// mountOf finds the deepest mount above dir, and of those the latest.
func mountOf(mounts, dir string) (kind, options string) {
	depth := 0
	for line := range strings.Lines(mounts) {
		f := strings.Fields(line)
		if len(f) < 4 {
			continue
		}
		point := strings.TrimSuffix(f[1], "/") + "/"
		if len(point) >= depth && strings.HasPrefix(dir+"/", point) {
			depth = len(point)
			kind, options = f[2], f[3]
		}
	}
	return kind, options
}
