package bounded

import (
	"fmt"
	"os"
	"syscall"
)

// Self returns a name for the running program. This one holds even after an upgrade has replaced the file.
func Self() (string, error) {
	const self = "/proc/self/exe"
	_, err := os.Stat(self)
	return self, err
}

// confine has the kernel refuse an allocation so large that watch would come too late.
func confine(memory uint64) error {
	// If the whole machine runs short, the child goes before its parent.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // the limits hold without it

	// Go reserves much address space at its start, so the limit is on what is added to that.
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return fmt.Errorf("/proc/self/statm: %w", err)
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit); err != nil {
		return err
	}
	// A heap has holes, which take addresses but no memory.
	limit.Cur = min(limit.Cur, pages*uint64(os.Getpagesize())+memory+memory/4)
	return syscall.Setrlimit(syscall.RLIMIT_AS, &limit)
}
