package uapictl

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/uapi/uapi/uapi/client"
)

// escalation is what a command gets once it must stop. The first pause is long,
// because Terraform saves its state on one signal and gives up on a second.
var escalation = [...]struct {
	signal syscall.Signal
	pause  time.Duration
}{{syscall.SIGINT, 20 * time.Second}, {syscall.SIGTERM, 10 * time.Second}, {syscall.SIGKILL, time.Hour}}

// execute runs a command to its end and returns its exit code. It passes signals
// on. If ctx ends or the window is lost, it interrupts the command and says so.
func (p *program) execute(ctx context.Context, run *client.Run, signals <-chan os.Signal, argv []string) (int, error) {
	ctx, stop := run.Within(ctx)
	defer stop()
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = p.Stdin, p.Stdout, p.Stderr
	cmd.Env = append(cmd.Environ(), "UAPI_CONFIRM_TOKEN="+run.Token())
	// On a terminal the command stays in our process group, or it could not prompt.
	// Elsewhere it gets its own, so that a signal reaches all that it started.
	onTerminal := p.inForeground()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !onTerminal}
	if err := cmd.Start(); err != nil {
		return exitCannotStart, err
	}
	target := -cmd.Process.Pid
	if onTerminal {
		target = cmd.Process.Pid
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the result
		close(exited)
	}()

	lost, steps := ctx.Done(), escalation[:]
	var escalate <-chan time.Time
	for {
		select {
		case <-exited:
			return exitCode(cmd.ProcessState), context.Cause(ctx)
		case received := <-signals:
			// The terminal has given Ctrl-C to the command already.
			if sig, ok := received.(syscall.Signal); ok && (!onTerminal || sig != syscall.SIGINT) {
				_ = syscall.Kill(target, sig)
			}
		case <-lost:
			p.say("interrupting %s: %v", argv[0], context.Cause(ctx))
			lost, escalate = nil, time.After(0)
		case <-escalate:
			_ = syscall.Kill(target, steps[0].signal)
			escalate, steps = time.After(steps[0].pause), steps[min(1, len(steps)-1):]
		}
	}
}

// inForeground reports whether a terminal sends its keys to this process group.
func (p *program) inForeground() bool {
	for _, f := range []*os.File{p.Stdin, p.Stderr} {
		if group, err := unix.IoctlGetInt(int(f.Fd()), unix.TIOCGPGRP); err == nil {
			return int32(group) == int32(syscall.Getpgrp())
		}
	}
	return false
}

// exitCode is as a shell reports it.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
