package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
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
}{{syscall.SIGINT, 20 * time.Second}, {syscall.SIGTERM, 10 * time.Second}, {syscall.SIGKILL, 0}}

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
	if p.via != "" {
		cmd.Env = append(cmd.Env, "UAPI_VIA="+p.via)
	}
	// Its own group, so that a signal reaches all that it started. It gets the
	// terminal too, or it could not prompt.
	terminal, inForeground := p.foregroundTerminal()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Foreground: inForeground, Ctty: terminal}
	if inForeground {
		defer reclaim(terminal)
	}
	if err := cmd.Start(); err != nil {
		return exitCannotStart, err
	}
	defer cmd.Process.Release() //nolint:errcheck // It fails only on Windows.
	group := -cmd.Process.Pid
	exited := make(chan int, 1)
	go func() { exited <- p.await(cmd.Process.Pid, inForeground) }()

	code := 0
	lost := ctx.Done()
	steps := escalation[:]
	var escalate, look <-chan time.Time
	for {
		select {
		case code = <-exited:
			look = time.After(0)
		case <-look:
			// What it started must have gone too, before the router takes this token's writes again.
			if ctx.Err() == nil || len(steps) == 0 || syscall.Kill(group, 0) != nil {
				return code, context.Cause(ctx)
			}
			look = time.After(50 * time.Millisecond)
		case received := <-signals:
			if sig, ok := received.(syscall.Signal); ok {
				_ = syscall.Kill(group, sig)
			}
		case <-lost:
			p.say("interrupting %s: %v", argv[0], context.Cause(ctx))
			lost = nil
			escalate = time.After(0)
		case <-escalate:
			_ = syscall.Kill(group, steps[0].signal)
			escalate = nil
			if steps[0].pause > 0 {
				escalate = time.After(steps[0].pause)
			}
			steps = steps[1:]
		}
	}
}

// await returns a command's exit code as a shell reports it. It undoes Ctrl-Z, after
// which nobody would be reading the terminal.
func (p *program) await(pid int, inForeground bool) int {
	for {
		var status syscall.WaitStatus
		switch _, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return exitFailed
		case status.Signaled():
			return 128 + int(status.Signal())
		case status.Exited():
			return status.ExitStatus()
		case inForeground && status.StopSignal() == syscall.SIGTSTP:
			p.say("a guarded command cannot be suspended")
			_ = syscall.Kill(-pid, syscall.SIGCONT)
		}
	}
}

// foregroundTerminal returns the terminal that sends its keys to this process group, if one does.
func (p *program) foregroundTerminal() (fd int, ok bool) {
	for _, f := range []*os.File{p.Stdin, p.Stderr} {
		group, err := unix.IoctlGetInt(int(f.Fd()), unix.TIOCGPGRP)
		if err == nil && int32(group) == int32(syscall.Getpgrp()) {
			return int(f.Fd()), true
		}
	}
	return 0, false
}

func reclaim(terminal int) {
	signal.Ignore(syscall.SIGTTOU) // or asking from the background would stop us
	_ = unix.IoctlSetPointerInt(terminal, unix.TIOCSPGRP, syscall.Getpgrp())
}
