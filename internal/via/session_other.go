//go:build !unix

package via

import (
	"os"
	"syscall"
)

func ownSession() *syscall.SysProcAttr { return nil }

func killSession(leader *os.Process) { _ = leader.Kill() }
