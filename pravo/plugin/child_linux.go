package plugin

import "syscall"

// childAttributes keeps the terminal's signals from the provider, which must finish
// its calls, and ends it with us even after a kill -9.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
