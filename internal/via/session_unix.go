//go:build unix

package via

import (
	"os"
	"syscall"
)

// ownSession is for the ssh that ssh starts for a jump host, which gets none of our options.
// Without a terminal it cannot stop to ask, and in its parent's group it can be ended with that.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// killSession does nothing once the leader has ended, as its id may have passed to another.
func killSession(leader *os.Process) {
	if leader.Signal(syscall.Signal(0)) == nil {
		_ = syscall.Kill(-leader.Pid, syscall.SIGKILL)
	}
}
