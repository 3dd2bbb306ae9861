// Package sibling finds the project's other programs.
package sibling

import (
	"fmt"
	"os"
	"path/filepath"
)

// Find looks beside the running program, and then on PATH. It does without os/exec, for which the daemon has no room.
func Find(name string) (string, error) {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if self, err := os.Executable(); err == nil {
		dirs = append([]string{filepath.Dir(self)}, dirs...)
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		// A relative directory would run whatever lies where the user happens to be.
		if err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is neither beside this program nor on PATH", name)
}
