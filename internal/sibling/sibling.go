// Package sibling finds the project's other programs.
package sibling

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Find looks beside the running program, and then on PATH.
func Find(name string) (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
			return path, nil
		}
	}
	return exec.LookPath(name)
}
