//go:build !linux

package bounded

import "os"

// Self returns a name for the running program.
func Self() (string, error) { return os.Executable() }

// confine leaves the limit to watch: only Linux is known to enforce one on address space.
func confine(uint64) error { return nil }
