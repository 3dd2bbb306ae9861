package vm

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// A Process runs in the background, and never outlives the program that started it.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts cmd.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	// In a group of its own, it is spared a Ctrl-C, so that its owner can stop things in order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	started := make(chan error)
	go func() {
		defer close(p.exited)
		// Pdeathsig comes when the starting thread ends, so that thread must last as long as the process.
		runtime.LockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // a signal is how it is meant to end
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Stop ends the process. It may be called again.
func (p *Process) Stop() { p.StopWith(syscall.SIGTERM) }

// StopWith sends a signal, and waits for the process to end.
func (p *Process) StopWith(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	<-p.exited
}
